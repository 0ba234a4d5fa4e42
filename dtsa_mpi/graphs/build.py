"""From what the user names as a graph and its weights to a network."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from scipy.sparse import sparray, spmatrix

from dtsa_mpi.arrays import Array
from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs import networkx_files
from dtsa_mpi.graphs.files import read_graph, read_square
from dtsa_mpi.graphs.given_weights import checked_weights, fit_weights
from dtsa_mpi.graphs.matrix_graphs import from_adjacency, square_network
from dtsa_mpi.graphs.network import Network, largest_piece
from dtsa_mpi.graphs.positions import from_positions, relinked
from dtsa_mpi.graphs.registry import FAMILIES, build_family, split_spec
from dtsa_mpi.graphs.rules import RULES, apply_rule, is_rule
from dtsa_mpi.inputs.labelled import Labelled
from dtsa_mpi.inputs.matrices import as_dense
from dtsa_mpi.inputs.text import quoted, suggestion

if TYPE_CHECKING:
    import networkx as nx

Weights: TypeAlias = "str | Path | Array | sparray[Any, Any] | spmatrix[Any]"
Graph: TypeAlias = "Weights | nx.Graph[Any] | None"

DEFAULT_FAMILY = "ring"
DEFAULT_RULE = "metropolis"
DEFAULT_AGENTS = 8


def is_named(spec: str) -> bool:
    """Whether this is a family or a TopoHub name, and so not a path."""
    collection, _, name = spec.partition("/")
    in_topohub = collection in networkx_files.COLLECTIONS and name and not set(name) & set("./")
    return bool(in_topohub) or split_spec(spec)[0] in FAMILIES


def has_size(graph: Graph, weights: Weights = DEFAULT_RULE) -> bool:
    """Whether the number of agents follows from these two alone."""
    if not (isinstance(weights, str) and is_rule(weights)):
        return True
    if not isinstance(graph, str):
        return graph is not None
    name, size, _ = split_spec(graph)
    return name not in FAMILIES or size is not None


def build_network(
    graph: Graph,
    weights: Weights = DEFAULT_RULE,
    *,
    size: int = DEFAULT_AGENTS,
    largest_component: bool = False,
    radius: float | None = None,
) -> Network:
    """`size` is for a family without one; `radius` links the nodes of a table of positions.

    With no graph, a matrix of weights implies its own, and a rule is applied to a ring.
    """
    if isinstance(weights, str) and is_rule(weights):
        network = _graph(DEFAULT_FAMILY if graph is None else graph, size, radius)
        return apply_rule(largest_piece(network) if largest_component else network, weights)
    source = str(weights) if isinstance(weights, str | Path) else "the matrix of weights"
    network = checked_weights(_matrix(weights, source), source)
    if graph is not None:
        network = fit_weights(_graph(graph, network.agents, radius), network, source)
    return largest_piece(network) if largest_component else network


def _graph(graph: Any, size: int, radius: float | None) -> Network:
    if isinstance(graph, str) and is_named(graph):
        if split_spec(graph)[0] not in FAMILIES:
            return relinked(networkx_files.read_topohub(graph), radius, graph)
        if radius is not None:
            raise InputError(
                f"a radius links the nodes in a file of positions, not those of {quoted(graph)}; "
                "for random points write geometric:50,radius=0.3"
            )
        return build_family(graph, size)
    if isinstance(graph, str | Path):
        _refuse_misspelling(Path(graph), "graph family", list(FAMILIES))
        return read_graph(Path(graph), radius)
    if hasattr(graph, "is_directed"):
        return relinked(networkx_files.from_networkx(graph, "the graph"), radius, "the graph")
    if radius is not None:
        return from_positions(as_dense(graph, "the positions"), radius, "the positions")
    return from_adjacency(_matrix(graph, "the graph's matrix"))


def _matrix(matrix: Any, source: str) -> Network:
    if not isinstance(matrix, str | Path):
        return square_network(Labelled(matrix, None, None), source)
    _refuse_misspelling(Path(matrix), "rule for weights", list(RULES))
    return read_square(Path(matrix))


def _refuse_misspelling(path: Path, kind: str, names: list[str]) -> None:
    """A missing file whose name has no suffix was probably meant as one of `names`."""
    word = split_spec(path.name)[0]
    if os.path.exists(path) or "." in word:
        return
    collection = suggestion(path.parent.name, networkx_files.COLLECTIONS, 0.75)
    near = suggestion(_SYNONYMS.get(word.lower(), word), names) or collection
    raise InputError(
        f"{quoted(path.name)} is not a {kind}, and there is no file {path}; "
        f"{near}the choices are {', '.join(names)}"
    )


_SYNONYMS = {
    "cycle": "ring",
    "line": "path",
    "chain": "path",
    "full": "complete",
    "mesh": "grid",
    "expander": "random-regular",
    "watts-strogatz": "small-world",
}
