"""Links on which the agents could not reach the solution, and outages that do nothing."""

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.engine.links.codecs import COMPRESSORS
from dtsa_mpi.errors import InputError
from dtsa_mpi.graphs.network import pieces
from dtsa_mpi.planning.side import Side


def require_workable(side: Side, relayed: bool) -> None:
    if side.perfect:
        return
    alive, effects = [], [turn.effects for turn in side.turns]
    for turn, network in zip(effects, side.topology.networks, strict=True):
        edges, dead = turn.edges, turn.dead
        if side.ledger and not network.symmetric:
            raise InputError(
                f"the ledger needs symmetric weights, and {side.label}'s are directed; use an "
                'undirected graph, or protocol = "naive" to study the bias'
            )
        settles, level = COMPRESSORS[turn.compressor].settles, int(turn.level.min(initial=99))
        if side.ledger and not settles(side.span.length, level, side.longest_delay > 0):
            raise InputError(
                f"on {side.label}, {turn.compressor}:{level} adds more error to a message of "
                f"{side.span.length} numbers than the ledger can repay; raise its level"
            )
        if relayed and dead.any():
            raise InputError(
                f"on {side.label}, {turn.describe(int(dead.argmax()))} is cut for ever, and "
                "its values have no other way; give each outage a stop, and keep loss below 1"
            )
        if side.exact and dead.any() and (one_way := dead & ~dead[edges.reverse]).any():
            raise InputError(
                f"on {side.label}, {turn.describe(int(one_way.argmax()))} loses every message, "
                "and the ledger cannot repay a one-way link; lower its loss, or remove the link"
            )
        alive.append(np.array([edges.receiver, edges.sender])[:, ~dead & (edges.weight > 0)])
    ends, agents = np.concatenate(alive, axis=1), side.topology.agents
    graph = csr_array((np.ones(ends.shape[1]), (ends[0], ends[1])), shape=(agents, agents))
    if (count := pieces(graph)[0]) > 1:
        raise InputError(
            f"{side.label} is cut for ever into {count} pieces, so its agents cannot agree; "
            "give each outage a stop, and keep loss and failure below 1"
        )


def require_outages_exist(sides: list[Side]) -> None:
    """An outage under [links] is for both graphs, so its link need only be in one of them."""
    hits: dict[str, bool] = {}
    for side in sides:
        for index, outage in enumerate(side.settings.outages):
            found = any(len(turn.effects.outages[index].links) for turn in side.turns)
            hits[repr(outage.given())] = found or hits.get(repr(outage.given()), False)
    for outage_text, found in hits.items():
        if not found:
            raise InputError(
                f"the outage {outage_text} cuts no link; check the agents that it names"
            )
