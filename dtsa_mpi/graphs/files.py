"""Which reader a graph's file goes to."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.edge_lists import read_edge_list
from dtsa_mpi.graphs.matrix_graphs import from_adjacency, square_network
from dtsa_mpi.graphs.network import Network
from dtsa_mpi.graphs.networkx_files import read_gml, read_graphml, read_json
from dtsa_mpi.graphs.positions import from_positions, read_positions, relinked
from dtsa_mpi.graphs.text_files import read_text_graph
from dtsa_mpi.inputs import matrices
from dtsa_mpi.inputs.sheets import read_sheet


def read_graph(path: Path, radius: float | None) -> Network:
    suffix = path.suffix.lower()
    if suffix in FORMATS:
        return relinked(FORMATS[suffix](path), radius, path)
    if suffix in matrices.FORMATS:
        if radius is None:
            return _read_adjacency(path)
        return from_positions(matrices.read_array(path), radius, path)
    sheet = read_sheet(path)
    return read_text_graph(sheet) if radius is None else read_positions(sheet, radius)


def read_square(path: Path) -> Network:
    return square_network(matrices.read_labelled(path, square=True), path)


def _read_adjacency(path: Path) -> Network:
    return from_adjacency(read_square(path))


def _read_edges(path: Path) -> Network:
    return read_edge_list(read_sheet(path))


def _refuse(kind: str, path: Path) -> Network:
    raise InputError(f"{path}: {kind} are not read; write GraphML, or one link a line, instead")


FORMATS: dict[str, Callable[[Path], Network]] = {
    ".graphml": read_graphml,
    ".xml": read_graphml,
    ".gml": read_gml,
    ".json": read_json,
    ".adj": _read_adjacency,
    ".matrix": _read_adjacency,
    ".edges": _read_edges,
    ".edgelist": _read_edges,
    ".el": _read_edges,
    ".ncol": _read_edges,
    ".adjlist": partial(_refuse, "adjacency lists"),
    ".gexf": partial(_refuse, "GEXF files"),
}
