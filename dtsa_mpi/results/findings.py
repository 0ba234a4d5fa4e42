"""What a kind of problem adds to a summary and a history. One with no title goes by its key."""

from typing import Any

TITLES = {
    "rmspbe": "RMS projected Bellman error",
    "start_value": "Start value",
    "start_value_se": "Its standard error",
    "start_value_at_fixed_point": "At the fixed point",
    "fit_mse": "Fit's mean squared error",
    "direct_fit_mse": "That of the direct solution",
    "poses": "Poses",
    "measurements": "Measurements",
    "cost": "Cost",
    "direct_cost": "Cost of the direct solution",
}
HEADLINES = ("rmspbe", "fit_mse", "cost")  # of those with titles, the ones that a verdict gives


def findings(summary: dict[str, Any]) -> dict[str, Any]:
    """Among them is the last value of each column that the problem adds to the history."""
    return {key: summary[key] for key in own_keys(summary) if key in summary}


def own_keys(summary: dict[str, Any]) -> list[str]:
    """A summary of format 1 need not list them."""
    return list(summary.get("problem_keys", TITLES))
