"""What a rank tells the monitor about its iterates."""

from typing import NamedTuple

from dtsa_mpi.arrays import Floats
from dtsa_mpi.engine.agents import Agents
from dtsa_mpi.engine.native.language import (
    LANES,
    Pointer,
    at,
    copy,
    fma,
    kernel,
    load,
    splat,
    store,
)


@kernel
def _mean_of_rows(z: Pointer, rows: int, size: int, mean: Pointer) -> None:
    # Summing differences from the first row keeps the digits that agents agree on.
    for q in range(0, size, LANES):
        store(mean, q, splat(0.0))
    for row in range(rows):
        for q in range(0, size, LANES):
            store(mean, q, load(mean, q) + (load(z, row * size + q) - load(z, q)))
    for q in range(0, size, LANES):
        store(mean, q, fma(1 / rows, load(mean, q), load(z, q)))


class Moments(NamedTuple):
    """Over this rank's rows; each is (trials, width)."""

    raw_mean: Floats
    mean: Floats  # of the reported iterate, which is the average over time if that is kept
    scatter: Floats  # the sum of squares about `mean`

    @kernel
    def measure(self, agents: Agents, k: int) -> int:
        size = agents.trials * agents.shape.width
        z = at(agents.average) if len(agents.average) else agents.current(k, 0, 0)
        mean, scatter = at(self.mean), at(self.scatter)
        _mean_of_rows(z, agents.rows, size, mean)
        if len(agents.average):
            _mean_of_rows(agents.current(k, 0, 0), agents.rows, size, at(self.raw_mean))
        else:
            copy(mean, at(self.raw_mean), size)
        for q in range(0, size, LANES):
            store(scatter, q, splat(0.0))
        for row in range(agents.rows):
            for q in range(0, size, LANES):
                apart = load(z, row * size + q) - load(mean, q)
                store(scatter, q, fma(apart, apart, load(scatter, q)))
        return 0
