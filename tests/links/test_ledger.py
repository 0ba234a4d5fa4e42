import networkx as nx
import numpy as np
import oracle
import pytest
from helpers import A, iterates, linear, metropolis
from hypothesis import given, settings
from hypothesis import strategies as st

from dtsa_mpi import Experiment, run

STEPS = {"alpha0": 0.2, "beta0": 0.2}
BY_RECEIVER = np.tile(np.linspace(0, 0.5, 8)[:, None], 8)
EFFECTS = {
    "independent loss": {"loss": 0.3},
    "bursts": {"loss": 0.3, "burst": 20},
    "gilbert-elliott": {"gilbert_elliott": [0.02, 0.1, 0.05, 0.8]},
    "failing links": {"failure": 0.3},
    "constant delay": {"delay": 20},
    "random delay": {"delay": [0, 20]},
    "link outage": {"outages": [{"start": 5000, "stop": 7000, "link": [0, 1]}]},
    "agent outage": {"outages": [{"start": 100, "stop": 2100, "agent": 0}]},
    "cut": {"outages": [{"start": 150_000, "stop": 152_000, "cut": [0, 1, 2]}]},
    "outage under compression": {
        "compress": "quantize:4",
        "delay": [0, 3],
        "outages": [{"start": 900, "stop": 2900, "agent": 0}],
    },
    "quantize": {"compress": "quantize:4"},
    "two bits": {"compress": "quantize:2"},
    "stochastic": {"compress": "stochastic-quantize:4"},
    "top-k": {"compress": "top-k:1"},
    "rand-k": {"compress": "rand-k:1"},
    "float32": {"compress": "float32"},
    "together": {"loss": BY_RECEIVER, "delay": [0, 20], "compress": "quantize:4"},
    "top-k together": {"loss": BY_RECEIVER, "delay": [0, 20], "compress": "top-k:2"},
    "rand-k together": {"loss": BY_RECEIVER, "delay": [0, 20], "compress": "rand-k:2"},
}


def relative_errors(result):
    solution = np.append(result.x_star, result.y_star)
    miss = (iterates(result) - solution) / np.linalg.norm(solution)
    return np.linalg.norm(miss.mean((0, 1))), np.sqrt((miss**2).sum(-1).mean())


def test_delay_and_outages_follow_the_definition():
    problem = linear(5, noise_sd=0, start=np.arange(25.0).reshape(5, 5) / 10)
    outages = [{"start": 10, "stop": 40, "link": [1, 2]}, {"start": 30, "stop": 55, "agent": 4}]
    result = run(
        Experiment(
            iterations=120, problem=problem, steps=STEPS, links={"delay": 3, "outages": outages}
        )
    )

    def up(k):
        links = np.ones((5, 5), bool)
        links[1, 2] = links[2, 1] = not 10 <= k < 40
        links[4] = links[:, 4] = not 30 <= k < 55
        return links

    expected = oracle.ledger(
        A, problem["b"], 3, metropolis(nx.cycle_graph(5)), STEPS, 120, 3, up, start=problem["start"]
    )
    np.testing.assert_allclose(iterates(result)[0], expected, rtol=0, atol=1e-12)


def test_with_nothing_lost_it_is_the_papers_recursion():
    perfect = Experiment(iterations=300, problem=linear(5), V={"every": 3})
    unlucky = perfect.with_settings(
        {"links.outages": [{"start": 10**6, "stop": 10**7, "agent": 0}]}
    )
    np.testing.assert_allclose(iterates(run(unlucky)), iterates(run(perfect)), rtol=0, atol=1e-12)


@pytest.mark.parametrize("graph", ["ring:8", "star:8"])
@pytest.mark.parametrize("effect", EFFECTS)
def test_default_settings_reach_the_right_answer(effect, graph):
    result = run(Experiment(iterations=2e5, W={"graph": graph}, links=EFFECTS[effect]))
    mean, each = relative_errors(result)
    assert mean < 0.01
    assert each < (0.05 if "-k" in effect else 0.02)
    check = result.summary["checks"]["average"]
    assert check["state"] == "passed"
    assert check["imbalance"] <= max(check["imbalance_peak"] / 100, 1e-25)


def test_naive_tends_to_the_solution_weighted_by_the_perron_vector():
    problem, ring = linear(8), metropolis(nx.cycle_graph(8))
    expected = ring * (1 - BY_RECEIVER) * (1 - np.eye(8))
    expected += np.diag(1 - expected.sum(1))
    biased = np.linalg.solve(A, np.linalg.matrix_power(expected, 5000)[0] @ problem["b"])
    result = run(
        Experiment(
            iterations=2e5,
            trials=4,
            problem=problem,
            links={"loss": BY_RECEIVER, "protocol": "naive"},
        )
    )
    bias = np.linalg.norm(biased - np.linalg.solve(A, problem["b"].mean(0)))
    assert bias > 0.1
    assert np.linalg.norm(iterates(result).mean((0, 1)) - biased) < bias / 20
    check = result.summary["checks"]["average"]
    assert check["state"] == "not-applicable"
    assert check["value"] > 0.01


def test_damping_beats_naive_on_quantized_values():
    experiment = Experiment(
        iterations=2e5,
        trials=4,
        problem={"heterogeneity": 0.2},
        links={"compress": "stochastic-quantize:4"},
    )
    naive, damped = (
        relative_errors(run(experiment.with_settings({"links.protocol": p})))[1]
        for p in ("naive", "damped")
    )
    assert damped < naive / 3


@settings(derandomize=True, deadline=None, max_examples=40, database=None, phases=["generate"])
@given(
    graph=st.sampled_from(["ring:2", "path:3", "star:5", "complete:4", ["ring:5", "star:5"]]),
    loss=st.floats(0, 0.9),
    delay=st.tuples(st.integers(0, 3), st.integers(0, 9)).map(sorted),
    compress=st.sampled_from(["none", "quantize:3", "top-k:1", "rand-k:2"]),
    every=st.integers(1, 4),
    method=st.sampled_from(["paper", "accelerated"]),
    seed=st.integers(0, 1000),
)
def test_the_identity_holds_whatever_the_links_do(
    graph, loss, delay, compress, every, method, seed
):
    V = {"loss": loss, "delay": delay, "compress": compress, "every": every, "failure": 0.1}
    summary = run(
        Experiment(iterations=300, trials=2, seed=seed, method=method, W={"graph": graph}, V=V)
    ).summary
    assert summary["status"] == "done"
    assert summary["checks"]["average"]["value"] < 1e-13


def test_more_iterations_are_not_promised_to_mend_a_biased_protocol():
    links = {"protocol": "naive", "loss": np.arange(8)[:, None] / 10 + np.zeros(8)}
    assert "can settle on a wrong answer" in str(run(Experiment(iterations=20_000, links=links)))


@pytest.mark.parametrize(
    ("W", "links"),
    [
        ({"every": 10}, {"delay": 3}),
        ({"every": 10}, {"delay": 10, "loss": 0.8}),
        ({"graph": ["ring", "complete", "star"]}, {"delay": 30}),
    ],
)
def test_automatic_steps_allow_for_how_many_steps_old_a_message_is(W, links):
    problem, V = {"mdp": "random-walk"}, {"every": W.get("every", 1)}
    errors = run(Experiment(problem=problem, W=W, V=V, links=links)).history["mse_y"]
    assert errors.max() < 2 * errors[0]
    assert errors[-1] < errors[0] / 2
