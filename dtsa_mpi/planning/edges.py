"""A matrix's links as flat arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Floats, Ints


@dataclass
class Edges:
    """The off-diagonal entries of a matrix, in order: `receiver` hears `sender`."""

    size: int
    receiver: Ints
    sender: Ints
    weight: Floats

    @classmethod
    def of(cls, weights: csr_array, both_ways: bool = False) -> "Edges":
        """`both_ways` adds, with no weight, the reverse of each edge that lacks one."""
        pattern = csr_array(weights + weights.T) if both_ways else weights
        pattern.sort_indices()
        receiver = np.repeat(np.arange(pattern.shape[0]), np.diff(pattern.indptr))
        apart = receiver != pattern.indices
        edges = cls(
            pattern.shape[0],
            receiver[apart],
            pattern.indices[apart].astype(np.int64),
            pattern.data[apart],
        )
        if both_ways:
            edges.weight = edges.lookup(weights, 0.0)
        return edges

    def __len__(self) -> int:
        return len(self.sender)

    @cached_property
    def keys(self) -> Ints:
        return self.receiver * self.size + self.sender

    def find(self, receiver: Ints, sender: Ints) -> Ints:
        return np.searchsorted(self.keys, receiver * self.size + sender)

    @cached_property
    def reverse(self) -> Ints:
        """Every edge must have one. Sorting is quicker than a search for each."""
        return np.argsort(self.sender * self.size + self.receiver)

    def lookup(self, matrix: csr_array, absent: float) -> Floats:
        stored = matrix.tocoo()
        keys = stored.row.astype(np.int64) * self.size + stored.col
        _, mine, theirs = np.intersect1d(self.keys, keys, return_indices=True)
        values = np.full(len(self), absent)
        values[mine] = stored.data[theirs]
        return values
