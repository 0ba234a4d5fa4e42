"""The lines of one g2o file, and what an edge's numbers mean."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.cells import to_float
from dtsa_mpi.inputs.text import quoted, read_text

VERTEX_TAGS = {2: "VERTEX_SE2", 3: "VERTEX_SE3:QUAT"}
EDGE_TAGS = {2: "EDGE_SE2", 3: "EDGE_SE3:QUAT"}
# tag: (dimension, keys, numbers)
_LAYOUTS = {
    VERTEX_TAGS[2]: (2, 1, 3),
    VERTEX_TAGS[3]: (3, 1, 7),
    EDGE_TAGS[2]: (2, 2, 9),
    EDGE_TAGS[3]: (3, 2, 28),
}
_LARGEST = 1e100  # Beyond this, the squares in a cost overflow.


class Record(NamedTuple):
    """A vertex (one key) or an edge (two)."""

    dimension: int
    keys: tuple[int, ...]
    numbers: tuple[float, ...]
    text: str
    path: Path
    line: int

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {cause}")


def read_records(path: Path) -> list[Record]:
    records = []
    for line, text in enumerate(read_text(path).split("\n"), 1):
        words = text.partition("#")[0].split()
        if words and words[0] != "FIX":
            try:
                records.append(Record(*_parse(words), " ".join(words), path, line))
            except InputError as error:
                raise InputError(f"{path}, line {line}: {error}") from None
    return records


def _parse(words: list[str]) -> tuple[int, tuple[int, ...], tuple[float, ...]]:
    tag, *fields = words
    if tag not in _LAYOUTS:
        raise InputError(
            f"{quoted(tag)} is not one of {', '.join(_LAYOUTS)}; "
            "remove the line, or start it with # if it is a remark"
        )
    dimension, key_count, number_count = _LAYOUTS[tag]
    if len(fields) != key_count + number_count:
        raise InputError(
            f"{tag} takes {key_count + number_count} values and this has {len(fields)}; "
            "complete or remove the line"
        )
    for word in fields[:key_count]:
        if not (word.isdecimal() and len(word) <= 20 and int(word) < 2**64):
            raise InputError(f"the key {quoted(word)} must be a whole number from 0 to 2^64 − 1")
    keys = tuple(map(int, fields[:key_count]))
    if len(set(keys)) < key_count:
        raise InputError(f"this edge joins pose {keys[0]} to itself; remove it")
    numbers = tuple(map(to_float, fields[key_count:]))
    for word, number in zip(fields[key_count:], numbers, strict=True):
        if math.isnan(number) or abs(number) > _LARGEST or "," in word:
            raise InputError(f"{quoted(word)} is not a usable number; write it as 1234.5")
    return dimension, keys, numbers


def measurements(edges: list[Record]) -> tuple[Floats, Floats, Floats, Floats]:
    """Rotations, translations, and the isotropic weights kappa and tau of Rosen et al."""
    d = edges[0].dimension
    numbers = np.array([edge.numbers for edge in edges])
    size = 3 * (d - 1)
    row, column = np.triu_indices(size)
    information = np.empty((len(edges), size, size))
    information[:, row, column] = information[:, column, row] = numbers[:, -len(row) :]
    tau = d / _trace_of_inverse(information[:, :d, :d], edges)
    spread = _trace_of_inverse(information[:, d:, d:], edges)
    if d == 2:
        cos, sin = np.cos(numbers[:, 2]), np.sin(numbers[:, 2])
        rotations = np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)
        return rotations, numbers[:, :2].copy(), information[:, 2, 2].copy(), tau
    from scipy.spatial.transform import Rotation

    unit = abs(np.linalg.norm(numbers[:, 3:7], axis=1) - 1) < 0.02
    _require(unit, edges, "the quaternion's length is not 1; give x y z qx qy qz qw")
    rotations = Rotation.from_quat(numbers[:, 3:7]).as_matrix()
    return rotations, numbers[:, :3].copy(), 3 / (2 * spread), tau


def _trace_of_inverse(blocks: Floats, edges: list[Record]) -> Floats:
    eigenvalues = np.linalg.eigvalsh(blocks)
    _require(
        eigenvalues[:, 0] > 1 / _LARGEST,
        edges,
        "the information matrix is not positive definite; give its upper triangle, row by row",
    )
    traces: Floats = (1 / eigenvalues).sum(axis=1)
    return traces


def _require(holds: Array, edges: list[Record], cause: str) -> None:
    if not holds.all():
        raise edges[int(np.argmin(holds))].refusal(cause)
