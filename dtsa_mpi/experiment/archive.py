"""Writes an experiment into a folder, with a copy of everything that it reads."""

import filecmp
import hashlib
import json
import logging
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
import tomli_w

from dtsa_mpi.errors import InputError
from dtsa_mpi.experiment.model import Experiment
from dtsa_mpi.experiment.network import Graph, Links
from dtsa_mpi.problems.private import is_private
from dtsa_mpi.section import Section, read

INLINE_NUMBERS = 64
# These may differ between the invocations of one run.
ADJUSTABLE = {
    "iterations",
    "time_limit_seconds",
    "checkpoint_seconds",
    "stall_seconds",
    "tolerance",
}


def _entries(section: Section) -> Iterator[tuple[str, Any]]:
    """Every setting in force. A graph lists only its own link keys, so [links] still applies."""
    for name, value in section:
        inherited = isinstance(section, Graph) and name in Links.model_fields
        if inherited and name not in section.model_fields_set:
            continue
        if value is not None and not callable(value) and name not in ("sweep", "sweep_steps"):
            yield name, value


def _store(value: Any, key: str, folder: Path, copies: dict[Any, Path]) -> Any:
    if isinstance(value, Section):
        return {n: _store(v, f"{key}.{n}".lstrip("."), folder, copies) for n, v in _entries(value)}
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
        copies[source] = _copy(value, folder / "inputs" / key)
    return os.path.relpath(copies[source], folder)


def _copy(value: Any, copy: Path) -> Path:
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
        (copy := copy / "graph.json").write_text(_node_link(value), encoding="utf-8")
    return copy


def _all_but_g2o(_: str, names: list[str]) -> list[str]:
    return [name for name in names if not name.lower().endswith(".g2o")]


def _node_link(graph: Any) -> str:
    import networkx

    data = networkx.node_link_data(networkx.relabel_nodes(graph, str), edges="edges")
    return json.dumps(
        data, skipkeys=True, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v)
    )


def archive(experiment: Experiment, folder: Path, copies: dict[Any, Path] | None = None) -> str:
    """Copy the inputs into `folder`, and return the TOML that refers to them from there.

    `copies` remembers them, so that the points of a sweep share theirs.
    """
    tables = _store(experiment, "", folder, {} if copies is None else copies)
    if experiment.steps.alpha0 is None:
        del tables["steps"]
    return tomli_w.dumps(tables)


def _flat(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, Section):
        for name, member in _entries(value):
            yield from _flat(member, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list | tuple):
        for index, member in enumerate(value):
            yield from _flat(member, f"{key}.{index}")
    else:
        yield key, value


class Digests:
    """Names settings by their content, reading each file once."""

    def __init__(self) -> None:
        self._files: dict[Path, str] = {}

    def of(self, settings: Any) -> str:
        digest = hashlib.sha256()
        for key, value in _flat(settings):
            digest.update(f"{key}={self._content(value)};".encode())
        return digest.hexdigest()

    def _content(self, value: Any) -> str:
        if isinstance(value, Path):
            if value not in self._files:
                paths = sorted(value.iterdir()) if value.is_dir() else [value]
                self._files[value] = _hash(
                    *(p.read_bytes() for p in paths if p.is_file() and os.access(p, os.R_OK))
                )
            return self._files[value]
        if isinstance(value, np.ndarray):
            return f"{value.shape}{_hash(value.tobytes())}"
        if hasattr(value, "tocsr"):
            matrix = value.tocsr()
            return self.of([matrix.data, matrix.indices, matrix.indptr])
        return _node_link(value) if hasattr(value, "adjacency") else repr(value)


def _hash(*contents: bytes) -> str:
    return hashlib.sha256(b"".join(contents)).hexdigest()


def require_same(asked: Experiment, stored: Experiment, folder: Path) -> None:
    """Refuse to continue a folder under settings other than those that it was begun with."""
    new, old = dict(_flat(asked)), dict(_flat(stored))
    resolved = {key for key in old if key in ("agents", "W.graph", "W.weights") and key not in new}
    if asked.steps.alpha0 is None:
        resolved |= {key for key in old if key.startswith("steps.")}
    for key in sorted((new.keys() | old.keys()) - ADJUSTABLE - resolved):
        now, then = new.get(key), old.get(key)
        if isinstance(then, Path) and isinstance(now, Path) and not is_private(then):
            if now.is_file() and then.is_file() and not filecmp.cmp(now, then, shallow=False):
                logging.getLogger("dtsa_mpi").warning(
                    "%s has changed since the run began; continuing with the folder's copy.", now
                )
            continue
        if isinstance(then, Path) and isinstance(now, np.ndarray):
            then = read(then)
        elif isinstance(then, Path) and not isinstance(now, str | float | Path | None):
            continue  # A graph object, which was stored as a file.
        if not np.array_equal(np.asarray(now), np.asarray(then)):
            raise InputError(
                f"{folder} was begun with another value of {key}; use `dtsa resume` to continue "
                "it as it was, or another --out for the new settings"
            )
