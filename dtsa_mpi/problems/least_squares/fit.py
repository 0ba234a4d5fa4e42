"""The fit that the agents should reach, and theirs in the table's own units."""

from typing import Any

import numpy as np

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.engine.agents import Shape
from dtsa_mpi.engine.native.language import padded
from dtsa_mpi.engine.parts import blank
from dtsa_mpi.engine.product import to_panels
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.text import listed
from dtsa_mpi.limits import require_memory
from dtsa_mpi.problems.base import Piece, Problem, Run
from dtsa_mpi.problems.least_squares.batches import Batches, CentralFit
from dtsa_mpi.theory.steps import Mixing, Steps, automatic_steps
from dtsa_mpi.theory.system import analyse

DEPENDENT = 1e-10  # an eigenvalue of the columns' correlations that counts as zero


def _system_matrix(H: Floats) -> Floats:
    identity = np.broadcast_to(np.eye(H.shape[-1]), H.shape)
    return np.block([[identity, -H], [identity, np.zeros_like(H)]])


class LeastSquares(Problem):
    """Solved in standard units, with the intercept first."""

    def __init__(self, names: list[str], values: Floats, counts: Ints, batch: int) -> None:
        """The last of `names`, and of the columns of `values`, is the target.

        The agents' records follow each other there, and `counts` says how many each has.
        """
        self.names, self.counts, self.batch = names, counts, batch
        self.first = np.cumsum(counts) - counts
        self.centre, self.spread = values.mean(0), values.std(0)
        self.spread[np.ptp(values, axis=0) == 0] = 1
        standard = (values - self.centre) / self.spread
        self.features, self.target = (
            np.column_stack([np.ones(len(values)), standard[:, :-1]]),
            standard[:, -1],
        )
        d = len(names)
        self.H = H = self.features.T @ self.features / len(values)
        sizes, directions = np.linalg.eigh(H)
        if sizes[0] < DEPENDENT:
            tied = [
                name
                for name, part in zip(names, directions[1:, 0], strict=False)
                if abs(part) > 1e-4
            ]
            raise InputError(
                f"the columns {listed(tied)} are constant or depend on each other, so their "
                "coefficients are not determined; leave one out with problem.columns"
            )
        best = np.linalg.solve(H, self.features.T @ self.target / len(values))
        super().__init__(len(counts), d, d, np.append(np.zeros(d), best))
        self.shares = counts * self.agents / len(values)
        self.system = analyse(_system_matrix(H), d)

    def piece(self, rows: Ints, run: Run) -> Piece:
        first = np.append(0, np.cumsum(counts := self.counts[rows]))
        records = np.repeat(self.first[rows] - first[:-1], counts) + np.arange(first[-1])
        features = np.pad(self.features[records], ((0, 0), (0, padded(self.fast) - self.fast)))
        return Piece(
            Batches(
                first, features, self.target[records], self.shares[rows] / self.batch, self.batch
            )
        )

    def central(self, run: Run) -> Piece:
        half = Shape.of(self.fast, 0)
        taped, scratch = (
            self._central(run.trials, np.zeros(2 * self.fast)),
            blank(run.trials, half.width),
        )
        return Piece(CentralFit(taped.part, to_panels(-self.H[None], half), scratch, scratch))

    def automatic_steps(self, W: Mixing, V: Mixing, delay: float) -> Steps:
        assert self.system
        require_memory(
            64.0 * self.agents * self.fast**2, "choosing the steps", "give them under [steps]"
        )
        own = np.empty((self.agents, self.fast, self.fast))
        for count in np.unique(self.counts):
            alike = self.counts == count
            stack = self.features[self.first[alike, None] + np.arange(count)]
            own[alike] = stack.mT @ stack * self.agents / len(self.target)
        # One far-out record in a batch must not throw an agent further than it corrects it.
        outlier = self.shares.max() * (self.features**2).sum(1).max() / self.batch
        return automatic_steps(
            self.system, W, V, delay=delay, agent_matrices=_system_matrix(own), largest=1 / outlier
        )

    def _fit_error(self, y: Floats) -> float:
        return float(np.mean((self.features @ y - self.target) ** 2) * self.spread[-1] ** 2)

    def findings(self, x: Floats, y: Floats) -> dict[str, Any]:
        assert self.solution is not None
        fit = y.mean((0, 1))
        slopes = fit[1:] * self.spread[-1] / self.spread[:-1]
        intercept = self.centre[-1] + fit[0] * self.spread[-1] - slopes @ self.centre[:-1]
        return {
            "coefficients": {
                "intercept": intercept,
                **dict(zip(self.names[:-1], slopes, strict=True)),
            },
            "fit_mse": np.mean([self._fit_error(trial) for trial in y.mean(1)]),
            "direct_fit_mse": self._fit_error(self.solution[self.fast :]),
        }
