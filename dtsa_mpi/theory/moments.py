"""What a stretch of steps with frozen step sizes does to the error's mean and covariance."""

from collections.abc import Iterator
from functools import lru_cache, reduce
from math import lcm, log2
from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Array
from dtsa_mpi.theory.model import Model, Parts
from dtsa_mpi.theory.system import gains

Sizes = tuple[float, float]  # α and β


class Moments(NamedTuple):
    mean: Array  # (parts, size, 1)
    covariance: Array  # (parts, size, size)


class Transition(NamedTuple):
    """e ← M e + a random vector with the moments `added`."""

    M: Array
    added: Moments

    def apply(self, moments: Moments) -> Moments:
        # A contiguous transpose keeps stacks of small products on BLAS's quick path.
        adjoint = np.ascontiguousarray(self.M.conj().mT)
        covariance = self.M @ moments.covariance @ adjoint
        covariance += self.added.covariance
        return Moments(self.M @ moments.mean + self.added.mean, covariance)

    def then(self, later: "Transition") -> "Transition":
        return Transition(later.M @ self.M, later.apply(self.added))

    def repeated(self, times: int) -> "Transition":
        if times == 1:
            return self
        half = self.repeated(times // 2)
        return half.then(half).then(self) if times % 2 else half.then(half)


class Rhythm(NamedTuple):
    """When graphs mix. Level 0 is neither graph, 1 the more frequent alone, 2 both."""

    every: tuple[int, int, int]  # steps between the rounds of the graph that a level adds
    period: tuple[int, int, int]  # steps after which a level repeats

    @classmethod
    def of(cls, model: Model) -> "Rhythm":
        graphs = (model.every_W, len(model.W)), (model.every_V, len(model.V))
        (short, members), (long, others) = sorted(graphs)
        return cls((1, short, long), (1, short * members, lcm(short * members, long * others)))

    def products(self, length: float, level: int = 2) -> float:
        """About how many transitions `Propagator.across` multiplies for `length` steps."""
        every, period = self.every[level], self.period[level]
        if length <= 1:
            return length
        if length >= 2 * period:
            return 1.15 * log2(length / period) + self.products(period, level)
        if level == 0 or length < every:
            return self.products(length, level - 1) if level else length
        return length / every * (1 + self.products(every - 1, level - 1))


class Propagator:
    """Builds transitions in a number of products that is logarithmic in their length."""

    def __init__(self, model: Model, parts: Parts) -> None:
        self.model, self.parts, self.rhythm = model, parts, Rhythm.of(model)
        self.n = model.b.shape[1]
        self.rows = parts.W[0].shape[1]
        self.mixing = lru_cache(4)(self._mixing)

    def _mixing(self, member_W: int | None, member_V: int | None) -> Array:
        idle = np.broadcast_to(np.eye(self.rows), self.parts.W[0].shape)
        W = idle if member_W is None else self.parts.W[member_W]
        V = idle if member_V is None else self.parts.V[member_V]
        select_x = np.diag(gains(1, 0, self.model.fast, self.n))
        return np.kron(W, select_x) + np.kron(V, np.eye(self.n) - select_x)

    def step(self, k: int, sizes: Sizes) -> Transition:
        model, parts = self.model, self.parts
        members = (
            None if k % every else k // every % len(graphs)
            for graphs, every in ((model.W, model.every_W), (model.V, model.every_V))
        )
        G = np.tile(gains(*sizes, model.fast, self.n), self.rows)[:, None]
        added = Moments(G * parts.pull, G * parts.covariance * G.T)
        return Transition(self.mixing(*members) - G * parts.A, added)

    def across(self, start: int, stop: int, sizes: Sizes, level: int = 2) -> Transition:
        """Steps start … stop − 1, among which no graph above `level` mixes."""
        return reduce(Transition.then, self._pieces(start, stop, sizes, level))

    def _pieces(self, start: int, stop: int, sizes: Sizes, level: int) -> Iterator[Transition]:
        every, period = self.rhythm.every[level], self.rhythm.period[level]
        if (repeats := (stop - start) // period) > 1:
            yield self.across(start, start + period, sizes, level).repeated(repeats)
            start += repeats * period
        while start < stop:
            if start % every == 0:
                yield self.step(start, sizes)
                start += 1
            else:
                next_round = min(stop, start + -start % every)
                yield self.across(start, next_round, sizes, level - 1)
                start = next_round
