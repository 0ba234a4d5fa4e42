"""Compressors: each turns a vector into a fixed number of bytes, and back.

`level` is the number after the colon in the setting, within `Compressor.levels`. `dice` holds
one random 32-bit word a coordinate if the codec is `random`. `encode` leaves in v what
`decode` will give, to the bit. v is padded with zeros to whole vectors, and must stay so.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.engine.native.language import (
    LANES,
    Pointer,
    at,
    cast,
    copy,
    floor,
    kernel,
    load,
    maximum,
    minimum,
    registers,
    splat,
    store,
)
from dtsa_mpi.engine.parts import blank


class Codec(Protocol):
    def encode(self, v: Pointer, length: int, level: int, dice: Pointer, out: Pointer) -> None: ...
    def decode(self, data: Pointer, length: int, level: int, v: Pointer) -> None: ...


class Float64(NamedTuple):
    unused: int = 0

    @kernel
    def encode(self, v: Pointer, length: int, level: int, dice: Pointer, out: Pointer) -> None:
        copy(v, cast(out, 0, np.float64), length)

    @kernel
    def decode(self, data: Pointer, length: int, level: int, v: Pointer) -> None:
        copy(cast(data, 0, np.float64), v, length)


class Float32(NamedTuple):
    unused: int = 0

    @kernel
    def encode(self, v: Pointer, length: int, level: int, dice: Pointer, out: Pointer) -> None:
        for j in range(length):
            v[j] = cast(out, 0, np.float32)[j] = np.float32(v[j])

    @kernel
    def decode(self, data: Pointer, length: int, level: int, v: Pointer) -> None:
        for j in range(length):
            v[j] = cast(data, 0, np.float32)[j]


class Quantizer(NamedTuple):
    """‖v‖∞ as a float32, then each coordinate as one of 2^(level − 1) − 1 steps either way."""

    stochastic: int

    @kernel
    def encode(self, v: Pointer, length: int, level: int, dice: Pointer, out: Pointer) -> None:
        sizes = splat(0.0)
        for q in range(0, length, LANES):
            sizes = maximum(maximum(load(v, q), load(v, q) * -1.0), sizes)
        largest = max(max(sizes[0], sizes[1]), max(sizes[2], sizes[3]))
        cast(out, 0, np.float32)[0] = abs(largest)
        scale, top = cast(out, 0, np.float32)[0], (1 << (level - 1)) - 1
        unit, per_unit = scale / top, top / scale if scale > 0 else 0.0
        pending, held, byte = 0, 0, 4
        for q in range(0, length, LANES):
            nudge = load(dice, q) * 2.0**-32 if self.stochastic else splat(0.5)
            codes = floor(minimum(maximum(load(v, q) * per_unit + (nudge + top), 0.0), 2 * top))
            store(v, q, (codes - top) * unit)
            for lane in range(LANES):
                if q + lane < length:
                    pending, held = pending | int(codes[lane]) << held, held + level
                if held >= 32:
                    cast(out, byte, np.uint32)[0] = pending
                    pending, held, byte = pending >> 32, held - 32, byte + 4
        for last in range((held + 7) >> 3):
            out[byte + last] = pending >> (8 * last)
        for j in range(length, (length + LANES - 1) & -LANES):
            v[j] = 0.0

    @kernel
    def decode(self, data: Pointer, length: int, level: int, v: Pointer) -> None:
        top = (1 << (level - 1)) - 1
        unit, codes = cast(data, 0, np.float32)[0] / top, registers()
        for q in range(0, length, LANES):
            for lane in range(LANES):
                bit = (q + lane) * level
                code = cast(data, 4 + (bit >> 3), np.int64)[0] >> (bit & 7) & (2 * top + 1)
                codes[lane] = code - top if q + lane < length else 0
            store(v, q, load(codes, 0) * unit)


class Sparsifier(NamedTuple):
    """The `level` largest coordinates, or random ones, unscaled: float64s, then uint16 indices."""

    random: int
    scores: Floats  # (length,)

    @kernel
    def encode(self, v: Pointer, length: int, level: int, dice: Pointer, out: Pointer) -> None:
        score, heap = at(self.scores), cast(out, 8 * level, np.uint16)
        for j in range(length):
            score[j] = dice[j] if self.random else abs(v[j])
        for j in range(level):
            heap[j] = j
        for j in range(level // 2 - 1, -1, -1):
            _sink(heap, score, level, j)
        for j in range(level, length):
            if score[j] > score[heap[0]]:
                heap[0] = j
                _sink(heap, score, level, 0)
        for j in range(level):
            cast(out, 0, np.float64)[j] = v[heap[j]]
        self.decode(out, length, level, v)

    @kernel
    def decode(self, data: Pointer, length: int, level: int, v: Pointer) -> None:
        for j in range(length):
            v[j] = 0.0
        for j in range(level):
            v[cast(data, 8 * level, np.uint16)[j]] = cast(data, 0, np.float64)[j]


@kernel
def _sink(heap: Pointer, score: Pointer, size: int, node: int) -> None:
    """Restore a heap whose root has the least score."""
    child = 2 * node + 1
    while child < size:
        if child + 1 < size and score[heap[child + 1]] < score[heap[child]]:
            child += 1
        if score[heap[node]] <= score[heap[child]]:
            break
        heap[node], heap[child] = heap[child], heap[node]
        node, child = child, 2 * child + 1


class Compressor(NamedTuple):
    """How to build a codec for vectors of a given length."""

    build: Callable[[int], Codec]
    size: Callable[[int, Ints], Ints]  # bytes, from the length and the level
    levels: Callable[[int], range] | None = None  # None if it takes no level
    random: bool = False
    # Whether a ledger's repayments outrun its error, from the length, the level and any delay.
    settles: Callable[[int, int, bool], bool] = lambda *_: True


def _quantizer(stochastic: bool) -> Compressor:
    return Compressor(
        build=lambda _: Quantizer(int(stochastic)),
        size=lambda length, bits: 4 + (length * bits + 7) // 8,
        levels=lambda _: range(2, 33),
        random=stochastic,
        # Unbiased noise grows with the length, and at two bits it soon passes the message itself.
        settles=lambda length, bits, late: (
            not stochastic or bits > 2 or length <= (12 if late else 24)
        ),
    )


def _sparsifier(random: bool) -> Compressor:
    return Compressor(
        build=lambda length: Sparsifier(int(random), blank(length)),
        size=lambda _, kept: 10 * kept,
        levels=lambda length: range(1, length + 1),
        random=random,
    )


COMPRESSORS = {
    "none": Compressor(lambda _: Float64(), lambda length, level: np.full_like(level, 8 * length)),
    "float32": Compressor(
        lambda _: Float32(), lambda length, level: np.full_like(level, 4 * length)
    ),
    "quantize": _quantizer(stochastic=False),
    "stochastic-quantize": _quantizer(stochastic=True),
    "top-k": _sparsifier(random=False),
    "rand-k": _sparsifier(random=True),
}
