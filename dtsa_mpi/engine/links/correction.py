"""The accelerated method's correction: a multiple of all that mixing has brought an agent."""

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.engine.agents import Agents, Span
from dtsa_mpi.engine.native.language import LANES, Pointer, at, fma, kernel, load, splat, store


@kernel
def add_inflow(
    agents: Agents, k: int, gain: float, span: Span, first_link: Array, inflow: Floats
) -> None:
    """drift += gain × Σ_j F_ij. `inflow` is F, by link, then trial, then padded coordinate."""
    # Constants let the compiler drop the loops for the commonest shape.
    if agents.trials == 1 and inflow.shape[-1] == LANES:
        _add(agents, k, gain, span, first_link, at(inflow), 1, LANES)
    else:
        _add(agents, k, gain, span, first_link, at(inflow), agents.trials, inflow.shape[-1])


@kernel
def _add(
    agents: Agents,
    k: int,
    gain: float,
    span: Span,
    first_link: Array,
    books: Pointer,
    trials: int,
    room: int,
) -> None:
    for row in range(agents.rows):
        first, last = int(at(first_link)[row]), int(at(first_link)[row + 1])
        for trial in range(trials):
            g = agents.upcoming(k, row * trials + trial, span.first)
            for q in range(0, room, LANES):
                total = splat(0.0)
                for link in range(first, last):
                    total = total + load(books, (link * trials + trial) * room + q)
                store(g, q, fma(gain, total, load(g, q)))
