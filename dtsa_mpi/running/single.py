"""The job behind `run` and `resume`: plan, open the folder, drive, and save."""

import contextlib
import math
import time
import tomllib
from dataclasses import replace
from pathlib import Path

import tomli_w
from threadpoolctl import threadpool_limits

from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.errors import InputError
from dtsa_mpi.experiment import Experiment, archive
from dtsa_mpi.experiment.continuation import continued, origin
from dtsa_mpi.inputs.text import notice
from dtsa_mpi.planning.plan import Plan, make_plan
from dtsa_mpi.planning.shares import require_room
from dtsa_mpi.problems.private import changed_file
from dtsa_mpi.results import files
from dtsa_mpi.results import folder as run_folder
from dtsa_mpi.results.checkpoint import Checkpoint
from dtsa_mpi.results.networks import load_networks, save_networks
from dtsa_mpi.results.result import Result
from dtsa_mpi.running import progress
from dtsa_mpi.running.commentary import headline, reporter
from dtsa_mpi.running.driver import Driver
from dtsa_mpi.running.migration import migrate
from dtsa_mpi.running.summary import conclude, opening_summary

# A run waits for its exact prediction this long, or a tenth of its own time if that is more.
PREDICTION_SECONDS = 1.0


def resumable_format(folder: Path) -> int:
    version: int = run_folder.read_summary(folder)["format"]  # A newer one is refused.
    if run_folder.holds_sweep(folder.resolve().parent.parent):
        raise InputError(f"{folder} is a point of a sweep; change the sweep and run that again")
    return version


def _reopen(
    folder: Path, asked: Experiment | None, changes: dict[str, float], crew: Crew
) -> tuple[Plan, Checkpoint | None]:
    summary = files.read_json(folder / "summary.json")
    automatic = summary.get("automatic_steps")
    stored = Experiment.from_file(folder / "experiment.toml", changes)
    experiment = stored if asked is None else continued(asked, stored, folder, automatic)
    plan = make_plan(experiment, crew, topologies=load_networks(folder / "networks.npz"))
    if not plan.problem.resumable:
        raise InputError(
            f"{folder} cannot be resumed: its drift may keep state that was not saved. If it "
            "depends only on k, x, y and its generator, begin runs with resumable = True"
        )
    if name := changed_file(plan.problem.fingerprints, summary["private_files"]):
        raise InputError(
            f"{name} has changed since {folder} was begun, and it keeps no copy; restore the file"
        )
    path = folder / "checkpoint.npz"
    if summary["status"] in ("done", "stopped") and not path.exists():
        raise InputError(
            f"{path} is missing, and starting again would overwrite the results; restore it, or "
            f"run {folder / 'experiment.toml'} with another --out"
        )
    checkpoint = Checkpoint.load(path) if path.exists() else None
    if checkpoint and checkpoint.k > experiment.iterations:
        raise InputError(
            f"{folder} has already taken {checkpoint.k:,} steps; iterations is the total, so ask "
            "for at least that"
        )
    return replace(plan, automatic=automatic), checkpoint


def _begin_folder(folder: Path, plan: Plan) -> None:
    """Before any compiling, so that the inputs are copied just after they were read."""
    with files.writing(folder / "inputs"):
        text = archive.archive(plan.experiment, folder)
        for copy in (folder / "inputs").rglob("*"):
            files.sync(copy)
    save_networks(folder / "networks.npz", plan.topologies)
    files.write_text(folder / "experiment.toml", text)
    files.remove(folder / "checkpoint.npz")


def _open_folder(folder: Path, driver: Driver, continuing: bool) -> None:
    experiment, settings = driver.plan.experiment, folder / "experiment.toml"
    if continuing:
        tables = tomllib.loads(settings.read_text(encoding="utf-8"))
        tables["iterations"] = experiment.iterations
        tables.pop("tolerance", None)
        tables |= {"tolerance": experiment.tolerance} if experiment.tolerance else {}
        files.write_text(settings, tomli_w.dumps(tables))
    files.remove(folder / "prediction.csv")
    run_folder.start_history(folder, driver.history)
    files.write_text(folder / "summary.json", files.to_json(opening_summary(driver)))


def run_job(
    crew: Crew,
    *,
    experiment: Experiment | None,
    out: Path | None,
    resume: bool,
    changes: dict[str, float],
    ranks_asked: int | None,
    began: float,
) -> Result:
    """`began` is the time of day from which the time limit counts."""
    with contextlib.ExitStack() as stack:
        # One thread: BLAS's bits depend on their number, and every rank has its own.
        stack.enter_context(threadpool_limits(1))
        continuing = (
            out is not None and resume and (experiment is None or run_folder.holds_run(out))
        )
        with progress.held() as notices:
            if out is not None and continuing:
                version = resumable_format(out)
                stack.enter_context(run_folder.locked(out))
                migrate(out, version)
                plan, checkpoint = _reopen(out, experiment, changes, crew)
                require_room(plan)
            else:
                assert experiment is not None
                _require_free(out)
                plan, checkpoint = make_plan(experiment, crew, ranks_asked), None
                require_room(plan)
                if out is not None:
                    stack.enter_context(run_folder.locked(out, plan.problem.files()))
                    _require_free(out)  # Another process may have been quicker.
                    _begin_folder(out, plan)
        hosts = crew.hosts().values()
        cores, crowded = sum(cores for cores, _ in hosts), any(r > cores for cores, r in hosts)
        progress.log.info("%s", headline(plan, crew.size, cores, crowded))
        for text in notices:
            notice("%s", text)

        experiment, driver = plan.experiment, Driver(plan, crew, crowded)
        if out is not None:
            driver.origin = origin(out, experiment.problem)
        driver.begin(checkpoint)
        if checkpoint:
            progress.log.info("Continuing from step %s.", f"{checkpoint.k:,}")
        if out is not None:
            _open_folder(out, driver, continuing)
        left = (experiment.time_limit_seconds or math.inf) - (time.time() - began)
        driver.run(time.monotonic() + left, out, reporter(experiment.iterations, driver.k))
        crew.worker.stall_seconds = experiment.stall_seconds  # The last gathering may stall too.
        if out is not None and driver.status != "diverged":
            driver.save(out)
        result = conclude(driver, max(PREDICTION_SECONDS, driver.seconds / 10))
        if out is not None:
            save(out, plan, result)
        return result


def save(folder: Path, plan: Plan, result: Result, durable: bool = True) -> None:
    for name, write in plan.problem.files().items():
        with files.replacing(folder / name, durable) as draft:
            write(draft, result.x, result.y)
    run_folder.save_result(folder, result, durable)
    result.folder, result.label = folder, result.label or folder.absolute().name


def _require_free(out: Path | None) -> None:
    if out is not None and (run_folder.holds_run(out) or run_folder.holds_sweep(out)):
        raise InputError(
            f"{out} already holds a sweep; choose another --out"
            if run_folder.holds_sweep(out)
            else f"{out} already holds a run; add --resume to continue it, or choose another --out"
        )
