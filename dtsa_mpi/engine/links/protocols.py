"""What an agent sends over imperfect links, and how it mixes what has reached it."""

from typing import NamedTuple

from dtsa_mpi.arrays import Floats
from dtsa_mpi.engine.native.language import Vector, at, fma, kernel, load, splat, store


class Ledger(NamedTuple):
    """Both ends of a link account for what has flowed over it, and repay any difference."""

    inflow: Floats  # (channels, padded length): F_ij
    pace: float  # 1, unless the graph is one of a list

    @kernel
    def offer(self, channel: int, q: int, weight: float, z: Vector) -> Vector:
        """m_ij = w_ij z_i − F_ij / 2"""
        return fma(weight, z, load(at(self.inflow, channel), q) * -0.5)

    @kernel
    def gain(self, k: int) -> float:
        return 1.0

    @kernel
    def flow(
        self, channel: int, q: int, weight: float, z: Vector, held: Vector, fresh: bool
    ) -> Vector:
        """f_ij = pace × (r_ij − w_ij z_i − F_ij / 2)"""
        inflow = at(self.inflow, channel)
        before = load(inflow, q)
        f = fma(-0.5, before, fma(-weight, z, held)) * self.pace
        store(inflow, q, before + f)
        return f


class Gossip(NamedTuple):
    """Moves towards each value that has just arrived: `naive`, or with a decay `damped`."""

    inflow: Floats  # (0, 0): it keeps no books
    decay: float
    horizon: float  # the steps over which the gain stays near 1

    @kernel
    def offer(self, channel: int, q: int, weight: float, z: Vector) -> Vector:
        return z

    @kernel
    def gain(self, k: int) -> float:
        return float((1 + k / self.horizon) ** -self.decay) if self.decay else 1.0

    @kernel
    def flow(
        self, channel: int, q: int, weight: float, z: Vector, held: Vector, fresh: bool
    ) -> Vector:
        return (held - z) * weight if fresh else splat(0.0)
