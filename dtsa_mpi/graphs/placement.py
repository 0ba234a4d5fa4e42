"""Which rank hosts which agent: equal shares, with little traffic between ranks."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Array, Ints
from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.network import links_of, rows_of

_HUGE_ENTRIES = 1_000_000


def partition(traffic: csr_array, ranks: int) -> Ints:
    """Each agent's rank, given symmetric link weights. Shares differ by at most one agent."""
    agents = traffic.shape[0]
    if not 1 <= ranks <= agents:
        raise InputError(f"{ranks:,} ranks cannot share {agents:,} agents; use 1 to {agents:,}")
    blocks = np.arange(agents, dtype=np.int64) * ranks // agents
    if ranks in (1, agents):
        return blocks
    traffic = csr_array(traffic.multiply(links_of(traffic)), dtype=np.float64)
    traffic.eliminate_zeros()
    rows = rows_of(traffic)

    def crossing(owner: Ints) -> Array:
        return np.not_equal(owner[rows], owner[traffic.indices])

    # A ring or a path in its own order can hardly be bettered.
    if crossing(blocks).sum() <= 2 * ranks and len(np.unique(traffic.data)) <= 1:
        return blocks

    def cut(owner: Ints) -> float:
        return float(traffic.data[crossing(owner)].sum())

    best = min([blocks, *(_along(order, blocks) for order in _orderings(traffic))], key=cut)
    # A huge expander has no good cut, and METIS is slowest when it looks for one there.
    if traffic.nnz > _HUGE_ENTRIES and cut(best) > traffic.data.sum() / 4:
        return best
    parts = _metis(traffic, ranks)
    if parts is None:
        return best
    return min(best, _levelled(parts, np.bincount(blocks), traffic), key=cut)


def _along(order: Array, blocks: Ints) -> Ints:
    owner = np.empty_like(blocks)
    owner[order] = blocks
    return owner


def _orderings(traffic: csr_array) -> Iterator[Array]:
    """Breadth first suits meshes; depth first suits rings and trees."""
    from scipy.sparse.csgraph import depth_first_order, reverse_cuthill_mckee

    yield (order := reverse_cuthill_mckee(traffic, symmetric_mode=True))
    # SciPy rescans a node's neighbours at each return to it, which is quadratic at a hub.
    if (np.diff(traffic.indptr).astype(np.float64) ** 2).sum() < 100 * traffic.nnz + 1e8:
        reached = depth_first_order(traffic, int(order[0]), return_predecessors=False)
        yield np.concatenate([reached, order[~np.isin(order, reached)]])


def _metis(traffic: csr_array, ranks: int) -> Ints | None:
    try:
        import pymetis
    except ImportError:
        return None
    index = pymetis.zero_copy_dtype()
    adjacency = pymetis.CSRAdjacency(traffic.indptr.astype(index), traffic.indices.astype(index))
    weights = np.ceil(traffic.data * (100 / traffic.data.max())).astype(index)
    options = pymetis.Options(seed=0)
    _, parts = pymetis.part_graph(
        ranks, adjacency, eweights=weights, recursive=True, options=options
    )
    return np.asarray(parts, dtype=np.int64)


def _levelled(parts: Ints, shares: Array, traffic: csr_array) -> Ints:
    """METIS balances only roughly: move each part's least attached surplus to parts that lack."""
    sizes = np.bincount(parts, minlength=len(shares))
    wanted = np.empty_like(shares)
    wanted[np.argsort(sizes, kind="stable")] = np.sort(shares)
    rows = rows_of(traffic)
    signed = np.where(parts[rows] == parts[traffic.indices], traffic.data, -traffic.data)
    order = np.lexsort((-np.bincount(rows, signed, len(parts)), parts))
    place = np.arange(len(parts)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    owner = parts.copy()
    lacking = np.repeat(np.arange(len(shares)), np.maximum(wanted - sizes, 0))
    owner[order[place >= wanted[parts[order]]]] = lacking
    return owner
