import numpy as np
import pytest
from theory.reference import baird, stable_matrix

from dtsa_mpi.errors import InputError
from dtsa_mpi.theory.system import analyse


def test_eigenvalues_of_a_worked_example():
    # Δ = [[3, 1], [-1, 3]] − [2, 0]ᵀ [4, 0] / 4 = [[1, 1], [-1, 3]] has the double root 2.
    system = analyse(np.array([[4.0, 4, 0], [2, 3, 1], [0, -1, 3]]), 1)
    assert system.fast_eigenvalues == pytest.approx([4])
    assert system.slow_eigenvalues == pytest.approx([2, 2])
    assert system.slowest == pytest.approx(2)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
@pytest.mark.parametrize(
    ("A", "message"),
    [
        ([[0, 1], [1, 1]], "A11 .* is singular"),
        ([[-2, 1], [1, 1]], "A11 .* is unstable.*signs"),
        ([[1, 2], [2, 1]], "Δ.* is unstable"),
        ([[0.3, 0.1], [2.1, 0.7]], "Δ.* is singular.*dependent equations"),
        ([[1, 0, 0], [0, 0, 1], [0, -1, 0]], "Δ.* is unstable"),
        ([[1, 0], [np.nan, 1]], "row 2, column 1"),
        ([[1, 0, 0], [0, 1, 0]], "square"),
        ([[1]], "x or y empty"),
    ],
)
def test_refusals_name_the_cause_at_any_scale(A, message, scale):
    with pytest.raises(InputError, match=message):
        analyse(scale * np.array(A, dtype=float), 1)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_neither_scale_nor_units_change_the_verdict(scale):
    A = stable_matrix(np.random.default_rng(0), 2, 3)
    units = np.array([1, 1e3, 1e-6, 1, 1e6])
    rescaled = analyse(scale * units[:, None] * A / units, 2)
    assert rescaled.slowest / scale == pytest.approx(analyse(A, 2).slowest)


def test_stable_need_not_be_positive_definite():
    assert analyse(np.array([[1.0, 50, 0], [0, 1, 0], [0, 0, 3]]), 2).slowest == 3


def test_null_modes_are_dropped_on_request():
    with pytest.raises(InputError, match="singular"):
        analyse(baird(), 8)
    system = analyse(baird(), 8, allow_singular=True)
    # Seven states give the eight features rank 7.
    assert len(system.fast_eigenvalues) == len(system.slow_eigenvalues) == 7
    assert system.slowest > 1e-6
