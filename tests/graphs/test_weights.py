import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs import build_network, describe, require_connected


def dense(*arguments):
    return build_network(*arguments).weights.toarray()


def assert_valid(network):
    weights = network.weights
    assert all((np.diff(row) > 0).all() for row in np.split(weights.indices, weights.indptr[1:-1]))
    assert min(weights.data.min(), weights.diagonal().min()) > 0
    assert_allclose([weights.sum(axis=0), weights.sum(axis=1)], 1, rtol=0, atol=1e-14)


def test_rules_on_a_triangle_with_a_tail():
    graph = nx.Graph([(0, 1), (1, 2), (2, 0), (2, 3)])
    twelfths = np.array([[5, 4, 3, 0], [4, 5, 3, 0], [3, 3, 3, 3], [0, 0, 3, 9]])
    assert_allclose(dense(graph), twelfths / 12)
    assert_allclose(dense(graph, "lazy"), (np.eye(4) + twelfths / 12) / 2)
    assert_allclose(dense(graph, "lazy:0.1"), 0.9 * np.eye(4) + 0.1 * twelfths / 12)
    assert_allclose(dense(graph, "max-degree"), np.eye(4) - nx.laplacian_matrix(graph) / 4)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    pairs=st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=25),
    rule=st.sampled_from(["metropolis", "lazy:0.3", "max-degree", "sinkhorn"]),
)
def test_any_graph_gets_valid_symmetric_weights(pairs, rule):
    network = build_network(nx.MultiGraph(pairs), rule)
    assert_valid(network)
    assert (network.weights != network.weights.T).nnz == 0
    assert network.edges == len({frozenset(pair) for pair in pairs if pair[0] != pair[1]})


@pytest.mark.parametrize("agents", [4, 500])
def test_sinkhorn_balances_a_one_way_ring_with_a_shortcut(agents):
    graph = nx.DiGraph([*nx.cycle_graph(agents, nx.DiGraph).edges, (0, agents // 2)])
    network = build_network(graph, "sinkhorn")
    assert_valid(network)
    assert ((network.weights.toarray() > 0) == nx.to_numpy_array(graph).T + np.eye(agents)).all()
    with pytest.raises(InputError, match=r"one-way links.*sinkhorn"):
        build_network(graph)


def test_sinkhorn_leaves_a_dead_end_for_the_check_of_connectivity():
    network = build_network(nx.DiGraph([(0, 1), (1, 2), (2, 0), (2, 3)]), "sinkhorn")
    assert_valid(network)
    with pytest.raises(InputError, match="not strongly connected"):
        require_connected([network], "W")


@pytest.mark.parametrize(
    ("spec", "sigma"),
    [("path:7", np.cos(np.pi / 7)), ("star:6", 4 / 5), ("complete:4", 0), ("ring:2", 0)],
)
def test_fastest_weights_reach_the_known_optimum(spec, sigma):
    pytest.importorskip("cvxpy")
    network = build_network(spec, "fastest")
    assert_valid(network)
    assert network.symmetric
    assert describe(network)["sigma"] == pytest.approx(sigma, abs=1e-5)


def test_fastest_weights_name_their_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    with pytest.raises(InputError, match=r"\.\[fastest\]"):
        build_network("ring:5", "fastest")


def test_exact_weights_are_kept_to_the_bit(caplog):
    weights = np.array([[0.7, 0.3, 0], [0, 0.7, 0.3], [0.3, 0, 0.7]])
    assert (dense(None, weights) == weights).all()
    assert (dense("ring", weights) == weights).all()
    assert not caplog.text


def test_thirds_are_restored_with_a_note(write):
    network = build_network(None, write("0,333;0,333;0,333\n" * 3))
    assert_allclose(network.weights.toarray(), 1 / 3, rtol=1e-15)
    assert "rebalanced" in network.notes[0]


@pytest.mark.parametrize("form", ["%.2f", "%.4f", "%.3g", "%.8f"])
@pytest.mark.parametrize("directed", [False, True])
def test_rounded_weights_are_rebalanced(tmp_path, form, directed):
    exact = dense(nx.gnp_random_graph(9, 0.45, seed=3, directed=directed), "sinkhorn")
    np.savetxt(tmp_path / "w.txt", exact, form)
    network = build_network(None, tmp_path / "w.txt")
    assert_valid(network)
    assert network.symmetric != directed
    assert_allclose(network.weights.toarray(), exact, atol=0.012)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([[0.5, 0.5], [0.5, 0.4]], r"row 2 \(agent 1\) sums to 0.9\."),
        ([[0.5, 0.5], [0.5, 0.495]], "row 2 .* sums to 0.995"),
        ([[0.5, 0.5], [0.25, 0.75]], "column 1 .* sums to 0.75"),
        ([[1.5, -0.5], [-0.5, 1.5]], "between 0 and 1"),
        ([[0, 1], [1, 0]], "0 on the diagonal"),
        ([[0.5, 0.5, 0], [0.5, 0.5, 0]], "2 rows and 3 columns"),
        ([[np.nan]], "is nan"),
    ],
)
def test_wrong_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        build_network(None, np.array(weights))


@pytest.mark.parametrize(
    ("graph", "weights", "message"),
    [
        ("path:3", np.full((3, 3), 1 / 3), "from '2' to '0', which the graph does not link"),
        ("ring:4", np.eye(3), "for 3 agents and the graph has 4"),
        ("ring", Path("here/metropolys"), "did you mean 'metropolis'"),
        ("ring", "max_degree", "did you mean 'max-degree'"),
        ("ring", "lazy:0", "only lazy takes a number"),
        ("ring:500", "fastest", "at most 200 agents"),
    ],
)
def test_weights_must_fit(graph, weights, message):
    with pytest.raises(InputError, match=message):
        build_network(graph, weights)


def test_labelled_weights_are_matched_to_the_graph_by_name(write):
    weights = write(",c,a,b\nb,.25,.5,.25\nc,.75,0,.25\na,0,.5,.5\n", "w.csv")
    expected = [[0.5, 0.5, 0], [0.5, 0.25, 0.25], [0, 0.25, 0.75]]
    assert dense(write("a b\nb c\n"), weights).tolist() == expected
