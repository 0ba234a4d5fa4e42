"""Data that only its agent's rank opens. Rank 0 learns sums, and a hash of each file."""

import hashlib
import math
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.engine.agents import Shape
from dtsa_mpi.engine.product import to_panels
from dtsa_mpi.engine.worker import Worker
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.matrices import read_array
from dtsa_mpi.problems.additive import AdditiveProblem
from dtsa_mpi.problems.base import Context
from dtsa_mpi.theory.steps import Mixing, Steps, automatic_steps

PLACEHOLDER = "{agent}"
DIGIT_BITS = 32  # An int64 then has room for the digits of 2³¹ agents.
# An exact sum, which does not depend on how the agents are grouped into ranks: the whole number
# by which each power of two is multiplied.
Digits = dict[int, Ints]


class Sums(NamedTuple):
    means: dict[str, Floats]
    fingerprints: dict[str, str]
    stiffest: float  # the largest ‖A^i‖


def is_private(value: Any) -> bool:
    return isinstance(value, Path) and PLACEHOLDER in str(value)


def _file_of(pattern: Path, agent: int) -> Path:
    return Path(str(pattern).replace(PLACEHOLDER, str(agent)))


def _exact_sum(arrays: list[Floats]) -> Digits:
    digits = {0: np.zeros(arrays[0].shape, np.int64)}
    for rest in arrays:
        while largest := np.abs(rest).max(initial=0):
            power = (math.frexp(largest)[1] - 1) // DIGIT_BITS * DIGIT_BITS
            digit = np.trunc(np.ldexp(rest, -power))
            digits[power] = digits.get(power, 0) + digit.astype(np.int64)
            rest = rest - np.ldexp(digit, power)
    return digits


def _mean(sums: list[Digits], count: int) -> Floats:
    """Rounded once, by the division of Python's integers."""
    powers = set().union(*sums)
    least = min(powers)
    total = sum(
        np.asarray(sum(digits.get(power, 0) for digits in sums), object) << (power - least)
        for power in powers
    )
    return np.asarray(total / (count << -least), float)


def _require_shape(path: Path, found: tuple[int, ...], usual: tuple[int, ...]) -> None:
    if found != usual:
        raise InputError(f"{path} has shape {found}, but another agent's file has shape {usual}")


def _read_own(
    worker: Worker, key: str, paths: list[Path], beyond: Path
) -> tuple[Digits, dict[str, str], float]:
    if beyond.exists():
        raise InputError(
            f"{beyond} belongs to no agent, so the answer would leave it out; set agents, or "
            "the graph's size, to the number of files"
        )
    arrays = [read_array(path).ravel() if key == "b" else read_array(path) for path in paths]
    for path, array in zip(paths, arrays, strict=True):
        _require_shape(path, array.shape, arrays[0].shape)
    worker.private[key] = np.array(arrays)
    hashes = {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
    norm = max(float(np.linalg.norm(array, 2)) for array in arrays) if arrays[0].ndim == 2 else 0.0
    return _exact_sum(arrays), hashes, norm


def add_up(settings: dict[str, Any], context: Context) -> Sums:
    fingerprints: dict[str, str] = {}
    means, stiffest = {}, 0.0
    for key, pattern in settings.items():
        if not is_private(pattern):
            continue
        paths: list[list[Path]] = [[] for _ in range(context.crew.size)]
        for agent, rank in enumerate(context.rank_of_agent):
            paths[rank].append(_file_of(pattern, agent))
        beyond = _file_of(pattern, context.agents)
        replies = context.crew.ask_each(_read_own, [(key, own, beyond) for own in paths])
        for own, (total, hashes, norm) in zip(paths, replies, strict=True):
            _require_shape(own[0], total[0].shape, replies[0][0][0].shape)
            fingerprints |= hashes
            stiffest = max(stiffest, norm)
        means[key] = _mean([reply[0] for reply in replies], context.agents)
    return Sums(means, fingerprints, stiffest)


def changed_file(now: dict[str, str], then: dict[str, str]) -> str | None:
    """Fingerprints are paired in the order of their agents, since their folder may have moved."""
    names = (sorted(hashes, key=lambda name: (len(name), name)) for hashes in (now, then))
    pairs = zip_longest(*names, fillvalue="")
    return next((new or old for new, old in pairs if now.get(new) != then.get(old)), None)


def _fill_in(shape: Shape, keys: list[str], worker: Worker) -> None:
    if "b" in keys:
        worker.problem["b"][:] = shape.pad(worker.private["b"])
    if "A" in keys:
        worker.problem["panels"][:] = to_panels(worker.private["A"], shape)


class PrivateProblem(AdditiveProblem):
    """Built from the means; each rank then puts its own data in their place."""

    def __init__(
        self, A: Floats, b: Floats, fast: int, gaussian: bool, root: Floats, sums: Sums
    ) -> None:
        if "A" in sums.means:
            A = np.broadcast_to(A, (len(b), *A.shape))
        super().__init__(A, b, fast, gaussian, root)
        self.additive = None
        self.fingerprints, self.stiffest = sums.fingerprints, sums.stiffest
        self.prepare = partial(_fill_in, self.shape, list(sums.means))

    def automatic_steps(self, W: Mixing, V: Mixing, delay: float) -> Steps:
        if not self.stiffest:
            return super().automatic_steps(W, V, delay)
        # Not knowing the A^i, keep each agent's own pull well below that of its neighbours.
        largest = 0.5 * min(W.gap, V.gap) / self.stiffest
        return automatic_steps(self.system, W, V, delay=delay, largest=largest)
