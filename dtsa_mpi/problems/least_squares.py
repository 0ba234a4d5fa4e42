"""`least-squares`: a table's rows, split among the agents and sampled in batches.

With local normal equations H^i y = c^i, the drifts are x − (H^i y − c^i) and x: the fast x
tracks the gradient of the whole fit, and the slow y descends along it.
"""

from functools import partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.engine.agents import Agents
from dtsa_mpi.engine.central import tape_drift
from dtsa_mpi.engine.native.language import LANES, at, dot, fma, kernel, load, padded, store
from dtsa_mpi.engine.philox import uniform_pair
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.by_agent import agent_order
from dtsa_mpi.inputs.cells import INTEGER
from dtsa_mpi.inputs.tables import read_table
from dtsa_mpi.inputs.text import listed
from dtsa_mpi.limits import require_memory
from dtsa_mpi.problems.base import Context, Draft, Piece, Problem, ProblemSettings, Run
from dtsa_mpi.section import Count, File
from dtsa_mpi.theory.steps import Mixing, Steps, automatic_steps
from dtsa_mpi.theory.system import analyse

DEPENDENT = 1e-10  # an eigenvalue of the columns' correlations that counts as zero


class Batches(NamedTuple):
    first_record: Ints  # row i has the records first_record[i] to first_record[i + 1]
    features: Floats  # (records, padded d)
    target: Floats
    weight: Floats  # (rows,): an agent's share of the records, times agents, over the batch
    batch: int

    @kernel
    def drift(self, agents: Agents, k: int) -> int:
        d, slow = agents.shape.x.length, agents.shape.y.first
        for row in range(agents.rows):
            first, count = (
                self.first_record[row],
                self.first_record[row + 1] - self.first_record[row],
            )
            for column in range(row * agents.trials, (row + 1) * agents.trials):
                x, y, g = (
                    agents.current(k, column, 0),
                    agents.current(k, column, slow),
                    agents.upcoming(k, column, 0),
                )
                for q in range(0, d, LANES):
                    store(g, q, load(x, q))
                    store(g, slow + q, load(x, q))
                u = spare = 0.0
                for draw in range(self.batch):
                    u, spare = (
                        (spare, 0.0)
                        if draw & 1
                        else uniform_pair(agents.key, agents.streams[column], k, draw >> 1)
                    )
                    record = first + int(u * count)
                    a = at(self.features, record)
                    miss = self.weight[row] * (at(self.target)[record] - dot(a, y, d))
                    for q in range(0, d, LANES):
                        store(g, q, fma(miss, load(a, q), load(g, q)))
        tape_drift(agents, k)
        return 0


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


class LeastSquaresSettings(ProblemSettings):
    table: File
    target: str
    columns: list[str] | None = None
    split_by: str | None = None
    batch: Annotated[Count, Field(ge=1, le=1_000_000)] = 8

    def load(self) -> Draft:
        table = read_table(self.table)
        target = table.numbers(self.target)
        others = [name for name in table.names if name not in (self.target, self.split_by)]
        names = others if self.columns is None else self.columns
        for name in {"intercept", self.target} & set(names):
            raise InputError(
                f'"{name}" cannot be fitted on; rename it, or leave it out of problem.columns'
            )
        values = np.column_stack([*map(table.numbers, names), target])
        for name, column in zip(names, values.T, strict=False):
            if (
                self.columns is None
                and column[0] in (0, 1)
                and len(column) > 9
                and (np.diff(column) == 1).all()
            ):
                raise InputError(
                    f'the column "{name}" of {self.table} only counts the rows; list the columns '
                    "to fit on in problem.columns, with it or without"
                )
        labels = table.labels(self.split_by) if self.split_by else None
        agents = None if labels is None else len(np.unique(labels))
        return Draft(agents, partial(self._build, [*names, self.target], values, labels))

    def _build(
        self, names: list[str], values: Floats, labels: Array | None, context: Context
    ) -> LeastSquares:
        if len(values) < context.agents:
            raise InputError(
                f"{self.table} has {len(values):,} rows, too few for {context.agents:,} agents"
            )
        records = (
            np.array_split(np.arange(len(values)), context.agents)
            if labels is None
            else _by_label(labels, context.names)
        )
        return LeastSquares(names, values, records, self.batch)


def _by_label(labels: Array, agents: tuple[str, ...] | None) -> list[Ints]:
    """To the node of the same name if there is one; else ordered as a graph's nodes are."""
    groups: dict[str, list[int]] = {}
    for record, label in enumerate(labels.tolist()):
        groups.setdefault(label, []).append(record)
    order = list(groups)
    if all(map(INTEGER.fullmatch, order)):
        order.sort(key=int)
    order = np.array(order)[agent_order(order, agents, "problem.split_by")].tolist()
    return [np.array(groups[label]) for label in order]
