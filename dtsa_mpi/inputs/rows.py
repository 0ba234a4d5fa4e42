"""Splitting lines of text into cells: separators, quotes and comments."""

import csv
import re
from collections.abc import Container, Iterator
from pathlib import Path

from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.cells import COMMA_DECIMAL, SPREADSHEET_ERROR

Row = tuple[str, ...]

_QUOTED = re.compile(r'"[^"]*"')
_SPACED_CELL = re.compile(r'"([^"]*)"|(\S+)')
# A spreadsheet saves a comment as a row: perhaps quoted, and padded with separators.
_QUOTED_COMMENT = re.compile(r'"[#%] [^"]*"[,;|\s]*')
_DICTIONARY = re.compile(r"[^{]*[,;|\s](\{[^{}:]*: .*\})")


def split_rows(
    path: Path, text: list[str], comments: Container[int]
) -> tuple[str, list[int], list[Row]]:
    """The separator, and the line numbers and cells of the rows that hold anything."""
    kept = [k for k, line in enumerate(text, 1) if line.strip() and k not in comments]
    text = [_with_dictionary_quoted(line) if "{" in line else line for line in text]
    separator = _separator([text[k - 1] for k in kept[:100]])
    lines, rows = [], []
    for line, row in _rows(path, text, kept, separator):
        if any(row):
            lines.append(line)
            rows.append(row)
    return separator, lines, rows


def comments_in(text: list[str]) -> dict[int, str]:
    """By line, without their marks."""
    marked = ((k, line) for k, line in enumerate(text, 1) if "#" in line or "%" in line)
    return {k: _comment_text(line) for k, line in marked if _is_comment(line)}


def _is_comment(line: str) -> bool:
    line = line.lstrip()
    if line.startswith('"'):
        return bool(_QUOTED_COMMENT.fullmatch(line))
    return line.startswith(("#", "%")) and not SPREADSHEET_ERROR.match(line)


def _comment_text(line: str) -> str:
    line = line.rstrip(",;| \t").lstrip()
    return (line[1:-1] if line.startswith('"') else line).lstrip("#%").strip()


def _with_dictionary_quoted(line: str) -> str:
    """networkx ends a link with its attributes in braces, which are one cell."""
    found = _DICTIONARY.match(line)
    if not found or line.count('"', 0, found.start(1)) % 2:
        return line
    cell = found[1].replace('"', "'")
    return f'{line[: found.start(1)]}"{cell}"{line[found.end() :]}'


def _separator(sample: list[str]) -> str:
    """The first separator that half the lines have. Commas come last: they also mark decimals."""
    bare = [_QUOTED.sub("x", line).partition(" # ")[0].rstrip(" ") for line in sample]
    # Commas that cut every line alike, and not only between digits, outrank a mark in some cells.
    commas_fit = len({line.count(",") for line in bare}) == 1 and all(
        re.search(r"(?<!\d),|,(?!\d)", line) for line in bare[-2:]
    )
    for separator in "\t;|,":
        having = [line for line in bare if separator in line]
        if separator == "\t":  # Tabs that only indent or pad other separators do not count.
            having = [line for line in having if re.search(r"[^\s,;] *\t+ *[^\s,;]", line)]
        if separator == ",":
            having = [line for line in having if not _spaced_with_decimal_commas(line)]
        if having and len(having) >= len(bare) * (1 if commas_fit else 0.5):
            return separator
    return " "


def _spaced_with_decimal_commas(line: str) -> bool:
    words = line.split()
    return len(words) > 1 and all(COMMA_DECIMAL.fullmatch(word) for word in words if "," in word)


def split_spaced(line: str) -> Row:
    if '"' not in line:
        return tuple(line.split())
    return tuple(inside or word for inside, word in _SPACED_CELL.findall(line))


def _uncommented(line: str, separator: str) -> str:
    """The line without a closing remark. A mark that may be part of a name stays."""
    data, mark, remark = line.replace("\t#", " #").partition(" #")
    in_cell = separator != " " and (separator in remark or not remark.startswith(" "))
    in_quotes = data.count('"') % 2
    return (
        line if not mark or in_cell or in_quotes or SPREADSHEET_ERROR.match("#" + remark) else data
    )


def _rows(
    path: Path, text: list[str], kept: list[int], separator: str
) -> Iterator[tuple[int, Row]]:
    data = (
        _uncommented(text[k - 1], separator) if "#" in text[k - 1] else text[k - 1] for k in kept
    )
    if separator == " ":
        yield from zip(kept, map(split_spaced, data), strict=True)
        return
    ended = (line.rstrip(" ") + "\n" for line in data)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    start = 0
    try:
        for row in reader:
            yield kept[start], tuple(map(str.strip, row))
            start = reader.line_num
    except csv.Error as error:
        raise InputError(f"{path}, line {kept[start]}: {error}; check its quotes") from None
