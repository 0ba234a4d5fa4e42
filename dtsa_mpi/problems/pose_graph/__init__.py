"""`pose-graph`: the chordal relaxation of a map that several robots share."""

from dtsa_mpi.problems.pose_graph.settings import PoseGraphSettings

__all__ = ["PoseGraphSettings"]
