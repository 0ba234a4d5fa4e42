"""Runs the centralized recursion beside the agents, and measures both."""

from functools import cache

import numpy as np

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.engine.reading import add_tallies
from dtsa_mpi.engine.share import Share
from dtsa_mpi.engine.worker import Worker
from dtsa_mpi.monitor import audit
from dtsa_mpi.planning.plan import Plan
from dtsa_mpi.planning.side import modelled_seconds
from dtsa_mpi.problems.base import Sample

Row = dict[str, float]


class Observer:
    def __init__(self, plan: Plan, crew: Crew, rows: list[Array], central: Share | None) -> None:
        self.plan, self.crew, self.rows = plan, crew, rows
        self.places = plan.problem.shape.places
        self.central: Worker | None = None
        if central:
            self.central = Worker()
            self.central.install(central)
        # What a checkpoint keeps of the observer.
        self.memory: dict[str, Array] = {
            "scale": np.zeros(()),  # the largest iterate so far, which sets the round-off
            # Summed drifts and their number, between the last two rows and since the last.
            "drifts": np.zeros((2, plan.experiment.trials, len(self.places))),
            "drift_counts": np.zeros(2),
            # The same of the agents' mean.
            "means": np.zeros((2, plan.experiment.trials, len(self.places))),
            "mean_counts": np.zeros(2),
            **{f"tally_{side.label}": audit.no_tally() for side in plan.sides},
        }
        self.tallies: dict[str, Array] = {}
        self.size = 0.0  # the mean square of the iterates at the last row
        self._timed = any(turn.seconds for side in plan.sides for turn in side.turns)

    def follow(self, start: int, stop: int) -> None:
        """Take the block of steps that the agents have just taken."""
        tape = self.crew.worker.tape(start, stop)
        if self.plan.problem.solution is None:
            halves = np.split(tape.sum(0) / self.plan.problem.agents, 2, axis=1)
            for name, sums in zip(("drift", "mean"), halves, strict=True):
                self.memory[f"{name}s"][1] += sums[:, self.places]
                self.memory[f"{name}_counts"][1] += stop - start
        if self.central:
            self.central.tape(start, stop)[:] = tape
            self.central.advance(start, stop)

    def iterates(self, k: int) -> Floats:
        """(trials, rows, n)"""
        z = np.empty((self.plan.experiment.trials, sum(map(len, self.rows)), len(self.places)))
        for rows, part in zip(self.rows, self.crew.ask(Worker.iterates, k), strict=True):
            z[:, rows] = part[..., self.places].swapaxes(0, 1)
        return z

    def central_iterate(self, k: int) -> Floats:
        if self.central is None:
            return np.full((self.plan.experiment.trials, len(self.places)), np.nan)
        return self.central.iterates(k).take(self.places, axis=2).squeeze(0)

    @np.errstate(all="ignore")
    def measure(self, k: int, on_grid: bool) -> Row:
        """A row off the grid leaves no trace, so a resumed run's rows are an unbroken run's."""
        plan, memory, trials = self.plan, self.memory, self.plan.experiment.trials
        reading = self.crew.read(k)
        raw_mean, mean, scatter = (sums[:, self.places] for sums in reading[1:4])
        self.sample = sample = Sample(mean, scatter / reading.rows, cache(lambda: self.iterates(k)))
        mse, consensus = plan.problem.errors(sample)
        alpha, beta = plan.steps_taken.at(k)
        central = plan.problem.distance(self.central_iterate(k)) if self.central else mse * np.nan
        names = [
            "mse_x",
            "mse_y",
            "weighted_mse",
            "consensus_x",
            "consensus_y",
            "central_mse_x",
            "central_mse_y",
        ]
        by_trial = np.column_stack([mse, mse[:, 1] + beta / alpha * mse[:, 0], consensus, central])
        row: Row = {"k": k, **dict(zip(names, by_trial.mean(0).tolist(), strict=True))}

        squares = sample.mean**2 + sample.spread
        self.size = float(squares.sum()) / trials
        scale = max(float(memory["scale"]), float(np.sqrt(squares.max())), np.finfo(float).tiny)
        row["average_gap"] = np.nan
        if self.central:
            row["average_gap"] = (
                float(np.abs(raw_mean - self.central.raw(k)[0][:, self.places]).max()) / scale
            )
        traffic = [side.traffic(k) for side in plan.sides]
        for index, quantity in enumerate(("messages", "bytes")):
            row |= {f"{quantity}_W": traffic[0][index], f"{quantity}_V": traffic[1][index]}
        row["seconds"] = 0.0
        row |= plan.problem.columns(sample)
        if self._timed:
            row["modelled_seconds"] = modelled_seconds(plan.W, plan.V, k)
        if plan.problem.solution is None:
            # The accelerated method reports an average, which comes to rest after its iterates.
            row["residual"] = max(self._residual(raw_mean), self._residual(mean))
        if any(side.ledger for side in plan.sides):
            row |= audit.ledger_columns(plan, reading, scale)
        if trials > 1:
            errors = by_trial.std(0, ddof=1) / np.sqrt(trials)
            row |= {f"{name}_se": error for name, error in zip(names, errors.tolist(), strict=True)}

        self.tallies = {
            label: add_tallies(memory[f"tally_{label}"], tally)
            for label, tally in reading.tallies.items()
        }
        if on_grid:
            memory["scale"] = np.array(scale)
            for name in ("drifts", "drift_counts", "means", "mean_counts"):
                memory[name][0], memory[name][1] = memory[name][1], 0
        return row

    def _residual(self, mean: Floats) -> float:
        """Over any bounded orbit the drift averages to zero, so the mean must also be at rest."""
        memory, steps = self.memory, self.memory["mean_counts"].sum()
        drift = memory["drifts"].sum(0) / memory["drift_counts"].sum()
        unrest = (memory["means"].sum(0) - steps * mean) / max(1, steps)
        return float(np.vdot(drift, drift) + np.vdot(unrest, unrest)) / len(mean)

    def remembered(self, k: int) -> dict[str, Array]:
        self.measure(k, on_grid=False)
        return self.memory | {f"tally_{label}": tally for label, tally in self.tallies.items()}
