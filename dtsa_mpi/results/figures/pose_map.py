"""The map that a pose graph's robots arrived at."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.results.figures import curves
from dtsa_mpi.results.figures.quantities import diverged
from dtsa_mpi.results.figures.style import WIDTH, Plate, legend, look, styled
from dtsa_mpi.results.record import Record

BETWEEN = "#9a9a9a"
MOST_COLOURS = 64  # Beyond that, neighbouring robots share one.


def _draw(axes: Any, places: Floats, pairs: Array, robot: Array) -> None:
    """The same for flat and for three-dimensional axes."""
    dense = len(pairs) > 20_000

    def join(chosen: Array, colour: Any, width: float) -> None:
        ends = places[pairs[chosen]]
        broken = np.concatenate([ends, np.full_like(ends[:, :1], np.nan)], axis=1)
        for part in np.array_split(broken, len(broken) // 20_000 + 1):  # Agg limits a path.
            points = part.reshape(-1, places.shape[1])
            axes.plot(*points.T, color=colour, linewidth=width, rasterized=dense)

    within = robot[pairs[:, 0]] == robot[pairs[:, 1]]
    join(~within, BETWEEN, 0.4)
    robots = int(robot.max()) + 1
    colours = min(robots, MOST_COLOURS)
    group = robot * colours // robots
    size = float(np.clip(40 / np.sqrt(len(places)), 0.8, 3.5))
    for number in range(colours):
        colour = look(number, colours)["color"]
        join(within & (group[pairs[:, 0]] == number), colour, 0.6)
        axes.plot(*places[group == number].T, "o", color=colour, ms=size, mew=0, rasterized=dense)
    axes.set(**{f"{name}label": f"Position ${name}$" for name in "xyz"[: places.shape[1]]})


@styled()
def pose_map(result: Record) -> Figure | None:
    """The first trial's, from above and, if it is 3-D, in perspective."""
    if "pose_robots" not in result.state or diverged(result):
        return None
    places, robot, pairs = result.y[0], result.state["pose_robots"], result.state["measured_pairs"]
    solid = places.shape[1] == 3
    figure = Plate((WIDTH, 3.9) if solid else (0.8 * WIDTH, 4.8), layout="constrained")
    above = figure.add_subplot(1, 1 + solid, 1)
    _draw(above, places[:, :2], pairs, robot)
    above.set_aspect("equal", adjustable="datalim")
    if solid:
        space: Any = figure.add_subplot(1, 2, 2, projection="3d")
        _draw(space, places, pairs, robot)
        extent = np.ptp(places, axis=0)
        box = np.maximum(extent, 0.4 * extent.max() or 1)
        space.set_box_aspect(box, zoom=0.8)
        figure.set_layout_engine("constrained", rect=(0, 0, 0.95, 1))  # It overlooks z's label.
        space.locator_params(nbins=4)
        above.set_title("From above")
        space.set_title("In perspective" + (", not to scale" if (box > extent).any() else ""))
    entries = curves.names([f"Robot {number}" for number in range(robot.max() + 1)])
    for handle, _ in entries:
        handle.set(marker="")
    if robot.any():
        entries.append((Line2D([], [], color=BETWEEN), "Between robots"))
    legend(figure, entries)
    return figure
