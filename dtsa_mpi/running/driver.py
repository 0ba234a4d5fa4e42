"""One run, from rank 0: blocks of steps, the history, checkpoints and the decision to stop."""

import math
import time
from bisect import bisect_right
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from dtsa_mpi.engine import signals
from dtsa_mpi.engine.crew import Alarms, Crew
from dtsa_mpi.engine.parts import attach_code
from dtsa_mpi.engine.worker import Worker
from dtsa_mpi.errors import InputError
from dtsa_mpi.monitor import checks
from dtsa_mpi.monitor.grid import next_row
from dtsa_mpi.monitor.observer import Observer, Row
from dtsa_mpi.planning import shares
from dtsa_mpi.planning.plan import Plan
from dtsa_mpi.results import folder as run_folder
from dtsa_mpi.results.checkpoint import Checkpoint
from dtsa_mpi.running import state

# Ranks hear of signals and time limits only between blocks.
BLOCK_SECONDS = 0.2


class Driver:
    def __init__(self, plan: Plan, crew: Crew, crowded: bool = False) -> None:
        self.plan, self.crew = plan, crew
        parts, central = shares.cut(plan, crew.size), shares.central_share(plan)
        attach_code(part for share in [*parts, central] if share for part in share.parts)
        crew.ask_each(Worker.install, [(share, crowded) for share in parts])
        self.observer = Observer(plan, crew, [share.rows for share in parts], central)
        self.k, self.seconds = 0, 0.0
        self.history: list[Row] = []  # on the grid
        self.last: Row = {}
        self.status, self.reason = "running", ""
        self.origin: dict[str, str] = {}  # what the folder's settings and inputs are, if it has one
        outages = [o for side in plan.sides for o in side.settings.outages]
        self._changes = [*sorted({k for o in outages for k in (o.start, o.stop or 0)}), math.inf]

    @property
    def rows(self) -> list[Row]:
        return self.history + [self.last] * (self.last is not self.history[-1])

    def _identity(self) -> dict[str, Any]:
        experiment, problem = self.plan.experiment, self.plan.problem
        return {
            "seed": experiment.seed,
            "trials": experiment.trials,
            "method": experiment.method,
            "steps": list(self.plan.steps),
            "agents": problem.agents,
            "lengths": [problem.fast, problem.slow],
            "rates": [side.every for side in self.plan.sides],
        }

    def _require_same_run(self, checkpoint: Checkpoint) -> None:
        for key, value in self._identity().items():
            if checkpoint.identity[key] != value:
                raise InputError(
                    f"experiment.toml no longer fits checkpoint.npz in its {key}; undo the edit"
                )
        rows = self.observer.measure(0, on_grid=False), checkpoint.history[0]
        now, then = (np.sqrt([row["mse_x"], row["mse_y"]]) for row in rows)
        # Loose enough for another library's solution of an ill-conditioned system.
        if (abs(now - then) > 1e-4 * (then.sum() + math.sqrt(self.observer.size))).any():
            raise InputError(
                "checkpoint.npz was begun on a problem with another solution: its inputs have "
                "been edited, or an earlier release misread them; undo the edit, or start a new run"
            )
        begun = checkpoint.identity.get("origin", self.origin)  # Format 1 has none.
        for key, _ in sorted(begun.items() ^ self.origin.items()):
            raise InputError(
                f"the folder's {key} has changed since checkpoint.npz was written; undo the edit, "
                "or run its experiment.toml with another --out"
            )

    def begin(self, checkpoint: Checkpoint | None = None) -> None:
        if checkpoint is None:
            self._record(on_grid=True)
            return
        self._require_same_run(checkpoint)
        self.k, self.seconds, self.history = checkpoint.k, checkpoint.seconds, checkpoint.history
        try:
            dealt = [
                state.deal(checkpoint.agents, layout) for layout in self.crew.ask(Worker.layout)
            ]
            self.crew.ask_each(Worker.restore, [(self.k, own) for own in dealt])
            if central := self.observer.central:
                central.restore(self.k, checkpoint.central)
        except (KeyError, IndexError, ValueError):
            raise InputError(
                "experiment.toml no longer fits checkpoint.npz in its links or problem; undo "
                "the edit"
            ) from None
        self.observer.memory |= checkpoint.observer  # Format 1 has no sums of the mean.
        self._record(on_grid=False)

    def checkpoint(self) -> Checkpoint:
        central = self.observer.central
        return Checkpoint(
            self.k,
            self.seconds,
            self.history,
            self._identity() | {"origin": self.origin},
            state.merge(self.crew.ask(Worker.state, self.k)),
            state.merge([central.state(self.k)]) if central else {},
            self.observer.remembered(self.k),
        )

    def _record(self, on_grid: bool) -> None:
        self.last = self.observer.measure(self.k, on_grid) | {"seconds": self.seconds}
        if on_grid:
            self.history.append(self.last)
        elif self.history[-1]["k"] == self.k:
            self.last = self.history[-1]

    def _next_judged(self, k: int) -> float:
        """A point of a sweep meets its tolerance where it would alone, not on the shared grid."""
        if checks.tolerance_of(self.plan) is None:
            return math.inf
        return next_row(k, self.plan.own_period) if k >= 0 else 0

    def _ending(self) -> tuple[str, str] | None:
        """Judged on the newest row."""
        if checks.has_diverged(self.plan, self.rows, self.observer.size):
            return "diverged", checks.likely_cause(self.plan)
        judged = self._next_judged(self.k - 1) == self.k
        if judged and checks.within_tolerance(self.plan, self.last, self.observer.sample):
            return "done", "the error is within the tolerance"
        return ("done", "") if self.k >= self.plan.experiment.iterations else None

    def run(self, deadline: float, folder: Path | None, watch: Callable[["Driver"], None]) -> None:
        """Take steps until the run ends, or `deadline` passes on the monotonic clock."""
        experiment = self.plan.experiment
        self.crew.ask(Worker.connect, experiment.stall_seconds)
        block, capacity = 1, shares.tape_steps(self.plan)
        row, judged = next_row(self.k, self.plan.period), self._next_judged(self.k)
        saved_at = time.monotonic()
        zero = saved_at - self.seconds
        ending = self._ending()
        while not ending:
            began, start = time.monotonic(), self.k
            change = self._changes[bisect_right(self._changes, start)]
            due = min(row, judged, experiment.iterations)
            self.k = int(min(start + block, start + capacity - start % capacity, change, due))
            alarms = self.crew.advance(start, self.k)
            if alarms.failed:
                self.crew.ask(Worker.raise_failure)
            self.observer.follow(start, self.k)
            now = time.monotonic()
            self.seconds = now - zero
            block = max(
                1, min(4 * block, int(BLOCK_SECONDS * (self.k - start) / max(now - began, 1e-9)))
            )

            interruption = _interruption(alarms, now >= deadline)
            if self.k == due or alarms.overflowed or interruption:
                self._record(on_grid=self.k == row)
                if self.k == row and folder:
                    run_folder.append_row(folder, self.last)
                row, judged = next_row(self.k, self.plan.period), self._next_judged(self.k)
                ending = self._ending() or interruption
            if folder and not ending and now - saved_at >= experiment.checkpoint_seconds:
                self.save(folder)
                saved_at = time.monotonic()
            watch(self)
        self.seconds = time.monotonic() - zero
        self.status, self.reason = ending
        self.crew.ask(Worker.disconnect)

    def save(self, folder: Path) -> None:
        if self.plan.problem.resumable:
            self.checkpoint().save(folder / "checkpoint.npz")


def _interruption(alarms: Alarms, out_of_time: bool) -> tuple[str, str] | None:
    if alarms.signalled or signals.received:
        return "stopped", "a signal asked it to stop"
    return ("stopped", "its time was up") if out_of_time else None
