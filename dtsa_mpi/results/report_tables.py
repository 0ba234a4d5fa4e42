"""The tables of a report."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from dtsa_mpi.results.figures.quantities import CONSENSUS, STEP, error_of
from dtsa_mpi.results.findings import TITLES, findings
from dtsa_mpi.results.record import Record
from dtsa_mpi.results.verdict import ANSWERS, QUESTIONS
from dtsa_mpi.theory.claims import LATE_SLOPES

Row = dict[str, Any]  # by the heading of its column
Labelled = Sequence[tuple[Row, Record]]  # each run with the cells that name it
MOST_ROWS = 500
CHECKS = QUESTIONS | {"average": "Average kept"}  # true of a ledger too, and fits a column
SLOPES = ("mse_x", "mse_y", "weighted_mse", "consensus_x", "consensus_y")
LINKS = {
    "protocol": "Protocol",
    "loss_rate": "Share lost",
    "mean_burst": "Mean burst",
    "mean_delay": "Mean delay",
    "mean_staleness": "Mean staleness",
    "max_staleness": "Worst staleness",
}


class Table(NamedTuple):
    title: str
    note: str
    headings: list[str]
    rows: list[list[str]]


def cell(value: Any) -> str:
    if value is None or value != value:
        return "–"
    if isinstance(value, float):
        return f"{value:.3e}" if 0 < abs(value) < 1e-3 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else str(value)


def _outcome(result: Record) -> Iterator[Row]:
    summary, error = result.summary, error_of([result])
    checks = summary.get("checks", {})
    yield {
        "Status": summary["status"],
        "Steps": int(STEP.final(result)),
        error.label: error.final(result),
        CONSENSUS.label: CONSENSUS.final(result),
        **{heading: ANSWERS[checks[name]["state"]] for name, heading in CHECKS.items() if checks},
    }


def _settings(result: Record) -> Iterator[Row]:
    summary, steps = result.summary, result.summary["steps"]
    yield {
        **{key.capitalize(): summary[key] for key in ("problem", "method", "agents", "trials")},
        **{f"σ of {side}": summary[f"sigma_{side}"] for side in "WV"},
        **{f"{side} every": summary[f"every_{side}"] for side in "WV"},
        "α0": steps["alpha0"],
        "β0": steps["beta0"],
        "Offset": steps["offset"],
        "Decays": f"{steps['alpha_decay']:.3g}, {steps['beta_decay']:.3g}",
    }


def _given(result: Record) -> Iterator[Row]:
    if settings := result.summary.get("settings"):
        yield settings


def _findings(result: Record) -> Iterator[Row]:
    found = {
        TITLES.get(k, k): v for k, v in findings(result.summary).items() if k != "coefficients"
    }
    if found:
        yield {k: f"{v:.6g}" if isinstance(v, float) else v for k, v in found.items()}


def _coefficients(result: Record) -> Iterator[Row]:
    for name, value in result.summary.get("coefficients", {}).items():
        yield {"Column": name, "Coefficient": value}


def _theory(result: Record) -> Row:
    """Slopes through a blow-up would mean nothing."""
    return {} if result.summary["status"] == "diverged" else result.summary.get("theory", {})


def _slopes(result: Record) -> Iterator[Row]:
    if not (theory := _theory(result)):
        return
    predicted = theory["predicted_slopes"] or {}
    row = {"Window of k": "{:,} to {:,}".format(*theory["window"])}
    for name in SLOPES:
        if (slope := theory["slopes"].get(name)) is not None:
            expected = "" if predicted.get(name) is None else f" ({predicted[name]:.2f})"
            row[name] = f"{slope:.2f}{expected}".replace("-", "−")
    yield row


def _claims(result: Record) -> Iterator[Row]:
    if theory := _theory(result):
        bound = theory["lemma_bound"]
        yield {
            "β0 λ": theory["beta0_lambda"],
            "log₁₀ of the bound": bound["log10"],
            "log₁₀ measured": bound.get("measured_log10"),
            "Why no bound": bound["reason"],
            "Why no prediction": theory["no_prediction"],
        }


def _links(result: Record) -> Iterator[Row]:
    for side, statistics in result.summary.get("links", {}).items():
        yield {
            "Graph": side,
            **{heading: statistics[key] for key, heading in LINKS.items()},
            "Final imbalance": result.summary.get(f"imbalance_{side}"),
        }


def _table(
    title: str, note: str, rows_of: Callable[[Record], Iterator[Row]], runs: Labelled
) -> Table:
    rows = [label | row for label, result in runs for row in rows_of(result)]
    headings = list(dict.fromkeys(k for row in rows for k, v in row.items() if v is not None))
    if len(rows) > MOST_ROWS:
        note += f" These are the first {MOST_ROWS} of {len(rows):,} rows."
    cells = [[cell(row.get(heading)) for heading in headings] for row in rows[:MOST_ROWS]]
    return Table(title, note, headings, cells)


def tables(runs: Labelled) -> list[Table]:
    """Those that have rows. The first is the outcome."""
    late = ", ".join(f"{name} {Fraction(LATE_SLOPES[name]).limit_denominator()}" for name in SLOPES)
    slopes = (
        "Of log error against log k, with the exact prediction's over the same window in "
        "brackets. For the paper's method and decays, with additive noise and β0 λ > ½, they tend "
        f"as k grows to: {late.replace('-', '−')}."
    )
    claims = (
        "The paper's rate needs β0 λ ≥ 1/3. Lemma 4.1 bounds consensus_y + (β/α) consensus_x at "
        "the last step."
    )
    contents = [
        ("Outcome", "Errors are those of x plus those of y, at the last step.", _outcome),
        ("Settings", "", _settings),
        ("Findings", "", _findings),
        ("Problem, graphs and links", "A dash or a missing key is the default.", _given),
        ("Coefficients", "In the table's own units.", _coefficients),
        ("Fitted slopes", slopes, _slopes),
        ("The paper's conditions and bound", claims, _claims),
        ("Links", "Bursts, delays and staleness are in the graph's own rounds.", _links),
    ]
    return [table for content in contents if (table := _table(*content, runs)).rows]
