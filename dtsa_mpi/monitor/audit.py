"""What rank 0 makes of imperfect links: the ledger's books, and what became of the messages."""

from typing import Any

import numpy as np

from dtsa_mpi.arrays import Ints
from dtsa_mpi.engine.links.fate import TALLIES
from dtsa_mpi.engine.native.language import padded
from dtsa_mpi.engine.reading import Reading
from dtsa_mpi.planning.plan import Plan
from dtsa_mpi.planning.side import Side


def ledger_columns(plan: Plan, reading: Reading, scale: float) -> dict[str, float]:
    """The error of Σ z − Σ F = Σ z_0 − Σ_t G_t Σ g, and the mean square of F_ij + F_ji."""
    errors, columns = [], {}
    for side in plan.sides:
        unexplained = reading.received[:, side.span.first :][:, : padded(side.span.length)]
        books = reading.books[side.label]
        if side.exact:
            error = np.abs(unexplained - sum(book.inflow for book in books)).max()
            errors.append(error / plan.problem.agents / max([scale, *(b.largest for b in books)]))
        if side.ledger:
            pairs = sum(len(turn.links) for turn in side.turns) // 2 * plan.experiment.trials
            columns[f"imbalance_{side.label}"] = sum(b.imbalance for b in books) / max(1, pairs)
    return {"ledger_error": float(np.max(errors)), **columns}


def no_tally() -> Ints:
    return np.zeros(TALLIES, np.int64)


def link_statistics(side: Side, tally: Ints) -> dict[str, Any]:
    sent, lost, bursts, delays, staleness, worst = tally.tolist()
    return {
        "protocol": side.settings.protocol,
        "loss_rate": lost / sent if sent else None,
        "mean_burst": lost / bursts if bursts else None,
        "mean_delay": delays / (sent - lost) if sent > lost else None,
        "mean_staleness": staleness / sent if sent else None,
        "max_staleness": worst,
    }
