"""The regular families. They equal networkx's, but are built as arrays to reach 10⁶ agents."""

import math
from dataclasses import replace

import numpy as np

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.links import from_links, require_room
from dtsa_mpi.graphs.network import Network
from dtsa_mpi.graphs.registry import family


def circle(agents: int) -> Floats:
    angles = np.linspace(0, 2 * np.pi, agents, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _circulant(agents: int, hops: Array, directed: bool) -> Network:
    require_room(agents, agents * len(hops))
    source = np.repeat(np.arange(agents), len(hops))
    target = (source + np.tile(hops, agents)) % agents
    links = from_links(agents, source, target, directed=directed).weights
    return Network(links, positions=circle(agents))


def _lattice(sides: tuple[int, ...], periodic: bool) -> Network:
    agents = math.prod(sides)
    require_room(agents, agents * len(sides))
    index = np.arange(agents).reshape(sides)
    pairs = []
    for axis, side in enumerate(sides):
        starts = np.arange(side if periodic else side - 1)
        pairs.append([index.take((starts + hop) % side, axis).ravel() for hop in (0, 1)])
    source, target = np.concatenate(pairs, axis=1)
    positions = None
    if len(sides) == 2:
        row, column = np.divmod(np.arange(agents), sides[1])
        positions = np.column_stack([column, -row]).astype(np.float64)
    return Network(from_links(agents, source, target).weights, positions=positions)


def _rectangle(sides: tuple[int, ...]) -> tuple[int, ...]:
    """A lone number of agents becomes the squarest rectangle that holds exactly that many."""
    if len(sides) > 1:
        return sides
    rows = next(rows for rows in range(math.isqrt(sides[0]), 0, -1) if sides[0] % rows == 0)
    return rows, sides[0] // rows


@family("ring")
def ring(agents: int, *, directed: bool = False) -> Network:
    return _circulant(agents, np.array([1]), directed)


@family("path")
def path(agents: int) -> Network:
    return _lattice((1, agents), periodic=False)


@family("star")
def star(agents: int) -> Network:
    require_room(agents, agents)
    links = from_links(agents, np.zeros(agents - 1), np.arange(1, agents))
    return replace(links, positions=np.vstack([[0, 0], circle(agents - 1)]))


@family("complete")
def complete(agents: int) -> Network:
    require_room(agents, agents**2 / 2)
    return _circulant(agents, np.arange(1, agents // 2 + 1), directed=False)


@family("grid")
def grid(*sides: int) -> Network:
    return _lattice(_rectangle(sides), periodic=False)


@family("torus")
def torus(*sides: int) -> Network:
    return _lattice(_rectangle(sides), periodic=True)


@family("hypercube")
def hypercube(agents: int) -> Network:
    if agents.bit_count() != 1:
        raise InputError(
            "a hypercube's size is its number of agents, a power of two "
            f"such as {2 ** agents.bit_length()}"
        )
    return _lattice((2,) * (agents.bit_length() - 1) or (1,), periodic=False)


@family("exponential")
def exponential(agents: int, *, directed: bool = True) -> Network:
    """The static exponential graph: i sends to i + 1, i + 2, i + 4, ..."""
    return _circulant(agents, 2 ** np.arange((agents - 1).bit_length()), directed)


@family("barbell")
def barbell(agents: int, *, bridge: int | None = None) -> Network:
    """Two equal cliques, joined through a path of `bridge` agents."""
    bridge = agents % 2 if bridge is None else bridge
    bell, odd = divmod(agents - bridge, 2)
    if odd or bell < 0:
        raise InputError(f"bridge={bridge} must leave an even number of the {agents} agents")
    require_room(agents, bell**2 + bridge)
    clique = np.array(np.triu_indices(bell, 1))
    chain = np.arange(max(bell - 1, 0), min(bell + bridge, agents - 1))
    source, target = np.hstack([clique, [chain, chain + 1], clique + bell + bridge])
    return from_links(agents, source, target)
