"""The paper's problem: agent i observes A^i z − b^i plus independent noise."""

from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.engine.agents import Agents
from dtsa_mpi.engine.central import tape_drift
from dtsa_mpi.engine.native.language import LANES, at, copy, kernel, load, registers, splat, store
from dtsa_mpi.engine.noise import Noise
from dtsa_mpi.engine.philox import BATCH
from dtsa_mpi.engine.product import add_product, to_panels
from dtsa_mpi.engine.worker import Worker
from dtsa_mpi.problems.base import Additive, Piece, Problem, ProblemSettings, Run
from dtsa_mpi.section import Number
from dtsa_mpi.theory.steps import Mixing, Steps, automatic_steps
from dtsa_mpi.theory.system import System, analyse

TILE = 64  # columns handled at once, so that their numbers stay in cache


class NoiseSettings(ProblemSettings):
    noise: Literal["uniform", "gaussian"] = "uniform"
    noise_sd: Annotated[Number, Field(ge=0)] | None = None

    def resolved(self) -> Self:
        return self.changed(noise_sd=0.1) if self.noise_sd is None else self

    def deviations(self, n: int) -> Floats:
        return np.full(n, self.resolved().noise_sd)


class Observation(NamedTuple):
    panels: Floats  # of the common A, or of each row's
    b: Floats  # (rows, width)
    noise: Noise

    @kernel
    def drift(self, agents: Agents, k: int) -> int:
        # Constants let the compiler drop loops for the smallest width, trial and share of agents.
        if agents.shape.width > 8:
            self._observe(agents, k, agents.shape.width, agents.rows, agents.trials)
        elif agents.trials > 1:
            self._observe(agents, k, 8, agents.rows, agents.trials)
        elif agents.rows > 1:
            self._observe(agents, k, 8, agents.rows, 1)
        else:
            self._observe(agents, k, 8, 1, 1)
        return 0

    @kernel
    def _observe(self, agents: Agents, k: int, width: int, rows: int, trials: int) -> None:
        """g = A z − b + noise"""
        common, columns = agents.tape.shape[2] == width, rows * trials
        row = trial = done = matrix = 0
        # In memory, one short sum would be a chain of slow stores and loads.
        short, total = width == 8 and trials == 1, registers()
        store(total, 0, splat(0.0))
        store(total, LANES, splat(0.0))
        for first in range(0, columns, TILE):
            count = min(TILE, columns - first)
            for batch in range(first, first + count, BATCH):
                drawn, g = min(BATCH, columns - batch), agents.upcoming(k, batch, 0)
                place = self.noise.prepare(agents, k, batch, drawn, width)
                for c in range(drawn):
                    b, sums = at(self.b, row), total if short else agents.taped(k, trial)
                    for q in range(0, width, LANES):
                        noise = self.noise.vector(place + c, q)
                        if common or short:  # `short` is a constant, and spares the test.
                            store(sums, q, load(sums, q) + noise)
                        store(g, c * width + q, noise - load(b, q))
                    trial += 1
                    if trial == trials:
                        row, trial = row + 1, 0
            # One product for the tile, or one for each row whose noise is complete.
            group = count if common else trials
            while done + group <= first + count:
                z, g = agents.current(k, done, 0), agents.upcoming(k, done, 0)
                add_product(at(self.panels, matrix), z, g, group, width, k)
                done, matrix = done + group, matrix + (not common)
        if not common:
            tape_drift(agents, k)
        elif short:
            copy(total, agents.taped(k, 0), 8)


class AdditiveProblem(Problem):
    system: System

    def __init__(self, A: Floats, b: Floats, fast: int, gaussian: bool, root: Floats) -> None:
        """`A` is (n, n) or (agents, n, n), and `root` as in `Noise.of`."""
        self.A, self.b, self.gaussian, self.root = A, b, gaussian, root
        self.mean_matrix = A if A.ndim == 2 else A.mean(0)
        self.mean_b = b.mean(0)
        self.system = analyse(self.mean_matrix, fast)
        solution = np.linalg.solve(self.mean_matrix, self.mean_b)
        super().__init__(len(b), fast, b.shape[1] - fast, solution)
        self.tape_channels = 1 if A.ndim == 2 else 2
        self.prepare: Callable[[Worker], None] | None = None
        reach = np.sqrt(3) * (root if root.ndim == 1 else np.abs(root).sum(1))
        bound = np.inf if gaussian and root.any() else float(np.sqrt(self.halves(reach**2).max()))
        self.additive = Additive(A, b, np.diag(root**2) if root.ndim == 1 else root @ root.T, bound)

    def piece(self, rows: Ints, run: Run) -> Piece:
        panels = to_panels(self.A[None] if self.A.ndim == 2 else self.A[rows], self.shape)
        noise = Noise.of(self.gaussian, self.root, self.shape)
        return Piece(Observation(panels, self.shape.pad(self.b[rows]), noise), prepare=self.prepare)

    def central(self, run: Run) -> Piece | None:
        return self._central(run.trials, self.mean_b) if self.A.ndim == 2 else super().central(run)

    def automatic_steps(self, W: Mixing, V: Mixing, delay: float) -> Steps:
        own = self.A if self.A.ndim == 3 else None
        return automatic_steps(self.system, W, V, delay=delay, agent_matrices=own)
