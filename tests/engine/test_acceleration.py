import networkx as nx
import numpy as np
import oracle
import pytest
from helpers import A, iterates, linear, metropolis

import dtsa_mpi
from dtsa_mpi import Experiment, run
from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.planning.plan import make_plan

STEPS = {"alpha0": 0.2, "beta0": 0.2}


@pytest.mark.parametrize("delay", [0, 3])
def test_correction_and_averaging_as_defined(delay):
    problem = linear(5, noise_sd=0)
    result = run(
        Experiment(
            iterations=200,
            method="accelerated",
            problem=problem,
            steps=STEPS,
            links={"delay": delay},
        )
    )
    ring = metropolis(nx.cycle_graph(5))
    expected = oracle.ledger(A, problem["b"], 3, ring, STEPS, 200, delay, kappa=0.1 / (1 + delay))
    np.testing.assert_allclose(iterates(result)[0], expected, rtol=0, atol=1e-12)
    assert result.summary["checks"]["average"]["state"] == "passed"


def statistical_floor(experiment, agents):
    """The error of solving once with the mean of all observations, times the steps."""
    inverse = np.linalg.inv(make_plan(experiment, Crew()).problem.A)
    return 0.1**2 * np.trace(inverse @ inverse.T) / agents


def test_a_cut_link_is_left_out_of_the_correction():
    problem, links = linear(5, noise_sd=0), {"outages": [{"start": 20, "stop": 90, "link": [1, 2]}]}
    result = run(
        Experiment(iterations=120, method="accelerated", problem=problem, steps=STEPS, links=links)
    )
    spared = nx.to_numpy_array(nx.Graph([(0, 1), (2, 3), (3, 4), (4, 0)]), range(5)) > 0
    ring = metropolis(nx.cycle_graph(5))
    expected = oracle.ledger(
        A, problem["b"], 3, ring, STEPS, 120, up=lambda k: spared | (not 20 <= k < 90), kappa=0.1
    )
    np.testing.assert_allclose(iterates(result)[0], expected, rtol=0, atol=1e-12)


ONE_LINK = nx.to_numpy_array(nx.compose(nx.empty_graph(8), nx.Graph([(0, 1)])))
STALE = {
    "cut from the start": {"outages": [{"start": 0, "link": [0, 1]}]},
    "cut later": {"outages": [{"start": 50, "link": [0, 1]}], "compress": "quantize:4"},
    "all lost": {"loss": ONE_LINK},
    "always failing": {"failure": ONE_LINK},
    "long bursts": {"loss": 0.6, "burst": 50},
}


@pytest.mark.parametrize("links", STALE)
def test_stale_messages_do_not_hold_the_mean_back(links):
    experiment = Experiment(
        iterations=50_000, trials=8, method="accelerated", W={"graph": "ring:8"}, links=STALE[links]
    )
    summary = run(experiment).summary
    assert summary["mse_x"] + summary["mse_y"] < 3 * statistical_floor(experiment, 8) / 50_000
    assert summary["checks"]["average"]["state"] == "passed"


@pytest.mark.parametrize("seed", range(100, 110))
def test_near_the_statistical_floor_and_ten_times_sooner_than_unit_steps(seed):
    experiment = Experiment(problem={"seed": seed}, W={"graph": "ring:16"})
    floor = statistical_floor(experiment, 16) / 1e-6
    fast = run(experiment.with_settings({"method": "accelerated", "trials": 64, "tolerance": 1e-6}))
    steps = fast.summary["iterations"]
    assert fast.summary["checks"]["convergence"]["state"] == "passed"
    # Rows are 12 % apart; the error falls as 1 / k, which places the crossing between them.
    assert steps * fast.summary["checks"]["convergence"]["value"] / 1e-6 < 2 * floor
    plain = dtsa_mpi.predict(
        experiment.with_settings({"steps": {"alpha0": 1, "beta0": 1}, "iterations": 10 * steps})
    )
    assert (plain["mse_x"] + plain["mse_y"]).min() > 1e-6


def test_it_helps_with_different_rates_and_imperfect_links():
    plain = Experiment(
        iterations=50_000, V={"graph": "star", "every": 5}, links={"loss": 0.2, "delay": [0, 3]}
    )
    slow, fast = (run(plain.with_settings({"method": m})).summary for m in ("paper", "accelerated"))
    assert fast["mse_x"] + fast["mse_y"] < (slow["mse_x"] + slow["mse_y"]) / 3
    assert fast["checks"]["average"]["state"] == "passed"


TURNING = np.array([[0.3, 1, 0.2, 0], [-1, 0.3, 0, 0.1], [0.1, 0, 0.5, 0.4], [0, 0.2, -0.4, 0.5]])


@pytest.mark.parametrize("problem", [{}, {"A": TURNING, "b": np.eye(8, 4)}, {"kind": "gtd"}])
@pytest.mark.parametrize("every", [30, 50, 100])
def test_it_helps_when_x_mixes_rarely(problem, every):
    plain = Experiment(iterations=90_000, problem=problem, W={"graph": "ring:8", "every": every})
    slow, fast = (run(plain.changed(method=m)).history for m in ("paper", "accelerated"))
    slow, fast = (history["mse_x"] + history["mse_y"] for history in (slow, fast))
    assert fast.max() < 3 * fast[0]
    assert fast[-1] < slow[-1] / 3
