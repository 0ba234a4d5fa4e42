"""The job behind `sweep`: each point runs on one rank, and rank 0 hands them out and saves them."""

import math
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from dtsa_mpi.engine import signals
from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.engine.outcome import Outcome
from dtsa_mpi.errors import InputError
from dtsa_mpi.experiment import Experiment, archive
from dtsa_mpi.planning.plan import Plan
from dtsa_mpi.planning.points import Point, plan_points, shown_values
from dtsa_mpi.results import files
from dtsa_mpi.results import folder as run_folder
from dtsa_mpi.results.networks import save_networks
from dtsa_mpi.results.result import Result, load_run
from dtsa_mpi.results.sweep import Sweep, load_sweep, save_index
from dtsa_mpi.results.verdict import counted
from dtsa_mpi.running import progress
from dtsa_mpi.running.driver import Driver
from dtsa_mpi.running.single import save
from dtsa_mpi.running.summary import conclude


def _run_point(
    plan: Plan, seconds: float, watch: Callable[[Driver], None] = lambda _: None
) -> Result:
    driver = Driver(plan, Crew(None, plan.experiment.problem.user_code()))
    driver.begin()
    driver.run(time.monotonic() + seconds, None, watch)
    return conclude(driver, prediction_seconds=driver.seconds / 10)


def _serve(crew: Crew) -> None:
    assert crew.courier
    with threadpool_limits(1):
        while task := crew.courier.receive(0):
            outcome = Outcome.of(lambda: _run_point(*cloudpickle.loads(task)))
            if outcome.value:
                outcome.value.topologies = {}  # Rank 0 has them.
            crew.courier.send(outcome.portable(crew.rank), 0)
            crew.courier.flush()


class Dispatcher:
    """Rank 0 runs points too, and attends to the others between its blocks of steps."""

    def __init__(self, points: list[Point], out: Path, deadline: float) -> None:
        self.waiting, self.total, self.done = deque(points), len(points), 0
        self.out, self.deadline = out, deadline
        self.busy: dict[int, Point] = {}
        # Now, since a user may edit an input while the first points run.
        copies: dict[Any, Path] = {}
        with files.writing(out / "points"):
            self.settings = {
                point.name: archive.archive(point.plan.experiment, self._folder(point), copies)
                for point in points
            }

    def _folder(self, point: Point) -> Path:
        return self.out / "points" / point.name

    def _next(self) -> Point | None:
        stopping = signals.received or time.monotonic() >= self.deadline
        return self.waiting.popleft() if self.waiting and not stopping else None

    def _save(self, point: Point, result: Result) -> None:
        if result.summary["status"] == "stopped":
            self.waiting.clear()
            return
        with files.writing(folder := self._folder(point)):
            folder.mkdir(parents=True, exist_ok=True)
        files.write_text(folder / "experiment.toml", self.settings.pop(point.name), durable=False)
        save_networks(folder / "networks.npz", point.plan.topologies, durable=False)
        save(folder, point.plan, result, durable=False)
        self.done += 1
        progress.passing("point %d of %d", self.done, self.total)

    def _attend(self, crew: Crew) -> None:
        if not (courier := crew.courier):
            return
        courier.sent()
        finished = [
            (self.busy.pop(r), courier.receive(r)) for r in list(self.busy) if courier.has_letter(r)
        ]
        for rank in range(1, crew.size):
            if rank not in self.busy and (point := self._next()):
                self.busy[rank] = point
                courier.send(
                    cloudpickle.dumps((point.plan, self.deadline - time.monotonic())), rank
                )
                courier.flush()
        for point, outcome in finished:
            self._save(point, outcome.unwrap())

    def lead(self, crew: Crew) -> None:
        try:
            while point := self._next():
                self._attend(crew)
                seconds = self.deadline - time.monotonic()
                self._save(point, _run_point(point.plan, seconds, lambda _: self._attend(crew)))
            while self.busy:
                time.sleep(1e-3)
                self._attend(crew)
        finally:
            if courier := crew.courier:
                for rank in self.busy:
                    courier.receive(rank)
                for rank in range(1, crew.size):
                    courier.send(None, rank)
                courier.flush()


def _take_part(crew: Crew, dispatcher: Dispatcher | None) -> None:
    return dispatcher.lead(crew) if dispatcher else _serve(crew)


def _is_finished(folder: Path) -> bool:
    """Points are not forced to disk, so after a power cut one may be there but damaged."""
    return run_folder.holds_run(folder) and Outcome.of(load_run, folder).error is None


def sweep_job(crew: Crew, *, experiment: Experiment, out: Path, began: float) -> Sweep:
    if run_folder.holds_run(out):
        raise InputError(f"{out} holds a single run; choose another --out")
    with threadpool_limits(1):
        with progress.held() as notices:
            points = plan_points(experiment)
        with run_folder.locked(out):
            distinct = {point.name: point for point in points}.values()
            missing = [point for point in distinct if not _is_finished(out / "points" / point.name)]
            progress.log.info(
                "%s on %s; %d to run.",
                counted(len(points), "point"),
                counted(crew.size, "rank"),
                len(missing),
            )
            for notice in notices:
                progress.log.warning("%s", notice)
            axes = {keys: shown_values(values) for keys, values in experiment.sweep.items()}
            save_index(out, axes, [(point.settings, point.name) for point in points])
            left = (experiment.time_limit_seconds or math.inf) - (time.time() - began)
            dispatcher = Dispatcher(missing, out, time.monotonic() + left)
            crew.each(_take_part, [(dispatcher,), *[(None,)] * (crew.size - 1)])
            sweep = load_sweep(out)
            files.write_text(out / "sweep.csv", sweep.to_csv())
            return sweep
