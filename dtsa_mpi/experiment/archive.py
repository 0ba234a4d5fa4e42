"""Writes an experiment into a folder, with a copy of everything that it reads."""

import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import tomli_w

from dtsa_mpi.errors import InputError
from dtsa_mpi.experiment.content import Digests, entries, files_read, node_link
from dtsa_mpi.experiment.model import Experiment
from dtsa_mpi.problems.private import is_private
from dtsa_mpi.section import Section

INLINE_NUMBERS = 64


def _store(value: Any, key: str, table: Any, folder: Path, copies: dict[Any, Path]) -> Any:
    if isinstance(value, Section | dict):
        members, table = (
            (value.items(), table) if isinstance(value, dict) else (entries(value), value)
        )
        return {
            str(n): _store(v, f"{key}.{n}".lstrip("."), table, folder, copies)
            for n, v in members
            if not (v is None or callable(v))
        }
    if isinstance(value, list | tuple):
        return [_store(v, f"{key}.{index}", table, folder, copies) for index, v in enumerate(value)]
    if isinstance(value, str | int | float):
        return value
    if is_private(value):
        return str(value)
    if isinstance(value, np.ndarray | np.generic) and value.size <= INLINE_NUMBERS:
        return value.tolist()
    source = value if isinstance(value, Path) else Digests().of(value)
    if source not in copies:
        copies[source] = copy_input(value, folder / "inputs" / key, table)
    return os.path.relpath(copies[source], folder)


def copy_input(value: Any, copy: Path, table: Any = None) -> Path:
    copy.mkdir(parents=True, exist_ok=True)
    if isinstance(value, Path):
        copy /= os.path.basename(os.path.normpath(value))  # Never "..".
        if copy.is_dir() and not value.resolve().is_relative_to(copy.resolve()):
            shutil.rmtree(copy)  # Of a start that failed, when the folder may have held more.
        for file in files_read(value, table):
            (target := copy / file.relative_to(value)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    elif isinstance(value, np.ndarray):
        np.save(copy := copy / "array.npy", value)
    elif hasattr(value, "tocsr"):
        scipy.sparse.save_npz(copy := copy / "matrix.npz", value.tocsr())
    elif hasattr(value, "adjacency"):
        (copy := copy / "graph.json").write_text(node_link(value), encoding="utf-8")
    else:
        raise InputError(
            f"{copy.name} is a {type(value).__name__}, which a run's folder cannot hold; use "
            "numbers, text, arrays and files, or lists and dicts of them"
        )
    return copy


def archive(experiment: Experiment, folder: Path, copies: dict[Any, Path] | None = None) -> str:
    """Copy the inputs into `folder`, and return the TOML that refers to them from there.

    `copies` remembers them, so that the points of a sweep share theirs.
    """
    experiment = experiment.changed(problem=experiment.problem.resolved())
    tables = _store(experiment, "", None, folder, {} if copies is None else copies)
    if experiment.steps.alpha0 is None:
        del tables["steps"]
    return tomli_w.dumps(tables)
