import numpy as np
import pytest
from theory import reference as ref

from dtsa_mpi.errors import InputError
from dtsa_mpi.theory import steps as rule
from dtsa_mpi.theory.prediction import predict
from dtsa_mpi.theory.stability import largest_step
from dtsa_mpi.theory.steps import Mixing, Steps, automatic_steps, most_cautious
from dtsa_mpi.theory.system import analyse

ALONE = Mixing(np.empty(0, complex))
RING = ref.mixing(ref.ring(6))
# Δ = 1, but A22 = −3: left alone, y grows.
RESTLESS = np.array([[1.0, 2], [-2, -3]])


def test_steps_follow_equation_11():
    assert Steps(2, 3).at(7) == pytest.approx((2 / 4, 3 / 8))
    alpha, beta = Steps(2, 3, offset=8, alpha_decay=0.5, beta_decay=0).at(np.array([0, 7]))
    assert alpha == pytest.approx([2 / 3, 2 / 4])
    assert beta == pytest.approx([3, 3])


@pytest.mark.parametrize("w", [-1 / 3, 0.9, 0.5 + 0.5j, -0.2 - 0.7j])
def test_largest_step_reaches_the_unit_circle(w):
    eigenvalues = np.array([2, 1 + 1j, 1 - 1j])
    step = largest_step(eigenvalues, Mixing(np.array([w], complex)))
    assert np.abs(np.array([[1], [w]]) - step * eigenvalues).max() == pytest.approx(1)


def test_a_worked_example():
    # a = ½ (1 − ⅓) / 2 and b = ½ (1 − ⅓) / 4 = 1/12, so K = 1.5 / (4 b) = 4.5.
    steps = automatic_steps(analyse(np.diag([2.0, 4.0]), 1), RING, RING)
    assert steps.at(0) == pytest.approx((1 / 6, 1 / 12))
    assert (steps.beta0, steps.offset) == pytest.approx((1.5 / 4, 3.5))


def test_steps_scale_inversely_with_A():
    A = ref.stable_matrix(np.random.default_rng(0), 3, 2)
    plain, scaled = (automatic_steps(analyse(c * A, 3), RING, RING) for c in (1, 1e9))
    assert (1e9 * scaled.alpha0, 1e9 * scaled.beta0, scaled.offset) == pytest.approx(plain[:3])


def test_delay_and_cap_shrink_the_first_steps_and_keep_beta0():
    system = analyse(RESTLESS, 1)
    plain = automatic_steps(system, RING, RING)
    delayed = automatic_steps(system, RING, RING, delay=4)
    capped = automatic_steps(system, RING, RING, largest=1e-3)
    assert delayed.at(0) == pytest.approx(np.array(plain.at(0)) / 5)
    assert max(capped.at(0)) == pytest.approx(1e-3)
    assert [plain.beta0, delayed.beta0, capped.beta0] == pytest.approx([1.5] * 3)


def test_most_cautious_starts_below_each_and_keeps_the_largest_beta0():
    candidates = [Steps(0.1 * 8 ** (2 / 3), 0.8, 7), Steps(0.4 * 1000 ** (2 / 3), 2, 999)]
    steps = most_cautious(candidates)
    # The first has the smaller α, 0.1; the second the smaller β/α, 0.002 / 0.4.
    assert steps.at(0) == pytest.approx((0.1, 0.1 * 0.005))
    assert steps.beta0 == pytest.approx(2)
    assert most_cautious([candidates[0]] * 3) == candidates[0]


def test_weights_that_oscillate_for_ever_are_refused():
    swap = ref.mixing(ref.shift(2))
    with pytest.raises(InputError, match="positive diagonal"):
        automatic_steps(analyse(np.eye(2), 1), swap, swap)


