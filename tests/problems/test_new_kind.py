"""A kind of problem that the package has never heard of."""

import importlib
import sys
from functools import partial
from typing import Any

import numpy as np
import pytest
from report.made_up import drawn

import dtsa_mpi
from dtsa_mpi import Experiment, InputError, run
from dtsa_mpi.experiment.content import Digests
from dtsa_mpi.planning.points import plan_points
from dtsa_mpi.problems import KINDS
from dtsa_mpi.problems.additive import AdditiveProblem
from dtsa_mpi.problems.base import Draft, Problem, ProblemSettings
from dtsa_mpi.results.figures import catalogue
from dtsa_mpi.results.report_tables import tables
from dtsa_mpi.section import File
from dtsa_mpi.theory.steps import Steps


class Ones(AdditiveProblem):
    """Every agent observes z − 1, with no noise."""

    def __init__(self, agents):
        super().__init__(np.eye(2), np.ones((agents, 2)), 1, False, np.zeros(2))

    central = Problem.central

    def automatic_steps(self, W, V, delay):
        return Steps(0.5 / (1 + delay), 0.5 / (1 + delay), 0, 0, 0)

    def columns(self, sample):
        return {"shortfall": 1 - sample.mean[0, 1]}

    def findings(self, x, y):
        return {"height": y.mean()}


class OnesSettings(ProblemSettings):
    folder: File | None = None
    options: Any = None

    def load(self):
        return Draft(None, lambda context: Ones(context.agents))


@pytest.fixture
def ones(monkeypatch):
    monkeypatch.setitem(KINDS, "ones", OnesSettings)
    return Experiment(iterations=3, problem={"kind": "ones"})


def test_its_findings_and_column_reach_the_verdict_and_the_report(ones):
    runs = [("run", result := run(ones))]
    assert "  shortfall: 0.125\n  height: 0.875\n" in repr(result)
    (table,) = (table for table in tables([({}, result)]) if table.title == "Findings")
    assert (table.headings, table.rows) == (["shortfall", "height"], [["0.125", "0.875"]])
    entry = next(entry for entry in catalogue.of_runs(runs) if entry.title == "shortfall")
    assert drawn(entry.figure.axes[0])[0].tolist() == [[1, 0.5], [2, 0.25], [3, 0.125]]


@pytest.mark.parametrize("step", [0.5, 1e9])
@pytest.mark.parametrize("central", [Problem.central, lambda *_: None])
def test_with_no_centralized_recursion_average_does_not_apply(ones, monkeypatch, central, step):
    monkeypatch.setattr(Ones, "central", central)
    summary = run(ones.with_settings({"steps": {"alpha0": step, "beta0": step}})).summary
    assert summary["checks"]["average"]["state"] == "not-applicable"
    assert summary["central_mse_x"] is None


def test_with_no_solution_it_must_tape_its_drifts(ones, monkeypatch):
    blind = Ones(8)
    blind.solution = None
    monkeypatch.setattr(OnesSettings, "load", lambda _: Draft(8, lambda _: blind))
    with pytest.raises(InputError, match="call tape_drift"):
        run(ones)


def test_a_sweep_keeps_its_schedule(ones):
    points = plan_points(ones.with_settings({"sweep": {"links.delay": [0, 1]}}))
    assert [point.plan.steps.at(99) for point in points] == [(0.5, 0.5), (0.25, 0.25)]


def test_findings_that_fail_do_not_lose_the_run(ones, monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(Ones, "findings", lambda *_: 1 / 0)
    run(ones, out=tmp_path)
    assert dtsa_mpi.load(tmp_path).y.mean() == 0.875
    assert "ZeroDivisionError" in caplog.text


def test_its_folder_and_dict_are_kept_with_the_run(ones, tmp_path):
    (tmp_path / "sites").mkdir()
    (tmp_path / "sites" / "north.csv").write_text("1")
    options = {"size": 2, "weights": {"a": np.ones(2)}}
    experiment = ones.with_settings({"problem.folder": tmp_path, "problem.options": options})
    before = Digests().of(experiment)
    run(experiment, out=tmp_path / "run")
    kept = Experiment.from_file(tmp_path / "run" / "experiment.toml").problem
    assert kept.options == {"size": 2, "weights": {"a": [1, 1]}}
    assert sorted(path.name for path in kept.folder.rglob("*")) == ["north.csv", "sites"]
    assert Digests().of(experiment) == before
    (tmp_path / "sites" / "north.csv").write_text("2")
    assert Digests().of(experiment) != before
    with pytest.raises(InputError, match=r"problem\.options is a set"):
        run(ones.with_settings({"problem.options": {1}}), out=tmp_path / "other")


@pytest.mark.parametrize("wrap", [partial, lambda f: lambda: f()])
def test_an_edit_to_a_wrapped_function_changes_its_digest(tmp_path, monkeypatch, wrap):
    (source := tmp_path / "own_drift.py").write_text("def f(): return 1")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "own_drift", raising=False)
    factory = wrap(importlib.import_module("own_drift").f)
    before = Digests().of(factory)
    assert Digests().of(factory) == before
    source.write_text("def f(): return 2")
    assert Digests().of(factory) != before
