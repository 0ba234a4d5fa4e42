"""The planner's larger jobs, each on its own: reading files, building graphs and predicting."""

import multiprocessing
import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import dtsa_mpi
from benchmarks.timing import row, table, timed
from benchmarks.whole_runs import new_folder
from dtsa_mpi.graphs import build_network, partition, spectrum
from dtsa_mpi.inputs.g2o import read_g2o
from dtsa_mpi.inputs.matrices import read_array
from dtsa_mpi.inputs.tables import read_table

PREDICTIONS = [
    ({"graph": "ring:16"}, {"graph": "ring:16"}),
    ({"graph": "ring:16"}, {"graph": "star:16", "every": 5}),
    ({"graph": "ring:64,directed=true"}, {"graph": "ring:64"}),
    ({"graph": "ring:1024"}, {"graph": "ring:1024"}),
]


def _apart(function: Callable[..., list[Any]], *arguments: Any) -> list[Any]:
    """In a fresh process, whose peak memory is this call's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def _peak_bytes() -> float:
    return 1024.0 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _reading(read: Callable[[Path], object], path: Path) -> list[Any]:
    before = psutil.Process().memory_info().rss
    return [timed(read, path)[1], (_peak_bytes() - before) / 1e6]


def _read_columns(path: Path) -> object:
    columns = read_table(path)
    return [columns.numbers(name) for name in columns.names]


def _write_links(path: Path, rows: int) -> None:
    ends = np.random.default_rng(0).integers(0, rows // 4, rows)
    np.savetxt(path, np.column_stack([np.arange(rows) % (rows // 4), ends]), "%d")


def _write_columns(path: Path, rows: int) -> None:
    values = np.random.default_rng(0).normal(size=(rows, 4))
    np.savetxt(path, values, "%.6f", ",", header="a,b,c,d", comments="")


def _write_poses(path: Path, rows: int) -> None:
    poses, moves = np.arange(rows), np.random.default_rng(0).normal(size=(rows, 3))
    record = "EDGE_SE2 %d %d %.6f %.6f %.6f 1 0 0 1 0 1"
    np.savetxt(path, np.column_stack([poses, poses + 1, moves]), record)


def files() -> None:
    table("File", "Rows", "Seconds", "MB", "Ten times the rows: seconds", "MB")
    for label, suffix, rows, write, read in (
        ("Edge list of random links", ".edges", 100_000, _write_links, build_network),
        ("Matrix of four columns", ".csv", 50_000, _write_columns, read_array),
        ("Table of four columns", ".csv", 50_000, _write_columns, _read_columns),
        ("2-D g2o", ".g2o", 20_000, _write_poses, read_g2o),
    ):
        cells = []
        for count in (rows, 10 * rows):
            write(path := new_folder().with_suffix(suffix), count)
            cells += _apart(_reading, read, path)
        row(label, f"{rows:,}", *cells)


def _planning(graph: str) -> list[Any]:
    with threadpool_limits(1):
        network, built = timed(build_network, graph)
        solved, peak = timed(spectrum, [network])[1], _peak_bytes() / 1e9
        owner, placed = timed(partition, network.weights.sign(), 8)
    first, second = network.weights.nonzero()
    cut = (owner[first] != owner[second]).sum() / (first != second).sum()
    return [built, solved, peak, placed, 100 * cut]


def graphs() -> None:
    table("Graph", "Building, s", "σ, s", "Peak GB", "Placing on 8 ranks, s", "Links cut, %")
    for graph in ("ring:1000000", "torus:1000x1000", "random-regular:1000000"):
        row(graph, *_apart(_planning, graph))


def predictions() -> None:
    table("W", "V", "V.every", "Seconds")
    for W, V in PREDICTIONS:
        experiment = dtsa_mpi.Experiment(iterations=10**8, W=W, V=V)
        with threadpool_limits(1):
            _, seconds = timed(dtsa_mpi.predict, experiment)
        row(W["graph"], V["graph"], V.get("every", 1), seconds)
