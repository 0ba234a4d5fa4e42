import json

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.g2o import read_g2o, write_g2o

INFORMATION_3D = "2 0 0 0 0 0 2 0 0 0 0 1 0 0 0 4 0 0 4 0 2"


def edge(i, j, x=1):
    return f"EDGE_SE2 {i} {j} {x} 0 0 1 0 0 1 0 1\n"


def vertices(*keys):
    return "".join(f"VERTEX_SE2 {key} 0 0 0\n" for key in keys)


def test_planar_measurement(write):
    graph = read_g2o(write(f"# a map\nFIX 3\nEDGE_SE2 7 3 1 2 {np.pi / 2} 2 1 0 2 0 9\r\n"))
    assert (graph.keys.tolist(), graph.i[0], graph.j[0], graph.robots) == ([3, 7], 1, 0, None)
    assert_allclose(graph.rotations[0], [[0, -1], [1, 0]], atol=1e-15)
    # The inverse of [[2, 1], [1, 2]] has trace 4/3.
    assert_allclose([*graph.translations[0], graph.kappa[0], graph.tau[0]], [1, 2, 9, 1.5])


def test_spatial_measurement(write):
    graph = read_g2o(write(f"EDGE_SE3:QUAT 0 1 1 2 3 0.7071 0 0 0.7071 {INFORMATION_3D}\n"))
    assert_allclose(graph.rotations[0], [[1, 0, 0], [0, 0, -1], [0, 1, 0]], atol=1e-15)
    assert_allclose([graph.kappa[0], graph.tau[0]], [3 / 2, 3 / 2])


def test_letter_keys_stay_exact_and_name_robots(write):
    a, b = ord("a") << 56, ord("b") << 56
    graph = read_g2o(write(edge(a, a + 1) + edge(a + 1, b + 1)))
    assert graph.keys.tolist() == [a, a + 1, b + 1]
    assert graph.robots.tolist() == [0, 0, 1]


@pytest.mark.parametrize("declared", [True, False])
def test_folder_counts_a_shared_edge_once_and_skips_the_whole(write, declared):
    write(vertices(0, 1) * declared + edge(0, 1) * 2 + edge(1, 2, 5), "map/robot10.g2o")
    write(vertices(2, 3) * declared + edge(1, 2, 5) + edge(2, 3, 7), "map/robot2.g2o")
    whole = vertices(10, 11, 12, 13) + edge(10, 11) * 2 + edge(11, 12, 5) + edge(12, 13, 7)
    graph = read_g2o(write(whole, "map/all.g2o").parent)
    assert sorted(graph.translations[:, 0]) == [1, 1, 5, 7]
    assert graph.robots.tolist() == [1, 1, 0, 0]


def test_a_suffix_in_capitals_is_a_robot_too(write):
    write(vertices(0, 1) + edge(0, 1), "map/robot1.g2o")
    folder = write(vertices(2) + edge(1, 2), "map/robot2.G2O").parent
    assert read_g2o(folder).robots.tolist() == [0, 0, 1]


def test_an_impossible_name_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"cannot be read|does not exist"):
        read_g2o(tmp_path / ("x" * 300))


