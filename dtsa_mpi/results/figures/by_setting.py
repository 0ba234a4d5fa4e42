"""A sweep's curves."""

from matplotlib.figure import Figure

from dtsa_mpi.results.figures import curves
from dtsa_mpi.results.figures.grid import Grid
from dtsa_mpi.results.figures.quantities import error_of, headlines
from dtsa_mpi.results.figures.style import WIDTH, legend, literal, panels, styled

MOST_PANELS = 16
ABOVE = "outside upper center"


@styled()
def key_by_key(grid: Grid) -> Figure:
    """A column for each key, which varies while the others stay at the grid's base."""
    quantities, count = headlines(list(grid.results.values())), len(grid.keys)
    if count == 1:
        figure, made = panels(len(quantities), 3, 2.7)
    else:
        width = WIDTH * max(1, count / 4)
        figure, made = panels(count * len(quantities), count, 2.3, width, sharex=True, sharey="row")
    for place, axes in enumerate(made):
        curves.draw(axes, grid.series(place % count, grid.base), quantities[place // count])
        if count > 1:
            axes.label_outer()
    curves.finish(made)
    if count == 1:
        key = grid.keys[0]
        legend(figure, curves.names(key.labels), title=literal(key.name), loc=ABOVE)
    else:
        for axes, key in zip(made, grid.keys, strict=False):
            most = max(18, 66 // count)
            entries = curves.names(key.labels, most)
            paired = len(entries) > 3 and max(map(len, key.labels)) <= 5
            legend(axes, entries, title=literal(key.name, most + 6), ncols=1 + paired)
    legend(figure, curves.overlays(made))
    return figure


@styled()
def every_point(grid: Grid) -> Figure | None:
    """A colour for each value of the first key, and a panel for each setting of the others."""
    places = sorted({(0, *place[1:]) for place in grid.results})
    if not 1 < len(places) <= MOST_PANELS:
        return None
    last = len(grid.keys[-1].values)
    if len(grid.keys) == 3 and last < len(grid.keys[1].values) <= 4:
        places.sort(key=lambda place: place[::-1])
        last = len(grid.keys[1].values)
    columns = last if last <= 4 and len(places) <= 4 * last else 4
    figure, made = panels(len(places), columns, 2.1, sharex=True, sharey=True)
    error = error_of(list(grid.results.values()))
    for number, (axes, place) in enumerate(zip(made, places, strict=True)):
        curves.draw(axes, grid.series(0, place), error)
        settings = grid.settings(place, grid.others(0))
        axes.set_title("\n".join(literal(text, 100 // columns) for text in settings), size=8)
        if number % columns:
            axes.set_ylabel("")
        if number + columns < len(places):
            axes.set_xlabel("")
    curves.finish(made)
    key = grid.keys[0]
    legend(figure, curves.names(key.labels), title=literal(key.name), loc=ABOVE)
    legend(figure, curves.overlays(made))
    figure.set_figheight(figure.get_figheight() + 0.4)
    return figure
