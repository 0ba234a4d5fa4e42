"""Every feature at every size, through the command and through the Python API."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import dtsa_mpi
from benchmarks.cases import FEATURES, SIZES, Settings, Size, saved
from benchmarks.timing import DATA, DTSA, ROOT, execute, row, table, timed
from benchmarks.whole_runs import new_folder

POSE_GRAPHS = [ROOT / "launch/experiments/loops.g2o", DATA / "pose-graphs/parking-garage.g2o"]
HEADINGS = "Command, s", "API, s", "ns an agent-step"


def _time_run(label: str, settings: Settings, ranks: int) -> None:
    """A problem with the user's own code has no command."""
    experiment, out = dtsa_mpi.Experiment(**settings), new_folder()
    result, api = timed(dtsa_mpi.run, experiment, ranks=ranks, out=out / "api")
    summary = result.summary
    command: float | str = ""
    if not experiment.problem.user_code():
        words = [*DTSA, "run", saved(settings), "-n", ranks, "--out", out / "command"]
        command = timed(execute, words)[1]
    shutil.rmtree(out)
    steps = summary["iterations"] * summary["agents"] * summary["trials"]
    row(label, command, api, summary["loop_seconds"] / steps * 1e9)


def _compile() -> None:
    size = SIZES[0]._replace(iterations=1)
    for feature in FEATURES.values():
        dtsa_mpi.run(dtsa_mpi.Experiment(**size.settings | feature(size)))
    dtsa_mpi.run(dtsa_mpi.Experiment(iterations=1, problem={"g2o": POSE_GRAPHS[0]}))


def features() -> None:
    _compile()
    for size in SIZES:
        table(size, *HEADINGS)
        for name, feature in FEATURES.items():
            _time_run(name, size.settings | feature(size), size.ranks)
    table("Pose graph of 8 robots", *HEADINGS)
    for g2o in filter(Path.exists, POSE_GRAPHS):
        for ranks in (1, 2, 8):
            _time_run(f"{g2o.name}, -n {ranks}", {"problem": {"g2o": str(g2o), "robots": 8}}, ranks)


def _tools(size: Size) -> dict[str, tuple[list[Any], Callable[[], object]]]:
    path, done = saved(size.settings | {"sweep": {"V.every": [1, 2, 5, 10]}}), new_folder()
    graph, steps, ranks = f"{size.graph}:{size.agents}", size.iterations, size.ranks
    dtsa_mpi.run(dtsa_mpi.Experiment(**size.settings), out=done)
    return {
        "sweep": (
            ["sweep", path, "-n", ranks, "--out", new_folder()],
            partial(dtsa_mpi.sweep, path, out=new_folder(), ranks=ranks),
        ),
        "predict": (["predict", path], partial(dtsa_mpi.predict, path)),
        "predict --asymptotic": (
            ["predict", path, "--asymptotic"],
            partial(dtsa_mpi.predict, path, asymptotic=True),
        ),
        "report": (["report", done], partial(dtsa_mpi.report, done)),
        "resume": (
            ["resume", done, "-n", ranks, "--iterations", 3 * steps],
            partial(dtsa_mpi.resume, done, iterations=2 * steps, ranks=ranks),
        ),
        "graph": (["graph", graph], partial(dtsa_mpi.describe_graph, graph)),
    }


def tools() -> None:
    for size in SIZES:
        table(size, *HEADINGS[:2])
        for name, (words, function) in _tools(size).items():
            try:
                _, api = timed(function)
            except dtsa_mpi.InputError as refusal:
                row(name, "", f"refused: {refusal}")
            else:
                row(name, timed(execute, [*DTSA, *words])[1], api)
