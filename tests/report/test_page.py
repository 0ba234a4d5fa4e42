import re
from base64 import b64decode
from pathlib import Path

import pytest
from helpers import ROOT
from report.made_up import DECAY, result, sweep

import dtsa_mpi
from dtsa_mpi.errors import RunError
from dtsa_mpi.planning.points import plan_points
from dtsa_mpi.results.figures import catalogue
from dtsa_mpi.results.figures.grid import Grid
from dtsa_mpi.results.report import distinct_labels, write_report
from dtsa_mpi.results.report_tables import tables


def figures(page):
    return re.findall(r'<figure id="(.*?)"', page.read_text())


@pytest.mark.filterwarnings("error")
def test_a_run_that_has_only_begun_gives_a_self_contained_page_with_names_as_text(tmp_path):
    name = "<script>alert(1)</script>"
    page = write_report([result(label=name, rows=1, coefficients={name: 2.5})], tmp_path, None)
    text = page.read_text()
    assert "<script" not in text
    assert "<td>&lt;script&gt;alert(1)&lt;/script&gt;</td><td>2.5</td>" in text
    assert figures(page) == ["convergence", "cost", "graphs"]
    sources = re.findall(r'(?:src|href)="(.*?)"', text)
    for figure, source in zip(figures(page), sources, strict=True):
        picture = tmp_path / "figures" / f"{figure}.png"
        assert b64decode(source.removeprefix("data:image/png;base64,")) == picture.read_bytes()
        assert b"/FontFile2" in picture.with_suffix(".pdf").read_bytes()


def test_a_real_sweep_is_reported_with_its_predictions_and_its_diverged_point(tmp_path):
    experiment = dtsa_mpi.Experiment(
        iterations=300,
        trials=3,
        steps={"alpha0": 0.5, "beta0": 0.5},
        W={"graph": "ring:4"},
        sweep={"steps.alpha0": [0.5, 100]},
    )
    dtsa_mpi.sweep(experiment, out=tmp_path)
    page = dtsa_mpi.report(tmp_path)
    assert figures(page) == ["settings", "heat-map", "final-error", "cost", "graphs"]
    assert "1 done, 1 diverged, 0 missing" in page.read_text()
    assert re.search(r"<td>−\d\.\d\d \(−\d\.\d\d\)</td>", page.read_text())


@pytest.mark.filterwarnings("error")
def test_a_sweep_that_diverged_everywhere_still_has_figures():
    grid = Grid(*sweep({"a": [1, 2]}, lambda _: result(1e200, status="diverged")))
    made = {entry.name: entry.figure for entry in catalogue.of_sweep(grid) if entry.figure}
    assert list(made) == ["settings", "heat-map", "cost", "graphs"]
    made["heat-map"].draw_without_rendering()


def test_columns_of_a_problem_or_a_ledger_get_their_figure():
    made = result(columns={"rmspbe": DECAY, "imbalance_V": DECAY})
    names = [entry.name for entry in catalogue.of_runs([("run", made)]) if entry.figure]
    assert names == ["convergence", "bellman", "cost", "ledger", "graphs"]


def test_tables_give_slopes_beside_predicted_ones_and_why_there_is_no_bound():
    theory = {
        "window": [100, 1000],
        "slopes": {"mse_x": -0.5, "mse_y": None},
        "predicted_slopes": {"mse_x": -0.667},
        "no_prediction": None,
        "beta0_lambda": 1.5,
        "lemma_bound": {"log10": None, "reason": "too noisy"},
    }
    rows = {table.title: table.rows for table in tables([({}, result(theory=theory))])}
    assert rows["Fitted slopes"] == [["100 to 1,000", "−0.50 (−0.67)"]]
    assert rows["The paper's conditions and bound"] == [["1.5", "too noisy"]]


def test_equal_labels_are_told_apart():
    runs = [result(label=label) for label in ("a", "a", "b")]
    assert distinct_labels(runs) == ["1: a", "2: a", "3: b"]
    runs[0].folder, runs[1].folder = Path("old/a"), Path("new/a")
    assert distinct_labels(runs) == ["old/a", "new/a", "b"]


def test_an_unwritable_folder_is_a_run_error(tmp_path):
    (tmp_path / "figures").touch()
    with pytest.raises(RunError, match="cannot write"):
        write_report([result()], tmp_path, None)


def test_the_ready_study_varies_topology_rate_and_loss():
    path = ROOT / "launch" / "experiments" / "topology-rate-loss.toml"
    plans = [point.plan for point in plan_points(dtsa_mpi.Experiment.from_file(path))]
    assert len({(p.W.topology.spectrum.sigma, p.V.every, p.V.settings.loss) for p in plans}) == 27


def test_a_sweep_shows_a_ledger_though_its_first_points_have_none():
    def make(_, loss):
        return result(columns={"imbalance_W": DECAY} if loss else {})

    grid = Grid(*sweep({"a": ["p", "q"], "loss": [0, 0.5]}, make))
    (ledger,) = (entry for entry in catalogue.of_sweep(grid) if entry.name == "ledger")
    assert len(ledger.figure.axes[0].lines) == 2
    assert "loss = 0.5" in ledger.caption


@pytest.mark.parametrize(("every", "warned"), [(4, False), (3, True)])
def test_a_caption_warns_of_points_that_end_between_rounds(every, warned):
    grid = Grid(*sweep({"V.every": [1, every]}, lambda value: result(every_V=value)))
    entry = next(entry for entry in catalogue.of_sweep(grid) if entry.name == "heat-map")
    assert ("between two rounds" in entry.caption) == warned


def test_the_page_gives_each_graphs_links_but_no_data_or_folder(tmp_path):
    (net := tmp_path / "net.edges").write_text("0 1\n1 2\n")
    experiment = dtsa_mpi.Experiment(
        iterations=10,
        problem={"A": [[1, 0], [0, 1]], "b": [[0.123456, 1]] * 3},
        W={"graph": net},
        V={"loss": 0.25},
        links={"loss": 0.5, "delay": [0, 3]},
    )
    dtsa_mpi.run(experiment, out=tmp_path / "run")
    text = dtsa_mpi.report(tmp_path / "run").read_text()
    table = text.partition("Problem, graphs and links")[2].partition("</table>")[0]
    shown = dict(zip(*(re.findall(f">([^<]*)</t{kind}>", table) for kind in "hd"), strict=True))
    expected = {"W.graph": "net.edges", "W.loss": "0.5", "V.loss": "0.25", "V.delay": "0 to 3"}
    assert (
        expected | {"problem.b": "an array", "problem.noise_sd": "0.1"}
    ).items() <= shown.items()
    assert "0.1234" not in text
    assert str(tmp_path) not in text


def test_a_figure_that_no_longer_applies_is_removed(tmp_path):
    (stale := tmp_path / "figures" / "ledger.png").parent.mkdir()
    stale.touch()
    write_report([result(rows=1)], tmp_path, None)
    assert not stale.exists()
