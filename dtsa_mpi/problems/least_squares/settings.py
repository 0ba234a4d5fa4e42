"""The keys of `least-squares`, and which agent gets which records."""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.links import number_nodes
from dtsa_mpi.inputs.by_agent import agent_order
from dtsa_mpi.inputs.tables import read_table
from dtsa_mpi.problems.base import Context, Draft, ProblemSettings
from dtsa_mpi.problems.least_squares.fit import LeastSquares
from dtsa_mpi.section import Count, File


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
        if labels is None:
            each, spare = divmod(len(values), context.agents)
            return LeastSquares(
                names, values, each + (np.arange(context.agents) < spare), self.batch
            )
        owner = _owners(labels, context.names)
        return LeastSquares(
            names, values[np.argsort(owner, kind="stable")], np.bincount(owner), self.batch
        )


def _owners(labels: Array, agents: tuple[str, ...] | None) -> Ints:
    """The node of the same name if there is one; else labels are ordered as a graph's nodes are."""
    place, names = number_nodes(labels.tolist())
    ordered = names or list(map(str, range(place.max() + 1)))
    places = np.arange(len(ordered))[agent_order(ordered, agents, "problem.split_by")]
    return np.argsort(places)[place]
