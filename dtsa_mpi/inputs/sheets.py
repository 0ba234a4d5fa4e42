"""Delimited text as a rectangle of cells that remember their lines.

Matrices, tables and edge lists all pass through here, so they accept the same spellings.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.cells import (
    COMMA_DECIMAL,
    counts,
    is_number,
    is_text,
    lookalikes,
    to_float,
)
from dtsa_mpi.inputs.rows import Row, comments_in, split_rows, split_spaced
from dtsa_mpi.inputs.text import notice, quoted, read_text

_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_EMPTY_CELLS = re.compile(r'[" ]*+[,;|\t][,;|\t" ]*')
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}
_MOST_TITLES = 20


@dataclass(frozen=True)
class Sheet:
    path: Path
    cells: Array  # (rows, columns) of str
    lines: Array  # the line of the file that each row starts on
    separator: str
    comments: dict[int, str]  # by line, without their marks
    gap: int | None = None  # the line of the first row of empty cells between two others

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def width(self) -> int:
        return int(self.cells.shape[1])

    def below(self, rows: int) -> "Sheet":
        if rows >= len(self):
            raise self.refusal(-1, "there are no rows of data under this heading")
        return replace(self, cells=self.cells[rows:], lines=self.lines[rows:])

    @property
    def comments_above(self) -> list[str]:
        return [comment for line, comment in self.comments.items() if line < self.lines[0]]

    def commented_header(self) -> Row | None:
        """The names in the last comment above the data, where numpy.savetxt puts them."""
        if not (above := self.comments_above):
            return None
        last = above[-1]
        names = split_spaced(last) if self.separator == " " else last.split(self.separator)
        return tuple(name.strip() for name in names) if len(names) == self.width else None

    def refusal(self, row: int | np.intp, cause: str, column: object = None) -> InputError:
        place = "" if column is None else f", column {column}"
        return InputError(f"{self.path}, line {self.lines[row]}{place}: {cause}")

    @property
    def doubt_about_count(self) -> InputError | None:
        """For a sheet whose rows are agents with no labels."""
        if self.gap is None:
            return None
        return InputError(
            f"{self.path}, line {self.gap}: this row of empty cells may be an agent whose values "
            "are missing; fill it or remove it"
        )

    def numbers(self, column: int, name: str | None = None, *, gaps: bool = False) -> Floats:
        """One column's values. With `gaps`, an empty cell is NaN instead of a refusal."""
        cells = self.cells[:, column]
        label = column + 1 if name is None else quoted(name)
        values = np.fromiter(map(to_float, cells), np.float64, len(cells))
        for row in np.flatnonzero(~np.isfinite(values)):
            if cells[row]:
                cause = f"{quoted(cells[row])} is not a finite number; write a plain one, as 1234.5"
                raise self.refusal(row, cause, label)
            if not gaps:
                raise self.refusal(row, "the cell is empty; fill it or remove the row", label)
        if self.comma_decimals:
            self._require_one_decimal_mark(cells, label)
        return values

    def require_distinct(self, names: Iterable[str]) -> None:
        if pair := lookalikes(names):
            rows = np.flatnonzero((self.cells == pair[1]).any(axis=1))
            raise self.refusal(
                rows[0] if len(rows) else 0,
                f"{quoted(pair[1])} may be a misspelling of {quoted(pair[0])}; "
                "spell them alike, or rename one if they differ",
            )

    def refuse_split_decimals(self, *, expected: bool = False) -> None:
        """One column of decimal commas looks like two of integers, but for a heading or a zero."""
        if self.separator != "," or self.width != 2:
            return
        if not all(COMMA_DECIMAL.fullmatch(",".join(row)) for row in self.cells):
            return
        headed = self.lines[0] > 1 and not self.comments_above
        for row, (whole, part) in enumerate(self.cells):
            if expected or headed or whole == "-0" or (part.startswith("0") and len(part) > 1):
                cause = f"'{whole},{part}' may be one number or two; write decimals with a point"
                raise self.refusal(row, f"{cause}, and two numbers as {whole}.0,{part}.0")

    @cached_property
    def comma_decimals(self) -> list[str]:
        return [cell for cell in self.cells.flat if "," in cell and COMMA_DECIMAL.fullmatch(cell)]

    @cached_property
    def _commas_may_group(self) -> bool:
        return self.separator != ";" and all(map(_THOUSANDS.fullmatch, self.comma_decimals))

    def _require_one_decimal_mark(self, cells: Array, label: object) -> None:
        for row, cell in enumerate(cells):
            if "," in cell and self._commas_may_group:
                cause = f"the comma in {quoted(cell)} may mark decimals or thousands"
            elif "." in cell:
                cause = f"{quoted(cell)} has a point but {quoted(self.comma_decimals[0])} a comma"
            else:
                continue
            raise self.refusal(row, f"{cause}; write numbers as 1234.5 throughout", label)


