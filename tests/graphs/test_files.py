import json
import re
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs import align, build_network, describe, require_connected

TOPOLOGIES = Path(__file__).parents[2] / "topologies"
PAW = {frozenset(pair) for pair in ("12", "23", "31", "35")}


def links(network):
    pairs = zip(*network.weights.nonzero(), strict=True)
    return {frozenset((network.name(i), network.name(j))) for i, j in pairs if i != j}


@pytest.mark.parametrize(
    "text",
    [
        "3 5\n1 2\n2 3\n3 1\n",
        "# FromNodeId\tToNodeId\r\n1\t2\r\n2\t1\r\n2\t3\r\n3\t1\r\n3\t3\r\n5\t3\r\n",
        "\ufeffOur network;\n;\nvon;nach\n1;2\n2;3\n3;1\n3;5\n",
        "Our network\nsource target\n1 2\n2 3 # spare\n3 1\n3 5\n",
        "1.0e+00 2.0e+00\n2.0 3\n03 1\n3 5\n",
        ",u,v\n0,1,2\n1,2,3\n2,3,1\n3,3,5\n",
        "id,Target,Source,kind\n7,1,2,fibre\n8,2,3,fibre\n9,3,1,radio\n10,3,5,radio\n",
        "1 2 10 4\n2 3 100 4\n3 1 10 4\n3 5 10 4\n",
        "1 2 {}\n2 3 {'weight': 2, 'x': 1}\n3 1 {'weight': 5, 'x': 1}\n3 5 {}\n",
        ",5,1,2,3\n5,0,0,0,1\n1,0,0,1,1\n2,0,1,0,1\n3,1,1,1,0\n",
    ],
)
def test_spellings_of_one_graph(write, text):
    network = build_network(write(text))
    assert network.names == ("1", "2", "3", "5")
    assert links(network) == PAW
    assert network.weights[0, 1] == 1 / 3  # from the degrees, whatever else the link carries


@pytest.mark.parametrize(
    ("text", "agents", "edges"),
    [
        ("0 1\n", 2, 1),
        ("a a\n", 1, 0),
        ("0 1\n1 0\n", 2, 1),
        ("0 1\n1 2\n", 3, 2),
        ("0 1\n0 2\n1 0\n", 3, 2),
        ("0 1 0.5\n1 2 0.5\n2 3 0.5\n", 4, 3),
        ("0 1 0\n1 0 1\n0 1 0\n", 3, 2),
        ("0,1,2\n0,1,0\n1,0,1\n0,1,0\n", 3, 2),
        ("0 1 1\n0 0 1\n0 0 0\n", 3, 3),
        ("0 2.5 0\n2.5 0 7\n0 7 0\n", 3, 2),
        ("a b\nc d\nd e\n", 5, 3),
        ("u v\nv w\n", 3, 2),
        ("start end\nend mid\nmid start\n", 3, 3),
        ("10.0.0.1 10.0.0.2\n10.0.0.2 10.0.0.3\n", 3, 2),
        ("node1,node2\nv,w\n", 2, 1),
    ],
)
def test_small_lists_and_matrices_are_told_apart(write, text, agents, edges):
    network = build_network(write(text))
    assert (network.agents, network.edges, network.symmetric) == (agents, edges, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 1 2\n1 0 3\n2 3 0\n", "edge list or a matrix"),
        ("0 1 0 1\n1 0 1 0\n0 1 0 1\n", "not square"),
        ("0.5 0.1\n0.2 0.3\n0.9 0.4\n", "line 1, column 1: .* give a radius"),
        ("a,b\nb,\nc,a\n", "line 2, column 2: '' is not a node"),
        ("a b\nb c 0.5\nc a 0.5\n", "line 1: this row has 2 cells"),
        ("Oslo Bergen\nNew York Oslo\nBergen Rome\n", "line 2: .*quote a name"),
        ("a -> b\nb -> c\n", "'->' is not a node"),
        ("0 5 0 2\n5 0 x 0\n0 1 0 3\n2 0 3 0\n", "line 2, column 3: 'x'"),
        ("0: 1 2\n1: 0 2\n2: 0 1\n", "line 1, column 1: '0:'"),
        ("a b {'loss': 'high'}\n", "line 1: loss is"),
        ("Oslo,Rome\nRome,Bern\nBern,OSLO\n", "line 3: 'OSLO' may be a misspelling of 'Oslo'"),
        ("1 2\n2 3\n3 4\n4 l\n", "line 4, column 2: 'l' is a lone word"),
        ("4 3\n0 1\n1 2\n2 3\n", "counts of nodes and links"),
        ("source,target,loss\na,b,5%\n", "line 2, column 'loss': '5%'"),
    ],
)
def test_ambiguous_or_damaged_lists_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        build_network(write(text))


