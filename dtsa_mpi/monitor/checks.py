"""The three checks: average, consensus and convergence."""

import math
from itertools import islice
from typing import Any

import numpy as np

from dtsa_mpi.monitor.observer import Row
from dtsa_mpi.planning.plan import Plan
from dtsa_mpi.problems.base import Sample

ROUND_OFF = 1e-9
SHRINKAGE = 1e-4  # of the starting error, when no tolerance is given
BLOW_UP = 1e12  # growth of the squared error that counts as divergence
Check = dict[str, Any]


def error_of(row: Row) -> float:
    return row["residual"] if "residual" in row else row["mse_x"] + row["mse_y"]


def tolerance_of(plan: Plan) -> float | None:
    return plan.experiment.tolerance or plan.problem.tolerance


def within_tolerance(plan: Plan, row: Row, sample: Sample) -> bool:
    tolerance = tolerance_of(plan)
    apart = row["consensus_x"] + row["consensus_y"]
    if tolerance is None or not (error_of(row) <= tolerance and apart <= tolerance):
        return False
    return plan.experiment.tolerance is not None or plan.problem.is_settled(sample)


def _starting_error(history: list[Row]) -> float:
    """A run may start at its solution, to round-off; then its first step sets the scale."""
    errors = (error for error in map(error_of, history) if error > 0)
    first, second = (*islice(errors, 2), 0.0, 0.0)[:2]
    return first if first * BLOW_UP > second else second


def has_diverged(plan: Plan, history: list[Row], size: float) -> bool:
    """`size` is the mean square of the iterates."""
    solution = plan.problem.solution
    usual = [_starting_error(history), *(error_of(row) for row in history[1:2])]
    usual.append(0.0 if solution is None else float(np.vdot(solution, solution)))
    return not size < 1e300 or error_of(history[-1]) > BLOW_UP * max(usual)


def likely_cause(plan: Plan) -> str:
    alpha, beta = plan.steps_taken.at(0)
    first = f"the first steps, α = {alpha:.3g} and β = {beta:.3g}"
    if not plan.automatic:
        remedy = (
            "make alpha0 and beta0 smaller, raise offset, or leave [steps] out for automatic ones"
            if plan.problem.chooses_steps
            else "make alpha0 and beta0 smaller, raise offset, or see that no drift returns NaN"
        )
        return f"{first}, are probably too large for this problem and these graphs; {remedy}"
    culprit = (
        "these agents' own matrices" if plan.perfect else "these links' delay, loss or compression"
    )
    return f"{first}, are probably too large for {culprit}; give smaller ones under [steps]"


def _check(state: str, value: float, threshold: float, **details: Any) -> Check:
    return {"state": state, "value": value, "threshold": threshold, **details}


def _average(plan: Plan, history: list[Row], diverged: bool) -> Check:
    column = (
        "average_gap" if plan.perfect or not all(s.exact for s in plan.sides) else "ledger_error"
    )
    values = np.array([row.get(column, math.nan) for row in history])
    if math.isnan(values[0]):
        note = (
            "there is no centralized recursion to compare with"
            if plan.problem.relay is None
            else "no two agents hold the same unknowns"
        )
        return _check("not-applicable", math.nan, ROUND_OFF, note=note)
    if not all(side.exact for side in plan.sides):
        note = (
            "this protocol does not preserve the mean; the value is its drift from the "
            "centralized recursion"
        )
        return _check("not-applicable", values[-1], ROUND_OFF, note=note)
    worst = float(values[np.isfinite(values)].max() if diverged else values.max())
    state = "passed" if worst <= ROUND_OFF else "failed"
    if plan.perfect:
        return _check(state, worst, ROUND_OFF)
    unpaid = [sum(row.get(f"imbalance_{label}", 0.0) for label in "WV") for row in history]
    return _check(
        state,
        worst,
        ROUND_OFF,
        imbalance=unpaid[-1],
        imbalance_peak=max(unpaid),
        yardstick_gap=history[-1]["average_gap"],
    )


def run_checks(plan: Plan, history: list[Row], status: str) -> dict[str, Check]:
    last, diverged = history[-1], status == "diverged"
    threshold = tolerance_of(plan) or SHRINKAGE * _starting_error(history)

    def state(value: float, required: bool) -> str:
        if value <= threshold and not diverged:
            return "passed"
        return "failed" if diverged or required else "not-yet"

    apart, error = last["consensus_x"] + last["consensus_y"], error_of(last)
    missed = plan.experiment.tolerance is not None and status == "done"
    central = last["central_mse_x"] + last["central_mse_y"]
    return {
        "average": _average(plan, history, diverged),
        "consensus": _check(state(apart, False), apart, threshold),
        "convergence": _check(state(error, missed), error, threshold, central=central),
    }
