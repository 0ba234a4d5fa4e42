"""Policy evaluation as a problem: y weighs the features, and x is auxiliary."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.engine.native.language import padded
from dtsa_mpi.engine.parts import Saved, blank
from dtsa_mpi.errors import InputError
from dtsa_mpi.problems.base import Piece, Problem, Run, Sample, columns_of
from dtsa_mpi.problems.gtd.chain import END, Chain
from dtsa_mpi.problems.gtd.transitions import Transitions
from dtsa_mpi.theory.steps import Mixing, Steps, automatic_steps
from dtsa_mpi.theory.system import analyse

# Beyond this many features the centralized recursion would cost more than the O(d) agents.
LARGEST_MEAN_MATRIX = 16
NO_ERROR = 1e-10  # a squared error, relative to its terms, that counts as zero


class PolicyEvaluation(Problem):
    def __init__(
        self, chain: Chain, agents: int, rewards: Floats, tdc: bool, sampling: str, has_start: bool
    ) -> None:
        """`rewards` has a row an agent, or one for all."""
        self.chain, self.rewards, self.tdc, self.sampling = chain, rewards, tdc, sampling
        self.has_start, self.visits = has_start and not chain.independent_states, chain.visits()
        o, d = chain.outcomes, chain.features.shape[1]
        super().__init__(agents, d, d, None)
        self.table = np.vstack([chain.features, np.zeros(d)])
        weight, rows = self.visits[o.state] * o.chance, len(self.table)

        def expected(weights: Floats, second: Ints) -> Floats:
            pairs = csr_array((weights, (o.features, second % rows)), shape=(rows, rows))
            return np.asarray(self.table.T @ (pairs @ self.table))

        self.C = C = expected(weight, o.features)
        ahead = chain.gamma * expected(weight * o.ratio, o.next_features)
        self.M = M = expected(weight * o.ratio, o.features) - ahead
        mean_reward = o.reward + rewards.mean(0)[o.state]
        self.c = self.table.T @ np.bincount(o.features, weight * o.ratio * mean_reward, rows)
        if not M.any():
            raise InputError(
                "the features are zero, or never change, on the states that are visited"
            )
        A = np.block([[C, M], [ahead.T, M] if tdc else [-M.T, np.zeros((d, d))]])
        self.system = analyse(A, d, allow_singular=True)
        self.mean_matrix = A if d <= LARGEST_MEAN_MATRIX else None
        self.tape_channels = 0 if sampling == "shared" else 2
        theta0 = np.zeros(d) if chain.theta0 is None else chain.theta0
        change, _, rank, _ = np.linalg.lstsq(M, self.c - M @ theta0, rcond=1e-11)
        self.start, self.solution = (
            np.append(np.zeros(d), theta0),
            np.append(np.zeros(d), theta0 + change),
        )
        self.singular, self.projection = rank < d, np.linalg.pinv(C, 1e-11, hermitian=True)
        if self.singular:
            paid = weight @ (o.ratio**2 * (o.reward**2 + (rewards**2).mean(0)[o.state]))
            if self.mspbe(theta0 + change) > NO_ERROR * (paid + self.mspbe(theta0)):
                raise InputError(
                    f"with gamma = {chain.gamma:g} no weights solve the Bellman equation, as when "
                    "rewards add up for ever; lower gamma, or let episodes end"
                )
            if self.has_start:
                self._require_start_is_learnt()

    def _require_start_is_learnt(self) -> None:
        """A state that is left for ever has a value only through the features of the others."""
        passing = np.flatnonzero((self.chain.start > 0) & (self.visits == 0))
        phi = self.chain.features[passing]
        unseen = ((phi - phi @ self.projection @ self.C) ** 2).sum(1) > NO_ERROR * (phi**2).sum(1)
        if unseen.any():
            raise InputError(
                f"the chain starts in state {passing[unseen][0]} and never returns, so its value "
                "cannot be learnt; give terminal states a row of zeros, which ends the episode, "
                "or start among the states that recur"
            )

    def _piece(self, own_reward: Floats, trials: int, ids: Ints) -> Piece:
        chain, o = self.chain, self.chain.outcomes
        first = np.searchsorted(o.state, np.arange(len(chain.start) + 1))
        running = np.append(0, np.cumsum(o.chance))
        anew = self.sampling == "iid" or chain.independent_states
        then = np.full_like(o.then, END) if anew else o.then
        start = np.cumsum(self.visits if anew else chain.start)
        part = Transitions(
            first_outcome=first,
            cumulative=running[1:] - running[first[o.state]],
            start=start / start[-1],
            indices=np.column_stack([o.state, then, o.features, o.next_features % len(self.table)]),
            ratio=o.ratio,
            reward=o.reward,
            features=np.pad(self.table, ((0, 0), (0, padded(self.fast) - self.fast))),
            own_reward=own_reward,
            gamma=float(chain.gamma),
            tdc=int(self.tdc),
            shared=int(self.sampling == "shared"),
            state=blank(len(ids) * trials, value=END, dtype=np.int64),
        )
        return Piece(part, {"state": Saved(columns_of(ids, trials))})

    def piece(self, rows: Ints, run: Run) -> Piece:
        own = self.rewards[rows] if len(self.rewards) > 1 else self.rewards
        return self._piece(own, run.trials, rows)

    def central(self, run: Run) -> Piece | None:
        if self.sampling != "shared":
            return super().central(run)
        return self._piece(self.rewards.mean(0)[None], run.trials, np.zeros(1, np.int64))

    def automatic_steps(self, W: Mixing, V: Mixing, delay: float) -> Steps:
        assert self.system
        o, norms = self.chain.outcomes, (self.table**2).sum(1)
        reach = np.maximum(o.ratio, 1) * np.maximum(norms[o.features], norms[o.next_features])
        # Where agents disagree, x recalls the last few transitions, which foretell the next. That
        # pushes their y apart at a rate of about α β, and V must keep up. It takes a mode that W
        # mixes quickly, so on one graph the slowest are safe.
        gap = max(V.gap, 0.1 / V.every) if np.array_equal(W.extremes, V.extremes) else V.gap
        markov = self.sampling != "iid" and not self.chain.independent_states and self.agents > 1
        allowed = 5 if W.kappa else 10  # At twice these, some runs blow up.
        product = allowed * gap / reach.max() ** 2 if markov else np.inf
        return automatic_steps(
            self.system, W, V, delay=delay, largest=0.25 / reach.max(), largest_product=product
        )

    def mspbe(self, y: Floats) -> Floats:
        """The mean squared projected Bellman error of each (..., d)."""
        residual = self.c - y @ self.M.T
        return np.asarray(((residual @ self.projection) * residual).sum(-1).clip(0))

    def distance(self, z: Floats) -> Floats:
        if not self.singular:
            return super().distance(z)
        # Many weights give the same values, so judge the values.
        x, y = np.split(z, 2, axis=-1)
        return np.column_stack([((x @ self.C) * x).sum(-1), self.mspbe(y)])

    def columns(self, sample: Sample) -> dict[str, float]:
        return {"rmspbe": float(np.sqrt(self.mspbe(sample.mean[:, self.fast :]).mean()))}

    def findings(self, x: Floats, y: Floats) -> dict[str, Any]:
        assert self.solution is not None
        if not self.has_start:
            return {}
        opening = self.chain.start @ self.chain.features
        values = y.mean(1) @ opening
        return {
            "start_value": values.mean(),
            "start_value_se": values.std(ddof=1) / np.sqrt(len(y)) if len(y) > 1 else None,
            "start_value_at_fixed_point": opening @ self.solution[self.fast :],
        }
