import networkx as nx
import numpy as np
import pytest

from dtsa_mpi.graphs import build_network, krylov, spectrum


def norm(*networks):
    product = np.eye(networks[0].agents)
    for network in networks:
        product = network.weights @ product
    return np.linalg.norm(product - 1 / len(product), 2)


def one_way(agents):
    graph = nx.gnm_random_graph(agents, 2 * agents, seed=1, directed=True)
    nx.add_cycle(graph, range(agents))
    return build_network(graph, "sinkhorn")


@pytest.mark.parametrize(
    "spec", ["ring:9", "star:7", "barbell:10", "star:450", "path:450", "random-regular:450"]
)
def test_symmetric_weights(spec):
    network = build_network(spec)
    values = np.linalg.eigvalsh(network.weights.toarray())
    found, again = spectrum([network]), spectrum([network])
    assert found.exact
    assert found.sigma == pytest.approx(max(-values[0], values[-2]), abs=1e-12)
    assert found.extremes == pytest.approx([values[0], values[-2]], abs=1e-9)
    assert (found.sigma, found.extremes.tobytes()) == (again.sigma, again.extremes.tobytes())


def test_the_consensus_eigenvalue_leaves_no_zero_behind():
    assert spectrum([build_network("path:2", "lazy")]).extremes == pytest.approx([0.5])
    assert spectrum([build_network("ring:1")]).extremes.size == 0


@pytest.mark.parametrize(("agents", "tolerance"), [(12, 1e-12), (450, 0.02)])
def test_directed_weights(agents, tolerance):
    network = one_way(agents)
    values = np.linalg.eigvals(network.weights.toarray())
    values = values[abs(values - 1) > 1e-9]
    found = spectrum([network])
    assert found.exact
    assert found.sigma == pytest.approx(norm(network), abs=1e-12)
    for measure in (np.abs, np.imag, lambda z: -z.real):
        assert measure(found.extremes).max() == pytest.approx(measure(values).max(), abs=tolerance)


@pytest.mark.parametrize("agents", [12, 450])
def test_a_list_mixes_at_the_rate_of_its_product(agents):
    networks = [one_way(agents), build_network(f"grid:{agents}"), build_network(f"star:{agents}")]
    assert spectrum(networks).sigma == pytest.approx(norm(*networks) ** (1 / 3), abs=1e-12)


@pytest.mark.parametrize("bits", [3, 9])
def test_disconnected_matchings_can_average_exactly(bits):
    rounds = [nx.Graph((i, i ^ 1 << bit) for i in range(2**bits)) for bit in range(bits)]
    networks = list(map(build_network, rounds))
    assert (spectrum(networks).sigma, spectrum(networks[1:]).sigma) == (0, 1)


def test_a_large_ring_is_exact():
    found = spectrum([build_network("ring:100000")])
    assert found.exact
    assert 1 - found.sigma == pytest.approx(2 / 3 * (1 - np.cos(2 * np.pi / 1e5)), rel=1e-5)


def test_a_spent_budget_gives_a_labelled_estimate_from_below(monkeypatch):
    monkeypatch.setattr(krylov, "_BUDGET", 1e6)
    found = spectrum([build_network("path:2000")])
    assert not found.exact
    assert 0.999 < found.sigma < (1 + 2 * np.cos(np.pi / 2000)) / 3
