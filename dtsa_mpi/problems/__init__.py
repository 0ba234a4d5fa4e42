"""One file a kind of problem. To add one, write its file and list its settings here."""

from dtsa_mpi.problems.base import Problem, ProblemSettings
from dtsa_mpi.problems.custom import CustomSettings
from dtsa_mpi.problems.gtd import GtdSettings
from dtsa_mpi.problems.least_squares import LeastSquaresSettings
from dtsa_mpi.problems.linear import LinearSettings
from dtsa_mpi.problems.pose_graph import PoseGraphSettings
from dtsa_mpi.problems.random_system import RandomSettings

KINDS: dict[str, type[ProblemSettings]] = {
    "random": RandomSettings,
    "linear": LinearSettings,
    "gtd": GtdSettings,
    "least-squares": LeastSquaresSettings,
    "pose-graph": PoseGraphSettings,
    "custom": CustomSettings,
}

__all__ = ["KINDS", "Problem", "ProblemSettings"]
