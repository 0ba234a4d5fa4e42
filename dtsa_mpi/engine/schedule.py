"""The step sizes (11): step0 / (k + 1 + offset)^decay."""

from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Floats
from dtsa_mpi.engine.native.language import at, kernel

# A power costs a fifth of a small step. So past the age OLD only every 64th step takes one, and
# the others a binomial series about it, whose first omitted term is below 2⁻⁵⁶.
OLD, RUN, TERMS = 1 << 14, 64, 7


class Schedule(NamedTuple):
    step0: float
    offset: float
    decay: float
    binomials: Floats  # of (1 + u)^−decay, the highest power first
    anchor: Floats  # an age, and the step size there

    @classmethod
    def of(cls, step0: float, offset: float, decay: float) -> "Schedule":
        n = np.arange(1, TERMS)
        binomials = np.cumprod([1, *(-(decay + n - 1) / n)])[::-1]
        return cls(float(step0), float(offset), float(decay), binomials, np.zeros(2))

    @kernel
    def step_size(self, k: int) -> float:
        if self.decay == 1:
            return self.step0 / (k + 1 + self.offset)
        past = k & (RUN - 1) if k + self.offset >= OLD + RUN else 0
        age, anchor = k - past + 1 + self.offset, at(self.anchor)
        if anchor[0] != age:
            anchor[0], anchor[1] = age, self.step0 / age**self.decay
        u, series = past / age, 0.0
        for term in range(TERMS):
            series = series * u + at(self.binomials)[term]
        return float(anchor[1] * series)
