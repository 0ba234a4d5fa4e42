import networkx as nx
import numpy as np
import oracle
import pytest
from helpers import A, assert_same_bits, iterates, linear, metropolis

from dtsa_mpi import Experiment, run

STEPS = {"alpha0": 0.4, "beta0": 0.3}
RING, STAR = metropolis(nx.cycle_graph(6)), metropolis(nx.star_graph(5))
GRAPHS = {"W": {"graph": "ring:6", "every": 2}, "V": {"graph": "star:6", "every": 3}}


@pytest.mark.parametrize("ranks", [1, pytest.param(6, marks=pytest.mark.multirank)])
def test_equals_the_matrix_form_with_different_graphs_and_rates(ranks):
    problem = linear(6, noise_sd=0.3)
    result = run(
        Experiment(iterations=150, trials=2, seed=7, problem=problem, steps=STEPS, **GRAPHS),
        ranks=ranks,
    )
    for trial in range(2):
        expected = oracle.matrix_form(
            A,
            problem["b"],
            3,
            oracle.every(2, RING),
            oracle.every(3, STAR),
            STEPS,
            150,
            lambda k, trial=trial: 0.3 * oracle.uniform_noise(7, trial, 6, k, 3, 2),
        )
        np.testing.assert_allclose(iterates(result)[trial], expected, rtol=0, atol=1e-12)
        central = np.append(result.central_x[trial], result.central_y[trial])
        np.testing.assert_allclose(central, expected.mean(0), rtol=0, atol=1e-12)


def test_own_matrices_starts_directed_weights_and_graphs_in_turn():
    rng = np.random.default_rng(1)
    own, start = A + 0.2 * rng.normal(size=(6, 5, 5)), rng.normal(size=(6, 5))
    directed = 0.7 * np.eye(6) + 0.3 * np.roll(np.eye(6), 1, axis=1)
    halves = [nx.empty_graph(6), nx.empty_graph(6)]
    for i in range(6):
        halves[i % 2].add_edge(i, (i + 1) % 6)
    problem, steps = linear(6, noise_sd=0, start=start) | {"A": own}, STEPS | {"offset": 2.5}
    result = run(
        Experiment(
            iterations=99,
            problem=problem,
            steps=steps,
            W={"weights": directed},
            V={"graph": halves, "every": 2},
        )
    )
    V = oracle.every(2, *map(metropolis, halves))
    expected = oracle.matrix_form(
        own, problem["b"], 3, lambda k: directed, V, steps, 99, start=start
    )
    np.testing.assert_allclose(iterates(result)[0], expected, rtol=0, atol=1e-12)
    np.testing.assert_allclose(
        np.append(result.x_star, result.y_star), np.linalg.solve(own.mean(0), problem["b"].mean(0))
    )
    assert result.summary["checks"]["average"]["state"] == "passed"
    assert result.summary["messages_W"] == 99 * 6
    assert result.summary["bytes_V"] == 50 * 6 * 2 * 8


@pytest.mark.parametrize(
    ("agents", "fast", "slow", "trials"),
    [(1, 1, 1, 1), (2, 4, 4, 1), (71, 1, 9, 1), (5, 150, 131, 15), (2, 5, 3, 11)]
    + [(agents, 17, 19, 1) for agents in (1, 2, 3, 5, 8, 13)],
)
def test_every_shape_equals_the_matrix_form(agents, fast, slow, trials):
    rng, n = np.random.default_rng(agents), fast + slow
    matrix, b = np.eye(n) + rng.normal(size=(n, n)) / (4 * np.sqrt(n)), rng.normal(size=(agents, n))
    problem = {"A": matrix, "b": b, "fast": fast, "noise_sd": 0}
    result = run(
        Experiment(
            iterations=40,
            trials=trials,
            agents=agents,
            problem=problem,
            steps=STEPS,
            W={"graph": "path"},
        )
    )
    W = oracle.every(1, metropolis(nx.path_graph(agents)))
    expected = oracle.matrix_form(matrix, b, fast, W, W, STEPS, 40)
    np.testing.assert_allclose(
        iterates(result), np.tile(expected, (trials, 1, 1)), rtol=0, atol=1e-12
    )


