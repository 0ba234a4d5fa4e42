"""Graphs that are used in turn keep a ledger each, and those must not feed each other."""

import networkx as nx
import numpy as np
import oracle
import pytest
from helpers import A, iterates, linear, metropolis

from dtsa_mpi import Experiment, run

STEPS = {"alpha0": 0.2, "beta0": 0.2}
MATCHINGS = [nx.Graph({i: [i ^ bit] for i in range(8)}) for bit in (1, 2, 4)]
LISTS = {
    "two": ["ring:8", "complete:8"],
    "matchings": [nx.to_numpy_array(graph, range(8)) for graph in MATCHINGS],
    "many": [f"random-regular:8,degree=5,seed={seed}" for seed in range(14)],
}
LINKS = {
    "perfect": {},
    "loss": {"loss": 0.6},
    "short delay": {"delay": 1},
    "long delay": {"delay": 12},
    "all": {"loss": 0.3, "burst": 5, "delay": [0, 6], "compress": "quantize:4"},
}


@pytest.mark.parametrize("method", ["paper", "accelerated"])
@pytest.mark.parametrize("delay", [0, 2])
def test_a_list_follows_the_definition(method, delay):
    graphs, problem = [nx.cycle_graph(5), nx.star_graph(4)], linear(5, noise_sd=0)
    result = run(
        Experiment(
            iterations=150,
            method=method,
            problem=problem,
            steps=STEPS,
            W={"graph": ["ring:5", "star:5"]},
            links={"delay": delay},
        )
    )
    pace = 1 / (2 / 3 + 4 / 5 + delay / 2) if delay else 1  # The hub gives away the most.
    kappa = 0.05 / (1 + delay) * (method == "accelerated")
    W = np.array([metropolis(graph) for graph in graphs])
    expected = oracle.ledger(A, problem["b"], 3, W, STEPS, 150, delay, kappa=kappa, pace=pace)
    np.testing.assert_allclose(iterates(result)[0], expected, atol=1e-12)


@pytest.mark.parametrize("method", ["paper", "accelerated"])
@pytest.mark.parametrize("links", LINKS)
@pytest.mark.parametrize("graphs", LISTS)
def test_a_list_reaches_the_solution(graphs, links, method):
    problem, W = linear(8, noise_sd=0), {"graph": LISTS[graphs]}
    result = run(
        Experiment(iterations=1e5, method=method, problem=problem, W=W, links=LINKS[links])
    )
    solution = np.linalg.solve(A, problem["b"].mean(0))
    assert np.linalg.norm(iterates(result).mean((0, 1)) - solution) < 0.02 * np.linalg.norm(
        solution
    )
    assert result.summary["checks"]["average"]["state"] == "passed"
