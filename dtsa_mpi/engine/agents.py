"""The agents on one rank, as every hook sees them."""

from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.engine.native.language import Pointer, at, kernel, padded


class Span(NamedTuple):
    """Where x or y lies in a column."""

    first: int
    length: int


class Shape(NamedTuple):
    """How z = (x, y) is stored: each half padded with zeros to whole vectors."""

    x: Span
    y: Span
    width: int

    @classmethod
    def of(cls, fast: int, slow: int) -> "Shape":
        return cls(Span(0, fast), Span(padded(fast), slow), padded(padded(fast) + slow, 8))

    @property
    def places(self) -> Ints:
        return np.concatenate([first + np.arange(length) for first, length in (self.x, self.y)])

    def pad(self, z: Floats) -> Floats:
        stored = np.zeros((*z.shape[:-1], self.width))
        stored[..., self.places] = z
        return stored


class Agents(NamedTuple):
    """A row is an agent, or one pose of a robot. Column `row * trials + trial` is one z."""

    # (2, columns, width). During step k, z[k % 2] is the iterate, and the other half holds the
    # drift and then the next iterate. Columns past this rank's own hold its neighbours' values.
    z: Floats
    rows: int
    trials: int
    shape: Shape
    streams: Ints  # the name of each column's random stream
    key: int  # of the noise
    # (steps, trials, width or 2 width): sums over this rank's rows, for the centralized recursion
    tape: Floats
    unmixed: Floats  # (columns or 0, width): z as it would be with nothing received
    average: Floats  # (columns or 0, width): the weighted average of z over time
    runtime: Array  # see the module `runtime`

    @kernel
    def current(self, k: int, column: int, offset: int) -> Pointer:
        return at(self.z, k & 1, column, offset)

    @kernel
    def upcoming(self, k: int, column: int, offset: int) -> Pointer:
        return at(self.z, ~k & 1, column, offset)

    @kernel
    def taped(self, k: int, trial: int) -> Pointer:
        """Step k's sums. The tape's length is a power of two."""
        return at(self.tape, k & (len(self.tape) - 1), trial)
