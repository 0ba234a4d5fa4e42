import json

import numpy as np
import pandas as pd
import pytest
from helpers import DATA, needs_data

from dtsa_mpi import Experiment, InputError, run
from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.planning.plan import make_plan

P = np.array([[0.1, 0.6, 0.2], [0.3, 0.1, 0.6], [0.5, 0.2, 0.1]])
FEATURES = np.array([[1, 0], [0.5, 0.5], [0.1, 1.0]])
REWARDS = np.array([[1.0, 0, 2], [3, -1, 0], [-1, 2, 1]])


def gtd(iterations, trials=1, **keys):
    return run(Experiment(iterations=iterations, trials=trials, problem={"kind": "gtd", **keys}))


def relative_error(result, theta):
    return np.linalg.norm(result.y - theta, axis=-1).max() / np.linalg.norm(theta)


def fixed_point(visits):
    weighted = FEATURES.T * visits
    return np.linalg.solve(weighted @ (FEATURES - 0.9 * P @ FEATURES), weighted @ REWARDS.mean(0))


def save_mdp(folder, **more):
    np.savez(
        folder / "mdp.npz",
        **{"P": P, "rewards": REWARDS, "features": FEATURES, "gamma": 0.9} | more,
    )
    return folder / "mdp.npz"


@needs_data
@pytest.mark.parametrize("algorithm", ["gtd2", "tdc"])
@pytest.mark.parametrize(
    ("name", "keys"),
    [(f"random_walk_{f}", {"features": f}) for f in ("tabular", "inverted", "dependent")]
    + [
        ("boyan14_gamma1", {"mdp": "boyan"}),
        ("boyan14_gamma0.95", {"mdp": "boyan", "gamma": 0.95}),
    ],
)
def test_published_tasks_reach_their_fixed_points(name, keys, algorithm):
    theta = json.loads((DATA / "expected.json").read_text())["policy_evaluation"][name][
        "theta_star"
    ]
    result = gtd(1e6, algorithm=algorithm, **keys)
    np.testing.assert_allclose(result.y_star, theta, atol=1e-9)
    assert relative_error(result, theta) < 0.02
    assert result.summary["checks"]["average"]["state"] == "passed"


@pytest.mark.parametrize("sampling", ["shared", "independent", "iid"])
def test_the_random_walk_learns_the_chance_of_leaving_on_the_right(sampling):
    result = gtd(3e5, sampling=sampling, algorithm="tdc")
    assert relative_error(result, np.arange(1, 6) / 6) < 0.02
    assert result.summary["checks"]["average"]["state"] == "passed"


@pytest.mark.parametrize("algorithm", ["gtd2", "tdc"])
def test_bairds_projected_bellman_error_falls_a_hundredfold(algorithm):
    result = gtd(1e5, mdp="baird", algorithm=algorithm)
    # Seven independent features project nothing away: six states are worth 3, and the last 12.
    start = np.sqrt((6 * (0.99 * 12 - 3) ** 2 + (0.99 * 12 - 12) ** 2) / 7)
    assert result.history["rmspbe"][0] == pytest.approx(start)
    assert result.summary["rmspbe"] < start / 100


def test_frozen_lakes_start_value_lies_in_its_confidence_interval():
    import gymnasium

    table, values = gymnasium.make("FrozenLake-v1").unwrapped.P, np.zeros(16)
    for _ in range(300):
        moves = [[move for action in table[s].values() for move in action] for s in range(16)]
        values = np.array(
            [sum(p / 4 * (r + 0.99 * values[t] * (not done)) for p, t, r, done in m) for m in moves]
        )
    summary = gtd(1e6, 8, mdp="gymnasium:FrozenLake-v1").summary
    assert summary["start_value_at_fixed_point"] == pytest.approx(values[0])
    assert (
        abs(summary["start_value"] - values[0]) < 2.37 * summary["start_value_se"] < values[0] / 5
    )


@pytest.mark.parametrize("off_policy", [False, True])
def test_the_users_mdp_on_and_off_policy(tmp_path, off_policy):
    start, behaviour = np.array([1.0, 0, 0]), np.full((3, 3), 0.3) if off_policy else P
    visits = start @ np.linalg.inv(np.eye(3) - behaviour)
    result = gtd(5e5, mdp=save_mdp(tmp_path, start=start, behaviour=behaviour))
    assert result.summary["agents"] == 3
    np.testing.assert_allclose(result.y_star, fixed_point(visits))
    assert relative_error(result, fixed_point(visits)) < 0.02