def test_robots_that_number_their_poses_alike_are_refused(write):
    write(vertices(0, 1) + edge(0, 1), "map/0.g2o")
    with pytest.raises(InputError, match=r"pose 0 also belongs to 0\.g2o"):
        read_g2o(write(vertices(0, 1) + edge(0, 1, 2), "map/1.g2o").parent)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("EDGE_SE2 1 2 1 0 0 1 0", "line 2: EDGE_SE2 takes 11 values and this has 7"),
        ("EDGE_SE2_XY 1 2 0 0 1 0 1", "line 2: 'EDGE_SE2_XY' is not one of"),
        (edge(1, 2, "nan"), "line 2: 'nan'"),
        (edge(1, -2), "line 2: the key '-2'"),
        (edge(1, 2**64), "line 2: the key"),
        (edge(1, 1), "line 2: .* to itself"),
        ("EDGE_SE2 1 2 1 0 0 1 2 0 1 0 1", "line 2: .* not positive definite"),
        ("VERTEX_SE3:QUAT 1 0 0 0 0 0 0 1", "line 2: earlier lines are 2-D"),
        (edge(5, 6), "2 pieces: .* pose 0 to pose 5"),
    ],
)
def test_refusals_name_the_line(write, line, message):
    with pytest.raises(InputError, match=message):
        read_g2o(write(edge(0, 1) + line))


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(
    keys=st.lists(st.integers(0, 2**64 - 1), min_size=2, max_size=6, unique=True),
    dimension=st.sampled_from([2, 3]),
)
def test_written_poses_and_edges_read_back(tmp_path_factory, keys, dimension):
    path = tmp_path_factory.getbasetemp() / "poses.g2o"
    form = (
        edge("{}", "{}")
        if dimension == 2
        else f"EDGE_SE3:QUAT {{}} {{}} 1 0 0 0 0 0 1 {INFORMATION_3D}\n"
    )
    edges = "".join(map(form.format, keys, keys[1:]))
    path.write_text(edges)
    graph = read_g2o(path)
    assert graph.keys[graph.j].tolist() == keys[1:]
    random = np.random.default_rng(keys)
    turns = random.uniform(-1, 1, (len(keys), 3)) * [dimension == 3, dimension == 3, 1]
    rotations = Rotation.from_rotvec(turns).as_matrix()[:, :dimension, :dimension]
    places = random.normal(size=(len(keys), dimension))
    write_g2o(path, graph, rotations, places)
    assert path.read_text().endswith(edges)
    written = np.array(
        [line.split()[2:] for line in path.read_text().split("\n")[: len(keys)]], float
    )
    assert (written[:, :dimension] == places).all()
    if dimension == 2:
        assert_allclose(written[:, 2], turns[:, 2])
    else:
        assert_allclose(Rotation.from_quat(written[:, 3:]).as_rotvec(), turns)
    assert read_g2o(path).keys.tolist() == sorted(keys)


def chordal_cost(graph):
    """Solve for rotations, project them, solve for translations; the first pose is fixed."""
    d, poses, count = graph.dimension, len(graph.keys), len(graph.i)
    tails, heads = (sp.eye_array(poses, format="csr")[end] for end in (graph.i, graph.j))
    turned = sp.block_diag([r.T for r in graph.rotations]) @ sp.kron(tails, np.eye(d))
    rows = sp.diags_array(np.repeat(graph.kappa, d) ** 0.5) @ (sp.kron(heads, np.eye(d)) - turned)
    normal = (rows.T @ rows).tocsc()
    relaxed = np.vstack([np.eye(d), spsolve(normal[d:, d:], -normal[d:, :d].toarray())])
    u, _, vt = np.linalg.svd(relaxed.reshape(poses, d, d).transpose(0, 2, 1))
    u[:, :, -1] *= np.linalg.det(u @ vt)[:, None]
    rotations = u @ vt
    root = sp.diags_array(graph.tau**0.5)
    moves = root @ (rotations[graph.i] @ graph.translations.reshape(count, d, 1))[..., 0]
    steps = (root @ (heads - tails))[:, 1:]
    misfit = steps @ spsolve((steps.T @ steps).tocsc(), steps.T @ moves) - moves
    twist = rotations[graph.j] - rotations[graph.i] @ graph.rotations
    return graph.kappa @ (twist**2).sum(axis=(1, 2)) + (misfit**2).sum()


def test_public_pose_graphs(public_data):
    expected = json.loads((public_data / "expected.json").read_text())["pose_graphs"]
    for name, facts in expected.items():
        graph = read_g2o(public_data / "pose-graphs" / name)
        assert (len(graph.keys), len(graph.i)) == (facts["poses"], facts["measurements"])
        assert chordal_cost(graph) == pytest.approx(facts["chordal_cost"], rel=1e-4), name
