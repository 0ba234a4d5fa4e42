"""A sweep's folder: `sweep.json` lists the points, and each has a run folder under `points/`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dtsa_mpi.errors import InputError
from dtsa_mpi.results import files
from dtsa_mpi.results.folder import holds_run
from dtsa_mpi.results.result import Result, load_run
from dtsa_mpi.results.verdict import counted

if TYPE_CHECKING:
    import pandas

NOT_IN_TABLE = ("format", "versions", "private_files", "problem_keys")


def _flat(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _flat(member, f"{key}.{name}" if key else name)
    else:
        yield key, value


@dataclass(repr=False)
class Point:
    settings: dict[str, Any]  # the swept keys, as they were written
    folder: Path
    summary: dict[str, Any]

    def load(self, *, state: bool = True) -> Result:
        result = load_run(self.folder, state=state)
        result.label = ", ".join(f"{key} = {value}" for key, value in self.settings.items())
        return result


@dataclass(repr=False)
class Sweep:
    folder: Path
    axes: dict[str, list[Any]]
    points: list[Point]  # the finished ones
    missing: int

    def rows(self) -> list[dict[str, Any]]:
        """For each point: the swept keys, its steps and the rest of its summary."""
        rows = []
        for point in self.points:
            swept = {
                key.strip(): value
                for keys, value in point.settings.items()
                for key in keys.split(",")
            }
            summary = {k: v for k, v in point.summary.items() if k not in (*NOT_IN_TABLE, "steps")}
            rest = dict(_flat(summary)) | point.summary["steps"]
            where = {"folder": point.folder.relative_to(self.folder).as_posix()}
            rows.append(swept | {k: v for k, v in rest.items() if k not in swept} | where)
        return rows

    def to_csv(self) -> str:
        rows = self.rows()
        names = list(dict.fromkeys(name for row in rows for name in row))
        return files.to_csv([names, *([row.get(name) for name in names] for row in rows)])

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.rows())

    def __repr__(self) -> str:
        diverged = sum(point.summary["status"] == "diverged" for point in self.points)
        failed = sum(p.summary["checks"]["convergence"]["state"] == "failed" for p in self.points)
        missed = f"{failed - diverged:,} missed the tolerance, " * (failed > diverged)
        return (
            f"{counted(len(self.points), 'point')} in {self.folder / 'sweep.csv'}; {missed}"
            f"{diverged:,} diverged, {self.missing:,} missing."
        )


def save_index(
    folder: Path, axes: Mapping[str, list[Any]], points: list[tuple[dict[str, Any], str]]
) -> None:
    listed = [{"settings": settings, "name": name} for settings, name in points]
    files.write_text(
        folder / "sweep.json",
        files.to_json({"format": files.FORMAT, "axes": axes, "points": listed}),
    )


def load_sweep(folder: Path) -> Sweep:
    if holds_run(folder):
        raise InputError(f"{folder} holds a single run; read it with load")
    index = files.read_json(folder / "sweep.json")
    with files.reading(folder / "sweep.json"):
        listed = [
            (point["settings"], folder / "points" / Path(point["name"]).name)
            for point in index["points"]
        ]
        points = [
            Point(s, path, files.read_json(path / "summary.json"))
            for s, path in listed
            if holds_run(path)
        ]
        return Sweep(folder, index["axes"], points, len(listed) - len(points))
