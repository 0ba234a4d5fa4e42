"""How every figure looks, and how it is saved."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from dtsa_mpi.results import files

WIDTH = 7.0  # inches: both columns of a journal's page
DPI = 160
# Okabe and Ito's palette, which colour-blind readers can tell apart, without its pale yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
MARKERS = "os^Dv<>"  # for print without colour
SETTINGS = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "legend.columnspacing": 1.4,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "figure.constrained_layout.h_pad": 0.06,
    "figure.constrained_layout.w_pad": 0.07,
    "savefig.dpi": DPI,
    # TrueType: publishers refuse the default, Type 3.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.style.context(["default", SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The page has such names in full.
        yield


class Plate(Figure):
    """Keeps its style when it is drawn or saved later, and shows itself in a notebook."""

    def draw(self, renderer: RendererBase) -> None:
        with styled():
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with styled():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        picture = BytesIO()
        self.savefig(picture, format="png", dpi=120)
        return picture.getvalue()


def panels(
    count: int, columns: int, height: float, width: float = WIDTH, **options: Any
) -> tuple[Figure, list[Axes]]:
    """`height` is one row's."""
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = Plate((width, rows * height + 0.4), layout="constrained")
    made = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for place in range(count, len(made)):
        made[place].remove()
        made[place - columns].tick_params(labelbottom=True)
    return figure, made[:count]


def save(figure: Figure, *paths: Path) -> None:
    with styled():
        figure.set_dpi(DPI)  # Letters have other widths at another resolution.
        # Laying out takes longer than drawing, so it is done once for all formats.
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
    for path in paths:
        with files.replacing(path, durable=False) as draft:
            figure.savefig(draft)


def literal(name: object, most: int = 40) -> str:
    """A user's text on one short line, with nothing that Matplotlib would read as mathematics."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    if len(text) > most:
        text = f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"
    return text.replace("$", r"\$")


def look(place: int, count: int) -> dict[str, Any]:
    """The colour and marker of one series among `count`."""
    if count <= len(COLOURS):
        return {"color": COLOURS[place], "marker": MARKERS[place]}
    return {"color": matplotlib.colormaps["viridis"](0.9 * place / (count - 1)), "marker": ""}


def legend(owner: Axes | Figure, entries: Sequence[tuple[Artist, str]], **options: Any) -> None:
    """Never over the data: a panel's goes above it, and a figure's below its panels."""
    if not entries:
        return
    handles, labels = zip(*entries, strict=True)
    if isinstance(owner, Figure):
        widths = [0.5 + 0.055 * len(label) for label in labels]  # inches
        room = owner.get_figwidth()
        fitting = len(labels) if sum(widths) < room else max(1, int(room / max(widths)))
        options = {"loc": "outside lower center", "ncols": fitting, **options}
    else:
        options = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), **options}
    # Matplotlib would drop a label that starts with an underscore.
    made = owner.legend(handles, ["."] * len(labels), **options)
    for text, label in zip(made.get_texts(), labels, strict=True):
        text.set_text(label)


def power(value: float, _: object = None) -> str:
    """1e-05 as 10⁻⁵, in plain letters: typesetting each tick would double a report's time."""
    digits, exponent = f"{value:.2e}".split("e")
    digits = digits.rstrip("0").rstrip(".")
    return ("" if digits == "1" else f"{digits}×") + "10" + str(int(exponent)).translate(_RAISED)


def log_ticks(axis: Axis) -> None:
    """Call it once the limits are known: a short range needs ticks between the powers of ten."""
    low, high = sorted(axis.get_view_interval())
    if high > 60 * low:
        axis.set_major_locator(LogLocator(numticks=8))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)) if high > 6 * low else MaxNLocator(4))
    plain = low >= 0.01 and high <= min(1000, 60 * low)
    axis.set_major_formatter(FuncFormatter((lambda value, _: f"{value:g}") if plain else power))
    axis.set_minor_locator(NullLocator())


def remark(axes: Axes, text: str) -> None:
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color="#555555")
