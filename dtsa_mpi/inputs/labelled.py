"""A matrix in a sheet: telling its numbers from a header row and an index column."""

from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Floats
from dtsa_mpi.inputs.cells import COMMA_DECIMAL, INTEGER, counts, is_number, is_text, is_unnamed
from dtsa_mpi.inputs.sheets import Sheet
from dtsa_mpi.inputs.text import notice

_INDEX_HEADINGS = {"index", "id", "agent", "node", "row", "i", "name"}


class Labelled(NamedTuple):
    values: Floats
    rows: list[str] | None
    columns: list[str] | None


def labelled_matrix(sheet: Sheet, *, square: bool = False) -> Labelled:
    """The sheet's numbers and their labels. Knowing that it is `square` settles some doubts."""
    header = list(sheet.cells[0]) if _has_header(sheet, square) else None
    body = sheet.below(1) if header else sheet
    start = int(_has_index(body, header, square))
    values = np.column_stack([body.numbers(column) for column in range(start, body.width)])
    if header is None and sheet.separator == "," and sheet.width == 2:
        _refuse_split_decimals(sheet)
    rows = list(body.cells[:, 0]) if start else None
    return Labelled(values, rows, header[start:] if header else None)


def _has_header(sheet: Sheet, square: bool) -> bool:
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
    return counts([corner, *rest], [0]) and _is_numbered_header(sheet, square)


def _is_numbered_header(sheet: Sheet, square: bool) -> bool:
    """Whether a first row 0, 1, 2, ... is the header that pandas writes by default."""
    if square:
        return len(sheet) == sheet.width + 1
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
        return body.width == len(body) + 1 and (header is not None or counts(first))
    if header and (header[0].lower() in _INDEX_HEADINGS or is_number(header[1])):
        return is_text(header[0]) and (counts(first) or is_number(header[1]))
    all_decimal = not any(map(INTEGER.fullmatch, body.cells[:, 1:].flat))
    if len(body) > 2 and len(body) != body.width and counts(first) and all_decimal:
        raise body.refusal(
            0,
            "this column counts the rows, so it may be data or an index; if it is data write "
            f"this cell as {first[0]}.0, and otherwise delete the column",
            1,
        )
    return False


def _refuse_split_decimals(sheet: Sheet) -> None:
    """One column of decimal commas looks like two of integers, but for a heading or a zero."""
    if not all(COMMA_DECIMAL.fullmatch(",".join(row)) for row in sheet.cells):
        return
    headed = sheet.lines[0] > 1 and not sheet.comments
    for row, (whole, part) in enumerate(sheet.cells):
        if headed or whole == "-0" or (part.startswith("0") and len(part) > 1):
            cause = f"'{whole},{part}' may be one number or two; write decimals with a point"
            raise sheet.refusal(row, cause)
