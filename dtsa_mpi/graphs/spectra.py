"""How fast weights mix: σ = ‖W − 11ᵀ/N‖₂, and the eigenvalues that bound stability."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.graphs.krylov import arnoldi, lanczos, start_vector
from dtsa_mpi.graphs.network import Network, pieces, rows_of

_MOST_DENSE = 400
_ROUND_OFF = 1e-14


class Spectrum(NamedTuple):
    sigma: float
    exact: bool  # False if the budget ran out; the true σ is then a little larger.
    extremes: Array  # complex; the outermost eigenvalues other than the consensus 1


def spectrum(networks: Sequence[Network]) -> Spectrum:
    """For several networks used in turn, σ is the rate a round of their product."""
    if networks[0].agents == 1:
        return Spectrum(0.0, True, np.empty(0, complex))
    members = [_eigenvalues(network) for network in networks]
    extremes = np.unique(np.concatenate([_outermost(values) for values, _, _ in members]))
    values, exact, normal = members[0]
    matrices = [network.weights for network in networks]
    if len(networks) == 1 and normal:
        largest = float(abs(values).max())
        norm = largest if largest > _ROUND_OFF else 0.0
    else:
        norm, exact = _product_norm(matrices)
    if norm > 0.99 and pieces(sum(matrices[1:], matrices[0]))[0] > 1:
        return Spectrum(1.0, True, extremes)
    return Spectrum(min(norm, 1.0) ** (1 / len(networks)), exact, extremes)


def _eigenvalues(network: Network) -> tuple[Array, bool, bool]:
    """Eigenvalues that include the outermost; whether they are exact; whether they give σ."""
    weights = network.weights
    if (row := _circulant_row(weights)) is not None:
        values = np.fft.fft(row)[1:]
        return values.real if network.symmetric else values, True, True
    if network.agents <= _MOST_DENSE:
        values = (np.linalg.eigvalsh if network.symmetric else np.linalg.eigvals)(weights.toarray())
        return np.delete(values, np.argmin(abs(values - 1))), True, network.symmetric
    if network.symmetric:
        return *lanczos([weights]), True
    return arnoldi(weights), False, False


def _circulant_row(weights: csr_array) -> Floats | None:
    """The first row, if every other is that row shifted; the eigenvalues are then its transform."""
    degrees = np.diff(weights.indptr)
    if (degrees != degrees[0]).any():
        return None
    row: Floats = weights[[0]].toarray()[0]
    return row if (row[weights.indices - rows_of(weights)] == weights.data).all() else None


def _product_norm(matrices: list[csr_array]) -> tuple[float, bool]:
    agents = matrices[0].shape[0]
    dense = agents <= _MOST_DENSE
    image = np.eye(agents) - 1 / agents if dense else start_vector(agents)
    for matrix in matrices:
        before = abs(image).max()
        image = matrix @ image
        image -= image.mean(axis=0)
        if abs(image).max() <= _ROUND_OFF * before:
            return 0.0, True  # This round finished an exact average.
    if dense:
        return float(np.linalg.norm(image, 2)), True
    squares, exact = lanczos([*matrices, *(m.T.tocsr() for m in reversed(matrices))], ends=(-1,))
    return float(np.sqrt(max(squares[0], 0))), exact


def _outermost(values: Array) -> Array:
    """The ends of a real spectrum; of a complex one, the largest and the farthest each way."""
    if np.isrealobj(values):
        return np.array([values.min(), values.max()], dtype=complex)
    bearings = np.exp(-1j * np.linspace(0, np.pi, 9))
    chosen = [np.argmax(abs(values)), *(np.argmax((values * turn).real) for turn in bearings)]
    return np.concatenate([values[chosen], values[chosen].conj()])
