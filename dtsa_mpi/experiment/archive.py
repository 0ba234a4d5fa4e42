"""Writes an experiment into a folder, with a copy of everything that it reads."""

import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import tomli_w

from dtsa_mpi.experiment.content import Digests, entries, node_link
from dtsa_mpi.experiment.model import Experiment
from dtsa_mpi.problems.private import is_private
from dtsa_mpi.section import Section

INLINE_NUMBERS = 64


def _store(value: Any, key: str, folder: Path, copies: dict[Any, Path]) -> Any:
    if isinstance(value, Section):
        return {
            n: _store(v, f"{key}.{n}".lstrip("."), folder, copies)
            for n, v in entries(value)
            if not callable(v)
        }
    if isinstance(value, list | tuple):
        return [
            _store(member, f"{key}.{index}", folder, copies) for index, member in enumerate(value)
        ]
    if isinstance(value, str | int | float):
        return value
    if is_private(value):
        return str(value)
    if isinstance(value, np.ndarray) and value.size <= INLINE_NUMBERS:
        return value.tolist()
    source = value if isinstance(value, Path) else Digests().of(value)
    if source not in copies:
        copies[source] = copy_input(value, folder / "inputs" / key)
    return os.path.relpath(copies[source], folder)


def copy_input(value: Any, copy: Path) -> Path:
    copy.mkdir(parents=True, exist_ok=True)
    if isinstance(value, Path):
        copy /= value.name
        if value.is_dir():
            shutil.copytree(
                value, copy, ignore=_all_but_g2o, copy_function=shutil.copyfile, dirs_exist_ok=True
            )
        else:
            shutil.copyfile(value, copy)
    elif isinstance(value, np.ndarray):
        np.save(copy := copy / "array.npy", value)
    elif hasattr(value, "tocsr"):
        scipy.sparse.save_npz(copy := copy / "matrix.npz", value.tocsr())
    else:
        (copy := copy / "graph.json").write_text(node_link(value), encoding="utf-8")
    return copy


def _all_but_g2o(_: str, names: list[str]) -> list[str]:
    return [name for name in names if not name.lower().endswith(".g2o")]


def archive(experiment: Experiment, folder: Path, copies: dict[Any, Path] | None = None) -> str:
    """Copy the inputs into `folder`, and return the TOML that refers to them from there.

    `copies` remembers them, so that the points of a sweep share theirs.
    """
    tables = _store(experiment, "", folder, {} if copies is None else copies)
    if experiment.steps.alpha0 is None:
        del tables["steps"]
    return tomli_w.dumps(tables)
