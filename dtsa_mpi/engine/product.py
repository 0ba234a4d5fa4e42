"""Matrix times columns, blocked for registers and caches.

Every entry is summed in index order whichever block it falls in, so its bits do not depend on
how many columns a rank has. BLAS makes no such promise.
"""

import numpy as np

from dtsa_mpi.arrays import Floats
from dtsa_mpi.engine.agents import Shape
from dtsa_mpi.engine.native.language import Pointer, cast, fma, kernel, load8, store

PANEL = 8  # rows of the matrix that are computed together
DEPTH = 256  # this many columns of a panel fit the first-level cache


def to_panels(matrices: Floats, shape: Shape) -> Floats:
    """(matrices, n, n) as (matrices, panels, width, PANEL), the order in which they are read."""
    square = shape.pad(shape.pad(matrices).swapaxes(1, 2))
    split = square.reshape(len(matrices), shape.width, shape.width // PANEL, PANEL)
    return np.ascontiguousarray(split.swapaxes(1, 2))


@kernel
def _four_columns(panel: Pointer, z: Pointer, out: Pointer, depth: int, width: int) -> None:
    s0, s1 = load8(out, 0), load8(out, width)
    s2, s3 = load8(out, 2 * width), load8(out, 3 * width)
    for first in range(0, depth, PANEL):
        for offset in range(PANEL):  # A fixed count, which the compiler unrolls.
            j = first + offset
            a = load8(panel, j * PANEL)
            s0, s1 = fma(z[j], a, s0), fma(z[width + j], a, s1)
            s2, s3 = fma(z[2 * width + j], a, s2), fma(z[3 * width + j], a, s3)
    store(out, 0, s0)
    store(out, width, s1)
    store(out, 2 * width, s2)
    store(out, 3 * width, s3)


@kernel
def _one_column(panel: Pointer, z: Pointer, out: Pointer, depth: int) -> None:
    total = load8(out, 0)
    for j in range(depth):
        total = fma(z[j], load8(panel, j * PANEL), total)
    store(out, 0, total)


@kernel
def add_product(panels: Pointer, z: Pointer, out: Pointer, columns: int, width: int) -> None:
    """out += A z, for `columns` consecutive columns of `width` numbers."""
    whole = columns & -4
    for start in range(0, width, DEPTH):
        depth = min(DEPTH, width - start)
        for row in range(0, width, PANEL):
            panel = cast(panels, row * width + start * PANEL, np.float64)
            for c in range(0, whole, 4):
                source = cast(z, c * width + start, np.float64)
                _four_columns(panel, source, cast(out, c * width + row, np.float64), depth, width)
            for c in range(whole, columns):
                source = cast(z, c * width + start, np.float64)
                _one_column(panel, source, cast(out, c * width + row, np.float64), depth)
