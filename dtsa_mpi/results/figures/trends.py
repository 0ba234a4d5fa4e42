"""A sweep's final errors against a swept number, and against the graphs' spectral gap."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dtsa_mpi.arrays import Floats
from dtsa_mpi.results.figures import curves
from dtsa_mpi.results.figures import quantities as q
from dtsa_mpi.results.figures.grid import Grid, Place
from dtsa_mpi.results.figures.style import COLOURS, WIDTH, legend, literal, look, panels, styled
from dtsa_mpi.results.record import History, Record

SLOPE_TWO = "Slope 2"


def _finals(
    axes: Axes, x: Floats, runs: Sequence[Record | None], what: q.Quantity, place: int, count: int
) -> tuple[Line2D, Floats]:
    """Points that diverged or are missing leave gaps."""
    mean, error = (
        np.array([what.final(run, form) if run and not q.diverged(run) else np.nan for run in runs])
        for form in ("{}", "{}_se")
    )
    mean, order = q.loggable(mean), np.argsort(x)
    style = look(place, count)
    axes.vlines(x, *q.band(mean, error), color=style["color"], linewidth=0.8)
    (line,) = axes.plot(x[order], mean[order], color=style["color"], marker=style["marker"] or ".")
    return line, mean


def _families(grid: Grid, varied: Sequence[int]) -> tuple[str, list[tuple[str, Place]]]:
    """A line for each value of the first other key, through the grid's base."""
    for axis in grid.others(*varied)[:1]:
        key = grid.keys[axis]
        return literal(key.name), list(zip(key.labels, grid.line(axis, grid.base), strict=True))
    return "", [("", grid.base)]


@styled()
def against_numbers(grid: Grid) -> Figure | None:
    numeric = [axis for axis, key in enumerate(grid.keys) if key.numeric]
    runs = list(grid.results.values())
    error = q.error_of(runs)
    if not numeric or not any(error.final(run) > 0 and not q.diverged(run) for run in runs):
        return None
    figure, made = panels(len(numeric), 2, 2.9, WIDTH if len(numeric) > 1 else 0.65 * WIDTH)
    for axes, axis in zip(made, numeric, strict=True):
        key, (title, families) = grid.keys[axis], _families(grid, [axis])
        x = np.array(key.values, float)
        spacing = "log" if 0 < 10 * x.min() <= x.max() else "linear"
        axes.set(xscale=spacing, xlabel=literal(key.name), ylabel=f"{error.label} at the end")
        axes.set(yscale="log", ylim=(1, 10), autoscaley_on=True)  # for a panel left empty
        for place, (_, through) in enumerate(families):
            line = [run for _, run in grid.series(axis, through)]
            _finals(axes, x, line, error, place, len(families))
        if title:
            entries = curves.names([label for label, _ in families], 22)
            legend(axes, entries, title=title, ncols=2)
    curves.finish(made)
    for axes, axis in zip(made, numeric, strict=True):
        if len((key := grid.keys[axis]).values) <= 6 and axes.get_xscale() == "log":
            axes.set_xticks(key.values, [f"{value:g}" for value in key.values])
    return figure


def _slowness(run: Record | None, side: str) -> float:
    """1/(1 − σ), rounded so that equal graphs give equal values."""
    sigma = run.summary[f"sigma_{side}"] if run else None
    return np.nan if sigma is None or sigma >= 1 else float(f"{1 / (1 - sigma):.6g}")


def _varies(values: Floats) -> bool:
    return len(np.unique(values[np.isfinite(values)])) > 1


def _at_one_step(runs: list[Record]) -> list[Record]:
    """Cut to the last row that all have, since a tolerance stops each at its own step."""
    last = reduce(np.intersect1d, (run.history["k"] for run in runs))[-1] if runs else 0
    return [
        replace(
            run, history=History({n: v[run.history["k"] <= last] for n, v in run.history.items()})
        )
        for run in runs
    ]


def _gap_lines(grid: Grid, side: str, what: q.Quantity) -> tuple[str, dict[str, list[Record]]]:
    """Points on one line differ only in keys that change σ."""

    def slowness(runs: Sequence[Record | None]) -> Floats:
        return np.array([_slowness(run, side) for run in runs])

    varied = [
        axis
        for axis in grid.others()
        if _varies(slowness([run for _, run in grid.series(axis, grid.base)]))
    ]
    title, families = _families(grid, varied)
    held = grid.others(*varied)
    lines = {}
    for label, through in families[: len(COLOURS)]:
        sound = [
            run
            for place, run in grid.results.items()
            if all(place[axis] == through[axis] for axis in held) and not q.diverged(run)
        ]
        lines[label] = [
            run
            for run in _at_one_step(sound)
            if np.isfinite(_slowness(run, side) * q.loggable(np.array(what.final(run))))
        ]
    return title, {label: runs for label, runs in lines.items() if _varies(slowness(runs))}


@styled()
def against_gap(grid: Grid) -> Figure | None:
    sides = [
        (side, what, *_gap_lines(grid, side, what))
        for side, what in zip("WV", q.CONSENSUSES, strict=True)
    ]
    if not (sides := [entry for entry in sides if entry[-1]]):
        return None
    figure, made = panels(len(sides), 2, 3.1, WIDTH if len(sides) > 1 else 0.65 * WIDTH)
    for axes, (side, what, title, lines) in zip(made, sides, strict=True):
        axes.set(xscale="log", yscale="log", ylabel=f"{what.label} at the end")
        axes.set_xlabel(rf"$1\,/\,(1 - \sigma_{side})$")
        entries: curves.Entries = []
        for place, (label, runs) in enumerate(lines.items()):
            x = np.array([_slowness(run, side) for run in runs])
            points, y = _finals(axes, x, runs, what, place, len(lines))
            points.set_linestyle("")
            exponent, level = np.polyfit(np.log(x), np.log(y), 1)
            ends = np.array([x.min(), x.max()])
            fit = np.exp(level + exponent * np.log(ends))
            axes.plot(ends, fit, color=points.get_color(), linewidth=0.9)
            name = f"{literal(label, 20)}: exponent" if label else "Fitted exponent"
            entries.append((Line2D([], [], **look(place, len(lines))), f"{name} {exponent:.2f}"))
            if not place:
                square = y[x.argmin()] * (ends / ends[0]) ** 2
                (guide,) = axes.plot(ends, square, **curves.OVERLAYS[curves.PREDICTED])
        entries.append((guide, SLOPE_TWO))
        legend(axes, entries, title=title, ncols=2)
    curves.finish(made)
    return figure
