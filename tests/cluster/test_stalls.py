"""A rank that stops answering ends the job; one that is slow does not."""

import sys
import time

import pytest
from cluster.jobs import (
    ENDLESS,
    assert_resumes,
    dtsa,
    is_stepping,
    saved_step,
    slow,
    summary,
    write_experiment,
)
from helpers import mpiexec

pytestmark = pytest.mark.multirank
STALL = 2
WHILE_SAVING = 5  # Ranks also wait for rank 0 to force checkpoints to a busy disk.


@pytest.mark.parametrize(
    ("starter", "frozen"), [("dtsa", 2), pytest.param("mpiexec", 0, marks=slow)]
)
def test_a_frozen_rank_is_named(start, tmp_path, out, starter, frozen):
    experiment = write_experiment(tmp_path, stall_seconds=WHILE_SAVING, checkpoint_seconds=0.2)
    job = start(dtsa(starter, 3, "run", experiment, "--out", out))
    job.until(lambda: saved_step(out))
    job.rank(frozen).suspend()
    assert job.finish() == 3, job.log
    assert f"dtsa: rank {frozen} stopped answering for {WHILE_SAVING} s (" in job.log
    assert job.log.count("stopped answering") == 1
    assert "rank 1 waited for" in job.log
    assert "raise stall_seconds" in job.log
    assert_resumes(out)


@slow
def test_a_rank_that_freezes_in_the_last_checkpoint_is_named(start, out):
    script = f"""
import os, signal, dtsa_mpi
from mpi4py import MPI
from dtsa_mpi.engine.worker import Worker
if MPI.COMM_WORLD.rank == 1:
    Worker.state = lambda *_: os.kill(os.getpid(), signal.SIGSTOP)
settings = {ENDLESS | {"iterations": 50, "stall_seconds": STALL}}
dtsa_mpi.run(dtsa_mpi.Experiment(**settings), out={str(out)!r})
"""
    job = start([*mpiexec(3), sys.executable, "-c", script])
    assert job.finish() == 3, job.log
    assert f"rank 1 stopped answering for {STALL} s (rank 0 waited for rank 1; rank 2" in job.log


@slow
def test_rank_zero_answers_the_roll_call_while_it_waits_for_a_second_rank(start):
    # Rank 3 gives up first, 1 s after rank 0 has begun to wait afresh for rank 2.
    script = """
import time, dtsa_mpi
def factory(agent, trial, rng):
    def drift(k, x, y):
        time.sleep({1: 9, 2: 99}.get(agent, 0) * (k == 5))
        return x, y
    return drift
problem, steps = dict(factory=factory, fast=1, slow=1), dict(alpha0=0.1, beta0=0.1)
dtsa_mpi.run(dtsa_mpi.Experiment(stall_seconds=10, problem=problem, steps=steps))
"""
    job = start([*mpiexec(4), sys.executable, "-c", script])
    assert job.finish() == 3, job.log
    assert "rank 2 stopped answering" in job.log


@slow
@pytest.mark.parametrize("aborting", [0, 1])
def test_an_aborted_job_always_gives_its_status_and_goes_no_further(start, aborting):
    # Left to the order in which the ranks die, a third of such jobs give that of SIGKILL.
    script = f"""
import time
from mpi4py import MPI
from dtsa_mpi.engine.courier import Courier
courier = Courier(MPI.COMM_WORLD)
if courier.rank == {aborting}:
    courier.abort("on purpose")
    print("went on", flush=True)
elif courier.rank == 2:
    time.sleep(99)
courier.receive({aborting})
"""
    jobs = [start([*mpiexec(4), sys.executable, "-c", script]) for _ in range(6)]
    assert [(job.finish(), "went on" in job.output) for job in jobs] == [(3, False)] * 6


def test_a_slow_rank_is_waited_for(start, tmp_path, out):
    stragglers = {"agents": [5], "seconds": 0.25}
    experiment = write_experiment(
        tmp_path, iterations=14, stall_seconds=STALL, stragglers=stragglers
    )
    job = start(dtsa("mpiexec", 2, "run", experiment, "--out", out))
    assert job.finish() == 0, job.log
    assert summary(out)["loop_seconds"] > STALL + 1


@slow
def test_a_job_that_a_scheduler_suspends_goes_on(start, tmp_path, out):
    experiment = write_experiment(tmp_path, stall_seconds=WHILE_SAVING, checkpoint_seconds=0.2)
    job = start(dtsa("mpiexec", 2, "run", experiment, "--out", out))
    job.until(lambda: is_stepping(out))
    ranks = [job.rank(0), job.rank(1)]
    for rank in ranks:
        rank.suspend()
        time.sleep(0.1)  # The other is left waiting for it.
    time.sleep(WHILE_SAVING + 2)
    for rank in reversed(ranks):
        rank.resume()
        time.sleep(0.1)
    for _ in range(2):
        saved = saved_step(out)
        job.until(lambda saved=saved: saved_step(out) > saved)
