"""Matrices with a row for each agent, which may be labelled with the graph's node names."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.cells import INTEGER
from dtsa_mpi.inputs.labelled import Labelled, labelled_matrix
from dtsa_mpi.inputs.matrices import has_own_format, read_array, read_sparse
from dtsa_mpi.inputs.sheets import read_sheet
from dtsa_mpi.inputs.text import listed, notice

Names = Sequence[str] | None


def agent_order(labels: Names, names: Names, source: object) -> Ints | slice:
    """Where each agent is among the labels. Labels that name no node leave the order alone."""
    if not labels:
        return slice(None)
    if not names:
        numbers = list(map(str, range(len(labels))))
        return agent_order(labels, numbers, source) if set(labels) == set(numbers) else slice(None)
    if not set(labels) & set(names):
        if not all(map(INTEGER.fullmatch, labels)):
            notice("%s has labels that name no node, so it is taken in order.", source)
        return slice(None)
    place = {label: index for index, label in enumerate(labels)}
    if len(labels) == len(names) and place.keys() == set(names):
        return np.array([place[name] for name in names])
    if list(labels) == list(map(str, range(len(labels)))) and all(map(INTEGER.fullmatch, names)):
        return slice(None)  # A data frame's own row numbers.
    raise InputError(
        f"{source} is labelled with the graph's nodes, but not with each once: it lacks "
        f"{listed(sorted(set(names) - place.keys())) or 'none'}; spell the names alike"
    )


def read_rows(data: Path | Floats) -> Labelled:
    if not isinstance(data, Path):
        return Labelled(data, None, None)
    if has_own_format(data):
        return Labelled(read_array(data), None, None)
    return labelled_matrix(read_sheet(data))


def read_pairs(path: Path, names: Names) -> csr_array:
    """A matrix with a row and a column for each agent."""
    if has_own_format(path):
        return read_sparse(path)
    values, rows, columns = labelled_matrix(read_sheet(path), square=True)
    if values.shape[0] == values.shape[1]:
        values = values[agent_order(rows or columns, names, path)]
        values = values[:, agent_order(columns or rows, names, path)]
    return csr_array(values)
