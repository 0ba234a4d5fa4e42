"""Many agents a rank, against vectorised NumPy and jitted JAX, which may use every core."""

from typing import Any

import numba
import numpy as np

from benchmarks.timing import REPEATS, baseline, medians, ours, paired, row, stopwatch, table
from dtsa_mpi.graphs import build_network

HEADLINE = [("ring:16", 4, 64), ("ring:1024", 4, 1), ("ring:100000", 4, 1), ("ring:64", 32, 16)]
OTHERS = [
    ("ring:2", 1, 1),
    ("ring:2", 4, 1),
    ("ring:2", 1, 4096),
    ("ring:2", 4, 4096),
    ("ring:2", 128, 1),
    ("ring:2", 256, 64),
    ("ring:2", 512, 1),
    ("ring:3", 1024, 1),
    ("ring:16", 1024, 1),
    ("ring:50", 1, 700),
    ("torus:9x11", 7, 3),
    ("complete:200", 4, 1),
    ("complete:64", 1, 100),
    ("complete:64", 32, 8),
    ("ring:24", 130, 5),
    ("ring:64", 512, 4),
    ("ring:96", 1024, 4),
    ("random-regular:5000,degree=4", 3, 2),
    ("star:30000", 4, 1),
    ("random-regular:1000000,degree=4", 4, 1),
]
SPLIT = [
    ("ring:1024", 4, 1),
    ("ring:100000", 4, 1),
    ("torus:70x70", 4, 1),
    ("ring:1024", 32, 4),
    ("random-regular:1024,degree=4", 4, 1),
    ("random-regular:50000,degree=4", 4, 1),
    ("random-regular:2000,degree=4", 100, 1),
    ("star:30000", 4, 1),
]


@numba.njit(parallel=True)
def _add(target: np.ndarray, source: np.ndarray) -> None:
    for i in numba.prange(len(target)):
        target[i] += source[i]


def _peaks() -> tuple[float, float]:
    """What all cores reach: flops in a large BLAS product, and bytes in a pass through memory."""
    square, (target, source) = np.ones((3000, 3000)), np.ones((2, 1 << 25))
    product, stream = stopwatch(lambda: square @ square), stopwatch(lambda: _add(target, source))
    return 2 * 3000**3 / min(product() for _ in range(3)), 3 * target.nbytes / min(
        stream() for _ in range(5)
    )


def _settings(graph: str, d: int, trials: int) -> dict[str, Any]:
    return {"W": {"graph": graph}, "problem": {"dimension": d}, "trials": trials}


def _compare(cases: list[tuple[str, int, int]], repeats: int) -> None:
    flops, bandwidth = _peaks()
    print(
        f"Peaks: {flops / 1e9:.0f} Gflop/s, {bandwidth / 1e9:.0f} GB/s. Times are ns an agent-step."
    )
    table(
        "Graph, d, trials",
        "-n 2",
        "NumPy",
        "JAX",
        "Faster rival over ours",
        "% of arithmetic",
        "% of bandwidth",
    )
    for graph, d, trials in cases:
        weights = build_network(graph).weights
        settings = _settings(graph, d, trials)
        rivals = (baseline("vectorised", kind, graph, d, trials) for kind in ("numpy", "jax"))
        times = medians(ours(2, **settings), *rivals, repeats=repeats)
        two, numpy, jax = (seconds / (weights.shape[0] * trials) for seconds in times)
        degree = weights.nnz / weights.shape[0]
        work, moved = (
            2 * d * (4 * d + 2 * degree + 4),
            16 * d * (2 + 1 / trials) + 12 * degree / trials,
        )
        row(
            f"{graph}, {d:,}, {trials:,}",
            two * 1e9,
            numpy * 1e9,
            jax * 1e9,
            min(numpy, jax) / two,
            round(100 * work / two / flops),
            round(100 * moved / two / bandwidth),
        )


def shapes() -> None:
    _compare(HEADLINE, REPEATS)


def other_shapes() -> None:
    _compare(OTHERS, 1)


def ranks() -> None:
    """The model is the gain if each of two ranks did half the work, and then the bare messages."""
    table("Graph, d, trials", "-n 1, µs", "-n 2", "-n 8", "Bare messages", "Gain of 2", "Model")
    for graph, d, trials in SPLIT:
        settings = _settings(graph, d, trials)
        turns, (eight,) = paired("alone", **settings), medians(ours(8, **settings), repeats=1)
        one, two, bare = (turns[name] * 1e6 for name in ("one", "two", "polled"))
        cells = one, two, eight * 1e6, bare, one / two, one / (one / 2 + bare)
        row(f"{graph}, {d:,}, {trials:,}", *map(np.median, cells))
