"""Graphs in delimited text: edge lists, matrices and node positions."""

import re
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.edge_lists import endpoint_columns, read_edge_list
from dtsa_mpi.graphs.links import from_links, number_nodes, require_room, within_radius
from dtsa_mpi.graphs.network import Network, select
from dtsa_mpi.inputs.cells import counts, is_number, is_text, to_float
from dtsa_mpi.inputs.labelled import labelled_matrix
from dtsa_mpi.inputs.matrices import as_sparse
from dtsa_mpi.inputs.sheets import Sheet
from dtsa_mpi.inputs.text import listed, quoted

EDGE_SUFFIXES = (".edges", ".edgelist", ".el", ".ncol")
MATRIX_SUFFIXES = (".adj", ".matrix")
_NODE_HEADING = re.compile(r"(node|agent|sensor)?[ _]?(id|name|label)?|index", re.IGNORECASE)


def read_text_graph(sheet: Sheet) -> Network:
    return from_adjacency(read_square(sheet)) if _is_matrix(sheet) else read_edge_list(sheet)


def square_network(matrix: csr_array, source: object) -> Network:
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{source} has {matrix.shape[0]:,} rows and {matrix.shape[1]:,} columns; "
            "a graph's matrix has one row and one column for each agent"
        )
    require_room(matrix.shape[0], matrix.nnz / 2)
    return Network(matrix)


def read_square(sheet: Sheet) -> Network:
    """The sheet's matrix as it stands, with the nodes' names if it has them."""
    values, rows, columns = labelled_matrix(sheet, square=True)
    if columns and sorted(columns) != sorted(rows or []) and _are_default_headings(columns):
        columns = None
    network = square_network(as_sparse(values, str(sheet.path)), sheet.path)
    if rows and columns and sorted(rows) == sorted(columns):
        place = {name: k for k, name in enumerate(columns)}
        network = Network(csr_array(values[:, [place[name] for name in rows]]))
    elif rows and columns and not (counts(rows) or counts(columns)):
        odd = listed(sorted(set(rows) ^ set(columns)))
        raise sheet.refusal(0, f"rows and columns must name the same nodes, and differ in {odd}")
    return _named(network, columns if not rows or (columns and counts(rows)) else rows, sheet)


def _are_default_headings(columns: list[str]) -> bool:
    """R and MATLAB head unnamed columns V1, V2, ... or Var1, Var2, ...: those name no nodes."""
    return all(re.fullmatch(rf"(V|Var|X){k}", name) for k, name in enumerate(columns, 1))


def from_adjacency(matrix: Network) -> Network:
    """A link wherever the matrix is not zero; its values are kept as the attribute `weight`."""
    entries = matrix.weights.tocoo()
    below, above = bool((entries.row > entries.col).any()), bool((entries.row < entries.col).any())
    attributes = {} if (entries.data == 1).all() else {"weight": entries.data}
    graph = from_links(
        matrix.agents, entries.col, entries.row, directed=below and above, attributes=attributes
    )
    if below != above:
        graph = graph.noting("the matrix is triangular, so each link was read as two-way")
    return replace(graph, names=matrix.names)


def read_positions(sheet: Sheet, radius: float) -> Network:
    """A row a node: its coordinates, after its name if it has one."""
    has_header = is_text(sheet.cells[0, -1])
    header = tuple(sheet.cells[0]) if has_header else sheet.commented_header()
    body = sheet.below(1) if has_header else sheet
    first = list(body.cells[:, 0])
    named = not all(map(is_number, first)) and all(is_text(c) or c.isdigit() for c in first)
    if header:
        named = named or bool(_NODE_HEADING.fullmatch(header[0]))
    elif body.width > 2 and all(map(str.isdigit, first)) and len(set(first)) == len(first):
        raise body.refusal(
            0,
            "this may be a node's id or a coordinate; add a header such as 'id x y' or 'x y z'",
            1,
        )
    if not 1 <= body.width - named <= 3:
        raise body.refusal(0, "a position has one to three coordinates, after an optional name")
    positions = np.column_stack([body.numbers(k) for k in range(named, body.width)])
    return _named(from_positions(positions, radius, sheet.path), first if named else None, sheet)


def from_positions(positions: Floats, radius: float, source: object) -> Network:
    if positions.ndim != 2 or positions.shape[1] > 3 or abs(positions).max() > 1e100:
        raise InputError(f"{source} must have a row a node, of one to three moderate coordinates")
    return within_radius(positions, radius)


def _named(network: Network, ids: list[str] | None, sheet: Sheet) -> Network:
    if ids is None:
        return network
    agents, names = number_nodes(ids)
    if len(set(ids)) < len(ids):
        twice = ids[int(np.argmax(np.bincount(agents)[agents]))]
        raise InputError(f"{sheet.path} names the node {quoted(twice)} twice; rename one")
    return replace(select(network, np.argsort(agents)), names=names)


def _is_matrix(sheet: Sheet) -> bool:
    """Tell a matrix from an edge list: a short list of numbered links can be square too."""
    suffix = sheet.path.suffix.lower()
    if suffix in EDGE_SUFFIXES + MATRIX_SUFFIXES:
        return suffix in MATRIX_SUFFIXES
    if suffix == ".adjlist":
        raise sheet.refusal(0, "adjacency lists are not read; write one link a line instead")
    top = sheet.cells[0]
    if endpoint_columns(top) or endpoint_columns(sheet.commented_header() or ()):
        return False
    if abs(len(sheet) - sheet.width) > 1 or sheet.width == 2 != len(sheet):
        return False
    if sorted(top[1:]) == sorted(sheet.cells[1:, 0]) and not is_number(top[0]):
        return any(map(is_number, sheet.cells[1:, 1:2].flat))
    try:
        values = labelled_matrix(sheet, square=True).values
    except InputError:
        # A matrix with a bad cell must be refused as one, not read as a list.
        numeric = all(any(map(is_number, column)) for column in sheet.cells.T[1:])
        return numeric and len(sheet) >= sheet.width > 2
    if values.shape[0] != values.shape[1]:
        return False
    ends = np.vectorize(to_float)(sheet.cells[-len(values) :, :2])
    if not (ends == np.rint(ends)).all():
        return True
    distinct = len(np.unique(ends, axis=0)) == len(ends) and (ends[:, 0] != ends[:, -1]).all()
    if np.isin(values, (0, 1)).all() and (values.shape == sheet.cells.shape or not distinct):
        return True
    like_matrix = not values.diagonal().any() and ((values != 0) == (values.T != 0)).all()
    if like_matrix != distinct:
        return bool(like_matrix)
    raise sheet.refusal(
        0,
        "these rows may be an edge list or a matrix; add a first line 'source target ...' "
        "or end the file's name in .edges for a list, or end it in .adj for a matrix",
    )
