"""What the modelled network does to each message: loses it, or delivers it some rounds late.

The receiver draws the fate, from a stream named after the link, so every message is really
sent and the result does not depend on where the agents are.
"""

from typing import NamedTuple

from dtsa_mpi.arrays import Array, Ints
from dtsa_mpi.engine.native.language import at, kernel
from dtsa_mpi.engine.philox import draw

CERTAIN = 1 << 31  # probabilities are stored as multiples of 1 / CERTAIN
# Columns of `Fate.odds`. A link is in a good or a bad state (Gilbert–Elliott); the first pair
# gives the chance of being bad next, and the second of losing a message, from each.
TO_BAD, LOSS, FAILURE, LEAST_DELAY, DELAY_CHOICES = 0, 2, 4, 5, 6
ODDS = 7
# Entries of `Fate.tally`.
SENT, LOST, BURSTS, DELAY = range(4)
BAD, WAS_LOST = 1, 2  # bits of `Fate.state`
CHUNK = 128  # channels drawn at once


class Fate(NamedTuple):
    """A channel is one link in one trial: `link * trials + trial`."""

    odds: Array  # (links, ODDS)
    down: Array  # (links,): cut by an outage
    state: Array  # (channels,)
    # (depth, channels): 1 + the age of the newest message that arrives in a round; 0 for none
    due: Array
    key: int
    streams: Ints
    words: Array  # (1, CHUNK, 4)
    failure_key: int
    failure_streams: Ints  # the same for both directions of a link
    failure_words: Array  # (1 or 0, CHUNK, 4)
    tally: Ints

    @kernel
    def decide(self, round: int, slot: int, trials: int) -> None:
        """Settle the fate of this round's messages."""
        depth, channels = self.due.shape
        sent = lost = bursts = delays = link = trial = 0
        for first in range(0, channels, CHUNK):
            count = min(CHUNK, channels - first)
            draw(self.key, at(self.streams, first), count, round, self.words)
            draw(
                self.failure_key, at(self.failure_streams, first), count, round, self.failure_words
            )
            for i in range(count):
                odds, word, state = (
                    at(self.odds, link),
                    at(self.words, 0, i),
                    at(self.state, first + i),
                )
                bad = int(word[0] >> 1 < odds[TO_BAD + (state[0] & BAD)])
                gone = int(word[1] >> 1 < odds[LOSS + bad]) | int(at(self.down)[link])
                if len(self.failure_words):
                    gone |= int(at(self.failure_words, 0, i)[0] >> 1 < odds[FAILURE])
                used = int(odds[DELAY_CHOICES] > 0)
                kept = used & ~gone
                delay = int(odds[LEAST_DELAY]) + int(word[2] * odds[DELAY_CHOICES] >> 32)
                arrival = slot + delay
                due = at(self.due, arrival - depth if arrival >= depth else arrival, first + i)
                # Arithmetic, since a branch on chance would be mispredicted.
                due[0] += kept * (delay + 1 - due[0])
                sent += used
                lost += used & gone
                bursts += used & gone & ~(state[0] >> 1)
                delays += kept * delay
                state[0] = bad * BAD + gone * WAS_LOST
                trial += 1
                if trial == trials:
                    link, trial = link + 1, 0
        self.tally[SENT] += sent
        self.tally[LOST] += lost
        self.tally[BURSTS] += bursts
        self.tally[DELAY] += delays
