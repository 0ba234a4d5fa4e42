import json

import numpy as np
import pytest
from cases import POSES
from helpers import DATA, assert_same_bits, needs_data
from scipy.spatial.transform import Rotation

from dtsa_mpi import Experiment, InputError, resume, run
from dtsa_mpi.results.figures import catalogue
from dtsa_mpi.results.result import load_run

ROUNDS = {
    "blocks_world_4robots": 40,
    "smallGrid3D.g2o": 65,
    "CSAIL.g2o": 300,
    "manhattan.g2o": 570,
    "intel.g2o": 950,
    "parking-garage.g2o": 2990,
}


def solve(name, **keys):
    cost = json.loads((DATA / "expected.json").read_text())["pose_graphs"][name]["chordal_cost"]
    summary = run(Experiment(problem={"g2o": DATA / "pose-graphs" / name}, **keys)).summary
    assert summary["cost"] == pytest.approx(cost, rel=1e-3)
    assert summary["checks"]["convergence"]["state"] == "passed"
    return summary


@needs_data
@pytest.mark.parametrize("name", ROUNDS)
def test_public_graphs_reach_their_chordal_cost(name):
    assert solve(name)["iterations"] <= 2 * ROUNDS[name]


@needs_data
@pytest.mark.parametrize("name", ["smallGrid3D.g2o", "CSAIL.g2o"])
@pytest.mark.parametrize("links", [{"loss": 0.3}, {"delay": [0, 3]}])
def test_they_do_under_loss_or_delay(name, links):
    assert solve(name, links=links)["links"]["W"]["mean_staleness"] > 0.3


@pytest.mark.parametrize("robots", [1, 3, 12])
def test_exact_measurements_give_back_the_true_map(tmp_path, robots):
    turns, places = Rotation.random(12, 0), np.random.default_rng(0).normal(size=(12, 3))
    turns, places = turns[0].inv() * turns, turns[0].inv().apply(places - places[0])
    information = np.eye(6)[np.triu_indices(6)]
    lines = [
        f"EDGE_SE3:QUAT {i} {j} "
        + " ".join(
            map(
                str,
                [
                    *turns[i].inv().apply(places[j] - places[i]),
                    *(turns[i].inv() * turns[j]).as_quat(),
                    *information,
                ],
            )
        )
        for i, j in [(i, (i + step) % 12) for i in range(12) for step in (1, 5)]
    ]
    (tmp_path / "map.g2o").write_text("\n".join(lines))
    result = run(
        Experiment(problem={"g2o": tmp_path / "map.g2o", "robots": robots}), out=tmp_path / "run"
    )
    np.testing.assert_allclose(result.y[0], places, atol=1e-5)
    written = (tmp_path / "run" / "poses.g2o").read_text().splitlines()
    vertices = np.array([line.split()[2:] for line in written if line.startswith("VERTEX")], float)
    np.testing.assert_allclose(vertices[:, :3], places, atol=1e-5)
    assert (Rotation.from_quat(vertices[:, 3:]).inv() * turns).magnitude().max() < 1e-5


def test_a_robot_sends_only_its_separators():
    pairs = np.loadtxt(POSES["g2o"], usecols=(1, 2), dtype=int)
    wanted = {(i // 20, j) for pair in pairs for i, j in (pair, pair[::-1]) if i // 20 != j // 20}
    summary = run(Experiment(iterations=1, problem=POSES)).summary
    assert (summary["bytes_W"], summary["bytes_V"]) == (len(wanted) * 4 * 8, len(wanted) * 2 * 8)
    assert summary["messages_W"] == len({(robot, pose // 20) for robot, pose in wanted})


def test_different_rates_and_compression_converge_too():
    summary = run(
        Experiment(problem=POSES, V={"every": 3}, links={"compress": "quantize:4"})
    ).summary
    assert summary["cost"] == pytest.approx(
        run(Experiment(problem=POSES)).summary["cost"], rel=2e-3
    )


def test_the_measurements_decide_the_graph():
    with pytest.raises(InputError, match="who talks to whom"):
        run(Experiment(problem=POSES, W={"graph": "ring:4"}))


def test_a_link_that_is_cut_for_ever_is_refused():
    with pytest.raises(InputError, match="its values have no other way"):
        run(Experiment(problem=POSES, links={"outages": [{"start": 5, "link": [0, 1]}]}))


def test_the_summary_gives_the_steps_that_were_taken(tmp_path, caplog):
    lossy = Experiment(iterations=20, problem=POSES, links={"loss": 0.1})
    asked = lossy.with_settings({"steps": {"alpha0": 1.5, "beta0": 0.5, "offset": 9}})
    run(asked.with_settings({"iterations": 10}), out=tmp_path)
    resumed = resume(tmp_path, iterations=20)
    taken = {"alpha0": 1, "beta0": 0.5, "offset": 0, "alpha_decay": 0, "beta_decay": 0}
    assert resumed.summary["steps"] == taken
    assert "steps.alpha0 = 1, not 1.5" in caplog.text
    assert_same_bits(resumed, run(lossy.with_settings({"steps": taken})))


def test_only_the_g2o_files_of_a_folder_are_kept_and_the_map_is_drawn(tmp_path):
    (folder := tmp_path / "robots").mkdir()
    (folder / "a.g2o").write_bytes(POSES["g2o"].read_bytes())
    (folder / "b.G2O").touch()
    (folder / "camera.bag").touch()
    run(Experiment(iterations=1, problem={"g2o": folder}), out=tmp_path / "run")
    kept = tmp_path / "run" / "inputs" / "problem.g2o" / "robots"
    assert sorted(path.name for path in kept.iterdir()) == ["a.g2o", "b.G2O"]
    entries = catalogue.of_runs([("run", load_run(tmp_path / "run", state=False))])
    assert next(entry for entry in entries if entry.name == "map").figure


def test_a_number_of_agents_that_is_not_the_robots_is_refused():
    with pytest.raises(InputError, match="agents = 5, but the problem's data is for 4"):
        run(Experiment(agents=5, problem=POSES), ranks=1)
