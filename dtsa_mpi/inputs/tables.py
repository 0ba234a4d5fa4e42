"""Tables with named columns."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.cells import counts, is_number, is_text, is_unnamed
from dtsa_mpi.inputs.rows import Row
from dtsa_mpi.inputs.sheets import Sheet, read_sheet
from dtsa_mpi.inputs.text import listed, quoted, suggestion
from dtsa_mpi.limits import require_memory

TRUTHS = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True)
class Table:
    """A column is checked when it is asked for, so an unused one may hold anything."""

    sheet: Sheet
    columns: dict[str, int]

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def __len__(self) -> int:
        return len(self.sheet)

    def numbers(self, name: str) -> Floats:
        cells = self.sheet.cells[:, (column := self._column(name))]
        if all(cell.lower() in TRUTHS for cell in cells):
            return np.array([TRUTHS[cell.lower()] for cell in cells])
        return self.sheet.numbers(column, name)

    def labels(self, name: str) -> Array:
        cells = self.sheet.cells[:, self._column(name)]
        for row in np.flatnonzero(cells == ""):
            raise self.sheet.refusal(row, "the cell is empty; give it a label", quoted(name))
        self.sheet.require_distinct(dict.fromkeys(cells))
        size = 4 * len(cells) * max(map(len, cells))
        require_memory(size, f"column {quoted(name)} of {self.sheet.path}", "shorten its labels")
        return cells.astype(str)

    def _column(self, name: str) -> int:
        if name not in self.columns:
            raise InputError(
                f"{self.sheet.path} has no column {quoted(name)}; {suggestion(name, self.columns)}"
                f"its columns are {listed(self.columns, 20)}"
            )
        return self.columns[name]


def read_table(path: Path) -> Table:
    sheet = read_sheet(path)
    first = tuple(sheet.cells[0])
    commented = sheet.commented_header()
    if commented and not all(is_text(cell) for cell in first if cell) and _are_names(commented):
        header, body = commented, sheet
    elif _are_names(first) or counts([cell for cell in first if cell], [0]):
        header, body = first, sheet.below(1)
    else:
        raise sheet.refusal(0, "this row names no columns; add a first row of names")
    columns: dict[str, int] = {}
    for column, name in enumerate(header):
        if name in columns:
            raise sheet.refusal(0, f"two columns are named {quoted(name)}; rename one")
        if not is_unnamed(name):
            columns[name] = column
        elif columns and any(body.cells[:, column]):
            raise sheet.refusal(0, "this column has no name; name it or remove it", column + 1)
    return Table(body, columns)


def _are_names(cells: Row) -> bool:
    """A year may name a column, but a fraction is data."""
    return any(map(is_text, cells)) and all(cell.isdigit() for cell in cells if is_number(cell))
