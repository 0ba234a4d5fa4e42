"""`checkpoint.npz`: a run's whole state, with no trace of how it was spread over ranks."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dtsa_mpi.arrays import Array
from dtsa_mpi.results import files

GROUPS = ("agents", "central", "observer")


class Checkpoint(NamedTuple):
    k: int
    seconds: float
    history: list[dict[str, float]]  # the rows on the grid
    identity: dict[str, Any]  # what must be the same for the state to make sense
    agents: dict[str, Array]
    central: dict[str, Array]
    observer: dict[str, Array]

    def save(self, path: Path) -> None:
        index = {"format": files.FORMAT, **{name: getattr(self, name) for name in self._fields[:4]}}
        arrays = {
            f"{group}/{name}": array
            for group in GROUPS
            for name, array in getattr(self, group).items()
        }
        files.write_arrays(
            path, {"index": np.frombuffer(json.dumps(index).encode(), np.uint8), **arrays}
        )

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        arrays = files.read_arrays(path)
        with files.reading(path):
            index = json.loads(arrays.pop("index").tobytes())
            files.require_format(path, index.pop("format"))
            groups: dict[str, Any] = {group: {} for group in GROUPS}
            for key, array in arrays.items():
                group, _, name = key.partition("/")
                groups[group][name] = array
            return cls(**index, **groups)
