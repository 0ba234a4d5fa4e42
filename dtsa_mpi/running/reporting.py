"""The job behind `report`: loads folders, and adds the predictions that their runs lack."""

import contextlib
import time
from pathlib import Path

from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.errors import InputError
from dtsa_mpi.experiment import Experiment
from dtsa_mpi.experiment.shown import shown_settings
from dtsa_mpi.monitor import expectation
from dtsa_mpi.planning.plan import make_plan
from dtsa_mpi.results.folder import holds_sweep
from dtsa_mpi.results.record import History
from dtsa_mpi.results.result import Result, load_run
from dtsa_mpi.results.sweep import Sweep, load_sweep
from dtsa_mpi.running import progress

PREDICTION_SECONDS = 20.0  # for all the runs of one report
SWEEP_PREDICTION_SECONDS = 5.0  # Most points' curves are not drawn.


def _add_settings(result: Result) -> None:
    assert result.folder
    with contextlib.suppress(InputError):  # The run itself can still be reported.
        experiment = Experiment.from_file(result.folder / "experiment.toml")
        result.summary["settings"] = shown_settings(experiment)


def _add_prediction(result: Result, seconds: float) -> None:
    theory = result.summary.get("theory", {})
    if (
        theory.get("no_prediction") not in (expectation.TOO_SLOW, expectation.UNFINISHED)
        or result.summary["status"] == "diverged"
        or seconds <= 0
    ):
        return
    assert result.folder
    try:
        with progress.held():
            experiment = Experiment.from_file(result.folder / "experiment.toml")
            plan = make_plan(experiment, Crew(), topologies=result.topologies)
    except InputError as unreadable:  # The run itself can still be reported.
        theory["no_prediction"] = str(unreadable)
        return
    predicted, reason = expectation.affordable_prediction(plan, result.history["k"], seconds)
    result.prediction = History(predicted) if predicted else None
    result.summary["theory"] = expectation.compare(plan, result.history, predicted, reason)


def _drawn_first(sweep: Sweep) -> list[int]:
    """The main figure has the points that differ from the first in one key."""
    first = sweep.points[0].settings
    changes = [sum(p.settings[key] != first[key] for key in first) for p in sweep.points]
    return sorted(range(len(changes)), key=changes.__getitem__)


def report_on(folders: list[Path], out: Path) -> Path:
    from dtsa_mpi.results.report import write_report
    from dtsa_mpi.results.report_tables import MOST_ROWS

    sweeps = [load_sweep(folder) for folder in folders if holds_sweep(folder)]
    results = [load_run(folder, state=False) for folder in folders if not holds_sweep(folder)]
    for sweep in sweeps:
        for result in (point.load(state=False) for point in sweep.points):
            result.label = (
                f"{sweep.folder.absolute().name}: {result.label}"
                if len(folders) > 1
                else result.label
            )
            results.append(result)
    if not results:
        raise InputError(f"{folders[0]} has no finished points yet; run the sweep first")
    for result in results[:MOST_ROWS]:
        _add_settings(result)
    alone = sweeps[0] if sweeps and len(folders) == 1 else None
    deadline = time.monotonic() + (SWEEP_PREDICTION_SECONDS if sweeps else PREDICTION_SECONDS)
    for place in _drawn_first(alone) if alone else range(len(results)):
        _add_prediction(results[place], deadline - time.monotonic())
    return write_report(list(results), out, alone)
