"""The centralized average recursion (7, 8), as a problem with one agent and no links."""

from typing import NamedTuple

from dtsa_mpi.arrays import Floats
from dtsa_mpi.engine.agents import Agents
from dtsa_mpi.engine.native.language import LANES, at, fma, kernel, load, store
from dtsa_mpi.engine.product import add_product


@kernel
def tape_drift(agents: Agents, k: int) -> None:
    """Add every drift and iterate to the tape, for problems whose agents have their own A."""
    width = agents.shape.width
    for row in range(agents.rows):
        for trial in range(agents.trials):
            c = row * agents.trials + trial
            sums, g, z = agents.taped(k, trial), agents.upcoming(k, c, 0), agents.current(k, c, 0)
            for q in range(0, width, LANES):
                store(sums, q, load(sums, q) + load(g, q))
                store(sums, width + q, load(sums, width + q) + load(z, q))


class Central(NamedTuple):
    """Its drift is A z − b + mean noise, from a tape of summed noise.

    From a tape of summed drifts and iterates it is A (z − mean iterate) + mean drift, which is
    the same with the term for unequal A^i.
    """

    panels: Floats  # of the mean A; none if the problem has no such matrix
    b: Floats  # (width,)
    share: float  # 1 / agents
    offset: Floats  # (trials, width)

    @kernel
    def drift(self, agents: Agents, k: int) -> int:
        # Constants let the compiler drop the loops for the commonest shape.
        if agents.shape.width == 8 and agents.trials == 1:
            self._drift(agents, k, 8, 1)
        else:
            self._drift(agents, k, agents.shape.width, agents.trials)
        return 0

    @kernel
    def _drift(self, agents: Agents, k: int, width: int, trials: int) -> None:
        relative = agents.tape.shape[2] > width
        for trial in range(trials):
            sums = agents.taped(k, trial)
            z, g = agents.current(k, trial, 0), agents.upcoming(k, trial, 0)
            for q in range(0, width, LANES):
                store(g, q, load(sums, q) * self.share - load(at(self.b), q))
                if relative:
                    store(
                        at(self.offset, trial),
                        q,
                        fma(-self.share, load(sums, width + q), load(z, q)),
                    )
        if len(self.panels):
            z = at(self.offset) if relative else agents.current(k, 0, 0)
            add_product(at(self.panels), z, agents.upcoming(k, 0, 0), trials, width, k)
