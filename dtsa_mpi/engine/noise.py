"""Additive noise: uniform or Gaussian, with a given covariance."""

from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.engine.agents import Agents, Shape
from dtsa_mpi.engine.native.language import (
    LANES,
    Vector,
    at,
    fma,
    kernel,
    load,
    splat,
    store,
)
from dtsa_mpi.engine.parts import blank
from dtsa_mpi.engine.philox import BATCH, draw, draw_ahead
from dtsa_mpi.engine.product import add_product, to_panels

SEGMENT_BITS = 4  # each octave of the tail probability is cut into 2^4 cubics
FRACTION_BITS = 52 - SEGMENT_BITS
FIRST_SEGMENT = 1022 << SEGMENT_BITS  # the leading bits of the float 0.5


@cache
def quantile_cubics() -> Floats:
    """Cubics for −Φ⁻¹(m / 2³²), 0.5 ≤ m < 2³¹, indexed by the leading bits of the float m."""
    knots = np.linspace(0, 1, 4)
    pieces = 1 << SEGMENT_BITS
    mantissas = 1 + (np.arange(pieces)[:, None] + knots) / pieces
    tails = np.ldexp(mantissas, np.arange(-33, -1)[:, None, None]).reshape(-1, 4)
    values = -np.vectorize(NormalDist().inv_cdf)(tails)
    return np.ascontiguousarray(np.linalg.solve(np.vander(knots), values.T).T)


@kernel
def _gaussian(cubics: Floats, word: int) -> float:
    centred = word + 0.5
    bits = int(np.float64(abs(centred)).view(np.int64))
    c = at(cubics, (bits >> FRACTION_BITS) - FIRST_SEGMENT)
    t = (bits & ((1 << FRACTION_BITS) - 1)) / (1 << FRACTION_BITS)
    return float(np.copysign(((c[0] * t + c[1]) * t + c[2]) * t + c[3], centred))


class Noise(NamedTuple):
    scale: Floats  # (width,)
    factor: Floats  # panels of L with L Lᵀ = covariance; none if that is diagonal
    cubics: Floats  # none if uniform
    words: Array  # (width / 4, BATCH, 4); none without noise
    steps: Ints  # see `draw_ahead`
    direct: int  # whether it is uniform and independent, and so needs neither of these:
    white: Floats  # (BATCH, width)
    shaped: Floats  # (BATCH, width)

    @classmethod
    def of(cls, gaussian: bool, root: Floats, shape: Shape) -> "Noise":
        """`root` is each coordinate's standard deviation, or the matrix L."""
        diagonal = root.ndim == 1
        unit = 1.0 if gaussian else np.sqrt(3) * 2.0**-31
        return cls(
            scale=shape.pad(unit * (root if diagonal else np.ones(len(root)))),
            factor=blank(0, 0, 0, 0) if diagonal else to_panels(root[None], shape),
            cubics=quantile_cubics() if gaussian else blank(0, 4),
            words=blank(shape.width // LANES if root.any() else 0, BATCH, 4, dtype=np.int32),
            steps=np.arange(-BATCH, 0),
            direct=int(diagonal and not gaussian and root.any()),
            white=blank(BATCH, shape.width),
            shaped=blank(BATCH, shape.width),
        )

    @kernel
    def prepare(self, agents: Agents, k: int, first: int, count: int, width: int) -> int:
        """Draw step k's noise for up to BATCH columns. Gives the first one's place for `vector`."""
        place = 0
        if first == 0 and count == 1:  # One agent a rank.
            place = draw_ahead(agents.key, agents.streams[0], k, self.steps, self.words)
        else:
            draw(agents.key, at(agents.streams, first), BATCH, k, self.words)
        if not self.direct:
            self._shape(place, count, width, k)
        return place

    @kernel
    def vector(self, place: int, q: int) -> Vector:
        return self._uniform(place, q) if self.direct else load(at(self.shaped, place), q)

    @kernel
    def _uniform(self, place: int, q: int) -> Vector:
        scale = load(at(self.scale), q)
        return fma(load(at(self.words), q * BATCH + place * LANES), scale, scale * 0.5)

    @kernel
    def _shape(self, place: int, count: int, width: int, k: int) -> None:
        correlated = len(self.factor) > 0
        for c in range(place, place + count):
            white = at(self.white if correlated else self.shaped, c)
            for block in range(len(self.words)):
                q, words = block * LANES, at(self.words, block, c)
                if len(self.cubics):
                    for lane in range(LANES):
                        normal = _gaussian(self.cubics, words[lane])
                        white[q + lane] = at(self.scale)[q + lane] * normal
                else:
                    store(white, q, self._uniform(c, q))
        if correlated:
            shaped = at(self.shaped, place)
            for q in range(0, count * width, LANES):
                store(shaped, q, splat(0.0))
            add_product(at(self.factor), at(self.white, place), shaped, count, width, k)
