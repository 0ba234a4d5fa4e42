"""Perfect links: every iterate arrives whole, in the round in which it was sent."""

from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.engine.agents import Agents, Span
from dtsa_mpi.engine.links.correction import add_inflow
from dtsa_mpi.engine.links.post import Post
from dtsa_mpi.engine.native.language import (
    LANES,
    at,
    cast,
    copy,
    fma,
    kernel,
    load,
    registers,
    store,
)

TOGETHER = 4  # vectors that are mixed at once, since each one's sum over links is a serial chain
BAND = 16  # rows


class Walk(NamedTuple):
    """Evenly spaced vectors of a row: along one x or y, or across the trials."""

    vectors: int
    spacing: int


class Perfect(NamedTuple):
    post: Post  # its mail holds the exported rows, then the imported ones
    span: Span
    first_link: Array  # row i's links are first_link[i] to first_link[i + 1]
    neighbour: Array  # each link's source row; imported rows follow this rank's own
    weight: Floats
    exported: Array
    imported: int
    inflow: Floats  # (links or 0, trials, padded length): F_ij, kept only for `correct`

    # Each hook passes constants for the commonest shapes, so that its inner loops disappear.

    @kernel
    def send(self, agents: Agents, k: int) -> int:
        if self.post.reclaim(agents.runtime, 0):
            return 1
        if agents.trials == 1 and self.span.length == LANES:
            self._pack(agents, k, 1, LANES)
        else:
            self._pack(agents, k, agents.trials, self.span.length)
        self.post.dispatch(agents.runtime, 0)
        return 0

    @kernel
    def mix(self, agents: Agents, k: int, step: float) -> int:
        length, trials, width = self.span.length, agents.trials, agents.shape.width
        if self.post.collect(agents.runtime, self.post.round_at(k), 0):
            return 1
        if length == LANES:
            self._unpack(agents, k, LANES)
        else:
            self._unpack(agents, k, length)
        vectors = (length + LANES - 1) // LANES
        along, across = Walk(vectors, LANES), Walk(trials, width)
        if len(self.inflow):
            self._mix_rows(agents, k, step, across, along, True)
        elif vectors * trials == 1:
            self._mix_rows(agents, k, step, Walk(1, 0), Walk(1, 0), False)
        elif vectors >= min(trials, TOGETHER):
            self._mix_rows(agents, k, step, across, along, False)
        else:
            self._mix_rows(agents, k, step, along, across, False)
        return 0

    @kernel
    def drain(self, agents: Agents, k: int) -> int:
        return self.post.complete(agents.runtime, k)

    @kernel
    def correct(self, agents: Agents, k: int, gain: float) -> int:
        add_inflow(self, agents, k, gain, self.inflow)
        return 0

    @kernel
    def is_up(self, channel: int) -> bool:
        return True

    @kernel
    def _pack(self, agents: Agents, k: int, trials: int, length: int) -> None:
        outbox = at(self.post.mail)
        for slot in range(len(self.exported)):
            for trial in range(trials):
                z = agents.current(k, at(self.exported)[slot] * trials + trial, self.span.first)
                copy(z, cast(outbox, 8 * (slot * trials + trial) * length, np.float64), length)

    @kernel
    def _unpack(self, agents: Agents, k: int, length: int) -> None:
        inbox = at(self.post.mail, 0, len(self.exported))
        for c in range(self.imported * agents.trials):
            ghost = agents.current(k, agents.rows * agents.trials + c, self.span.first)
            copy(cast(inbox, 8 * c * length, np.float64), ghost, length)

    @kernel
    def _mix_rows(
        self, agents: Agents, k: int, step: float, outer: Walk, inner: Walk, corrected: bool
    ) -> None:
        together = 0 if corrected else inner.vectors & -TOGETHER
        # Rows with many neighbours share most of them, so a band finds theirs in the cache.
        band = BAND if len(self.weight) > BAND * agents.rows else 1
        band = agents.rows if outer.vectors * inner.vectors == 1 else band
        first = 0
        while first < agents.rows:
            last = min(first + band, agents.rows)
            for i in range(outer.vectors):
                for j in range(0, together, TOGETHER):
                    place = i * outer.spacing + j * inner.spacing
                    for row in range(first, last):
                        self._mix(agents, k, step, row, place, Walk(TOGETHER, inner.spacing), -1)
                for j in range(together, inner.vectors):
                    place = i * outer.spacing + j * inner.spacing
                    books = (i * inner.vectors + j) * LANES if corrected else -1
                    for row in range(first, last):
                        self._mix(agents, k, step, row, place, Walk(1, 0), books)
            first = last

    @kernel
    def _mix(
        self, agents: Agents, k: int, step: float, row: int, place: int, walk: Walk, books: int
    ) -> None:
        """z_i + Σ w_ij (z_j − z_i) is Σ w_ij z_j, and unlike it keeps the mean from creeping.

        This does the vectors of `walk` from `place` in a row. `books` is their place in a link's
        `inflow`, or −1.
        """
        first, size = self.span.first + place, agents.trials * agents.shape.width
        z, g = agents.current(k, 0, first), agents.upcoming(k, row * agents.trials, first)
        own, change = registers(), registers()
        for i in range(walk.vectors):
            store(own, i * LANES, load(z, row * size + i * walk.spacing))
            store(change, i * LANES, load(g, i * walk.spacing) * -step)
        for link in range(int(at(self.first_link)[row]), int(at(self.first_link)[row + 1])):
            w, source = at(self.weight)[link], at(self.neighbour)[link] * size
            for i in range(walk.vectors):
                apart = load(z, source + i * walk.spacing) - load(own, i * LANES)
                store(change, i * LANES, fma(w, apart, load(change, i * LANES)))
                if books >= 0:
                    inflow = at(self.inflow, link)
                    store(inflow, books, fma(w, apart, load(inflow, books)))
        for i in range(walk.vectors):
            store(g, i * walk.spacing, load(own, i * LANES) + load(change, i * LANES))
