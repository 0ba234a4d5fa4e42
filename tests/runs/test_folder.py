import json
import shutil
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from helpers import ROOT, A, assert_same_bits, linear

import dtsa_mpi
from dtsa_mpi import Experiment, InputError, run

COLUMNS = (
    "k mse_x mse_y weighted_mse consensus_x consensus_y central_mse_x central_mse_y average_gap "
    "messages_W messages_V bytes_W bytes_V seconds"
)


@pytest.fixture
def inputs(tmp_path):
    folder = tmp_path / "inputs"
    folder.mkdir()
    np.savetxt(folder / "A.csv", A, delimiter=",")
    np.savetxt(folder / "b.csv", linear(4)["b"], delimiter=",")
    (folder / "net.edges").write_text("Oslo Bern\nBern Rome\nRome Riga\n")
    (folder / "run.toml").write_text(
        'iterations = 5e2\n[problem]\nkind = "linear"\nA = "A.csv"\nb = "b.csv"\nfast = 3\n'
        '[W]\ngraph = "net.edges"\n[links]\nloss = 0.2\ndelay = [0, 3]\n'
    )
    return folder


def test_a_folder_holds_the_whole_result(inputs, tmp_path):
    result = run(Experiment.from_file(inputs / "run.toml"), out=tmp_path / "run")
    loaded = dtsa_mpi.load(tmp_path / "run")
    assert_same_bits(result, loaded)
    assert (
        loaded.summary
        == result.summary
        == json.loads((tmp_path / "run" / "summary.json").read_text())
    )
    assert list(loaded.history)[:14] == COLUMNS.split()
    assert loaded.to_pandas().equals(result.to_pandas())
    assert loaded.names == ["Oslo", "Bern", "Rome", "Riga"]
    with np.load(tmp_path / "run" / "state.npz", allow_pickle=False) as state:
        assert (state["x"].shape, state["central_y"].shape, state["x_star"].shape) == (
            (1, 4, 3),
            (1, 2),
            (3,),
        )


def test_it_repeats_and_resumes_after_moving_and_losing_its_inputs(inputs, tmp_path):
    whole = run(Experiment.from_file(inputs / "run.toml"))
    run(Experiment.from_file(inputs / "run.toml", {"iterations": 123}), out=tmp_path / "run")
    shutil.rmtree(inputs)
    moved = shutil.move(tmp_path / "run", tmp_path / "elsewhere")
    resumed = dtsa_mpi.resume(moved, iterations=500)
    assert_same_bits(whole, resumed)
    assert (
        dtsa_mpi.load(moved)
        .to_pandas()
        .drop(columns="seconds")
        .equals(whole.to_pandas().drop(columns="seconds"))
    )
    assert_same_bits(whole, run(Experiment.from_file(moved / "experiment.toml")))
    assert_same_bits(whole, dtsa_mpi.resume(moved))


def test_arrays_and_graph_objects_are_stored_too(tmp_path):
    W, V = {"graph": nx.grid_2d_graph(4, 5)}, {"graph": nx.to_scipy_sparse_array(nx.path_graph(20))}
    experiment = Experiment(iterations=50, problem=linear(20), W=W, V=V)
    result = run(experiment, out=tmp_path)
    assert_same_bits(result, run(Experiment.from_file(tmp_path / "experiment.toml")))
    assert_same_bits(result, run(experiment, out=tmp_path, resume=True))


def test_nothing_is_overwritten(inputs, tmp_path):
    experiment = Experiment(iterations=10)
    run(experiment, out=tmp_path / "run")
    with pytest.raises(InputError, match="already holds a run"):
        run(experiment, out=tmp_path / "run")
    with pytest.raises(InputError, match="another value of seed"):
        run(experiment.with_settings({"seed": 1}), out=tmp_path / "run", resume=True)
    with pytest.raises(InputError, match="already taken 10 steps"):
        dtsa_mpi.resume(tmp_path / "run", iterations=5)
    (inputs / "history.csv").write_text("mine")
    with pytest.raises(InputError, match=r"would overwrite its history\.csv"):
        run(experiment, out=inputs)
    (maps := tmp_path / "maps").mkdir()
    (maps / "poses.g2o").write_text("mine")
    robots = Experiment(problem={"g2o": ROOT / "launch" / "experiments" / "loops.g2o"})
    with pytest.raises(InputError, match=r"would overwrite its poses\.g2o"):
        run(robots, out=maps)


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)


def replace(old, new):
    return lambda path: path.write_text(path.read_text().replace(old, new))


def from_the_future(path):
    with np.load(path) as archive:
        arrays = dict(archive)
    index = arrays["index"].tobytes().replace(b'"format": 2', b'"format": 3')
    np.savez(path, **arrays | {"index": np.frombuffer(index, np.uint8)})