def test_attributes_keep_direction_zeros_and_gaps(write):
    network = build_network(write("from;to;Loss\na;b;0,1\nb;a;0,3\nb;c;0\nc;d;\nc;c;1\n"))
    loss = network.attributes["loss"].tocoo()
    given = dict(zip(zip(loss.row, loss.col, strict=True), loss.data, strict=True))
    assert given == {(1, 0): 0.1, (0, 1): 0.3, (2, 1): 0, (1, 2): 0}
    assert re.search("merged 1 .*dropped 1 self-loops", " ".join(network.notes))
    turned = align(build_network(write("d c\nc b\nb a\n")), network)
    assert (turned.attributes["loss"].nnz, turned.attributes["loss"][2, 3]) == (4, 0.1)


def test_directed_list_sends_from_source_to_target(write):
    weights = build_network(write("# directed\na b\nb c\nc a\n")).weights
    assert (weights[1, 0], weights[0, 1]) == (0.5, 0)


def write_json(graph, path, key="edges"):
    path.write_text(json.dumps(nx.node_link_data(graph, edges=key)))


WRITERS = [
    ("g.graphml", nx.write_graphml),
    ("g.gml", nx.write_gml),
    ("g.json", write_json),
    ("g.json", lambda graph, path: write_json(graph, path, "links")),
    ("g.edges", nx.write_edgelist),
    ("g.csv", lambda graph, path: nx.to_pandas_edgelist(graph).to_csv(path)),
    ("g.tsv", lambda graph, path: nx.to_pandas_edgelist(graph).to_csv(path, sep="\t", index=False)),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(
    losses=st.dictionaries(
        st.frozensets(st.integers(0, 12), min_size=2, max_size=2), st.floats(0, 1), min_size=1
    ),
    name=st.sampled_from([int, "site-{}".format]),
    writer=st.sampled_from(WRITERS),
)
def test_what_networkx_writes_is_read_back(tmp_path_factory, losses, name, writer):
    graph = nx.Graph([(*map(name, pair), {"loss": loss}) for pair, loss in losses.items()])
    path = tmp_path_factory.getbasetemp() / writer[0]
    writer[1](graph, path)
    network = build_network(path)
    agent = {network.name(k): k for k in range(network.agents)}
    assert links(network) == {frozenset(map(str, pair)) for pair in graph.edges}
    for u, v, loss in graph.to_directed().edges(data="loss"):
        assert network.attributes["loss"][agent[str(u)], agent[str(v)]] == loss
    if name is int:
        assert list(agent) == [str(node) for node in sorted(graph)]


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.mtx", scipy.io.mmwrite),
        ("a.npy", np.save),
        ("a.csv", lambda path, matrix: pd.DataFrame(matrix).to_csv(path)),
    ],
)
def test_capacities_are_not_mixing_weights(tmp_path, name, save):
    save(tmp_path / name, np.array([[0, 0.5, 0], [0.5, 0, 40], [0, 40, 0]]))
    network = build_network(tmp_path / name)
    assert (network.weights[1, 2], network.attributes["weight"][1, 2]) == (1 / 3, 40)
    assert "not mixing weights" in network.notes[0]


