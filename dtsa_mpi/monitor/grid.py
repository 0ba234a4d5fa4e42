"""The steps at which the history has a row. They depend on neither ranks, clock nor length."""

import math
from itertools import count

import numpy as np

from dtsa_mpi.arrays import Ints

ROWS_PER_DECADE = 20


def next_row(k: int, period: int) -> int:
    """Past the first period, rows fall just before both graphs mix; elsewhere curves are jagged."""
    for index in count(int(ROWS_PER_DECADE * math.log10(max(1, k - period)))):
        point = round(10 ** (index / ROWS_PER_DECADE))
        if point > period:
            point = round(point / period) * period
        if point > k:
            return point
    raise AssertionError


def rows_until(iterations: int, period: int) -> Ints:
    ks = [0]
    while ks[-1] < iterations:
        ks.append(min(next_row(ks[-1], period), iterations))
    return np.array(ks)
