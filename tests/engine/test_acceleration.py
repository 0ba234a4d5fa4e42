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


@pytest.mark.parametrize("seed", range(100, 110))
def test_near_the_statistical_floor_and_ten_times_sooner_than_unit_steps(seed):
    experiment = Experiment(problem={"seed": seed}, W={"graph": "ring:16"})
    inverse = np.linalg.inv(make_plan(experiment, Crew()).problem.A)
    floor = 0.1**2 * np.trace(inverse @ inverse.T) / 16 / 1e-6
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
