"""Delimited text whose name does not say whether it is an edge list or an adjacency matrix."""

import numpy as np

from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.edge_lists import read_edge_list
from dtsa_mpi.graphs.headings import endpoint_columns
from dtsa_mpi.graphs.matrix_graphs import from_adjacency, square_network
from dtsa_mpi.graphs.network import Network
from dtsa_mpi.inputs.cells import is_number, to_float
from dtsa_mpi.inputs.labelled import labelled_matrix
from dtsa_mpi.inputs.sheets import Sheet


def read_text_graph(sheet: Sheet) -> Network:
    if _is_matrix(sheet):
        return from_adjacency(square_network(labelled_matrix(sheet, square=True), sheet.path))
    return read_edge_list(sheet)


def _is_matrix(sheet: Sheet) -> bool:
    """Tell a matrix from an edge list: a short list of numbered links can be square too."""
    top = sheet.cells[0]
    if abs(len(sheet) - sheet.width) > 1:
        return False
    if sheet.width == 2 != len(sheet):
        # Only `0 w` above `w 0`, under two other numbers, could be a matrix with a header.
        link = ["0", sheet.cells[-1, 0]]
        if sheet.cells[1:].tolist() != [link, link[::-1]] or list(top) == link:
            return False
    if sorted(top[1:]) == sorted(sheet.cells[1:, 0]) and not is_number(top[0]):
        return any(map(is_number, sheet.cells[1:, 1:2].flat))
    # Nodes may be called start and end; no list has so many columns of only zeros and ones.
    binary = sheet.width > 3 and set(sheet.cells[1:].flat) <= {"0", "1", "0.0", "1.0"}
    if not binary and (endpoint_columns(top) or endpoint_columns(sheet.commented_header() or ())):
        return False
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
    like_matrix = not values.diagonal().any() and (
        len(values) > 3 or ((values != 0) == (values.T != 0)).all()
    )
    if like_matrix != distinct:
        return bool(like_matrix)
    raise sheet.refusal(
        0,
        "these rows may be an edge list or a matrix; add a first line 'source target ...' "
        "or end the file's name in .edges for a list, or end it in .adj for a matrix",
    )
