"""Watches, and tampers with, the calls that the compiled loop makes to MPI_Isend."""

import ctypes
from collections import Counter

import networkx as nx
import numpy as np
import pytest

from dtsa_mpi import Experiment, run
from dtsa_mpi.engine import runtime
from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.engine.worker import Worker

pytestmark = pytest.mark.mpi
WORD, INT = ctypes.c_int64, ctypes.c_int
ISEND = ctypes.CFUNCTYPE(INT, ctypes.c_void_p, INT, WORD, INT, INT, WORD, ctypes.c_void_p)


class Spy:
    def __init__(self, monkeypatch):
        self.sent, self.neighbours, self.tamper = Counter(), {}, lambda message: None
        connect = Worker.connect

        def connect_and_listen(worker, *arguments):
            connect(worker, *arguments)
            names = {runtime.word(comm.handle): name for name, comm in worker.graphs.items()}
            self.neighbours = {name: comm.outedges for name, comm in worker.graphs.items()}
            slots = worker.agents["runtime"]
            real = ISEND(int(slots[runtime.ISEND]))

            def isend(buffer, size, kind, rank, tag, comm, request):
                self.sent[names[comm], rank, size] += 1
                self.tamper(np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(buffer)))
                return real(buffer, size, kind, rank, tag, comm, request)

            self.callback = ISEND(isend)
            slots[runtime.ISEND] = ctypes.cast(self.callback, ctypes.c_void_p).value

        connect_and_listen.__module__, connect_and_listen.__qualname__ = (
            connect.__module__,
            connect.__qualname__,
        )
        monkeypatch.setattr(Worker, "connect", connect_and_listen)


@pytest.fixture
def spy(monkeypatch):
    return Spy(monkeypatch)


@pytest.mark.parametrize(
    ("links", "size"), [({}, 32), ({"loss": 0.5, "delay": 2, "compress": "quantize:4"}, 18)]
)
def test_each_graph_carries_its_own_messages_to_its_own_neighbours(world, spy, links, size):
    experiment = Experiment(
        iterations=100,
        trials=3,
        W={"graph": "ring:4"},
        V={"graph": "star:4", "every": 7},
        links=links,
    )
    summary = run(experiment, comm=world).summary
    neighbours = {
        "W": sorted(nx.cycle_graph(4)[world.rank]),
        "V": sorted(nx.star_graph(3)[world.rank]),
    }
    rounds = {"W": 100, "V": 15}
    assert spy.neighbours == neighbours
    assert spy.sent == {
        (name, rank, 3 * size): rounds[name] for name in "WV" for rank in neighbours[name]
    }
    for name in "WV":
        carried = sum(key[2] * count for key, count in spy.sent.items() if key[0] == name)
        assert world.allreduce(carried) == 3 * summary[f"bytes_{name}"]


def test_a_rank_packs_what_crosses_to_another_into_one_message(world, spy):
    run(Experiment(iterations=10, W={"graph": "complete:12"}), comm=world)
    others = set(range(4)) - {world.rank}
    assert spy.sent == {(name, rank, 3 * 32): 10 for name in "WV" for rank in others}


def test_placement_cuts_few_links_of_a_shuffled_ring(world, spy):
    ring = nx.relabel_nodes(
        nx.cycle_graph(64), dict(enumerate(np.random.default_rng(0).permutation(64).tolist()))
    )
    run(Experiment(iterations=1, W={"graph": ring}), comm=world)
    assert world.allreduce(sum(size for name, _, size in spy.sent if name == "W")) <= 16 * 32


def test_steps_are_taken_in_blocks_with_no_collective_between(world, monkeypatch):
    blocks, advance = [], Crew._advance
    monkeypatch.setattr(
        Crew, "_advance", lambda crew, *span: blocks.append(span) or advance(crew, *span)
    )
    run(Experiment(iterations=3000), comm=world)
    assert blocks[-1][1] == 3000
    assert len(blocks) < 300


def test_one_corrupt_message_fails_the_average_check(world, spy):
    def corrupt(message):
        if world.rank == 2 and spy.sent.total() == 200:
            message.view(np.float64)[0] += 1e-4

    experiment = Experiment(iterations=1000)
    assert run(experiment, comm=world).summary["checks"]["average"]["state"] == "passed"
    spy.sent.clear()
    spy.tamper = corrupt
    assert run(experiment, comm=world).summary["checks"]["average"]["state"] == "failed"


def test_a_link_that_keeps_corrupting_shows_in_the_ledgers_imbalance(world, spy):
    def corrupt(message):
        if world.rank == 2:
            message[4:].view(np.float64)[0] += 0.01

    experiment = Experiment(iterations=2000, links={"loss": 0.1})
    honest = run(experiment, comm=world).summary["checks"]["average"]["imbalance"]
    spy.tamper = corrupt
    assert run(experiment, comm=world).summary["checks"]["average"]["imbalance"] > 20 * honest
