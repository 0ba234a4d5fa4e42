"""What rank 0 makes of imperfect links: the ledger's books, and what became of the messages."""

from typing import Any

import numpy as np

from dtsa_mpi.arrays import Array, Ints
from dtsa_mpi.engine.links.fate import TALLIES
from dtsa_mpi.engine.native.language import padded
from dtsa_mpi.engine.share import Books, Reading
from dtsa_mpi.planning.plan import Plan
from dtsa_mpi.planning.side import Side


def _imbalance(books: list[Books]) -> float:
    """Σ ‖F_ij + F_ji‖² over one graph's links."""
    order = np.argsort(np.concatenate([book.border for book in books]))
    ends = np.concatenate([book.border_inflow for book in books])[order]
    unpaid = ends[0::2] + ends[1::2]
    return float(np.vdot(unpaid, unpaid)) + sum(book.imbalance for book in books)


def ledger_columns(plan: Plan, readings: list[Reading], scale: float) -> dict[str, float]:
    """The error of Σ z − Σ F = Σ z_0 − Σ_t G_t Σ g, and the mean square of F_ij + F_ji."""
    received = np.sum([reading.received for reading in readings if reading.received is not None], 0)
    errors, columns = [], {}
    for side in plan.sides:
        unexplained = received[:, side.span.first :][:, : padded(side.span.length)]
        by_graph = [
            list(books) for books in zip(*(r.books[side.label] for r in readings), strict=True)
        ]
        books = [book for graph in by_graph for book in graph]
        if side.exact:
            error = np.abs(unexplained - sum(book.inflow for book in books)).max()
            errors.append(error / plan.problem.agents / max([scale, *(b.largest for b in books)]))
        if side.ledger:
            pairs = sum(len(turn.links) for turn in side.turns) // 2 * plan.experiment.trials
            columns[f"imbalance_{side.label}"] = sum(map(_imbalance, by_graph)) / max(1, pairs)
    return {"ledger_error": float(np.max(errors)), **columns}


def no_tally() -> Ints:
    return np.zeros(TALLIES, np.int64)


def add_tallies(tallies: list[Array]) -> Ints:
    """Every entry is a count, except the last: the worst staleness."""
    stacked = np.vstack(tallies)
    return np.append(stacked[:, :-1].sum(0), stacked[:, -1].max())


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
