"""launch/pbs.sh with real ranks. There is no PBS: qsub only records how it was called."""

import os
import sys
from pathlib import Path

import pytest
from cluster.jobs import assert_unbroken, saved_step, slow, write_experiment
from helpers import ROOT

import dtsa_mpi

pytestmark = [pytest.mark.multirank, slow]
SCRIPT = ROOT / "launch" / "pbs.sh"


def test_the_script_submits_itself_until_the_run_ends(start, tmp_path, out):
    (tmp_path / "qsub").write_text('#!/bin/sh\necho "$@" >> submitted\n')
    (tmp_path / "qsub").chmod(0o755)
    (tmp_path / "nodes").write_text("localhost\nlocalhost\n")
    variables = {
        "PATH": f"{tmp_path}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PBS_O_WORKDIR": tmp_path,
        "PBS_NODEFILE": tmp_path / "nodes",
        "EXPERIMENT": write_experiment(tmp_path),
        "OUT": out,
    }
    once = [f"-v EXPERIMENT,OUT,LIMIT {SCRIPT.resolve()}"]
    job = start([SCRIPT], variables | {"LIMIT": "0.5"})
    assert job.finish() == 0, job.log
    assert (tmp_path / "submitted").read_text().splitlines() == once

    experiment = write_experiment(tmp_path, iterations=saved_step(out) + 100)
    job = start([SCRIPT], variables)
    assert job.finish() == 0, job.log
    assert (tmp_path / "submitted").read_text().splitlines() == once
    result = dtsa_mpi.load(out)
    assert (result.summary["status"], result.summary["ranks"]) == ("done", 2)
    assert_unbroken(result, dtsa_mpi.Experiment.from_file(experiment))
