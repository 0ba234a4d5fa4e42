import numpy as np
import oracle
import pytest
from helpers import iterates
from scipy import stats

from dtsa_mpi import Experiment, run


def noise(agents, trials, k=0, seed=0, **keys):
    """With A = I, b = 0, unit steps and no mixing of anything but zeros, z is minus the noise."""
    problem = {"A": np.eye(5), "b": np.zeros((agents, 5)), "fast": 3, **keys}
    steps = {"alpha0": 1, "beta0": 1, "alpha_decay": 0, "beta_decay": 0}
    return -iterates(
        run(
            Experiment(
                iterations=k + 1,
                trials=trials,
                seed=seed,
                problem=problem,
                steps=steps,
                W={"every": 99},
                V={"every": 99},
            )
        )
    )


def test_the_oracle_gives_the_published_answers_of_random123():
    assert oracle.philox4x32([0] * 4, [0] * 2) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    pi = [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344], [0xA4093822, 0x299F31D0]
    assert oracle.philox4x32(*pi) == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]


def test_gaussian_noise_is_the_normal_quantile_of_its_words():
    words = np.array([oracle.noise_words(3, 0, agent, 0, 3, 2) + 0.5 for agent in range(2000)])
    expected = np.sign(words) * stats.norm.isf(np.abs(words) / 2**32)
    np.testing.assert_allclose(
        noise(2000, 1, seed=3, noise="gaussian", noise_sd=1)[0], expected, atol=1e-6
    )


@pytest.mark.parametrize(
    ("kind", "law"),
    [("uniform", stats.uniform(-np.sqrt(12), np.sqrt(48))), ("gaussian", stats.norm(0, 2))],
)
def test_moments_and_distribution(kind, law):
    sample = noise(200, 200, noise=kind, noise_sd=2).ravel()
    assert abs(sample.mean()) < 4 * 2 / np.sqrt(sample.size)
    assert sample.var() == pytest.approx(4, rel=0.015)
    assert stats.kstest(sample, law.cdf).pvalue > 1e-3


def test_agents_trials_steps_seeds_and_coordinates_are_independent():
    first = noise(150, 150)
    others = [np.roll(first, 1, axis) for axis in range(3)] + [
        noise(150, 150, k=1),
        noise(150, 150, seed=1),
    ]
    for other in others:
        for power in (1, 2):
            correlation = np.corrcoef(first.ravel() ** power, other.ravel() ** power)[0, 1]
            assert abs(correlation) < 4 / np.sqrt(first.size)


@pytest.mark.parametrize("kind", ["uniform", "gaussian"])
def test_a_given_covariance_even_a_singular_one(kind):
    factor = np.random.default_rng(0).normal(size=(5, 3)) / 2
    sample = noise(300, 300, noise=kind, covariance=factor @ factor.T).reshape(-1, 5)
    np.testing.assert_allclose(np.cov(sample.T), factor @ factor.T, atol=0.03)
