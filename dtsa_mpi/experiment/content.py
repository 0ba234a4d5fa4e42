"""An experiment's settings one by one, and digests of what they hold."""

import hashlib
import inspect
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from dtsa_mpi.experiment.network import Graph, Links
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


def flat(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, Section):
        for name, member in entries(value):
            yield from flat(member, f"{key}.{name}".lstrip("."))
    elif isinstance(value, list | tuple):
        for index, member in enumerate(value):
            yield from flat(member, f"{key}.{index}")
    else:
        yield key, value


class Digests:
    """Names settings by their content, reading each file once."""

    def __init__(self) -> None:
        self._files: dict[Path, str] = {}

    def of(self, settings: Any) -> str:
        digest = hashlib.sha256()
        for key, value in flat(settings):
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
        if callable(value):
            # A function that can be imported is pickled by name, so its file counts too.
            source = getattr(inspect.getmodule(value), "__file__", None)
            return _hash(cloudpickle.dumps(value)) + (self._content(Path(source)) if source else "")
        return node_link(value) if hasattr(value, "adjacency") else repr(value)


def _hash(*contents: bytes) -> str:
    return hashlib.sha256(b"".join(contents)).hexdigest()
