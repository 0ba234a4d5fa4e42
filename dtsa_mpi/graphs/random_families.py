"""The random families. A seed gives the same graph as it does in networkx, where that draws it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.families import complete
from dtsa_mpi.graphs.links import from_links, require_room, within_radius
from dtsa_mpi.graphs.network import Network
from dtsa_mpi.graphs.registry import family

if TYPE_CHECKING:
    import networkx as nx

_NETWORKX_BYTES_PER_LINK = 600
_MOST_FOR_NETWORKX = 10_000


def _drawn(graph: nx.Graph[int]) -> Network:
    source, target = np.fromiter(graph.edges, np.dtype((np.int64, 2))).T
    return from_links(len(graph), source, target)


def _require_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise InputError(f"p must be from 0 to 1, not {p}")


@family("random-regular")
def random_regular(agents: int, *, degree: int | None = None, seed: int = 0) -> Network:
    degree = min(4, agents - 1) if degree is None else degree
    if degree >= agents or agents * degree % 2:
        raise InputError(f"degree must be below {agents}, and even if the size is odd")
    if 2 * degree > agents:  # Pairing stalls on a dense graph, so draw its complement.
        everything = complete(agents).weights
        return Network(
            everything - random_regular(agents, degree=agents - 1 - degree, seed=seed).weights
        )
    require_room(agents, agents * degree / 2)
    if agents > _MOST_FOR_NETWORKX:
        return _paired(agents, degree, np.random.default_rng(seed))
    import networkx as nx

    return _drawn(nx.random_regular_graph(degree, agents, seed))


def _paired(agents: int, degree: int, random: np.random.Generator) -> Network:
    """Pair the links' ends at random; pair loops and repeats again, along with some others."""
    ends = random.permutation(np.repeat(np.arange(agents), degree)).reshape(-1, 2)
    while True:
        low, high = np.minimum(*ends.T), np.maximum(*ends.T)
        again = np.ones(len(ends), dtype=bool)
        again[np.unique(low * agents + high, return_index=True)[1]] = False
        again |= low == high
        if not again.any():
            return from_links(agents, low, high)
        again[random.integers(len(ends), size=again.sum() // 2 + 1)] = True
        ends[again] = random.permutation(ends[again].ravel()).reshape(-1, 2)


@family("erdos-renyi")
def erdos_renyi(agents: int, *, p: float | None = None, seed: int = 0) -> Network:
    import networkx as nx

    # Twice the threshold of connectivity.
    p = min(1, 2 * math.log(agents) / agents + (agents == 2)) if p is None else p
    _require_probability(p)
    require_room(agents, p * agents**2 / 2, _NETWORKX_BYTES_PER_LINK)
    return _drawn(nx.fast_gnp_random_graph(agents, p if 1 - p < 1 else 0, seed))


@family("geometric")
def geometric(agents: int, *, radius: float | None = None, seed: int = 0) -> Network:
    """Points in the unit square, linked within a radius that by default nearly always connects."""
    radius = math.sqrt(2 * math.log(agents + 1) / agents) if radius is None else radius
    return within_radius(np.random.default_rng(seed).random((agents, 2)), radius)


@family("small-world")
def small_world(agents: int, *, degree: int = 4, p: float = 0.1, seed: int = 0) -> Network:
    """Watts and Strogatz: a ring with `degree` neighbours, each link moved with probability p."""
    import networkx as nx

    _require_probability(p)
    if degree % 2:
        raise InputError(f"degree must be even, not {degree}")
    if degree >= agents - 1:
        return complete(agents)
    require_room(agents, agents * degree / 2, _NETWORKX_BYTES_PER_LINK)
    return _drawn(nx.watts_strogatz_graph(agents, degree, p, seed))
