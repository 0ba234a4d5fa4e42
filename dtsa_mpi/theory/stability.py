"""Whether the recursion is stable with its steps frozen, judged from the graphs' extreme modes.

A mode is a pair (w, v) of eigenvalues of W and V. A mixing step multiplies it by
diag(wI, vI) − G A, any other step by I − G A. The agents' mean is the mode (1, 1).
"""

from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.theory.system import NEGLIGIBLE, gains

MARGIN = 1.5  # steps this much larger must still be stable
ROUND_OFF = 1e-11  # null modes stay at radius 1


class Mixing(NamedTuple):
    """A graph as the step rule sees it. Graphs used in turn count as one: their product."""

    extremes: Array  # the weights' outermost eigenvalues other than 1; none for one agent
    every: int = 1
    trail: int = 0  # steps by which the agents' mean trails the sum of its drifts
    kappa: float = 0.0  # of the accelerated method's correction, over a whole period

    @property
    def gap(self) -> float:
        """The share of the slowest disagreement that a step removes."""
        slowest = np.abs(self.extremes).max(initial=0.0)
        return max(1.0 - float(slowest), NEGLIGIBLE) / self.every

    def modes(self) -> Array:
        """The few eigenvalues that decide stability."""
        values = np.asarray(self.extremes, dtype=complex)
        if not len(values):
            return np.ones(1)
        reaches = (values.real, -values.real, np.abs(values), np.abs(values.imag))
        chosen = values[[reach.argmax() for reach in reaches]]
        # Even a graph that averages perfectly must not let errors double between its rounds.
        chosen = np.concatenate([chosen, chosen.conj(), [0.5] * (self.every > 1)])
        return np.unique(chosen if chosen.imag.any() else chosen.real)


def largest_step(eigenvalues: Array, mixing: Mixing) -> float:
    """The largest s with |w − s μ| ≤ 1 for every eigenvalue μ, and w = 1 or an extreme."""
    w = np.concatenate([[1.0], mixing.extremes, np.conj(mixing.extremes)])[:, None]
    size = np.abs(eigenvalues)
    along = (w * eigenvalues.conj() / size).real
    room = np.maximum(1 - np.abs(w) ** 2, 0)
    return float(((along + np.sqrt(along**2 + room)) / size).min())


def mean_is_stable(drifts: Floats) -> bool:
    """Whether I − G A is stable, for a stack of G A."""
    return _contracts(np.eye(drifts.shape[-1]) - MARGIN * drifts)


def trailing_mean_is_stable(drifts: Floats, fast: int, W: Mixing, V: Mixing) -> bool:
    """The same for a mean z that trails u: u ← u − G A z, and z ← z + (u − z) / (1 + trail)."""
    identity = np.broadcast_to(np.eye(n := drifts.shape[-1]), drifts.shape)
    share = 1 / (1 + gains(W.trail, V.trail, fast, n)[:, None])
    u = np.concatenate([identity, -MARGIN * drifts], axis=-1)
    z = share * u + (1 - share) * np.eye(n, 2 * n, n)
    return _contracts(np.concatenate([u, z], axis=-2))


def modes_are_stable(drifts: Floats, fast: int, W: Mixing, V: Mixing) -> bool:
    """Whether disagreement dies out over a period, for a stack of G A."""
    if not len(W.extremes):
        return True
    n = drifts.shape[-1]
    is_x = np.arange(n) < fast
    if is_x.all():
        V = Mixing(np.empty(0), W.every)
    both = np.array([np.where(is_x, w, v) for w in W.modes() for v in V.modes()])[:, None]
    kappa, identity = np.where(is_x, W.kappa, V.kappa), np.eye(n)
    drifts = MARGIN * drifts.reshape(-1, 1, n, n)

    def step(mixing: Array | bool) -> Array:
        """Of z, and with the accelerated method's correction also of its total inflow."""
        mixed = np.where(mixing, both, 1) * identity
        if not kappa.any():
            return mixed - drifts
        z, inflow, correction, kept = np.broadcast_arrays(
            mixed - drifts, mixed - identity, kappa * mixing * identity, identity
        )
        return np.block([[z, correction], [inflow, kept]])

    short, long = sorted((W.every, V.every))
    with np.errstate(over="ignore", invalid="ignore"):
        idle = np.linalg.matrix_power(step(False)[:, :1], short - 1)
        period = idle @ step(True)
        if long > short:  # rounded up to a multiple of the shorter period
            between = idle @ step(is_x == (W.every == short))
            period = np.linalg.matrix_power(between, (long - 1) // short) @ period
    return _contracts(period, ROUND_OFF * long)


def _contracts(matrices: Array, slack: float = ROUND_OFF) -> bool:
    if not np.isfinite(matrices).all():
        return False
    return bool(np.abs(np.linalg.eigvals(matrices)).max() <= 1 + slack)
