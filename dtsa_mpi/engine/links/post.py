"""One graph's MPI traffic: a message to and from each neighbouring rank, each round."""

from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Array, Ints
from dtsa_mpi.engine import runtime
from dtsa_mpi.engine.native.language import Pointer, at, call, cast, kernel
from dtsa_mpi.engine.parts import blank

# Columns of `Post.peers`.
RANK, OFFSET, BYTES, SLACK = range(4)
STATUS_WORDS = 8  # room for any library's MPI_Status
SECOND, SLOW_YIELD = 10**9, 10**6  # nanoseconds
MOST_NAPS = 300


class Post(NamedTuple):
    mail: Array  # (depth, units, bytes of a unit): round r lives in mail[r % depth]
    peers: Ints  # the sources, then the destinations
    sources: int
    # The newest round received from each source. A last entry stands for this rank itself.
    arrived: Ints
    requests: Ints  # (depth, peers): a handle is an int in MPICH and a pointer in Open MPI
    comm: Ints  # (1,)
    tag: int
    period: int  # this graph mixes at the steps `phase + round * period`
    phase: int
    eager: int  # whether to take messages that arrive earlier than they must
    status: Ints  # MPI_Test's flag, then its status

    @classmethod
    def of(
        cls,
        mail: Array,
        sources: Ints,
        destinations: Ints,
        turn: int,
        turns: int,
        every: int,
        eager: bool = False,
    ) -> "Post":
        peers = np.concatenate([sources, destinations])
        return cls(
            mail=mail,
            peers=peers,
            sources=len(sources),
            arrived=np.append(np.full(len(sources), -1), np.iinfo(np.int64).max),
            requests=blank(len(mail), len(peers), dtype=np.int64),
            comm=blank(1, dtype=np.int64),
            tag=turn,
            period=turns * every,
            phase=turn * every,
            eager=int(eager),
            status=blank(1 + STATUS_WORDS, dtype=np.int64),
        )

    @kernel
    def round_at(self, k: int) -> int:
        """The number of the last round that starts at or before step k."""
        return k if self.period == 1 else (k - self.phase) // self.period

    @kernel
    def slot(self, round: int) -> int:
        return round % len(self.mail) if len(self.mail) > 1 else 0

    @kernel
    def _done(self, c: Array, request: Pointer) -> bool:
        flag = cast(at(self.status), 0, np.int32)
        call(c[runtime.TEST], request, flag, at(self.status, 1))
        return bool(flag[0])

    @kernel
    def _nanoseconds(self, c: Array) -> int:
        time = at(self.status, 1)
        call(c[runtime.CLOCK], c[runtime.CLOCK_ID], time)
        return int(time[0] * SECOND + time[1])

    @kernel
    def _pause(self, c: Array) -> int:
        """Let another process run, and give the time afterwards.

        A yield is the quickest way to another rank, but hands an unrelated busy program a whole
        time slice. After such a yield, naps serve better, and for longer if it recurs in a block.
        """
        before, napping = self._nanoseconds(c), c[runtime.NAPS] > 0
        call(c[runtime.SLEEP] if napping else c[runtime.YIELD], 1)
        after = self._nanoseconds(c)
        if napping:
            c[runtime.NAPS] -= 1
        elif after - before > SLOW_YIELD:
            c[runtime.NAPS] = c[runtime.BACKOFF] = min(2 * c[runtime.BACKOFF] + 8, MOST_NAPS)
        return after

    @kernel
    def _wait(self, c: Array, slot: int, peer: int) -> int:
        polls = waited = before = 0
        while not self._done(c, at(self.requests, slot, peer)):
            polls += 1
            if polls > c[runtime.SPINS]:
                # A very long pause means that the job was suspended as a whole.
                now = self._pause(c)
                waited, before = waited + (min(now - before, SECOND) if before else 0), now
                if waited > c[runtime.STALL_SECONDS] * SECOND:
                    c[runtime.AWAITED] = self.peers[peer, RANK]
                    return 1
        return 0

    @kernel
    def reclaim(self, c: Array, slot: int) -> int:
        """Wait until the slot's earlier messages have left it."""
        for peer in range(self.sources, len(self.peers)):
            if self._wait(c, slot, peer):
                return 1
        return 0

    @kernel
    def dispatch(self, c: Array, slot: int) -> None:
        """Start the slot's sends and then, since that is the quicker order, its receives."""
        for peer in range(len(self.peers) - 1, -1, -1):
            start = c[runtime.IRECV] if peer < self.sources else c[runtime.ISEND]
            rank, size = self.peers[peer, RANK], self.peers[peer, BYTES]
            buffer = cast(at(self.mail, slot), self.peers[peer, OFFSET], np.uint8)
            request = at(self.requests, slot, peer)
            call(start, buffer, size, c[runtime.BYTE], rank, self.tag, self.comm[0], request)

    @kernel
    def collect(self, c: Array, round: int, patience: int) -> int:
        """Receive up to `round`, less `patience` times the rounds that each source may trail."""
        for peer in range(self.sources):
            needed = round - patience * self.peers[peer, SLACK]
            while self.arrived[peer] < (round if self.eager else needed):
                slot = self.slot(self.arrived[peer] + 1)
                if self.arrived[peer] < needed:
                    if self._wait(c, slot, peer):
                        return 1
                elif not self._done(c, at(self.requests, slot, peer)):
                    break
                self.arrived[peer] += 1
        return 0

    @kernel
    def complete(self, c: Array, k: int) -> int:
        """Finish every message of the steps before k."""
        c[runtime.BACKOFF] = 0
        if self.collect(c, self.round_at(k - 1), 0):
            return 1
        for slot in range(len(self.mail)):
            if self.reclaim(c, slot):
                return 1
        return 0
