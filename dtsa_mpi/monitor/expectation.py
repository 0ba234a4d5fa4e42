"""What the theory says of a planned run, and how a finished one compares."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.errors import InputError
from dtsa_mpi.planning.plan import Plan
from dtsa_mpi.theory import claims, prediction
from dtsa_mpi.theory.system import blocks

LEAST_SECONDS = 0.02  # With less to spend, even estimating the cost is a waste.
UNFINISHED = "the run did not finish"
TOO_SLOW = "it would have taken too long; use `dtsa predict`"


def _objection(plan: Plan) -> str | None:
    if plan.problem.additive is None:
        return "the noise is not additive and independent, or the data is private"
    if not plan.perfect:
        return "the links are not perfect"
    return None if plan.experiment.method == "paper" else "the method is not the paper's"


def model_of(plan: Plan) -> prediction.Model:
    problem = plan.problem
    if _objection(plan) or problem.additive is None:
        raise InputError(
            f"there is no prediction, since {_objection(plan)}; it needs a random or linear "
            'problem, perfect links and method = "paper"'
        )
    A, b, covariance, _ = problem.additive
    W, V = (tuple(network.weights for network in side.topology.networks) for side in plan.sides)
    return prediction.Model(
        A, b, problem.fast, covariance, problem.start, W, V, plan.W.every, plan.V.every, plan.steps
    )


def affordable_prediction(
    plan: Plan, ks: Ints, seconds: float, finished: bool = True
) -> tuple[dict[str, Floats] | None, str | None]:
    """The exact curves if they take about `seconds` at most; otherwise the reason."""
    if reason := _objection(plan) or (None if finished else UNFINISHED):
        return None, reason
    if seconds < LEAST_SECONDS or prediction.cost(model := model_of(plan), ks) > seconds:
        return None, TOO_SLOW
    try:
        return prediction.predict(model, ks), None
    except InputError as beyond_limits:
        return None, str(beyond_limits)


def _lemma(plan: Plan, history: Mapping[str, Array]) -> dict[str, Any]:
    problem, k = plan.problem, int(history["k"][-1])
    if _objection(plan) or problem.additive is None:
        return {"log10": None, "reason": _objection(plan)}
    A, b, _, bound = problem.additive
    reasons = claims.step_objections(plan.steps)  # first, since the blocks' norms are costly
    if A.ndim == 3 or problem.start.any() or plan.W.period * plan.V.period > 1:
        reasons.append("the lemma needs one A, a start at zero and mixing at every step")
    if reasons:
        return {"log10": None, "reason": "; ".join(reasons)}
    alpha, beta = plan.steps.at(k)
    measured = history["consensus_y"][-1] + beta / alpha * history["consensus_x"][-1]
    lemma = claims.lemma_bound(
        steps=plan.steps,
        sigma=max(side.topology.spectrum.sigma for side in plan.sides),
        agents=problem.agents,
        R=float(np.sqrt(problem.halves(b**2).max())),
        C=bound,
        block_norm=max(float(np.linalg.norm(block, 2)) for block in blocks(A, problem.fast)),
        k=k,
    )
    return {**lemma, "measured_log10": float(np.log10(measured)) if measured > 0 else None}


def compare(
    plan: Plan,
    history: Mapping[str, Array],
    predicted: Mapping[str, Array] | None,
    reason: str | None,
) -> dict[str, Any]:
    window, slowest = (
        claims.late_window(history["k"]),
        plan.problem.system and plan.problem.system.slowest,
    )
    return {
        "window": list(window),
        "slopes": claims.fit_slopes(history, window),
        "predicted_slopes": claims.fit_slopes(predicted, window) if predicted else None,
        "no_prediction": reason,
        "beta0_lambda": plan.steps.beta0 * slowest if slowest else None,
        "lemma_bound": _lemma(plan, history),
    }
