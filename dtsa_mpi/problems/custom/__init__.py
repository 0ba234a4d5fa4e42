"""`custom`: a drift of the user's own, given from Python."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.engine.parts import blank
from dtsa_mpi.errors import InputError
from dtsa_mpi.problems.base import Context, Draft, Piece, Problem, ProblemSettings, Run
from dtsa_mpi.problems.custom.calls import Calls, Drifts
from dtsa_mpi.problems.start import read_start
from dtsa_mpi.section import Count, Data, read
from dtsa_mpi.theory.steps import Mixing, Steps


class CustomProblem(Problem):
    chooses_steps = False

    def piece(self, rows: Ints, run: Run) -> Piece:
        n = self.fast + self.slow
        part = Calls(
            blank(len(rows) * run.trials, 2, dtype=np.int64),
            blank(n),
            blank(n),
            blank(2, dtype=np.int64),
        )
        return Piece(part, prepare=partial(Drifts.attach, self.fast, run.seed))

    def automatic_steps(self, W: Mixing, V: Mixing, delay: float) -> Steps:
        raise InputError('a custom drift needs your steps: steps={"alpha0": ..., "beta0": ...}')


class CustomSettings(ProblemSettings):
    factory: Callable[[int, int, np.random.Generator], Any] | None = None
    fast: Annotated[Count, Field(ge=1)]
    slow: Annotated[Count, Field(ge=1)]
    solution: Data = None
    start: Data = None
    resumable: bool = False

    def user_code(self) -> Any:
        return self.factory

    def load(self) -> Draft:
        if self.factory is None:
            raise InputError(
                "a custom problem's factory is Python code, which no file holds; start it with "
                "dtsa_mpi.run, and continue it with dtsa_mpi.run(experiment, out=..., resume=True)"
            )
        return Draft(None, self._build)

    def _build(self, context: Context) -> CustomProblem:
        n = self.fast + self.slow
        solution: Floats | None = None if self.solution is None else read(self.solution).ravel()
        if solution is not None and len(solution) != n:
            raise InputError(
                f"problem.solution has {len(solution)} numbers; give {n}, x and then y"
            )
        problem = CustomProblem(context.agents, self.fast, self.slow, solution)
        problem.start, problem.resumable = read_start(self.start, context, n), self.resumable
        return problem
