"""One file a kind of problem. To add one, write its file and list its settings here."""

from dtsa_mpi.problems.base import Problem, ProblemSettings
from dtsa_mpi.problems.linear import LinearSettings
from dtsa_mpi.problems.random_system import RandomSettings

KINDS: dict[str, type[ProblemSettings]] = {
    "random": RandomSettings,
    "linear": LinearSettings,
}

__all__ = ["KINDS", "Problem", "ProblemSettings"]
