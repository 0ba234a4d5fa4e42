"""Brings a folder of an earlier format up to date, before its run continues."""

import csv
import tomllib
from pathlib import Path

import tomli_w

from dtsa_mpi.inputs.tables import Table, read_table
from dtsa_mpi.problems.gtd.sources import numbered_columns
from dtsa_mpi.results import files


def _number_features_by_place(log: Table) -> None:
    """In format 1, y follows the order of the columns and not their numbers."""
    placed = [name for name in log.names if name.startswith("phi")]
    if placed == (numbered := numbered_columns(log, "phi")):
        return
    pairs = list(zip(placed, numbered, strict=True))
    renamed = {prefix + old: prefix + new for old, new in pairs for prefix in ("", "next_")}
    header, cells = [renamed.get(name, name) for name in log.names], log.sheet.cells
    with files.replacing(log.sheet.path) as draft, draft.open("w", encoding="utf-8") as file:
        csv.writer(file, delimiter=";").writerows([header, *cells[:, [*log.columns.values()]]])


def migrate(folder: Path, version: int) -> None:
    """It may be repeated, since the summary takes the new format only later."""
    if version > 1:
        return
    settings = folder / "experiment.toml"
    with files.reading(settings):
        tables = tomllib.loads(settings.read_text(encoding="utf-8"))
        problem = tables["problem"]
    if "transitions" in problem:
        # In format 1 a log's column `state` alone decided where its features came from.
        log = read_table(folder / problem["transitions"])
        if "state" not in log.names:
            problem.pop("features", None)
            _number_features_by_place(log)
        elif numbered_columns(log, "phi"):
            problem.setdefault("features", "tabular")
        files.write_text(settings, tomli_w.dumps(tables))
