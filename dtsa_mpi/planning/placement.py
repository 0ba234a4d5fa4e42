"""Which rank hosts which rows."""

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi import graphs
from dtsa_mpi.arrays import Ints
from dtsa_mpi.errors import InputError
from dtsa_mpi.results.networks import Topology


def place_agents(topologies: list[Topology], rates: list[int], ranks: int) -> Ints:
    """Cut few links, counting each by how often it is used."""
    agents = topologies[0].agents
    if ranks > agents:
        raise InputError(
            f"there are {ranks} ranks but only {agents} agents; use at most -n {agents}, "
            "or a larger graph"
        )
    if ranks == 1:
        return np.zeros(agents, np.int64)
    traffic = csr_array((agents, agents))
    for topology, every in zip(topologies, rates, strict=True):
        for network in topology.networks:
            traffic = traffic + network.weights.sign() * (1 / (every * len(topology.networks)))
    return graphs.partition(csr_array(traffic + traffic.T), ranks).astype(np.int64)


def group(owner: Ints, ranks: int) -> list[Ints]:
    """The indices that each rank owns, ascending."""
    order = np.argsort(owner, kind="stable")
    return np.split(order, np.cumsum(np.bincount(owner, minlength=ranks))[:-1])


class Placement:
    def __init__(self, rank_of_row: Ints, ranks: int) -> None:
        self.rank, self.ranks = rank_of_row, ranks
        self.rows = group(rank_of_row, ranks)
        self.position = np.empty_like(rank_of_row)  # of each row on its rank
        for rows in self.rows:
            self.position[rows] = np.arange(len(rows))
