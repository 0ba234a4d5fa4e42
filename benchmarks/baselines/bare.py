"""A step's messages between two ranks, in our order, from a compiled loop with no arithmetic."""

import ctypes
from collections.abc import Callable

import numba
import numpy as np
from mpi4py import MPI

from dtsa_mpi.arrays import Array

WORD, LIBRARY = ctypes.c_int64, ctypes.CDLL(MPI.__file__)
SEND, RECEIVE = (
    ctypes.CFUNCTYPE(ctypes.c_int, *[WORD] * 7)((name, LIBRARY))
    for name in ("MPI_Isend", "MPI_Irecv")
)
TEST = ctypes.CFUNCTYPE(ctypes.c_int, WORD, WORD, WORD)(("MPI_Test", LIBRARY))
BYTE = WORD(MPI.BYTE.handle).value


@numba.njit
def _loop(steps: int, peer: int, graphs: tuple[int, ...], outbox: Array, inbox: Array) -> None:
    words = np.zeros(32, np.int64)  # four requests, a flag and a status
    base, out, into = words.ctypes.data, outbox.ctypes.data, inbox.ctypes.data
    for k in range(steps + 1):
        for side in range(2):
            requests = np.int64(base) + 16 * side
            for request in range(2 if k else 0):
                words[4] = 0
                while not words[4]:  # Polling is quicker than MPICH's own wait.
                    TEST(requests + 8 * request, np.int64(base) + 32, np.int64(base) + 64)
            if k < steps:
                outbox[side, ::64] = k  # Or the other core would find the message in its cache.
                size, comm = outbox.shape[1], graphs[side]
                SEND(np.int64(out) + side * size, size, BYTE, peer, 0, comm, requests + 8)
                size = inbox.shape[1]
                RECEIVE(np.int64(into) + side * size, size, BYTE, peer, 0, comm, requests)


def bare(world: MPI.Intracomm, size: int) -> Callable[[int], None]:
    """This rank sends `size` bytes on each graph."""
    peer = 1 - world.rank
    graphs = [world.Create_dist_graph_adjacent([peer], [peer]) for _ in "WV"]
    handles = tuple(WORD(graph.handle).value for graph in graphs)
    outbox, inbox = (np.ones((2, n), np.uint8) for n in (size, world.sendrecv(size, peer)))
    return lambda steps: _loop(steps, peer, handles, outbox, inbox)
