"""The C functions and handles that kernels use, found in the libraries already loaded."""

import ctypes
import os
import time
from typing import TYPE_CHECKING

from dtsa_mpi.arrays import Array

if TYPE_CHECKING:
    from mpi4py import MPI

# Positions in `Agents.runtime`.
ISEND, IRECV, TEST, BYTE, YIELD, CLOCK, SLEEP, CLOCK_ID = range(8)
SPINS, NAPS, BACKOFF, STALL_SECONDS, AWAITED = range(8, 13)
SLOTS = 13
# With a core each, a message comes within this many polls, and yielding would only add latency.
POLLS_BEFORE_YIELDING = 200


def usable_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def word(handle: int) -> int:
    """An MPI handle as a register holds it: MPICH's are C ints, and Open MPI's are pointers."""
    return ctypes.c_int64(handle).value


def _address(library: ctypes.CDLL, name: str) -> int:
    return ctypes.cast(library[name], ctypes.c_void_p).value or 0


def fill(runtime: Array, comm: "MPI.Intracomm | None", crowded: bool) -> None:
    libc = ctypes.CDLL(None)
    runtime[[YIELD, CLOCK, SLEEP]] = [
        _address(libc, n) for n in ("sched_yield", "clock_gettime", "usleep")
    ]
    runtime[CLOCK_ID] = time.CLOCK_MONOTONIC
    runtime[SPINS] = 0 if crowded else POLLS_BEFORE_YIELDING
    if comm is not None:
        from mpi4py import MPI

        mpi = ctypes.CDLL(MPI.__file__)
        runtime[[ISEND, IRECV, TEST]] = [
            _address(mpi, "MPI_" + n) for n in ("Isend", "Irecv", "Test")
        ]
        runtime[BYTE] = word(MPI.BYTE.handle)
