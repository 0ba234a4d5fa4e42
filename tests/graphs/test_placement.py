import sys

import networkx as nx
import numpy as np
import pytest

from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs import build_network, partition


@pytest.fixture(autouse=True, params=["metis", "scipy"])
def backend(request, monkeypatch):
    if request.param == "metis":
        pytest.importorskip("pymetis")
    else:
        monkeypatch.setitem(sys.modules, "pymetis", None)
    return request.param


def shuffled_cut(spec, ranks):
    weights = build_network(spec).weights
    order = np.random.default_rng(0).permutation(weights.shape[0])
    traffic = (weights[order][:, order] > 0).astype(float)
    owner, (i, j) = partition(traffic, ranks), traffic.nonzero()
    return (owner[i] != owner[j]).sum() // 2


@pytest.mark.parametrize(
    "spec", ["star:23", "torus:4x6", "erdos-renyi:23,p=0.05", "erdos-renyi:9,p=0"]
)
def test_shares_are_even_at_every_rank_count(spec):
    traffic = build_network(spec).weights
    agents = traffic.shape[0]
    for ranks in range(1, agents + 1):
        shares = np.bincount(partition(traffic, ranks))
        assert len(shares) == ranks
        assert set(shares) <= {agents // ranks, -(-agents // ranks)}
    assert partition(traffic, agents).tolist() == list(range(agents))
    with pytest.raises(InputError, match="cannot share"):
        partition(traffic, agents + 1)


def test_few_links_are_cut_whatever_the_numbering(backend):
    assert shuffled_cut("ring:200", 4) == 4
    assert shuffled_cut("barbell:20", 2) == 1
    # Quadrants cut 64 links, diagonal bands about 150, and chance 1,488.
    assert shuffled_cut("grid:32x32", 4) <= (85 if backend == "metis" else 160)


def test_the_busier_graph_stays_inside_ranks():
    ladder = nx.ladder_graph(8)
    for rung in range(8):
        ladder.edges[rung, rung + 8]["weight"] = 100
    owner = partition(nx.to_scipy_sparse_array(ladder), 2)
    assert (owner[:8] == owner[8:]).all()
