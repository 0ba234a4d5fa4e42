"""The ranks as rank 0 directs them: it gives an order, and every rank, itself too, carries it out.

Between orders the others only wait, so an exception on rank 0 can always reach them, and theirs
come back as replies. A block of steps is one order, with no collective inside it.
"""

import traceback
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from dtsa_mpi.engine import signals
from dtsa_mpi.engine.outcome import Outcome
from dtsa_mpi.engine.reading import Reading
from dtsa_mpi.engine.worker import Worker

if TYPE_CHECKING:
    from mpi4py import MPI

    from dtsa_mpi.engine.courier import Courier

T = TypeVar("T")
ADVANCE, READ, CALL, FINISH = range(4)
SAMPLED = 256  # numbers of a rank's state that are looked at for overflow after each block


class Alarms(NamedTuple):
    signalled: bool
    overflowed: bool
    failed: bool


class Crew:
    """With no communicator it is one rank, and MPI is never loaded."""

    def __init__(self, comm: "MPI.Intracomm | None" = None, factory: Any = None) -> None:
        self.courier: Courier | None = None
        self.rank, self.size = 0, 1
        if comm is not None and comm.size > 1:
            from dtsa_mpi.engine import courier

            self.courier = courier.Courier(comm)
            self.courier.patience = lambda: self.worker.stall_seconds
            self.rank, self.size = comm.rank, comm.size
        self.worker = Worker(self.courier.comm if self.courier else None, factory)

    @property
    def library(self) -> str | None:
        return self.courier.library if self.courier else None

    def hosts(self) -> dict[str, tuple[int, int]]:
        """For each host: the cores that its ranks may use, and the number of those ranks."""
        found: dict[str, list[set[int]]] = defaultdict(list)
        for host, cores in self.ask(Worker.whereabouts):
            found[host].append(cores)
        return {host: (len(set().union(*ranks)), len(ranks)) for host, ranks in found.items()}

    def perform(self, job: Callable[["Crew"], T]) -> T:
        """Collective: rank 0 runs `job`, and every rank returns or raises what it did."""
        if self.courier is None:
            return job(self)
        outcome = self._serve(self.courier) if self.rank else self._lead(self.courier, job)
        self.courier.flush()
        self.worker.disconnect()
        self.courier.close()
        result: T = outcome.unwrap()
        return result

    def _lead(self, courier: "Courier", job: Callable[["Crew"], Any]) -> Outcome:
        outcome = Outcome.of(job, self)
        self.worker.stall_seconds = np.inf
        courier.broadcast(np.array([FINISH, 0, 0]))
        letter = outcome.portable(0)
        for rank in range(1, self.size):
            courier.send(letter, rank)
        return outcome

    def _serve(self, courier: "Courier") -> Outcome:
        order = np.zeros(3, np.int64)
        try:
            while True:
                courier.broadcast(order)
                if order[0] == ADVANCE:
                    self._advance(int(order[1]), int(order[2]))
                elif order[0] == READ:
                    self._read(int(order[1]))
                elif order[0] == CALL:
                    function, arguments = courier.receive(0)
                    courier.send(Outcome.of(function, self, *arguments).portable(self.rank), 0)
                    courier.flush()
                else:
                    outcome: Outcome = courier.receive(0)
                    return outcome
        except BaseException:
            courier.abort(f"rank {self.rank} failed:\n{traceback.format_exc()}")

    def each(self, function: Callable[..., T], arguments: Sequence[tuple[Any, ...]]) -> list[T]:
        """`function(crew, *arguments[rank])` on every rank. Raises the first rank's exception."""
        if self.courier is None:
            return [function(self, *arguments[0])]
        self.courier.broadcast(np.array([CALL, 0, 0]))
        for rank in range(1, self.size):
            self.courier.send((function, arguments[rank]), rank)
        self.courier.flush()
        outcomes = [Outcome.of(function, self, *arguments[0])]
        outcomes += [self.courier.receive(rank) for rank in range(1, self.size)]
        return [outcome.unwrap() for outcome in outcomes]

    def ask_each(self, method: Callable[..., T], arguments: Sequence[tuple[Any, ...]]) -> list[T]:
        """`method(worker, *arguments[rank])` on every rank."""
        return self.each(_on_worker, [(method, *own) for own in arguments])

    def ask(self, method: Callable[..., T], *arguments: Any) -> list[T]:
        return self.ask_each(method, [arguments] * self.size)

    def advance(self, start: int, stop: int) -> Alarms:
        """Take a block of steps, and leave the sum of all tapes in rank 0's."""
        return self._order(ADVANCE, start, stop, lambda: self._advance(start, stop))

    def read(self, k: int) -> Reading:
        return self._order(READ, k, 0, lambda: self._read(k))

    def _order(self, order: int, first: int, second: int, own_part: Callable[[], T]) -> T:
        """These orders have no replies that could carry an exception, so one ends the job."""
        if self.courier is None:
            return own_part()
        try:
            self.courier.broadcast(np.array([order, first, second]))
            return own_part()
        except BaseException:
            self.courier.abort(f"rank 0 failed:\n{traceback.format_exc()}")

    def _read(self, k: int) -> Reading:
        reading = self.worker.read(k)
        return self.courier.merge(reading, Reading.merged) if self.courier else reading

    def _advance(self, start: int, stop: int) -> Alarms:
        worker = self.worker
        tape = worker.tape(start, stop)
        tape[:] = 0
        silent = worker.advance(start, stop)
        overflowed = not np.abs(worker.raw(stop).ravel()[:SAMPLED]).max() < 1e150
        failed = worker.guest is not None and worker.guest.failure is not None
        alarms = np.array([bool(signals.received), overflowed, failed], float)
        if self.courier:
            if silent is not None:
                self.courier.give_up(silent)
            self.courier.add_up(tape, alarms)
        return Alarms(*(alarms > 0).tolist())


def _on_worker(crew: Crew, method: Callable[..., T], *arguments: Any) -> T:
    return method(crew.worker, *arguments)
