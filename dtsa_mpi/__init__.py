"""Distributed two-time-scale stochastic approximation over MPI."""

import importlib
from typing import TYPE_CHECKING, Any

from dtsa_mpi.errors import InputError, RunError

if TYPE_CHECKING:
    from dtsa_mpi.api import (
        describe_graph,
        doctor,
        load,
        load_sweep,
        predict,
        report,
        resume,
        run,
        sweep,
    )
    from dtsa_mpi.experiment import Experiment
    from dtsa_mpi.results.result import Result

__all__ = [
    "Experiment",
    "InputError",
    "Result",
    "RunError",
    "describe_graph",
    "doctor",
    "load",
    "load_sweep",
    "predict",
    "report",
    "resume",
    "run",
    "sweep",
]


def __getattr__(name: str) -> Any:
    # Late, because most ranks need none of what these import.
    if name in __all__:
        return getattr(importlib.import_module("dtsa_mpi.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
