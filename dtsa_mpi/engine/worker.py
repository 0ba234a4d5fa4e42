"""One rank's agents: installs a share, advances it, and reads or restores its state."""

import socket
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.engine import runtime
from dtsa_mpi.engine.links.post import RANK
from dtsa_mpi.engine.loop import LINK_HOOKS, PROBLEM_HOOKS
from dtsa_mpi.engine.parts import Saved, Table, attach_code
from dtsa_mpi.engine.reading import Books, Reading, add_tallies, total
from dtsa_mpi.engine.share import LinkShare, Share

if TYPE_CHECKING:
    from mpi4py import MPI

State = dict[str, tuple[Saved, Array]]


class Guest(Protocol):
    """The user's code, as the rank that runs it sees it."""

    @property
    def failure(self) -> BaseException | None: ...
    def state(self) -> State: ...
    def restore(self, values: Array) -> None: ...


class Worker:
    def __init__(self, comm: "MPI.Intracomm | None" = None, factory: Any = None) -> None:
        self.comm = comm
        self.factory = factory  # this rank's own copy of the user's problem
        self.private: dict[str, Floats] = {}  # data that only this rank has read
        self.guest: Guest | None = None
        self.graphs: dict[str, MPI.Distgraphcomm] = {}
        self.stall_seconds = np.inf

    def whereabouts(self) -> tuple[str, set[int]]:
        return socket.gethostname(), runtime.usable_cores()

    def install(self, share: Share, crowded: bool = False) -> None:
        attach_code(share.parts)
        self.rows = share.rows
        self.agents, self.loop = Table(share.agents), Table(share.loop)
        self.moments, self.problem = Table(share.moments), Table(share.problem)
        self.links = {
            side: [(link, Table(link.part)) for link in links]
            for side, links in share.links.items()
        }
        runtime.fill(self.agents["runtime"], self.comm, crowded)
        self._enter(self.loop["problem"][0], self.problem, PROBLEM_HOOKS)
        for side, name in (("W", "x.links"), ("V", "y.links")):
            for row, (_, table) in zip(self.loop[name], self.links[side], strict=True):
                self._enter(row, table, LINK_HOOKS)
        self._outages: dict[int, list[bool]] = {}
        self.guest = None
        if share.prepare:
            share.prepare(self)

    def _enter(self, row: Array, table: Table, hooks: tuple[str, ...]) -> None:
        row[:] = [table.address, self.agents.address, *map(table.hook, hooks)]

    def connect(self, stall_seconds: float) -> None:
        """Collective: make a communicator for W and one for V, each with only its neighbours."""
        if self.comm is None:
            return
        from mpi4py import MPI

        for side, links in self.links.items():
            sources, destinations = set(), set()
            for _, table in links:
                ranks, count = table["post.peers"][:, RANK].tolist(), table["post.sources"]
                sources.update(ranks[:count])
                destinations.update(ranks[count:])
            graph = self.comm.Create_dist_graph_adjacent(sorted(sources), sorted(destinations))
            graph.Set_name(side)
            # The compiled loop does not read return codes.
            graph.Set_errhandler(MPI.ERRORS_ARE_FATAL)
            self.graphs[side] = graph
            for _, table in links:
                table["post.comm"][:] = runtime.word(graph.handle)
                table["post.requests"][:] = runtime.word(MPI.REQUEST_NULL.handle)
        self.stall_seconds = stall_seconds
        self.agents["runtime"][runtime.STALL_SECONDS] = np.ceil(stall_seconds)

    def disconnect(self) -> None:
        self.stall_seconds = np.inf
        while self.graphs:
            self.graphs.popitem()[1].Free()

    def _all_links(self) -> Iterator[tuple[str, LinkShare, Table]]:
        for side, links in self.links.items():
            for turn, (link, table) in enumerate(links):
                yield f"{side}{turn}", link, table

    def tape(self, start: int, stop: int) -> Floats:
        whole: Floats = self.agents["tape"]
        return whole[start % len(whole) :][: stop - start]

    def advance(self, start: int, stop: int) -> int | None:
        """Take steps that no outage begins or ends within. Returns a rank that fell silent."""
        for _, link, table in self._all_links():
            active = [outage.start <= start < outage.stop for outage in link.outages]
            if active and active != self._outages.get(table.address):
                self._outages[table.address] = active
                table["fate.down"][:] = 0
                for outage, now in zip(link.outages, active, strict=True):
                    table["fate.down"][outage.channels] |= now
        self.loop["stop"][0] = stop
        stalled = self.loop.run("advance", self.agents, start)
        return int(self.agents["runtime"][runtime.AWAITED]) if stalled else None

    def raise_failure(self) -> None:
        if self.guest and self.guest.failure:
            raise self.guest.failure

    def _by_row(self, columns: Floats) -> Floats:
        trials = self.agents["trials"]
        return columns[: len(self.rows) * trials].reshape(len(self.rows), trials, -1)

    def raw(self, k: int) -> Floats:
        return self._by_row(self.agents["z"][k & 1])

    def iterates(self, k: int) -> Floats:
        """What the agents report, as (rows, trials, width)."""
        return self._by_row(self.agents["average"]) if len(self.agents["average"]) else self.raw(k)

    @np.errstate(all="ignore")
    def read(self, k: int) -> Reading:
        self.moments.run("measure", self.agents, k)
        unmixed, trials = self.agents["unmixed"], self.agents["trials"]
        received = total(self.raw(k) - self._by_row(unmixed)) if len(unmixed) else np.zeros(0)
        books, tallies = {}, {}
        for side, links in self.links.items():
            books[side] = [
                Books.of(t["protocol.inflow"], trials, link.ends) for link, t in links if link.ends
            ]
            if counts := [t["fate.tally"].T for _, t in links if "fate.tally" in t.fields]:
                tallies[side] = add_tallies(*counts)
        sums = [self.moments[name].copy() for name in ("raw_mean", "mean", "scatter")]
        return Reading(len(self.rows), sums[0], sums[1], sums[2], received, books, tallies)

    def _tables(self) -> dict[str, Table]:
        links = {name: table for name, _, table in self._all_links()}
        return {"agents": self.agents, "problem": self.problem, **links}

    def state(self, k: int) -> State:
        state: State = {"z": (Saved(self.rows), self.raw(k))}
        for prefix, table in self._tables().items():
            state |= {f"{prefix}.{name}": item for name, item in table.state().items()}
        return state | (self.guest.state() if self.guest else {})

    def layout(self) -> dict[str, Saved]:
        return {name: saved for name, (saved, _) in self.state(0).items()}

    def restore(self, k: int, state: dict[str, Array]) -> None:
        self.raw(k)[:] = state["z"]
        for prefix, table in self._tables().items():
            for name in table.saved:
                table.restore(name, state[f"{prefix}.{name}"])
        for _, _, table in self._all_links():
            table["post.arrived"][:-1] = (k - 1 - table["post.phase"]) // table["post.period"]
        if self.guest:
            self.guest.restore(state["guest"])
