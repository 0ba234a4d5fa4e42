"""The fit that the agents should reach, and theirs in the table's own units."""

from typing import Any

import numpy as np

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.engine.native.language import padded
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.text import listed
from dtsa_mpi.limits import require_memory
from dtsa_mpi.problems.base import Piece, Problem, Run
from dtsa_mpi.problems.least_squares.batches import Batches
from dtsa_mpi.theory.steps import Mixing, Steps, automatic_steps
from dtsa_mpi.theory.system import analyse

DEPENDENT = 1e-10  # an eigenvalue of the columns' correlations that counts as zero


def _system_matrix(H: Floats) -> Floats:
    identity = np.broadcast_to(np.eye(H.shape[-1]), H.shape)
    return np.block([[identity, -H], [identity, np.zeros_like(H)]])


class LeastSquares(Problem):
    """Solved in standard units, with the intercept first."""

    def __init__(self, names: list[str], values: Floats, records: list[Ints], batch: int) -> None:
        """The last of `names`, and of the columns of `values`, is the target."""
        self.names, self.records, self.batch = names, records, batch
        self.centre, self.spread = values.mean(0), values.std(0)
        self.spread[np.ptp(values, axis=0) == 0] = 1
        standard = (values - self.centre) / self.spread
        self.features, self.target = (
            np.column_stack([np.ones(len(values)), standard[:, :-1]]),
            standard[:, -1],
        )
        d = len(names)
        H = self.features.T @ self.features / len(values)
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
        super().__init__(len(records), d, d, np.append(np.zeros(d), best))
        self.shares = np.array([len(own) for own in records]) * self.agents / len(values)
        self.mean_matrix = _system_matrix(H)
        self.system = analyse(self.mean_matrix, d)

    def piece(self, rows: Ints, run: Run) -> Piece:
        own = [self.records[row] for row in rows]
        records = np.concatenate(own)
        features = np.pad(self.features[records], ((0, 0), (0, padded(self.fast) - self.fast)))
        first = np.cumsum([0, *map(len, own)])
        return Piece(
            Batches(
                first, features, self.target[records], self.shares[rows] / self.batch, self.batch
            )
        )

    def automatic_steps(self, W: Mixing, V: Mixing, delay: float) -> Steps:
        assert self.system
        require_memory(
            64.0 * self.agents * self.fast**2, "choosing the steps", "give them under [steps]"
        )
        own = (
            np.array([self.features[r].T @ self.features[r] for r in self.records])
            * self.agents
            / len(self.target)
        )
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
