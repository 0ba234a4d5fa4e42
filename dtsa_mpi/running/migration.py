"""Brings a folder of an earlier format up to date, before its run continues."""

import tomllib
from pathlib import Path

import tomli_w

from dtsa_mpi.inputs.tables import read_table
from dtsa_mpi.results import files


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
        if "state" in read_table(folder / problem["transitions"]).names:
            problem.setdefault("features", "tabular")
        else:
            problem.pop("features", None)
        files.write_text(settings, tomli_w.dumps(tables))
