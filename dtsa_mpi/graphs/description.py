"""A network for people: its figures, and where to draw its agents."""

from typing import Any

import numpy as np

from dtsa_mpi.arrays import Floats
from dtsa_mpi.graphs.families import circle
from dtsa_mpi.graphs.network import Network, links_of, pieces
from dtsa_mpi.graphs.spectra import spectrum

_MOST_NAMES = 1_000
_MOST_SPRINGS = 300


def describe(network: Network) -> dict[str, Any]:
    """Plain values, ready for JSON. A degree counts the agents that one hears from."""
    sigma, exact, _ = spectrum([network])
    count = pieces(network.weights)[0]
    degrees = np.diff(network.weights.indptr) - 1
    names = network.names if network.agents <= _MOST_NAMES else None
    return {
        "agents": network.agents,
        "edges": network.edges,
        "connected": count == 1,
        "pieces": count,
        "directed": not network.symmetric,
        "sigma": sigma,
        "sigma_exact": exact,
        "spectral_gap": 1 - sigma,
        "degrees": {
            "min": int(degrees.min()),
            "mean": float(degrees.mean()),
            "max": int(degrees.max()),
        },
        "attributes": sorted(network.attributes),
        "names": list(names) if names else None,
        "notes": list(network.notes),
    }


def layout(network: Network) -> Floats:
    """Its own positions if it has them; else springs, or for a large graph a circle."""
    if network.positions is not None:
        return np.pad(network.positions, ((0, 0), (0, 1)))[:, :2]
    if network.agents <= 2:
        return circle(network.agents)
    links = links_of(network.weights + network.weights.T)
    if network.agents > _MOST_SPRINGS:
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        return circle(network.agents)[np.argsort(reverse_cuthill_mckee(links, symmetric_mode=True))]
    import networkx as nx

    graph = nx.from_scipy_sparse_array(links)
    places = (
        nx.kamada_kawai_layout(graph) if nx.is_connected(graph) else nx.spring_layout(graph, seed=0)
    )
    return np.array([places[agent] for agent in range(network.agents)], dtype=np.float64)
