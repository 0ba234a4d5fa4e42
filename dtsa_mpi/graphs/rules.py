"""Rules that put doubly stochastic weights, with a positive diagonal, on a graph's links."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, eye_array

from dtsa_mpi.arrays import Array
from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.fastest import fastest_links
from dtsa_mpi.graphs.network import Network, is_symmetric, pieces, rows_of, with_data
from dtsa_mpi.graphs.scaling import doubly_stochastic, with_self_weights
from dtsa_mpi.inputs.cells import to_float
from dtsa_mpi.inputs.text import quoted


def _degrees(links: csr_array) -> Array:
    """With one-way links these rules balance only if every agent has the same degree."""
    degrees = np.diff(links.indptr)
    regular = np.ptp(degrees) == 0 and (links.sum(axis=0) == degrees).all()
    if not (regular or is_symmetric(links)):
        raise _one_way()
    return degrees


def _one_way() -> InputError:
    return InputError(
        "the graph has one-way links, which this rule cannot balance; "
        'use weights = "sinkhorn", or make the graph undirected'
    )


def metropolis(links: csr_array, share: float = 1.0) -> csr_array:
    degrees = _degrees(links)
    larger = np.maximum(degrees[rows_of(links)], degrees[links.indices])
    return with_self_weights(with_data(links, share / (1 + larger)))


def lazy(links: csr_array, share: float = 0.5) -> csr_array:
    """(1 − share) I + share · Metropolis."""
    return metropolis(links, share)


def max_degree(links: csr_array) -> csr_array:
    return with_self_weights(links / (1 + _degrees(links).max()))


def sinkhorn(links: csr_array) -> csr_array:
    # A link that no path leads back over can carry no weight in a doubly stochastic matrix.
    piece = pieces(links)[1]
    on_cycle = piece[rows_of(links)] == piece[links.indices]
    usable = with_data(links, on_cycle.astype(np.float64))
    return doubly_stochastic(csr_array(usable + eye_array(links.shape[0])))


def fastest(links: csr_array) -> csr_array:
    if not is_symmetric(links):
        raise _one_way()
    if not links.nnz or pieces(links)[0] > 1:
        return metropolis(links)  # No weights do better.
    return with_self_weights(fastest_links(links))


RULES: dict[str, Callable[[csr_array], csr_array]] = {
    "metropolis": metropolis,
    "lazy": lazy,
    "max-degree": max_degree,
    "fastest": fastest,
    "sinkhorn": sinkhorn,
}


def is_rule(weights: str) -> bool:
    return weights.partition(":")[0] in RULES


def apply_rule(graph: Network, rule: str) -> Network:
    name, colon, argument = rule.partition(":")
    if not colon:
        weights = RULES[name](graph.weights)
    elif name == "lazy" and 1e-12 <= to_float(argument) <= 1:
        weights = lazy(graph.weights, to_float(argument))
    else:
        raise InputError(
            f"weights {quoted(rule)}: only lazy takes a number, from 1e-12 to 1, as in lazy:0.25"
        )
    if unused := graph.weights.nnz + graph.agents - weights.nnz:
        count = unused // 2 if graph.symmetric else unused
        graph = graph.noting(f"the rule {name} gives no weight to {count:,} links")
    if "weight" in graph.attributes:
        graph = graph.noting(
            f"the links' own values are not mixing weights: those come from the rule {name}. "
            "To mix with a matrix, give it as the weights"
        )
    return replace(graph, weights=weights)
