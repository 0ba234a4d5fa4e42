"""Tests the MPI installation: who is there, and how fast a message goes round them."""

import platform
import time
from typing import Any

import numpy as np

from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.engine.native.cache import cache_folder
from dtsa_mpi.running import environment
from dtsa_mpi.running.spawn import locate_mpiexec

LAPS, SECONDS = 2000, 0.5
STALL_SECONDS = 60


def _ring(crew: Crew, laps: int) -> tuple[bool, float]:
    """Each rank adds its number to a token. Gives whether it came home right, and a hop's time."""
    if crew.courier is None:
        return True, np.nan
    comm, token = crew.courier.comm, np.zeros(1, np.int64)
    before, after = (crew.rank - 1) % crew.size, (crew.rank + 1) % crew.size
    ring, times = comm.Dup(), []
    for _ in range(laps):
        began = time.perf_counter()
        if crew.rank:
            crew.courier.wait(ring.Irecv(token, before).Test, before)
        token += crew.rank + 1
        ring.Send(token, after)
        if not crew.rank:
            crew.courier.wait(ring.Irecv(token, before).Test, before)
        times.append(time.perf_counter() - began)
    ring.Free()
    expected = laps * crew.size * (crew.size + 1) // 2
    return bool(token[0] == expected), float(np.median(times)) / crew.size


def examine(crew: Crew) -> dict[str, Any]:
    crew.worker.stall_seconds = STALL_SECONDS
    launch, hosts = environment.announced(), crew.hosts()
    _, hop = crew.each(_ring, [(3,)] * crew.size)[0]
    laps = int(np.clip(np.nan_to_num(SECONDS / (hop * crew.size)), 3, LAPS))
    right, hop = crew.each(_ring, [(laps,)] * crew.size)[0]
    return {
        "python": platform.python_version(),
        "mpi_library": crew.library or "not loaded: one rank needs none",
        "launcher": launch.launcher if launch else "none",
        "mpiexec": locate_mpiexec() or "not found",
        "ranks": crew.size,
        "hosts": sorted(hosts),
        "cores": sum(count for count, _ in hosts.values()),
        "oversubscribed": any(ranks > count for count, ranks in hosts.values()),
        "ring": "not tried on one rank" if crew.size == 1 else "passed" if right else "failed",
        "latency_microseconds": round(hop * 1e6, 2) if crew.size > 1 else None,
        "kernel_cache": str(cache_folder()),
    }
