"""launch/slurm.sbatch under a real slurmctld, with a slurmd on each of two hosts."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from cluster.hosts import HERE, OVER_TCP
from cluster.jobs import (
    assert_resumes,
    assert_unbroken,
    is_stepping,
    mpi_family,
    require_programs,
    saved_step,
    slow,
    summary,
    write_experiment,
)
from helpers import DTSA, ROOT

import dtsa_mpi

pytestmark = [pytest.mark.multirank, pytest.mark.timeout(400), slow]
SCRIPT = ROOT / "launch" / "slurm.sbatch"


class Slurm:
    def __init__(self, start, hosts, folder):
        self.start, self.hosts, self.folder = start, hosts, folder
        shutil.copy(HERE / "slurm.conf", folder)
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        self.variables = OVER_TCP | {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        }
        if mpi_family() == "Open MPI":
            self.variables["SLURM_MPI_TYPE"] = "pmix"
        hosts.shell(
            "mkdir -p /run/munge /run/slurm/{state,node0,node1}; cd /run/munge;"
            "mungekey --keyfile=key; munged --force --key-file=$PWD/key --socket=$PWD/socket "
            "--pid-file=$PWD/pid --log-file=$PWD/log --seed-file=$PWD/seed"
        )
        self.controller = self.job("slurmctld", "-D")
        for node in range(2):
            self.job("slurmd", "-D", host=node)
        self.until(lambda: self.ask("sinfo", "-hN", "-o", "%t").split() == ["idle", "idle"])

    def job(self, *command, host=0):
        return self.start(self.hosts.on(host, command, self.folder), self.variables)

    def ask(self, *command):
        job = self.job(*command)
        assert job.finish() == 0, job.log
        return job.output.strip()

    def until(self, condition):
        return self.controller.until(condition, pause=0.1)

    def submit(self, *arguments):
        return self.ask("sbatch", "--parsable", "--ntasks=3", "--output=log", SCRIPT, *arguments)

    def ending(self, number):
        """Its final state, and how often it was requeued."""
        pattern = r"(?s)JobState=(COMPLETED|FAILED|CANCELLED).*Restarts=(\d+)"
        found = self.until(lambda: re.search(pattern, self.ask("scontrol", "show", "job", number)))
        return found[1], int(found[2])

    @property
    def log(self):
        return (self.folder / "log").read_text()


@pytest.fixture
def slurm(start, hosts, tmp_path):
    require_programs("slurmctld", "slurmd", "sbatch", "munged")
    return Slurm(start, hosts, tmp_path)


def test_the_script_requeues_and_resumes(slurm, tmp_path, out):
    number = slurm.submit(write_experiment(tmp_path), out)
    slurm.until(lambda: is_stepping(out))
    # Held, so that the run can be given an end that it has not yet reached.
    slurm.ask("scontrol", "update", "partition=all", "state=down")
    # The end is now within the script's --signal time, which slurmctld notices in half a minute.
    slurm.ask("scontrol", "update", f"job={number}", "TimeLimit=2")
    slurm.until(lambda: slurm.ask("squeue", "-h", "-o", "%T") == "PENDING")
    assert summary(out)["status"] == "stopped"
    saved = saved_step(out)
    experiment = write_experiment(tmp_path, iterations=saved + 200)
    slurm.ask("scontrol", "update", f"job={number}", "TimeLimit=60")
    slurm.ask("scontrol", "update", "partition=all", "state=up")

    assert slurm.ending(number) == ("COMPLETED", 1), slurm.log
    assert "start 1: status stopped, exit 75" in slurm.log
    assert f"Continuing from step {saved:,}." in slurm.log
    assert "start 2: status done, exit 0" in slurm.log
    result = dtsa_mpi.load(out)
    assert (result.summary["ranks"], result.summary["iterations"]) == (3, saved + 200)
    assert_unbroken(result, dtsa_mpi.Experiment.from_file(experiment))
    assert slurm.hosts.packets_sent(1) > 200


def test_a_cancelled_job_saves_and_is_not_requeued(slurm, tmp_path, out):
    number = slurm.submit(write_experiment(tmp_path), out)
    slurm.until(lambda: is_stepping(out))
    slurm.ask("scancel", number)
    assert slurm.ending(number) == ("CANCELLED", 0), slurm.log
    assert summary(out)["status"] == "stopped", slurm.log
    assert_resumes(out)


def test_a_job_that_cannot_start_is_not_requeued_for_an_old_summary(slurm, tmp_path, out):
    experiment = write_experiment(tmp_path, time_limit_seconds=0.01)
    dtsa_mpi.run(dtsa_mpi.Experiment.from_file(experiment), out=out)
    number = slurm.submit(experiment, out, "--set", "seed=1")
    assert slurm.ending(number) == ("FAILED", 0), slurm.log
    assert "another value of seed" in slurm.log
    assert "status stopped, exit 2" in slurm.log


def test_srun_without_pmi_is_refused_before_anything_is_written(slurm, tmp_path, out):
    job = slurm.job(
        "srun", "--mpi=none", "-n", 3, *DTSA, "run", write_experiment(tmp_path), "--out", out
    )
    status = job.finish()
    assert not out.exists()
    # Open MPI 4 can be built to need no plugin, so it is left to try, and to give its own remedy.
    if "not built with SLURM's PMI support" in job.log:
        assert status != 0
        return
    assert status == 2, job.log
    assert job.log.count("srun started 3 processes, but each would be rank 0 of 1") == 1
    assert "`srun --mpi=pmi" in job.log
