"""`least-squares`: a table's rows, split among the agents and sampled in batches."""

from dtsa_mpi.problems.least_squares.settings import LeastSquaresSettings

__all__ = ["LeastSquaresSettings"]
