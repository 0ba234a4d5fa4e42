import numpy as np
import pytest
from helpers import DATA, A, linear, needs_data

import dtsa_mpi
from dtsa_mpi import Experiment, InputError, run


def states(result):
    return [
        result.summary["checks"][name]["state"] for name in ("average", "consensus", "convergence")
    ]


def test_a_short_run_has_not_converged_yet_and_a_long_one_has():
    short = run(Experiment(iterations=20))
    assert states(short) == ["passed", "not-yet", "not-yet"]
    assert "no error" in repr(short)
    assert states(run(Experiment())) == ["passed"] * 3


def test_tolerance_stops_at_the_first_row_below_it_or_fails():
    met = run(Experiment(tolerance=1e-3))
    errors = met.history["mse_x"] + met.history["mse_y"]
    assert errors[-1] <= 1e-3 < errors[:-1].min()
    assert states(run(Experiment(iterations=100, tolerance=1e-9)))[2] == "failed"


@pytest.mark.parametrize("size", [30, 1e200])
def test_divergence_stops_at_once_and_names_the_steps(size):
    result = run(
        Experiment(iterations=1e9, steps={"alpha0": size, "beta0": size, "alpha_decay": 0})
    )
    assert result.summary["status"] == "diverged"
    assert result.summary["iterations"] < 30
    assert "alpha0" in result.summary["reason"]
    assert states(result) == ["passed", "failed", "failed"]


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_scale_of_the_problem_does_not_matter(scale):
    problem = linear(4, noise_sd=0.1 * scale)
    assert (
        states(run(Experiment(problem=problem | {"A": A * scale, "b": problem["b"] * scale})))
        == ["passed"] * 3
    )


def test_a_run_that_starts_at_its_solution_does_not_look_divergent():
    problem = linear(4, noise_sd=0)
    start = np.linalg.solve(A, problem["b"].mean(0))
    assert (
        run(Experiment(iterations=1000, problem=problem | {"start": start})).summary["status"]
        == "done"
    )
    assert (
        states(run(Experiment(iterations=9, problem=problem | {"b": np.zeros((4, 5))})))
        == ["passed"] * 3
    )


def test_round_off_does_not_creep_over_millions_of_steps():
    for method in ("paper", "accelerated"):
        assert (
            run(Experiment(iterations=3e6, agents=3, method=method)).summary["checks"]["average"][
                "value"
            ]
            < 1e-12
        )


def test_the_prediction_lies_within_four_standard_errors_of_2000_trials():
    experiment = Experiment(
        iterations=2000, trials=2000, W={"graph": "ring:6"}, V={"graph": "star:6", "every": 5}
    )
    measured, predicted = run(experiment).history, dtsa_mpi.predict(experiment)
    assert measured["k"].tolist() == predicted["k"].tolist()
    for name in predicted.keys() - {"k"}:
        assert (
            abs(measured[name] - predicted[name]) <= 4 * measured[name + "_se"] + 1e-13
        ).all(), name


def test_fitted_slopes_agree_with_the_predicted_ones():
    theory = run(Experiment(iterations=1e5, trials=64)).summary["theory"]
    assert theory["slopes"] == pytest.approx(theory["predicted_slopes"], abs=0.12)
    assert theory["beta0_lambda"] == pytest.approx(1.5)


def test_prediction_says_when_it_does_not_apply():
    with pytest.raises(InputError, match="links are not perfect"):
        dtsa_mpi.predict(Experiment(links={"loss": 0.1}))
    large = Experiment(W={"graph": "ring:500"}, V={"graph": "star:500"})
    with pytest.raises(InputError, match="asymptotic"):
        dtsa_mpi.predict(large)
    late = dtsa_mpi.predict(large, asymptotic=True)
    assert late["mse_y"][-1] < late["mse_y"][0] / 1000


@needs_data
def test_sigma_of_abilene():
    summary = run(
        Experiment(iterations=1, W={"graph": DATA / "graphs" / "Abilene.graphml"})
    ).summary
    assert summary["sigma_W"] == summary["sigma_V"] == pytest.approx(0.918454, abs=1e-6)


def test_a_solution_that_is_zero_to_round_off_does_not_look_divergent():
    result = run(Experiment(problem={"A": np.eye(2), "b": [[0.1, 0.1], [0.2, 0.2], [-0.3, -0.3]]}))
    assert result.summary["iterations"] == 100_000
    assert "failed" not in states(result)
    assert result.summary["checks"]["convergence"]["threshold"] > 1e-8
