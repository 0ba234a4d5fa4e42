"""Every point of a sweep as a cell."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from dtsa_mpi.arrays import Floats
from dtsa_mpi.results.figures import curves
from dtsa_mpi.results.figures.grid import Grid, Key
from dtsa_mpi.results.figures.quantities import STEP, diverged, headlines, loggable
from dtsa_mpi.results.figures.style import legend, literal, log_ticks, panels, styled

BLANK = "#e4e4e4"
MOST_LABELS = 30


def _split(sizes: list[int]) -> int:
    """How many of the keys go down the side, where long names fit; the rest go across."""

    def misfit(count: int) -> float:
        return abs(math.log(math.prod(sizes[:count]) / math.prod(sizes[count:]) / 1.5))

    return min(range(1, max(2, len(sizes))), key=misfit)


def _label(axis: Axis, keys: Sequence[Key], room: int) -> list[str]:
    cells = list(product(*(key.labels for key in keys)))
    shown = range(0, len(cells), -(-len(cells) // room)) if keys else range(0)
    labels = [" | ".join(literal(label, 28) for label in cells[i]) for i in shown]
    axis.set_ticks([i + 0.5 for i in shown], labels)
    axis.set_label_text(" | ".join(literal(key.name) for key in keys))
    return labels


def _paint(figure: Figure, axes: Axes, values: Floats, numbered: bool) -> None:
    shown = loggable(values)
    axes.set(facecolor=BLANK, xlim=(0, values.shape[1]), ylim=(len(values), 0))
    for row, column in np.argwhere(values == 0) if numbered else ():
        axes.text(column + 0.5, row + 0.5, "0", ha="center", va="center", size=7)
    if np.isnan(shown).all():
        return
    scale = LogNorm(np.nanmin(shown) / 1.05, np.nanmax(shown) * 1.05)
    mesh = axes.pcolormesh(shown, norm=scale, cmap=colormaps["viridis"])
    mesh.set_rasterized(shown.size > 2000)
    log_ticks(figure.colorbar(mesh, axes.inset_axes((1.02, 0, 0.035, 1))).ax.yaxis)
    for row, column in np.argwhere(np.isfinite(shown)) if numbered else ():
        value = shown[row, column]
        text = f"{value:.1e}".replace("e-0", "e-").replace("e+0", "e").replace("-", "−")
        text = f"{value:,.0f}" if 10 <= value < 1e5 else text
        ink = "black" if scale(value) > 0.55 else "white"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=7, color=ink)


@styled()
def heat_map(grid: Grid) -> Figure:
    runs, sizes = list(grid.results.values()), [len(key.values) for key in grid.keys]
    down = _split(sizes)
    rows, columns = math.prod(sizes[:down]), math.prod(sizes[down:])
    titled = [(f"{quantity.label} at the end", quantity) for quantity in headlines(runs)]
    # Points that stop at a tolerance all end with much the same error.
    if len({STEP.final(run) for run in runs if not diverged(run)}) > 1:
        titled.append(("Steps taken", STEP))
    across = 2 if columns <= 4 else 1
    height = 0.8 + 0.2 * min(max(rows, 5), MOST_LABELS * 2 // 3)
    figure, made = panels(len(titled), across, height, sharey=True)
    blown = np.zeros(sizes, bool)
    for place, run in grid.results.items():
        blown[place] = diverged(run)
    for number, (axes, (title, quantity)) in enumerate(zip(made, titled, strict=True)):
        values = np.full(sizes, np.nan)
        for place, run in grid.results.items():
            values[place] = np.nan if diverged(run) else quantity.final(run)
        _paint(figure, axes, values.reshape(rows, columns), columns <= 10 and rows <= MOST_LABELS)
        marks = np.argwhere(blown.reshape(rows, columns))[:, ::-1] + 0.5
        axes.plot(*marks.T, **curves.OVERLAYS[curves.DIVERGED])
        _label(axes.yaxis, grid.keys[:down], MOST_LABELS)
        labels = _label(axes.xaxis, grid.keys[down:], MOST_LABELS)
        if len(labels) * max(map(len, labels), default=0) > 70 / across:
            for label in axes.get_xticklabels():
                label.set(rotation=40, ha="right", rotation_mode="anchor")
        if number % across:
            axes.set_ylabel("")
        axes.set_title(title)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    entries: curves.Entries = []
    if blown.any():
        entries.append((Line2D([], [], **curves.OVERLAYS[curves.DIVERGED]), curves.DIVERGED))
    if len(runs) < blown.size:
        entries.append((Patch(color=BLANK), "Not run yet"))
    legend(figure, entries)
    return figure
