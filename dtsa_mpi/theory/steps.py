"""Step sizes: the paper's (11) with an offset, and a rule that chooses its constants."""

from collections.abc import Callable, Sequence
from math import inf, sqrt
from typing import NamedTuple, overload

import numpy as np

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.theory.heterogeneity import Agents
from dtsa_mpi.theory.stability import (
    Mixing,
    largest_step,
    mean_is_stable,
    modes_are_stable,
    trailing_mean_is_stable,
)
from dtsa_mpi.theory.system import System, blocks, gains

__all__ = ["Mixing", "Steps", "automatic_steps", "most_cautious"]

SLOW_GAIN = 1.5  # β0 λ; above ½ the slow transient dies faster than the noise
HALVINGS = 60
LARGEST_TESTED = 96  # unknowns; beyond, norms stand in for the eigenvalue tests
AGES: Array = 4.0 ** np.arange(11)  # the values of (k + K) / K at which stability is tested


class Steps(NamedTuple):
    """α_k = alpha0 / (k + 1 + offset)^alpha_decay, and β_k likewise."""

    alpha0: float
    beta0: float
    offset: float = 0.0
    alpha_decay: float = 2 / 3
    beta_decay: float = 1.0

    @overload
    def at(self, k: float) -> tuple[float, float]: ...
    @overload
    def at(self, k: Array) -> tuple[Floats, Floats]: ...
    def at(self, k: float | Array) -> tuple[float | Floats, float | Floats]:
        """(α_k, β_k)."""
        age = k + 1.0 + self.offset
        return self.alpha0 / age**self.alpha_decay, self.beta0 / age**self.beta_decay

    @property
    def decay_as_in_paper(self) -> bool:
        """Whether the exponents are 2/3 and 1, to the digits that a user would type."""
        return abs(self.alpha_decay - 2 / 3) < 1e-3 and self.beta_decay == 1


def automatic_steps(
    system: System,
    W: Mixing,
    V: Mixing,
    *,
    delay: float = 0,
    agent_matrices: Floats | None = None,
    largest: float = inf,
    largest_product: float = inf,
) -> Steps:
    """Steps that start as large as is stable, with β0 λ = 1.5.

    Each starts at `largest` at most, and α β at `largest_product`.
    """
    a = largest_step(system.fast_eigenvalues, W) / 2
    b = largest_step(system.slow_eigenvalues, V) / 2
    if min(a, b) <= 0:
        raise InputError(
            "the weights have an eigenvalue on the unit circle other than 1, so no step is "
            'stable; give them a positive diagonal, for example with weights = "lazy"'
        )
    if W.kappa and len(W.extremes):
        # The inflow winds up if x forgets the correction, or turns it round, between two rounds.
        a = min(a, largest_step(system.fast_eigenvalues, Mixing(np.empty(0))) / (2 * W.every))
    agents = None if agent_matrices is None or not len(W.extremes) else agent_matrices
    limit = _tested if len(system.A) <= LARGEST_TESTED else _bounded
    # The caps come first: steps that are never taken need not be stable.
    b, caution = min(b, _behind(system, a)), 1 + delay
    excess = max(caution, a / largest, b / largest, sqrt(a * b / largest_product)) / caution
    a, b = limit(system, W, V, agents, a / excess, b / excess)
    while caution < max(W.trail, V.trail) and not _bears_trail(
        system, W, V, a / caution, b / caution
    ):
        caution *= 2
    return _starting_at(a / caution, b / caution, SLOW_GAIN / system.slowest)


def most_cautious(candidates: Sequence[Steps]) -> Steps:
    """Of steps with the paper's decays: the least first α and β/α, and the largest β0."""
    if len(set(candidates)) == 1:
        return candidates[0]
    firsts = [steps.at(0) for steps in candidates]
    a = min(alpha for alpha, _ in firsts)
    b = a * min(beta / alpha for alpha, beta in firsts)
    return _starting_at(a, b, max(steps.beta0 for steps in candidates))


def _starting_at(a: float, b: float, beta0: float) -> Steps:
    K = max(1.0, beta0 / b)
    return Steps(float(a * K ** (2 / 3)), float(b * K), float(K - 1))


def _behind(system: System, a: float) -> float:
    """The β at which y's slowest mode would move as fast as x's."""
    return a * float(system.fast_eigenvalues.real.min()) / system.slowest


def _scaled(system: System, a: float, b: float, ages: Floats) -> Floats:
    """G A at each age of the steps."""
    return gains(a / ages ** (2 / 3), b / ages, system.fast, len(system.A))[..., None] * system.A


def _bears_trail(system: System, W: Mixing, V: Mixing, a: float, b: float) -> bool:
    """A mean that spirals in, as GTD's does, spirals out if it trails too far."""
    small = len(system.A) <= LARGEST_TESTED
    return small and all(
        trailing_mean_is_stable(_scaled(system, a, b, ages), system.fast, W, V)
        for ages in (AGES[:1], AGES[1:])
    )


def _halved(step: float, is_stable: Callable[[float], bool]) -> float:
    for _ in range(HALVINGS):
        if is_stable(step):
            return step
        step /= 2
    raise InputError("no stable step sizes were found; give alpha0 and beta0 under [steps]")


def _tested(
    system: System, W: Mixing, V: Mixing, matrices: Floats | None, a: float, b: float
) -> tuple[float, float]:
    """Halve a until x is stable with y at rest, then b until both are."""
    fast = system.fast
    agents = None if matrices is None else Agents(system, matrices, W, V)

    def suits_agents(a: float, b: float) -> bool:
        return not agents or all(agents.are_stable(a / s ** (2 / 3), b / s) for s in AGES[:4])

    a = _halved(a, lambda a: suits_agents(a, 0))

    def is_stable(b: float) -> bool:
        # The first step is the likeliest to fail, so it is tested ahead of the others.
        for ages in AGES[:1], AGES[1:]:
            GA = _scaled(system, a, b, ages)
            if not (mean_is_stable(GA) and modes_are_stable(GA, fast, W, V)):
                return False
        return suits_agents(a, b)

    return a, _halved(min(b, _behind(system, a)), is_stable)


def _bounded(
    system: System, W: Mixing, V: Mixing, matrices: Floats | None, a: float, b: float
) -> tuple[float, float]:
    """Limits from norms, where eigenvalues of the whole matrix would take too long."""
    fast_rate = float(system.fast_eigenvalues.real.min())
    if matrices is not None and (norms := _norms(matrices - system.A)).any():
        # The graph must outpace the furthest agent, and the agents' spread not upset the mean.
        upset = np.mean(norms**2) / min(fast_rate, system.slowest)
        share = 0.5 / float(max(norms.max(), upset))
        a, b = min(a, W.gap * share), min(b, V.gap * share)
    b = min(b, _behind(system, a))
    A22 = blocks(system.A, system.fast)[3]
    if A22.any():
        # Until x has responded, y moves by A22 and not by Δ.
        b = min(b, a * fast_rate / (2 * float(_norms(A22[None])[0])))
        growth = -np.linalg.eigvalsh(A22 + A22.T)[0] / 2
        if growth > 0:
            b = min(b, V.gap / (2 * growth))
    return a, b


def _norms(matrices: Floats) -> Floats:
    """Spectral norms to a few per cent, by power iteration."""
    vectors = np.random.default_rng(0).normal(size=(matrices.shape[-1], 1))
    for _ in range(12):
        vectors = matrices.mT @ (matrices @ vectors)
        squares = np.linalg.norm(vectors, axis=1, keepdims=True)
        vectors /= np.where(squares, squares, 1)
    return np.asarray(np.sqrt(squares).ravel())
