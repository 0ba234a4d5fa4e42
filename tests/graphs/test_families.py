from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs import build_network, describe, from_links, has_size, is_named, is_rule, layout
from dtsa_mpi.graphs.registry import FAMILIES


def test_a_new_family_needs_only_its_signature(monkeypatch):
    def probe(*shape, kind: str, wrap=False, hop: int | None = None, p=0.5):
        seen.append((shape, kind, wrap, hop, p))
        return from_links(2, np.array([0]), np.array([1]))

    seen = []
    monkeypatch.setitem(FAMILIES, "probe", probe)
    build_network("probe:1x2,kind=07,wrap=true,hop=3,p=1")
    assert repr(seen) == "[((1, 2), '07', True, 3, 1.0)]"
    with pytest.raises(InputError, match="the option kind is needed"):
        build_network("probe:2")


def links(network):
    return {(int(j), int(i)) for i, j in zip(*network.weights.nonzero(), strict=True) if i != j}


@pytest.mark.parametrize(
    ("spec", "graph"),
    [
        ("ring:7", nx.cycle_graph(7)),
        ("ring:2", nx.path_graph(2)),
        ("ring:5,directed=true", nx.cycle_graph(5, nx.DiGraph)),
        ("path:5", nx.path_graph(5)),
        ("star:6", nx.star_graph(5)),
        ("complete:6", nx.complete_graph(6)),
        ("complete:7", nx.complete_graph(7)),
        ("grid:4x3", nx.grid_2d_graph(4, 3)),
        ("grid:12", nx.grid_2d_graph(3, 4)),
        ("torus:2x5", nx.grid_2d_graph(2, 5, periodic=True)),
        ("torus:3x3x3", nx.grid_graph([3, 3, 3], periodic=True)),
        ("hypercube:16", nx.hypercube_graph(4)),
        ("exponential:12,directed=false", nx.circulant_graph(12, [1, 2, 4, 8])),
        ("barbell:8", nx.barbell_graph(4, 0)),
        ("barbell:9,bridge=3", nx.barbell_graph(3, 3)),
        ("random-regular:16,degree=4,seed=1", nx.random_regular_graph(4, 16, seed=1)),
        ("erdos-renyi:20,p=0.3,seed=2", nx.fast_gnp_random_graph(20, 0.3, seed=2)),
        ("small-world:2e1, p=0.3, seed=2", nx.watts_strogatz_graph(20, 4, 0.3, seed=2)),
    ],
)
def test_families_equal_those_of_networkx(spec, graph):
    graph = nx.convert_node_labels_to_integers(graph, ordering="sorted")
    network = build_network(spec)
    assert links(network) == set(graph.to_directed().edges)
    assert network.edges == graph.to_undirected().number_of_edges()
    assert network.notes == ()


def test_exponential_graph_is_one_way_with_equal_weights():
    network = build_network("exponential:16")
    assert links(network) == {(i, (i + hop) % 16) for i in range(16) for hop in (1, 2, 4, 8)}
    assert network.weights.data == pytest.approx(1 / 5)
    assert describe(network)["sigma"] == pytest.approx(1 - 2 / 5)


def test_geometric_graph_links_near_points():
    network = build_network("geometric:30,radius=0.3,seed=4")
    graph = nx.random_geometric_graph(30, 0.3, pos=dict(enumerate(network.positions)))
    assert links(network) == set(graph.to_directed().edges)


@pytest.mark.parametrize(("agents", "degree"), [(12_000, 3), (12_001, 10), (40, 37)])
def test_large_and_dense_random_regular_graphs_are_regular(agents, degree):
    spec = f"random-regular:{agents},degree={degree}"
    first, again, other = (build_network(f"{spec},seed={seed}").weights for seed in (1, 1, 2))
    assert (np.diff(first.indptr) == degree + 1).all()
    assert (first != again).nnz == 0 < (first != other).nnz


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("size", [1, 2, 8])
def test_every_family_at_small_sizes(name, size):
    network = build_network(name, size=size)
    facts = describe(network)
    assert (facts["agents"], facts["connected"]) == (size, True)
    assert (facts["sigma"] == 0) == (size <= 2 or name == "complete")
    assert len(np.unique(layout(network), axis=0)) == size


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("complete:1000000", "GB of memory"),
        ("erdos-renyi:1e6,p=0.5", "GB of memory"),
        ("geometric:300000,radius=2", "GB of memory"),
        ("ring:1e12", "too many"),
        ("ring:0", "whole number from 1"),
        ("ring:2.5", "whole number"),
        ("ring:4x4", "one number"),
        ("hypercube:12", "power of two"),
        ("random-regular:9,degree=3", "even"),
        ("random-regular:8,degre=3", "did you mean 'degree'"),
        ("erdos-renyi:8,p=2", "from 0 to 1"),
        ("Ring:8", "did you mean 'ring'"),
        ("cycle:8", "did you mean 'ring'"),
        (Path("runs/tours:4x4"), "did you mean 'torus'"),
        (Path("runs/erdos_renyi:9,p=0.5"), "did you mean 'erdos-renyi'"),
        ("topozo/Abilene", "did you mean 'topozoo'"),
        ("ring.edges", "does not exist"),
    ],
)
def test_refusals(spec, message):
    with pytest.raises(InputError, match=message):
        build_network(spec)


def test_telling_names_from_paths():
    assert all(map(is_named, ["ring", "torus:4x4", "geometric,seed=1", "sndlib/germany50"]))
    assert not any(map(is_named, ["ring.csv", "./ring", "topozoo/Abilene.gml", "rnig:8"]))
    assert (is_rule("lazy:0.1"), is_rule("lazy.csv")) == (True, False)
    assert not has_size("random-regular:degree=4", "lazy")
    assert all([has_size("ring:4", "lazy"), has_size("ring", np.eye(2)), has_size("g.gml", "lazy")])


def test_a_link_to_no_agent_is_refused():
    with pytest.raises(InputError, match="the end 4; agents are 0 to 3"):
        from_links(4, [0, 1, 2], [1, 2, 4])
