"""An experiment's settings one by one, and digests of what they hold."""

import hashlib
import inspect
import io
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from dtsa_mpi.experiment.network import Graph, Links
from dtsa_mpi.problems import ProblemSettings
from dtsa_mpi.results.folder import LOCK
from dtsa_mpi.section import Section


def entries(section: Section) -> Iterator[tuple[str, Any]]:
    """Every setting in force. A graph lists only its own link keys, so [links] still applies."""
    for name, value in section:
        inherited = isinstance(section, Graph) and name in Links.model_fields
        if inherited and name not in section.model_fields_set:
            continue
        if value is not None and name not in ("sweep", "sweep_steps"):
            yield name, value


def node_link(graph: Any) -> str:
    import networkx

    data = networkx.node_link_data(networkx.relabel_nodes(graph, str), edges="edges")
    return json.dumps(
        data, skipkeys=True, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v)
    )


def _leaves(value: Any, key: str, table: Any) -> Iterator[tuple[str, Any, Any]]:
    """Each value, with its dotted key and the table that holds it."""
    if isinstance(value, Section):
        for name, member in entries(value):
            yield from _leaves(member, f"{key}.{name}".lstrip("."), value)
    # A graph's empty list says something: it overrides that of [links].
    elif isinstance(value, list | tuple | dict) and (value or not isinstance(table, Graph)):
        for part, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(member, f"{key}.{part}", table)
    else:
        yield key, value, table


def flat(value: Any) -> Iterator[tuple[str, Any]]:
    return ((key, leaf) for key, leaf, _ in _leaves(value, "", None))


def files_read(path: Path, table: Any) -> list[Path]:
    """The file, or those of the folder, that a setting of `table` names. Runs are no input."""
    if not (path.is_dir() and isinstance(table, ProblemSettings)):
        return [path]
    found = sorted(table.files_in(path))
    runs = {file.parent for file in found if file.name == LOCK} - {path}
    return [file for file in found if runs.isdisjoint(file.parents)]


def digest_files(path: Path, table: Any) -> str:
    paths = files_read(path, table)
    return _hash(*(p.read_bytes() for p in paths if p.is_file() and os.access(p, os.R_OK)))


def _code(function: Any) -> tuple[bytes, set[Path]]:
    """Its pickle. What can be imported is in that only by name, so also the files of those."""
    pickled, sources = io.BytesIO(), set()

    class Noting(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, part: Any) -> None:
            module = inspect.getmodule(part) if callable(part) or inspect.ismodule(part) else None
            if source := getattr(module, "__file__", None):
                sources.add(Path(source))

    Noting(pickled).dump(function)
    return pickled.getvalue(), sources


class Digests:
    """Names settings by their content, reading each file once."""

    def __init__(self) -> None:
        self._files: dict[Path, str] = {}

    def of(self, settings: Any) -> str:
        leaves = _leaves(settings, "", None)
        return _hash("".join(f"{k}={self._content(v, table)};" for k, v, table in leaves).encode())

    def _content(self, value: Any, table: Any = None) -> str:
        if isinstance(value, Path):
            if value not in self._files:
                self._files[value] = digest_files(value, table)
            return self._files[value]
        if isinstance(value, np.ndarray):
            return f"{value.shape}{_hash(value.tobytes())}"
        if hasattr(value, "tocsr"):
            matrix = value.tocsr()
            return self.of([matrix.data, matrix.indices, matrix.indptr])
        if callable(value):
            pickled, sources = _code(value)
            return _hash(pickled) + "".join(sorted(map(self._content, sources)))
        return node_link(value) if hasattr(value, "adjacency") else repr(value)


def _hash(*contents: bytes) -> str:
    return hashlib.sha256(b"".join(contents)).hexdigest()
