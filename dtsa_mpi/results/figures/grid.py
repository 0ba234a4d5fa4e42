"""A sweep's results by their place along each swept key."""

from collections.abc import Collection, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from dtsa_mpi.results.figures.quantities import diverged
from dtsa_mpi.results.record import Record
from dtsa_mpi.results.sweep import Sweep

Place = tuple[int, ...]


class Key(NamedTuple):
    name: str
    values: list[Any]
    labels: list[str]

    @property
    def numeric(self) -> bool:
        """Seeds are numbers, but have no order."""
        numbers = all(type(value) in (int, float) for value in self.values)
        return numbers and len(self.values) > 1 and not self.name.endswith("seed")


def _key(name: str, values: list[Any]) -> Key:
    values = list({repr(value): value for value in values}.values())
    labels = [str(value) for value in values]
    short = [PurePath(v).name if isinstance(v, str) else str(v) for v in values]
    name = ", ".join(part.strip() for part in name.split(","))
    return Key(name, values, short if len(set(short)) == len(short) else labels)


class Grid:
    def __init__(self, sweep: Sweep, results: Sequence[Record]) -> None:
        """Keys with one value are left out, unless there is no other."""
        keys = {name: _key(name, values) for name, values in sweep.axes.items()}
        keys = {name: key for name, key in keys.items() if len(key.values) > 1} or keys
        order = {n: {repr(v): i for i, v in enumerate(key.values)} for n, key in keys.items()}
        self.keys = list(keys.values())
        self.results: dict[Place, Record] = {
            tuple(order[name][repr(point.settings[name])] for name in keys): result
            for point, result in zip(sweep.points, results, strict=True)
        }
        # Where a figure holds the keys that it does not vary.
        self.base = min(self.results, key=lambda place: diverged(self.results[place]))

    def line(self, axis: int, through: Place) -> list[Place]:
        count = len(self.keys[axis].values)
        return [(*through[:axis], i, *through[axis + 1 :]) for i in range(count)]

    def series(self, axis: int, through: Place) -> list[tuple[str, Record | None]]:
        found = map(self.results.get, self.line(axis, through))
        return list(zip(self.keys[axis].labels, found, strict=True))

    def others(self, *axes: int) -> list[int]:
        return [axis for axis in range(len(self.keys)) if axis not in axes]

    def settings(self, place: Place, axes: Collection[int]) -> list[str]:
        return [f"{self.keys[a].name} = {self.keys[a].labels[place[a]]}" for a in axes]
