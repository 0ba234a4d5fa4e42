"""Making a non-negative matrix doubly stochastic to round-off."""

import numpy as np
from scipy.sparse import block_array, csr_array, diags_array, eye_array

from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.network import is_symmetric, rows_of, with_data

_SWEEPS = 1_000
_NEWTON_STEPS = 200
_ACCEPTED = 1e-12


def with_self_weights(links: csr_array) -> csr_array:
    """The links' weights, and on the diagonal what each row leaves of 1."""
    weights: csr_array = csr_array(links + diags_array(1 - links.sum(axis=1)))
    weights.sort_indices()
    return weights


def imbalance(matrix: csr_array) -> float:
    return float(max(abs(matrix.sum(axis=axis) - 1).max() for axis in (0, 1)))


def round_off(matrix: csr_array) -> float:
    """The error that summing the longest row may leave."""
    return float(1e-15 + 5e-17 * np.diff(matrix.indptr).max())


def doubly_stochastic(matrix: csr_array) -> csr_array:
    """Scale rows and columns (Sinkhorn and Knopp, 1967). Every link must lie on a cycle."""
    symmetric, target = is_symmetric(matrix), round_off(matrix)
    rows, columns = rows_of(matrix), matrix.indices
    transposed = matrix.T.tocsr()
    right = np.ones(matrix.shape[0])
    for _ in range(_SWEEPS):
        left = 1 / (matrix @ right)
        sums = right * (transposed @ left)
        # Half steps keep both factors equal, and converge quickly on any symmetric matrix.
        right = np.sqrt(left * right) if symmetric else right / sums
        if abs(left / right - 1 if symmetric else sums - 1).max() <= target:
            break
    scaled = with_data(
        matrix, matrix.data * ((right if symmetric else left)[rows] * right[columns])
    )
    for _ in range(_NEWTON_STEPS):
        if imbalance(scaled) <= 2 * target:
            break
        scaled = _newton_step(scaled)
    if not imbalance(scaled) <= _ACCEPTED + 2 * target or scaled.nnz != matrix.nnz:
        raise InputError(
            "these links cannot be balanced in floating point: some would need "
            "vanishing weights; add links that lead back"
        )
    return csr_array((scaled + scaled.T) / 2) if symmetric else scaled


def _newton_step(matrix: csr_array) -> csr_array:
    """A damped step in the factors' logarithms, for graphs on which sweeps crawl."""
    from scipy.sparse.linalg import spsolve

    size = matrix.shape[0]
    by_row, by_column = matrix.sum(axis=1), matrix.sum(axis=0)
    hessian = block_array([[diags_array(by_row), matrix], [matrix.T, diags_array(by_column)]])
    # Raising every row and lowering every column changes nothing; the shift removes that freedom.
    shifted = (hessian + 1e-13 * eye_array(2 * size)).tocsc()
    step = spsolve(shifted, 1 - np.concatenate([by_row, by_column]), permc_spec="MMD_AT_PLUS_A")
    change = step[rows_of(matrix)] + step[size + matrix.indices]
    return with_data(matrix, matrix.data * np.exp(change / max(1, abs(change).max())))
