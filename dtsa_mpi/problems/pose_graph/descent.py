"""What a robot does in a round: one preconditioned heavy-ball step on each of its two stages.

The links have by then copied its neighbours' separators into its rows for them.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.engine.agents import Agents
from dtsa_mpi.engine.native.language import (
    LANES,
    Pointer,
    Vector,
    at,
    fma,
    kernel,
    load,
    splat,
    store,
)

MOST_SQUARINGS = 40


class Sparse(NamedTuple):
    first: Array
    column: Array
    value: Floats

    @classmethod
    def of(cls, matrix: csr_array) -> "Sparse":
        matrix.sort_indices()
        return cls(matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data)

    @kernel
    def times(self, row: int, vectors: Floats) -> Vector:
        """One row's product with (unknowns, 4). Two sums hide the latency of an addition."""
        column, value, v = at(self.column), at(self.value), at(vectors)
        entry, last = int(at(self.first)[row]), int(at(self.first)[row + 1])
        even = odd = splat(0.0)
        while entry + 1 < last:
            even = fma(value[entry], load(v, column[entry] * LANES), even)
            odd = fma(value[entry + 1], load(v, column[entry + 1] * LANES), odd)
            entry += 2
        if entry < last:
            even = fma(value[entry], load(v, column[entry] * LANES), even)
        return even + odd


class Stage(NamedTuple):
    """A lane is one of the d right-hand sides."""

    free: Array  # the unknowns that this rank solves for
    matrix: Sparse  # (free, unknowns)
    # The LU factors of each robot's own block, without their diagonals.
    lower: Sparse
    upper: Sparse
    pivots: Floats  # reciprocals
    row_order: Array
    column_order: Array
    step: float
    momentum: float
    values: Floats  # (unknowns, 4)
    work: Floats  # (free, 4): the right-hand sides, and then the solution
    velocity: Floats  # (free, trials, 4)

    @kernel
    def descend(self, trial: int) -> None:
        work, count = at(self.work), len(self.free)
        for i in range(count):
            place = self.row_order[i] * LANES
            store(work, place, load(work, place) - self.matrix.times(i, self.values))
        for i in range(count):
            store(work, i * LANES, load(work, i * LANES) - self.lower.times(i, self.work))
        for i in range(count - 1, -1, -1):
            store(
                work,
                i * LANES,
                (load(work, i * LANES) - self.upper.times(i, self.work)) * at(self.pivots)[i],
            )
        for i in range(count):
            velocity, value = at(self.velocity, i, trial), at(self.values, self.free[i])
            change = fma(
                self.momentum,
                load(velocity, 0),
                load(work, self.column_order[i] * LANES) * self.step,
            )
            store(velocity, 0, change)
            store(value, 0, load(value, 0) + change)


@kernel
def _project_plane(m: Pointer, out: Pointer) -> None:
    cosine, sine = m[0] + m[5], m[1] - m[4]
    size = np.sqrt(cosine * cosine + sine * sine)
    cosine, sine = (cosine / size, sine / size) if size > 0 else (1.0, 0.0)
    out[0], out[1], out[4], out[5] = cosine, sine, -sine, cosine


@kernel
def _project_space(m: Pointer, out: Pointer, b: Pointer) -> None:
    """The nearest rotation's quaternion is the top eigenvector of Horn's (1987) 4 × 4 matrix.

    The shift makes that eigenvalue the largest in size too, so repeated squaring finds it.
    """
    xx, yx, zx, xy, yy, zy, xz, yz, zz = m[0], m[1], m[2], m[4], m[5], m[6], m[8], m[9], m[10]
    squares = fma(load(m, 0), load(m, 0), fma(load(m, 4), load(m, 4), load(m, 8) * load(m, 8)))
    shift = np.sqrt((squares[0] + squares[1] + squares[2]) / 3) + 1e-300
    b[0], b[5] = shift + xx + yy + zz, shift + xx - yy - zz
    b[10], b[15] = shift - xx + yy - zz, shift - xx - yy + zz
    b[1], b[2], b[3], b[6], b[7], b[11] = zy - yz, xz - zx, yx - xy, xy + yx, xz + zx, yz + zy
    b[4], b[8], b[12], b[9], b[13], b[14] = b[1], b[2], b[3], b[6], b[7], b[11]
    for squaring in range(MOST_SQUARINGS):
        scale = 1 / (b[0] + b[5] + b[10] + b[15])
        r0, r1, r2, r3 = (
            load(b, 0) * scale,
            load(b, 4) * scale,
            load(b, 8) * scale,
            load(b, 12) * scale,
        )
        for q in range(0, 16, LANES):
            row = load(b, q) * scale
            store(b, q, fma(row[0], r0, r1 * row[1]) + fma(row[2], r2, r3 * row[3]))
        # Once no eigenvalue is negative, trace 1 before and after squaring means rank one.
        if squaring and b[0] + b[5] + b[10] + b[15] > 1 - 1e-8:
            break
    best = 0
    for i in range(1, 4):
        best = i if b[5 * i] > b[5 * best] else best
    w, x, y, z = b[4 * best], b[4 * best + 1], b[4 * best + 2], b[4 * best + 3]
    two = 2 / (w * w + x * x + y * y + z * z)
    out[0], out[1], out[2] = 1 - two * (y * y + z * z), two * (x * y + w * z), two * (x * z - w * y)
    out[4], out[5], out[6] = two * (x * y - w * z), 1 - two * (x * x + z * z), two * (y * z + w * x)
    out[8], out[9], out[10] = (
        two * (x * z + w * y),
        two * (y * z - w * x),
        1 - two * (x * x + y * y),
    )


class Robots(NamedTuple):
    """x is a pose's relaxed rotation, row by row, and y its translation."""

    rotation: Stage
    translation: Stage
    lever: Sparse  # the translations' right-hand side, from the projected rotations
    projected: Floats  # like `rotation.values`
    horn: Floats  # (16,)

    @kernel
    def drift(self, agents: Agents, k: int) -> int:
        g = agents.upcoming(k, 0, 0)
        for q in range(0, agents.rows * agents.trials * agents.shape.width, LANES):
            store(g, q, splat(0.0))
        return 0

    @kernel
    def settle(self, agents: Agents, k: int) -> int:
        for trial in range(agents.trials):
            self._exchange(agents, k, trial, True)
            for row in range(agents.rows):
                if agents.shape.y.length == 2:
                    _project_plane(at(self.rotation.values, 2 * row), at(self.projected, 2 * row))
                else:
                    _project_space(
                        at(self.rotation.values, 3 * row),
                        at(self.projected, 3 * row),
                        at(self.horn),
                    )
            for i in range(len(self.rotation.free)):
                store(at(self.rotation.work, i), 0, splat(0.0))
            for i in range(len(self.translation.free)):
                store(
                    at(self.translation.work, self.translation.row_order[i]),
                    0,
                    self.lever.times(i, self.projected),
                )
            self.rotation.descend(trial)
            self.translation.descend(trial)
            self._exchange(agents, k, trial, False)
        return 0

    @kernel
    def _exchange(self, agents: Agents, k: int, trial: int, inward: bool) -> None:
        """Copy the iterates into the stages' layout, or back."""
        slow, d = agents.shape.y
        for row in range(agents.rows):
            z = agents.upcoming(k, row * agents.trials + trial, 0)
            u, t = at(self.rotation.values, row * d), at(self.translation.values, row)
            for r in range(d):
                for a in range(d):
                    z[r * d + a] = u[a * LANES + r] = z[r * d + a] if inward else u[a * LANES + r]
                z[slow + r] = t[r] = z[slow + r] if inward else t[r]
