"""Whether an experiment is the one that a folder was begun with."""

import filecmp
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from dtsa_mpi.errors import InputError
from dtsa_mpi.experiment.archive import copy_input
from dtsa_mpi.experiment.content import flat
from dtsa_mpi.experiment.model import Experiment
from dtsa_mpi.inputs.text import notice
from dtsa_mpi.problems.private import is_private

# These may differ between the invocations of one run.
ADJUSTABLE = {
    "iterations",
    "time_limit_seconds",
    "checkpoint_seconds",
    "stall_seconds",
    "tolerance",
}
FILLED_IN = {"W.graph": "ring", "W.weights": "metropolis"}


def _is_copy_of(now: Any, copy: Path) -> bool:
    if isinstance(now, Path):
        same = not (now.is_file() and copy.is_file()) or filecmp.cmp(now, copy, shallow=False)
        if not same and now.name == copy.name:
            notice("%s has changed since the run began; continuing with the folder's copy.", now)
        return now.name == copy.name or (same and now.is_file())
    if isinstance(now, str | float | None):
        return False
    with tempfile.TemporaryDirectory() as scratch:
        return filecmp.cmp(copy_input(now, Path(scratch)), copy, shallow=False)


def _agrees(key: str, now: Any, then: Any) -> bool:
    if key in ADJUSTABLE or callable(now):
        return True
    if now is None and (key == "agents" or (isinstance(then, str) and then == FILLED_IN.get(key))):
        return True
    if isinstance(then, Path) and not is_private(then):
        return _is_copy_of(now, then)
    return np.array_equal(np.asarray(now), np.asarray(then))


def continued(asked: Experiment, stored: Experiment, folder: Path) -> Experiment:
    """`stored`, with what `asked` may change. Any other difference is refused."""
    if asked.steps.alpha0 is None:
        asked = asked.changed(steps=stored.steps)
    new, old = dict(flat(asked)), dict(flat(stored))
    for key in sorted(new.keys() | old.keys()):
        if not _agrees(key, new.get(key), old.get(key)):
            raise InputError(
                f"{folder} was begun with another value of {key}; use `dtsa resume` to continue "
                "it as it was, or another --out for the new settings"
            )
    # The user's own code is in no folder.
    code = {name: value for name, value in asked.problem if callable(value)}
    changed = ADJUSTABLE - ({"iterations"} - asked.model_fields_set)
    adjusted = {name: getattr(asked, name) for name in changed}
    return stored.changed(problem=stored.problem.changed(**code), **adjusted)
