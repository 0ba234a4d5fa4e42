"""One agent a rank, on a ring, d = 4: `python -m benchmarks.baselines.ring KIND`."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from mpi4py import MPI

from benchmarks.baselines.common import report, system

D = 4
WORLD = MPI.COMM_WORLD
NEIGHBOURS = sorted({(WORLD.rank + side) % WORLD.size for side in (-1, 1)})
WEIGHT = 1 / (1 + len(NEIGHBOURS))
GRAPHS = [WORLD.Create_dist_graph_adjacent(NEIGHBOURS, NEIGHBOURS) for _ in "WV"]
Advance = Callable[[int], object]


def linear_drift() -> Callable[..., Any]:
    (A, b), rng = system(WORLD.size, D), np.random.default_rng(WORLD.rank)
    own = b[WORLD.rank]

    def drift(x: Any, y: Any) -> Any:
        g = A @ np.concatenate([x, y]) - own + rng.uniform(-0.17, 0.17, 2 * D)
        return g[:D], g[D:]

    return drift


def gtd_drift() -> Callable[..., Any]:
    """GTD2 on Boyan's chain, with a trajectory that all ranks draw alike."""
    features = np.maximum(0, 1 - np.abs(np.arange(14)[:, None] * 3 / 13 - np.arange(4)))
    features[13] = 0
    rng, state = np.random.default_rng(0), 0

    def drift(x: Any, y: Any) -> Any:
        nonlocal state
        then = min(13, state + 1 + (rng.random() < 0.5))
        phi, change = features[state], features[then] - features[state]
        estimate, state = phi @ x, then % 13
        return (estimate - (WORLD.rank - 3 + change @ y)) * phi, change * estimate

    return drift


def plain(drift: Callable[..., Any]) -> Advance:
    def advance(steps: int) -> None:
        x, y, xs, ys = np.zeros(D), np.zeros(D), *np.zeros((2, len(NEIGHBOURS), D))
        for k in range(steps):
            GRAPHS[0].Neighbor_allgather(x, xs)
            GRAPHS[1].Neighbor_allgather(y, ys)
            gx, gy = drift(x, y)
            x = WEIGHT * (x + xs.sum(0)) - 0.5 / (k + 1) ** (2 / 3) * gx
            y = WEIGHT * (y + ys.sum(0)) - 0.5 / (k + 1) * gy

    return advance


def disropt() -> Advance:
    from disropt.agents import Agent

    agent, drift = Agent(in_neighbors=NEIGHBOURS, out_neighbors=NEIGHBOURS), linear_drift()

    def advance(steps: int) -> None:
        x, y = np.zeros(D), np.zeros(D)
        for k in range(steps):
            xs, ys = agent.neighbors_exchange(x), agent.neighbors_exchange(y)
            gx, gy = drift(x, y)
            x = WEIGHT * (x + sum(xs.values())) - 0.5 / (k + 1) ** (2 / 3) * gx
            y = WEIGHT * (y + sum(ys.values())) - 0.5 / (k + 1) * gy

    return advance


KINDS = {
    "plain": lambda: plain(linear_drift()),
    "gtd": lambda: plain(gtd_drift()),
    "disropt": disropt,
}

if __name__ == "__main__":
    advance = KINDS[sys.argv[1]]()
    if len(sys.argv) > 2:
        advance(int(sys.argv[2]))
    else:
        report(advance, WORLD)
