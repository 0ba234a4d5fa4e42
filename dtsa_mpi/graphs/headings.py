"""Which columns of a table are the ends of its links."""

import re
from collections.abc import Iterable
from itertools import combinations

from dtsa_mpi.arrays import Array
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.cells import NODE_NOUN, is_id_heading, plain
from dtsa_mpi.inputs.rows import Row
from dtsa_mpi.inputs.sheets import Sheet
from dtsa_mpi.inputs.text import listed

_SOURCE, _TARGET = "source|src|origin|sender", "target|dst|dest|destination|receiver"
# These also occur as the names of nodes, so they head columns only if no link uses them.
_PAIR = re.compile(rf"u v|i j|({NODE_NOUN}+)[1aui] \1[2bvj]")
_SERIAL = re.compile("(?=.)(line|branch|arc|cable|edge|link)?(id|no|nr|num|number)?")
_QUANTITIES = ("weight", "cost", "length", "distance", "capacity", "loss", "delay")
_MOST_SEARCHED = 100


def endpoint_columns(
    header: Iterable[str], source: str = f"{_SOURCE}|from|start", target: str = f"{_TARGET}|to|end"
) -> tuple[int, int] | None:
    """The columns that a header calls source and target, in any usual wording."""
    words = [plain(heading) for heading in header]
    patterns = [re.compile(f"{NODE_NOUN}*(?:{end}){NODE_NOUN}*") for end in (source, target)]
    found = [[k for k, word in enumerate(words) if p.fullmatch(word)] for p in patterns]
    return (found[0][0], found[1][0]) if all(found) else None


def paired_columns(header: Iterable[str]) -> tuple[int, int] | None:
    words = [plain(heading) for heading in header][:_MOST_SEARCHED]
    pairs = combinations(range(len(words)), 2)
    return next(((i, j) for i, j in pairs if _PAIR.fullmatch(f"{words[i]} {words[j]}")), None)


def _are_twins(first: str, second: str) -> bool:
    """As bus1 and bus2 are, or a and b."""
    return bool(first and second) and second == first[:-1] + chr(ord(first[-1]) + 1)


def _ends_may_come_later(header: Row, columns: Array) -> bool:
    """Whether the first column is unlike an end, and two later ones share values as ends do."""

    def overlap(k: int) -> bool:
        return not set(columns[k]).isdisjoint(columns[k + 1])

    words = [plain(heading) for heading in header][:_MOST_SEARCHED]
    numbering = is_id_heading(header[0]) or bool(_SERIAL.fullmatch(words[0]))
    serial = numbering and len(set(columns[0])) == len(columns[0])
    twins = [k for k in range(len(words) - 1) if _are_twins(words[k], words[k + 1])]
    unlike = serial or words[0] in _QUANTITIES or not overlap(0)
    return unlike and 0 not in twins and any(map(overlap, [1, *twins] if serial else twins))


def find_ends(header: Row, body: Sheet, start: int) -> tuple[int, int]:
    """`from` and `to` may head times, and `start` and `end` often do, so surer words come first."""
    likely = [endpoint_columns(header, f"{_SOURCE}|from", f"{_TARGET}|to"), paired_columns(header)]
    if ends := endpoint_columns(header, _SOURCE, _TARGET) or min(
        filter(None, likely), default=None
    ):
        return ends
    if ends := endpoint_columns(header):
        doubt = min(ends) > start + 1 and plain(header[ends[0]]) == "start"
    else:
        ends = start, start + 1
        doubt = len(header) > start + 2 and _ends_may_come_later(
            header[start:], body.cells.T[start:]
        )
    if doubt:
        raise InputError(
            f"{body.path}: it is unclear which of the columns {listed(header)} are the ends of "
            "the links; head them 'source' and 'target'"
        )
    return ends
