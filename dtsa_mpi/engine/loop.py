"""The loop: equations (2) and (3) of Doan and Romberg, for the agents on one rank.

    x ← W x − α_k (A11 x + A12 y − b1 + ξ)
    y ← V y − β_k (A21 x + A22 y − b2 + ψ)

The problem supplies the brackets, and each graph's links the mixing.
"""

from typing import NamedTuple

from dtsa_mpi.arrays import Ints
from dtsa_mpi.engine import runtime
from dtsa_mpi.engine.agents import Agents, Span
from dtsa_mpi.engine.native.language import LANES, at, call, fma, kernel, load, store
from dtsa_mpi.engine.philox import uniform_pair
from dtsa_mpi.engine.schedule import Schedule

# A row of hook addresses starts with the address of the part, then that of the agents.
PROBLEM_HOOKS = ("drift", "settle")
LINK_HOOKS = ("send", "mix", "drain", "correct")
DRIFT, SETTLE = 2, 3
SEND, MIX, DRAIN, CORRECT = 2, 3, 4, 5


@kernel
def _invoke(hooks: Ints, part: int, hook: int, k: int, step: float) -> int:
    row = at(hooks, part)
    return call(row[hook], row[0], row[1], k, step) if row[hook] else 0


class TimeScale(NamedTuple):
    """x with W and α, or y with V and β."""

    span: Span
    schedule: Schedule
    every: int
    links: Ints  # hook addresses of each graph that is used in turn
    kappa: float  # of the accelerated method's correction; 0 for the paper's

    @kernel
    def turn(self, k: int) -> int:
        """Which graph mixes at step k; −1 for none."""
        if len(self.links) == 0 or (self.every > 1 and k % self.every):
            return -1
        return k // self.every % len(self.links) if len(self.links) > 1 else 0

    @kernel
    def post_iterate(self, k: int) -> int:
        turn = self.turn(k)
        return _invoke(self.links, turn, SEND, k, 0.0) if turn >= 0 else 0

    @kernel
    def update(self, agents: Agents, k: int, step: float) -> int:
        """z ← (mixed z) − step × drift."""
        (first, length), turn = self.span, self.turn(k)
        if self.kappa and turn >= 0:
            # Each graph of a list holds only a part of what has flowed.
            for graph in range(len(self.links)):
                _invoke(self.links, graph, CORRECT, k, -self.kappa / step)
        for c in range(len(agents.unmixed)):
            unmixed, g = at(agents.unmixed, c, first), agents.upcoming(k, c, first)
            for q in range(0, length, LANES):
                store(unmixed, q, fma(-step, load(g, q), load(unmixed, q)))
        if turn >= 0:
            return _invoke(self.links, turn, MIX, k, step)
        for c in range(agents.rows * agents.trials):
            z, g = agents.current(k, c, first), agents.upcoming(k, c, first)
            for q in range(0, length, LANES):
                store(g, q, fma(-step, load(g, q), load(z, q)))
        return 0

    @kernel
    def finish(self, k: int) -> int:
        """Complete every message sent before step k, so that the state is all in arrays."""
        for turn in range(len(self.links)):
            if _invoke(self.links, turn, DRAIN, k, 0.0):
                return 1
        return 0


class Straggler(NamedTuple):
    microseconds: int
    probability: float
    key: int

    @kernel
    def dawdle(self, agents: Agents, k: int) -> None:
        if (
            self.microseconds
            and uniform_pair(self.key, agents.streams[0], k, 0)[0] < self.probability
        ):
            call(agents.runtime[runtime.SLEEP], self.microseconds)


class Loop(NamedTuple):
    problem: Ints  # hook addresses
    x: TimeScale
    y: TimeScale
    straggler: Straggler
    stop: Ints  # (1,): the step at which `advance` returns

    @kernel
    def advance(self, agents: Agents, start: int) -> int:
        """Take the steps from `start` to `stop`. Returns 1 if a neighbour stopped answering."""
        settles, posted = self.problem[0, SETTLE] != 0, False
        for k in range(start, self.stop[0]):
            if not posted and (self.x.post_iterate(k) or self.y.post_iterate(k)):
                return 1
            # All of this happens while the messages travel.
            alpha, beta = self.x.schedule.step_size(k), self.y.schedule.step_size(k)
            _invoke(self.problem, 0, DRIFT, k, 0.0)
            self.straggler.dawdle(agents, k)

            # x leaves as soon as it is final, and travels while y is awaited.
            posted = not settles and k + 1 < self.stop[0]
            if self.x.update(agents, k, alpha) or (posted and self.x.post_iterate(k + 1)):
                return 1
            if self.y.update(agents, k, beta) or (posted and self.y.post_iterate(k + 1)):
                return 1
            _invoke(self.problem, 0, SETTLE, k, 0.0)
            _update_average(agents, k)
        return self.x.finish(self.stop[0]) or self.y.finish(self.stop[0])


@kernel
def _update_average(agents: Agents, k: int) -> None:
    average, z = at(agents.average), agents.upcoming(k, 0, 0)
    for q in range(0, len(agents.average) * agents.shape.width, LANES):
        old = load(average, q)
        store(average, q, fma(4 / (k + 4), load(z, q) - old, old))
