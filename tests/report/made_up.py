"""Results whose curves are known formulas, so that no engine is needed."""

from itertools import product
from pathlib import Path

import numpy as np

from dtsa_mpi.graphs import build_network, spectrum
from dtsa_mpi.results.networks import Topology
from dtsa_mpi.results.record import History
from dtsa_mpi.results.result import Result
from dtsa_mpi.results.sweep import Point, Sweep

K = np.array([0, 1, 2, 5, 10, 100, 1000])
DECAY = 1 / (K + 1.0)
RING = build_network("ring:4")


def result(scale=1.0, *, label="run", network=RING, columns=(), rows=None, **summary):
    """A run that has no checks yet. mse_x is scale / (k + 1), and mse_y twice that."""
    history = {
        "k": K,
        "mse_x": scale * DECAY,
        "mse_y": 2 * scale * DECAY,
        "consensus_x": scale * DECAY**2 * (K > 0),
        "consensus_y": scale * DECAY**3 * (K > 0),
        "bytes_W": 30 * K,
        "bytes_V": 10 * K,
        "seconds": K / 100,
        **dict(columns),
    }
    opening = {
        "status": "running",
        "problem": "random",
        "method": "paper",
        **dict.fromkeys(("ranks", "trials", "every_W", "every_V"), 1),
        "agents": network.agents,
        "iterations": 1000,
        "sigma_W": 0.5,
        "sigma_V": 0.5,
        "steps": {"alpha0": 1, "beta0": 1, "offset": 0, "alpha_decay": 0.6, "beta_decay": 1},
        "reproducible": True,
        "loop_seconds": 10.0,
        "versions": {"dtsa_mpi": "0"},
    }
    topology = Topology([network], spectrum([network]))
    history = History({name: column[:rows] for name, column in history.items()})
    return Result(opening | summary, history, {}, {"W": topology, "V": topology}, label=label)


def sweep(axes, make):
    """`make` takes a point's values and gives its result, or None if it has not run."""
    made = [(values, make(*values)) for values in product(*axes.values())]
    done = [(dict(zip(axes, values, strict=True)), run) for values, run in made if run]
    points = [Point(settings, Path("point"), run.summary) for settings, run in done]
    return Sweep(Path("study"), axes, points, len(made) - len(done)), [run for _, run in done]


def legends(figure):
    boxes = [*figure.legends, *(axes.get_legend() for axes in figure.axes)]
    return [text.get_text() for box in boxes if box for text in box.get_texts()]


def drawn(axes, label=None):
    """The finite points of each line with that label, or of each run's own line."""
    lines = [
        line.get_xydata()
        for line in axes.lines
        if (line.get_label() == label if label else line.get_label().startswith("_"))
    ]
    return [points[np.isfinite(points).all(1)] for points in lines]
