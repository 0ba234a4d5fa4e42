"""Perfect links: a row goes once to each rank that needs it, however many of its agents do."""

from collections.abc import Iterator

import numpy as np

from dtsa_mpi.arrays import Ints
from dtsa_mpi.engine.links.perfect import Perfect
from dtsa_mpi.engine.parts import Saved, blank
from dtsa_mpi.planning.placement import group
from dtsa_mpi.planning.wiring.base import Wired, Wiring, peers


class PerfectWiring(Wiring):
    def __iter__(self) -> Iterator[Wired]:
        links, rank, ranks = self.links, self.placement.rank, self.placement.ranks
        used = np.flatnonzero(links.weight > 0)
        crossing = used[rank[links.receiver[used]] != rank[links.sender[used]]]
        leaving = group(rank[links.sender[crossing]], ranks)
        for own, mine in enumerate(group(rank[links.receiver[used]], ranks)):
            yield self._wire(own, used[mine], crossing[leaving[own]])

    def _wire(self, own: int, mine: Ints, leaving: Ints) -> Wired:
        links, rank, position = self.links, self.placement.rank, self.placement.position
        sender = links.sender[mine]
        remote = rank[sender] != own
        imported, ghost = np.unique(
            rank[sender[remote]] * links.size + sender[remote], return_inverse=True
        )
        exported = np.unique(rank[links.receiver[leaving]] * links.size + links.sender[leaving])
        neighbour = position[sender]
        neighbour[remote] = len(self.placement.rows[own]) + ghost
        size = 8 * self.trials * self.side.span.length
        corrected = self.plan.accelerated
        part = Perfect(
            post=self.post(
                blank(1, len(exported) + len(imported), size, dtype=np.uint8),
                peers(imported // links.size, np.full(len(imported), size), size * len(exported)),
                peers(exported // links.size, np.full(len(exported), size), 0),
            ),
            span=self.side.span,
            first_link=self.first_links(own, mine),
            neighbour=neighbour.astype(np.uint32),
            weight=links.weight[mine],
            exported=position[exported % links.size].astype(np.uint32),
            imported=len(imported),
            inflow=blank(len(mine) if corrected else 0, self.trials, self.room),
        )
        return Wired(part, {"inflow": Saved(mine)} if corrected else {}, len(imported))
