"""Launchers that do not fit the MPI library, and `dtsa doctor`."""

import json
import os
import socket
import sys
from pathlib import Path

import pytest
from cluster.jobs import dtsa, mpi_family, require, slow, write_experiment
from helpers import DTSA, execute

from dtsa_mpi.running import environment

pytestmark = pytest.mark.multirank


@pytest.fixture
def foreign():
    """The launcher of the other family."""
    others = [os.environ.get("DTSA_FOREIGN_MPIEXEC", ""), "/usr/bin/mpiexec.openmpi"]
    found = [p for p in others if Path(p).is_file() and mpi_family(p) != mpi_family()]
    require(found, "no other MPI is installed; set DTSA_FOREIGN_MPIEXEC to its launcher")
    return found[0]


def assert_explained(job):
    assert job.finish() == 2, job.log
    assert job.log.count("each would be rank 0 of 1") == 1
    assert f"mpi4py loaded {mpi_family()}" in job.log
    assert "Use the library's own mpiexec" in job.log
    assert "Traceback" not in job.log


def test_a_foreign_launcher_is_refused_before_anything_is_written(start, tmp_path, out, foreign):
    assert_explained(
        start([foreign, "-n", 3, *DTSA, "run", write_experiment(tmp_path), "--out", out])
    )
    assert not out.exists()


def test_doctor_names_a_foreign_mpiexec_that_it_found(start, foreign):
    job = start([*DTSA, "doctor"], {"DTSA_MPIEXEC": foreign})
    assert_explained(job)
    assert foreign in job.log


@slow
def test_doctor_explains_the_foreign_launcher_that_started_it(start, foreign):
    assert_explained(start([foreign, "-n", 2, *DTSA, "doctor"]))


@slow
def test_python_is_refused_too(start, out, foreign):
    job = start([foreign, "-n", 2, sys.executable, "-c", "import dtsa_mpi as d; d.run(out='run')"])
    assert job.finish() != 0
    assert "each would be rank 0 of 1" in job.log
    assert not out.exists()


@slow
def test_mpi_is_not_even_started_under_a_foreign_launcher(start, foreign):
    script = """
from dtsa_mpi.running import environment
try:
    environment.inherited()
except environment.Mismatch:
    from mpi4py import MPI
    print(f"started: {MPI.Is_initialized()}", flush=True)
"""
    job = start([foreign, "-n", 2, sys.executable, "-c", script])
    job.finish()
    assert job.output.count("started: False") == 2


@pytest.mark.parametrize(("command", "ranks"), [([*DTSA, "doctor"], 2), (None, 3)])
def test_doctor_passes_a_message_round_real_ranks(command, ranks):
    done = execute([*(command or dtsa("mpiexec", ranks, "doctor")), "--json"])
    assert done.returncode == 0, done.stderr
    facts = json.loads(done.stdout)
    assert (facts["ranks"], facts["ring"]) == (ranks, "passed")
    assert facts["latency_microseconds"] > 0
    assert facts["mpi_library"].startswith(mpi_family())
    assert mpi_family() in facts["launcher"]
    assert facts["hosts"] == [socket.gethostname()]
    assert facts["cores"] == len(os.sched_getaffinity(0))
    assert facts["oversubscribed"] == (ranks > facts["cores"])


def test_doctor_claims_no_ring_on_one_rank():
    done = execute([*DTSA, "doctor", "-n", 1])
    assert done.returncode == 0
    assert "not tried" in done.stdout


def test_a_mistyped_command_is_reported_once(start):
    job = start(dtsa("mpiexec", 3, "run", "--rank-count"))
    assert job.finish() == 2
    assert job.log.count("unrecognized arguments") == 1


def test_a_rank_without_mpi_speaks_for_itself():
    variables = {"PMI_SIZE": "4", "PMI_RANK": "3", "MPI4PY_LIBMPI": "/no/such/libmpi.so"}
    done = execute([*DTSA, "doctor"], env=variables)
    assert done.returncode == 2
    assert f"no MPI library could be loaded on {socket.gethostname()}" in done.stderr


def test_an_interactive_slurm_shell_is_no_launcher(monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "8")
    monkeypatch.setenv("SLURM_PROCID", "0")
    assert environment.announced() == ("srun", 8, 0)
    monkeypatch.setenv("SLURM_PTY_PORT", "40000")
    assert environment.announced() is None