@pytest.mark.parametrize("by_state", [True, False])
def test_a_log_of_transitions_gives_the_lstd_solution(tmp_path, by_state):
    rng = np.random.default_rng(0)
    before, after = rng.integers(3, size=(2, 200))
    rewards, done = rng.normal(1, size=(200, 2)), rng.random(200) < 0.2
    now, then = FEATURES[before], FEATURES[after]
    names = "state,next_state" if by_state else "phi_0,phi_1,next_phi_0,next_phi_1"
    table = np.column_stack([*([before, after] if by_state else [now, then]), rewards, done])
    np.savetxt(
        tmp_path / "log.csv",
        table,
        delimiter=",",
        header=f"{names},reward_a,reward_b,done",
        comments="",
    )
    result = gtd(
        2e5,
        transitions=tmp_path / "log.csv",
        gamma=0.8,
        **({"features": FEATURES} if by_state else {}),
    )
    theta = np.linalg.solve(now.T @ (now - 0.8 * then * ~done[:, None]), now.T @ rewards.mean(1))
    assert result.summary["agents"] == 2
    assert relative_error(result, theta) < 0.01


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ({"P": 2 * P}, "row 0 of P"),
        ({"P": np.eye(3)}, "trapped"),
        ({"behaviour": np.eye(3) / 2}, "no importance weight"),
        ({"rewards": np.ones((2, 4))}, r"rewards in .* must have \(any, 3\)"),
        ({"gama": 1}, "an MDP needs"),
    ],
)
def test_a_bad_mdp_is_refused(tmp_path, more, reason):
    with pytest.raises(InputError, match=reason):
        gtd(10, mdp=save_mdp(tmp_path, **more))


@pytest.mark.parametrize("method", ["paper", "accelerated"])
def test_correlated_samples_do_not_outrun_a_slow_graph(method):
    W, V = {"graph": "ring:16"}, {"graph": "star:16", "every": 100}
    errors = run(Experiment(method=method, problem={"kind": "gtd"}, W=W, V=V)).history["mse_y"]
    assert errors.max() < 10 * errors[0]
    assert errors[-1] < errors[0]


def test_automatic_steps_allow_for_the_accelerated_correction():
    problem, W = {"mdp": "baird", "algorithm": "tdc"}, {"graph": "path:16"}
    experiment = Experiment(iterations=3e5, problem=problem, W=W, V={"every": 10})
    errors = run(experiment.changed(method="accelerated")).history["mse_y"]
    assert errors[-1] < errors[0] / 100


def test_an_environments_name_cannot_import_a_module():
    with pytest.raises(InputError, match="no toy-text environment"):
        gtd(10, mdp="gymnasium:this:FrozenLake-v1")


def test_a_logs_columns_are_not_guessed_at(tmp_path, caplog):
    log = tmp_path / "log.csv"
    log.write_text("state,next_state,reward,Terminated,action\n0,1,0,False,1\n1,0,1,True,0\n")
    np.testing.assert_allclose(gtd(1, transitions=log, gamma=0.9).y_star, [0.9, 1])
    assert "'action' are not used" in caplog.text
    log.write_text("state,next_state,reward,reward_total\n0,1,0,0\n1,0,1,1\n")
    with pytest.raises(InputError, match="either one column reward"):
        gtd(1, transitions=log, gamma=0.9)


@pytest.mark.parametrize("name", ["reward_0,reward_1,reward_last", "reward_a,reward_b,reward_sum"])
def test_a_column_of_totals_is_not_an_agent(tmp_path, name):
    (tmp_path / "log.csv").write_text(f"state,next_state,{name}\n0,1,1,2,3\n1,0,0,1,1\n")
    with pytest.raises(InputError, match=f"remove or rename '{name.split(',')[-1]}'"):
        gtd(1, transitions=tmp_path / "log.csv", gamma=0.9)


