import time
from collections.abc import Callable
from typing import Any

import numpy as np

from dtsa_mpi.arrays import Floats


def system(agents: int, d: int) -> tuple[Floats, Floats]:
    rng, n = np.random.default_rng(0), 2 * d
    return np.eye(n) + rng.normal(size=(n, n)) / (4 * np.sqrt(n)), rng.normal(size=(agents, n))


def report(advance: Callable[[int], object], comm: Any = None) -> None:
    """Print the seconds a step of the first run that lasts half a second; the others warm up."""
    advance(1)
    steps, seconds = 1, 0.0
    while seconds < 0.5:
        steps *= 2 if seconds > 0.05 else 4
        began = time.perf_counter()
        advance(steps)
        seconds = time.perf_counter() - began
        seconds = comm.bcast(seconds) if comm else seconds
    if not comm or comm.rank == 0:
        print(seconds / steps)
