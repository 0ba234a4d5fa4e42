"""Log-log curves of one run or several in a panel, with what is laid over them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from dtsa_mpi.arrays import Floats
from dtsa_mpi.results.figures.quantities import STEP, Quantity, band, diverged, loggable, period_of
from dtsa_mpi.results.figures.style import COLOURS, literal, log_ticks, look, remark
from dtsa_mpi.results.record import History, Record

Series = Sequence[tuple[str, Record | None]]  # None holds a missing point's colour for it
Entries = list[tuple[Artist, str]]
BAND, CENTRAL, PREDICTED, DIVERGED = (
    "±2 standard errors",
    "Centralized recursion",
    "Exact prediction",
    "Diverged",
)
OVERLAYS: dict[str, dict[str, Any]] = {
    CENTRAL: {"color": "#444444", "linestyle": (0, (1, 1.2)), "linewidth": 1.2},
    PREDICTED: {"color": "black", "linestyle": (0, (5, 3)), "linewidth": 0.7},
    DIVERGED: {"color": "black", "linestyle": "", "marker": "x", "markersize": 6},
}
MOST_ENTRIES = 12


def _look(place: int, count: int) -> dict[str, Any]:
    return look(place, count) | ({"marker": ""} if count == 1 else {})


def _curve(
    run: Record, history: History, quantity: Quantity, against: Quantity, pattern: str = "{}"
) -> tuple[Floats, Floats]:
    """Only rows just before both graphs mix, and the last: between rounds error is a sawtooth.

    A sweep records every point on the grid of the longest period, which has early rows at any k.
    """
    k, period = history["k"], period_of(run)
    kept = (k > 0) & ((k <= period) | (k % period == 0) | (k == k[-1]))
    return loggable(against.of(history)[kept]), loggable(quantity.of(history, pattern)[kept])


def _lay_over(axes: Axes, name: str, x: Floats, y: Floats, **changes: Any) -> None:
    if np.isfinite(x + y).any():
        axes.plot(x, y, label=name, zorder=3, **OVERLAYS[name] | changes)


def _coincide(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> bool:
    """Points that share their noise and steps share the centralized recursion too."""
    mine, theirs = np.intersect1d(first[0], second[0], return_indices=True)[1:]
    alike = np.allclose(first[1][mine], second[1][theirs], 1e-6, 0, equal_nan=True)
    return alike and bool(first[0][-1:].tolist() == second[0][-1:].tolist())


def draw(axes: Axes, series: Series, quantity: Quantity, against: Quantity = STEP) -> None:
    """Call `finish` when every panel is drawn."""
    axes.set(xscale="log", yscale="log", xlabel=against.label, ylabel=quantity.label)
    runs = [(_look(i, len(series)), run) for i, (_, run) in enumerate(series) if run]
    centrals = [_curve(run, run.history, quantity, against, "central_{}") for _, run in runs]
    shared = all(_coincide(centrals[0], other) for other in centrals)
    for place, (style, run) in enumerate(runs):
        x, y = _curve(run, run.history, quantity, against)
        if not (seen := np.flatnonzero(np.isfinite(x + y))).size:
            continue
        if diverged(run):
            _lay_over(axes, DIVERGED, x[seen[-1:]], y[seen[-1:]], color=style["color"])
        marks: Any = (0.03 * place, 0.21)
        if len(seen) == 1:
            style, marks = style | {"marker": "o"}, None
        axes.plot(x, y, markevery=marks, gid=DIVERGED if diverged(run) else None, **style)
        if len(series) > len(COLOURS) or diverged(run):
            continue
        low, high = band(y, _curve(run, run.history, quantity, against, "{}_se")[1])
        if np.isfinite(low).any():
            axes.fill_between(x, low, high, color=style["color"], alpha=0.22, lw=0, label=BAND)
        if against == STEP and not (shared and place):
            ink = {} if shared else {"color": style["color"]}
            _lay_over(axes, CENTRAL, *centrals[place], **ink)
        if against == STEP and run.prediction:
            _lay_over(axes, PREDICTED, *_curve(run, run.prediction, quantity, against))
    if not axes.lines:
        values = np.concatenate([[], *(quantity.of(run.history)[1:] for _, run in runs)])
        remark(axes, "Exactly zero" if len(values) and not values.any() else "Nothing to show")


def _limit_divergence(axes: Axes) -> None:
    """A run that blows up leaves by the top, instead of flattening the others."""
    lines = [line for peer in axes.get_shared_y_axes().get_siblings(axes) for line in peer.lines]
    if not any(line.get_gid() == DIVERGED for line in lines):
        return
    sound = [ln.get_ydata() for ln in lines if DIVERGED not in (ln.get_gid(), ln.get_label())]
    if sound:
        values = np.concatenate(sound)
        axes.set_ylim(np.nanmin(values) / 3, top := 100 * np.nanmax(values))
        for mark in (line for line in axes.lines if line.get_label() == DIVERGED):
            x, y = np.asarray(axes.lines[axes.lines.index(mark) + 1].get_data())
            if (above := np.flatnonzero((y > top) & (x > 0))).size:
                mark.set(data=(x[above[:1]], [top]), clip_on=False)


def finish(panels: Sequence[Axes]) -> None:
    for axes in panels:
        _limit_divergence(axes)
    for axes in panels:
        axes.grid(bool(axes.lines))
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log":
                log_ticks(axis)
        if not any(peer.lines for peer in axes.get_shared_y_axes().get_siblings(axes)):
            axes.set_yticks([])
        if not any(peer.lines for peer in axes.get_shared_x_axes().get_siblings(axes)):
            axes.set_xticks([])


def names(labels: Sequence[str], most: int = 40) -> Entries:
    """Of many series, whose colours run in order, some evenly spaced ones."""
    count = len(labels)
    shown = np.linspace(0, count - 1, count if count <= MOST_ENTRIES else 6).round().astype(int)
    return [(Line2D([], [], **_look(i, count)), literal(labels[i], most)) for i in shown.tolist()]


def overlays(panels: Sequence[Axes]) -> Entries:
    drawn = {artist.get_label() for axes in panels for artist in (*axes.lines, *axes.collections)}
    entries: Entries = [(Patch(color="#555555", alpha=0.22, linewidth=0), BAND)]
    entries += [(Line2D([], [], **style), name) for name, style in OVERLAYS.items()]
    return [entry for entry in entries if entry[1] in drawn]
