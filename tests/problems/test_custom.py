from functools import partial

import networkx as nx
import numba
import numpy as np
import oracle
import pytest
from helpers import A, assert_same_bits, iterates, linear, metropolis

import dtsa_mpi
from dtsa_mpi import Experiment, InputError, run

STEPS, B = {"alpha0": 0.5, "beta0": 1.5}, linear(4)["b"]


def custom(factory, iterations=100, **keys):
    problem = {"kind": "custom", "factory": factory, "fast": 3, "slow": 2, **keys}
    return Experiment(iterations=iterations, agents=4, problem=problem, steps=STEPS)


def observe(b, rng, k, x, y):
    if b[0] > 100 and k == 7:
        raise ValueError("out of range")
    g = (A * np.concatenate((x, y))).sum(1) - b + rng.normal(0, 0.1, 5)
    return g[:3], g[3:]


jitted = numba.njit(observe)


def test_a_closure_is_subtracted_as_in_the_paper():
    result = run(
        custom(
            lambda agent, trial, rng: lambda k, x, y: A @ np.append(x, y) - B[agent] + 1 / (k + 1)
        )
    )
    W = oracle.every(1, metropolis(nx.cycle_graph(4)))
    expected = oracle.matrix_form(A, B, 3, W, W, STEPS, 100, noise=lambda k: 1 / (k + 1))
    np.testing.assert_allclose(iterates(result)[0], expected, rtol=0, atol=1e-12)


def test_a_numba_drift_gives_what_its_python_does():
    slow, fast = (
        run(custom(lambda agent, _, rng, f=f: partial(f, B[agent], rng))) for f in (observe, jitted)
    )
    np.testing.assert_allclose(iterates(fast), iterates(slow), rtol=0, atol=1e-12)


@pytest.mark.parametrize("function", [observe, jitted])
def test_its_exception_reaches_the_caller(function):
    with pytest.raises(ValueError, match="out of range"):
        run(custom(lambda agent, _, rng: partial(function, B[agent] + 200 * (agent == 3), rng)))


@pytest.mark.multirank
def test_a_closure_travels_to_new_ranks_and_its_exception_back():
    class Simulator:
        def __init__(self, agent, trial, rng):
            self.b, self.rng = B[agent].copy(), rng

        def __call__(self, k, x, y):
            self.b += self.rng.normal(0, 1e-3, 5)
            if k == 150:
                raise KeyError("the simulator broke")
            return np.append(x, y) - self.b

    assert_same_bits(run(custom(Simulator), ranks=2), run(custom(Simulator)))
    with pytest.raises(KeyError, match="the simulator broke"):
        run(custom(Simulator, 200), ranks=2)


def test_without_a_solution_the_residual_is_judged():
    def factory(agent, trial, rng):
        return partial(jitted, B[agent], rng)

    blind = run(custom(factory, 20_000)).summary
    assert blind["mse_x"] is None
    assert blind["checks"]["convergence"]["state"] == "passed"
    assert blind["checks"]["convergence"]["value"] == blind["residual"]
    assert run(custom(factory, 3)).summary["checks"]["convergence"]["state"] == "not-yet"
    assert (
        run(custom(factory, 20_000, solution=np.linalg.solve(A, B.mean(0)))).summary["mse_y"] < 1e-4
    )


def test_an_orbit_round_the_root_is_not_taken_for_convergence():
    # Steps of 2 send z to −z for ever, so that the drifts cancel.
    steps = {"alpha0": 2, "beta0": 2, "alpha_decay": 0, "beta_decay": 0}
    orbit = custom(lambda *_: lambda k, x, y: (x, y), 1000, start=np.ones(5))
    summary = run(orbit.with_settings({"steps": steps, "tolerance": 1e-6})).summary
    assert summary["checks"]["convergence"]["state"] == "failed"
    assert summary["residual"] == pytest.approx(5, rel=0.02)


def test_a_checkpoint_of_format_1_needs_no_sums_of_the_mean(tmp_path):
    experiment = custom(lambda agent, _, rng: partial(observe, B[agent], rng), resumable=True)
    run(experiment, out=tmp_path)
    with np.load(tmp_path / "checkpoint.npz") as saved:
        older = {name: saved[name] for name in saved if not name.startswith("observer/mean")}
    np.savez(tmp_path / "checkpoint.npz", **older)
    longer = experiment.with_settings({"iterations": 200})
    assert run(longer, out=tmp_path, resume=True).summary["residual"] == pytest.approx(
        run(longer).summary["residual"]
    )


def test_resuming_is_refused_unless_the_state_was_saved(tmp_path):
    experiment = custom(lambda agent, _, rng: partial(observe, B[agent], rng))
    run(experiment, out=tmp_path)
    with pytest.raises(InputError, match="cannot be resumed"):
        run(experiment, out=tmp_path, resume=True)
    with pytest.raises(InputError, match="factory is Python code"):
        dtsa_mpi.resume(tmp_path)


@pytest.mark.parametrize(
    ("drift", "reason"), [(None, "must return a function"), (lambda k, x, y: x, "lengths 3 and 2")]
)
def test_a_wrong_drift_is_explained(drift, reason):
    with pytest.raises(InputError, match=reason):
        run(custom(lambda *_: drift))


def test_a_numba_drift_may_give_a_number_for_a_half_of_length_one():
    def drift(k, x, y):
        return x - y[0], x[0] - 1.0

    slow, fast = (run(custom(lambda *_, f=f: f, slow=1)) for f in (drift, numba.njit(drift)))
    assert_same_bits(slow, fast)


def test_a_numba_drift_that_gives_no_vectors_is_explained():
    drift = numba.njit(lambda k, x, y: 1.0)
    with pytest.raises(InputError, match="lengths 3 and 2"):
        run(custom(lambda *_: drift))


def test_a_diverged_drift_is_not_sent_to_automatic_steps():
    summary = run(custom(lambda *_: lambda k, x, y: (-1e3 * x - 1, y))).summary
    assert summary["status"] == "diverged"
    assert "alpha0" in summary["reason"]
    assert "automatic" not in summary["reason"]


def test_a_biased_protocol_is_not_blamed_on_noise():
    loss = np.zeros((4, 4))
    loss[0] = 0.9
    experiment = custom(
        lambda agent, *_: lambda k, x, y: np.append(x, y) - agent, 2000, solution=np.full(5, 1.5)
    )
    result = run(experiment.with_settings({"links": {"loss": loss, "protocol": "naive"}}))
    assert result.y.mean() < 1  # Agent 0 hears least, and counts most.
    assert result.summary["central_mse_y"] is None
    assert "not the network" not in repr(result)
    assert "can settle on a wrong answer" in repr(result)
    repaired = run(experiment.with_settings({"links.loss": loss})).summary
    assert repaired["checks"]["average"]["state"] == "passed"


def test_an_accelerated_run_is_judged_on_the_average_that_it_returns():
    problem = {"factory": lambda *_: lambda k, x, y: (x - 2, y - x), "fast": 1, "slow": 1}
    steps = {"alpha0": 0.5, "beta0": 0.5, "alpha_decay": 0, "beta_decay": 0}
    result = run(Experiment(method="accelerated", tolerance=1e-12, problem=problem, steps=steps))
    assert result.summary["checks"]["convergence"]["state"] == "passed"
    assert np.mean((result.x - 2) ** 2 + (result.y - 2) ** 2) < 1e-12
