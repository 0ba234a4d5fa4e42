"""A run with additive noise and perfect links, in a basis that splits it into small parts."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.theory.steps import Steps


class Model(NamedTuple):
    """Everything that the expected error depends on."""

    A: Floats  # (n, n) or (agents, n, n); its mean satisfies Assumption 1
    b: Floats  # (agents, n)
    fast: int
    covariance: Floats  # (n, n), of one agent's noise
    start: Floats  # (n,) or (agents, n)
    W: tuple[csr_array, ...]  # doubly stochastic; round r uses member r mod len
    V: tuple[csr_array, ...]
    every_W: int
    every_V: int
    steps: Steps

    @property
    def mean_A(self) -> Floats:
        return self.A if self.A.ndim == 2 else np.asarray(self.A.mean(axis=0))


class Parts(NamedTuple):
    """Independent systems for the error z − z*, each of `rows` combinations of the agents.

    The first row of the first part is √N times the agents' mean; all others are disagreement.
    """

    A: Array  # (parts or 1, rows · n, rows · n)
    covariance: Floats  # (rows · n, rows · n)
    pull: Array  # (parts, rows · n, 1): b − A z*
    start: Array  # (parts, rows · n, 1)
    W: list[Array]  # each (parts, rows, rows)
    V: list[Array]


def shared_modes(model: Model) -> csr_array | None:
    """A Hermitian matrix whose eigenvectors are those of all the weights, if they decouple."""
    if model.A.ndim == 3 and np.ptp(model.A, axis=0).any():
        return None
    members = model.W + model.V
    generic = np.random.default_rng(0)
    blend = csr_array(members[0].shape)
    for weights in members:
        blend = blend + generic.uniform(1, 2) / len(members) * (weights + weights.T)
        skew = weights - weights.T
        if abs(skew).max() > 1e-14:
            blend = blend + 1j * generic.uniform(1, 2) / len(members) * skew
    probe = generic.normal(size=blend.shape[0])
    clash = max(np.abs(blend @ (M @ probe) - M @ (blend @ probe)).max() for M in members)
    return blend if clash < 1e-12 else None


def split(model: Model) -> Parts:
    """One part a mode where the weights share their modes, else a single part."""
    agents, n = model.b.shape
    solution = np.linalg.solve(model.mean_A, model.b.mean(axis=0))
    blend = shared_modes(model)
    if blend is None:
        basis = np.linalg.qr(np.ones((agents, 1)), mode="complete").Q
        each = np.broadcast_to(model.A, (agents, n, n))
        A = np.einsum("ip,iq,iuv->puqv", basis, basis, each, optimize=True)
        parts, rows = 1, agents
    else:
        # The blend's norm is at most 8, so this shift sorts the mean first.
        basis = np.linalg.eigh(blend.toarray() - 20 / agents).eigenvectors
        A = model.mean_A
        parts, rows = agents, 1

    def vectors(values: Floats) -> Array:
        rotated = basis.conj().T @ np.broadcast_to(values, (agents, n))
        return np.reshape(rotated, (parts, rows * n, 1))

    def mixing(weights: csr_array) -> Array:
        columns = basis.reshape(agents, parts, rows)
        mixed = (weights @ basis).reshape(columns.shape)
        rotated: Array = np.einsum("ipr,ips->prs", columns.conj(), mixed)
        # Round-off in the mean's eigenvalue would be raised to the power k.
        rotated[0, 0, :] = rotated[0, :, 0] = np.eye(rows)[0]
        return rotated

    return Parts(
        A.reshape(1, rows * n, rows * n),
        np.asarray(np.kron(np.eye(rows), model.covariance), dtype=float),
        vectors(model.b - model.A @ solution),
        vectors(model.start - solution),
        [mixing(weights) for weights in model.W],
        [mixing(weights) for weights in model.V],
    )
