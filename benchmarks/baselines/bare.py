"""A step's messages between two ranks, from a compiled loop with no arithmetic."""

import ctypes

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
START_ALL = ctypes.CFUNCTYPE(ctypes.c_int, WORD, WORD)(("MPI_Startall", LIBRARY))
WAIT_ALL = ctypes.CFUNCTYPE(ctypes.c_int, WORD, WORD, WORD)(("MPI_Waitall", LIBRARY))
BYTE = WORD(MPI.BYTE.handle).value


@numba.njit
def _poll(steps: int, peer: int, graphs: tuple[int, ...], outbox: Array, inbox: Array) -> None:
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


@numba.njit
def _start_and_wait(steps: int, requests: Array, statuses: Array) -> None:
    for _ in range(steps):
        START_ALL(len(requests), np.int64(requests.ctypes.data))
        WAIT_ALL(len(requests), np.int64(requests.ctypes.data), np.int64(statuses.ctypes.data))


class Bare:
    """This rank sends `size` bytes on each graph."""

    def __init__(self, world: MPI.Intracomm, size: int) -> None:
        self.peer = peer = 1 - world.rank
        self.graphs = [world.Create_dist_graph_adjacent([peer], [peer]) for _ in "WV"]
        self.outbox = np.ones((2, size), np.uint8)
        self.inbox = np.ones((2, world.sendrecv(size, peer)), np.uint8)

    def polled(self, steps: int) -> None:
        """With our own calls in our own order, the quickest that we know."""
        handles = tuple(WORD(graph.handle).value for graph in self.graphs)
        _poll(steps, self.peer, handles, self.outbox, self.inbox)

    def persistent(self, steps: int) -> None:
        """The usual way: persistent requests, started and awaited together."""
        requests = [
            request
            for graph, out, into in zip(self.graphs, self.outbox, self.inbox, strict=True)
            for request in (graph.Recv_init(into, self.peer, 0), graph.Send_init(out, self.peer, 0))
        ]
        kind = np.uint32 if MPI.get_vendor()[0] == "MPICH" else np.uint64
        handles = np.array([request.handle for request in requests], np.uint64).astype(kind)
        _start_and_wait(steps, handles, np.zeros(64, np.int64))
        for request in requests:
            request.Free()
