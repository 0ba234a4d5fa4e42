"""Rules that put doubly stochastic weights, with a positive diagonal, on a graph's links."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array, csr_array, eye_array, triu

from dtsa_mpi.arrays import Array
from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.network import Network, is_symmetric, pieces, rows_of, with_data
from dtsa_mpi.graphs.scaling import doubly_stochastic, with_self_weights
from dtsa_mpi.inputs.cells import to_float
from dtsa_mpi.inputs.text import quoted

MOST_FASTEST_AGENTS = 200
_LEAST_SELF_WEIGHT = 1e-6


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
    """The non-negative symmetric weights of least σ (Boyd, Diaconis and Xiao, 2004)."""
    agents = links.shape[0]
    if not is_symmetric(links):
        raise _one_way()
    if agents > MOST_FASTEST_AGENTS:
        raise InputError(
            f'weights = "fastest" solves a semidefinite program, for at most '
            f'{MOST_FASTEST_AGENTS} agents and not {agents:,}; use "metropolis"'
        )
    if agents == 1 or pieces(links)[0] > 1:
        return metropolis(links)  # No weights do better.
    try:
        import cvxpy as cp
    except ImportError:
        raise InputError(
            'weights = "fastest" needs CVXPY: pip install "dtsa-mpi[fastest]"'
        ) from None
    upper = triu(links).tocoo()
    identity = eye_array(agents, format="csc")
    incidence = identity[:, upper.row] - identity[:, upper.col]
    weight, sigma = cp.Variable(upper.nnz, nonneg=True), cp.Variable()
    centred = np.eye(agents) - 1 / agents - incidence @ cp.diag(weight) @ incidence.T
    bound = sigma * np.eye(agents)
    limits = [abs(incidence) @ weight <= 1, centred << bound, centred >> -bound]
    program = cp.Problem(cp.Minimize(sigma), limits)
    # An interior-point step costs the sixth power of the size, a first-order step the third.
    if agents <= 40:
        program.solve(solver="CLARABEL")
    else:
        program.solve(solver="SCS", eps=1e-6, max_iters=2_500)
    if weight.value is None:
        raise InputError(
            f'the solver found no fastest weights ({program.status}); use "metropolis"'
        )
    values = np.where(weight.value > 1e-7, weight.value, 0)
    half = coo_array((values, (upper.row, upper.col)), shape=links.shape)
    best = csr_array(half + half.T)
    return with_self_weights(best * min(1, (1 - _LEAST_SELF_WEIGHT) / best.sum(axis=1).max()))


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
