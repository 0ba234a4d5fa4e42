"""Perfect links: every iterate arrives whole, in the round in which it was sent."""

from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.engine.agents import Agents, Span
from dtsa_mpi.engine.links.post import Post
from dtsa_mpi.engine.native.language import LANES, at, cast, copy, fma, kernel, load, splat, store


class Perfect(NamedTuple):
    post: Post  # its mail holds the exported rows, then the imported ones
    span: Span
    first_link: Array  # row i's links are first_link[i] to first_link[i + 1]
    neighbour: Array  # each link's source row; imported rows follow this rank's own
    weight: Floats
    exported: Array
    imported: int
    kappa: float  # of the accelerated method's correction
    inflow: Floats  # (links or 0, trials, padded length): F_ij, kept only for that correction

    @kernel
    def send(self, agents: Agents, k: int) -> int:
        first, length = self.span
        if self.post.reclaim(agents.runtime, 0):
            return 1
        for slot in range(len(self.exported)):
            for trial in range(agents.trials):
                z = agents.current(k, self.exported[slot] * agents.trials + trial, first)
                copy(z, cast(at(self.post.mail, 0, slot), 8 * trial * length, np.float64), length)
        self.post.dispatch(agents.runtime, 0)
        return 0

    @kernel
    def mix(self, agents: Agents, k: int, step: float) -> int:
        first, length = self.span
        if self.post.collect(agents.runtime, self.post.round_at(k), 0):
            return 1
        inbox = at(self.post.mail, 0, len(self.exported))
        for c in range(self.imported * agents.trials):
            ghost = agents.current(k, agents.rows * agents.trials + c, first)
            copy(cast(inbox, 8 * c * length, np.float64), ghost, length)
        # Constants let the compiler drop the inner loops for the commonest shapes.
        if self.kappa:
            self._mix_rows(agents, k, step, agents.trials, length, True)
        elif length > LANES:
            self._mix_rows(agents, k, step, agents.trials, length, False)
        elif agents.trials > 1:
            self._mix_rows(agents, k, step, agents.trials, LANES, False)
        else:
            self._mix_rows(agents, k, step, 1, LANES, False)
        return 0

    @kernel
    def _mix_rows(
        self, agents: Agents, k: int, step: float, trials: int, length: int, corrected: bool
    ) -> None:
        """z_i + Σ w_ij (z_j − z_i) is Σ w_ij z_j, and unlike it keeps the mean from creeping."""
        z, g = agents.current(k, 0, self.span.first), agents.upcoming(k, 0, self.span.first)
        width = agents.shape.width
        for row in range(agents.rows):
            first, last = int(self.first_link[row]), int(self.first_link[row + 1])
            for trial in range(trials):
                for q in range(0, length, LANES):
                    place = trial * width + q
                    own = load(z, row * trials * width + place)
                    change = splat(-step) * load(g, row * trials * width + place)
                    for link in range(first, last):
                        w = at(self.weight)[link]
                        apart = load(z, at(self.neighbour)[link] * trials * width + place) - own
                        change = fma(w, apart, change)
                        if corrected:
                            inflow = at(self.inflow, link, trial)
                            change = fma(self.kappa, load(inflow, q), change)
                            store(inflow, q, fma(w, apart, load(inflow, q)))
                    store(g, row * trials * width + place, own + change)

    @kernel
    def drain(self, agents: Agents, k: int) -> int:
        return self.post.complete(agents.runtime, k)
