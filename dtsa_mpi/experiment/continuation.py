"""Whether an experiment is the one that a folder was begun with."""

import filecmp
import os
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from dtsa_mpi.errors import InputError
from dtsa_mpi.experiment.archive import copy_input
from dtsa_mpi.experiment.content import digest_files, files_read, flat
from dtsa_mpi.experiment.model import Experiment
from dtsa_mpi.graphs import DEFAULT_FAMILY, DEFAULT_RULE
from dtsa_mpi.inputs import matrices
from dtsa_mpi.problems import ProblemSettings
from dtsa_mpi.problems.private import PLACEHOLDER, is_private

# These may differ between the invocations of one run.
ADJUSTABLE = {
    "iterations",
    "time_limit_seconds",
    "checkpoint_seconds",
    "stall_seconds",
    "tolerance",
}
FILLED_IN = {"W.graph": DEFAULT_FAMILY, "W.weights": DEFAULT_RULE}


def origin(folder: Path, problem: ProblemSettings) -> dict[str, str]:
    """What must not change in a run's folder, from its files alone, so that releases agree."""
    tables = tomllib.loads((folder / "experiment.toml").read_text(encoding="utf-8"))
    fixed = {name: value for name, value in tables.items() if name not in ADJUSTABLE}
    found = {k.lstrip("."): str(v) for k, v in flat(fixed) if PLACEHOLDER not in str(v)}
    copies = (value for value in found.values() if value.startswith("inputs/"))
    return found | {copy: digest_files(folder / copy, problem) for copy in copies}


def _is_copy_of(now: Any, copy: Path, problem: ProblemSettings) -> bool:
    if isinstance(now, Path):
        ours, theirs = files_read(now, problem), files_read(copy, problem)
        return len(ours) == len(theirs) and all(
            a.is_file() and b.is_file() and filecmp.cmp(a, b, shallow=False)
            for a, b in zip(ours, theirs, strict=True)
        )
    if not hasattr(now, "adjacency"):
        return False
    with tempfile.TemporaryDirectory() as scratch:
        return filecmp.cmp(copy_input(now, Path(scratch)), copy, shallow=False)


def _has_values_of(now: Any, then: Any) -> bool:
    """Whether a dense or sparse array is the stored one, however that was stored."""
    if isinstance(then, Path) and then.suffix in matrices.FORMATS and not is_private(then):
        then = matrices.read_labelled(then).values
    if np.shape(now) != np.shape(then):
        return False
    if issparse(now) or issparse(then):
        return not (csr_array(now, dtype=float) - csr_array(then, dtype=float)).count_nonzero()
    return np.array_equal(now, then)


def _agrees(key: str, now: Any, then: Any, problem: ProblemSettings) -> bool:
    if key in ADJUSTABLE or callable(now) or (is_private(now) and is_private(then)):
        return True
    if now is None and (key == "agents" or (isinstance(then, str) and then == FILLED_IN.get(key))):
        return True
    if isinstance(now, np.ndarray) or issparse(now):
        return _has_values_of(now, then)
    if isinstance(then, Path) and not is_private(then):
        return _is_copy_of(now, then, problem)
    return np.array_equal(np.asarray(now), np.asarray(then))


def _file_hint(value: Any) -> str:
    if not isinstance(value, Path) or is_private(value):
        return ""
    return f": {value} {'differs from its copy' if os.path.exists(value) else 'does not exist'}"


def continued(
    asked: Experiment, stored: Experiment, folder: Path, automatic: bool | None = None
) -> Experiment:
    """`stored`, with what `asked` may change. Any other difference is refused.

    `automatic` is whether the stored steps were chosen for the user, if that is known.
    """
    if asked.steps.alpha0 is None and automatic is not False:
        asked = asked.changed(steps=stored.steps)
    new, old = (dict(flat(e.changed(problem=e.problem.resolved()))) for e in (asked, stored))
    for key in sorted(new.keys() | old.keys()):
        if not _agrees(key, new.get(key), old.get(key), asked.problem):
            raise InputError(
                f"{folder} was begun with another value of {key}{_file_hint(new.get(key))}; use "
                "`dtsa resume` to continue it as it was, or another --out for the new settings"
            )
    # The user's own code is in no folder, nor are private files, which go by their hashes.
    outside = {name: v for name, v in asked.problem if callable(v) or is_private(v)}
    changed = ADJUSTABLE - ({"iterations"} - asked.model_fields_set)
    adjusted = {name: getattr(asked, name) for name in changed}
    return stored.changed(problem=stored.problem.changed(**outside), **adjusted)
