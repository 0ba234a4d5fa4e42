"""The paper's claims as numbers: slopes and Lemma 4.1's bound."""

from collections.abc import Mapping
from math import floor, isfinite, log, log1p
from typing import TypedDict

import numpy as np

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.theory.steps import Steps

# Of log error against log k as k grows, for the paper's decays and β0 λ > ½.
LATE_SLOPES = {
    "mse_x": -2 / 3,
    "mse_y": -1.0,
    "weighted_mse": -1.0,
    "consensus_x": -4 / 3,
    "consensus_y": -2.0,
    "central_mse_x": -2 / 3,
    "central_mse_y": -1.0,
}
FEWEST_POINTS = 3


class Bound(TypedDict):
    log10: float | None
    reason: str | None  # why there is no bound


def late_window(ks: Array) -> tuple[int, int]:
    """The last decade of `ks`, without a final point that is out of phase with the others."""
    grid = np.asarray(ks, dtype=np.int64)
    last = int(grid.max(initial=0))
    earlier = grid[(grid < last) & (grid >= max(1, last // 10))]
    # Between its rounds a graph's error is a sawtooth, and the last k falls anywhere on it.
    if len(earlier) >= FEWEST_POINTS and last % np.gcd.reduce(earlier[len(earlier) // 2 :]):
        last = int(earlier.max())
    return min(last, max(1, last // 10)), last


def fit_slopes(curves: Mapping[str, Array], window: tuple[int, int]) -> dict[str, float | None]:
    """Least-squares slopes of log error against log k over the window, both ends included."""
    k = np.asarray(curves["k"], dtype=float)
    inside = (k >= max(1, window[0])) & (k <= window[1])

    def slope(errors: Floats) -> float | None:
        usable = inside & np.isfinite(errors) & (errors > 0)
        if usable.sum() < FEWEST_POINTS:
            return None
        x, y = np.log(k[usable]), np.log(errors[usable])
        x -= x.mean()
        return float(x @ (y - y[0]) / (x @ x))

    return {name: slope(np.asarray(curves[name], float)) for name in LATE_SLOPES if name in curves}


def step_objections(steps: Steps) -> list[str]:
    """The conditions of Lemma 4.1 that these steps fail."""
    alpha0, beta0 = steps.alpha0, steps.beta0
    objections = {
        f"the steps have offset {steps.offset:.3g}, and the lemma needs 0": steps.offset != 0,
        "the lemma needs alpha_decay = 2/3 and beta_decay = 1": not steps.decay_as_in_paper,
        f"β0 = {beta0:.3g} and the lemma needs 0 < β0 ≤ α0 = {alpha0:.3g}": not 0 < beta0 <= alpha0,
    }
    return [reason for reason, fails in objections.items() if fails]


def lemma_bound(
    *, steps: Steps, sigma: float, agents: int, R: float, C: float, block_norm: float, k: int
) -> Bound:
    """Lemma 4.1's bound on consensus_y + (β/α) consensus_x after k steps, at the best δ.

    R bounds each half of b^i, C each half of the noise and `block_norm` the four ‖A_ij‖. The
    caller sees to the rest: a start at zero, one A, perfect links and mixing at every step.
    """
    alpha0, beta0 = steps.alpha0, steps.beta0
    objections = {
        "one agent has no disagreement to bound": agents < 2,
        f"a block of A has norm {block_norm:.3g}, and the lemma needs ‖A_ij‖ ≤ 1": (
            block_norm > 1 + 1e-12
        ),
        "the noise is unbounded, and the lemma needs a bound C": not isfinite(C),
        "b and the noise are zero, so nothing moves": R + C == 0,
        f"σ = {sigma:.3g}, and the lemma needs 0 < σ < 1": not 1e-12 < sigma < 1,
        f"the lemma needs σ^k ≤ 1/(k + 1), which takes more than {k:,} steps": (
            0 < sigma < 1 and k * log(sigma) > -log1p(k)
        ),
    }
    if failed := step_objections(steps) + [reason for reason, fails in objections.items() if fails]:
        return {"log10": None, "reason": "; ".join(failed)}

    # For a given K*, the best δ is the least allowed, σ + 2 α0 / K*^(2/3); it reaches 1 at `edge`.
    gap = 1 - sigma
    edge = (2 * alpha0 / gap) ** 1.5
    beyond = np.unique(np.round(np.geomspace(1, 100 / gap, 2000))) - (edge - floor(edge))
    K = edge + beyond
    one_minus_delta = -gap * np.expm1(-2 / 3 * np.log1p(beyond / edge))
    # D / √N, because the bound is divided by N.
    log_D = np.log(2 * (R + C) * (6 * alpha0 + 1) * np.cbrt(K) / one_minus_delta)
    start = 2 * np.log1p(np.log(K)) - 2 * K * log(sigma) - 2 / 3 * log(k + 1)
    logs = log(8 * alpha0 * beta0 / gap**2) + 2 * log_D + np.logaddexp(start, -5 / 3 * log(k + 2))
    return {"log10": float(logs.min() / log(10)), "reason": None}
