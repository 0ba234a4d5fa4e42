"""The expected error of a run, from its first two moments and with no sampling."""

from itertools import pairwise

import numpy as np

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.errors import InputError
from dtsa_mpi.limits import require_memory
from dtsa_mpi.theory.model import Model, shared_modes, split
from dtsa_mpi.theory.moments import Moments, Propagator, Rhythm
from dtsa_mpi.theory.stretches import stretches
from dtsa_mpi.theory.system import analyse, blocks, eliminate_x

__all__ = ["MAX_SECONDS", "Model", "asymptotic", "cost", "predict"]

MAX_SECONDS = 300  # of `cost`
_SMALLER = "use fewer agents, unknowns or iterations, or `--asymptotic` for the late-time formula"


def predict(model: Model, ks: Ints) -> dict[str, Floats]:
    """Expected squared errors after each of the ascending `ks` steps; inf once they overflow."""
    agents, n = model.b.shape
    if (seconds := cost(model, ks)) > MAX_SECONDS:
        raise InputError(
            f"the exact prediction for {agents:,} agents with {n:,} unknowns each would take "
            f"about {seconds:,.0f} s, and the limit is {MAX_SECONDS} s; {_SMALLER}"
        )
    count, size, word = _shape(model)
    require_memory(word * (5 * agents**2 + 24 * count * size**2), "the exact prediction", _SMALLER)

    parts = split(model)
    propagator = Propagator(model, parts)
    moments = Moments(parts.start, np.zeros((count, size, size)))
    central, consensus = np.full((2, len(ks), n), np.inf)
    with np.errstate(over="ignore", invalid="ignore"):
        for row, (done, k) in enumerate(pairwise([0, *map(int, ks)])):
            for stretch in stretches(done, k, model.steps, propagator.rhythm):
                moments = propagator.across(*stretch).apply(moments)
            variances = moments.covariance.diagonal(axis1=1, axis2=2).real
            squares = (np.abs(moments.mean[..., 0]) ** 2 + variances).reshape(agents, n) / agents
            if not np.isfinite(squares).all():
                break
            central[row], consensus[row] = squares[0], squares[1:].sum(axis=0)

        curves = {}
        for name, errors in ("consensus", consensus), ("central_mse", central):
            curves[f"{name}_x"] = errors[:, : model.fast].sum(axis=1)
            curves[f"{name}_y"] = errors[:, model.fast :].sum(axis=1)
        totals = (curves[f"central_mse_{z}"] + curves[f"consensus_{z}"] for z in "xy")
        return _curves(model, ks, *totals) | curves


def cost(model: Model, ks: Ints) -> float:
    """About how many seconds `predict` takes on one core, from its operation counts."""
    rhythm = Rhythm.of(model)
    products = sum(
        rhythm.products(stretch.stop - stretch.start)
        for done, k in pairwise([0, *map(int, ks)])
        for stretch in stretches(done, k, model.steps, rhythm)
    )
    count, size, word = _shape(model)
    flop = (word / 8) ** 2 / 3e10
    product = 15e-6 + count * (0.5e-6 + word * size**2 * 0.5e-9 + 6 * size**3 * flop)
    return products * product + 6 * len(model.b) ** 3 * flop


def _shape(model: Model) -> tuple[int, int, int]:
    """The number of independent parts, the size of each, and the bytes in a number."""
    agents, n = model.b.shape
    blend = shared_modes(model)
    return (1, agents * n, 8) if blend is None else (agents, n, blend.dtype.itemsize)


def asymptotic(model: Model, ks: Ints) -> dict[str, Floats]:
    """The leading term of the error as k grows (Konda and Tsitsiklis); it ignores the graphs."""
    from scipy.linalg import solve_continuous_lyapunov

    steps, fast = model.steps, model.fast
    if not steps.decay_as_in_paper:
        raise InputError(
            f"the asymptotic formula needs alpha_decay = 2/3 and beta_decay = 1, not "
            f"{steps.alpha_decay:g} and {steps.beta_decay:g}; leave those two out"
        )
    slowest = analyse(model.mean_A, fast).slowest
    if steps.beta0 * slowest <= 0.5:
        raise InputError(
            f"the asymptotic formula needs β0 λ > 1/2, and here it is {steps.beta0 * slowest:.3g}, "
            f"so the start is never forgotten; raise beta0 above {0.5 / slowest:.3g}"
        )
    if not model.covariance.any():
        raise InputError(
            "the asymptotic formula gives the error that noise causes, and there is no noise; "
            "use the exact prediction, or a run of one trial"
        )
    A11 = blocks(model.mean_A, fast)[0]
    # Eliminating from Aᵀ gives Δᵀ and (A21 A11⁻¹)ᵀ.
    schur, through_x = (part.T for part in eliminate_x(model.mean_A.T, fast))
    identity = np.eye(len(schur))
    L = np.hstack([-through_x, identity])
    spread_x = solve_continuous_lyapunov(A11, model.covariance[:fast, :fast])
    spread_y = solve_continuous_lyapunov(
        schur - identity / (2 * steps.beta0), L @ model.covariance @ L.T
    )
    alpha, beta = steps.at(np.asarray(ks))
    agents = len(model.b)
    return _curves(model, ks, alpha * spread_x.trace() / agents, beta * spread_y.trace() / agents)


def _curves(model: Model, ks: Ints, mse_x: Floats, mse_y: Floats) -> dict[str, Floats]:
    k: Array = np.asarray(ks, dtype=np.int64)
    alpha, beta = model.steps.at(k)
    return {"k": k, "mse_x": mse_x, "mse_y": mse_y, "weighted_mse": mse_y + beta / alpha * mse_x}
