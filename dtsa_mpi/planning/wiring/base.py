"""What wiring perfect and imperfect links has in common."""

from typing import Any, NamedTuple

import numpy as np

from dtsa_mpi.arrays import Array, Ints
from dtsa_mpi.engine.links.post import Post
from dtsa_mpi.engine.native.language import padded
from dtsa_mpi.engine.parts import Saved
from dtsa_mpi.engine.share import Ends, Outage
from dtsa_mpi.errors import InputError
from dtsa_mpi.planning.placement import Placement
from dtsa_mpi.planning.plan import Plan
from dtsa_mpi.planning.side import Side

MAX_MESSAGE = 2**31 - 1


class Wired(NamedTuple):
    part: Any
    saved: dict[str, Saved]
    ghosts: int = 0  # rows of other ranks that it copies in
    outages: tuple[Outage, ...] = ()
    ends: Ends | None = None


def peers(ranks: Ints, sizes: Ints, start: int, slack: Ints | None = None) -> Ints:
    """Rows of `Post.peers` for pieces of mail that are sorted by rank and lie from `start` on."""
    distinct, first = np.unique(ranks, return_index=True)
    totals = np.add.reduceat(sizes, first)
    if totals.max(initial=0) > MAX_MESSAGE:
        raise InputError("a message between two ranks would exceed 2 GB; use fewer trials")
    least = np.zeros_like(distinct) if slack is None else np.minimum.reduceat(slack, first)
    return np.stack([distinct, start + np.cumsum(totals) - totals, totals, least], axis=1)


class Wiring:
    """In its methods `own` is a rank, and `mine` the links that its rows receive on."""

    def __init__(self, plan: Plan, side: Side, turn: int, placement: Placement) -> None:
        self.plan, self.side, self.index, self.placement = plan, side, turn, placement
        self.turn, self.trials = side.turns[turn], plan.experiment.trials
        self.links, self.room = self.turn.links, padded(side.span.length)

    def first_links(self, own: int, mine: Ints) -> Array:
        starts = np.searchsorted(self.links.receiver[mine], self.placement.rows[own])
        return np.append(starts, len(mine)).astype(np.uint32)

    def post(self, mail: Array, sources: Ints, destinations: Ints) -> Post:
        side = self.side
        return Post.of(
            mail,
            sources,
            destinations,
            self.index,
            len(side.turns),
            side.every,
            side.settings.lag > 0,
        )
