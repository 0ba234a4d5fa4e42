"""Turns a run into its summary and its `Result`."""

import importlib.metadata
import platform
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from dtsa_mpi.inputs.text import notice
from dtsa_mpi.monitor import audit, checks, expectation
from dtsa_mpi.results import files
from dtsa_mpi.results.record import History
from dtsa_mpi.results.result import Result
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
        "steps": plan.steps_taken._asdict(),
        "automatic_steps": plan.automatic,
        "reproducible": not any(side.settings.lag for side in plan.sides),
        "loop_seconds": driver.seconds,
        "private_files": plan.problem.fingerprints,
        "problem_keys": list(plan.problem.columns(driver.observer.sample)),
        "versions": _versions() | {"mpi": driver.crew.library},
    }


def _optional(what: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The result is not saved yet, and no addition to it is worth the run."""
    try:
        return compute()
    except Exception as error:
        notice("The result lacks %s (%s: %s).", what, type(error).__name__, error)
        return {}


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
    x, y, predicted = state["x"], state["y"], History()

    def theory() -> dict[str, Any]:
        curves, reason = expectation.affordable_prediction(
            plan, history["k"], prediction_seconds, finished=driver.status == "done"
        )
        predicted.update(curves or {})
        return {"theory": expectation.compare(plan, history, curves, reason)}

    sound, opening = driver.status != "diverged", opening_summary(driver)
    findings = _optional("the problem's findings", lambda: problem.findings(x, y)) if sound else {}
    summary = {
        **opening,
        "problem_keys": [*opening["problem_keys"], *findings],
        **driver.last,
        **findings,
        "checks": checks.run_checks(plan, rows, driver.status),
        "links": {
            side.label: audit.link_statistics(side, observer.tallies[side.label])
            for side in plan.sides
            if not side.perfect
        },
        **_optional("the comparison with theory", theory),
    }
    state |= _optional("the problem's own arrays", lambda: problem.extra_state(x, y))
    return Result(files.plain(summary), history, state, plan.topologies, predicted or None)
