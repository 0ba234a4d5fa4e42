"""Message formats: a header of 32-bit round numbers, then a codec's bytes."""

from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.engine.links.codecs import Codec
from dtsa_mpi.engine.native.language import LANES, Pointer, at, cast, copy, kernel, load, store

# Words of a header, and columns of `Differences.rounds`.
SEQUENCE, ACKNOWLEDGED, BASE = range(3)
OUTGOING, INCOMING = range(2)
VALUES_HEADER, DIFFERENCES_HEADER = 4, 12  # bytes


class Envelope(NamedTuple):
    """One message on one channel."""

    data: Pointer
    channel: int
    round: int  # in which it was sent
    length: int
    level: int


class Values(NamedTuple):
    """Each message stands alone."""

    codec: Codec

    @kernel
    def write(self, message: Envelope, v: Pointer, dice: Pointer, newest: int) -> None:
        cast(message.data, 0, np.uint32)[SEQUENCE] = message.round
        body = cast(message.data, VALUES_HEADER, np.uint8)
        self.codec.encode(v, message.length, message.level, dice, body)

    @kernel
    def read(self, message: Envelope, now: int, v: Pointer) -> None:
        body = cast(message.data, VALUES_HEADER, np.uint8)
        self.codec.decode(body, message.length, message.level, v)


class Differences(NamedTuple):
    """Each message is the change since one that the peer has acknowledged.

    The change shrinks as the run settles, and the codec's error with it.
    """

    codec: Codec
    # (2, kept rounds, channels, padded length): recent messages as the receiver decodes them
    recent: Floats
    base: Floats  # (2, channels, padded length): the one in use, which may be older
    base_round: Ints  # (2, channels); −1 for the zero vector

    @kernel
    def write(self, message: Envelope, v: Pointer, dice: Pointer, newest: int) -> None:
        header = cast(message.data, 0, np.uint32)
        header[SEQUENCE], header[ACKNOWLEDGED] = message.round, newest
        header[BASE] = at(self.base_round, OUTGOING)[message.channel]
        base = at(self.base, OUTGOING, message.channel)
        for q in range(0, message.length, LANES):
            store(v, q, load(v, q) - load(base, q))
        body = cast(message.data, DIFFERENCES_HEADER, np.uint8)
        self.codec.encode(v, message.length, message.level, dice, body)
        self._reconstruct(OUTGOING, message, v)

    @kernel
    def read(self, message: Envelope, now: int, v: Pointer) -> None:
        header = cast(message.data, 0, np.uint32)
        self._rebase(INCOMING, message, _unwrap(header[BASE], now))
        body = cast(message.data, DIFFERENCES_HEADER, np.uint8)
        self.codec.decode(body, message.length, message.level, v)
        self._reconstruct(INCOMING, message, v)
        acknowledged = _unwrap(header[ACKNOWLEDGED], now)
        self._rebase(
            OUTGOING, message, acknowledged if now - acknowledged < self.recent.shape[1] else -1
        )

    @kernel
    def _kept(self, way: int, channel: int, round: int) -> Pointer:
        return at(self.recent, way, round & (self.recent.shape[1] - 1), channel)

    @kernel
    def _reconstruct(self, way: int, message: Envelope, v: Pointer) -> None:
        base, kept = (
            at(self.base, way, message.channel),
            self._kept(way, message.channel, message.round),
        )
        for q in range(0, message.length, LANES):
            whole = load(base, q) + load(v, q)
            store(v, q, whole)
            store(kept, q, whole)

    @kernel
    def _rebase(self, way: int, message: Envelope, round: int) -> None:
        """Adopt a newer base. Copying the old onto itself is quicker than a branch on chance."""
        in_use, base = (
            at(self.base_round, way, message.channel),
            at(self.base, way, message.channel),
        )
        kept = self._kept(way, message.channel, round)
        copy(kept if round > in_use[0] else base, base, message.length)
        in_use[0] = max(round, in_use[0])


@kernel
def _unwrap(low_bits: int, now: int) -> int:
    """The latest round up to `now` that has these 32 bits."""
    return now - ((now - int(low_bits)) & 0xFFFFFFFF)
