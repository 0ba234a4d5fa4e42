"""Graphs from the positions of their nodes and a radius."""

import re
from dataclasses import replace

import numpy as np

from dtsa_mpi.arrays import Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.links import named, within_radius
from dtsa_mpi.graphs.network import Network
from dtsa_mpi.inputs.cells import counts, is_id_heading, is_number, is_text, is_unnamed, to_float
from dtsa_mpi.inputs.labelled import has_header
from dtsa_mpi.inputs.rows import Row
from dtsa_mpi.inputs.sheets import Sheet

_AXIS = re.compile(
    r"(?<![a-z])([xyz]|lat|lon|lng|long|alt|latitude|longitude|altitude|"
    r"east(ing)?|north(ing)?|height|elevation|depth)(?![a-z])",
    re.IGNORECASE,
)


def from_positions(positions: Floats, radius: float, source: object) -> Network:
    if positions.ndim != 2 or positions.shape[1] > 3 or abs(positions).max() > 1e100:
        raise InputError(f"{source} must have a row a node, of one to three moderate coordinates")
    return within_radius(positions, radius)


def relinked(network: Network, radius: float | None, source: object) -> Network:
    if radius is None:
        return network
    if network.positions is None:
        raise InputError(f"{source} does not place every node, so a radius cannot link them")
    linked = from_positions(network.positions, radius, source)
    return replace(linked, names=network.names).noting("the radius replaces the graph's own links")


def read_positions(sheet: Sheet, radius: float) -> Network:
    """A row a node: its coordinates, and its name if it has one."""
    sheet.refuse_split_decimals()
    headed = is_text(sheet.cells[0, -1]) or has_header(sheet)
    header = tuple(sheet.cells[0]) if headed else sheet.commented_header() or ()
    if not headed and not any(map(_AXIS.search, header)):
        header = ()  # A remark, such as "sensor positions".
    body = sheet.below(1) if headed else sheet
    labels = _label_columns(header, body)
    axes = [k for k in range(body.width) if k not in labels]
    if not 1 <= len(axes) <= 3:
        raise body.refusal(0, "a position has one to three coordinates, after an optional name")
    if not labels and (doubt := sheet.doubt_about_count):
        raise doubt
    network = from_positions(np.column_stack([body.numbers(k) for k in axes]), radius, sheet.path)
    return named(network, list(body.cells[:, labels[-1]]) if labels else None, sheet.path)


def _label_columns(header: Row, body: Sheet) -> list[int]:
    """The columns that are no coordinates. The last names the nodes; others are an index."""
    first = list(body.cells[:, 0])
    labels = [
        k for k, word in enumerate(header) if is_id_heading(word) or (k == 0 and is_unnamed(word))
    ]
    if (
        not labels
        and not all(map(is_number, first))
        and all(is_text(c) or c.isdigit() for c in first)
    ):
        labels = [0]
    serial = all(map(str.isdigit, first)) and len(set(first)) == len(first)
    axes = [k for k, word in enumerate(header) if _AXIS.search(word) and k not in labels]
    if len(axes) > 1:
        labels = labels or ([0] if serial and axes[0] else [])
        doubtful = [k for k in range(body.width) if k not in (*labels, *axes)]
    else:
        serial = serial or counts([f"{to_float(cell):g}" for cell in first])
        doubtful = [0] if serial and not labels and body.width > 2 else []
    for column in doubtful:
        cause = "this column may be a coordinate or not; use a header such as 'id x y' or 'x y z'"
        raise body.refusal(0, f"{cause}, and no other columns", column + 1)
    return labels
