"""Measures rivals in turn, so that the machine's mood falls on all alike, and prints tables."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

import numpy as np

import dtsa_mpi
from dtsa_mpi.arrays import Floats
from dtsa_mpi.running.environment import ONE_THREAD
from dtsa_mpi.running.spawn import find_mpiexec, launch_environment

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
DTSA = [sys.executable, "-m", "dtsa_mpi"]
REPEATS = int(os.environ.get("REPEATS", 3))
SECONDS = 1.5  # of each timed loop
T = TypeVar("T")
Timer = Callable[[], float]


def medians(*timers: Timer, repeats: int = REPEATS) -> list[float]:
    rounds = [[timer() for timer in timers] for _ in range(repeats)]
    return [median(times) for times in zip(*rounds, strict=True)]


def execute(command: Sequence[Any], ranks: int = 0) -> str:
    """Without a launcher, libraries may use every core."""
    environment = launch_environment()
    environment["MPI4PY_RC_THREAD_LEVEL"] = "funneled"  # Rivals get the quick mode that we use.
    if not ranks:
        environment = {name: value for name, value in environment.items() if name not in ONE_THREAD}
    words = [find_mpiexec(), "-n", ranks, *command] if ranks else command
    done = subprocess.run(
        list(map(str, words)), cwd=ROOT, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def timed(function: Callable[..., T], *arguments: Any, **options: Any) -> tuple[T, float]:
    began = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - began


def stopwatch(action: Callable[[], object]) -> Timer:
    return lambda: timed(action)[1]


def baseline(name: str, *arguments: Any, ranks: int = 0) -> Timer:
    command = [sys.executable, "-m", f"benchmarks.baselines.{name}", *arguments]
    return lambda: float(execute(command, ranks).split()[-1])


def steps_for(seconds_a_step: Callable[[int], float]) -> int:
    """The length of a run that lasts about `SECONDS`."""
    steps = 20
    while (seconds := steps * seconds_a_step(steps)) < SECONDS / 2:
        steps = int(steps * min(100, SECONDS / seconds))
    return max(20, int(steps * SECONDS / seconds))


def ours(ranks: int, **settings: Any) -> Timer:
    """Seconds a step of a whole run from k = 0, monitor and history included."""

    def seconds_a_step(steps: int) -> float:
        experiment = dtsa_mpi.Experiment(**settings, iterations=steps)
        return float(dtsa_mpi.run(experiment, ranks=ranks).summary["loop_seconds"] / steps)

    return partial(seconds_a_step, steps_for(seconds_a_step))


def paired(*words: str, **settings: Any) -> dict[str, Floats]:
    """Seconds a step in each turn of `benchmarks.paired`."""
    command = [sys.executable, "-m", "benchmarks.paired", json.dumps(settings), *words]
    turns = json.loads(execute(command, 2).splitlines()[-1])
    return {name: np.array([turn[name] for turn in turns]) for name in turns[0]}


def row(*cells: Any) -> None:
    shown = (
        f"{float(f'{cell:.3g}'):,.10g}" if isinstance(cell, float) else str(cell) for cell in cells
    )
    print("|", " | ".join(shown), "|", flush=True)


def table(*headings: str) -> None:
    print()
    row(*headings)
    print("|---" * len(headings) + "|")
