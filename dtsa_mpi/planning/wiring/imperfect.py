"""Imperfect links: each has its own message, fate and books."""

from collections.abc import Iterator

import numpy as np

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.engine.links import fate
from dtsa_mpi.engine.links.codecs import COMPRESSORS
from dtsa_mpi.engine.links.imperfect import IN, LEVEL, OUT, SIZE, SOURCE, Imperfect
from dtsa_mpi.engine.links.post import RANK, Post
from dtsa_mpi.engine.links.protocols import Gossip, Ledger
from dtsa_mpi.engine.links.wire import Differences, Values
from dtsa_mpi.engine.native.language import LANES, padded
from dtsa_mpi.engine.parts import Saved, blank
from dtsa_mpi.engine.philox import BATCH, key_for, stream_names
from dtsa_mpi.engine.share import Ends, Outage
from dtsa_mpi.planning.placement import Placement
from dtsa_mpi.planning.wiring.base import Wired, Wiring, peers
from dtsa_mpi.problems.base import columns_of


class ImperfectWiring(Wiring):
    def __iter__(self) -> Iterator[Wired]:
        hosted = Placement(self.placement.rank[self.links.receiver], self.placement.ranks)
        for own, mine in enumerate(hosted.rows):
            yield self._wire(own, mine, hosted.position[self.links.reverse[mine]])

    def _key(self, purpose: str) -> int:
        return key_for(self.plan.experiment.seed, f"{self.side.label}{self.index} {purpose}")

    def _wire(self, own: int, mine: Ints, mates: Ints) -> Wired:
        """`mates` are the links' other ends, each by its place on its own rank."""
        side, turn, trials, room = self.side, self.turn, self.trials, self.room
        links, channels = self.links, len(mine) * trials
        ids = columns_of(mine, trials)
        remote = self.placement.rank[links.sender[mine]] != own
        post, routes, mail_ids = self._mail(mine, mates, remote)
        compressor = COMPRESSORS[turn.effects.compressor]
        codec = compressor.build(side.span.length)
        saved = dict.fromkeys(("held", "fate.newest", "fate.state"), Saved(ids))
        saved |= {"post.mail": Saved(mail_ids, 1), "fate.due": Saved(ids, 1)}
        wire: Values | Differences = Values(codec)
        if side.differences:
            recent, base = blank(2, side.kept_rounds, channels, room), blank(2, channels, room)
            wire = Differences(codec, recent, base, blank(2, channels, value=-1, dtype=np.int64))
            saved |= dict.fromkeys(("wire.base", "wire.base_round"), Saved(ids, 1))
            saved["wire.recent"] = Saved(ids, 2)
        decay = side.settings.damping_decay if side.settings.protocol == "damped" else 0.0
        protocol: Ledger | Gossip = Gossip(blank(0, 0), decay, 1.0 + self.plan.steps.offset)
        if side.ledger:
            protocol = Ledger(blank(channels, room), side.pace)
            saved["protocol.inflow"] = Saved(ids)
        part = Imperfect(
            post=post,
            fate=self._fate(turn.edge[mine], turn.size[mine] > 0, len(post.mail)),
            wire=wire,
            protocol=protocol,
            span=side.span,
            first_link=self.first_links(own, mine),
            weight=links.weight[mine],
            routes=routes,
            held=self._first_messages(mine),
            dice_key=self._key("codec"),
            dice_streams=stream_names(mine, trials),
            words=blank(compressor.random * room // LANES, channels + BATCH, 4, dtype=np.uint32),
            dice=blank(room, dtype=np.uint32),
            outgoing=blank(room),
        )
        outages = tuple(
            Outage(start, stop, columns_of(np.flatnonzero(np.isin(turn.edge[mine], cut)), trials))
            for start, stop, cut in turn.effects.outages
        )
        return Wired(
            part, saved, 0, outages, self._ends(mine, mates, remote) if side.ledger else None
        )

    def _ends(self, mine: Ints, mates: Ints, remote: Array) -> Ends:
        names = np.minimum(mine, self.links.reverse[mine])
        first, border = np.flatnonzero(~remote & (mine == names)), np.flatnonzero(remote)
        border = border[np.argsort(names[border])]
        return Ends(np.stack([first, mates[first]]), border, names[border])

    def _first_messages(self, mine: Ints) -> Floats:
        """r_ij = w_ij z_0 makes nothing flow until a message comes."""
        start, side = self.plan.problem.shape.pad(self.plan.problem.start), self.side
        if not (side.ledger and start.any()):
            return blank(len(mine) * self.trials, self.room)
        own = start[self.links.receiver[mine]] if start.ndim == 2 else start[None]
        held = self.links.weight[mine, None] * own[:, side.span.first :][:, : self.room]
        return np.repeat(held, self.trials, axis=0)

    def _mail(self, mine: Ints, mates: Ints, remote: Array) -> tuple[Post, Ints, Ints]:
        """A round's mail: messages within the rank, then those to each rank, then those from each.

        Two ranks both list the messages between them in the order of the links they arrive on.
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

        routes = np.zeros((len(mine), SOURCE + 1), np.int64)
        for column, message in ((OUT, back), (IN, mine)):
            routes[:, column + SIZE] = turn.size[message]
            routes[:, column + LEVEL] = turn.effects.level[turn.edge[message]]
        routes[inner, IN] = places[:first_out]
        routes[inner, OUT] = routes[mates[inner], IN]
        routes[leaving, OUT] = places[first_out:first_in]
        routes[coming, IN] = places[first_in:-1]
        slack = turn.effects.delay[turn.edge[mine[coming]]].astype(int) + self.side.settings.lag
        sources = peers(peer[coming], sizes[first_in:], places[first_in], slack)
        routes[:, SOURCE] = len(sources)
        routes[coming, SOURCE] = np.searchsorted(sources[:, RANK], peer[coming])

        # A checkpoint names mail in units that divide every message.
        unit, first_unit = turn.units
        counts = turn.size[messages] // unit
        ids = np.repeat(first_unit[messages] - (np.cumsum(counts) - counts), counts)
        ids += np.arange(len(ids))
        mail = blank(self.side.longest_delay + 1, len(ids), unit * self.trials, dtype=np.uint8)
        destinations = peers(peer[leaving], sizes[first_out:first_in], places[first_out])
        return self.post(mail, sources, destinations), routes, ids

    def _fate(self, edge: Ints, used: Array, depth: int) -> fate.Fate:
        effects, channels = self.turn.effects, padded(len(edge) * self.trials, BATCH)
        chances = [*effects.to_bad, *effects.loss_when, effects.failure]
        by_link = [np.broadcast_to(chance, len(effects.edges))[edge] for chance in chances]
        by_link = [np.round(np.minimum(chance, 1) * fate.CERTAIN) for chance in by_link]
        by_link += [effects.delay[edge], (effects.jitter[edge] + 1) * used]
        odds = np.zeros((channels, fate.ODDS), np.uint32)
        odds[: len(edge) * self.trials] = np.repeat(
            np.array(by_link, np.uint32).T, self.trials, axis=0
        )
        pairs = np.minimum(edge, effects.edges.reverse[edge])
        flags = blank(channels, dtype=np.uint8)
        return fate.Fate(
            odds=odds.reshape(-1, BATCH, fate.ODDS).swapaxes(1, 2),
            down=flags,
            state=flags,
            due=blank(depth + 1, channels, dtype=np.uint16),
            key=self._key("fate"),
            streams=stream_names(edge, self.trials),
            failure_key=self._key("failure"),
            failure_streams=stream_names(pairs, self.trials)
            if effects.failure[edge].any()
            else pairs[:0],
            in_order=int(self.side.exact),
            newest=blank(channels, value=-1, dtype=np.int64),
            heard=flags,
            work=blank(channels + 1, dtype=np.int64),
            tally=blank(fate.TALLIES, BATCH, dtype=np.int64),
        )
