"""Imperfect links: a protocol's messages, in a wire format, each meeting its fate."""

from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.engine.agents import Agents, Span
from dtsa_mpi.engine.links.correction import add_inflow
from dtsa_mpi.engine.links.fate import Fate
from dtsa_mpi.engine.links.post import Post
from dtsa_mpi.engine.links.protocols import Gossip, Ledger
from dtsa_mpi.engine.links.wire import Differences, Envelope, Values
from dtsa_mpi.engine.native.language import (
    LANES,
    Pointer,
    at,
    cast,
    fma,
    kernel,
    load,
    prefetch,
    store,
)
from dtsa_mpi.engine.philox import draw

# Columns of `Imperfect.routes`, for each of a link's two directions: where in a round's mail its
# first trial's message lies, that message's size (0 if there is none), and its codec's level.
OUT, IN = 0, 3
PLACE, SIZE, LEVEL = range(3)
SOURCE = 6  # the entry of `Post.arrived` that brings its messages
MAIL_AHEAD = 1024  # bytes


class Imperfect(NamedTuple):
    """Link (i, j) is agent i's end of its exchange with j; a channel is a link in one trial."""

    post: Post
    fate: Fate
    wire: Values | Differences
    protocol: Ledger | Gossip
    span: Span
    first_link: Array  # row i's links are first_link[i] to first_link[i + 1]
    weight: Floats
    routes: Ints
    held: Floats  # (channels, padded length): r_ij, the message in use
    dice_key: int
    dice_streams: Ints
    words: Array  # (blocks or 0, channels and a batch, 4): the codec's random words
    dice: Array  # those of one message
    outgoing: Floats  # (padded length,)

    # Each hook passes constants for the commonest shape, so that its inner loops disappear.

    @kernel
    def send(self, agents: Agents, k: int) -> int:
        round = self.post.round_at(k)
        slot = self.post.slot(round)
        if self.post.reclaim(agents.runtime, slot):
            return 1
        draw(self.dice_key, at(self.dice_streams), len(self.held), round, self.words)
        if agents.trials == 1 and self.span.length == LANES:
            self._write_all(agents, k, round, slot, 1, LANES)
        else:
            self._write_all(agents, k, round, slot, agents.trials, self.span.length)
        self.post.dispatch(agents.runtime, slot)
        self.fate.decide(round, slot)
        return 0

    @kernel
    def mix(self, agents: Agents, k: int, step: float) -> int:
        round = self.post.round_at(k)
        if self.post.collect(agents.runtime, round, 1):
            return 1
        if self.post.eager:
            self._settle_for_arrived(round, agents.trials)
        count = self.fate.deliver(round, self.post.slot(round))
        if agents.trials == 1 and self.span.length == LANES:
            self._read_all(round, count, 1, LANES)
            self._mix_rows(agents, k, step, 1, LANES)
        else:
            self._read_all(round, count, agents.trials, self.span.length)
            self._mix_rows(agents, k, step, agents.trials, self.span.length)
        return 0

    @kernel
    def drain(self, agents: Agents, k: int) -> int:
        return self.post.complete(agents.runtime, k)

    @kernel
    def correct(self, agents: Agents, k: int, gain: float) -> int:
        add_inflow(self, agents, k, gain, self.protocol.inflow)
        return 0

    @kernel
    def is_up(self, channel: int) -> bool:
        return not at(self.fate.down)[channel]

    @kernel
    def _message(self, slot: int, route: Pointer, trial: int) -> Pointer:
        return cast(at(self.post.mail, slot), route[PLACE] + trial * route[SIZE], np.uint8)

    @kernel
    def _write_all(
        self, agents: Agents, k: int, round: int, slot: int, trials: int, length: int
    ) -> None:
        v, dice = at(self.outgoing), at(self.dice)
        for row in range(agents.rows):
            for link in range(self.first_link[row], self.first_link[row + 1]):
                route, weight = at(self.routes, link, OUT), at(self.weight)[link]
                for trial in range(trials if route[SIZE] else 0):
                    channel = link * trials + trial
                    z = agents.current(k, row * trials + trial, self.span.first)
                    for q in range(0, length, LANES):
                        store(v, q, self.protocol.offer(channel, q, weight, load(z, q)))
                    for block in range(len(self.words)):
                        for lane in range(LANES):
                            dice[block * LANES + lane] = at(self.words, block, channel)[lane]
                    data = self._message(slot, route, trial)
                    prefetch(data, MAIL_AHEAD)
                    message = Envelope(data, channel, round, length, route[LEVEL])
                    self.wire.write(message, v, dice, at(self.fate.newest)[channel])

    @kernel
    def _settle_for_arrived(self, round: int, trials: int) -> None:
        """With lag, a message that is due but still under way yields to the newest that is here."""
        due = at(self.fate.due, self.post.slot(round))
        for link in range(len(self.routes)):
            arrived = self.post.arrived[self.routes[link, SOURCE]]
            for channel in range(link * trials, (link + 1) * trials):
                if due[channel] and round + 1 - due[channel] > arrived:
                    due[channel] = round + 1 - arrived

    @kernel
    def _read_all(self, round: int, count: int, trials: int, length: int) -> None:
        now = self.post.slot(round)
        for index in range(count):
            channel = at(self.fate.work)[index]
            link, sent = channel // trials, at(self.fate.newest)[channel]
            slot, route = now - (round - sent), at(self.routes, link, IN)
            data = self._message(
                slot + len(self.post.mail) * (slot < 0), route, channel - link * trials
            )
            message = Envelope(data, channel, sent, length, route[LEVEL])
            self.wire.read(message, round, at(self.held, channel))

    @kernel
    def _mix_rows(self, agents: Agents, k: int, step: float, trials: int, length: int) -> None:
        gain, first = self.protocol.gain(k), self.span.first
        for row in range(agents.rows):
            for trial in range(trials):
                c = row * trials + trial
                z, g = agents.current(k, c, first), agents.upcoming(k, c, first)
                for q in range(0, length, LANES):
                    own, change = load(z, q), load(g, q) * -step
                    for link in range(self.first_link[row], self.first_link[row + 1]):
                        channel, weight = link * trials + trial, at(self.weight)[link]
                        held, fresh = (
                            load(at(self.held, channel), q),
                            at(self.fate.heard)[channel] > 0,
                        )
                        flow = self.protocol.flow(channel, q, weight, own, held, fresh)
                        change = fma(gain, flow, change)
                    store(g, q, own + change)
