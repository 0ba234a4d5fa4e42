from math import ceil, inf, log, log10, sqrt

import numpy as np
import pytest
from theory import reference as ref

from dtsa_mpi.theory.claims import LATE_SLOPES, fit_slopes, late_window, lemma_bound
from dtsa_mpi.theory.prediction import predict
from dtsa_mpi.theory.steps import Steps

A = 0.8 * ref.stable_matrix(np.random.default_rng(0), 2, 2, 0.2, condition=1.25, turning=0.1)
B = np.random.default_rng(1).normal(size=(8, 4))
LEMMA = {
    "steps": Steps(0.5, 0.25),
    "sigma": 0.6,
    "agents": 8,
    "R": 2.0,
    "C": 0.5,
    "block_norm": 1.0,
    "k": 1000,
}


def test_slopes_of_power_laws():
    k = np.array([0.0, 1, 10, 20, 50, 100, 1000])
    inside = (k >= 10) & (k <= 100)
    curves = {
        "k": k,
        "mse_x": np.where(inside, 3 * np.maximum(k, 1) ** -0.7, 1),
        "mse_y": np.array([1, 1, 1, 2, 5, inf, inf]),
        "consensus_x": 0 * k,
        "seconds": k,
    }
    expected = {"mse_x": -0.7, "mse_y": 1, "consensus_x": None}
    assert fit_slopes(curves, (10, 100)) == pytest.approx(expected)
    assert fit_slopes(curves, (0, 10))["mse_x"] is None


def test_late_window_is_the_last_decade_in_phase():
    assert late_window(ref.grid(100_001)) == (10_000, 100_001)
    assert late_window(ref.grid(100_000, period=100)) == (10_000, 100_000)
    assert late_window(ref.grid(100_001, period=100)) == (10_000, 100_000)
    assert late_window(np.array([0])) == (0, 0)


def test_late_slopes_hold_on_the_prediction():
    model = ref.model(A, B, 2, ref.ring(8), ref.star(8), Steps(1, 2, 9), every=(1, 5))
    ks = ref.grid(10**12, period=5, per_decade=5)
    assert fit_slopes(predict(model, ks), late_window(ks)) == pytest.approx(LATE_SLOPES, abs=0.03)


def test_a_small_beta0_leaves_the_start_to_decay_as_k_to_the_minus_2_beta0_lambda():
    W, ks = ref.ring(8), ref.grid(10**8, per_decade=5)
    model = ref.model(np.diag([1, 1, 0.5, 0.5]), B, 2, W, W, Steps(1, 0.2))
    assert fit_slopes(predict(model, ks), late_window(ks))["mse_y"] == pytest.approx(-0.2, abs=0.01)


def test_a_run_has_the_slopes_of_its_prediction():
    model = ref.model(A, B, 2, ref.ring(8), ref.star(8), Steps(1, 2, 9), every=(1, 5))
    ks = ref.grid(3000, period=5)
    squares = np.array(
        [(e**2).mean(axis=(0, 1)) for k, e in ref.simulate(model, 3000, trials=100) if k in ks]
    )
    run = {"k": ks[1:], "mse_x": squares[:, :2].sum(axis=1), "mse_y": squares[:, 2:].sum(axis=1)}
    predicted = fit_slopes(predict(model, ks), late_window(ks))
    for name, slope in fit_slopes(run, late_window(ks)).items():
        assert slope == pytest.approx(predicted[name], abs=0.03)


def test_consensus_error_grows_as_the_inverse_square_of_the_gap_and_stays_below_the_bound():
    steps, k, gaps, errors = Steps(0.5, 0.5), 100_000, [], []
    for t in 1, 1 / 2, 1 / 4, 1 / 8:
        W = (1 - t) * np.eye(8) + t * ref.ring(8)
        curves = predict(ref.model(A, B, 2, W, W, steps), np.array([k]))
        errors.append(curves["consensus_y"][0] + curves["consensus_x"][0] / (k + 1) ** (1 / 3))
        gaps.append(t * (2 - 2 * np.cos(2 * np.pi / 8)) / 3)
        setting = {"steps": steps, "sigma": 1 - gaps[-1], "R": np.abs(B).max() * sqrt(2), "k": k}
        assert lemma_bound(**LEMMA | setting)["log10"] > log10(errors[-1])
    assert -np.polyfit(np.log(gaps), np.log(errors), 1)[0] == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("alpha0", [0.01, 0.25, 1.0])
def test_lemma_bound_is_equation_15_at_its_best_delta(alpha0):
    def equation_15(delta, sigma=0.6, k=1000):
        K = ceil((2 * alpha0 / (delta - sigma)) ** 1.5)
        D = 2 * sqrt(8) * 2.5 * (6 * alpha0 + 1) * K ** (1 / 3) / (1 - delta)
        front = 8 * D**2 * 0.01 * alpha0 / (1 - sigma) ** 2
        start = (1 + log(K)) ** 2 * sigma ** (-2 * K) / (k + 1) ** (2 / 3)
        return front * (start + (k + 2) ** (-5 / 3)) / 8

    best = min(map(equation_15, np.linspace(0.6 + alpha0 / 20, 0.9999, 20_000)))
    bound = lemma_bound(**LEMMA | {"steps": Steps(alpha0, 0.01)})
    assert bound == {"log10": pytest.approx(log10(best), abs=2e-3), "reason": None}


def test_lemma_bound_does_not_overflow():
    # σ^(−2K*) dominates, with K* = (2 α0 / (1 − σ))^1.5 = 1e18.
    bound = lemma_bound(**LEMMA | {"sigma": 1 - 1e-12, "k": 10**15})
    assert bound["log10"] == pytest.approx(2e6 / log(10), rel=1e-3)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"steps": Steps(0.5, 0.25, offset=3)}, "offset 3"),
        ({"steps": Steps(0.5, 0.25, alpha_decay=0.5)}, "alpha_decay"),
        ({"steps": Steps(0.5, 0.6)}, "β0 ≤ α0"),
        ({"block_norm": 1.5}, "norm 1.5"),
        ({"C": inf}, "unbounded"),
        ({"R": 0, "C": 0}, "nothing moves"),
        ({"sigma": 0.0}, "0 < σ < 1"),
        ({"sigma": 0.999}, "σ^k"),
        ({"agents": 1}, "one agent"),
    ],
)
def test_lemma_bound_names_the_condition_that_fails(change, reason):
    bound = lemma_bound(**LEMMA | change)
    assert bound["log10"] is None
    assert reason in bound["reason"]
