"""Matrix times columns, blocked for registers and caches.

Every entry is summed in index order whichever block it falls in, so its bits do not depend on
how many columns a rank has. BLAS makes no such promise.
"""

from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Floats
from dtsa_mpi.engine.agents import Shape
from dtsa_mpi.engine.native.language import (
    Pointer,
    cast,
    fma,
    kernel,
    load8,
    prefetch,
    registers,
    store,
)

PANEL = 8  # rows of the matrix that are computed together
FROM_MEMORY = 1500  # a matrix this wide no longer stays in the cache


class Ahead(NamedTuple):
    """The part of a panel to fetch into the cache while a block is computed."""

    start: int
    eighths: int  # a constant


def to_panels(matrices: Floats, shape: Shape) -> Floats:
    """(matrices, n, n) as (matrices, panels, width, PANEL), the order in which they are read."""
    square = shape.pad(shape.pad(matrices).swapaxes(1, 2))
    split = square.reshape(len(matrices), shape.width, shape.width // PANEL, PANEL)
    return np.ascontiguousarray(split.swapaxes(1, 2))


@kernel
def _block(
    a: Pointer, z: Pointer, out: Pointer, width: int, panels: int, columns: int, ahead: Ahead
) -> None:
    """`panels` and `columns` are constants, whose product of at most 6 fills the registers."""
    sums = registers()
    for i in range(panels * columns):
        store(sums, i * PANEL, load8(out, i % columns * width + i // columns * PANEL))
    for first in range(0, width, PANEL):
        for line in range(ahead.eighths):
            prefetch(a, ahead.start + first * ahead.eighths + line * PANEL)
        for offset in range(PANEL):  # A fixed count, which the compiler unrolls.
            j = first + offset
            for i in range(panels * columns):
                entries = load8(a, (i // columns * width + j) * PANEL)
                total = fma(z[i % columns * width + j], entries, load8(sums, i * PANEL))
                store(sums, i * PANEL, total)
    for i in range(panels * columns):
        store(out, i % columns * width + i // columns * PANEL, load8(sums, i * PANEL))


@kernel
def _one_panel(
    a: Pointer, z: Pointer, out: Pointer, width: int, columns: int, following: int
) -> None:
    """Its blocks share the fetching of the panel at `following`."""
    c = 0
    while c < columns:
        source, target = cast(z, c * width, np.float64), cast(out, c * width, np.float64)
        if width > PANEL and columns - c >= 6 and columns - c != 8:
            _block(a, source, target, width, 1, 6, Ahead(following, 1))
            c, following = c + 6, following + width
        elif width >= FROM_MEMORY and columns - c >= 4:
            _block(a, source, target, width, 1, 4, Ahead(following, 4))
            c, following = c + 4, following + 4 * width
        elif columns - c >= 4:
            _block(a, source, target, width, 1, 4, Ahead(0, 0))
            c += 4
        else:
            _block(a, source, target, width, 1, 1, Ahead(0, 0))
            c += 1


@kernel
def add_product(
    panels: Pointer, z: Pointer, out: Pointer, columns: int, width: int, k: int
) -> None:
    """out += A z, for `columns` consecutive columns of `width` numbers.

    Odd steps take the panels backwards, to start with those that are still in the cache.
    """
    done, backwards = 0, k & 1 and width > PANEL
    while done < width:
        # With few columns, only a second panel gives the processor enough independent sums.
        rows = 2 * PANEL if columns <= 3 and done + 2 * PANEL <= width else PANEL
        row = width - done - rows if backwards else done
        a, target = cast(panels, row * width, np.float64), cast(out, row, np.float64)
        if rows == PANEL:
            _one_panel(a, z, target, width, columns, PANEL * (-width if backwards else width))
        elif columns == 1:
            _block(a, z, target, width, 2, 1, Ahead(0, 0))
        elif columns == 2:
            _block(a, z, target, width, 2, 2, Ahead(0, 0))
        else:
            _block(a, z, target, width, 2, 3, Ahead(0, 0))
        done += rows
