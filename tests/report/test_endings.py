"""However a run ends, it is saved, and described truly."""

import json

import pytest
from report.made_up import RING, result

import dtsa_mpi
from dtsa_mpi import Experiment, run
from dtsa_mpi.results import files
from dtsa_mpi.results.figures.quantities import period_of
from dtsa_mpi.results.report_tables import tables
from dtsa_mpi.running import reporting
from dtsa_mpi.theory import prediction

SHORT = Experiment(iterations=20)


def test_a_prediction_beyond_its_limit_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(prediction, "MAX_SECONDS", 0)
    run(SHORT, out=tmp_path)
    assert "the limit is 0 s" in dtsa_mpi.load(tmp_path).summary["theory"]["no_prediction"]


def test_a_prediction_that_breaks_is_left_out(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(prediction, "predict", lambda *_: 1 / 0)
    run(SHORT, out=tmp_path)
    assert repr(dtsa_mpi.load(tmp_path)).startswith("Done: 20 steps")
    assert "lacks the comparison with theory" in caplog.text


def test_an_unfinished_run_says_so_and_its_report_still_predicts(tmp_path):
    stopped = run(SHORT.with_settings({"time_limit_seconds": 1e-9}), out=tmp_path)
    diverged = run(SHORT.with_settings({"steps": {"alpha0": 1e9, "beta0": 1}}))
    for ended in stopped, diverged:
        assert ended.summary["theory"]["no_prediction"] == "the run did not finish"
    reporting._add_prediction(stopped, 10)
    assert stopped.prediction["mse_x"][0] == pytest.approx(stopped.history["mse_x"][0])


def test_a_killed_run_is_described_as_far_as_its_history_goes(tmp_path):
    opening = run(SHORT, out=tmp_path).summary | {"status": "running", "iterations": 0}
    (tmp_path / "summary.json").write_text(json.dumps(opening))
    heading = repr(dtsa_mpi.load(tmp_path)).splitlines()[0]
    assert ": 20 steps" in heading
    assert "killed" in heading


def test_a_report_does_not_read_states_that_it_does_not_draw(tmp_path, monkeypatch):
    dtsa_mpi.sweep(SHORT.with_settings({"sweep": {"seed": [1, 2]}}), out=tmp_path)
    read, names = files.read_arrays, []
    monkeypatch.setattr(files, "read_arrays", lambda path: names.append(path.name) or read(path))
    monkeypatch.setattr("dtsa_mpi.results.report.write_report", lambda *_: None)
    dtsa_mpi.report(tmp_path)
    assert names == ["networks.npz"] * 2


def test_graphs_used_in_turn_lengthen_the_period():
    made = result(every_W=2, every_V=4)
    made.topologies["W"] = made.topologies["W"]._replace(networks=[RING] * 3)
    assert period_of(made) == 12


def test_late_slopes_are_given_by_name():
    (note,) = (t.note for t in tables([({}, run(SHORT))]) if t.title == "Fitted slopes")
    assert "mse_x −2/3, mse_y −1, weighted_mse −1, consensus_x −4/3, consensus_y −2." in note
