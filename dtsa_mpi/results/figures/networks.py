"""Communication graphs, drawn as nodes and links or, when too large for that, as a matrix."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs import Network, layout
from dtsa_mpi.results.figures.style import COLOURS, WIDTH, literal, panels, save, styled
from dtsa_mpi.results.verdict import counted

SUFFIXES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg")
MOST_LINKS = 20_000
MOST_UNPLACED = 300  # agents with no positions of their own
MOST_NAMES = 40
PIXELS = 200


class Drawing(NamedTuple):
    title: str
    network: Network


def _matrix(axes: Axes, network: Network) -> None:
    entries, agents = network.weights.tocoo(), network.agents
    size = min(agents, PIXELS)
    row, column = (index.astype(np.int64) * size // agents for index in entries.coords)
    counts = np.bincount(row * size + column, minlength=size**2).reshape(size, size)
    shade = np.log1p(counts) / np.log1p(counts.max())
    extent = (-0.5, agents - 0.5, agents - 0.5, -0.5)
    axes.imshow(shade, cmap="Blues", vmin=0, extent=extent, interpolation="none")
    axes.set(xlabel="Sending agent", ylabel="Receiving agent")
    axes.locator_params(nbins=4, integer=True)
    axes.spines[:].set_visible(True)


def _hidden(start: Array, span: Array, points: Array) -> Array:
    """Links that would run through a third agent, as those that close a torus do."""
    if len(start) * len(points) > 3e6:
        return np.zeros(len(start), bool)
    seen = (points - start[:, None]) / np.where(span == 0, 1, span)[:, None]
    return np.asarray(((abs(seen.imag) < 0.005) & (abs(seen.real - 0.5) < 0.4999)).any(1))


def _links(axes: Axes, network: Network, points: Array) -> None:
    entries, directed = network.weights.tocoo(), not network.symmetric
    receiver, sender = entries.coords
    kept = receiver != sender if directed else receiver < sender
    if not kept.any():
        return
    start, span = points[sender[kept]], points[receiver[kept]] - points[sender[kept]]
    bent = _hidden(start, span, points) | directed
    along = np.linspace(0, 1, 17 if bent.any() else 2)
    paths = start[:, None] + span[:, None] * (along + 0.36j * bent[:, None] * along * (1 - along))
    weight, scale = abs(entries.data[kept]), np.clip(8 / np.sqrt(len(start)), 0.2, 1)
    lines = LineCollection(
        list(np.stack([paths.real, paths.imag], axis=-1)),
        linewidths=scale * (0.4 + 1.1 * weight / weight.max()),
        color="#8a8a8a",
        rasterized=len(start) > 3000,
        zorder=1,
    )
    axes.add_collection(lines)
    if directed:
        at, heading = paths[:, 10], np.exp(1j * np.angle(paths[:, 11] - paths[:, 9]))
        head = {"headwidth": 7, "headlength": 10, "headaxislength": 9, "width": 0.01 * scale}
        size = {"units": "inches", "scale_units": "inches", "scale": 10 / scale}
        arrows = at.real, at.imag, heading.real, heading.imag
        axes.quiver(*arrows, color="#555555", pivot="middle", **head, **size)


def _nodes(axes: Axes, network: Network, places: Floats, inches: float) -> None:
    _links(axes, network, places[:, 0] + 1j * places[:, 1])
    named = network.agents <= min(MOST_NAMES, 10 * inches)
    names = [network.name(agent) for agent in range(network.agents)] if named else []
    inside = named and max(map(len, names)) <= 2
    area = 130 if inside else float(np.clip(300 * inches / network.agents, 0.5, 28))
    x, y = places.T
    axes.scatter(x, y, s=area, color=COLOURS[0], linewidths=0, zorder=3, clip_on=False)
    for name, place in zip(names, places, strict=False):
        text = axes.annotate(
            literal(name, 20),
            place,
            (0, -0.5 if inside else 8),
            textcoords="offset points",
            ha="center",
            va="center",
            size=6.5,
            zorder=4 if inside else 2,
            color="white" if inside else "black",
        )
        if not inside:
            text.set_bbox({"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.5})
    axes.margins(0.12 if named and not inside else 0.07)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()


def _layouts(networks: Sequence[Network]) -> list[Floats | None]:
    """Graphs of the same named agents share a layout, to be compared by eye. None is too large."""
    known: dict[object, Floats] = {}

    def places(network: Network) -> Floats | None:
        placed, agents = network.positions is not None, network.names or id(network)
        if network.edges > MOST_LINKS or (network.agents > MOST_UNPLACED and not placed):
            return None
        if placed or agents not in known:
            known[agents] = layout(network)
        return known[agents]

    return list(map(places, networks))


@styled()
def draw_networks(drawings: Sequence[Drawing]) -> Figure:
    columns = 2 if len(drawings) == 4 else min(3, len(drawings))
    inches = min(WIDTH / columns, 4.5)
    layouts = _layouts([network for _, network in drawings])
    spans = [np.ones(2) if places is None else np.ptp(places, axis=0) for places in layouts]
    tallest = np.clip(max(height / (width or 1) for width, height in spans), 0.4, 1)
    figure, made = panels(len(drawings), columns, 0.9 * inches * tallest + 0.2, inches * columns)
    for axes, (title, network), places in zip(made, drawings, layouts, strict=True):
        links = counted(network.edges, "link") + ("" if network.symmetric else ", directed")
        axes.set_title(f"{title}\n{counted(network.agents, 'agent')}, {links}".strip(), size=8)
        if places is None:
            _matrix(axes, network)
        else:
            _nodes(axes, network, places, inches)
    return figure


def save_graph(network: Network, path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"cannot draw to {path}; end its name with one of {', '.join(SUFFIXES)}")
    if not path.parent.is_dir():
        raise InputError(f"cannot draw to {path}: there is no folder {path.parent}; make it first")
    save(draw_networks([Drawing("", network)]), path)
