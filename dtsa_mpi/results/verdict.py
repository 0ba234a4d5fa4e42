"""A summary in words."""

from typing import Any

from dtsa_mpi.results.findings import HEADLINES, TITLES, findings

ANSWERS = {"passed": "yes", "not-yet": "not yet", "failed": "NO", "not-applicable": "n/a"}
QUESTIONS = {
    "consensus": "Agreed",
    "convergence": "Converged",
    "average": "Matched the centralized recursion",
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _figure(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.3g}"


def _check_line(name: str, check: dict[str, Any]) -> str:
    question = "Kept the ledger's identity" if "imbalance" in check else QUESTIONS[name]
    details = [f"{name} {check['state']}"]
    if check["value"] is not None:
        details.append(f"{_figure(check['value'])} against {_figure(check['threshold'])}")
    if check.get("central") is not None:
        details.append(f"centralized {_figure(check['central'])}")
    if "imbalance" in check:
        details.append(
            f"imbalance {_figure(check['imbalance'])}, from {_figure(check['imbalance_peak'])}"
        )
    if "note" in check:
        details.append(check["note"])
    return f"  {question + ':':<35}{ANSWERS[check['state']]:<8} ({'; '.join(details)})"


def _advice(summary: dict[str, Any]) -> str:
    check = summary["checks"]["convergence"]
    if check["state"] != "not-yet" or summary["status"] != "done":
        return ""
    advice = "Not converged yet, which is no error: take more iterations."
    known = check.get("central") is not None and check["value"] is not None
    network = not known or check["value"] > 2 * check["central"]
    if network and any(side["protocol"] != "ledger" for side in summary["links"].values()):
        return (
            "Not converged, and more iterations may not help: this protocol can settle on a wrong "
            'answer, which protocol = "ledger" does not.'
        )
    if not known:
        return advice
    return (
        f"{advice} {'The network' if network else 'Noise or the start, not the network,'} holds "
        "it back."
    )


def _slopes(theory: dict[str, Any]) -> str:
    predicted = theory["predicted_slopes"] or {}
    slopes = [
        f"{name} {slope:.2f}"
        + (f" (predicted {predicted[name]:.2f})" if predicted.get(name) else "")
        for name in ("mse_x", "mse_y")
        if (slope := theory["slopes"].get(name)) is not None
    ]
    if theory["beta0_lambda"] is not None:
        slopes.append(f"β0 λ = {theory['beta0_lambda']:.3g}")
    bound = theory["lemma_bound"]
    if bound["log10"] is not None and bound["measured_log10"] is not None:
        slopes.append(
            f"consensus 10^{bound['measured_log10']:.1f}, Lemma 4.1's bound 10^{bound['log10']:.1f}"
        )
    return (
        "Slopes from k = {:,} to {:,}: ".format(*theory["window"]) + ", ".join(slopes)
        if slopes
        else ""
    )


def describe(summary: dict[str, Any]) -> str:
    lines = [
        f"{summary['status'].capitalize()}: {counted(summary['iterations'], 'step')} of "
        f"{counted(summary['agents'], 'agent')} on {counted(summary['ranks'], 'rank')}, "
        f"{counted(summary['trials'], 'trial')}, in {summary['loop_seconds']:.3g} s"
        + (f"; {summary['reason']}." if summary.get("reason") else ".")
    ]
    if "checks" in summary:
        lines += [_check_line(name, summary["checks"][name]) for name in QUESTIONS]
        lines += [
            f"  {name}: {_figure(value) if isinstance(value, float | None) else value}"
            for name, value in findings(summary).items()
            if (name in HEADLINES or name not in TITLES) and not isinstance(value, dict | list)
        ]
        lines.append(_advice(summary))
        if summary["status"] == "done" and "theory" in summary:
            lines.append(_slopes(summary["theory"]))
    if not summary["reproducible"]:
        worst = max(
            (side["max_staleness"] for side in summary.get("links", {}).values()), default=0
        )
        lines.append(f"With lag a run is not reproducible; values were up to {worst} rounds old.")
    return "\n".join(filter(None, lines))
