"""Which columns of a text file are nodes, links' attributes and coordinates."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs import build_network

PAW = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4)]
POINTS = [[0, 0], [0.5, 0], [1, 0.25]]


def pairs(network):
    return [(i, j) for i, j in zip(*network.weights.nonzero(), strict=True) if i < j]


def listing(header, row):
    rows = [row.format(k=k, u=u, v=v, t=10 * k, end=10 * k + 5) for k, (u, v) in enumerate(PAW, 1)]
    return "\n".join([header, *rows])


@pytest.mark.parametrize("delimiter", ",;\t| ")
@pytest.mark.parametrize("more", [{}, {"by": "O'Hare; #2, east", "at": (1, 2), "tags": {"a": 1}}])
def test_braces_hold_attributes_together(tmp_path, delimiter, more):
    graph = nx.Graph([(u, v, {"weight": 2, **more, "loss": v / 10}) for u, v in PAW])
    nx.write_edgelist(graph, tmp_path / "g.csv", delimiter=delimiter)
    network = build_network(tmp_path / "g.csv")
    assert pairs(network) == PAW
    assert [network.attributes["loss"][link] for link in PAW] == [0.1, 0.2, 0.2, 0.3, 0.4]


def test_nodes_that_are_tuples_are_not_cut_apart(tmp_path):
    nx.write_edgelist(nx.grid_2d_graph(3, 3), tmp_path / "g.edges")
    with pytest.raises(InputError, match="part of a name"):
        build_network(tmp_path / "g.edges")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id,u,v", "{k},{u},{v}"),
        ("# id,u,v", "{k},{u},{v}"),
        ("cable,km,node1,node2", "c{k},{t},{u},{v}"),
        ("kind,site_a,site_b", "fibre,s{u},s{v}"),
        ("node1,km,node2", "{u},{t},{v}"),
        ("u,v,start,end", "{u},{v},{t},{end}"),
        ("u,v,from,to", "{u},{v},{t},{end}"),
        ("from,to,u,v", "{u},{v},{t},{end}"),
        ("start,end,source,target", "{t},{end},{u},{v}"),
        ("id,start,end", "{k},{u},{v}"),
        ("id,neighbour,km", "{u},{v},{t}"),
        ("bus1,bus2,bus3", "{u},{v},1"),
        ("row,col,data", "{u},{v},1"),
        ("fbus,tbus,rateA,rateB", "{u},{v},250,250"),
    ],
)
def test_the_columns_of_the_ends_are_found(write, header, row):
    assert pairs(build_network(write(listing(header, row)))) == PAW


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id,von,nach", "{k},{u},{v}"),
        ("branch_id,fbus,tbus", "{k},{u},{v}"),
        ("km,kv,bus1,bus2", "{t},{end},{u},{v}"),
        ("weight,a,b", "1,{u},{v}"),
        ("tx,rx,start,end", "{u},{v},{t},{end}"),
    ],
)
def test_doubt_about_the_ends_is_refused(write, header, row):
    with pytest.raises(InputError, match="head them 'source' and 'target'"):
        build_network(write(listing(header, row)))


@pytest.mark.parametrize("names", ["1,2,3,4", "10,20,30,40", "start,b,c,end", "u,v,w,x"])
@pytest.mark.parametrize("index", [False, True])
def test_a_matrix_under_the_names_of_its_nodes(tmp_path, names, index):
    names, ring = names.split(","), nx.to_numpy_array(nx.cycle_graph(4), dtype=int)
    pd.DataFrame(ring, names, names).to_csv(tmp_path / "g.csv", index=index)
    network = build_network(tmp_path / "g.csv")
    assert (list(network.names), pairs(network)) == (names, [(0, 1), (0, 3), (1, 2), (2, 3)])


@pytest.mark.parametrize(
    "text",
    [
        "0 5 0 2\n3 0 4 0\n0 2 0 7\n6 1 0 0\n",
        "10,0,1,1\n20,1,0,0\n30,1,0,0\n",
        "1,2\n0,1\n1,0\n",
    ],
)
def test_a_matrix_that_could_be_a_list_is_not_taken_for_one(write, text):
    with pytest.raises(InputError, match="edge list or a matrix"):
        build_network(write(text), "sinkhorn")


@pytest.mark.parametrize(
    "top", ["source,target\n# directed", "# Directed,\nsource,target", '"# directed",\nfrom,to']
)
def test_directed_as_people_write_it(write, top):
    weights = build_network(write(f"{top}\na,b\nb,c\nc,a\n")).weights
    assert (weights[1, 0], weights[0, 1]) == (0.5, 0)


def test_directed_among_the_links_is_refused(write):
    with pytest.raises(InputError, match=r"line 2: .*above the first link"):
        build_network(write("a b\n# directed\nb c\nc a\n"))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("buoy,x,y\n1,0,0\n2,0.5,0\n3,1,0.25\n", ("1", "2", "3")),
        ("# buoy x y\n1 0 0\n2 0.5 0\n3 1 0.25\n", ("1", "2", "3")),
        ("x (m),y (m),id\n1,0.25,3\n0,0,1\n0.5,0,2\n", ("1", "2", "3")),
        ("station,Ost,Nord\n1,0,0\n2,0.5,0\n3,1,0.25\n", ("1", "2", "3")),
        ("# sensor positions\n0 0\n0.5 0\n1 0.25\n", None),
        ("i,j\n0,0\n0.5,0\n1,0.25\n", None),
        ("a,0,0\nb,0.5,0\nc,1,0.25\n", ("a", "b", "c")),
        (pd.DataFrame(POINTS).to_csv(index=False), None),
        (pd.DataFrame(POINTS).to_csv(), None),
    ],
)
def test_names_and_headers_are_not_coordinates(write, text, names):
    network = build_network(write(text), radius=0.6)
    assert (network.positions.tolist(), network.names) == (POINTS, names)


def test_three_headed_coordinates(write):
    network = build_network(write("x,y,z\n1,0,0\n2,0.5,0\n"), radius=2)
    np.testing.assert_array_equal(network.positions, [[1, 0, 0], [2, 0.5, 0]])


@pytest.mark.parametrize(
    "text",
    [
        "# our three buoys\n1 0 0\n2 0.5 0\n3 1 0\n",
        "Boje,Ost,Nord\n1,0,0\n2,0.5,0\n3,1,0\n",
        "1.0e+00 0 0\n2.0e+00 0.5 0\n3.0e+00 1 0\n",
        "id,x,y,battery\n1,0,0,80\n2,0.5,0,75\n3,1,0,90\n",
        "0,5\n1,05\n2,25\n",
    ],
)
def test_doubt_about_a_coordinate_is_refused(write, text):
    with pytest.raises(InputError, match="may be"):
        build_network(write(text), radius=100)


@pytest.mark.parametrize("suffix", ["graphml", "gml", "json"])
def test_a_document_too_large_for_memory_is_refused_unread(tmp_path, suffix):
    with (tmp_path / f"g.{suffix}").open("wb") as file:
        file.truncate(10**12)  # A hole, which takes no room.
    with pytest.raises(InputError, match="GB of memory"):
        build_network(tmp_path / f"g.{suffix}")
