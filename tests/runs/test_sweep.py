import numpy as np
import pandas as pd
import pytest
from cases import EXAMPLES, POSES
from helpers import assert_same_bits

import dtsa_mpi
from dtsa_mpi import Experiment, InputError

GRAPHS = ["ring:6", "star:6", "complete:6"]
STUDY = Experiment(iterations=600, trials=2, sweep={"V.every": [2, 3], "W.graph,V.graph": GRAPHS})


@pytest.mark.parametrize("ranks", [1, pytest.param(3, marks=pytest.mark.multirank)])
def test_points_share_noise_grid_and_steps_and_equal_single_runs(tmp_path, ranks):
    points = [point.load() for point in dtsa_mpi.sweep(STUDY, out=tmp_path, ranks=ranks).points]
    table = pd.read_csv(tmp_path / "sweep.csv")
    assert table.iloc[:, :3].values.tolist() == [
        [every, graph, graph] for every in (2, 3) for graph in GRAPHS
    ]
    assert table["alpha0"].nunique() == 1
    for point, row in zip(points, table.to_dict("records"), strict=True):
        assert point.history["k"].tolist() == points[0].history["k"].tolist()
        np.testing.assert_allclose(point.central_x, points[0].central_x, atol=1e-13)
        alone = STUDY.with_settings({key: row[key] for key in ("V.every", "W.graph", "V.graph")})
        assert_same_bits(
            point, dtsa_mpi.run(alone.with_settings({"steps": point.summary["steps"]}))
        )
        assert row["mse_x"] == pytest.approx(point.summary["mse_x"])


def test_shared_steps_are_no_bolder_than_any_points_own(tmp_path):
    study = Experiment(iterations=10, sweep={"links.delay": [0, 9]})
    shared, own = (
        dtsa_mpi.sweep(study.with_settings({"sweep_steps": s}), out=tmp_path / s).to_pandas()
        for s in ("shared", "own")
    )
    first = [table["beta0"] / (1 + table["offset"]) for table in (shared, own)]
    assert first[0].tolist() == pytest.approx([first[1].min()] * 2)
    assert first[1].max() > 5 * first[1].min()


def test_run_again_it_does_only_what_is_missing_damaged_or_changed(tmp_path):
    study = Experiment(iterations=50, sweep={"seed": [1, 2, 3]})
    first = dtsa_mpi.sweep(study, out=tmp_path).points
    (first[1].folder / "summary.json").unlink()
    (first[2].folder / "state.npz").write_bytes(b"")
    again = dtsa_mpi.sweep(study.with_settings({"sweep.seed": [1, 2, 3, 4]}), out=tmp_path).points
    assert [new.summary == old.summary for new, old in zip(again, first, strict=False)] == [
        True,
        False,
        False,
    ]
    assert len(again) == 4
    longer = dtsa_mpi.sweep(study.with_settings({"iterations": 60}), out=tmp_path)
    assert longer.to_pandas()["iterations"].tolist() == [60] * 3


def test_points_of_another_release_are_run_anew_and_kept(tmp_path, monkeypatch):
    study = Experiment(iterations=10, sweep={"seed": [1]})
    [new] = dtsa_mpi.sweep(study, out=tmp_path).points
    monkeypatch.setattr("importlib.metadata.version", lambda _: "99")
    [newer] = dtsa_mpi.sweep(study, out=tmp_path).points
    assert newer.folder != new.folder
    assert dtsa_mpi.load(new.folder).summary == new.summary


def test_a_key_that_is_set_is_no_longer_swept(tmp_path):
    (tmp_path / "e.toml").write_text(
        'iterations = 10\n[sweep]\nseed = [1, 2, 3]\n"W.every,V.every" = [1, 2]\n'
    )
    experiment = Experiment.from_file(tmp_path / "e.toml", {"seed": 7, "V.every": 5})
    points = dtsa_mpi.sweep(experiment, out=tmp_path / "out").points
    rates = [[point.load().summary[f"every_{side}"] for side in "WV"] for point in points]
    assert rates == [[1, 5], [2, 5]]


def test_a_key_within_a_swept_table_keeps_its_value(tmp_path):
    tables = [{"graph": "ring:4"}, {"graph": "star:4"}]
    study = Experiment(iterations=10, sweep={"V.every": [1, 3], "V": tables})
    for experiment, rates in ((study, [1, 1, 3, 3]), (study.with_settings({"V.every": 5}), [5, 5])):
        assert dtsa_mpi.sweep(experiment, out=tmp_path).to_pandas()["every_V"].tolist() == rates


def test_a_key_is_not_swept_twice(tmp_path):
    with pytest.raises(InputError, match=r'"V\.graph" is swept twice'):
        dtsa_mpi.sweep(STUDY.with_settings({"sweep.V.graph": GRAPHS}), out=tmp_path)


