"""Outer eigenvalues of large weights, on the vectors that sum to zero, within a fixed budget.

ARPACK gives nothing until it has converged, which on a long path takes hours. These plain
iterations can stop at any step with an estimate, and give the same bits at every call.
"""

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Array, Floats

_BUDGET = 1e9  # entries of matrices and vectors visited
_LEAST_STEPS, _MOST_STEPS = 60, 20_000
_RESIDUAL = 1e-9
_ARNOLDI_STEPS = 40


def _norm(vector: Floats) -> float:
    return float(np.sqrt(_dot(vector, vector)))


def _dot(left: Floats, right: Floats) -> float:
    return float(np.einsum("i,i", left, right))  # BLAS's sum would depend on its threads.


def start_vector(size: int) -> Floats:
    vector = np.random.default_rng(0).standard_normal(size)
    vector -= vector.mean()
    return vector / _norm(vector)


def lanczos(factors: list[csr_array], ends: tuple[int, ...] = (0, -1)) -> tuple[Floats, bool]:
    """A symmetric product's least (0) and greatest (−1) eigenvalue; whether the larger is exact."""
    size = factors[0].shape[0]
    cost = sum(factor.nnz for factor in factors) + 4 * size
    steps = int(np.clip(_BUDGET / cost, _LEAST_STEPS, _MOST_STEPS))
    vector, previous, beta = start_vector(size), np.zeros(size), 0.0
    alphas, betas = [], []
    converged = np.zeros(len(ends), dtype=bool)
    check_at = 10
    for step in range(1, steps + 1):
        image = vector
        for factor in factors:
            image = factor @ image
        image -= beta * previous
        alphas.append(_dot(image, vector))
        image -= alphas[-1] * vector
        image -= image.mean()
        betas.append(beta := _norm(image))
        if step in (check_at, steps) or beta <= _RESIDUAL * abs(alphas[0]):
            values, residuals = np.transpose([_ritz(alphas, betas, end % step) for end in ends])
            converged |= residuals <= _RESIDUAL * abs(values).max()
            if converged.all():
                break
            check_at = step + 10 + step // 20
        previous, vector = vector, image / beta
    return values, bool(converged[np.argmax(abs(values))])


def _ritz(alphas: list[float], betas: list[float], k: int) -> tuple[float, float]:
    """The k-th Ritz value, and a bound on its distance from an eigenvalue."""
    from scipy.linalg import eigh_tridiagonal

    values, vectors = eigh_tridiagonal(alphas, betas[:-1], select="i", select_range=(k, k))
    return float(values[0]), float(abs(betas[-1] * vectors[-1, 0]))


def arnoldi(matrix: csr_array) -> Array:
    """Ritz values, which approach the outermost eigenvalues first."""
    basis = [start_vector(matrix.shape[0])]
    hessenberg = np.zeros((_ARNOLDI_STEPS + 1, _ARNOLDI_STEPS))
    for step in range(_ARNOLDI_STEPS):
        image = matrix @ basis[-1]
        for k, vector in enumerate(basis):
            hessenberg[k, step] = _dot(image, vector)
            image -= hessenberg[k, step] * vector
        image -= image.mean()
        hessenberg[step + 1, step] = length = _norm(image)
        if length < _RESIDUAL:
            break
        basis.append(image / length)
    return np.linalg.eigvals(hessenberg[: step + 1, : step + 1])
