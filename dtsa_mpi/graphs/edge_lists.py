"""Edge lists: two nodes a row, and any further columns as link attributes."""

from dataclasses import replace

import numpy as np

from dtsa_mpi.arrays import Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.attributes import column_attributes
from dtsa_mpi.graphs.headings import endpoint_columns, find_ends, paired_columns
from dtsa_mpi.graphs.links import are_plain_numbers, from_links, number_nodes
from dtsa_mpi.graphs.network import Network
from dtsa_mpi.inputs.cells import INTEGER, counts, is_number, is_text, is_unnamed, to_float
from dtsa_mpi.inputs.rows import Row
from dtsa_mpi.inputs.sheets import Sheet
from dtsa_mpi.inputs.text import quoted


def _is_directed(body: Sheet) -> bool:
    lines = [line for line, comment in body.comments.items() if comment.lower() == "directed"]
    if lines and lines[0] > body.lines[0]:
        raise InputError(
            f"{body.path}, line {lines[0]}: '# directed' is for all links or none; "
            "put it above the first link"
        )
    return bool(lines)


def read_edge_list(sheet: Sheet) -> Network:
    if sheet.width < 2:
        raise sheet.refusal(0, "a link needs two nodes on its line, as in 'a b' or 'a,b'")
    header, body = _split_header(sheet)
    start = int(header is not None and is_unnamed(header[0]) and sheet.width > 2)
    ends = find_ends(header or (), body, start)
    if header is None:
        _refuse_line_of_counts(body)
    agents, names = number_nodes(_node_ids(body, ends))
    if header is None and names is None and agents.max() < 2 < min(len(body), body.width):
        raise body.refusal(0, "this looks like a matrix but is not square; give it a row an agent")
    attributes: dict[str, Floats] = {}
    for column in range(start, body.width):
        if column not in ends:
            default = "weight" if column == 2 else f"column {column + 1}"
            attributes |= column_attributes(body, column, (header and header[column]) or default)
    directed = _is_directed(body)
    graph = from_links(
        int(agents.max()) + 1, agents[::2], agents[1::2], directed=directed, attributes=attributes
    )
    if body is not sheet and not endpoint_columns(header or ()):
        graph = graph.noting(f"read line {sheet.lines[0]} as a header, not as a link")
    if header is None and len(body) > 1 and not np.isin(agents[:2], agents[2:]).any():
        graph = graph.noting(
            f"read line {body.lines[0]} as a link, though no other line has its nodes; "
            "if it is a header, word it 'source target'"
        )
    return replace(graph, names=names)


def _split_header(sheet: Sheet) -> tuple[Row | None, Sheet]:
    top, rest = tuple(sheet.cells[0]), sheet.cells[1:]
    if (ends := endpoint_columns(top)) and not all(top[k] in rest for k in ends):
        return top, sheet.below(1)
    if len(rest) and endpoint_columns(rest[0]) and not any(cell in rest for cell in top):
        # The first row is a title that happens to fill the columns.
        return tuple(rest[0]), sheet.below(2)
    if len(rest) and _is_header(sheet):
        return top, sheet.below(1)
    commented = sheet.commented_header() or ()
    if endpoint_columns(commented) or paired_columns(commented):
        return commented, sheet
    return None, sheet


def _is_header(sheet: Sheet) -> bool:
    top, rest = list(sheet.cells[0]), sheet.cells[1:]
    if sheet.width > 2 and top[0] == "":
        return counts(top[1:], [0]) or all(map(is_text, top[1:]))
    if counts(top, [0]) and all(map(is_text, rest[:, :2].flat)):
        return True
    if not all(map(is_text, top[:2])) or any(cell in top[:2] for cell in rest[:, :2].flat):
        return False
    return bool(paired_columns(top)) or any(
        is_text(top[k]) and all(is_number(cell) for cell in rest[:, k] if cell) and any(rest[:, k])
        for k in range(sheet.width)
    )


def _node_ids(body: Sheet, ends: tuple[int, int]) -> list[str]:
    """Source and target of each link in turn."""
    cells: list[str] = body.cells[:, list(ends)].ravel().tolist()

    def refusal(cell: str, cause: str) -> InputError:
        row, end = divmod(cells.index(cell), 2)
        return body.refusal(row, f"{quoted(cell)} {cause}", ends[end] + 1)

    if are_plain_numbers(cells):
        return cells
    spellings = dict.fromkeys(cells, "")
    for cell in spellings:
        try:
            spellings[cell] = _node_id(cell)
        except ValueError as error:
            raise refusal(cell, str(error)) from None
    words = [cell for cell, node in spellings.items() if not INTEGER.fullmatch(node)]
    if 0 < len(words) <= 2 < len(spellings) - len(words) and cells.count(words[0]) == 1:
        raise refusal(words[0], "is a lone word among numbered nodes; correct it or remove the row")
    body.require_distinct(spellings[word] for word in words)
    return [spellings[cell] for cell in cells]


def _node_id(cell: str) -> str:
    """One spelling for each node: 1, 01 and 1.0e+00 are the same."""
    if INTEGER.fullmatch(cell):
        return str(int(cell))
    words, value = cell.split(), to_float(cell)
    if cell.lower() in ("", "nan", "inf", "#n/a", "-", "->", "--", "<->", "→") or cell[-1] == ":":
        raise ValueError("is not a node; start each row with the two ends of its link")
    if len(words) > 1 and all(map(is_number, words)):
        raise ValueError("is several numbers; use one separator throughout")
    if cell.count("(") != cell.count(")"):
        raise ValueError("is part of a name; quote names that hold the separator, or use GraphML")
    if cell.isalnum() or not is_number(cell):  # 1e3 is a name, as in hexadecimal.
        return " ".join(words)
    if value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    raise ValueError(
        "is not a node's name or whole number; if the rows are positions give a radius, "
        "and if they are a matrix make it square"
    )


def _refuse_line_of_counts(body: Sheet) -> None:
    """Some programs write the numbers of nodes and of links above the links."""
    nodes, links = body.cells[0, :2]
    if (
        body.width == 2
        and links == str(len(body) - 1)
        and nodes == str(len(set(body.cells[1:].flat)))
    ):
        raise body.refusal(
            0,
            "this may be a link, or the counts of nodes and links; "
            "start it with # if it is counts, and otherwise add a first line 'source target'",
        )
