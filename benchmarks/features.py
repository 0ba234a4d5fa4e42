"""Every feature, small and large, through the command and through the Python API."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
import tomli_w

import dtsa_mpi
from benchmarks.timing import DATA, DTSA, ROOT, execute, row, stopwatch, table
from benchmarks.whole_runs import command, new_folder

EXAMPLES = ROOT / "launch" / "experiments"
SIZES = {
    "small": {"agents": 6, "iterations": 20_000},
    "large": {"agents": 700, "trials": 3, "iterations": 2000},
}
EFFECTS = {
    "bursts": {"loss": 0.2, "burst": 5},
    "failing links": {"failure": 0.2},
    "delay": {"delay": [0, 20]},
    "outage": {"outages": [{"start": 100, "stop": 900, "agent": 1}]},
    **{
        name: {"compress": name}
        for name in ("quantize:4", "stochastic-quantize:4", "top-k:2", "rand-k:2", "float32")
    },
    **{name: {"protocol": name, "loss": 0.2} for name in ("naive", "damped")},
    "lag": {"lag": 3},
    "latency": {"latency": 0.01, "bandwidth": 1e6},
}


def _saved(settings: dict[str, Any]) -> Path:
    path = new_folder().with_suffix(".toml")
    path.write_text(tomli_w.dumps(settings))
    return path


def _runs(agents: int) -> dict[str, dict[str, Any]]:
    rng, own, records = (
        np.random.default_rng(1),
        new_folder().with_suffix(".npy"),
        new_folder().with_suffix(".csv"),
    )
    np.save(own, np.eye(8) + 0.02 * rng.normal(size=(agents, 8, 8)))
    np.savetxt(
        records,
        rng.normal(size=(100 * agents, 9)),
        "%.5f",
        ",",
        header=",".join("abcdefghy"),
        comments="",
    )
    return {
        "random": {},
        "gaussian": {"problem": {"noise": "gaussian"}},
        "own A": {"problem": {"A": str(own), "b": [1] * 8}},
        "accelerated": {"method": "accelerated"},
        "graphs in turn": {"W": {"graph": ["ring", "star"]}},
        "gtd": {"problem": {"mdp": "boyan"}},
        "independent gtd": {"problem": {"mdp": "boyan", "sampling": "independent"}},
        "least squares": {"problem": {"table": str(records), "target": "y"}},
        **{name: {"links": links} for name, links in EFFECTS.items()},
    }


def _time_run(label: str, settings: dict[str, Any], ranks: int) -> None:
    path, summaries = _saved(settings), []
    experiment = dtsa_mpi.Experiment.from_file(path)
    dtsa_mpi.run(experiment.with_settings({"iterations": 1}))
    api = stopwatch(lambda: summaries.append(dtsa_mpi.run(experiment, ranks=ranks).summary))()
    steps = np.prod([summaries[0][key] for key in ("iterations", "agents", "trials")])
    row(
        label,
        ranks,
        command("run", path, "-n", ranks)(),
        api,
        summaries[0]["loop_seconds"] / steps * 1e9,
    )


def _pull(b: np.ndarray, k: int, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return x - y, y - b


def _custom() -> None:
    for label, function in (("Python drift", _pull), ("Numba drift", numba.njit(_pull))):
        problem = {"factory": lambda *_, f=function: partial(f, np.ones(4)), "fast": 4, "slow": 4}
        experiment = dtsa_mpi.Experiment(
            iterations=20_000, problem=problem, steps={"alpha0": 0.5, "beta0": 0.5}
        )
        dtsa_mpi.run(experiment.with_settings({"iterations": 1}))
        seconds = dtsa_mpi.run(experiment).summary["loop_seconds"]
        row(label, 1, "", seconds, seconds / 160_000 * 1e9)


def _tools(size: str, settings: dict[str, Any]) -> None:
    path, done = _saved(settings | {"sweep": {"V.every": [1, 2, 5, 10]}}), new_folder()
    experiment, steps = dtsa_mpi.Experiment.from_file(path), settings["iterations"]
    graph = f"small-world:{100 * settings['agents']}"
    dtsa_mpi.run(dtsa_mpi.Experiment(**settings), out=done)
    tools: dict[str, tuple[list[Any], Callable[[], object]]] = {
        "sweep": (
            ["sweep", path, "--out", new_folder()],
            lambda: dtsa_mpi.sweep(experiment, out=new_folder(), ranks="auto"),
        ),
        "predict": (["predict", path], lambda: dtsa_mpi.predict(experiment)),
        "report": (["report", done], lambda: dtsa_mpi.report(done)),
        "resume": (
            ["resume", done, "-n", 1, "--iterations", 2 * steps],
            lambda: dtsa_mpi.resume(done, iterations=3 * steps),
        ),
        "graph": (["graph", graph], lambda: dtsa_mpi.describe_graph(graph)),
    }
    for name, (words, function) in tools.items():
        row(
            f"{name}, {size}",
            "",
            stopwatch(partial(execute, [*DTSA, *words]))(),
            stopwatch(function)(),
            "",
        )


def features() -> None:
    table("Feature", "Ranks", "Command, s", "API, s", "ns an agent-step")
    for size, common in SIZES.items():
        for name, settings in _runs(common["agents"]).items():
            for ranks in (
                (1, 2, 8) if name == "random" and size == "large" else (1 + (size == "large"),)
            ):
                _time_run(f"{name}, {size}", common | settings, ranks)
        _tools(size, common)
    for g2o in filter(
        Path.exists, [EXAMPLES / "loops.g2o", DATA / "pose-graphs" / "parking-garage.g2o"]
    ):
        for ranks in (1, 2, 4):
            _time_run(g2o.name, {"problem": {"g2o": str(g2o)}}, ranks)
    _custom()