@pytest.mark.parametrize(("fast", "trials"), [(2, 7), (21, 2)])
def test_a_dense_graph_equals_the_matrix_form(fast, trials):
    rng, n, graph = np.random.default_rng(0), fast + 3, nx.gnp_random_graph(37, 0.7, seed=1)
    matrix, b = np.eye(n) + rng.normal(size=(n, n)) / 20, rng.normal(size=(37, n))
    problem = {"A": matrix, "b": b, "fast": fast, "noise_sd": 1}
    result = run(
        Experiment(iterations=3, trials=trials, problem=problem, steps=STEPS, W={"graph": graph})
    )
    W, last = oracle.every(1, metropolis(graph)), trials - 1
    expected = oracle.matrix_form(
        matrix, b, fast, W, W, STEPS, 3, lambda k: oracle.uniform_noise(0, last, 37, k, fast, 3)
    )
    np.testing.assert_allclose(iterates(result)[last], expected, rtol=0, atol=1e-12)


def test_own_matrices_of_many_agents_and_trials_with_noise():
    rng, graph = np.random.default_rng(2), nx.cycle_graph(30)
    own, problem = A + 0.1 * rng.normal(size=(30, 5, 5)), linear(30, noise_sd=1)
    result = run(Experiment(iterations=4, trials=7, problem=problem | {"A": own}, steps=STEPS))
    W = oracle.every(1, metropolis(graph))
    expected = oracle.matrix_form(
        own, problem["b"], 3, W, W, STEPS, 4, lambda k: oracle.uniform_noise(0, 6, 30, k, 3, 2)
    )
    np.testing.assert_allclose(iterates(result)[6], expected, rtol=0, atol=1e-12)


def test_a_lone_agent_draws_its_own_noise_and_takes_the_right_steps_at_any_age():
    # With so large an offset, the steps come from the series for the last 90 of these 150.
    steps, problem = {"alpha0": 300, "beta0": 5000, "offset": 16388.5}, linear(1, noise_sd=1)
    result = run(Experiment(iterations=150, agents=1, problem=problem, steps=steps))
    W = oracle.every(1, np.eye(1))
    expected = oracle.matrix_form(
        A, problem["b"], 3, W, W, steps, 150, lambda k: oracle.uniform_noise(0, 0, 1, k, 3, 2)
    )
    np.testing.assert_allclose(iterates(result)[0], expected, rtol=0, atol=4e-15)


def test_the_history_holds_the_errors_of_the_iterates():
    problem = linear(6)
    result = run(Experiment(iterations=1001, trials=3, problem=problem, steps=STEPS, **GRAPHS))
    x, y = np.split(np.linalg.solve(A, problem["b"].mean(0)), [3])
    by_trial = ((result.x - x) ** 2).sum(-1).mean(-1)
    mse_y = ((result.y - y) ** 2).sum(-1).mean()
    expected = {
        "mse_x": by_trial.mean(),
        "mse_x_se": by_trial.std(ddof=1) / np.sqrt(3),
        "mse_y": mse_y,
        "weighted_mse": mse_y + 0.3 / 0.4 / 1002 ** (1 / 3) * by_trial.mean(),
        "consensus_y": result.y.var(axis=1).sum(-1).mean(),
        "central_mse_x": ((result.x.mean(1) - x) ** 2).sum(-1).mean(),
    }
    assert {name: result.history[name][-1] for name in expected} == pytest.approx(
        expected, rel=1e-9
    )
    ks = result.history["k"]
    assert ks[-1] == 1001
    assert not (ks[ks > 6][:-1] % 6).any()
    assert (np.diff(ks) > 0).all()


@pytest.mark.multirank
def test_the_same_bits_on_one_two_three_and_n_ranks():
    experiment = Experiment(iterations=500, trials=3, problem=linear(6, noise="gaussian"), **GRAPHS)
    alone = run(experiment)
    for ranks in (2, 3, 6):
        spread = run(experiment, ranks=ranks)
        assert spread.summary["ranks"] == ranks
        assert_same_bits(alone, spread)
        np.testing.assert_allclose(spread.history["mse_y"], alone.history["mse_y"], rtol=1e-10)


def test_a_trial_does_not_depend_on_how_many_there_are():
    few, many = (run(Experiment(iterations=50, trials=trials)) for trials in (1, 9))
    assert few.x[0].tobytes() == many.x[0].tobytes()
    assert not np.allclose(many.x[0], many.x[1])