def read_sheet(path: Path) -> Sheet:
    """The file's rows, without comments, empty rows, empty margins and titles."""
    text = read_text(path).split("\n")
    if text[0].lower().startswith("%%matrixmarket"):
        raise InputError(f"{path} is a Matrix Market file; end its name in .mtx")
    comments = comments_in(text)
    separator, lines, rows = split_rows(path, text, comments)
    if not rows:
        raise InputError(f"{path} holds no data: it is empty or has only comments")
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    first = _count_titles(rows, width)
    for top in (first, first - 1):  # R writes no heading above its row names.
        index = [row[0] for row in rows[top + 1 :]]
        if top >= 0 and len(rows[top]) == width - 1 > 1 and len(index) > 1 and counts(index):
            rows[top], first = ("", *rows[top]), top
            break
    for line in lines[:first]:
        notice("%s, line %d: skipped %s as a title", path, line, quoted(text[line - 1]))
    _mention_commented_rows(path, text, comments, lines[first], separator, width)
    cells = _rectangle(path, rows[first:], lines[first:], width)
    between = np.setdiff1d(np.arange(lines[first], lines[-1]), lines, assume_unique=True).tolist()
    gap = next((k for k in between if _EMPTY_CELLS.fullmatch(text[k - 1])), None)
    sheet = Sheet(path, cells, np.array(lines[first:]), separator, comments, gap)
    last = cells[-1, 0]
    if last.lower().rstrip(":") in _SUMMARIES and last not in cells[:-1]:
        raise sheet.refusal(-1, f"the row {quoted(last)} looks like a summary, not data; remove it")
    return sheet


def _mention_commented_rows(
    path: Path, text: list[str], comments: Iterable[int], start: int, separator: str, width: int
) -> None:
    """A row whose first label starts with a comment's mark must not vanish unannounced."""
    rows = [
        k
        for k in comments
        if k > start and text[k - 1][1:2].strip() and text[k - 1].count(separator) == width - 1
    ]
    if rows:
        notice("%s, line %d: skipped %d rows that start with # or %%", path, rows[0], len(rows))


def _count_titles(rows: list[Row], width: int) -> int:
    """How many leading rows are prose: words that do not fill the columns under them."""
    for count, row in enumerate(rows[: min(_MOST_TITLES, len(rows) - 1)]):
        filled = [cell for cell in row if cell]
        alone = len(filled) == 1 and sum(map(bool, rows[-1])) > 1 and bool(row[0])
        misfit = len(row) != width != len(filled) and not all(map(is_number, filled[1:]))
        if not (is_text(row[0]) and (alone or misfit)):
            return count
        if any(cell in later[:2] for later in rows[count + 1 :] for cell in filled[:2]):
            return count  # It names what later rows name, so it is data.
    return min(_MOST_TITLES, len(rows) - 1)


def _rectangle(path: Path, rows: list[Row], lines: list[int], width: int) -> Array:
    # Some writers end each row, or only the rows of data, with a separator.
    ends = [row for row in rows if len(row) == width] or rows
    while width > 1 and not any(row[width - 1 : width] > ("",) for row in ends):
        width -= 1
    for line, row in zip(lines, rows, strict=True):
        if len(row) != width and (len(row) < width or any(row[width:])):
            raise InputError(
                f"{path}, line {line}: this row has {len(row)} cells and others have {width}; "
                "give every row the same columns and separator, quote a name that holds the "
                "separator, and start a remark with #"
            )
    cells = np.array([row[:width] for row in rows], dtype=object)
    margin = next(column for column in range(width) if any(cells[:, column]))
    return cells[:, margin:]
