"""What ranks tell the monitor at a row of the history. Readings merge on their way to rank 0."""

from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.engine.share import Ends


def total(rows: Floats) -> Floats:
    """For short rows, several times quicker than `sum(0)`."""
    return np.asarray(np.einsum("i...->...", rows))


class Books(NamedTuple):
    """Some ranks' side of one graph's ledger."""

    inflow: Floats  # Σ F_ij, (trials, padded length)
    largest: float  # |F_ij|
    imbalance: float  # Σ ‖F_ij + F_ji‖² over the links among these ranks
    border: Ints  # the links to other ranks, each by a number that both its ends share
    border_inflow: Floats

    @classmethod
    def of(cls, channels: Floats, trials: int, ends: Ends) -> "Books":
        inflow = channels.reshape(-1, trials, channels.shape[1])
        unpaid = inflow.take(ends.pairs[0], axis=0)
        unpaid += inflow.take(ends.pairs[1], axis=0)
        largest = max(inflow.max(initial=0), -inflow.min(initial=0))
        border = inflow.take(ends.border, axis=0)
        return cls(total(inflow), largest, np.vdot(unpaid, unpaid), ends.border_names, border)

    def merged(self, other: "Books") -> "Books":
        _, mine, theirs = np.intersect1d(self.border, other.border, True, return_indices=True)
        unpaid = self.border_inflow.take(mine, axis=0) + other.border_inflow.take(theirs, axis=0)
        left, right = (
            np.delete(np.arange(len(self.border)), mine),
            np.delete(np.arange(len(other.border)), theirs),
        )
        return Books(
            self.inflow + other.inflow,
            max(self.largest, other.largest),
            self.imbalance + other.imbalance + float(np.vdot(unpaid, unpaid)),
            np.append(self.border[left], other.border[right]),
            np.concatenate([self.border_inflow[left], other.border_inflow[right]]),
        )


def add_tallies(*tallies: Ints) -> Ints:
    """Every entry is a count, except the last: the worst staleness."""
    stacked = np.vstack(tallies)
    return np.append(stacked[:, :-1].sum(0), stacked[:, -1].max())


class Reading(NamedTuple):
    """Over some ranks' rows; the arrays are (trials, width), as in `Moments`."""

    rows: int
    raw_mean: Floats
    mean: Floats
    scatter: Floats
    received: Floats  # Σ (z − unmixed) on imperfect links; otherwise empty
    books: dict[str, list[Books]]  # for each side, of each graph that keeps a ledger
    tallies: dict[str, Ints]  # for each imperfect side, as in `Fate.tally`

    @np.errstate(all="ignore")
    def merged(self, other: "Reading") -> "Reading":
        share, apart = other.rows / (self.rows + other.rows), other.mean - self.mean
        return Reading(
            self.rows + other.rows,
            self.raw_mean + share * (other.raw_mean - self.raw_mean),
            self.mean + share * apart,
            self.scatter + other.scatter + self.rows * share * apart**2,
            self.received + other.received,
            {
                side: list(map(Books.merged, own, other.books[side]))
                for side, own in self.books.items()
            },
            {side: add_tallies(own, other.tallies[side]) for side, own in self.tallies.items()},
        )
