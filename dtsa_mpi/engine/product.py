"""Matrix times columns, blocked for registers and caches.

Every entry is summed in index order whichever block it falls in, so its bits do not depend on
how many columns a rank has. BLAS makes no such promise.
"""

import numpy as np

from dtsa_mpi.arrays import Floats
from dtsa_mpi.engine.agents import Shape
from dtsa_mpi.engine.native.language import Pointer, cast, fma, kernel, load8, prefetch, store

PANEL = 8  # rows of the matrix that are computed together
DEPTH = 256  # this many columns of a panel fit the first-level cache


def to_panels(matrices: Floats, shape: Shape) -> Floats:
    """(matrices, n, n) as (matrices, panels, width, PANEL), the order in which they are read."""
    square = shape.pad(shape.pad(matrices).swapaxes(1, 2))
    split = square.reshape(len(matrices), shape.width, shape.width // PANEL, PANEL)
    return np.ascontiguousarray(split.swapaxes(1, 2))


@kernel
def _four_columns(
    panel: Pointer, z: Pointer, out: Pointer, depth: int, width: int, count: int
) -> None:
    """With fewer than four, the last is computed more than once, in time that would be idle."""
    c1, c2, c3 = width, min(2, count - 1) * width, min(3, count - 1) * width
    s0, s1, s2, s3 = load8(out, 0), load8(out, c1), load8(out, c2), load8(out, c3)
    for first in range(0, depth, PANEL):
        for offset in range(PANEL):  # A fixed count, which the compiler unrolls.
            j = first + offset
            a = load8(panel, j * PANEL)
            s0, s1 = fma(z[j], a, s0), fma(z[c1 + j], a, s1)
            s2, s3 = fma(z[c2 + j], a, s2), fma(z[c3 + j], a, s3)
    store(out, 0, s0)
    store(out, c1, s1)
    store(out, c2, s2)
    store(out, c3, s3)


@kernel
def _one_column(panel: Pointer, z: Pointer, out: Pointer, depth: int) -> None:
    total = load8(out, 0)
    for j in range(depth):
        total = fma(z[j], load8(panel, j * PANEL), total)
    store(out, 0, total)


@kernel
def add_product(panels: Pointer, z: Pointer, out: Pointer, columns: int, width: int) -> None:
    """out += A z, for `columns` consecutive columns of `width` numbers."""
    start = 0
    while start < width:
        # A panel that is used once gains nothing from the cache; read it straight through.
        depth = min(DEPTH, width - start) if columns > 4 else width
        for row in range(0, width, PANEL):
            panel = cast(panels, row * width + start * PANEL, np.float64)
            for c in range(0, columns, 4):
                source, target = (
                    cast(z, c * width + start, np.float64),
                    cast(out, c * width + row, np.float64),
                )
                if width > DEPTH:  # Fetch a slice of the next panel from memory meanwhile.
                    for line in range(4 * c, 4 * c + 16):
                        prefetch(panel, (width + line) * PANEL)
                if columns - c >= 4:
                    _four_columns(panel, source, target, depth, width, 4)
                elif columns - c > 1:
                    _four_columns(panel, source, target, depth, width, columns - c)
                else:
                    _one_column(panel, source, target, depth)
        start += depth
