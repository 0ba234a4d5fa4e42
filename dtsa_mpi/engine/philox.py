"""Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), a counter-based generator.

A draw is a function of (seed, purpose, stream, step, block), so it does not depend on which
rank makes it, and there is no generator state to save.
"""

import hashlib
from typing import Any

import numpy as np

from dtsa_mpi.arrays import Array, Ints
from dtsa_mpi.engine.native.language import Pointer, at, cast, interleave, kernel, load8, store

LOW = 0xFFFFFFFF
BATCH = 8  # streams drawn at once


def key_for(seed: int, purpose: str) -> int:
    digest = hashlib.sha256(f"{seed} {purpose}".encode()).digest()
    return int.from_bytes(digest[:8], "little", signed=True)


def stream_names(ids: Ints, trials: int) -> Ints:
    """One name for each (id, trial), with room after them for `draw` to read a whole batch."""
    names = (ids.astype(np.int64)[:, None] << 32 | np.arange(trials)).ravel()
    return np.concatenate([names, np.zeros(BATCH, np.int64)])


@kernel
def philox(key: int, stream: Any, k: Any, block: int) -> tuple[Any, Any]:
    """Four 32-bit words, as two pairs, for one stream, or a vector of them and their steps."""
    zero = stream ^ stream
    c0, c1, c2, c3 = zero + k, zero + (k >> 32 << 20 | block), stream, stream >> 32
    k0, k1 = key & LOW, key >> 32
    for _ in range(10):
        # Only the low half of each word matters until the end, so the high half is left dirty.
        p0, p1 = (c0 & LOW) * 0xD2511F53, (c2 & LOW) * 0xCD9E8D57
        c0, c1, c2, c3 = (p1 >> 32) ^ (c1 ^ k0), p1, (p0 >> 32) ^ (c3 ^ k1), p0
        k0, k1 = k0 + 0x9E3779B9, k1 + 0xBB67AE85
    return (c0 & LOW) | (c1 << 32), (c2 & LOW) | (c3 << 32)


@kernel
def draw(key: int, streams: Pointer, count: int, k: int, words: Array) -> None:
    """Fill `words[:, :count]`, of shape (blocks, whole batches of streams, 4), for step k."""
    for block in range(len(words)):
        for first in range(0, count, BATCH):
            low, high = philox(key, load8(streams, first), k, block)
            store(cast(at(words, block, first), 0, np.int64), 0, interleave(low, high))


@kernel
def draw_ahead(key: int, stream: int, k: int, steps: Ints, words: Array) -> int:
    """Like `draw` for a lone stream, whose batch is of steps. Gives step k's place in `words`.

    `steps` are those that `words` holds; begin with `range(-BATCH, 0)`.
    """
    held, first = at(steps), k & -BATCH
    if held[0] != first:
        batch: Any = load8(held, 0) + (first - held[0])
        store(held, 0, batch)
        for block in range(len(words)):
            low, high = philox(key, (batch ^ batch) + stream, batch, block)
            store(cast(at(words, block), 0, np.int64), 0, interleave(low, high))
    return k - first


@kernel
def uniform_pair(key: int, stream: int, k: int, block: int) -> tuple[float, float]:
    """Two numbers in [0, 1), of 53 bits each."""
    low, high = philox(key, stream, k, block)
    return (low & (2**53 - 1)) * 2.0**-53, (high & (2**53 - 1)) * 2.0**-53
