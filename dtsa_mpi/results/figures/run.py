"""Curves of one run, or of a few side by side."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from dtsa_mpi.results.figures import curves
from dtsa_mpi.results.figures import quantities as q
from dtsa_mpi.results.figures.quantities import Quantity
from dtsa_mpi.results.figures.style import WIDTH, legend, panels, styled
from dtsa_mpi.results.record import Record

Panel = tuple[str, Quantity, Quantity]  # its title, and what is drawn against what
LEDGER = [
    (
        f"Ledger of {side}",
        Quantity(r"Mean of $\Vert F_{ij} + F_{ji} \Vert^2$", (f"imbalance_{side}",)),
    )
    for side in "WV"
]


@styled()
def _figure(
    series: curves.Series, wanted: Sequence[Panel], columns: int, sharey: bool = False
) -> Figure:
    width = WIDTH if len(wanted) > 1 else 0.65 * WIDTH
    figure, made = panels(len(wanted), columns, 2.4, width, sharey=sharey)
    for axes, (title, quantity, against) in zip(made, wanted, strict=True):
        curves.draw(axes, series, quantity, against)
        axes.set_title(title)
        if sharey and axes is not made[0]:
            axes.set_ylabel("")
    curves.finish(made)
    labels = [label for label, _ in series]
    entries = curves.names(labels, most=64) + curves.overlays(made)
    figure.set_figheight(figure.get_figheight() + 0.08 * max(0, len(entries) - 4))
    legend(figure, entries if len(entries) > 1 else [])
    return figure


def _runs(series: curves.Series) -> list[Record]:
    return [run for _, run in series if run]


def convergence(series: curves.Series) -> Figure:
    runs = _runs(series)
    titled = [
        *zip(("Error of $x$ (fast)", "Error of $y$ (slow)"), q.ERRORS, strict=True),
        *zip(("Consensus of $x$", "Consensus of $y$"), q.CONSENSUSES, strict=True),
        ("Residual", q.RESIDUAL),
    ]
    wanted = [(title, what, q.STEP) for title, what in titled if what.known(runs)]
    return _figure(series, wanted, 3 if len(wanted) == 3 else 2)


def overview(result: Record) -> Figure:
    """Error and consensus against k."""
    return convergence([("Agents", result)])


def cost(series: curves.Series) -> Figure:
    runs = _runs(series)
    spent = [what for what in (q.BYTES, q.SECONDS, q.MODELLED_SECONDS) if what.known(runs)]
    spent = [what for what in spent if any(what.final(run) > 0 for run in runs)] or [q.SECONDS]
    return _figure(series, [("", q.error_of(runs), what) for what in spent], 3, sharey=True)


def has_ledger(result: Record) -> bool:
    return any(what.known([result]) for _, what in LEDGER)


def ledger(series: curves.Series) -> Figure | None:
    wanted = [(title, what, q.STEP) for title, what in LEDGER if what.known(_runs(series))]
    return _figure(series, wanted, 2) if wanted else None


def column(series: curves.Series, quantity: Quantity) -> Figure:
    return _figure(series, [("", quantity, q.STEP)], 1)
