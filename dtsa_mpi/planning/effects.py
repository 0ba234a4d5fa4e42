"""Gives each link of a graph its loss, delay, outages, message size and speed."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.engine.links.codecs import COMPRESSORS
from dtsa_mpi.errors import InputError
from dtsa_mpi.experiment.network import ATTRIBUTE, Graph, Outage, split_compress
from dtsa_mpi.graphs import Network
from dtsa_mpi.inputs.by_agent import read_pairs
from dtsa_mpi.inputs.text import notice, quoted
from dtsa_mpi.limits import MAX_DELAY
from dtsa_mpi.planning.edges import Edges
from dtsa_mpi.planning.topology import find_agent

FOR_EVER = np.iinfo(np.int64).max


class Cut(NamedTuple):
    start: int
    stop: int
    links: Ints


class Effects:
    """Arrays with one value for each edge between agents, whether or not it carries a weight."""

    def __init__(self, settings: Graph, label: str, network: Network, length: int) -> None:
        self._settings, self._label, self._network = settings, label, network
        self.edges = Edges.of(network.weights, both_ways=not network.symmetric)
        self.loss = self._per_link("loss", 0.0, 0, 1)
        self.failure = self._per_link("failure", 0.0, 0, 1)
        self.delay, self.jitter = self._delays()
        self.compressor, level = split_compress(settings.compress)
        self.level = self._levels(level, length)
        self.latency = self._per_link("latency", 0.0, 0, np.inf)
        self.bandwidth = self._per_link("bandwidth", np.inf, 1e-300, np.inf)
        self.to_bad, self.loss_when = self._gilbert_elliott()
        self.outages = [self._outage(outage) for outage in settings.outages]
        if len(broken := np.flatnonzero((self.loss >= 1) | (self.failure >= 1))):
            self.outages.append(Cut(0, FOR_EVER, broken))
        if self.failure.any() and (self.failure != self.failure[self.edges.reverse]).any():
            raise InputError(
                f"{label}.failure cuts a link in both directions, so its matrix must be "
                "symmetric; use loss for one direction"
            )

    @property
    def perfect(self) -> bool:
        lossy = self.loss.any() or self.failure.any() or any(len(o.links) for o in self.outages)
        return not (lossy or self.longest_delay or self.compressor != "none")

    @property
    def longest_delay(self) -> int:
        return int((self.delay + self.jitter).max(initial=0))

    @property
    def staleness(self) -> Floats:
        """About the mean age, in rounds, of the message in use on each link; 0 on a dead one."""
        with np.errstate(all="ignore"):
            lost_again = self.to_bad[1] * self.loss_when[1]
            held = self.loss / (1 - lost_again) + self.failure / (1 - self.failure)
        held = np.nan_to_num(held, posinf=0)
        return np.where(self.dead, 0, self.delay + self.jitter / 2 + self._settings.lag + held)

    def describe(self, edge: int) -> str:
        ends = self.edges.sender[edge], self.edges.receiver[edge]
        names = self._network.names
        return "the link from {} to {}".format(*(names[end] if names else end for end in ends))

    def _per_link(
        self, key: str, default: float, least: float, most: float, whole: bool = False
    ) -> Floats:
        value, attributes = getattr(self._settings, key), self._network.attributes
        name = f"{self._label}.{key}"
        if value is None and key in attributes:
            notice('%s comes from the graph\'s "%s" attribute.', name, key)
            value = ATTRIBUTE + key
        if isinstance(value, str):
            column = value.removeprefix(ATTRIBUTE)
            column = column if column in attributes else column.lower()
            if column not in attributes:
                raise InputError(
                    f'{name} = "{value}", but the graph\'s numeric link attributes are: '
                    f"{', '.join(attributes) or 'none'}"
                )
            values = self.edges.lookup(attributes[column], default)
        elif isinstance(value, Path) and not os.path.exists(value):
            raise InputError(
                f"{name} is {quoted(value.name)}, which is neither a plain number, as 0.2, nor a "
                f"file in {value.parent}"
            )
        elif isinstance(value, Path | np.ndarray | csr_array):
            matrix = read_pairs(value, self._network.names) if isinstance(value, Path) else value
            if matrix.shape != (self.edges.size,) * 2:
                raise InputError(
                    f"{name} has shape {matrix.shape}; give one number, or a {self.edges.size} × "
                    f"{self.edges.size} matrix whose entry (i, j) is for messages from j to i"
                )
            values = self.edges.lookup(csr_array(matrix), default)
        else:
            values = np.array([default if value is None else value], float)
        wrong = (values < least) | (values > most) | (whole & (values != np.round(values)))
        if wrong.any():
            where = (
                f" on {self.describe(int(wrong.argmax()))}"
                if not isinstance(value, float | None)
                else ""
            )
            bounds = f"from {least:g} to {most:,g}" if most < np.inf else f"at least {least:g}"
            raise InputError(
                f"{name} is {values[wrong][0]:g}{where}; it must be "
                f"{'a whole number ' * whole}{'above 0' if 0 < least < 1 else bounds}"
            )
        return np.broadcast_to(values, len(self.edges))

    def _delays(self) -> tuple[Floats, Floats]:
        span = self._settings.delay
        if isinstance(span, np.ndarray) and span.shape == (2,):
            if span[0] > span[1] or self._settings.jitter is not None:
                raise InputError(f"{self._label}.delay as a range is [least, most], with no jitter")
            self._settings = self._settings.changed(
                delay=float(span[0]), jitter=float(span[1] - span[0])
            )
        delay, jitter = (
            self._per_link(key, 0.0, 0, MAX_DELAY, whole=True) for key in ("delay", "jitter")
        )
        if (delay + jitter > MAX_DELAY).any():
            raise InputError(f"{self._label}.delay may be at most {MAX_DELAY:,} rounds")
        return delay, jitter

    def _levels(self, level: int, length: int) -> Ints:
        levels = COMPRESSORS[self.compressor].levels
        if levels is None:
            return np.broadcast_to(np.int64(0), len(self.edges))
        allowed = levels(length)
        if level not in allowed:
            raise InputError(
                f'{self._label}.compress = "{self._settings.compress}" needs a number from '
                f"{allowed[0]} to {allowed[-1]}"
            )
        return self._per_link("compress_level", level, allowed[0], allowed[-1], True).astype(
            np.int64
        )

    def _gilbert_elliott(self) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
        """The chances of being bad next and of losing a message, each when (good, bad)."""
        if chain := self._settings.gilbert_elliott:
            if self.loss.any() or self._settings.burst is not None:
                raise InputError(
                    f"{self._label} has gilbert_elliott and also loss or burst; give one"
                )
            p, r, when_good, when_bad = chain
            bad = p / (p + r) if p else 0.0
            self.loss = np.broadcast_to(when_good + bad * (when_bad - when_good), len(self.edges))
            return (p, 1 - r), (when_good, when_bad)
        if self._settings.burst is None and "burst" not in self._network.attributes:
            return (self.loss, self.loss), (0.0, 1.0)
        burst = self._per_link("burst", 1.0, 1, np.inf)
        dead = self.loss == 1
        enter = np.where(dead, 1, self.loss / np.where(dead, 1, burst * (1 - self.loss)))
        if (enter > 1 + 1e-12).any():
            worst = self.loss[enter.argmax()]
            raise InputError(
                f"{self._label}.burst is too short for a loss of {worst:g}; it must be at "
                f"least {worst / (1 - worst):g}"
            )
        return (enter, np.where(dead, 1, 1 - 1 / burst)), (0.0, 1.0)

    def _outage(self, outage: Outage) -> Cut:
        def among(names: Any) -> Array:
            key = f"{self._label}.outages"
            found = [find_agent(name, self._network.names, self.edges.size, key) for name in names]
            return np.isin([self.edges.receiver, self.edges.sender], found)

        if outage.link:
            hit = among(outage.link).all(0)
        else:
            inside = among([outage.agent] if outage.cut is None else outage.cut)
            hit = inside[0] != inside[1]
        return Cut(outage.start, outage.stop or FOR_EVER, np.flatnonzero(hit))

    @property
    def dead(self) -> Array:
        """The edges over which, sooner or later, nothing ever arrives."""
        dead = np.zeros(len(self.edges), bool)
        for outage in self.outages:
            dead[outage.links] |= outage.stop == FOR_EVER
        return dead