def test_gml_with_repeated_labels_and_links(write):
    nodes = "".join(f'node [ id {k} label "{x}" ]\n' for k, x in [(2, "Oslo"), (0, "A"), (1, "A")])
    edges = "edge [ source 0 target 1 ]\n" * 2 + "edge [ source 1 target 2 ]\n"
    network = build_network(write(f'Creator "graph [ me"\ngraph\n[\n{nodes}{edges}]', "zoo.gml"))
    assert (network.names, network.edges) == (("A (0)", "A (1)", "Oslo"), 2)


def test_xml_entities_are_refused(write):
    text = '<!DOCTYPE g [<!ENTITY x "y">]><graphml><graph><node id="&x;"/></graph></graphml>'
    with pytest.raises(InputError, match="EntitiesForbidden"):
        build_network(write(text, "g.graphml"))


@pytest.mark.parametrize("text", ["id,x,y\n2,3,4\n1,0,0\n3,6,8\n", "0 0\n3 4\n6 8\n"])
def test_positions_with_a_radius(write, text):
    network = build_network(write(text), radius=5.5)
    assert network.positions.tolist() == [[0, 0], [3, 4], [6, 8]]
    assert (network.edges, network.weights[0, 2]) == (2, 0)


def test_pieces_are_listed_and_the_largest_can_be_kept(write):
    path = write("x y\na b\nb c\n")
    with pytest.raises(InputError, match=r"3 \('a', 'b', 'c'\); 2 .*V\.largest_component = true"):
        require_connected([build_network(path)], "V")
    assert build_network(path, largest_component=True).names == ("a", "b", "c")


def test_a_list_need_only_be_connected_together():
    halves = [build_network(nx.Graph(e)) for e in ([(0, 1), (2, 3)], [(1, 2), (3, 0)])]
    require_connected(halves, "W")
    with pytest.raises(InputError, match="2 pieces"):
        require_connected(halves[:1], "W")


def test_graphs_must_have_the_same_agents(write):
    first = build_network(write("a b\nb c\n"))
    with pytest.raises(InputError, match="first has 'c', and only the second 'd'"):
        align(first, build_network(write("a b\nb d\n")))
    with pytest.raises(InputError, match="3 agents and the other 4"):
        align(first, build_network("ring:4"))


def test_topohub():
    pytest.importorskip("topohub")
    assert links(build_network("topozoo/Abilene")) == links(
        build_network(TOPOLOGIES / "abilene.edges")
    )
    assert build_network("sndlib/germany50").agents == 50
    with pytest.raises(InputError, match="did you mean 'topozoo/Abilene'"):
        build_network("topozoo/abiline")


def test_table_of_ready_topologies():
    text = (TOPOLOGIES / "README.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(.+?)` \| (.+?) \| (\d+) \| (\d+) \| ([\d.]+) \|", text, re.MULTILINE)
    assert {row[0] for row in rows} == {path.name for path in TOPOLOGIES.iterdir()} - {"README.md"}
    for name, use, agents, edges, sigma in rows:
        path = TOPOLOGIES / name
        if use == "`weights`":
            network = build_network(None, path)
        else:
            rule = "sinkhorn" if "sinkhorn" in use else "metropolis"
            radius = re.search(r"radius = (\d+)", use)
            network = build_network(path, rule, radius=radius and float(radius[1]))
        norm = np.linalg.norm(network.weights.toarray() - 1 / network.agents, 2)
        assert (network.agents, network.edges, f"{norm:.6f}") == (int(agents), int(edges), sigma)


def test_abilene_tree_spans_abilene():
    whole, tree = (build_network(TOPOLOGIES / f"abilene{x}.edges") for x in ("", "-tree"))
    assert links(align(whole, tree)) < links(whole)
    assert nx.is_tree(nx.Graph(map(tuple, links(tree))))


def test_public_graphs(public_data):
    expected = json.loads((public_data / "expected.json").read_text())["graphs"]
    for name, facts in expected.items():
        found = describe(build_network(public_data / "graphs" / name))
        assert {key: found[key] for key in facts} == pytest.approx(facts, abs=1e-11), name
        assert found["sigma_exact"]
