"""What rank 0 sends a rank before the first step, and what comes back at a row of the history."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.engine.parts import Part

SIDES = ("W", "V")


class Outage(NamedTuple):
    start: int
    stop: int
    channels: Ints


@dataclass
class LinkShare:
    part: Part
    outages: list[Outage] = field(default_factory=list)
    # For a ledger: the index here of each link's other end, or −1 if that is on another rank,
    # and a number that both ends of such a link share.
    mates: Ints | None = None
    border: Ints | None = None


@dataclass
class Share:
    rows: Ints
    agents: Part
    loop: Part
    moments: Part
    problem: Part
    links: dict[str, list[LinkShare]]
    prepare: Callable[[Any], None] | None = None  # given the Worker, to add what only it has

    @property
    def parts(self) -> list[Part]:
        links = [link.part for side in self.links.values() for link in side]
        return [self.loop, self.moments, self.problem, *links]


class Books(NamedTuple):
    """One rank's side of one graph's ledger."""

    inflow: Floats  # Σ F_ij, (trials, padded length)
    largest: float  # |F_ij|
    imbalance: float  # Σ ‖F_ij + F_ji‖² over the links within the rank
    border: Ints
    border_inflow: Floats


class Reading(NamedTuple):
    """Sums over one rank's rows; the arrays are (trials, width)."""

    rows: int
    raw_mean: Floats
    mean: Floats
    scatter: Floats
    received: Floats | None  # Σ (z − unmixed), on imperfect links
    books: dict[str, list[Books]]
    tallies: dict[str, Ints]  # rows like the columns of `Fate.tally`
