"""Unequal A^i: steps must keep each agent near the others, and the mean stable despite them."""

import numpy as np

from dtsa_mpi.arrays import Floats
from dtsa_mpi.theory.stability import MARGIN, Mixing, mean_is_stable, modes_are_stable
from dtsa_mpi.theory.system import System, blocks, eliminate_x, gains

OUTLIERS = 3  # agents tested on their own, for each block of A
SAMPLE = 128  # the furthest agents, and as many others, stand for them all


class Agents:
    """The few A^i that stability is judged by."""

    def __init__(self, system: System, matrices: Floats, W: Mixing, V: Mixing) -> None:
        self.system, self.W, self.V = system, W, V
        squares = blocks((matrices - system.A) ** 2, system.fast)
        distances = np.array([block.sum(axis=(1, 2)) for block in squares])
        furthest = np.argsort(distances)[distances.any(axis=1), -OUTLIERS:]
        self.outliers = matrices[np.union1d([0], furthest)]

        order = np.argsort(-distances.sum(axis=0))
        far, near = order[:SAMPLE], order[SAMPLE:]
        drawn = np.random.default_rng(0).permutation(near)[:SAMPLE]
        self.sample = matrices[np.concatenate([far, drawn])]
        self.shares = np.ones(len(self.sample)) / len(matrices)
        self.shares[SAMPLE:] *= len(near) / max(1, len(drawn))

    def are_stable(self, alpha: float, beta: float) -> bool:
        """With β = 0, whether x is stable while y rests."""
        fast = self.system.fast
        G = gains(alpha, beta, fast, len(self.system.A))[:, None]
        local = G * self.outliers
        if not modes_are_stable(local if beta else blocks(local, fast)[0], fast, self.W, self.V):
            return False
        effective = self._effective_matrix(MARGIN * G)
        return self._keeps_rates(effective) and (not beta or mean_is_stable(G * effective))

    def _effective_matrix(self, G: Floats) -> Floats:
        """The matrix that drives the mean once their own A^i have pulled the agents apart.

        If every mode is as slow as the slowest, agent i settles at (L + G A^i)⁻¹ L z, with the
        graphs' gaps on the diagonal of L.
        """

        def mean(stack: Floats) -> Floats:
            return np.tensordot(self.shares, stack, 1)

        L = np.diag(gains(self.W.gap, self.V.gap, self.system.fast, len(G)))
        settled = np.linalg.solve(L + G * self.sample, L)
        pull = mean((self.sample - mean(self.sample)) @ settled)
        return np.asarray(self.system.A + pull @ np.linalg.inv(mean(settled)))

    def _keeps_rates(self, A: Floats) -> bool:
        """Whether both time scales of `A` decay at least half as fast as the mean matrix's."""
        system = self.system
        A11, schur = blocks(A, system.fast)[0], eliminate_x(A, system.fast, singular=True)[0]
        for matrix, wanted in (A11, system.fast_eigenvalues), (schur, system.slow_eigenvalues):
            values = np.linalg.eigvals(matrix)
            live = values[np.argsort(-np.abs(values))[: len(wanted)]]
            if live.real.min() < wanted.real.min() / 2:
                return False
        return True
