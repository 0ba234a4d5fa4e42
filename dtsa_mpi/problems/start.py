"""`problem.start`: where the agents begin."""

import numpy as np

from dtsa_mpi.arrays import Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.by_agent import agent_order, read_rows
from dtsa_mpi.problems.base import Context
from dtsa_mpi.section import Data


def read_start(start: Data, context: Context, n: int) -> Floats:
    agents, (values, labels, _) = context.agents, read_rows(np.zeros(n) if start is None else start)
    if values.size == n:
        return values.ravel()
    if values.shape != (agents, n):
        raise InputError(
            f"problem.start has shape {values.shape}; give {n} numbers, x and then y, "
            f"or a row of them for each of the {agents} agents"
        )
    return values[agent_order(labels, context.names, "problem.start")]
