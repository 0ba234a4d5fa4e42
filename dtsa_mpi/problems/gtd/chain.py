"""Where transitions come from: a Markov chain, or a log that is replayed."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.errors import InputError

END = -1  # of an episode: the next state is drawn from `start`
SLACK = 1e-6  # in a sum of probabilities


class Outcomes(NamedTuple):
    """Everything that can happen in one step, sorted by the state that it happens in."""

    state: Ints
    chance: Floats  # under the behaviour policy
    ratio: Floats  # the target policy's chance over that
    reward: Floats  # common to all agents
    then: Ints  # the next state, or END
    features: Ints  # rows of `Chain.features`, before and after; END for none
    next_features: Ints


@dataclass
class Chain:
    outcomes: Outcomes
    features: Floats
    start: Floats
    gamma: float
    rewards: Floats | None = None  # (agents, states): each agent's own, added to the common one
    theta0: Floats | None = None
    independent_states: bool = False
    labels: list[str] | None = None  # of the rows of `rewards`

    def visits(self) -> Floats:
        """The share of steps spent in each state, in the long run."""
        from scipy.sparse.csgraph import breadth_first_order, connected_components
        from scipy.sparse.linalg import spsolve

        o, states = self.outcomes, len(self.start)
        if self.independent_states:
            return self.start
        # One more state stands for the pause between episodes.
        moves = csr_array((o.chance, (o.state, o.then % (states + 1))), shape=(states, states + 1))
        P = csr_array(vstack([moves, csr_array(np.append(self.start, 0)[None])]))
        reached = np.sort(breadth_first_order(P, states, return_predecessors=False))
        P = P[reached][:, reached]
        count, piece = connected_components(P, connection="strong")
        leaving = P.tocoo()
        closed = np.setdiff1d(
            range(count), piece[leaving.row[piece[leaving.row] != piece[leaving.col]]]
        )
        if len(closed) > 1:
            raise InputError(
                f"the chain can be trapped in any of {len(closed)} sets of states, so there is no "
                "one fixed point; give terminal states a row of zeros, which ends the episode"
            )
        kept = np.flatnonzero(piece == closed[0])
        balance = csr_array(eye_array(len(kept)) - P[kept][:, kept].T)
        weights = np.zeros(states + 1)
        weights[reached[kept[0]]] = 1
        if len(kept) > 1:
            weights[reached[kept[1:]]] = spsolve(
                balance[1:, 1:].tocsc(), -balance[1:, [0]].toarray().ravel()
            )
        return np.asarray(weights[:-1] / weights[:-1].sum())


def require_shape(name: str, array: Floats, *shape: int | None) -> Floats:
    """None stands for any extent. A row or column is taken for a vector."""
    if len(shape) == 1 and array.size == max(array.shape, default=1):
        array = array.ravel()
    if array.ndim != len(shape) or any(
        s not in (None, a) or not a for s, a in zip(shape, array.shape, strict=True)
    ):
        wanted = ", ".join("any" if extent is None else str(extent) for extent in shape)
        raise InputError(f"{name} has shape {array.shape} and must have ({wanted})")
    return array


def require_chances(name: str, chances: Floats, whole: bool) -> Floats:
    sums = np.atleast_2d(chances).sum(1)
    wrong = (np.atleast_2d(chances) < 0).any(1) | (sums > 1 + SLACK) | (whole & (sums < 1 - SLACK))
    if wrong.any():
        raise InputError(
            f"row {wrong.argmax()} of {name} sums to {sums[wrong][0]:.6g}; its entries must not be "
            f"negative and must sum to {'1' if whole else 'at most 1'}"
        )
    return chances


def outcomes_of(state: Any, then: Any, reward: Any, target: Any, behaviour: Any) -> Outcomes:
    """From each possible move, with its chance under either policy."""
    if (unseen := (target > 0) & (behaviour == 0)).any():
        raise InputError(
            f"in state {state[unseen][0]} the target policy makes a move that the behaviour "
            "policy never does, so no importance weight exists; let the behaviour make it too"
        )
    kept = behaviour > 0
    state, then, chance = state[kept], then[kept], behaviour[kept]
    return Outcomes(
        state,
        chance,
        target[kept] / chance,
        np.broadcast_to(reward, kept.shape)[kept],
        then,
        state,
        then,
    )


def matrix_outcomes(P: Floats, behaviour: Floats, reward: Floats | float = 0.0) -> Outcomes:
    """What a row lacks of 1 is its chance of ending the episode. `reward` is (S, S + 1)."""

    def with_end(matrix: Floats) -> Floats:
        rest = 1 - matrix.sum(1)
        return np.column_stack([matrix, np.where(rest > SLACK, rest, 0)])

    target, followed = with_end(P), with_end(behaviour)
    state, then = np.nonzero(target + followed)
    rewards = np.broadcast_to(reward, target.shape)[state, then]
    return outcomes_of(
        state,
        np.where(then == len(P), END, then),
        rewards,
        target[state, then],
        followed[state, then],
    )
