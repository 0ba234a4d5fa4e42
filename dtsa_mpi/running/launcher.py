"""Finds the ranks for a job: the caller's, a launcher's, new ones, or this process alone."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeVar

from dtsa_mpi.engine import signals
from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.errors import InputError
from dtsa_mpi.running import environment
from dtsa_mpi.running.spawn import spawn

if TYPE_CHECKING:
    from mpi4py import MPI

T = TypeVar("T")
MAX_SPAWNED = 4096
_leading: ContextVar[Crew | None] = ContextVar("leading", default=None)


def on_rank_zero(command: Callable[[], T]) -> T:
    """Under a launcher, run `command` on rank 0 alone while the others serve the jobs it starts."""
    world = environment.inherited()
    if world is None:
        return command()

    def lead(crew: Crew) -> T:
        _leading.set(crew)
        return command()

    return Crew(world).perform(lead)


def given_ranks(comm: "MPI.Intracomm | None" = None) -> int | None:
    """How many ranks this process was started with, if by a launcher."""
    world, launch = comm or environment.inherited(), environment.announced()
    return world.size if world else 1 if launch and launch.launcher != "srun" else None


def perform(
    job: Callable[[Crew], T], ranks: int | None, comm: "MPI.Intracomm | None", factory: Any = None
) -> T:
    if (
        ranks is not None
        and not 1 <= ranks <= MAX_SPAWNED
        and comm is None
        and not environment.announced()
    ):
        raise InputError(
            f"the number of ranks must be from 1 to {MAX_SPAWNED:,}; for more, use mpirun"
        )
    with signals.caught(pass_on=True):
        world = comm or environment.inherited()
        if world is None:
            return (
                job(Crew(None, factory)) if (ranks or 1) == 1 else spawn(job, ranks or 1, factory)
            )
        if ranks not in (None, world.size):
            raise InputError(
                f"{ranks} ranks were asked for, but this job was started with {world.size}; "
                "under a launcher, leave the number to it"
            )
        crew = _leading.get()
        return job(crew) if crew and comm is None else Crew(world, factory).perform(job)
