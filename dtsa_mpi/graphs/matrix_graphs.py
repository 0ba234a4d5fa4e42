"""Graphs from square matrices: arrays, or files whose rows and columns may name the nodes."""

import re
from dataclasses import replace

from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.links import from_links, named, require_room
from dtsa_mpi.graphs.network import Network
from dtsa_mpi.inputs.cells import counts
from dtsa_mpi.inputs.labelled import Labelled
from dtsa_mpi.inputs.matrices import as_sparse
from dtsa_mpi.inputs.text import listed


def square_network(labelled: Labelled, source: object) -> Network:
    """The matrix as it stands, with the nodes' names if it has them."""
    values, rows, columns = labelled
    matrix = as_sparse(values, str(source))
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{source} has {matrix.shape[0]:,} rows and {matrix.shape[1]:,} columns; "
            "a graph's matrix has one row and one column for each agent"
        )
    require_room(matrix.shape[0], matrix.nnz / 2)
    if columns and sorted(columns) != sorted(rows or []) and _are_default_headings(columns):
        columns = None
    if rows and columns and sorted(rows) == sorted(columns):
        place = {name: k for k, name in enumerate(columns)}
        matrix = as_sparse(values[:, [place[name] for name in rows]], str(source))
    elif rows and columns and not (counts(rows) or counts(columns)):
        odd = listed(sorted(set(rows) ^ set(columns)))
        raise InputError(
            f"{source}: rows and columns must name the same nodes, and differ in {odd}"
        )
    return named(
        Network(matrix), columns if not rows or (columns and counts(rows)) else rows, source
    )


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
