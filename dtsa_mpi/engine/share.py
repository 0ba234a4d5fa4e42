"""What rank 0 sends a rank before the first step."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dtsa_mpi.arrays import Ints
from dtsa_mpi.engine.parts import Part

SIDES = ("W", "V")


class Outage(NamedTuple):
    start: int
    stop: int
    channels: Ints


class Ends(NamedTuple):
    """Where a ledger's links have their other ends."""

    pairs: Ints  # (2, pairs): both ends of the links within this rank
    border: Ints  # the links to other ranks
    border_names: Ints  # for each, a number that both its ends share; ascending


@dataclass
class LinkShare:
    part: Part
    outages: list[Outage] = field(default_factory=list)
    ends: Ends | None = None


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
