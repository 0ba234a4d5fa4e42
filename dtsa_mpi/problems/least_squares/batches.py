"""What an agent observes of a batch of its records, and the centralized recursion beside it.

With local normal equations H^i y = c^i, the drifts are x − (H^i y − c^i) and x: the fast x
tracks the gradient of the whole fit, and the slow y descends along it.
"""

from typing import NamedTuple

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.engine.agents import Agents
from dtsa_mpi.engine.central import Central, tape_drift
from dtsa_mpi.engine.native.language import LANES, at, copy, dot, fma, kernel, load, store
from dtsa_mpi.engine.philox import uniform_pair
from dtsa_mpi.engine.product import add_product


class Batches(NamedTuple):
    first_record: Ints  # row i has the records first_record[i] to first_record[i + 1]
    features: Floats  # (records, padded d)
    target: Floats
    weight: Floats  # (rows,): an agent's share of the records, times agents, over the batch
    batch: int

    @kernel
    def drift(self, agents: Agents, k: int) -> int:
        d, slow = agents.shape.x.length, agents.shape.y.first
        for row in range(agents.rows):
            first, count = (
                self.first_record[row],
                self.first_record[row + 1] - self.first_record[row],
            )
            for column in range(row * agents.trials, (row + 1) * agents.trials):
                x, y, g = (
                    agents.current(k, column, 0),
                    agents.current(k, column, slow),
                    agents.upcoming(k, column, 0),
                )
                for q in range(0, d, LANES):
                    store(g, q, load(x, q))
                    store(g, slow + q, load(x, q))
                u = spare = 0.0
                for draw in range(self.batch):
                    u, spare = (
                        (spare, 0.0)
                        if draw & 1
                        else uniform_pair(agents.key, agents.streams[column], k, draw >> 1)
                    )
                    record = first + int(u * count)
                    a = at(self.features, record)
                    miss = self.weight[row] * (at(self.target)[record] - dot(a, y, d))
                    for q in range(0, d, LANES):
                        store(g, q, fma(miss, load(a, q), load(g, q)))
        tape_drift(agents, k)
        return 0


class CentralFit(NamedTuple):
    """Of the mean matrix's four blocks only H needs a product, which outweighs a few agents."""

    taped: Central  # with no matrix: it leaves the mean drift, and z less the mean iterate
    panels: Floats  # of −H
    y: Floats  # (trials, the panels' width)
    fast: Floats  # likewise

    @kernel
    def drift(self, agents: Agents, k: int) -> int:
        self.taped.drift(agents, k)
        offset, (slow, d) = self.taped.offset, agents.shape.y
        for trial in range(agents.trials):
            copy(at(offset, trial), at(self.fast, trial), slow)
            copy(at(offset, trial, slow), at(self.y, trial), slow)
        add_product(at(self.panels), at(self.y), at(self.fast), agents.trials, self.y.shape[1], k)
        for trial in range(agents.trials):
            g = agents.upcoming(k, trial, 0)
            for q in range(0, d, LANES):
                store(g, q, load(g, q) + load(at(self.fast, trial), q))
                store(g, slow + q, load(g, slow + q) + load(at(offset, trial), q))
        return 0
