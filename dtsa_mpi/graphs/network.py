"""A graph with its mixing weights, and the operations on its set of agents."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.text import listed


@dataclass(frozen=True, eq=False)
class Network:
    """Entry (i, j) of every matrix here is about the messages from j to i.

    In `attributes` a stored zero was given as zero, and an absent entry was not given.
    Inside this package, a network that awaits its rule has a one for each link as `weights`.
    """

    weights: csr_array
    names: tuple[str, ...] | None = field(default=None, repr=False)
    attributes: dict[str, csr_array] = field(default_factory=dict)
    positions: Floats | None = field(default=None, repr=False)
    notes: tuple[str, ...] = ()

    @property
    def agents(self) -> int:
        return int(self.weights.shape[0])

    @cached_property
    def edges(self) -> int:
        """The number of pairs of agents that are linked, in either direction or both."""
        links = links_of(self.weights)
        return int((links if self.symmetric else links + links.T).nnz // 2)

    @cached_property
    def symmetric(self) -> bool:
        return is_symmetric(self.weights)

    def name(self, agent: int) -> str:
        return str(agent) if self.names is None else self.names[agent]

    def noting(self, *notes: str) -> Network:
        return replace(self, notes=(*self.notes, *notes))


def is_symmetric(matrix: csr_array) -> bool:
    return not (matrix - matrix.T).data.any()


def rows_of(matrix: csr_array) -> Array:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=matrix.indices.dtype), np.diff(matrix.indptr))


def with_data(matrix: csr_array, data: Array) -> csr_array:
    """New values in the same places, without the zeros among them."""
    result: csr_array = csr_array((data, matrix.indices, matrix.indptr), matrix.shape, copy=True)
    result.eliminate_zeros()
    return result


def links_of(matrix: csr_array) -> csr_array:
    """A one for each entry off the diagonal."""
    return with_data(matrix, (rows_of(matrix) != matrix.indices).astype(np.float64))


def pieces(matrix: csr_array) -> tuple[int, Array]:
    """The number of groups within which every agent reaches every other, and each agent's."""
    if matrix.diagonal(1).all() and matrix.diagonal(-1).all():
        return 1, np.zeros(matrix.shape[0], np.int32)  # A ring need not wait for the import.
    from scipy.sparse.csgraph import connected_components

    count, piece = connected_components(matrix, connection="strong")
    return int(count), piece


def select(network: Network, agents: Array) -> Network:
    """The network among these agents, in this order."""

    def among(matrix: csr_array) -> csr_array:
        part: csr_array = matrix[agents][:, agents]
        part.sort_indices()
        return part

    return Network(
        among(network.weights),
        tuple(map(network.name, agents.tolist())),
        {name: among(values) for name, values in network.attributes.items()},
        None if network.positions is None else network.positions[agents],
        network.notes,
    )


def largest_piece(network: Network) -> Network:
    count, piece = pieces(network.weights)
    if count == 1:
        return network
    kept = np.flatnonzero(piece == piece[np.argmax(np.bincount(piece)[piece])])
    note = f"kept the largest of {count:,} pieces: {len(kept):,} of {network.agents:,} nodes"
    return select(network, kept).noting(note)


def align(reference: Network, other: Network) -> Network:
    """`other` with the agents of `reference`: matched by name, or else named by position."""
    if reference.agents != other.agents:
        raise InputError(
            f"one graph has {reference.agents:,} agents and the other {other.agents:,}; "
            "give both the same agents"
        )
    if other.names is None:
        return other if reference.names is None else replace(other, names=reference.names)
    if reference.names is None or reference.names == other.names:
        return other
    place = {name: agent for agent, name in enumerate(other.names)}
    missing = [name for name in reference.names if name not in place]
    if missing:
        extra = sorted(place.keys() - set(reference.names))
        raise InputError(
            f"the graphs name different nodes: only the first has {listed(missing)}, and only "
            f"the second {listed(extra)}; spell the names alike"
        )
    return select(other, np.array([place[name] for name in reference.names]))


def require_connected(networks: Sequence[Network], label: str) -> None:
    """Refuse networks that, taken together, leave some agent unable to reach another."""
    first = networks[0]
    count, piece = pieces(sum((network.weights for network in networks[1:]), first.weights))
    if count == 1:
        return
    sizes = np.bincount(piece)
    shown = [
        f"{sizes[k]:,} ({listed(map(first.name, np.flatnonzero(piece == k).tolist()), 4)})"
        for k in np.argsort(-sizes, kind="stable")[:6]
    ]
    one_way = not all(network.symmetric for network in networks)
    raise InputError(
        f"{label} is not {'strongly ' * one_way}connected, so its agents cannot agree: it has "
        f"{count:,} pieces, of sizes {'; '.join(shown)}{'; ...' * (count > 6)}. "
        f"Add links, or set {label}.largest_component = true to keep the largest piece"
    )
