"""From a raw list of links to a simple graph: node order, merging, link attributes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.network import Network, select
from dtsa_mpi.inputs.cells import INTEGER
from dtsa_mpi.inputs.text import quoted
from dtsa_mpi.limits import MAX_AGENTS, require_memory

_PLAIN_NUMBER = re.compile("0|[1-9][0-9]{0,17}")
_BYTES_PER_AGENT = 200
_BYTES_PER_LINK = 250


def require_room(agents: int, links: float, bytes_per_link: int = _BYTES_PER_LINK) -> None:
    if agents > MAX_AGENTS:
        raise InputError(f"{agents:,} agents are too many; the limit is {MAX_AGENTS:,}")
    require_memory(
        _BYTES_PER_AGENT * agents + bytes_per_link * links,
        f"a graph of {agents:,} agents and {links:,.0f} links",
        "choose a smaller or sparser graph",
    )


def are_plain_numbers(ids: Sequence[str]) -> bool:
    """Whether every id is a whole number in its one usual spelling, as in most large files."""
    return all(map(_PLAIN_NUMBER.fullmatch, ids))


def number_nodes(ids: Sequence[str]) -> tuple[Ints, tuple[str, ...] | None]:
    """The agent for each id, and the agents' names unless those are just 0, 1, 2, ...

    Integers go in numeric order, anything else in order of first appearance.
    """
    if are_plain_numbers(ids):
        numbers, agents = np.unique(np.array(ids, dtype=np.int64), return_inverse=True)
        return agents, None if numbers[-1] == len(numbers) - 1 else tuple(
            map(str, numbers.tolist())
        )
    names = list(dict.fromkeys(ids))
    if all(map(INTEGER.fullmatch, names)):
        names.sort(key=int)
    agent = {name: k for k, name in enumerate(names)}
    return np.fromiter(map(agent.__getitem__, ids), np.int64, len(ids)), tuple(names)


def named(network: Network, ids: list[str] | None, source: object) -> Network:
    """The network whose nodes have these ids, with its agents in their order."""
    if ids is None:
        return network
    agents, names = number_nodes(ids)
    if len(set(ids)) < len(ids):
        twice = ids[int(np.argmax(np.bincount(agents)[agents]))]
        raise InputError(f"{source} names the node {quoted(twice)} twice; rename one")
    return replace(select(network, np.argsort(agents)), names=names)


def from_links(
    agents: int,
    source: Array,
    target: Array,
    *,
    directed: bool = False,
    attributes: Mapping[str, Floats] | None = None,
) -> Network:
    """The simple graph with these links. An attribute is NaN on a link that does not give it."""
    source, target = np.asarray(source, np.int64), np.asarray(target, np.int64)
    for ends in (source, target):
        if len(outside := ends[(ends < 0) | (ends >= agents)]):
            raise InputError(f"a link has the end {outside[0]}; agents are 0 to {agents - 1}")
    proper = source != target
    listed = int(proper.sum())
    source, target = source[proper], target[proper]
    columns = {name: values[proper] for name, values in (attributes or {}).items()}
    # Each link as written comes before any reversed one, so a file can give each way its own value.
    places = target * agents + source
    if not directed:
        places = np.concatenate([places, source * agents + target])
    adjacency = _first_values(agents, places, np.ones(len(places)))
    values = {}
    for name, column in columns.items():
        column = np.resize(column, len(places))
        given = ~np.isnan(column)
        values[name] = _first_values(agents, places[given], column[given])
    notes = []
    if repeats := listed - adjacency.nnz // (1 if directed else 2):
        kept = "; each direction keeps the first attributes given for it" if values else ""
        notes.append(f"merged {repeats:,} parallel or repeated links{kept}")
    if loops := len(proper) - listed:
        notes.append(f"dropped {loops:,} self-loops: every agent keeps a share of its own value")
    return Network(adjacency, attributes=values, notes=tuple(notes))


def _first_values(agents: int, places: Ints, values: Floats) -> csr_array:
    places, first = np.unique(places, return_index=True)
    index = np.int32 if len(places) + agents < 2**31 else np.int64
    starts = np.searchsorted(places, np.arange(agents + 1) * agents).astype(index)
    return csr_array((values[first], (places % agents).astype(index), starts), (agents, agents))


def within_radius(positions: Floats, radius: float) -> Network:
    """Link every two points that are at most `radius` apart."""
    from scipy.spatial import KDTree

    if not radius > 0:
        raise InputError(f"the radius must be above 0, not {radius}")
    tree = KDTree(positions)
    sample = positions[:: len(positions) // 200 + 1]
    degree = np.mean(tree.query_ball_point(sample, radius, return_length=True))
    require_room(len(positions), float(degree) * len(positions) / 2)
    source, target = tree.query_pairs(radius, output_type="ndarray").T
    return Network(from_links(len(positions), source, target).weights, positions=positions)
