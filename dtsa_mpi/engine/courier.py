"""Rank 0's line to the others, apart from W and V. Waits yield the core, and can time out."""

import os
import sys
import time
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5

from dtsa_mpi.arrays import Array, Floats

T = TypeVar("T")
LETTER, ROLL_CALL, SUM = range(3)
ROLL_CALL_SECONDS = 2.5
ABORT_STATUS = 3
ANYONE = -1


class Courier:
    def __init__(self, comm: MPI.Intracomm) -> None:
        self.comm = comm.Dup()
        self.rank, self.size = comm.rank, comm.size
        self.library = " ".join(MPI.Get_library_version().splitlines()[0].split(",")[0].split())
        self._objects = pkl5.Intracomm(self.comm)
        self._sending: list[Any] = []
        # A binomial tree, so that rank 0 hears from log₂ of the ranks.
        self.parent = self.rank & (self.rank - 1)
        reach = min(self.rank - self.parent or self.size, self.size - self.rank)
        self.children = [self.rank + (1 << bit) for bit in range((reach - 1).bit_length())]
        self._terms = np.empty(0)
        self.patience: Callable[[], float] = lambda: np.inf

    def close(self) -> None:
        self.flush()
        self.comm.Free()

    def wait(self, ready: Callable[[], Any], awaited: int) -> Any:
        """Poll, yielding and then sleeping: MPI's own waits would take a working rank's core."""
        waited, before = 0.0, time.monotonic()
        while not (answer := ready()):
            now = time.monotonic()
            # A long gap means that this process was itself suspended.
            waited, before = waited + min(now - before, 1.0), now
            if waited > self.patience():
                self.give_up(awaited)
            if waited < 2e-3:
                os.sched_yield()
            elif self.comm.Iprobe(0 if self.rank else MPI.ANY_SOURCE, ROLL_CALL):
                self.give_up(awaited)
            else:
                time.sleep(min(waited / 20, 0.01))
        return answer

    def broadcast(self, words: Array) -> None:
        self.wait(self.comm.Ibcast(words).Test, ANYONE if self.rank == 0 else 0)

    def add_up(self, *arrays: Floats) -> None:
        """Sum each array over the ranks, into rank 0's.

        For a long tape, MPI_Ireduce takes from two to nine times as long.
        """
        for child in self.children:
            for array in arrays:
                if len(self._terms) < array.size:
                    self._terms = np.empty(array.size)
                terms = self._terms[: array.size].reshape(array.shape)
                self.wait(self.comm.Irecv(terms, child, SUM).Test, child)
                with np.errstate(all="ignore"):
                    array += terms
        for array in arrays if self.rank else ():
            self.wait(self.comm.Isend(array, self.parent, SUM).Test, self.parent)

    def merge(self, own: T, merged: Callable[[T, T], T]) -> T:
        """Merge a value from each rank, into rank 0's."""
        for child in self.children:
            own = merged(own, self.receive(child))
        if self.rank:
            self.send(own, self.parent)
            self.wait(self.sent, self.parent)
        return own

    def send(self, letter: Any, rank: int) -> None:
        self._sending.append(self._objects.isend(letter, rank, LETTER))

    def sent(self) -> bool:
        self._sending = [request for request in self._sending if not request.test()[0]]
        return not self._sending

    def flush(self) -> None:
        self.wait(self.sent, ANYONE if self.rank == 0 else 0)

    def has_letter(self, rank: int) -> bool:
        return self.comm.Iprobe(rank, LETTER)

    def receive(self, rank: int) -> Any:
        request = self.wait(lambda: self._objects.improbe(rank, LETTER), rank).irecv()
        _, letter = self.wait(lambda: (tested := request.test())[0] and tested, rank)
        return letter

    def give_up(self, awaited: int) -> NoReturn:
        """End the job. Every rank that still runs gets here, so rank 0 can tell who does not."""
        waits, status = {self.rank: awaited}, MPI.Status()
        others = [0] if self.rank else range(1, self.size)
        calls = [self.comm.isend(awaited, rank, ROLL_CALL) for rank in others]
        # Rank 0 speaks for all; if it is the silent one, rank 1 does, and then any other.
        deadline = time.monotonic() + ROLL_CALL_SECONDS * (1 + 2 * min(self.rank, 2))
        while time.monotonic() < deadline:
            MPI.Request.Testall(calls)
            while self.comm.Iprobe(MPI.ANY_SOURCE, ROLL_CALL, status):
                waits[status.source] = self.comm.recv(source=status.source, tag=ROLL_CALL)
            time.sleep(0.01)
        silent = [rank for rank in others if rank not in waits]
        chain = sorted(waits.items(), key=lambda wait: wait[1] not in silent)[:8]
        story = "; ".join(
            f"rank {rank} waited for {'the others' if other == ANYONE else f'rank {other}'}"
            for rank, other in chain
        )
        who = f"rank {', '.join(map(str, silent[:8]))}" if silent else "a rank"
        self.abort(
            f"{who} stopped answering for {self.patience():g} s ({story}). Resume from the last "
            "checkpoint; if that rank was only slow, raise stall_seconds."
        )

    def abort(self, message: str) -> NoReturn:
        print(f"dtsa: {message}", file=sys.stderr, flush=True)
        time.sleep(0.2)  # The launcher may drop output that it has not yet forwarded.
        # MPICH tells its launcher the status only for the world, and may then return.
        MPI.COMM_WORLD.Abort(ABORT_STATUS)
        os._exit(ABORT_STATUS)
