"""Each problem, link effect and method, at sizes that span the range of agents, d and trials."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import tomli_w

from benchmarks.whole_runs import new_folder

Settings = dict[str, Any]


class Size(NamedTuple):
    graph: str
    agents: int
    d: int
    trials: int
    ranks: int
    iterations: int

    def __str__(self) -> str:
        return f"{self.graph}:{self.agents}, {self.d:,}, {self.trials:,}, -n {self.ranks}"

    @property
    def settings(self) -> Settings:
        return {
            "agents": self.agents,
            "trials": self.trials,
            "iterations": self.iterations,
            "problem": {"dimension": self.d},
            "W": {"graph": self.graph},
        }


SIZES = [
    Size("ring", 2, 1, 1, ranks=2, iterations=100_000),
    Size("ring", 5, 3, 4096, ranks=1, iterations=200),
    Size("ring", 7, 1024, 1, ranks=2, iterations=500),
    Size("random-regular", 700, 9, 3, ranks=8, iterations=500),
    Size("star", 20_000, 5, 1, ranks=2, iterations=200),
    Size("random-regular", 10**6, 1, 1, ranks=2, iterations=10),
]
EFFECTS = {
    "loss": {"loss": 0.2},
    "bursts": {"loss": 0.2, "burst": 5},
    "failing links": {"failure": 0.2},
    "delay": {"delay": [0, 6]},
    "outage": {"outages": [{"start": 2, "stop": 8, "agent": 1}]},
    "lag": {"lag": 3},
    "latency": {"latency": 0.01, "bandwidth": 1e6},
    **{name: {"protocol": name, "loss": 0.2} for name in ("naive", "damped")},
    **{name: {"compress": name} for name in ("float32", "quantize:4", "stochastic-quantize:4")},
}


def saved(settings: Settings) -> Path:
    path = new_folder().with_suffix(".toml")
    path.write_text(tomli_w.dumps(settings))
    return path


def _own_matrices(size: Size) -> Settings:
    path, n = new_folder().with_suffix(".npy"), 2 * size.d
    np.save(path, np.eye(n) + np.random.default_rng(1).normal(0, 0.1 / n, (size.agents, n, n)))
    return {"problem": {"A": str(path), "b": [1] * n}}


def _gtd(size: Size, **keys: str) -> Settings:
    path, rng, states = new_folder().with_suffix(".npz"), np.random.default_rng(1), 2 * size.d + 3
    np.savez(
        path,
        P=rng.dirichlet(np.ones(states), states),
        rewards=rng.normal(size=(size.agents, states)),
        features=rng.normal(size=(states, size.d)),
        gamma=0.9,
    )
    return {"problem": {"mdp": str(path), **keys}}


def _least_squares(size: Size) -> Settings:
    """The intercept is one of the d unknowns, unless it would be the only one."""
    path, columns = new_folder().with_suffix(".csv"), max(2, size.d)
    values = np.random.default_rng(1).normal(size=(2 * size.agents + 4 * columns, columns))
    np.savetxt(
        path, values, "%.4f", ",", header=",".join(f"c{i}" for i in range(columns)), comments=""
    )
    return {"problem": {"table": str(path), "target": "c0"}}


def _pull(b: np.ndarray, k: int, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return x - y, y - b


def _custom(size: Size, drift: Callable[..., Any]) -> Settings:
    b = np.ones(size.d)
    problem = {"factory": lambda *_: partial(drift, b), "fast": size.d, "slow": size.d}
    return {"problem": problem, "steps": {"alpha0": 0.5, "beta0": 0.5}}


def _sparsified(size: Size, name: str) -> Settings:
    return {"links": {"compress": f"{name}:{max(1, size.d // 4)}"}}


# What each changes in a size's settings.
FEATURES: dict[str, Callable[[Size], Settings]] = {
    "random": lambda size: {},
    "gaussian": lambda size: {"problem": {"dimension": size.d, "noise": "gaussian"}},
    "accelerated": lambda size: {"method": "accelerated"},
    "graphs in turn": lambda size: {"W": {"graph": [size.graph, "ring"]}},
    "own A": _own_matrices,
    "gtd": _gtd,
    "independent gtd": partial(_gtd, sampling="independent", algorithm="tdc"),
    "least squares": _least_squares,
    "Numba drift": partial(_custom, drift=numba.njit(_pull)),
    "Python drift": partial(_custom, drift=_pull),
    **{name: lambda size, links=links: {"links": links} for name, links in EFFECTS.items()},
    **{name: partial(_sparsified, name=name) for name in ("top-k", "rand-k")},
}
