"""How a cell of a text file is spelt: as a number, as a missing value, or as text."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

COMMA_DECIMAL = re.compile(r"[-+−]?\d*,\d+(?:[eE][-+]?\d+)?")
INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NV|[A-Z/0]+[!?])")
NODE_NOUN = "(?:node|vertex|agent|city|site|router|sensor|station|robot|id|nid|name|label)"
_STARTS_AS_NUMBER = re.compile(r"[-+−]\d|[-+−]?\d*[.,]\d")
_MISSING = {"", "na", "n/a", "nan", "none", "null", "-", "?", "inf", "-inf", "+inf", "infinity"}


def to_float(cell: str) -> float:
    """The cell's value with either decimal mark; NaN if it has none."""
    if "_" in cell:  # Python alone reads 1_000 as a number.
        return math.nan
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def is_number(cell: str) -> bool:
    return math.isfinite(to_float(cell))


def is_text(cell: str) -> bool:
    """Whether the cell could be a name: a word, not a number or a stand-in for one."""
    return (
        cell.lower() not in _MISSING
        and math.isnan(to_float(cell))
        and not SPREADSHEET_ERROR.match(cell)
        and not _STARTS_AS_NUMBER.match(cell)
        and any(character.isalpha() for character in cell)
    )


def counts(cells: Sequence[str], starts: Sequence[int] = (0, 1)) -> bool:
    """Whether the cells read 0, 1, 2, ... or 1, 2, 3, ..., as an index does."""
    return any(all(cell == str(k) for k, cell in enumerate(cells, start)) for start in starts)


def lookalikes(names: Iterable[str]) -> tuple[str, str] | None:
    """Two words that differ only in case, width or a closing stop. `a` and `A` may be meant."""
    seen: dict[str, str] = {}
    for name in names:
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if len(key) > 2 and seen.setdefault(key, name) != name:
            return seen[key], name
    return None


def plain(heading: str) -> str:
    """The heading's letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", heading[:40].lower())


def is_id_heading(heading: str) -> bool:
    """Whether the heading says that its column tells the rows apart."""
    return re.fullmatch(rf"(?:{NODE_NOUN}|index|edge|link)+", plain(heading)) is not None


def is_unnamed(heading: str) -> bool:
    """Whether this is how pandas or R heads an index column."""
    return re.fullmatch(r"|Unnamed: 0(\.\d+)?", heading) is not None
