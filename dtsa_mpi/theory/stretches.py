"""Cuts a run into stretches over which the step sizes can be frozen."""

from collections.abc import Iterator
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

from dtsa_mpi.theory.moments import Rhythm, Sizes
from dtsa_mpi.theory.steps import Steps

SINGLE_STEPS = 1000  # these are taken one at a time
# A pair of stretches covers at most this share of k + 1 + offset...
LONGEST = 0.12
# ...and less near a recorded k, where quick modes remember only the latest step sizes.
SHORTEST = 0.001
GROWTH = 4


class Stretch(NamedTuple):
    start: int
    stop: int
    sizes: Sizes


def stretches(start: int, stop: int, steps: Steps, rhythm: Rhythm) -> Iterator[Stretch]:
    """Stretches that cover the steps start … stop − 1, in order."""
    for k in range(start, min(stop, SINGLE_STEPS)):
        yield Stretch(k, k + 1, steps.at(k))
    start = max(start, SINGLE_STEPS)
    cuts = [stop]
    while (cut := cuts[-1]) > start:
        age = cut + 1 + steps.offset
        length = min(max(SHORTEST * age, GROWTH * (stop - cut)), LONGEST * age, cut - start)
        half = max(1, int(length / 2))
        # Whole periods, and a power of two of them, take the fewest products.
        unit = max(period for period in rhythm.period if period <= half)
        half = (
            unit << (half // unit).bit_length() - 1 if length < cut - start else half // unit * unit
        )
        cuts.append(max(start, cut - 2 * half))
    for first, last in pairwise(reversed(cuts)):
        yield from _pair(first, last, steps)


def _pair(start: int, stop: int, steps: Steps) -> list[Stretch]:
    """Two halves whose frozen sizes match the sum and the first moment of the true ones.

    This is the fourth-order commutator-free Magnus rule, for sums in place of integrals.
    """
    count = stop - start
    if count == 1:
        return [Stretch(start, stop, steps.at(start))]
    centre, spread = (start + stop - 1) / 2, sqrt((count**2 - 1) / 12)
    early, late = steps.at(centre - spread), steps.at(centre + spread)
    lean = 2 * spread / count

    def blend(share: float) -> Sizes:
        alpha, beta = (a + share * (b - a) for a, b in zip(early, late, strict=True))
        return alpha, beta

    middle = start + count // 2
    return [Stretch(start, middle, blend(0.5 - lean)), Stretch(middle, stop, blend(0.5 + lean))]
