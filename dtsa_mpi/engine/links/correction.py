"""The accelerated method's correction: a multiple of all that mixing has brought an agent."""

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.engine.agents import Agents, Span
from dtsa_mpi.engine.native.language import LANES, at, fma, kernel, load, splat, store


@kernel
def add_inflow(
    agents: Agents, k: int, gain: float, span: Span, first_link: Array, inflow: Floats
) -> None:
    """drift += gain × Σ_j F_ij. `inflow` is F, by link, then trial, then padded coordinate."""
    trials, room, books = agents.trials, inflow.shape[-1], at(inflow)
    for row in range(agents.rows):
        first, last = int(at(first_link)[row]), int(at(first_link)[row + 1])
        for trial in range(trials):
            g = agents.upcoming(k, row * trials + trial, span.first)
            for q in range(0, room, LANES):
                total = splat(0.0)
                for link in range(first, last):
                    total = total + load(books, (link * trials + trial) * room + q)
                store(g, q, fma(gain, total, load(g, q)))
