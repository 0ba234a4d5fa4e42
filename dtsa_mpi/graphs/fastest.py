"""The non-negative symmetric weights of least σ.

Boyd, Diaconis and Xiao, "Fastest mixing Markov chain on a graph", 2004.
"""

import logging
import warnings

import numpy as np
from scipy.sparse import coo_array, csr_array, eye_array, triu

from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.text import notice

MOST_AGENTS = 200
# An interior-point step costs the sixth power of the size, and a first-order step the third.
_MOST_FOR_INTERIOR_POINT = 56
_LEAST_SELF_WEIGHT = 1e-6


def fastest_links(links: csr_array) -> csr_array:
    """The weights off the diagonal, for a connected undirected graph."""
    agents = links.shape[0]
    if agents > MOST_AGENTS:
        raise InputError(
            f'weights = "fastest" solves a semidefinite program, for at most {MOST_AGENTS} agents '
            f'and not {agents:,}; use "metropolis"'
        )
    try:
        import cvxpy as cp
    except ImportError:
        raise InputError('weights = "fastest" needs CVXPY: pip install ".[fastest]"') from None
    upper = triu(links).tocoo()
    identity = eye_array(agents, format="csc")
    incidence = identity[:, upper.row] - identity[:, upper.col]
    weight, sigma = cp.Variable(upper.nnz, nonneg=True), cp.Variable()
    centred = np.eye(agents) - 1 / agents - incidence @ cp.diag(weight) @ incidence.T
    bound = sigma * np.eye(agents)
    limits = [abs(incidence) @ weight <= 1, centred << bound, centred >> -bound]
    program = cp.Problem(cp.Minimize(sigma), limits)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        if agents <= _MOST_FOR_INTERIOR_POINT:
            program.solve(solver="CLARABEL", max_threads=1)
        else:
            logging.getLogger("dtsa_mpi").info(
                "Finding the fastest weights; this can take a minute..."
            )
            program.solve(solver="SCS", eps=1e-6, max_iters=2_500)
    if weight.value is None:
        raise InputError(
            f'the solver found no fastest weights ({program.status}); use "metropolis"'
        )
    if program.status != "optimal":
        notice("the search for the fastest weights stopped early: they are valid, but not the best")
    values = np.where(weight.value > 1e-7, weight.value, 0)
    half = coo_array((values, (upper.row, upper.col)), shape=links.shape)
    best: csr_array = csr_array(half + half.T)
    best.data *= min(1, (1 - _LEAST_SELF_WEIGHT) / best.sum(axis=1).max())
    return best
