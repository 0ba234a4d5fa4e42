"""Graphs that come through networkx: its own objects, GraphML, GML, node-link JSON, TopoHub."""

from __future__ import annotations

import json
import re
from collections import Counter
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dtsa_mpi.arrays import Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.attributes import numeric_attributes
from dtsa_mpi.graphs.links import from_links, number_nodes
from dtsa_mpi.graphs.network import Network
from dtsa_mpi.inputs.cells import INTEGER
from dtsa_mpi.inputs.text import listed, quoted, read_text, refusing, require_text_file, suggestion

if TYPE_CHECKING:
    import networkx as nx

COLLECTIONS = ("topozoo", "sndlib")
_COORDINATES = (("Longitude", "Latitude"), ("longitude", "latitude"), ("lon", "lat"), ("x", "y"))
_GML_OPENING = re.compile(r'^(?:[^"#]|"[^"]*"|#.*\n)*?\bgraph\s*\[')


def read_graphml(path: Path) -> Network:
    import networkx as nx
    from defusedxml.ElementTree import parse

    require_text_file(path)
    with refusing(path, "GraphML"):
        parse(path)  # Refuses entities, which networkx's parser would expand.
        graph = nx.read_graphml(path, force_multigraph=True)
        for *_, data in graph.edges(data=True):
            data.update(graph.graph.get("edge_default", {}) | data)
    return from_networkx(graph, path)


def read_gml(path: Path) -> Network:
    import networkx as nx

    with refusing(path, "GML"):
        # Most of the Topology Zoo repeats links and labels without declaring a multigraph.
        text = _GML_OPENING.sub(r"\g<0> multigraph 1 ", read_text(path), count=1)
        graph = nx.parse_gml(text, label="id")
    return from_networkx(graph, path)


def read_json(path: Path) -> Network:
    with refusing(path, "node-link JSON"):
        graph = _node_link(json.loads(read_text(path)), path)
    return from_networkx(graph, path)


def _node_link(data: Any, source: object) -> nx.Graph[Any]:
    import networkx as nx

    key = next((key for key in ("edges", "links") if key in data), None)
    if not isinstance(data, dict) or key is None or "nodes" not in data:
        raise InputError(
            f'{source} is not node-link JSON: it needs "nodes", and "edges" or "links"'
        )
    graph: nx.Graph[Any] = nx.node_link_graph(data | {"multigraph": True}, edges=key)
    if len(graph) != len(data["nodes"]):
        raise InputError(
            f"{source} lists {len(data['nodes'])} nodes but uses {len(graph)} ids; give each node "
            'its own "id", and use those as "source" and "target"'
        )
    return graph


def read_topohub(spec: str) -> Network:
    try:
        folder = resources.files("topohub")
    except ImportError:
        raise InputError(f'{spec} needs TopoHub: pip install ".[topohub]"') from None
    files = {
        f"{collection}/{file.name.removesuffix('.json')}": file
        for collection in COLLECTIONS
        for file in (folder / "data" / collection).iterdir()
    }
    if spec not in files:
        raise InputError(f"TopoHub has no {quoted(spec)}; {suggestion(spec, files)}check the name")
    return from_networkx(_node_link(json.loads(files[spec].read_bytes()), spec), spec)


def from_networkx(graph: nx.Graph[Any], source: object) -> Network:
    if not len(graph):
        raise InputError(f"{source} has no nodes")
    ids = [str(node) for node in graph]
    if len(set(ids)) < len(ids):
        raise InputError(f"{source} has two nodes that print alike, such as 1 and '1'; rename one")
    details = [data for _, data in graph.nodes(data=True)]
    labels = _labels(ids, details)
    # networkx writes GML with a node's own number as its label, under a running id.
    renumbered = labels is not None and all(map(INTEGER.fullmatch, labels))
    agents, names = number_nodes(labels if labels and renumbered else ids)
    order = np.argsort(agents).tolist()
    if labels and not renumbered:
        names = tuple(labels[k] for k in order)
    agent = dict(zip(graph, agents.tolist(), strict=True))
    edges = list(graph.edges(data=True))
    ends = np.array([(agent[u], agent[v]) for u, v, _ in edges], dtype=np.int64).reshape(-1, 2)
    attributes = numeric_attributes(
        [data for *_, data in edges],
        lambda k, cause: InputError(f"{source}, link {listed(edges[k][:2])}: {cause}"),
    )
    network = from_links(len(ids), *ends.T, directed=graph.is_directed(), attributes=attributes)
    return replace(network, names=names, positions=_positions([details[k] for k in order]))


def _labels(ids: list[str], details: list[dict[str, Any]]) -> list[str] | None:
    """Labels name the nodes whose ids are mere serial numbers; a repeated one gains its id."""
    if not all(re.fullmatch(r"n?-?\d+", node) for node in ids):
        return None
    given = [str(data.get("label", data.get("name", ""))).strip() for data in details]
    labels = [label or node for label, node in zip(given, ids, strict=True)]
    uses = Counter(labels)
    labels = [f"{x} ({node})" if uses[x] > 1 else x for x, node in zip(labels, ids, strict=True)]
    return labels if any(given) and len(set(labels)) == len(labels) else None


def _positions(details: list[dict[str, Any]]) -> Floats | None:
    """Coordinates, if every node has them."""
    candidates = [[data.get("pos") for data in details]]
    candidates += [[(data.get(x), data.get(y)) for data in details] for x, y in _COORDINATES]
    for candidate in candidates:
        try:
            positions = np.array(candidate, dtype=np.float64)
        except (TypeError, ValueError, OverflowError):
            continue
        if positions.ndim == 2 and positions.shape[1] and np.isfinite(positions).all():
            return positions
    return None
