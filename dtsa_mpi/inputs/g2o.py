"""Pose graphs in the g2o format: one file, or a folder with one file a robot."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.g2o_records import VERTEX_TAGS, Record, measurements, read_records
from dtsa_mpi.inputs.text import notice


@dataclass(frozen=True, eq=False)
class PoseGraph:
    """Measurement m gives pose j[m] in the frame of pose i[m]."""

    dimension: int
    keys: Array  # (poses,) uint64, ascending
    i: Ints
    j: Ints
    rotations: Floats  # (measurements, d, d)
    translations: Floats  # (measurements, d)
    kappa: Floats
    tau: Floats
    robots: Ints | None  # (poses,), numbered from 0, where the input says who owns what
    edge_lines: tuple[str, ...]  # as read, with their full information matrices


def read_g2o(path: Path) -> PoseGraph:
    files = _read_folder(path) if os.path.isdir(path) else [read_records(path)]
    records = [record for file in files for record in file]
    edges = _merged_edges(files)
    if not edges:
        raise InputError(f"{path} holds no EDGE_SE2 or EDGE_SE3:QUAT measurements")
    dimension = records[0].dimension
    for record in records:
        if record.dimension != dimension:
            raise record.refusal(f"earlier lines are {dimension}-D and this is not; keep one kind")
    keys = np.unique(np.array([key for record in records for key in record.keys], np.uint64))
    i, j = np.searchsorted(keys, np.array([edge.keys for edge in edges], np.uint64).T)
    robots = _robots_by_letter(keys)
    if robots is None and len(files) > 1:
        robots = _robots_by_file(path, files, keys)
    _require_one_map(path, keys, i, j)
    lines = tuple(edge.text for edge in edges)
    return PoseGraph(dimension, keys, i, j, *measurements(edges), robots, lines)


def write_g2o(path: Path, graph: PoseGraph, rotations: Floats, translations: Floats) -> None:
    """Write the estimated poses as vertices, and then the edges as they were read."""
    if graph.dimension == 2:
        turns = np.arctan2(rotations[:, 1, 0], rotations[:, 0, 0])
    else:
        from scipy.spatial.transform import Rotation

        turns = Rotation.from_matrix(rotations).as_quat(canonical=True)
    poses = zip(graph.keys.tolist(), np.column_stack([translations, turns]).tolist(), strict=True)
    tag = VERTEX_TAGS[graph.dimension]
    vertices = [f"{tag} {key} {' '.join(map(repr, pose))}" for key, pose in poses]
    path.write_text("\n".join([*vertices, *graph.edge_lines, ""]), encoding="utf-8")


def g2o_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.[gG]2[oO]"), key=_natural_order)


def _read_folder(folder: Path) -> list[list[Record]]:
    paths = g2o_files(folder)
    if not paths:
        raise InputError(f"{folder} holds no .g2o files; put one there for each robot")
    files = [file for file in map(read_records, paths) if file]
    if len(files) > 2:
        # Datasets often ship the whole graph, under other keys, beside the robots' parts.
        whole = max(files, key=len)
        parts = [file for file in files if file is not whole]
        if _measured_values([whole]) == _measured_values(parts):
            notice("%s repeats the other files' measurements and was skipped", whole[0].path)
            return parts
    return files


def _natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)


def _measured_values(files: list[list[Record]]) -> Counter[tuple[float, ...]]:
    return Counter(edge.numbers for edge in _merged_edges(files))


def _merged_edges(files: list[list[Record]]) -> list[Record]:
    """An edge in two robots' files counts once; one repeated within a file counts each time."""
    merged: dict[object, Record] = {}
    for file in files:
        repeats: Counter[object] = Counter()
        for record in file:
            if len(record.keys) == 2:
                identity = record.keys, record.numbers
                repeats[identity] += 1
                merged.setdefault((identity, repeats[identity]), record)
    return list(merged.values())


def _robots_by_letter(keys: Array) -> Ints | None:
    """GTSAM's keys carry the robot's letter in their top byte."""
    letters, robots = np.unique(keys >> np.uint64(56), return_inverse=True)
    lettered = len(letters) > 1 and bytes(letters.tolist()).isalpha()
    return robots.astype(np.int64) if lettered else None


def _robots_by_file(folder: Path, files: list[list[Record]], keys: Array) -> Ints:
    """A robot owns its file's vertices or, with none, the poses of the edges that only it has."""
    copies = Counter(pair for file in files for pair in {record.keys for record in file})
    owners: dict[int, int] = {}
    for robot, file in enumerate(files):
        vertices = [record for record in file if len(record.keys) == 1]
        for record in vertices or [edge for edge in file if copies[edge.keys] == 1]:
            for key in record.keys:
                if owners.setdefault(key, robot) != robot:
                    raise record.refusal(
                        f"pose {key} also belongs to {files[owners[key]][0].path.name}; give "
                        "every pose its own key, and a VERTEX line in its robot's file alone"
                    )
    for key in keys.tolist():
        if key not in owners:
            raise InputError(f"{folder}: no robot owns pose {key}; give it a VERTEX line")
    robots = np.unique([owners[key] for key in keys.tolist()], return_inverse=True)[1]
    return robots.astype(np.int64)


def _require_one_map(path: Path, keys: Array, i: Ints, j: Ints) -> None:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    measured = coo_array((np.ones(len(i)), (i, j)), shape=(len(keys), len(keys)))
    count, piece = connected_components(measured, directed=False)
    if count > 1:
        raise InputError(
            f"{path} is in {count} pieces: no chain of measurements joins pose {keys[0]} to pose "
            f"{keys[np.argmax(piece != piece[0])]}; add an edge between them or remove a piece"
        )
