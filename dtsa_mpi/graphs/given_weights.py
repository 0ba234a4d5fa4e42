"""Weights that the user gives as a matrix: checked, and rebalanced if they were rounded."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.network import Network, align, links_of, pieces, rows_of, with_data
from dtsa_mpi.graphs.scaling import doubly_stochastic, imbalance, round_off
from dtsa_mpi.inputs.text import quoted

_SINGLE_PRECISION = 1e-6
_MOST_ROUNDING = 0.025
_AS_GRAPH = "or give this matrix as the graph, and a rule as the weights"


def checked_weights(given: Network, source: str) -> Network:
    weights = given.weights
    # Solvers leave dust of either sign where they mean zero.
    weights = with_data(weights, np.where(abs(weights.data) < 1e-15, 0, weights.data))
    rows = rows_of(weights)
    for k in np.flatnonzero((weights.data < 0) | (weights.data > 1 + _MOST_ROUNDING))[:1]:
        raise InputError(
            f"{source}: {_line(given, 'row', rows[k])} holds {weights.data[k]:g}; mixing weights "
            f"lie between 0 and 1. Correct it, {_AS_GRAPH}"
        )
    slack = with_data(weights, _rounding_errors(weights.data))
    for axis, word in ((1, "row"), (0, "column")):
        sums = weights.sum(axis=axis)
        allowed = np.minimum(slack.sum(axis=axis), _MOST_ROUNDING) + _SINGLE_PRECISION
        for k in np.flatnonzero(abs(sums - 1) > allowed)[:1]:
            raise InputError(
                f"{source} is not doubly stochastic: {_line(given, word, k)} sums to "
                f"{sums[k]:.9g}. Make every row and column sum to 1, {_AS_GRAPH}"
            )
    for k in np.flatnonzero(weights.diagonal() == 0)[:1]:
        raise InputError(
            f"{source}: {_line(given, 'row', k)} has 0 on the diagonal, and every agent must keep "
            "a share of its own value; use (I + W) / 2"
        )
    piece = pieces(weights)[1]
    for k in np.flatnonzero(piece[rows] != piece[weights.indices])[:1]:
        raise InputError(
            f"{source} is not doubly stochastic: {_line(given, 'row', rows[k])} takes weight from "
            f"agent {weights.indices[k]} and no path leads back; remove that link or add one"
        )
    if abs(weights - weights.T).max() < 1e-12:
        weights = csr_array((weights + weights.T) / 2)
    error = imbalance(weights)
    if error > 2 * round_off(weights):
        weights = doubly_stochastic(weights)
    if error > 1e-12 + round_off(weights):
        given = given.noting(
            f"rebalanced rounded weights, whose sums were off 1 by up to {error:.2g}"
        )
    return replace(given, weights=weights)


def fit_weights(graph: Network, given: Network, source: str) -> Network:
    """The graph's nodes and attributes with weights that use only its links."""
    if graph.agents != given.agents:
        raise InputError(
            f"{source} is for {given.agents:,} agents and the graph has {graph.agents:,}; "
            "leave the graph out, since a matrix implies its own"
        )
    given = align(graph, given)
    rows, columns = (links_of(given.weights) > graph.weights).nonzero()
    if len(rows):
        raise InputError(
            f"{source} gives weight to messages from {quoted(graph.name(columns[0]))} to "
            f"{quoted(graph.name(rows[0]))}, which the graph does not link; "
            "add the link, or leave the graph out"
        )
    return replace(graph, weights=given.weights, names=given.names).noting(*given.notes)


def _line(network: Network, word: str, agent: int) -> str:
    return f"{word} {agent + 1} (agent {quoted(network.name(agent)) if network.names else agent})"


def _rounding_errors(values: Floats) -> Floats:
    """Half a unit in each value's last place, had all been cut to so many decimals or digits."""
    errors = np.zeros(len(values))
    for leading_place in (np.full(len(values), 0.1), 10 ** np.floor(np.log10(values))):
        for digits in range(2, 7):
            unit = leading_place / 10 ** (digits - 1)
            if np.allclose(values / unit, np.rint(values / unit), rtol=1e-9, atol=0):
                errors = np.maximum(errors, unit / 2)
                break
    return errors