@pytest.mark.parametrize(
    ("name", "harm", "reason"),
    [
        ("checkpoint.npz", flip_a_byte, "is damaged"),
        ("checkpoint.npz", lambda path: path.write_bytes(path.read_bytes()[:999]), "is damaged"),
        ("checkpoint.npz", lambda path: np.savez(path, index=np.array([{}], object)), "is damaged"),
        ("checkpoint.npz", from_the_future, "has format 3"),
        ("checkpoint.npz", lambda path: path.unlink(), "is missing"),
        ("networks.npz", lambda path: path.unlink(), "is missing"),
        ("summary.json", replace('"format": 2', '"format": 7'), "has format 7"),
        ("experiment.toml", replace("trials = 1", "trials = 2"), "no longer fits"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_by_name(tmp_path, name, harm, reason):
    run(Experiment(iterations=1000), out=tmp_path)
    harm(tmp_path / name)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=f"{name} {reason}"):
        dtsa_mpi.resume(tmp_path, iterations=2000)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_a_folder_of_every_format_opens_and_resumes(tmp_path, name):
    folder = shutil.copytree(ROOT / "tests" / "runs" / name, tmp_path / "run")
    assert dtsa_mpi.load(folder).summary["iterations"] == 37
    unbroken = run(Experiment.from_file(folder / "experiment.toml", {"iterations": 90}))
    np.testing.assert_allclose(dtsa_mpi.resume(folder, iterations=90).x, unbroken.x, atol=1e-9)


def test_a_log_of_format_1_keeps_the_tabular_features_that_it_began_with(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "runs" / "format-1-log", tmp_path / "run")
    tabular = {"iterations": 30, "problem.features": "tabular"}
    unbroken = run(Experiment.from_file(folder / "experiment.toml", tabular))
    assert dtsa_mpi.resume(folder, iterations=20).summary["format"] == 2
    resumed = dtsa_mpi.resume(folder, iterations=30)
    np.testing.assert_allclose(resumed.y, unbroken.y, atol=1e-12)
    # The values of the cycle with rewards 1, 0, 2 and a discount of a half.
    np.testing.assert_allclose(resumed.y_star, np.array([12, 10, 20]) / 7)


@pytest.mark.parametrize(
    ("name", "reason"), [("absorbing", "another solution"), ("unsolvable", "no weights solve")]
)
def test_a_run_of_format_1_on_a_misread_chain_opens_and_goes_no_further(tmp_path, name, reason):
    folder = shutil.copytree(ROOT / "tests" / "runs" / f"format-1-{name}", tmp_path / "run")
    before = {path: path.read_bytes() for path in folder.glob("*.*")}
    with pytest.raises(InputError, match=reason):
        dtsa_mpi.resume(folder, iterations=200)
    assert {path: path.read_bytes() for path in before} == before
    result = dtsa_mpi.load(folder)
    assert (result.history["k"][-1], result.y.shape[:2]) == (100, (1, 2))


def test_a_log_of_format_1_keeps_the_order_of_features_that_it_began_with(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "runs" / "format-1-unordered", tmp_path / "run")
    dtsa_mpi.resume(folder, iterations=20)
    resumed = dtsa_mpi.resume(folder, iterations=30)
    assert_same_bits(resumed, run(Experiment.from_file(folder / "experiment.toml")))
    # Two states in turn, worth 4/3 and 2/3, whose features are 1 and 2.
    np.testing.assert_allclose(resumed.y_star, [4 / 3, 1 / 3])


def test_an_edited_copy_of_an_input_is_not_continued_on(inputs, tmp_path):
    run(Experiment.from_file(inputs / "run.toml"), out=tmp_path / "run")
    np.savetxt(tmp_path / "run/inputs/problem.b/b.csv", 1.01 * linear(4)["b"], delimiter=",")
    with pytest.raises(InputError, match="another solution"):
        dtsa_mpi.resume(tmp_path / "run", iterations=600)


@pytest.mark.parametrize(
    ("name", "edit", "named"),
    [
        ("inputs/problem.b/b.csv", lambda b: np.savetxt(b, -linear(4)["b"]), r"b\.csv"),
        ("experiment.toml", replace("noise_sd = 0.1", "noise_sd = 0.2"), r"problem\.noise_sd"),
        ("experiment.toml", replace("loss = 0.2", "loss = 0.3"), r"links\.loss"),
        ("experiment.toml", replace("loss = 0.2", "loss = 0.2\nburst = 9"), r"links\.burst"),
        ("experiment.toml", replace('"metropolis"', '"lazy"'), r"W\.weights"),
    ],
)
def test_no_edit_of_a_folder_takes_effect_in_mid_run(inputs, tmp_path, name, edit, named):
    run(Experiment.from_file(inputs / "run.toml"), out=tmp_path / "run")
    replace("stall_seconds = 600.0", "stall_seconds = 50")(tmp_path / "run" / "experiment.toml")
    dtsa_mpi.resume(tmp_path / "run", iterations=550)
    edit(tmp_path / "run" / name)
    with pytest.raises(InputError, match=f"{named} has changed"):
        dtsa_mpi.resume(tmp_path / "run", iterations=600)


def test_settings_that_were_dropped_or_emptied_are_not_resumed(tmp_path):
    keys = {"iterations": 10, "links": {"outages": [{"agent": 1, "stop": 5}]}}
    steps = {"alpha0": 0.1, "beta0": 0.1}
    run(Experiment(**keys, steps=steps), out=tmp_path)
    dtsa_mpi.resume(tmp_path)
    with pytest.raises(InputError, match=r"another value of steps\."):
        run(Experiment(**keys), out=tmp_path, resume=True)
    with pytest.raises(InputError, match=r"another value of V\.outages"):
        run(Experiment(**keys, steps=steps, V={"outages": []}), out=tmp_path, resume=True)


@pytest.mark.parametrize("spelling", [".", "within/.."])
def test_a_start_that_failed_leaves_no_input_in_the_next_run(tmp_path, spelling):
    ((robots := tmp_path / "robots") / "within").mkdir(parents=True)
    shutil.copy(ROOT / "launch" / "experiments" / "loops.g2o", robots)
    (stale := tmp_path / "run/inputs/problem.g2o/robots/more.g2o").parent.mkdir(parents=True)
    stale.touch()
    (tmp_path / "run" / ".dtsa-lock").touch()
    run(Experiment(iterations=5, problem={"g2o": robots / spelling}), out=tmp_path / "run")
    assert [path.name for path in stale.parent.iterdir()] == ["loops.g2o"]


def test_a_log_of_format_1_with_only_states_gains_no_setting(tmp_path):
    (log := tmp_path / "log.csv").write_text("state,next_state,reward\n0,1,1\n1,0,0\n")
    experiment = Experiment(iterations=10, problem={"transitions": log, "gamma": 0.5})
    run(experiment, out=tmp_path / "run")
    replace('"format": 2', '"format": 1')(tmp_path / "run" / "summary.json")
    resumed = run(experiment.changed(iterations=20), out=tmp_path / "run", resume=True)
    assert_same_bits(resumed, run(experiment.changed(iterations=20)))


def test_a_run_whose_inputs_cannot_be_read_is_still_reported(inputs, tmp_path):
    hurried = {"links.loss": 0, "links.delay": 0, "time_limit_seconds": 1e-9}
    run(Experiment.from_file(inputs / "run.toml", hurried), out=tmp_path / "run")
    shutil.rmtree(tmp_path / "run" / "inputs")
    assert "A.csv does not exist" in dtsa_mpi.report(tmp_path / "run").read_text()


def test_a_run_that_starts_at_its_solution_resumes(tmp_path):
    start = np.linalg.solve(A, linear(4)["b"].mean(0))
    run(Experiment(iterations=10, problem=linear(4, start=start)), out=tmp_path)
    assert dtsa_mpi.resume(tmp_path, iterations=20).summary["iterations"] == 20


def test_memory_does_not_grow_with_the_steps():
    def peak(iterations):
        tracemalloc.start()
        run(Experiment(iterations=iterations, agents=2, links={"loss": 0.1, "delay": [0, 9]}))
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10)
    assert peak(2_000_000) < peak(20_000) + 200_000


def test_the_prediction_is_kept_with_the_run(tmp_path):
    experiment = Experiment(iterations=100)
    run(experiment, out=tmp_path)
    assert (
        dtsa_mpi.load(tmp_path)
        .prediction.to_pandas()
        .equals(dtsa_mpi.predict(experiment).to_pandas())
    )


def test_resuming_with_another_graph_is_refused_however_it_is_given(inputs, tmp_path):
    (inputs / "other.edges").write_text("0 1\n1 2\n2 3\n3 0\n")
    graphs = [
        inputs / "net.edges",
        inputs / "other.edges",
        nx.path_graph(4),
        nx.star_graph(3),
        "star:4",
        None,
    ]
    for number, first in enumerate(graphs):
        run(Experiment(iterations=2, W={"graph": first}), out=tmp_path / str(number))
        for other in graphs[:number] + graphs[number + 1 :]:
            with pytest.raises(InputError, match=r"another value of W\.graph"):
                run(Experiment(W={"graph": other}), out=tmp_path / str(number), resume=True)


def test_a_run_that_met_its_tolerance_goes_on_without_one(inputs, tmp_path):
    met = run(Experiment.from_file(inputs / "run.toml", {"tolerance": 0.5}), out=tmp_path / "run")
    assert met.summary["iterations"] < 500
    assert_same_bits(
        run(inputs / "run.toml", out=tmp_path / "run", resume=True), run(inputs / "run.toml")
    )


def test_resuming_gives_no_notice_of_the_defaults_that_the_folder_spells_out(tmp_path, caplog):
    sides = {side: {"protocol": "ledger"} for side in "WV"}
    run(Experiment(iterations=5, **sides), out=tmp_path)
    dtsa_mpi.resume(tmp_path, iterations=9)
    assert "no effect" not in caplog.text
    run(Experiment(iterations=5, links={"protocol": "naive"}, **sides))
    assert "links.protocol has no effect" in caplog.text
