"""The user's own chains: an MDP's matrices, or a log of transitions."""

import re
from pathlib import Path

import numpy as np

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.cells import plain
from dtsa_mpi.inputs.matrices import read_arrays
from dtsa_mpi.inputs.tables import Table, read_table
from dtsa_mpi.inputs.text import listed, notice
from dtsa_mpi.limits import MAX_DIMENSION
from dtsa_mpi.problems.gtd.chain import (
    END,
    SLACK,
    Chain,
    Outcomes,
    matrix_outcomes,
    require_chances,
    require_shape,
)

NEEDED, OPTIONAL = ("P", "rewards", "features", "gamma"), ("start", "behaviour", "theta0")
NUMBERED = re.compile(r"\D*(\d{1,9})")
AGGREGATE = re.compile(r"rewards?[\W_]*(total|sum|mean|avg|average|team|global|cum\w*)?", re.I)


def read_mdp(path: Path, gamma: float | None) -> Chain:
    """`gamma`, if given, replaces the file's."""
    arrays = read_arrays(path)
    if not set(NEEDED) <= set(arrays) <= {*NEEDED, *OPTIONAL}:
        raise InputError(
            f"{path} holds {', '.join(arrays)}; an MDP needs {', '.join(NEEDED)}, and may have "
            f"{', '.join(OPTIONAL)}"
        )

    def take(name: str, *shape: int | None) -> Floats:
        return require_shape(f"{name} in {path}", arrays[name], *shape)

    def chances(name: str, *shape: int) -> Floats:
        return require_chances(f"{name} in {path}", take(name, *shape), whole=len(shape) == 1)

    states = len(take("P", None, None))
    P, features = chances("P", states, states), take("features", states, None)
    arrays["rewards"] = np.atleast_2d(arrays["rewards"])
    start = chances("start", states) if "start" in arrays else np.full(states, 1 / states)
    behaviour, by_state = P, "behaviour" in arrays and arrays["behaviour"].size == states > 1
    if by_state:
        start = chances("behaviour", states)
    elif "behaviour" in arrays:
        behaviour = chances("behaviour", states, states)
    theta0 = take("theta0", features.shape[1]) if "theta0" in arrays else None
    gamma = float(take("gamma", 1)[0]) if gamma is None else gamma
    if not 0 <= gamma <= 1:
        raise InputError(f"gamma in {path} is {gamma:g} and must be from 0 to 1")
    rewards = take("rewards", None, states)
    # A state that is never left and pays nothing is terminal. Only where states are drawn afresh
    # and discounted is it learnt rightly as it stands.
    if not by_state or gamma == 1:
        absorbing = np.minimum(P.diagonal(), behaviour.diagonal()) >= 1 - SLACK
        going_on = (~absorbing | rewards.any(0))[:, None]
        P, behaviour = P * going_on, behaviour * going_on
    return Chain(matrix_outcomes(P, behaviour), features, start, gamma, rewards, theta0, by_state)


def numbered_columns(table: Table, prefix: str) -> list[str]:
    """By their numbers if all have one, since sorted as text phi_10 comes before phi_2."""
    names = [name for name in table.names if name.startswith(prefix)]
    numbers = {name: int(found[1]) for name in names if (found := NUMBERED.fullmatch(name))}
    return sorted(names, key=numbers.__getitem__) if len(numbers) == len(names) else names


def _endings(table: Table) -> tuple[Array, list[str]]:
    """Which rows reach a terminal state, and the columns that say so. A time limit is no end."""

    def flags(headings: str) -> tuple[Array, list[str]]:
        names = [name for name in table.names if re.fullmatch(headings, plain(name))]
        return np.any([np.zeros(len(table)), *map(table.numbers, names)], axis=0), names

    terminal, sure = flags("terminated|terminals?|terminations?")
    if sure:
        return terminal, sure
    done, used = flags("dones?")
    cut, limits = flags("(timelimit)?truncated|truncations?|timeouts?") if used else (done, [])
    return (done & ~cut, used + limits) if done[cut].all() else (done, used)


def _reward_columns(table: Table, path: Path) -> list[str]:
    names = numbered_columns(table, "reward")
    unnumbered = [name for name in names if not re.fullmatch(r"rewards?[\W_]*\d+", name)]
    mixed = len(unnumbered) < len(names)
    odd = [name for name in unnumbered if mixed or AGGREGATE.fullmatch(name)]
    if not names or (odd and len(names) > 1):
        raise InputError(
            f"{path} needs either one column reward, or one for each agent: reward_0, reward_1 "
            "and so on" + (f"; remove or rename {listed(odd)}" if odd else "")
        )
    return names


def read_log(path: Path, gamma: float, features: Floats | None, by_state: bool) -> Chain:
    """Each row is a state of a chain that goes round the log in order.

    With `by_state` the log's own features are passed over, for `features` or tabular ones.
    """
    table = read_table(path)
    steps, paid = np.arange(len(table)), _reward_columns(table, path)
    rewards = np.array([table.numbers(name) for name in paid])
    phis = numbered_columns(table, "phi")
    if phis and not by_state:
        used = [*phis, *("next_" + name for name in phis)]
        columns = np.array([table.numbers(name) for name in used])
        features, before, after = np.hstack(np.split(columns, 2)).T, steps, steps + len(steps)
    elif "state" in table.names:
        used = ["state", "next_state"]
        before, after = numbers = np.array([table.numbers(name) for name in used])
        most = MAX_DIMENSION if features is None else len(features)
        if (wrong := (numbers != np.round(numbers)) | (numbers < 0) | (numbers >= most)).any():
            raise InputError(
                f"{path} has the state {numbers[wrong][0]:g}; states are whole numbers from 0 to "
                f"{most - 1}"
            )
        features = np.eye(int(numbers.max()) + 1) if features is None else features
    elif phis:
        raise InputError(
            f"{path} has features of its own and no column state, so problem.features cannot "
            "apply; leave that out"
        )
    else:
        raise InputError(
            f"{path} needs columns state and next_state, or phi_0, next_phi_0 and so on"
        )
    ended, ends = _endings(table)
    known = {*used, *paid, *ends, "rho"}
    if unused := [name for name in table.names if name not in known]:
        notice("%s: the columns %s are not used.", path, listed(unused))
    ratio = table.numbers("rho") if "rho" in table.names else np.ones(len(steps))
    if ratio.min() < 0:
        raise InputError(f"{path} has a negative importance weight in its column rho")
    outcomes = Outcomes(
        steps,
        np.ones(len(steps)),
        ratio,
        np.zeros(len(steps)),
        np.roll(steps, -1),
        before.astype(np.int64),
        np.where(ended, END, after).astype(np.int64),
    )
    labels = [re.sub(r"^rewards?[\W_]*", "", name) for name in paid] if len(paid) > 1 else None
    start = np.full(len(steps), 1 / len(steps))
    return Chain(outcomes, features, start, gamma, rewards, labels=labels)
