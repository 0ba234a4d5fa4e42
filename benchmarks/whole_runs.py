"""Whole commands: start-up, a million agents, sweeps and checkpoints."""

import json
import os
import sys
import tempfile
from itertools import count
from pathlib import Path
from typing import Any

import tomli_w

import dtsa_mpi
from benchmarks.timing import (
    DTSA,
    Timer,
    baseline,
    execute,
    medians,
    ours,
    row,
    stopwatch,
    table,
    timed,
)
from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.planning.plan import make_plan
from dtsa_mpi.running.driver import Driver

SCRATCH = tempfile.TemporaryDirectory()
_numbers = count()
PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def new_folder() -> Path:
    return Path(SCRATCH.name, str(next(_numbers)))


def command(*words: Any, ranks: int = 0) -> Timer:
    return stopwatch(lambda: execute([*DTSA, *words, "--out", new_folder()], ranks))


def start() -> None:
    command("run", "-n", 1, "--set", "iterations=1")()
    table("Whole process, warm", "Seconds", "Over Python's own start")
    python = [sys.executable, "-c"]
    mine, floor = medians(
        stopwatch(lambda: execute([*DTSA, "--help"])),
        stopwatch(lambda: execute([*python, "import numpy"])),
    )
    row("dtsa --help", mine, mine / floor)
    short = ["run", "--set", "iterations=1000"]
    for ranks in (2, 8, 32):
        imports = stopwatch(
            lambda ranks=ranks: execute([*python, "import numpy, mpi4py.MPI"], ranks)
        )
        launched, own, floor = medians(
            command(*short, ranks=ranks), command(*short, "-n", ranks), imports
        )
        row(f"1,000 steps, mpiexec -n {ranks} dtsa run", launched, launched / floor)
        row(f"1,000 steps, dtsa run -n {ranks}", own, own / floor)
    table("Against the plain script in total time", "Ahead from step")
    for ranks in (2, 8):
        script = stopwatch(
            lambda ranks=ranks: execute(
                [sys.executable, "-m", "benchmarks.baselines.ring", "plain", 1000], ranks
            )
        )
        mine, theirs, step, their_step = medians(
            command(*short, ranks=ranks),
            script,
            ours(ranks),
            baseline("ring", "plain", ranks=ranks),
        )
        row(f"{ranks} ranks", 1000 + (mine - theirs) / (their_step - step))
    os.environ["DTSA_CACHE_DIR"] = str(new_folder())
    table("First run of an install", "Seconds")
    row("Perfect links", command(*short, "-n", 2)())
    row("Then with loss", command(*short, "-n", 2, "--set", "links.loss=0.1")())
    del os.environ["DTSA_CACHE_DIR"]


def million() -> None:
    table("One step, -n 1, folder written", "Seconds", "GB")
    for family in ("ring:{}", "random-regular:{},degree=4"):
        for graph in map(family.format, (10**5, 3 * 10**5, 10**6)):
            words = [
                "run",
                "-n",
                1,
                "--set",
                "iterations=1",
                "--set",
                f"W.graph={graph}",
                "--out",
                new_folder(),
            ]
            output, seconds = timed(execute, [sys.executable, "-c", PEAK_MEMORY, *DTSA, *words])
            row(graph, seconds, int(output.split()[-1]) / 1e6)


def sweep() -> None:
    table(
        "100 points, -n 2",
        "Seconds",
        "Summed loops",
        "One start",
        "Beyond the start, over loops / 2",
    )
    command("run", "-n", 1, "--set", "iterations=1")()  # Compiles, if need be.
    axes = {"seed": list(range(10)), "V.every": [1, 2, 4, 5, 8, 10, 20, 25, 40, 50]}
    for iterations in (10_000, 100_000):
        experiment = new_folder().with_suffix(".toml")
        experiment.write_text(
            tomli_w.dumps({"iterations": iterations, "agents": 16, "sweep": axes})
        )
        out = new_folder()
        whole = stopwatch(
            lambda e=experiment, out=out: execute([*DTSA, "sweep", e, "-n", 2, "--out", out])
        )()
        loops = sum(
            json.loads(path.read_text())["loop_seconds"]
            for path in out.glob("points/*/summary.json")
        )
        (begin,) = medians(command("run", "-n", 2, "--set", "iterations=1"))
        row(f"{iterations:,} steps each", whole, loops, begin, (whole - begin) / (loops / 2))


def checkpoints() -> None:
    table("Checkpoint", "MB", "Seconds", "% of the default interval")
    rough = {"loss": 0.1, "delay": [0, 20], "compress": "quantize:4"}
    for agents, links in ((16, {}), (10**6, {}), (10**4, rough)):
        experiment, folder = dtsa_mpi.Experiment(agents=agents, links=links), new_folder()
        folder.mkdir()
        driver = Driver(make_plan(experiment, Crew()), Crew())
        driver.begin()
        (seconds,) = medians(stopwatch(lambda driver=driver, folder=folder: driver.save(folder)))
        row(
            f"{agents:,} agents{', loss, delay and 4 bits' * bool(links)}",
            (folder / "checkpoint.npz").stat().st_size / 1e6,
            seconds,
            100 * seconds / experiment.checkpoint_seconds,
        )
