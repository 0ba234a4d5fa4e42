"""Shares a pose graph among robots. Each has rows for its own poses and for copies of the
separators that it measures, which the links keep fresh."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import block_diag, csr_array, tril, triu

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.engine.parts import Saved, blank
from dtsa_mpi.inputs.g2o import PoseGraph, write_g2o
from dtsa_mpi.problems.base import (
    Errors,
    Piece,
    Problem,
    Run,
    Sample,
    columns_of,
)
from dtsa_mpi.problems.pose_graph import chordal
from dtsa_mpi.problems.pose_graph.descent import Robots, Sparse, Stage
from dtsa_mpi.theory.steps import Mixing, Steps

RELATIVE_ERROR, RELATIVE_COST = 1e-3, 5e-4  # at which the run stops
PLAIN_STEP = 1.0  # without momentum: block Jacobi


class PoseProblem(Problem):
    tape_channels = 0
    iterations = 10**8  # It stops by itself.
    agent_of_row: Ints

    def __init__(self, graph: PoseGraph, robot: Ints) -> None:
        self.graph, self.robot, self.d = graph, robot, graph.dimension
        d, poses = self.d, len(robot)
        self.R, self.T, self.B = chordal.normal_equations(graph)
        relaxed, translations = chordal.solve(self.R, self.T, self.B, d)
        super().__init__(
            int(robot.max()) + 1,
            d * d,
            d,
            np.column_stack([relaxed.reshape(poses, -1), translations]),
        )
        self.direct_cost = chordal.cost(graph, chordal.nearest_rotations(relaxed), translations)
        self.tolerance = (
            RELATIVE_ERROR**2 * float((relaxed**2).sum() + (translations**2).sum()) / poses
        )
        self.momentum = True

        held = [
            robot * poses + np.arange(poses),
            robot[graph.i] * poses + graph.j,
            robot[graph.j] * poses + graph.i,
        ]
        rows = np.unique(np.concatenate(held))
        self.agent_of_row, self.pose_of_row = np.divmod(rows, poses)
        self.own_row = np.searchsorted(rows, held[0])  # of each pose
        self.relay = csr_array(
            (np.ones(len(rows)), self.own_row[self.pose_of_row], np.arange(len(rows) + 1)),
            (len(rows),) * 2,
        )
        self.start = np.zeros((len(rows), d * d + d))
        self.start[self.pose_of_row == 0, : d * d] = np.eye(d).ravel()

    def on_links(self, perfect: bool) -> "PoseProblem":
        adapted = copy.copy(self)
        adapted.momentum = perfect  # It diverges on stale values.
        return adapted

    def automatic_steps(self, W: Mixing, V: Mixing, delay: float) -> Steps:
        def step(matrix: csr_array, block: int) -> float:
            if not self.momentum:
                return PLAIN_STEP
            slowest = chordal.slowest_mode(matrix[block:, block:], np.repeat(self.robot[1:], block))
            return float(4 / (np.sqrt(2) + np.sqrt(slowest)) ** 2)

        return Steps(step(self.R, self.d), step(self.T, 1), 0.0, 0.0, 0.0)

    def steps_taken(self, steps: Steps) -> Steps:
        most = np.inf if self.momentum else PLAIN_STEP
        return Steps(min(steps.alpha0, most), min(steps.beta0, most), 0.0, 0.0, 0.0)

    def _local(
        self, matrix: csr_array, groups: list[Ints], height: int, width: int, own: bool = False
    ) -> list[csr_array]:
        """Each robot's equations, over the poses that it holds or only its free ones."""
        blocks = []
        for rows in groups:
            free = self.pose_of_row[rows[self._is_free(rows)]]
            columns = free if own else self.pose_of_row[rows]
            blocks.append(matrix[columns_of(free, height)][:, columns_of(columns, width)])
        return blocks

    def _is_free(self, rows: Ints) -> Array:
        poses = self.pose_of_row[rows]
        return np.asarray((self.own_row[poses] == rows) & (poses > 0))

    def _stage(
        self,
        matrix: csr_array,
        block: int,
        rows: Ints,
        groups: list[Ints],
        step: float,
        trials: int,
    ) -> Stage:
        free = columns_of(np.flatnonzero(self._is_free(rows)), block)
        own = [
            part for part in self._local(matrix, groups, block, block, own=True) if part.shape[0]
        ]
        factors = [chordal.factorise(part) for part in own]
        offsets = np.cumsum([0, *(part.shape[0] for part in own)])

        def joined(vectors: list[Array]) -> Array:
            return np.concatenate([np.zeros(0), *vectors])

        def order(name: str) -> Array:
            return joined(
                [getattr(f, name) + at for f, at in zip(factors, offsets, strict=False)]
            ).astype(np.uint32)

        return Stage(
            free=free.astype(np.uint32),
            matrix=_stacked(self._local(matrix, groups, block, block)),
            lower=_stacked([tril(f.L, -1) for f in factors]),
            upper=_stacked([triu(f.U, 1) for f in factors]),
            pivots=1 / joined([f.U.diagonal() for f in factors]),
            row_order=order("perm_r"),
            column_order=order("perm_c"),
            step=float(step),
            # The heavy ball's best weight for this step, when the spectrum ends at 2.
            momentum=float(max(0, np.sqrt(2 * step) - 1) ** 2) * self.momentum,
            values=blank(len(rows) * block, 4),
            work=blank(len(free), 4),
            velocity=blank(len(free), trials, 4),
        )

    def piece(self, rows: Ints, run: Run) -> Piece:
        groups = np.split(rows, np.flatnonzero(np.diff(self.agent_of_row[rows])) + 1)
        steps = self.steps_taken(run.steps)
        part = Robots(
            rotation=self._stage(self.R, self.d, rows, groups, steps.alpha0, run.trials),
            translation=self._stage(self.T, 1, rows, groups, steps.beta0, run.trials),
            lever=_stacked(self._local(self.B, groups, 1, self.d)),
            projected=blank(len(rows) * self.d, 4),
            horn=blank(16),
        )
        free = self.pose_of_row[rows[self._is_free(rows)]]
        return Piece(
            part,
            {
                "rotation.velocity": Saved(columns_of(free, self.d)),
                "translation.velocity": Saved(free),
            },
        )

    def reported(self, z: Floats) -> Floats:
        return z[:, self.own_row]

    def errors(self, sample: Sample) -> Errors:
        z = sample.iterates()
        stale = self.halves((z - z[:, self.own_row[self.pose_of_row]]) ** 2).sum(1) / len(
            self.robot
        )
        return Errors(self.distance(self.reported(z)).mean(1), stale)

    def _map(self, x: Floats) -> Floats:
        return chordal.nearest_rotations(np.nan_to_num(x).reshape(-1, self.d, self.d))

    def _cost(self, x: Floats, y: Floats) -> float:
        return float(
            np.mean([chordal.cost(self.graph, self._map(r), t) for r, t in zip(x, y, strict=True)])
        )

    def is_settled(self, sample: Sample) -> bool:
        graph = self.graph
        round_off = 1e-14 * (graph.kappa.sum() + graph.tau @ (graph.translations**2).sum(1))
        x, y = np.split(self.reported(sample.iterates()), [self.fast], axis=-1)
        return bool(
            abs(self._cost(x, y) - self.direct_cost) <= RELATIVE_COST * self.direct_cost + round_off
        )

    def findings(self, x: Floats, y: Floats) -> dict[str, Any]:
        return {
            "cost": self._cost(x, y),
            "direct_cost": self.direct_cost,
            "poses": len(self.robot),
            "measurements": len(self.graph.i),
        }

    def extra_state(self, x: Floats, y: Floats) -> dict[str, Array]:
        pairs = np.column_stack([self.graph.i, self.graph.j])
        return {"pose_keys": self.graph.keys, "pose_robots": self.robot, "measured_pairs": pairs}

    def files(self) -> dict[str, Callable[[Path, Floats, Floats], None]]:
        return {"poses.g2o": lambda path, x, y: write_g2o(path, self.graph, self._map(x[0]), y[0])}


def _stacked(blocks: list[Any]) -> Sparse:
    return Sparse.of(csr_array(block_diag([csr_array((0, 0)), *blocks], format="csr")))
