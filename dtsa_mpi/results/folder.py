"""A run's folder, as the one process that may write it sees it."""

import errno
import fcntl
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.text import notice
from dtsa_mpi.results import files
from dtsa_mpi.results.result import Result

LOCK = ".dtsa-lock"
OUR_NAMES = (
    *("experiment.toml", "summary.json", "history.csv", "state.npz", "networks.npz", "inputs"),
    *("checkpoint.npz", "prediction.csv", "sweep.csv", "sweep.json", "points"),
)


def holds_run(folder: Path) -> bool:
    """Whether a run has begun there. Only a sweep's point gets its summary when it has ended."""
    return (folder / "summary.json").exists()


def holds_sweep(folder: Path) -> bool:
    return (folder / "sweep.json").exists()


def read_summary(folder: Path) -> dict[str, Any]:
    if holds_sweep(folder):
        raise InputError(
            f"{folder} holds a sweep; continue it with `dtsa sweep`, or read it with load_sweep"
        )
    if (folder / LOCK).exists() and not holds_run(folder):
        raise InputError(
            f"the run in {folder} has not taken its first step, so there is nothing to resume; "
            "repeat the `dtsa run` command"
        )
    return files.read_json(folder / "summary.json")


@contextmanager
def locked(folder: Path, more_names: Iterable[str] = ()) -> Iterator[None]:
    """Make the folder ours. The system drops the lock however this process ends."""
    try:
        if not ((folder / LOCK).exists() or holds_run(folder) or holds_sweep(folder)):
            for name in filter(lambda name: (folder / name).exists(), [*OUR_NAMES, *more_names]):
                raise InputError(
                    f"writing to {folder} would overwrite its {name}; choose another --out"
                )
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / LOCK).open("a")
    except OSError as error:
        raise InputError(
            f"cannot write to {folder}: {error.strerror}; choose another folder"
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno in (errno.EAGAIN, errno.EACCES):
                raise InputError(
                    f"another process is writing {folder}; wait for it, or choose another --out"
                ) from None
            # Some cluster file systems are mounted without locks.
            notice("Cannot lock %s (%s); start only one run there.", folder, error.strerror)
        yield


def start_history(folder: Path, rows: list[dict[str, float]]) -> None:
    files.write_text(
        folder / "history.csv", files.to_csv([rows[0], *(row.values() for row in rows)])
    )


def append_row(folder: Path, row: Mapping[str, float]) -> None:
    path = folder / "history.csv"
    with files.writing(path), path.open("a", encoding="utf-8") as history:
        history.write(files.to_csv([row.values()]))


def save_result(folder: Path, result: Result, durable: bool = True) -> None:
    files.write_text(folder / "history.csv", files.columns_to_csv(result.history), durable)
    files.write_arrays(folder / "state.npz", result.state, durable)
    if result.prediction:
        files.write_text(
            folder / "prediction.csv", files.columns_to_csv(result.prediction), durable
        )
    files.write_text(folder / "summary.json", files.to_json(result.summary), durable)
