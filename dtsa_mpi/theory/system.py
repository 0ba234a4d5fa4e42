"""Assumption 1: the fast block A11 and the Schur complement Δ must be stable."""

from dataclasses import dataclass

import numpy as np

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.errors import InputError

# An eigenvalue this far below its matrix's scale is round-off.
NEGLIGIBLE = 1e-12


@dataclass(frozen=True, eq=False)
class System:
    """A matrix that satisfies Assumption 1. The eigenvalues are complex, without null modes."""

    A: Floats
    fast: int
    fast_eigenvalues: Array  # of A11
    slow_eigenvalues: Array  # of Δ = A22 − A21 A11⁻¹ A12

    @property
    def slowest(self) -> float:
        """λ = min Re eig Δ."""
        return float(self.slow_eigenvalues.real.min())


def blocks(A: Floats, fast: int) -> tuple[Floats, Floats, Floats, Floats]:
    """A11, A12, A21 and A22 of a matrix or of a stack of them."""
    x, y = slice(fast), slice(fast, None)
    return A[..., x, x], A[..., x, y], A[..., y, x], A[..., y, y]


def gains(alpha: float | Floats, beta: float | Floats, fast: int, n: int) -> Floats:
    """The diagonal of G = diag(α I, β I), along a new last axis."""
    return np.where(np.arange(n) < fast, np.expand_dims(alpha, -1), np.expand_dims(beta, -1))


def eliminate_x(A: Floats, fast: int, *, singular: bool = False) -> tuple[Floats, Floats]:
    """Δ and A11⁻¹ A12, by the pseudo-inverse if A11 may be `singular`."""
    A11, A12, A21, A22 = blocks(A, fast)
    if singular:
        response = np.linalg.pinv(A11, NEGLIGIBLE, hermitian=_is_symmetric(A11)) @ A12
    else:
        response = np.asarray(np.linalg.solve(A11, A12), dtype=float)
    return A22 - A21 @ response, response


def analyse(A: Floats, fast: int, *, allow_singular: bool = False) -> System:
    """Check Assumption 1 for `A`, whose first `fast` rows and columns belong to x."""
    A = np.asarray(A, dtype=float)
    if A.ndim != 2 or A.shape[0] != A.shape[1]:
        raise InputError(f"A has shape {A.shape}; give a square matrix")
    if not 0 < fast < len(A):
        raise InputError(
            f"fast = {fast} leaves x or y empty, as A has {len(A)} rows; "
            "give a length of x that is at least 1 and below that"
        )
    if not np.isfinite(A).all():
        row, column = np.argwhere(~np.isfinite(A))[0] + 1
        raise InputError(f"A is not finite at row {row}, column {column}; correct that entry")

    A11, _, A21, A22 = blocks(A, fast)
    fast_eigenvalues = _stable_eigenvalues(
        A11,
        f"A11 (the first {fast} rows and columns of A)",
        scale=np.abs(A11.diagonal()).max(),
        allow_singular=allow_singular,
        if_singular="check `fast`, and put first the unknowns that their own equations determine",
    )
    schur, response = eliminate_x(A, fast, singular=len(fast_eigenvalues) < fast)
    # Δ is a difference, so its round-off follows the size of its terms, in any units.
    terms = np.abs(A22.diagonal()) + (np.abs(A21) * np.abs(response.T)).sum(axis=1)
    slow_eigenvalues = _stable_eigenvalues(
        schur,
        "Δ = A22 − A21 A11⁻¹ A12",
        scale=terms.max(),
        allow_singular=allow_singular,
        if_singular="A z = b has no single solution: remove dependent equations or rescale them",
    )
    return System(A, fast, fast_eigenvalues, slow_eigenvalues)


def _is_symmetric(matrix: Floats) -> bool:
    return bool(np.abs(matrix - matrix.T).max() <= 1e-14 * np.abs(matrix.diagonal()).max())


def _stable_eigenvalues(
    matrix: Floats, name: str, *, scale: float, allow_singular: bool, if_singular: str
) -> Array:
    values = np.linalg.eigvalsh(matrix) if _is_symmetric(matrix) else np.linalg.eigvals(matrix)
    sizes = np.abs(values)
    null = sizes <= NEGLIGIBLE * max(scale, sizes.max())
    if null.all() or (null.any() and not allow_singular):
        raise InputError(
            f"{name} is singular: its eigenvalues range from {sizes.min():.3g} to "
            f"{sizes.max():.3g} in size; {if_singular}"
        )
    values = values[~null]
    unstable = values[values.real <= NEGLIGIBLE * np.abs(values)]
    if len(unstable):
        worst = unstable[unstable.real.argmin()]
        raise InputError(
            f"{name} is unstable: it has the eigenvalue {worst if worst.imag else worst.real:.3g}, "
            "and all need a positive real part (Assumption 1). The drift A z − b is subtracted: "
            "check the signs of those rows of A and b, and `fast`"
        )
    return np.asarray(values, dtype=complex)
