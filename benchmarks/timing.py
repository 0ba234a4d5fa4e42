"""Measures rivals in turn, so that the machine's mood falls on all alike, and prints tables."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import dtsa_mpi
from dtsa_mpi.running.environment import ONE_THREAD
from dtsa_mpi.running.spawn import find_mpiexec, launch_environment

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
DTSA = [sys.executable, "-m", "dtsa_mpi"]
REPEATS = int(os.environ.get("REPEATS", 3))
SECONDS = 1.5  # of each timed loop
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


def stopwatch(action: Callable[[], object]) -> Timer:
    def timer() -> float:
        began = time.perf_counter()
        action()
        return time.perf_counter() - began

    return timer


def baseline(name: str, *arguments: Any, ranks: int = 0) -> Timer:
    command = [sys.executable, "-m", f"benchmarks.baselines.{name}", *arguments]
    return lambda: float(execute(command, ranks).split()[-1])


def ours(ranks: int, **settings: Any) -> Timer:
    """Seconds a step of a whole run from k = 0, monitor and history included."""

    def step(**length: float) -> dict[str, Any]:
        return dtsa_mpi.run(dtsa_mpi.Experiment(**settings, **length), ranks=ranks).summary

    trial = step(iterations=20)
    for _ in range(8):
        iterations = max(20, int(SECONDS * trial["iterations"] / trial["loop_seconds"]))
        if trial["loop_seconds"] > SECONDS / 2:
            break
        trial = step(iterations=min(iterations, 100 * trial["iterations"]))
    return lambda: step(iterations=iterations)["loop_seconds"] / iterations


def row(*cells: Any) -> None:
    shown = (
        f"{float(f'{cell:.3g}'):,.10g}" if isinstance(cell, float) else str(cell) for cell in cells
    )
    print("|", " | ".join(shown), "|", flush=True)


def table(*headings: str) -> None:
    print()
    row(*headings)
    print("|---" * len(headings) + "|")
