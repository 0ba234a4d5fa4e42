"""Matrices with a row for each agent, which may be labelled with the graph's node names."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.cells import INTEGER
from dtsa_mpi.inputs.labelled import labelled_matrix
from dtsa_mpi.inputs.matrices import FORMATS, as_sparse, read_array, read_labelled
from dtsa_mpi.inputs.sheets import Sheet, read_sheet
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


class Rows(NamedTuple):
    values: Floats
    labels: Names = None
    doubt: InputError | None = None  # if their number is not sure


def read_rows(data: Path | Floats, *, beside: Path | Floats | None = None) -> Rows:
    """`beside` is the square matrix of the same problem, which shows how its author writes."""
    if (sheet := _sheet(data)) is None:
        return Rows(read_array(data) if isinstance(data, Path) else data)
    values, labels, _ = labelled_matrix(sheet)
    # Two rows of two are as likely one column of two numbers, where commas mark decimals.
    if values.shape == (2, 2) and (other := _sheet(beside)):
        sheet.refuse_split_decimals(expected=other.separator == ";" or bool(other.comma_decimals))
    return Rows(values, labels, None if labels else sheet.doubt_about_count)


def _sheet(data: object) -> Sheet | None:
    if isinstance(data, Path) and data.is_file() and data.suffix.lower() not in FORMATS:
        return read_sheet(data)
    return None


def read_pairs(path: Path, names: Names) -> csr_array:
    """A matrix with a row and a column for each agent."""
    values, rows, columns = read_labelled(path, square=True)
    if (labels := rows or columns) and values.shape[0] == values.shape[1]:
        if all(map(INTEGER.fullmatch, labels)) and set(labels).isdisjoint(names or ()):
            names = None  # Agents that have names also go by their numbers.
        values = values[agent_order(labels, names, path)]
        values = values[:, agent_order(columns or rows, names, path)]
    return as_sparse(values, str(path))