def test_a_logs_own_features_are_used_unless_others_are_asked_for(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("state,next_state,phi_0,next_phi_0,reward\n0,1,2,2,1\n1,0,2,2,1\n")
    # Either state is worth 1 / (1 − 0.5).
    assert gtd(1, transitions=log, gamma=0.5).y_star == pytest.approx([1])
    assert gtd(1, transitions=log, gamma=0.5, features="tabular").y_star == pytest.approx([2, 2])
    log.write_text("phi_0,next_phi_0,reward\n2,2,1\n2,2,1\n")
    with pytest.raises(InputError, match=r"problem\.features cannot apply"):
        gtd(1, transitions=log, gamma=0.5, features=np.eye(2))


@pytest.mark.parametrize(
    ("names", "flags", "ends"),
    [
        ("terminated,truncated,done", ["0,0,0", "0,1,1"], False),
        ("terminated,truncated,done", ["0,0,0", "1,0,1"], True),
        ("truncated,done", ["0,0", "1,1"], False),
        ("truncated,done", ["1,0", "0,1"], True),
        ("truncated", ["0", "1"], False),
        ("terminals", ["0", "1"], True),
        ("TimeLimit.truncated,dones", ["0,0", "1,1"], False),
    ],
)
def test_a_time_limit_does_not_end_the_value(tmp_path, names, flags, ends):
    rows = "".join(f"0,0,1,{row}\n" for row in flags)
    (tmp_path / "log.csv").write_text(f"state,next_state,reward,{names}\n{rows}")
    value = 1 / (1 - 0.9 * (0.5 if ends else 1))
    assert gtd(1, transitions=tmp_path / "log.csv", gamma=0.9).y_star == pytest.approx([value])


def test_a_logs_columns_go_by_their_numbers_and_names(tmp_path):
    (tmp_path / "net.edges").write_text("Oslo Rome\nRome Bern\n")
    columns = {f"{way}phi_{i}": np.eye(12)[i] for i in range(12) for way in ("", "next_")}
    paid = {"Oslo": 1, "Rome": 2, "Bern": 6}
    columns |= {f"reward_{name}": rate * np.arange(1, 13) for name, rate in paid.items()}
    pd.DataFrame(columns).sort_index(axis=1).to_csv(tmp_path / "log.csv", index=False)
    problem = {"transitions": tmp_path / "log.csv", "gamma": 0}
    result = run(Experiment(iterations=1, problem=problem, W={"graph": tmp_path / "net.edges"}))
    np.testing.assert_allclose(result.y_star, 3 * np.arange(1, 13))
    # From zero, the first step moves each x in proportion to its agent's reward.
    moved = result.x[0].sum(1)
    np.testing.assert_allclose(moved / moved[0], list(paid.values()))


TWO_STATES = {"P": [[0, 1], [0, 1]], "rewards": [[1, 0]], "features": np.eye(2), "start": [1, 0]}


@pytest.mark.parametrize("more", [{}, {"gamma": 1}, {"gamma": 1, "behaviour": [0.5, 0.5]}])
def test_an_absorbing_state_that_pays_nothing_ends_the_episode(tmp_path, more):
    result = gtd(2e4, mdp=save_mdp(tmp_path, **TWO_STATES | more))
    assert result.y_star == pytest.approx([1, 0])
    assert relative_error(result, [1, 0]) < 0.02


def test_a_discount_in_the_experiment_acts_as_one_in_the_file(tmp_path):
    mdp = save_mdp(tmp_path, **TWO_STATES, behaviour=[0.5, 0.5])
    assert gtd(1, mdp=mdp, gamma=1).y_star == pytest.approx([1, 0])


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ({"rewards": [[1, 1]]}, "starts in state 0 and never returns"),
        ({"P": [[0, 1], [1, 0]], "rewards": [[1, 1]], "gamma": 1}, "no weights solve"),
    ],
)
def test_values_that_cannot_be_learnt_are_refused(tmp_path, more, reason):
    with pytest.raises(InputError, match=reason):
        gtd(10, mdp=save_mdp(tmp_path, **TWO_STATES | more))


def test_undiscounted_rewards_that_cancel_have_values_up_to_a_constant(tmp_path):
    more = {"P": [[0, 1], [1, 0]], "rewards": [[1, -1]], "gamma": 1}
    assert gtd(1, mdp=save_mdp(tmp_path, **TWO_STATES | more)).y_star == pytest.approx([0.5, -0.5])


def test_a_reward_that_all_share_is_held_once(tmp_path):
    problem = {"kind": "gtd", "mdp": save_mdp(tmp_path, rewards=REWARDS[:1])}
    plan = make_plan(Experiment(agents=50, problem=problem), Crew())
    assert plan.problem.piece(np.arange(50), plan.run).part.own_reward.tolist() == [[1, 0, 2]]
