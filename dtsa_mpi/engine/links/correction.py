"""The accelerated method's correction: a multiple of all that mixing has brought an agent."""

from typing import Any

from dtsa_mpi.arrays import Floats
from dtsa_mpi.engine.agents import Agents
from dtsa_mpi.engine.native.language import LANES, Pointer, at, fma, kernel, load, splat, store


@kernel
def add_inflow(links: Any, agents: Agents, k: int, gain: float, inflow: Floats) -> None:
    """drift += gain × Σ_j F_ij. `inflow` is F, by link, then trial, then padded coordinate.

    A link that is cut is left out: its F_ij + F_ji cannot be repaid, and would hold the mean back.
    """
    # Constants let the compiler drop the loops for the commonest shape.
    if agents.trials == 1 and inflow.shape[-1] == LANES:
        _add(links, agents, k, gain, at(inflow), 1, LANES)
    else:
        _add(links, agents, k, gain, at(inflow), agents.trials, inflow.shape[-1])


@kernel
def _add(
    links: Any, agents: Agents, k: int, gain: float, books: Pointer, trials: int, room: int
) -> None:
    for row in range(agents.rows):
        first, last = int(at(links.first_link)[row]), int(at(links.first_link)[row + 1])
        for trial in range(trials):
            g = agents.upcoming(k, row * trials + trial, links.span.first)
            for q in range(0, room, LANES):
                total = splat(0.0)
                for link in range(first, last):
                    channel = link * trials + trial
                    if links.is_up(channel):
                        total = total + load(books, channel * room + q)
                store(g, q, fma(gain, total, load(g, q)))
