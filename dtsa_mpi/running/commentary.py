"""What a run says of itself: its first line, and its progress."""

import time
from collections.abc import Callable

from dtsa_mpi.monitor.checks import error_of
from dtsa_mpi.planning.plan import Plan
from dtsa_mpi.results.verdict import counted
from dtsa_mpi.running import progress
from dtsa_mpi.running.driver import Driver

# Multiply-adds a step below which a rank spends longer on messages than on arithmetic.
WORK_PER_RANK = 10_000
# The first blocks are short, and their rate would foretell a much longer run.
SETTLING_SECONDS = 0.3


def headline(plan: Plan, ranks: int, cores: int, crowded: bool) -> str:
    rates = ", ".join(
        f"{side.label} mixes every {'step' if side.every == 1 else f'{side.every:,} steps'} "
        f"(σ = {side.topology.spectrum.sigma:.6f})"
        for side in plan.sides
    )
    problem = plan.problem
    line = f"{counted(problem.agents, 'agent')} on {counted(ranks, 'rank')}; {rates}."
    work = problem.rows * plan.experiment.trials * problem.shape.width**2
    best = max(1, min(cores, problem.agents, work // WORK_PER_RANK))
    if problem.additive and not plan.stragglers and (crowded or not best / 2 < ranks < 2 * best):
        size = "" if plan.sized else f" --set agents={problem.agents}"
        line += f" -n {best}{size} would be much faster."
    return line


def reporter(total: int, first: int) -> Callable[[Driver], None]:
    began = time.monotonic()

    def report(driver: Driver) -> None:
        if (elapsed := time.monotonic() - began) < SETTLING_SECONDS:
            return
        rate = (driver.k - first) / elapsed
        minutes, seconds = divmod(round((total - driver.k) / rate), 60)
        progress.passing(
            "%s",
            f"step {driver.k:,} of {total:,} ({100 * driver.k // total} %), "
            f"error {error_of(driver.last):.3g}, {rate:.3g} steps/s, "
            f"{minutes // 60}:{minutes % 60:02}:{seconds:02} to go",
        )

    return report
