import numpy as np
import pytest
from scipy.sparse import csr_array, eye_array
from theory import reference as ref

from dtsa_mpi.errors import InputError
from dtsa_mpi.theory.prediction import MAX_SECONDS, asymptotic, cost, predict
from dtsa_mpi.theory.steps import Steps

STEPS = Steps(1.0, 2.0, offset=9)
PAIRS = [ref.metropolis(np.diag(links, 1)) for links in ([1, 0, 1, 0], [0, 1, 0, 1])]
NETWORKS = {
    "equal": (ref.ring(5), ref.ring(5), (1, 1)),
    "commuting": (ref.star(5), ref.complete(5), (2, 6)),
    "circulant": (ref.directed_ring(5), ref.ring(5), (3, 1)),
    "different": (ref.ring(5), ref.star(5), (1, 5)),
    "directed, coprime": (ref.tangle(5), ref.path(5), (3, 7)),
    "rare": (ref.ring(5), ref.path(5), (1, 700)),
    "in turn": (PAIRS, [*PAIRS, ref.star(5)], (2, 3)),
    "one agent": (np.eye(1), np.eye(1), (1, 1)),
}


def example(network, *, spread=0.0, steps=STEPS):
    W, V, every = NETWORKS[network]
    agents, rng = np.shape(W)[-1], np.random.default_rng(3)
    A = ref.stable_matrix(rng, 2, 1)
    if spread:
        A = A + spread * rng.normal(size=(agents, 3, 3))
    root = 0.3 * rng.normal(size=(3, 3))
    b, start = rng.normal(size=(2, agents, 3))
    return ref.model(A, b, 2, W, V, steps, every=every, covariance=root @ root.T, start=start)


@pytest.mark.parametrize(
    ("network", "spread"), [*((name, 0) for name in NETWORKS), ("equal", 0.2), ("in turn", 0.2)]
)
def test_prediction_equals_the_dense_recursion(network, spread):
    model = example(network, spread=spread)
    ks = ref.grid(4321, per_decade=8)
    predicted = predict(model, ks)
    for name, expected in ref.dense_moments(model, ks.tolist()).items():
        early = ks <= 1000
        assert predicted[name][early] == pytest.approx(expected[early], rel=1e-8, abs=1e-20), name
        assert predicted[name] == pytest.approx(expected, rel=2e-3, abs=1e-20), name
    ratio = 2 / (ks + 10) ** (1 / 3)
    assert predicted["weighted_mse"] == pytest.approx(
        predicted["mse_y"] + ratio * predicted["mse_x"]
    )


def test_constant_steps_need_no_approximation():
    model = example("in turn", steps=Steps(0.05, 0.002, alpha_decay=0, beta_decay=0))
    predicted = predict(model, np.array([2503]))
    for name, expected in ref.dense_moments(model, [2503]).items():
        assert predicted[name] == pytest.approx(expected, rel=1e-9)


def test_prediction_lies_within_four_standard_errors_of_2000_trials():
    model, ks = example("different"), ref.grid(1500, period=5)
    predicted = predict(model, ks)
    for k, errors in ref.simulate(model, ks[-1], trials=2000):
        if k in ks:
            for name, part in ("mse_x", errors[..., :2]), ("mse_y", errors[..., 2:]):
                samples = (part**2).sum(axis=2).mean(axis=1)
                gap = abs(samples.mean() - predicted[name][ks == k][0])
                assert gap < 4 * samples.std() / np.sqrt(2000), (name, k)


def test_divergence_gives_infinity():
    curves = predict(example("different", steps=Steps(500, 500)), ref.grid(10**6))
    assert np.isfinite(curves["mse_x"][:3]).all()
    assert all(curve[-1] == np.inf for name, curve in curves.items() if name != "k")


def test_shared_modes_make_many_agents_cheap():
    b, ks = np.zeros((500, 8)), ref.grid(10**8)
    alike = ref.model(np.eye(8), b, 4, ref.ring(500), ref.ring(500), STEPS)
    unlike = alike._replace(V=(csr_array(ref.star(500)),))
    assert cost(alike, ks) < 30 < MAX_SECONDS < cost(unlike, ks)


def test_too_large_a_model_is_pointed_to_the_formula():
    agents = 100_000
    W = (
        csr_array(eye_array(agents) + eye_array(agents, k=1) + eye_array(agents, k=1 - agents)) / 2,
    )
    model = example("equal")._replace(b=np.zeros((agents, 3)), W=W, V=W)
    with pytest.raises(InputError, match=r"100,000 agents.*limit is 300 s.*--asymptotic"):
        predict(model, ref.grid(1000))


def test_asymptotic_formula_of_a_worked_example():
    # Σx = 1 / (2 · 2); L = (−2, 1) and Δ = 1, so Σy = (4 + 9) / (2 − 1/2).
    A, W = np.array([[2.0, 1], [4, 3]]), ref.ring(4)
    model = ref.model(A, np.ones((4, 2)), 1, W, W, Steps(3, 2), covariance=np.diag([1.0, 9]))
    curves = asymptotic(model, np.array([999]))
    assert curves["mse_x"] == pytest.approx(3 / 100 * 0.25 / 4)
    assert curves["mse_y"] == pytest.approx(2 / 1000 * (13 / 1.5) / 4)


@pytest.mark.parametrize("spread", [0, 0.1])
def test_prediction_tends_to_the_asymptotic_formula(spread):
    model, ks = example("different", spread=spread), np.array([10**12])
    exact = predict(model, ks)
    for name, curve in asymptotic(model, ks).items():
        assert exact[name] / curve == pytest.approx(1, rel=0.01), name


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": Steps(1, 0.3)}, "β0 λ > 1/2"),
        ({"steps": Steps(1, 2, beta_decay=0.9)}, "beta_decay = 1"),
        ({"covariance": np.zeros((3, 3))}, "no noise"),
    ],
)
def test_asymptotic_formula_is_refused_where_it_fails(change, message):
    with pytest.raises(InputError, match=message):
        asymptotic(example("equal")._replace(**change), np.array([10]))
