"""Many agents a rank, against vectorised NumPy and jitted JAX, which may use every core."""

import numba
import numpy as np

from benchmarks.timing import REPEATS, baseline, medians, ours, row, stopwatch, table
from dtsa_mpi.graphs import build_network

HEADLINE = [("ring:16", 4, 64), ("ring:1024", 4, 1), ("ring:100000", 4, 1), ("ring:64", 32, 16)]
OTHERS = [
    ("ring:2", 1, 1),
    ("ring:2", 4, 4096),
    ("ring:3", 1024, 1),
    ("ring:50", 1, 700),
    ("torus:9x11", 7, 3),
    ("complete:200", 4, 1),
    ("ring:24", 130, 5),
    ("ring:64", 512, 4),
    ("ring:96", 1024, 4),
    ("random-regular:5000,degree=4", 3, 2),
    ("star:30000", 4, 1),
    ("random-regular:1000000,degree=4", 4, 1),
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
        "-n 1 over -n 2",
        "% of arithmetic",
        "% of bandwidth",
    )
    for graph, d, trials in cases:
        weights = build_network(graph).weights
        settings = {"W": {"graph": graph}, "problem": {"dimension": d}, "trials": trials}
        rivals = (baseline("vectorised", kind, graph, d, trials) for kind in ("numpy", "jax"))
        times = medians(ours(1, **settings), ours(2, **settings), *rivals, repeats=repeats)
        one, two, numpy, jax = (seconds / (weights.shape[0] * trials) for seconds in times)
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
            one / two,
            round(100 * work / two / flops),
            round(100 * moved / two / bandwidth),
        )


def shapes() -> None:
    _compare(HEADLINE, REPEATS)


def other_shapes() -> None:
    _compare(OTHERS, 1)
