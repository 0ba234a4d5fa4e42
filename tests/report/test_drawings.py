import networkx as nx
import numpy as np
import pytest
from report.made_up import RING, legends, result

from dtsa_mpi.errors import InputError, RunError
from dtsa_mpi.graphs import build_network
from dtsa_mpi.results.figures import save_graph
from dtsa_mpi.results.figures.networks import Drawing, draw_networks
from dtsa_mpi.results.figures.pose_map import pose_map

pytestmark = pytest.mark.filterwarnings("error")


def panel(network):
    return draw_networks([Drawing("", network)]).axes[0]


def test_links_point_from_sender_to_receiver():
    # Row i of the weights says whom agent i hears: here agent i − 1.
    weights = (np.eye(3) + np.roll(np.eye(3), 1, axis=0)) / 2
    links, arrows, nodes = panel(build_network(None, weights)).collections
    places = np.asarray(nodes.get_offsets())
    ends = [
        tuple(np.linalg.norm(places - path[end], axis=1).argmin() for end in (0, -1))
        for path in links.get_segments()
    ]
    assert sorted(ends) == [(0, 1), (1, 2), (2, 0)]
    for (sender, receiver), u, v in zip(ends, arrows.U, arrows.V, strict=True):
        assert (places[receiver] - places[sender]) @ [u, v] > 0


def test_the_links_that_close_a_torus_do_not_hide_behind_the_others():
    paths = panel(build_network("torus:4x4")).collections[0].get_segments()
    assert len(paths) == 32
    assert sum(np.ptp(path, axis=0).min() > 0.1 for path in paths) == 8


def test_a_large_graph_is_its_matrix():
    picture = panel(build_network("ring:50000")).images[0].get_array()
    row, column = np.nonzero(picture)
    assert set((row - column) % len(picture)) == {0, 1, len(picture) - 1}


def test_names_of_nodes_stay_text(tmp_path):
    save_graph(build_network(nx.path_graph([r"$\bad$", "_b", "東京"])), tmp_path / "graph.SVG")
    assert "<!-- _b -->" in (tmp_path / "graph.SVG").read_text()


@pytest.mark.parametrize(("name", "advice"), [("a.txt", r"\.png"), ("no/a.png", "no folder")])
def test_bad_picture_names_are_refused(tmp_path, name, advice):
    with pytest.raises(InputError, match=advice):
        save_graph(RING, tmp_path / name)


def test_an_unwritable_picture_leaves_nothing_behind(tmp_path):
    (tmp_path / "a.png").mkdir()
    with pytest.raises(RunError, match="cannot write"):
        save_graph(RING, tmp_path / "a.png")
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]


@pytest.mark.parametrize("dimension", [2, 3])
def test_the_map_tells_robots_and_their_shared_measurements_apart(dimension):
    places, made = np.arange(4.0 * dimension).reshape(4, dimension) ** 2, result()
    assert pose_map(made) is None
    made.state = {
        "y": places[None],
        "pose_robots": np.array([0, 0, 1, 1]),
        "measured_pairs": np.array([[0, 1], [1, 2], [2, 3]]),
    }
    figure = pose_map(made)
    assert [axes.name for axes in figure.axes] == ["rectilinear", "3d"][: dimension - 1]
    between, first, _, second, _ = (line.get_xydata()[:2] for line in figure.axes[0].lines)
    np.testing.assert_equal([first, between, second], [places[i : i + 2, :2] for i in range(3)])
    assert legends(figure) == ["Robot 0", "Robot 1", "Between robots"]
