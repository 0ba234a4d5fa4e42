from io import BytesIO

import matplotlib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from report.made_up import DECAY, K, drawn, legends, result

from dtsa_mpi.results.figures import curves, run
from dtsa_mpi.results.result import History

pytestmark = pytest.mark.filterwarnings("error")
NAN = np.full(len(K), np.nan)


def test_overview_lays_band_central_recursion_and_prediction_over_the_error():
    made = result(columns={"mse_x_se": 0.05 * DECAY, "central_mse_x": DECAY / 4})
    made.prediction = History({"k": K, "mse_x": 3 * DECAY})
    figure = made.plot()
    axes = figure.axes[0]
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    for label, factor in ((None, 1), (curves.CENTRAL, 0.25), (curves.PREDICTED, 3)):
        assert_allclose(drawn(axes, label), [np.column_stack([K, factor * DECAY])[1:]])
    outline = axes.collections[0].get_paths()[0].vertices
    assert_allclose(np.unique(outline[outline[:, 0] == 1, 1]), [0.45, 0.55], rtol=0.01)
    assert legends(figure) == ["Agents", curves.BAND, curves.CENTRAL, curves.PREDICTED]


def test_overview_shows_in_a_notebook_and_leaves_matplotlib_as_it_was():
    with matplotlib.rc_context({"text.usetex": True, "pdf.fonttype": 3, "backend": "svg"}):
        before = dict(dict.items(matplotlib.rcParams))
        figure, pdf = result().plot(), BytesIO()
        assert figure._repr_png_().startswith(b"\x89PNG")
        figure.savefig(pdf, format="pdf")
        assert dict(dict.items(matplotlib.rcParams)) == before
    assert b"/FontFile2" in pdf.getvalue()
    assert b"/Type3" not in pdf.getvalue()


def test_rows_between_rounds_are_left_out():
    axes = result(every_W=2, every_V=2).plot().axes[0]
    assert drawn(axes)[0][:, 0].tolist() == [1, 2, 10, 100, 1000]


def test_zeros_are_named_and_the_residual_stands_in_for_an_unknown_error():
    columns = {"mse_x": NAN, "mse_y": NAN, "consensus_x": 0 * DECAY, "residual": 7 * DECAY}
    made = result(columns=columns)
    zero, _, residual = made.plot().axes
    assert [text.get_text() for text in zero.texts] == ["Exactly zero"]
    assert_allclose(drawn(residual)[0][:, 1], 7 * DECAY[1:])
    assert run.cost([("", made)]).axes[0].get_ylabel() == "Squared residual"


def test_cost_adds_both_graphs_bytes_and_has_modelled_time():
    figure = run.cost([("", result(columns={"modelled_seconds": 3.0 * K}))])
    for axes, factor in zip(figure.axes, (40, 0.01, 3), strict=True):
        assert_allclose(drawn(axes), [np.column_stack([factor * K, 3 * DECAY])[1:]])


def test_a_diverged_run_is_marked_and_does_not_flatten_the_others():
    blown = np.array([1, 1, 10, 1e30, 1e305, np.inf, np.nan])
    series = [("sound", result()), ("blown", result(columns={"mse_x": blown}, status="diverged"))]
    axes = run.convergence(series).axes[0]
    assert axes.get_ylim()[1] < 100
    assert_allclose(drawn(axes, curves.DIVERGED), [[[5, axes.get_ylim()[1]]]])


def test_a_centralized_recursion_is_drawn_once_only_if_it_is_shared():
    def centrals(*factors):
        series = [("", result(columns={"central_mse_x": f * DECAY})) for f in factors]
        return len(drawn(run.convergence(series).axes[0], curves.CENTRAL))

    assert (centrals(1, 1), centrals(1, 2)) == (1, 2)


def test_names_are_neither_mathematics_nor_hidden():
    figure = run.cost([("_first", result()), (r"$\nonsense$", result(2))])
    figure.savefig(picture := BytesIO(), format="svg")  # As mathematics, this name would not parse.
    assert b"<!-- _first -->" in picture.getvalue()
    assert b"nonsense" in picture.getvalue()
