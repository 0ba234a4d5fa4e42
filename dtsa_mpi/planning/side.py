"""One of W and V, complete: its graphs, rate, protocol and traffic."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtsa_mpi.arrays import Ints
from dtsa_mpi.engine.agents import Span
from dtsa_mpi.engine.links.codecs import COMPRESSORS
from dtsa_mpi.engine.links.wire import DIFFERENCES_HEADER, VALUES_HEADER
from dtsa_mpi.engine.native.language import padded
from dtsa_mpi.experiment.network import Graph
from dtsa_mpi.planning.edges import Edges
from dtsa_mpi.planning.effects import Effects
from dtsa_mpi.problems import Problem
from dtsa_mpi.results.networks import Topology
from dtsa_mpi.theory.steps import Mixing


@dataclass
class Turn:
    """One graph of a side, as links between rows."""

    effects: Effects
    links: Edges
    edge: Ints  # the edge between agents that each link runs along
    size: Ints  # bytes of its message; 0 if it carries none

    @cached_property
    def edge_bytes(self) -> Ints:
        return np.bincount(self.edge, self.size, len(self.effects.edges)).astype(np.int64)

    @cached_property
    def units(self) -> tuple[int, Ints]:
        """The most bytes that divide every message, and each message's first such unit."""
        unit = int(np.gcd.reduce(self.size)) or 1
        return unit, (np.cumsum(self.size) - self.size) // unit

    @cached_property
    def traffic(self) -> Ints:
        """Messages and bytes of a round."""
        return np.array([np.count_nonzero(self.edge_bytes), self.edge_bytes.sum()])

    @cached_property
    def seconds(self) -> float:
        """A round lasts as long as its slowest link. One that may run late overlaps its latency."""
        effects, used = self.effects, self.edge_bytes > 0
        sending = self.edge_bytes / effects.bandwidth
        overlapped = (effects.latency + sending) / (1 + effects.delay + effects.jitter / 2)
        return float(np.maximum(sending, overlapped)[used].max(initial=0))


class Side:
    def __init__(
        self, label: str, settings: Graph, topology: Topology, problem: Problem, span: Span
    ) -> None:
        self.label, self.settings, self.topology, self.span = label, settings, topology, span
        self.every = settings.every
        self.period = settings.every * len(topology.networks)
        effects = [Effects(settings, label, n, span.length) for n in topology.networks]
        undamped = settings.protocol != "damped"
        self.perfect = undamped and not settings.lag and all(e.perfect for e in effects)
        self.exact = self.perfect or settings.protocol == "ledger"  # keeps the right limit
        # Where values are relayed and not mixed, nothing flows that a ledger could count.
        self.ledger = self.exact and not self.perfect and problem.relay is None
        self.differences = self.exact and effects[0].compressor != "none"
        self.longest_delay = max(e.longest_delay for e in effects) + settings.lag
        self.turns = [self._turn(e, problem) for e in effects]

    def _turn(self, effects: Effects, problem: Problem) -> Turn:
        links, edge = effects.edges, np.arange(len(effects.edges))
        if problem.relay is not None and problem.agent_of_row is not None:
            links = Edges.of(problem.relay, both_ways=True)
            edge = effects.edges.find(*problem.agent_of_row[[links.receiver, links.sender]])
        header = 0 if self.perfect else DIFFERENCES_HEADER if self.differences else VALUES_HEADER
        size = header + COMPRESSORS[effects.compressor].size(self.span.length, effects.level[edge])
        # Acknowledgements need the way back, even where it has no weight.
        return Turn(effects, links, edge, size * ((links.weight > 0) | self.differences))

    def mixing(self, accelerated: bool) -> Mixing:
        sigma, _, extremes = self.topology.spectrum
        if len(self.turns) > 1:
            # A member may be disconnected; the pace is that of the whole cycle.
            extremes = np.append(extremes[abs(extremes - 1) > 1e-9], sigma ** len(self.turns))
        return Mixing(extremes, self.period, self.trail, accelerated * self.kappa * len(self.turns))

    @cached_property
    def trail(self) -> int:
        """A ledger's open books hold back each link's weight times z's change while it is stale."""
        if not self.ledger:
            return 0
        held = sum(turn.links.weight @ turn.effects.staleness for turn in self.turns)
        return int(held * self.period / self.topology.agents)

    @cached_property
    def pace(self) -> float:
        """The share of its imbalance that a ledger settles in a round.

        One graph's ledger is stable at 1 because an agent gives away less than all its weight.
        Over a list it may give that many times before it hears back. The rule is empirical.
        """
        if len(self.turns) == 1:
            return 1.0
        load = sum(1 - network.weights.diagonal() for network in self.topology.networks)
        return 1 / (max(1.0, float(np.max(load))) + self.longest_delay / 2)

    @property
    def kappa(self) -> float:
        """The accelerated method's share of the total inflow that is added in a round.

        It also feeds back the open books, which divides the steps by 1 + κ × the trail in rounds.
        """
        return 0.1 / max((1 + self.longest_delay) * len(self.turns), self.trail / self.every)

    @property
    def kept_rounds(self) -> int:
        """Reconstructions kept for an acknowledgement's round trip: a power of two."""
        return 1 << (2 * self.longest_delay + 7).bit_length()

    @property
    def bytes_per_trial(self) -> int:
        """About what the links' state takes, over all ranks."""
        vector = 8 * padded(self.span.length)
        if self.perfect:
            return vector * sum(len(turn.links) for turn in self.turns)
        each = 2 * vector + 64 + self.differences * 2 * vector * (self.kept_rounds + 1)
        depth = self.longest_delay + 1
        return sum(
            len(t.links) * (each + 2 * depth) + depth * int(t.size.sum()) for t in self.turns
        )

    def rounds(self, k: int, turn: int) -> int:
        """How often a graph has mixed in the first k steps."""
        return (k - 1 - turn * self.every) // self.period + 1

    def traffic(self, k: int) -> list[int]:
        """Messages and bytes of the first k steps, in one trial."""
        rounds = [self.rounds(k, index) for index in range(len(self.turns))]
        return [
            sum(r * int(t.traffic[i]) for r, t in zip(rounds, self.turns, strict=True))
            for i in (0, 1)
        ]


def modelled_seconds(W: Side, V: Side, k: int) -> float:
    """Time on the modelled network. When both graphs mix in one step, they do so at once."""
    total = sum(s.rounds(k, i) * t.seconds for s in (W, V) for i, t in enumerate(s.turns))
    cycle = math.lcm(W.period, V.period)
    for step in range(0, min(k, cycle), math.lcm(W.every, V.every)):
        both = [s.turns[step // s.every % len(s.turns)].seconds for s in (W, V)]
        total -= ((k - 1 - step) // cycle + 1) * min(both)
    return total
