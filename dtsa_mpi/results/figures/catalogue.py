"""Which figures a report has, and their captions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from matplotlib.figure import Figure

from dtsa_mpi.results.figures import by_setting, run, trends
from dtsa_mpi.results.figures.curves import Series
from dtsa_mpi.results.figures.grid import Grid, Place
from dtsa_mpi.results.figures.heat_map import heat_map
from dtsa_mpi.results.figures.networks import Drawing, draw_networks
from dtsa_mpi.results.figures.pose_map import pose_map
from dtsa_mpi.results.figures.quantities import diverged, own_columns, period_of
from dtsa_mpi.results.figures.style import literal
from dtsa_mpi.results.record import Record
from dtsa_mpi.results.result import load_run

MOST_GRAPHS, MOST_MAPS = 9, 4
MEANS = "Errors are means over agents and trials; k = 0 and exact zeros are left out."
OUT_OF_PHASE = (
    "Some points end between two rounds, where the error is lower than just before one; to "
    "compare like with like, make iterations a multiple of every period."
)
COLUMNS = {
    "rmspbe": (
        "bellman",
        "Policy evaluation",
        "The root mean square projected Bellman error of the agents' mean weights.",
    )
}


class Entry(NamedTuple):
    name: str  # of its files
    title: str
    caption: str
    figure: Figure | None  # None if it does not apply


def _graphs(labelled: Sequence[tuple[list[str], Record]]) -> Entry:
    """Each distinct graph once, under the labels that all its runs have in common."""
    uses: dict[object, list[tuple[str, list[str], Record, int]]] = {}
    for labels, result in labelled:
        for side, topology in result.topologies.items():
            for turn, network in enumerate(topology.networks):
                weights = network.weights
                parts = (weights.data, weights.indices, weights.indptr)
                key = hash((turn, len(topology.networks), *(part.tobytes() for part in parts)))
                uses.setdefault(key, []).append((side, labels, result, turn))
    drawings = []
    for users in list(uses.values())[:MOST_GRAPHS]:
        side, labels, result, turn = users[0]
        networks, spectrum = result.topologies[side]
        sides = " and ".join(sorted({user[0] for user in users}, reverse=True))
        sigma = f"σ {'=' if spectrum.exact else '≈'} {round(spectrum.sigma, 9):.4g}"
        which = f"{turn + 1} of {len(networks)}, joint " * (len(networks) > 1)
        common = [literal(text, 34) for text in labels if all(text in user[1] for user in users)]
        drawings.append(Drawing("\n".join([*common, f"{sides}: {which}{sigma}"]), networks[turn]))
    caption = (
        "W mixes x and V mixes y. A link is wider for a larger weight, and arrows point from the "
        "sender. A large graph appears as its matrix, darker where links are denser."
    )
    if len(uses) > MOST_GRAPHS:
        caption += f" These are the first {MOST_GRAPHS} of {len(uses):,} graphs."
    return Entry("graphs", "Graphs", caption, draw_networks(drawings))


def _cost(series: Series, which: str = "") -> Entry:
    caption = "Bytes are all that the agents of one trial send each other, on W and V."
    return Entry("cost", "Error against bytes and time", f"{caption} {which}", run.cost(series))


def _ledger(series: Series, which: str = "") -> Entry:
    caption = "What the two ends of a link disagree on. The ledger repays it, so it should shrink."
    return Entry("ledger", "Ledger imbalance", f"{caption} {which}", run.ledger(series))


def _along_first_key(grid: Grid, through: Place) -> tuple[Series, str]:
    held = "".join(f"; {setting}" for setting in grid.settings(through, grid.others(0)))
    return grid.series(0, through), f"A curve for each {grid.keys[0].name}{held}."


def _maps(labelled: Sequence[tuple[str, Record]]) -> Iterator[Entry]:
    for number, (label, result) in enumerate(labelled[:MOST_MAPS], 1):
        if result.folder and not result.state and "poses" in result.summary:
            result = load_run(result.folder)  # No other figure needs the state.
        caption = f"The poses and measurements of {label}, in the units of the g2o file."
        yield Entry("map" if number == 1 else f"map-{number}", "Map", caption, pose_map(result))


def of_runs(labelled: Sequence[tuple[str, Record]]) -> Iterator[Entry]:
    alone = len(labelled) == 1
    series = [("Agents", labelled[0][1])] if alone else labelled
    yield Entry("convergence", "Error and consensus", MEANS, run.convergence(series))
    for number, quantity in enumerate(own_columns([result for _, result in labelled]), 1):
        plain = f"column-{number}", quantity.columns[0], "A column that the problem adds."
        yield Entry(*COLUMNS.get(quantity.columns[0], plain), run.column(series, quantity))
    yield from _maps(labelled)
    yield _cost(series)
    yield _ledger(series)
    yield _graphs([([] if alone else [label], result) for label, result in labelled])


def of_sweep(grid: Grid) -> Iterator[Entry]:
    base = "; ".join(grid.settings(grid.base, grid.others()))
    held = f"Keys that do not vary are held at: {base}." * (len(grid.keys) > 1)
    caption = f"Both errors are those of x plus those of y. {MEANS} {held}"
    yield Entry("settings", "Curves by setting", caption, by_setting.key_by_key(grid))
    yield Entry("points", "Every point's curve", MEANS, by_setting.every_point(grid))
    caption = "Every point's last row, on a logarithmic scale of colour. Darker is smaller."
    if any(r.history["k"][-1] % period_of(r) for r in grid.results.values() if not diverged(r)):
        caption += f" {OUT_OF_PHASE}"
        held += f" {OUT_OF_PHASE}"
    yield Entry("heat-map", "Heat map", caption, heat_map(grid))
    bars = f"Bars span ±2 standard errors, and points that diverged are left out. {held}"
    yield Entry("final-error", "Final error", bars, trends.against_numbers(grid))
    caption = (
        "The paper bounds the consensus error by a multiple of 1/(1 − σ)². Solid lines are "
        f"least-squares fits, and the dashed one has slope 2 from the leftmost point. Points "
        f"that stopped at different steps are shown at the last row that they share. {bars}"
    )
    yield Entry("spectral-gap", "Consensus against σ", caption, trends.against_gap(grid))
    yield from _maps([(base, grid.results[grid.base])])
    yield _cost(*_along_first_key(grid, grid.base))
    imperfect = (place for place, result in grid.results.items() if run.has_ledger(result))
    yield _ledger(*_along_first_key(grid, next(imperfect, grid.base)))
    labelled = [(grid.settings(place, grid.others()), r) for place, r in grid.results.items()]
    yield _graphs(labelled)
