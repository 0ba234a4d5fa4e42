"""Cuts one graph's links into a part for each rank."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.engine.links import fate, imperfect
from dtsa_mpi.engine.links.codecs import COMPRESSORS
from dtsa_mpi.engine.links.perfect import Perfect
from dtsa_mpi.engine.links.post import Post
from dtsa_mpi.engine.links.protocols import Gossip, Ledger
from dtsa_mpi.engine.links.wire import Differences, Values
from dtsa_mpi.engine.native.language import LANES, padded
from dtsa_mpi.engine.parts import Saved, blank
from dtsa_mpi.engine.philox import BATCH, key_for, stream_names
from dtsa_mpi.engine.share import Outage
from dtsa_mpi.errors import InputError
from dtsa_mpi.planning.placement import Placement, group
from dtsa_mpi.planning.plan import Plan
from dtsa_mpi.planning.side import Side
from dtsa_mpi.problems.base import columns_of

KAPPA = 0.1
MAX_MESSAGE = 2**31 - 1


class Wired(NamedTuple):
    part: Any
    saved: dict[str, Saved]
    ghosts: int = 0  # rows of other ranks that it copies in
    outages: tuple[Outage, ...] = ()
    mates: Ints | None = None
    border: Ints | None = None


def _peers(ranks: Ints, sizes: Ints, start: int, slack: Ints | None = None) -> Ints:
    """Rows of `Post.peers` for pieces of mail that are sorted by rank and lie from `start` on."""
    peers, first = np.unique(ranks, return_index=True)
    totals = np.add.reduceat(sizes, first)
    if totals.max(initial=0) > MAX_MESSAGE:
        raise InputError("a message between two ranks would exceed 2 GB; use fewer trials")
    least = np.zeros_like(peers) if slack is None else np.minimum.reduceat(slack, first)
    return np.stack([peers, start + np.cumsum(totals) - totals, totals, least], axis=1)


def _odds(chance: Any) -> Array:
    return np.asarray(np.round(np.minimum(chance, 1) * fate.CERTAIN), np.uint32)


class Wiring:
    def __init__(self, plan: Plan, side: Side, turn: int, placement: Placement) -> None:
        self.plan, self.side, self.index, self.placement = plan, side, turn, placement
        self.turn, self.trials = side.turns[turn], plan.experiment.trials
        self.links, self.room = self.turn.links, padded(side.span.length)
        accelerated = plan.experiment.method == "accelerated"
        self.kappa = KAPPA / (1 + side.staleness) if accelerated else 0.0

    def __iter__(self) -> Iterator[Wired]:
        links, rank, ranks = self.links, self.placement.rank, self.placement.ranks
        if not self.side.perfect:
            for own, mine in enumerate(group(rank[links.receiver], ranks)):
                yield self._imperfect(own, mine)
            return
        used = np.flatnonzero(links.weight > 0)
        crossing = used[rank[links.receiver[used]] != rank[links.sender[used]]]
        leaving = group(rank[links.sender[crossing]], ranks)
        for own, mine in enumerate(group(rank[links.receiver[used]], ranks)):
            yield self._perfect(own, used[mine], crossing[leaving[own]])

    def _key(self, purpose: str) -> int:
        return key_for(self.plan.experiment.seed, f"{self.side.label}{self.index} {purpose}")

    def _first_links(self, own: int, mine: Ints) -> Array:
        starts = np.searchsorted(self.links.receiver[mine], self.placement.rows[own])
        return np.append(starts, len(mine)).astype(np.uint32)

    def _post(self, mail: Array, sources: Ints, destinations: Ints) -> Post:
        side = self.side
        return Post.of(
            mail,
            sources,
            destinations,
            self.index,
            len(side.turns),
            side.every,
            side.settings.lag > 0,
        )

    def _perfect(self, own: int, mine: Ints, leaving: Ints) -> Wired:
        """A row goes once to each rank that needs it, however many of its agents do."""
        links, rank, position = self.links, self.placement.rank, self.placement.position
        sender = links.sender[mine]
        remote = rank[sender] != own
        imported, ghost = np.unique(
            rank[sender[remote]] * links.size + sender[remote], return_inverse=True
        )
        exported = np.unique(rank[links.receiver[leaving]] * links.size + links.sender[leaving])
        neighbour = position[sender]
        neighbour[remote] = len(self.placement.rows[own]) + ghost
        size = 8 * self.trials * self.side.span.length
        part = Perfect(
            post=self._post(
                blank(1, len(exported) + len(imported), size, dtype=np.uint8),
                _peers(imported // links.size, np.full(len(imported), size), size * len(exported)),
                _peers(exported // links.size, np.full(len(exported), size), 0),
            ),
            span=self.side.span,
            first_link=self._first_links(own, mine),
            neighbour=neighbour.astype(np.uint32),
            weight=links.weight[mine],
            exported=position[exported % links.size].astype(np.uint32),
            imported=len(imported),
            kappa=self.kappa,
            inflow=blank(len(mine) if self.kappa else 0, self.trials, self.room),
        )
        return Wired(part, {"inflow": Saved(mine)} if self.kappa else {}, len(imported))

    def _imperfect(self, own: int, mine: Ints) -> Wired:
        side, turn, trials, room = self.side, self.turn, self.trials, self.room
        links, channels = self.links, len(mine) * trials
        ids, back = columns_of(mine, trials), links.reverse[mine]
        remote = self.placement.rank[links.sender[mine]] != own
        post, routes, mail_ids = self._mail(mine, remote)
        compressor = COMPRESSORS[turn.effects.compressor]
        codec = compressor.build(side.span.length)
        saved = dict.fromkeys(("held", "newest", "fate.state"), Saved(ids))
        saved |= {"post.mail": Saved(mail_ids, 1), "fate.due": Saved(ids, 1)}
        wire: Values | Differences = Values(codec)
        if side.differences:
            recent = blank(2, side.kept_rounds, channels, room)
            wire = Differences(
                codec,
                recent,
                blank(2, channels, room),
                blank(2, channels, value=-1, dtype=np.int64),
            )
            saved |= {
                "wire.recent": Saved(ids, 2),
                "wire.base": Saved(ids, 1),
                "wire.base_round": Saved(ids, 1),
            }
        decay = side.settings.damping_decay if side.settings.protocol == "damped" else 0.0
        protocol: Ledger | Gossip = Gossip(decay, 1.0 + self.plan.steps.offset)
        if side.ledger:
            protocol = Ledger(blank(channels, room), self.kappa)
            saved["protocol.inflow"] = Saved(ids)
        part = imperfect.Imperfect(
            post=post,
            fate=self._fate(mine, len(post.mail)),
            wire=wire,
            protocol=protocol,
            span=side.span,
            first_link=self._first_links(own, mine),
            weight=links.weight[mine],
            routes=routes,
            held=self._first_messages(mine),
            newest=blank(channels, value=-1, dtype=np.int64),
            heard=blank(channels, dtype=np.uint8),
            in_order=int(side.exact),
            dice_key=self._key("codec"),
            dice_streams=stream_names(mine, trials),
            words=blank(
                room // LANES if compressor.random else 0, channels + BATCH, 4, dtype=np.uint32
            ),
            dice=blank(room, dtype=np.uint32),
            outgoing=blank(room),
            arrivals=blank(channels + 1, 3, dtype=np.int64),
            staleness=blank(2, dtype=np.int64),
        )
        outages = tuple(
            outage._replace(links=np.flatnonzero(np.isin(turn.edge[mine], outage.links)))
            for outage in turn.effects.outages
        )
        if not side.ledger:
            return Wired(part, saved, 0, outages)
        mates = np.where(remote, -1, np.searchsorted(mine, back))
        return Wired(part, saved, 0, outages, mates, np.minimum(mine, back)[remote])

    def _first_messages(self, mine: Ints) -> Floats:
        """r_ij = w_ij z_0 makes nothing flow until a message comes."""
        start, side = self.plan.problem.shape.pad(self.plan.problem.start), self.side
        if not (side.ledger and start.any()):
            return blank(len(mine) * self.trials, self.room)
        own = start[self.links.receiver[mine]] if start.ndim == 2 else start[None]
        held = self.links.weight[mine, None] * own[:, side.span.first :][:, : self.room]
        return np.repeat(held, self.trials, axis=0)

    def _mail(self, mine: Ints, remote: Array) -> tuple[Post, Ints, Ints]:
        """A round's mail: messages within the rank, then those to each rank, then those from each.

        Both ends list the messages between two ranks in the order of the links that they arrive on.
        """
        turn, links = self.turn, self.links
        back, peer = links.reverse[mine], self.placement.rank[links.sender[mine]]
        leaving = np.flatnonzero(remote & (turn.size[back] > 0))
        leaving = leaving[np.lexsort((back[leaving], peer[leaving]))]
        coming = np.flatnonzero(remote & (turn.size[mine] > 0))
        coming = coming[np.argsort(peer[coming], kind="stable")]
        inner = np.flatnonzero(~remote)
        messages = np.concatenate([mine[inner], back[leaving], mine[coming]])
        sizes = turn.size[messages] * self.trials
        places = np.append(0, np.cumsum(sizes))
        first_out, first_in = len(inner), len(inner) + len(leaving)

        routes = np.zeros((len(mine), imperfect.SOURCE + 1), np.int64)
        for column, message in ((imperfect.OUT, back), (imperfect.IN, mine)):
            routes[:, column + imperfect.SIZE] = turn.size[message]
            routes[:, column + imperfect.LEVEL] = turn.effects.level[turn.edge[message]]
        routes[inner, imperfect.IN] = places[:first_out]
        routes[inner, imperfect.OUT] = routes[np.searchsorted(mine, back[inner]), imperfect.IN]
        routes[leaving, imperfect.OUT] = places[first_out:first_in]
        routes[coming, imperfect.IN] = places[first_in:-1]
        slack = (
            turn.effects.delay[turn.edge[mine[coming]]].astype(np.int64) + self.side.settings.lag
        )
        sources = _peers(peer[coming], sizes[first_in:], places[first_in], slack)
        routes[:, imperfect.SOURCE] = len(sources)
        routes[coming, imperfect.SOURCE] = np.searchsorted(sources[:, 0], peer[coming])

        # A checkpoint names mail in units that divide every message.
        unit, first_unit = turn.units
        counts = turn.size[messages] // unit
        ids = np.repeat(first_unit[messages] - (np.cumsum(counts) - counts), counts) + np.arange(
            counts.sum()
        )
        mail = blank(self.side.longest_delay + 1, len(ids), unit * self.trials, dtype=np.uint8)
        destinations = _peers(peer[leaving], sizes[first_out:first_in], places[first_out])
        return self._post(mail, sources, destinations), routes, ids

    def _fate(self, mine: Ints, depth: int) -> fate.Fate:
        effects, edge, channels = self.turn.effects, self.turn.edge[mine], len(mine) * self.trials
        odds = np.zeros((len(mine), fate.ODDS), np.uint32)
        for column, chance in enumerate([*effects.to_bad, *effects.loss_when, effects.failure]):
            odds[:, column] = _odds(np.broadcast_to(chance, len(effects.edges))[edge])
        odds[:, fate.LEAST_DELAY] = effects.delay[edge]
        odds[:, fate.DELAY_CHOICES] = (effects.jitter[edge] + 1) * (self.turn.size[mine] > 0)
        return fate.Fate(
            odds=odds,
            down=blank(len(mine), dtype=np.uint8),
            state=blank(channels, dtype=np.uint8),
            due=blank(depth, channels, dtype=np.uint16),
            key=self._key("fate"),
            streams=stream_names(edge, self.trials),
            words=blank(1, fate.CHUNK, 4, dtype=np.uint32),
            failure_key=self._key("failure"),
            failure_streams=stream_names(
                np.minimum(edge, effects.edges.reverse[edge]), self.trials
            ),
            failure_words=blank(int(effects.failure[edge].any()), fate.CHUNK, 4, dtype=np.uint32),
            tally=blank(4, dtype=np.int64),
        )
