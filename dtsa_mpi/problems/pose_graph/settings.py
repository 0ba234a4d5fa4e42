"""The keys of `pose-graph`, and which robot gets which poses."""

from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Ints
from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs import Network, build_network
from dtsa_mpi.inputs.g2o import g2o_files, read_g2o
from dtsa_mpi.problems.base import Draft, ProblemSettings
from dtsa_mpi.problems.pose_graph.robots import PoseProblem
from dtsa_mpi.section import Count, File

DEFAULT_ROBOTS = 4


class PoseGraphSettings(ProblemSettings):
    g2o: File
    robots: Annotated[Count, Field(ge=1)] | None = None

    def files_in(self, folder: Path) -> list[Path]:
        return g2o_files(folder)

    def load(self) -> Draft:
        graph = read_g2o(self.g2o)
        robot, poses = graph.robots, len(graph.keys)
        if robot is None or self.robots not in (None, robot.max() + 1):
            robots = self.robots or min(DEFAULT_ROBOTS, poses)
            if robots > poses:
                raise InputError(f"{self.g2o} has {poses:,} poses, too few for {robots:,} robots")
            robot = np.arange(poses) * robots // poses
        network = _network(robot[graph.i], robot[graph.j], int(robot.max()) + 1)
        return Draft(network.agents, lambda _: PoseProblem(graph, robot), network)


def _network(first: Ints, second: Ints, robots: int) -> Network:
    """Two robots talk if a measurement joins them."""
    joined = csr_array((1.0 * (first != second), (first, second)), shape=(robots, robots))
    return build_network(csr_array(joined + joined.T > 0).astype(float))
