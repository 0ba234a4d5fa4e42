import numpy as np
import pytest
from numpy.testing import assert_allclose
from report.made_up import drawn, legends, result, sweep

from dtsa_mpi.results.figures import by_setting, trends
from dtsa_mpi.results.figures.grid import Grid
from dtsa_mpi.results.figures.heat_map import heat_map

pytestmark = pytest.mark.filterwarnings("error")
FINAL = 3 / 1001  # mse_x + mse_y at scale 1


def cells(figure):
    return figure.axes[0].collections[0].get_array().filled(np.nan) / FINAL


def test_heat_map_puts_each_point_in_its_cell():
    def make(a, b, c):
        status = "diverged" if (a, b, c) == (3, 10, 200) else "done"
        return None if (a, b, c) == (1, 20, 100) else result(a + b + c, status=status)

    figure = heat_map(Grid(*sweep({"a": [1, 2, 3], "b": [10, 20], "c": [100, 200]}, make)))
    expected = [[111, 211, np.nan, 221], [112, 212, 122, 222], [113, np.nan, 123, 223]]
    assert_allclose(cells(figure), expected)
    axes = figure.axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()][1] == "10 | 200"
    assert axes.lines[0].get_xydata().tolist() == [[1.5, 2.5]]
    assert legends(figure) == ["Diverged", "Not run yet"]


def test_a_long_key_has_every_cell_and_curve_but_few_labels():
    grid = Grid(*sweep({"fixed": ["x"], "a": list(range(1, 121))}, result_of_last))
    figure = heat_map(grid)
    assert_allclose(cells(figure).ravel(), np.arange(1, 121))
    assert len(figure.axes[0].get_yticks()) <= 30
    figure = by_setting.key_by_key(grid)
    assert len(drawn(figure.axes[0])) == 120
    assert legends(figure) == ["1", "25", "49", "72", "96", "120"]


def result_of_last(*values):
    return result(values[-1])


def test_other_keys_are_held_at_the_first_point_that_did_not_diverge():
    def make(a, b):
        return result(a + b, status="diverged" if a == 1 else "done")

    figure = by_setting.key_by_key(Grid(*sweep({"a": [1, 2], "b": [10, 20]}, make)))
    assert_allclose([line[-1, 1] / FINAL for line in drawn(figure.axes[1])], [12, 22])


def test_final_error_is_in_the_order_of_its_key():
    grid = Grid(*sweep({"graph": ["p", "q"], "seed": [1, 2], "n": [100, 1, 10]}, result_of_last))
    (axes,) = trends.against_numbers(grid).axes
    assert axes.get_xscale() == "log"
    assert_allclose(drawn(axes), [[[n, n * FINAL] for n in (1, 10, 100)]] * 2)
    assert trends.against_gap(grid) is None


def test_the_exponent_is_fitted_among_points_that_differ_only_in_their_graph():
    def make(exponent, sigma):
        blown = {"status": "diverged"} if sigma == 0.99 else {}
        return result(1e9 if blown else (1 - sigma) ** -exponent, sigma_W=sigma, **blown)

    figure = trends.against_gap(Grid(*sweep({"p": [1.5, 3], "s": [0, 0.5, 0.9, 0.99]}, make)))
    assert legends(figure) == ["1.5: exponent 1.50", "3: exponent 3.00", "Slope 2"]
    (guide,) = (line for line in figure.axes[0].lines if line.is_dashed())
    assert_allclose(guide.get_xydata() * [1, 1001**2], [[1, 1], [10, 100]])


def test_the_exponent_is_fitted_at_one_step_when_points_stop_at_their_own():
    def make(sigma):
        return result((1 - sigma) ** -2, sigma_W=sigma, rows={0: 5, 0.5: 6, 0.9: 7}[sigma])

    figure = trends.against_gap(Grid(*sweep({"s": [0, 0.5, 0.9]}, make)))
    assert legends(figure) == ["Fitted exponent 2.00", "Slope 2"]
