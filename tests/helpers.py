"""What several test files share."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dtsa_mpi.running.spawn import find_mpiexec, launch_environment

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason="the public data is not beside the project"
)
DTSA = [sys.executable, "-m", "dtsa_mpi"]

A = np.array(
    [
        [1.0, 0.2, 0.0, 0.3, 0.1],
        [-0.1, 0.9, 0.1, 0.0, 0.2],
        [0.0, 0.2, 1.2, -0.2, 0.0],
        [0.2, 0.0, -0.3, 0.8, 0.1],
        [0.0, 0.1, 0.1, -0.1, 1.1],
    ]
)


def linear(agents, **keys):
    """A problem with three fast unknowns, two slow ones and unequal b."""
    b = np.random.default_rng(agents).normal(size=(agents, 5)) + 1
    return {"kind": "linear", "A": A, "b": b, "fast": 3, **keys}


def metropolis(graph):
    weights = np.zeros((len(graph), len(graph)))
    for i, j in graph.edges:
        weights[i, j] = weights[j, i] = 1 / (1 + max(graph.degree[i], graph.degree[j]))
    return weights + np.diag(1 - weights.sum(1))


def iterates(result):
    return np.concatenate([result.x, result.y], axis=-1)


def assert_same_bits(first, second):
    assert iterates(first).tobytes() == iterates(second).tobytes()


def mpiexec(ranks):
    return [find_mpiexec(), "-n", str(ranks)]


def execute(command, cwd=None, env=None, timeout=90):
    """Run a command to its end; on a time-out, end it and its ranks."""
    with subprocess.Popen(
        list(map(str, command)),
        cwd=cwd,
        env=launch_environment() | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(command, process.returncode, output, errors)
