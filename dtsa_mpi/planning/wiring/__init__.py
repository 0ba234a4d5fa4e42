"""Cuts one graph's links into a part for each rank."""

from collections.abc import Iterator

from dtsa_mpi.planning.placement import Placement
from dtsa_mpi.planning.plan import Plan
from dtsa_mpi.planning.side import Side
from dtsa_mpi.planning.wiring.base import Wired
from dtsa_mpi.planning.wiring.imperfect import ImperfectWiring
from dtsa_mpi.planning.wiring.perfect import PerfectWiring

__all__ = ["Wired", "wire"]


def wire(plan: Plan, side: Side, turn: int, placement: Placement) -> Iterator[Wired]:
    return iter((PerfectWiring if side.perfect else ImperfectWiring)(plan, side, turn, placement))
