"""What an agent observes of a transition: the drifts of GTD2 and TDC (Sutton et al., 2009)."""

from typing import NamedTuple

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.engine.agents import Agents
from dtsa_mpi.engine.central import tape_drift
from dtsa_mpi.engine.native.language import (
    LANES,
    Pointer,
    at,
    dot,
    fma,
    kernel,
    load,
    store,
)
from dtsa_mpi.engine.philox import uniform_pair
from dtsa_mpi.problems.gtd.chain import END

STATE, THEN, FEATURES, NEXT_FEATURES = range(4)


@kernel
def _choose(cumulative: Pointer, first: int, last: int, u: float) -> int:
    """The first of `first` to `last` whose cumulative chance exceeds u."""
    while first < last:
        middle = (first + last) >> 1
        if cumulative[middle] > u:
            last = middle
        else:
            first = middle + 1
    return first


class Transitions(NamedTuple):
    first_outcome: Ints  # state s has the outcomes first_outcome[s] to first_outcome[s + 1]
    cumulative: Floats
    start: Floats  # cumulative too
    indices: Ints  # (outcomes, 4)
    ratio: Floats
    reward: Floats
    features: Floats  # padded; the last row is zero
    own_reward: Floats  # (rows, states), or one row for all
    gamma: float
    tdc: int
    shared: int
    state: Ints  # (columns,)

    @kernel
    def _sample(self, agents: Agents, k: int, column: int, trial: int) -> int:
        # A shared trajectory is the stream of agent 0, which every rank can draw for itself.
        u, v = uniform_pair(agents.key, trial if self.shared else agents.streams[column], k, 0)
        state = self.state[column]
        if state == END:
            state = _choose(at(self.start), 0, len(self.start) - 1, u)
        return _choose(
            at(self.cumulative), self.first_outcome[state], self.first_outcome[state + 1] - 1, v
        )

    @kernel
    def drift(self, agents: Agents, k: int) -> int:
        d, slow = agents.shape.x.length, agents.shape.y.first
        for trial in range(agents.trials):
            outcome = 0
            for row in range(agents.rows):
                column = row * agents.trials + trial
                if row == 0 or not self.shared:
                    outcome = self._sample(agents, k, column, trial)
                index, rho = at(self.indices, outcome), self.ratio[outcome]
                self.state[column] = index[THEN]
                phi, phi_next = (
                    at(self.features, index[FEATURES]),
                    at(self.features, index[NEXT_FEATURES]),
                )
                x, y = agents.current(k, column, 0), agents.current(k, column, slow)
                own = row if len(self.own_reward) > 1 else 0
                reward = self.reward[outcome] + self.own_reward[own, index[STATE]]
                delta = reward + self.gamma * dot(phi_next, y, d) - dot(phi, y, d)
                estimate = dot(phi, x, d)
                along, ahead = -rho * (delta if self.tdc else estimate), rho * self.gamma * estimate
                g = agents.upcoming(k, column, 0)
                for q in range(0, d, LANES):
                    store(g, q, load(phi, q) * (estimate - rho * delta))
                    store(g, slow + q, fma(ahead, load(phi_next, q), load(phi, q) * along))
        if not self.shared:
            tape_drift(agents, k)
        return 0