def test_null_modes_do_not_shrink_the_steps():
    alpha, beta = automatic_steps(analyse(ref.baird(), 8, allow_singular=True), ALONE, ALONE).at(0)
    step = np.eye(16) - np.repeat([alpha, beta], 8)[:, None] * ref.baird()
    assert np.abs(np.linalg.eigvals(step)).max() < 1 + 1e-9
    assert min(alpha, beta) > 0.1


def scattered(spread):
    def matrices(rng):
        apart = spread * rng.normal(size=(6, 4, 4))
        return ref.stable_matrix(rng, 2, 2) + apart - apart.mean(axis=0)

    return matrices


def one_row_each(rng):
    return 6 * np.eye(6, 4)[:, :, None] * ref.stable_matrix(rng, 2, 2)


def least_squares(rng):
    one, zero = np.eye(2), np.zeros((2, 2))
    rows = rng.normal(size=(6, 2))
    return np.array([np.block([[one, -np.outer(row, row)], [one, zero]]) for row in rows])


HARD = {
    "turning": (lambda rng: ref.stable_matrix(rng, 2, 2, turning=4), ref.directed_ring, (1, 1)),
    "rare V": (lambda rng: RESTLESS, ref.complete, (1, 3000)),
    "rare W": (lambda rng: RESTLESS, ref.ring, (2000, 1)),
    "both rare": (lambda rng: RESTLESS, ref.tangle, (300, 700)),
    "unstable agents": (scattered(3), ref.path, (1, 1)),
    "singular agents": (one_row_each, ref.ring, (1, 1)),
    "least squares": (least_squares, ref.ring, (1, 50)),
    "all at once": (scattered(1), ref.directed_ring, (5, 100)),
}


@pytest.mark.parametrize("by_norms", [False, True])
@pytest.mark.parametrize("case", HARD)
def test_the_error_falls_without_blowing_up_first(case, by_norms, monkeypatch):
    if by_norms:
        monkeypatch.setattr(rule, "LARGEST_TESTED", 0)
    matrices, graph, every = HARD[case]
    rng = np.random.default_rng(1)
    A, W = matrices(rng), graph(6)
    n = A.shape[-1]
    each = np.broadcast_to(A, (6, n, n))
    steps = automatic_steps(
        analyse(each.mean(axis=0), n // 2),
        *(ref.mixing(W, period) for period in every),
        agent_matrices=A if A.ndim == 3 else None,
    )
    model = ref.model(
        A, np.zeros((6, n)), n // 2, W, W, steps, every=every, start=rng.normal(size=(6, n))
    )
    curves = predict(model, ref.grid(int(1e6 + 100 * steps.offset), np.lcm(*every), per_decade=4))
    error = curves["mse_x"] + curves["mse_y"]
    assert error.max() < 10 * error[0]
    assert error[-1] < 1e-2 * error[0]


def test_steps_blind_to_the_period_do_blow_up():
    steps = automatic_steps(analyse(RESTLESS, 1), RING, RING)
    W = ref.ring(6)
    model = ref.model(RESTLESS, np.zeros((6, 2)), 1, W, W, steps, every=(1, 3000))
    assert predict(model, np.array([3000]))["mse_y"][0] > 1e6


def test_one_stiff_agent_among_many_is_found():
    # Only the last agent makes the mean stable, and too large a step would cut it off.
    agents = 5000
    each = np.tile(np.diag([-1.0, 1.0]), (agents, 1, 1))
    each[-1, 0, 0] = 2 * agents - 1
    lazy = Mixing(np.array([0.99], complex))
    alpha, _ = automatic_steps(analyse(each.mean(axis=0), 1), lazy, lazy, agent_matrices=each).at(0)
    # Under 0.99 I + 0.01 · 11ᵀ/N the others move as one.
    shares = np.array([1 - 1 / agents, 1 / agents])
    step = 0.99 * np.eye(2) + 0.01 * shares - alpha * np.diag([-1, 2 * agents - 1])
    assert np.abs(np.linalg.eigvals(step)).max() < 1 - alpha / 4
