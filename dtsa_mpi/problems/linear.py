"""`linear`: the user's A and b."""

from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from dtsa_mpi.arrays import Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.by_agent import Names, agent_order, read_rows
from dtsa_mpi.problems import private
from dtsa_mpi.problems.additive import AdditiveProblem, NoiseSettings
from dtsa_mpi.problems.base import Context, Draft
from dtsa_mpi.problems.start import read_start
from dtsa_mpi.section import Count, Data, read, to_data


def _root(covariance: Floats, n: int) -> Floats:
    """L with L Lᵀ = covariance, which may be singular."""
    if covariance.shape != (n, n):
        raise InputError(
            f"problem.covariance has shape {covariance.shape} and must be ({n}, {n}), like A"
        )
    slack = 1e-9 * np.abs(covariance).max()
    values, vectors = np.linalg.eigh(covariance)
    if np.abs(covariance - covariance.T).max() > slack or values[0] < -slack:
        raise InputError("problem.covariance must be symmetric, with no negative eigenvalue")
    if np.count_nonzero(covariance) == np.count_nonzero(np.diag(covariance)):
        return np.asarray(np.sqrt(np.diag(covariance).clip(0)))
    return np.asarray(vectors * np.sqrt(values.clip(0)))


class LinearSettings(NoiseSettings):
    A: Annotated[Any, PlainValidator(to_data)]
    b: Annotated[Any, PlainValidator(to_data)]
    fast: Annotated[Count, Field(ge=1)] | None = None
    covariance: Data = None
    start: Data = None

    @model_validator(mode="after")
    def _one_noise(self) -> Self:
        if self.covariance is not None and self.noise_sd is not None:
            raise ValueError("has both noise_sd and covariance; give one")
        return self

    def resolved(self) -> Self:
        return super().resolved() if self.covariance is None else self

    def load(self) -> Draft:
        A = None if private.is_private(self.A) else read(self.A)
        b, labels, doubt = (
            (None, None, None) if private.is_private(self.b) else read_rows(self.b, beside=self.A)
        )
        agents = len(A) if A is not None and A.ndim == 3 else None
        doubt = None if agents else doubt
        if b is not None and b.ndim == 2 and min(b.shape) > 1:
            agents = len(b)
        return Draft(agents, partial(self._build, A, b, labels), doubt=doubt)

    def _build(
        self, A: Floats | None, b: Floats | None, labels: Names, context: Context
    ) -> AdditiveProblem:
        sums = private.add_up({"A": self.A, "b": self.b}, context)
        A = sums.means["A"] if A is None else A
        b = sums.means["b"] if b is None else b
        agents, n = context.agents, A.shape[-1] if A.ndim else 0
        if A.shape not in ((n, n), (agents, n, n)) or n < 2:
            raise InputError(
                f"problem.A has shape {A.shape}; it must be (n, n), or ({agents}, n, n) for one "
                "an agent, with n at least 2"
            )
        if b.shape not in ((n,), (1, n), (n, 1), (agents, n)):
            raise InputError(
                f"problem.b has shape {b.shape}, but A is {n} × {n}; give a row of {n} numbers "
                "for each agent"
            )
        if self.fast is None and n % 2:
            raise InputError(
                f"A is {n} × {n}, which has no half; set problem.fast, the length of x"
            )
        fast = self.fast or n // 2
        if fast >= n:
            raise InputError(f"problem.fast = {fast} leaves nothing for y; it must be 1 to {n - 1}")
        root = self.deviations(n) if self.covariance is None else _root(read(self.covariance), n)
        b = np.broadcast_to(b.reshape(-1, n), (agents, n))[
            agent_order(labels, context.names, "problem.b")
        ]
        gaussian = self.noise == "gaussian"
        if sums.means:
            problem: AdditiveProblem = private.PrivateProblem(A, b, fast, gaussian, root, sums)
        else:
            problem = AdditiveProblem(A, b, fast, gaussian, root)
        problem.start = read_start(self.start, context, n)
        return problem
