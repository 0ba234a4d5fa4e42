"""What the modelled network does to each message: loses it, or delivers it some rounds late.

The receiver draws the fate, from a stream named after the link, so every message is really
sent and the result does not depend on where the agents are. Channels are handled eight at a
time with masks, since a branch on chance would be mispredicted.
"""

from typing import Any, NamedTuple

from dtsa_mpi.arrays import Array, Ints
from dtsa_mpi.engine.native.language import at, kernel, less, load8, store
from dtsa_mpi.engine.philox import BATCH, LOW, philox

CERTAIN = 1 << 31  # probabilities are stored as multiples of 1 / CERTAIN
# Rows of `Fate.odds`. A link is in a good or a bad state (Gilbert–Elliott); the first pair gives
# the chance of being bad next, and the second of losing a message, from each.
TO_BAD, LOSS, FAILURE, LEAST_DELAY, DELAY_CHOICES = 0, 2, 4, 5, 6
ODDS = 7
# Rows of `Fate.tally`. Staleness is the age, in rounds, of the message in use.
SENT, LOST, BURSTS, DELAY, STALENESS, WORST_STALENESS = range(6)
TALLIES = 6


@kernel
def _where(mask: Any, then: Any, otherwise: Any) -> Any:
    return otherwise ^ ((then ^ otherwise) & mask)


@kernel
def _happens(word: Any, chance: Any) -> Any:
    return less((word & LOW) >> 1, chance)


class Fate(NamedTuple):
    """A channel is one link in one trial: `link * trials + trial`. They fill whole batches."""

    odds: Array  # (batches, ODDS, BATCH); no delay choices marks a channel that is not used
    down: Array  # cut by an outage
    state: Array  # 1 if bad, plus 2 if the last message was lost
    # (depth + 1, channels): 1 + the age of the newest message that arrives in a round, or 0 for
    # none. Lost messages go to the last row.
    due: Array
    key: int
    streams: Ints
    failure_key: int
    failure_streams: Ints  # the same for both directions of a link; none if links never fail
    in_order: int  # whether to drop a message that has been overtaken
    newest: Ints  # the round in which the message in use was sent
    heard: Array  # whether that arrived in this round
    work: Ints  # (channels + 1,)
    tally: Ints  # (TALLIES, BATCH)

    @kernel
    def _count(self, what: int, amounts: Any) -> None:
        store(at(self.tally, what), 0, load8(at(self.tally, what), 0) + amounts)

    @kernel
    def decide(self, round: int, slot: int) -> None:
        """Settle the fate of this round's messages."""
        depth, channels = len(self.due) - 1, len(self.state)
        for first in range(0, channels, BATCH):
            odds = at(self.odds, first // BATCH)
            state: Any = load8(at(self.state), first)
            choices: Any = load8(odds, DELAY_CHOICES * BATCH)
            low, high = philox(self.key, load8(at(self.streams), first), round, 0)
            was_bad = (state & 1) * -1
            bad = _happens(
                low, _where(was_bad, load8(odds, (TO_BAD + 1) * BATCH), load8(odds, TO_BAD * BATCH))
            )
            gone = _happens(
                low >> 32, _where(bad, load8(odds, (LOSS + 1) * BATCH), load8(odds, LOSS * BATCH))
            )
            gone = gone | load8(at(self.down), first) * -1
            if len(self.failure_streams):
                both, _ = philox(self.failure_key, load8(at(self.failure_streams), first), round, 0)
                gone = gone | _happens(both, load8(odds, FAILURE * BATCH))
            unused = less(choices, 1)
            delay = load8(odds, LEAST_DELAY * BATCH) + ((high & LOW) * choices >> 32)
            arrival = delay + slot
            arrival = _where(less(arrival, depth), arrival, arrival - depth)
            arrives = (gone | unused) ^ -1
            row = ((arrival ^ depth) & arrives) ^ depth
            store(at(self.work), first, row << 32 | (delay + 1))
            store(at(self.state), first, (bad & 1) | (gone & 2))
            used = unused + 1
            self._count(SENT, used)
            self._count(LOST, used & gone)
            self._count(BURSTS, used & gone & ((state >> 1) ^ 1))
            self._count(DELAY, delay & arrives)
        work = at(self.work)
        for channel in range(channels):
            at(self.due, work[channel] >> 32)[channel] = work[channel]

    @kernel
    def deliver(self, round: int, slot: int) -> int:
        """List in `work` the channels that hear something in this round, and give their number."""
        due, worst = at(self.due, slot), load8(at(self.tally, WORST_STALENESS), 0)
        for first in range(0, len(self.state), BATCH):
            age: Any = load8(due, first)
            newest: Any = load8(at(self.newest), first)
            sent = age * -1 + (round + 1)
            heard = less(newest | (self.in_order - 1), sent) & less(sent, round + 1)
            newest = _where(heard, sent, newest)
            store(at(self.newest), first, newest)
            store(at(self.heard), first, heard & 1)
            store(due, first, age ^ age)
            unused = less(load8(at(self.odds, first // BATCH), DELAY_CHOICES * BATCH), 1)
            staleness = (newest * -1 + round) & (unused ^ -1)
            self._count(STALENESS, staleness)
            worst = _where(less(worst, staleness), staleness, worst)
        store(at(self.tally, WORST_STALENESS), 0, worst)
        count = 0
        for channel in range(len(self.state)):
            at(self.work)[count] = channel
            count += at(self.heard)[channel]
        return count
