"""The standard tasks: those of Sutton et al. (2009), Boyan (2002), Baird (1995) and Gymnasium."""

from collections.abc import Callable

import numpy as np

from dtsa_mpi.arrays import Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.problems.gtd.chain import (
    END,
    Chain,
    matrix_outcomes,
    outcomes_of,
    require_chances,
    require_shape,
)


def _unit_rows(rows: Floats) -> Floats:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


FEATURES: dict[str, Callable[[int], Floats]] = {
    "tabular": np.eye,
    "inverted": lambda states: _unit_rows(1 - np.eye(states)),
    "dependent": lambda states: _unit_rows(
        np.tri(states, states // 2 + 1) - np.tri(states, states // 2 + 1, -(states - states // 2))
    ),
}


def random_walk() -> Chain:
    """Five states, from the middle one; leaving on the right earns 1."""
    P, reward = (np.eye(5, k=1) + np.eye(5, k=-1)) / 2, np.zeros((5, 6))
    reward[4, 5] = 1
    return Chain(matrix_outcomes(P, P, reward), np.eye(5), np.eye(5)[2], 1.0)


def boyan() -> Chain:
    """Thirteen states and an end, one or two on at a time, with four interpolating features."""
    P = (np.eye(13, k=1) + np.eye(13, k=2)) / 2
    reward = np.append(np.full(12, -3.0), -2)[:, None]
    features = np.maximum(0, 1 - np.abs(np.arange(13)[:, None] * 3 / 13 - np.arange(4)))
    return Chain(matrix_outcomes(P, P, reward), features, np.eye(13)[0], 1.0)


def baird() -> Chain:
    """The target always moves to the last of seven states; the behaviour moves to any."""
    features = np.column_stack([np.diag([2.0] * 6 + [1]), [1] * 6 + [2]])
    outcomes = matrix_outcomes(np.tile(np.eye(7)[6], (7, 1)), np.full((7, 7), 1 / 7))
    return Chain(outcomes, features, np.full(7, 1 / 7), 0.99, theta0=np.array([1.0] * 6 + [10, 1]))


EXAMPLES = {"random-walk": random_walk, "boyan": boyan, "baird": baird}


def gymnasium_chain(name: str, policy: Floats | None, behaviour: Floats | None) -> Chain:
    """Policies are (states, actions), and uniform by default."""
    try:
        import gymnasium
    except ImportError:
        raise InputError('this mdp needs Gymnasium: pip install ".[gymnasium]"') from None
    # A name with a colon would make Gymnasium import a module.
    known = [
        key
        for key, spec in gymnasium.registry.items()
        if "toy_text" in str(spec.entry_point) and "Blackjack" not in key
    ]
    if name not in known:
        raise InputError(
            f'"{name}" is no toy-text environment with a table; choose from {", ".join(known)}'
        )
    environment = vars(gymnasium.make(name).unwrapped)
    table, start = environment["P"], np.asarray(environment["initial_state_distrib"], float)
    shape = len(table), len(table[0])
    target = np.full(shape, 1 / shape[1]) if policy is None else policy
    followed = target if behaviour is None else behaviour
    for key, chances in (("problem.policy", target), ("problem.behaviour", followed)):
        require_chances(key, require_shape(key, chances, *shape), whole=True)
    moves = [
        (
            state,
            END if done else then,
            reward,
            chance * target[state, action],
            chance * followed[state, action],
        )
        for state in range(shape[0])
        for action in range(shape[1])
        for chance, then, reward, done in table[state][action]
    ]
    state, then, reward, wanted, made = map(np.array, zip(*moves, strict=True))
    return Chain(
        outcomes_of(state, then, reward.astype(float), wanted, made), np.eye(shape[0]), start, 0.99
    )
