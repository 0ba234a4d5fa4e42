"""Turns a run into its summary and its `Result`."""

import importlib.metadata
import platform
from functools import cache
from typing import Any

import numpy as np

from dtsa_mpi.monitor import audit, checks, expectation
from dtsa_mpi.results import files
from dtsa_mpi.results.result import History, Result
from dtsa_mpi.running.driver import Driver


@cache
def _versions() -> dict[str, str]:
    packages = ("dtsa_mpi", "numpy", "scipy", "numba", "mpi4py", "networkx")
    return {"python": platform.python_version()} | {
        p: importlib.metadata.version(p) for p in packages
    }


def opening_summary(driver: Driver) -> dict[str, Any]:
    plan, experiment = driver.plan, driver.plan.experiment
    return {
        "format": files.FORMAT,
        "status": driver.status,
        "reason": driver.reason,
        "problem": experiment.problem.kind,
        "method": experiment.method,
        "agents": plan.problem.agents,
        "ranks": driver.crew.size,
        "iterations": driver.k,
        "trials": experiment.trials,
        **{f"sigma_{side.label}": side.topology.spectrum.sigma for side in plan.sides},
        "sigma_exact": all(side.topology.spectrum.exact for side in plan.sides),
        **{f"every_{side.label}": side.every for side in plan.sides},
        "steps": plan.steps._asdict(),
        "reproducible": not any(side.settings.lag for side in plan.sides),
        "loop_seconds": driver.seconds,
        "private_files": plan.problem.fingerprints,
        "versions": _versions() | {"mpi": driver.crew.library},
    }


@np.errstate(all="ignore")
def conclude(driver: Driver, prediction_seconds: float) -> Result:
    """The exact prediction is added if it takes no more than about `prediction_seconds`."""
    plan, problem, observer, rows = driver.plan, driver.plan.problem, driver.observer, driver.rows
    history = History({name: np.array([row[name] for row in rows]) for name in driver.last})
    solution = (
        np.full(problem.fast + problem.slow, np.nan)
        if problem.solution is None
        else problem.solution
    )
    state = {}
    for name, z in (
        ("{}", problem.reported(observer.iterates(driver.k))),
        ("central_{}", observer.central_iterate(driver.k)),
        ("{}_star", solution),
    ):
        state[name.format("x")], state[name.format("y")] = np.split(z, [problem.fast], axis=-1)
    if plan.names:
        state["names"] = np.array(plan.names)
    budget = prediction_seconds if driver.status == "done" else 0
    predicted, reason = expectation.affordable_prediction(plan, history["k"], budget)
    summary = {
        **opening_summary(driver),
        **driver.last,
        **(problem.findings(state["x"], state["y"]) if driver.status != "diverged" else {}),
        "checks": checks.run_checks(plan, rows, driver.status),
        "links": {
            side.label: audit.link_statistics(side, observer.tallies[side.label])
            for side in plan.sides
            if not side.perfect
        },
        "theory": expectation.compare(plan, history, predicted, reason),
    }
    state |= problem.extra_state(state["x"], state["y"])
    return Result(
        files.plain(summary),
        history,
        state,
        plan.topologies,
        History(predicted) if predicted else None,
    )