def test_a_point_meets_its_tolerance_where_it_would_alone(tmp_path):
    V, sweep = {"graph": "complete:8"}, {"V.every": [64, 100]}
    study = dtsa_mpi.sweep(Experiment(tolerance=1e-3, V=V, sweep=sweep), out=tmp_path)
    for point, every in zip(study.points, sweep["V.every"], strict=True):
        alone = dtsa_mpi.run(point.folder / "experiment.toml").summary["iterations"]
        assert (point.summary["iterations"], alone % every) == (alone, 0)


def test_a_missed_tolerance_is_counted(tmp_path):
    study = Experiment(iterations=10, sweep={"tolerance": [1e-9, 1e9]})
    assert "1 missed the tolerance, 0 diverged" in repr(dtsa_mpi.sweep(study, out=tmp_path))


def test_inputs_are_copied_before_the_first_point_runs(tmp_path, monkeypatch):
    (b := tmp_path / "b.csv").write_text("1.0,2\n3,4\n5,6\n")
    monkeypatch.setattr("dtsa_mpi.running.sweep.Dispatcher._attend", lambda *_: b.write_text("0"))
    study = Experiment(iterations=10, problem={"A": np.eye(2), "b": b}, sweep={"seed": [1, 2]})
    for point in dtsa_mpi.sweep(study, out=tmp_path / "out").points:
        np.testing.assert_allclose(dtsa_mpi.run(point.folder / "experiment.toml").y_star, [4])
    assert b.read_text() == "0"


def test_a_point_that_diverges_is_a_row(tmp_path):
    study = Experiment(
        iterations=100, steps={"alpha0": 1, "beta0": 1}, sweep={"steps": {"alpha0": [1e4, 0.5]}}
    )
    assert dtsa_mpi.sweep(study, out=tmp_path).to_pandas()["status"].tolist() == [
        "diverged",
        "done",
    ]


def test_a_bad_point_is_refused_before_any_runs(tmp_path):
    with pytest.raises(InputError, match=r"at the point W\.loss = 2"):
        dtsa_mpi.sweep(Experiment(sweep={"W.loss": [0, 2]}), out=tmp_path / "sweep")
    assert not (tmp_path / "sweep").exists()


def test_names_stay_text_in_the_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "=1+1.edges").write_text("0 1\n1 2\n")
    dtsa_mpi.sweep(Experiment(iterations=5, sweep={"W.graph": ["=1+1.edges"]}), out="sweep")
    assert pd.read_csv("sweep/sweep.csv")["W.graph"][0] == "'=1+1.edges"


def test_the_ready_experiment_reproduces_the_papers_claims(tmp_path):
    table = dtsa_mpi.sweep(Experiment.from_file(EXAMPLES / "paper.toml"), out=tmp_path).to_pandas()
    assert (table["theory.slopes.weighted_mse"] < -2 / 3).all()
    assert (table["theory.lemma_bound.measured_log10"] < table["theory.lemma_bound.log10"]).all()
    for _, family in table.groupby("W.graph"):
        slowness = -np.log10(1 - family["sigma_W"])
        assert np.polyfit(slowness, family["theory.lemma_bound.measured_log10"], 1)[
            0
        ] == pytest.approx(2, abs=0.1)


def test_a_pose_graph_converges_at_every_point_and_from_stored_steps(tmp_path):
    study = Experiment(problem=POSES, sweep={"links.loss": list(np.array([0, 0.1]))})
    points = dtsa_mpi.sweep(study, out=tmp_path).points
    assert [point.settings for point in points] == [{"links.loss": 0}, {"links.loss": 0.1}]
    late = Experiment.from_file(points[0].folder / "experiment.toml", {"links.delay": [0, 2]})
    for summary in [dtsa_mpi.run(late).summary, *(point.summary for point in points)]:
        assert summary["checks"]["convergence"]["state"] == "passed"
    with pytest.raises(InputError, match="a point of a sweep"):
        dtsa_mpi.resume(points[0].folder)
    with pytest.raises(InputError, match="holds a sweep"):
        dtsa_mpi.load(tmp_path)


def test_points_that_differ_only_in_their_factory_are_different_points(tmp_path):
    def towards(value):
        return lambda *_: lambda k, x, y: (x - value, y - value)

    problem, steps = {"kind": "custom", "fast": 1, "slow": 1}, {"alpha0": 1, "beta0": 1}
    study = Experiment(
        iterations=3,
        problem=problem,
        steps=steps,
        sweep={"problem.factory": [towards(1), towards(5)]},
    )
    assert [point.load().y.mean() for point in dtsa_mpi.sweep(study, out=tmp_path).points] == [1, 5]
