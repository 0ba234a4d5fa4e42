"""A matrix in a sheet: telling its numbers from a header row and an index column."""

from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.inputs.cells import (
    INTEGER,
    counts,
    is_id_heading,
    is_number,
    is_text,
    is_unnamed,
    to_float,
)
from dtsa_mpi.inputs.sheets import Sheet
from dtsa_mpi.inputs.text import notice, quoted


class Labelled(NamedTuple):
    values: Floats  # as a format other than text holds them: unchecked, and perhaps sparse
    rows: list[str] | None
    columns: list[str] | None


def labelled_matrix(sheet: Sheet, *, square: bool = False) -> Labelled:
    """The sheet's numbers and their labels. Knowing that it is `square` settles some doubts."""
    header = list(sheet.cells[0]) if has_header(sheet, square) else None
    body = sheet.below(1) if header else sheet
    start = int(_has_index(body, header, square))
    values = np.column_stack([body.numbers(column) for column in range(start, body.width)])
    sheet.refuse_split_decimals()
    rows, columns = list(body.cells[:, 0]) if start else None, header[start:] if header else None
    if (
        rows
        and header
        and not square
        and _are_ids(header[0], rows)
        and set(rows) != set(header[1:])
    ):
        order = _numeric_order(body)
        values, rows = values[order], [rows[k] for k in order]
    return Labelled(values, rows, columns)


def _are_ids(heading: str, cells: list[str]) -> bool:
    return is_id_heading(heading) and all(map(INTEGER.fullmatch, cells))


def _numeric_order(body: Sheet) -> list[int]:
    """Rows go by their ids, as a graph's nodes do."""
    row_of: dict[int, int] = {}
    for row, cell in enumerate(body.cells[:, 0]):
        if row_of.setdefault(int(cell), row) != row:
            raise body.refusal(row, f"the id {quoted(cell)} has two rows; give it one")
    return [row_of[number] for number in sorted(row_of)]


def has_header(sheet: Sheet, square: bool = False) -> bool:
    corner, *rest = sheet.cells[0]
    index = list(sheet.cells[1:, 0])
    if all(map(is_text, rest)) and (is_text(corner) or (rest and is_unnamed(corner))):
        return True
    if not index:
        return False
    if rest and is_unnamed(corner):
        numbered = counts(rest, [0]) and (len(rest) > 1 or counts(index, [0]))
        return numbered or sorted(rest) == sorted(index) or all(map(is_text, index))
    if rest and is_text(corner):
        return all(map(is_number, index)) and (rest == index or counts(rest, [0]))
    if square:
        return len(sheet) == sheet.width + 1 and _are_node_numbers(sheet.cells)
    return counts([corner, *rest], [0]) and _is_numbered_header(sheet)


def _are_node_numbers(cells: Array) -> bool:
    """Whether a spare first row numbers the nodes of the square under it."""
    top = list(cells[0])
    distinct = all(map(INTEGER.fullmatch, top)) and len(set(top)) == len(top)
    return counts(top) or (distinct and not any(map(to_float, cells[1:].diagonal())))


def _is_numbered_header(sheet: Sheet) -> bool:
    """Whether a first row 0, 1, 2, ... is the header that pandas writes by default."""
    whole = np.array([[bool(INTEGER.fullmatch(cell)) for cell in row] for row in sheet.cells[1:]])
    if (whole.any(axis=0) != whole.all(axis=0)).any():
        return False  # pandas spells a whole column one way.
    is_square = len(sheet) == sheet.width
    if whole.any() and (sheet.width == 1 or (is_square and sheet.width == 2)):
        return False
    if whole.any() or is_square or sheet.width == 1:
        raise sheet.refusal(
            0,
            "this row counts from 0, so it may be data or a pandas header; if it is data "
            "write its first cell as 0.0, and otherwise delete it",
        )
    notice("%s, line %d: read as a pandas header, not as data", sheet.path, sheet.lines[0])
    return True


def _has_index(body: Sheet, header: list[str] | None, square: bool) -> bool:
    first = list(body.cells[:, 0])
    if body.width == 1:
        return False
    if all(map(is_text, first)) or (header and is_unnamed(header[0])):
        return True
    if square:
        return body.width == len(body) + 1 and (
            header is not None or _are_node_numbers(body.cells.T)
        )
    if header and is_number(header[1]):
        return is_text(header[0])
    if header and (is_id_heading(header[0]) or header[0].lower() in ("i", "row")):
        return counts(first) or _are_ids(header[0], first)  # `i` and `row` may also head data.
    all_decimal = not any(map(INTEGER.fullmatch, body.cells[:, 1:].flat))
    if len(body) > 2 and len(body) != body.width and counts(first) and all_decimal:
        raise body.refusal(
            0,
            "this column counts the rows, so it may be data or an index; if it is data write "
            f"this cell as {first[0]}.0, and otherwise delete the column",
            1,
        )
    return False
