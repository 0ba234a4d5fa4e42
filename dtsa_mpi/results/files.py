"""Writing files so that a crash leaves the old one or the new one, and reading them back."""

import csv
import io
import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from dtsa_mpi.arrays import Array
from dtsa_mpi.errors import InputError, RunError

FORMAT = 2


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(
            f"cannot write {path}: {error.strerror or error}. What was saved before is whole; "
            "free some space or mend the folder, then continue"
        ) from None


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Gives a draft to write, which then takes the place of `path` in one step."""
    draft = path.with_name(f".draft-{path.name}")
    with writing(path):
        try:
            yield draft
            if durable:
                sync(draft)
            draft.replace(path)
            if durable:
                sync(path.parent)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: Path, text: str, durable: bool = True) -> None:
    with replacing(path, durable) as draft:
        draft.write_text(text, encoding="utf-8")


def write_arrays(path: Path, arrays: Mapping[str, Array], durable: bool = True) -> None:
    with replacing(path, durable) as draft:
        np.savez(draft, allow_pickle=False, **arrays)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path} is missing; is {path.parent} the folder of a run?") from None
    except Exception as error:
        raise InputError(
            f"{path} is damaged ({type(error).__name__}: {error}); restore it from a copy"
        ) from None


def remove(path: Path) -> None:
    with writing(path):
        path.unlink(missing_ok=True)


def read_arrays(path: Path) -> dict[str, Array]:
    with reading(path), np.load(path, allow_pickle=False) as archive:
        return dict(archive)


def require_format(path: Path, version: int) -> None:
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this version of dtsa_mpi reads up to format "
            f"{FORMAT}; upgrade dtsa_mpi"
        )


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        content: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        require_format(path, content["format"])
        return content


def plain(value: Any) -> Any:
    """As strict JSON holds it: Python's own types, and null for what is not finite."""
    if type(value) in (str, int):
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [plain(member) for member in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(value: Any) -> str:
    return json.dumps(plain(value), indent=2) + "\n"


def _cell(value: Any) -> Any:
    # A spreadsheet would run text that starts like a formula.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + value
    return value


def to_csv(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def columns_to_csv(columns: Mapping[str, Array]) -> str:
    cells = (map(str, column.tolist()) for column in columns.values())  # Numbers need no quotes.
    return to_csv([columns]) + "".join(",".join(row) + "\n" for row in zip(*cells, strict=True))


def read_columns(path: Path) -> dict[str, Array]:
    with reading(path):
        # A killed run may have left half a line.
        lines = path.read_text(encoding="utf-8").split("\n")[:-1]
        names, *rows = csv.reader(lines)
        cells = np.array(rows, str).reshape(len(rows), len(names))
        counted = ("k", "messages_W", "messages_V", "bytes_W", "bytes_V")
        return {
            n: cells[:, i].astype(np.int64 if n in counted else float) for i, n in enumerate(names)
        }
