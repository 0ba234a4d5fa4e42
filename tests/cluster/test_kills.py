"""`kill -9` at seeded moments. DTSA_KILLS says how many."""

import contextlib
import os
import random
import sys
import time
from pathlib import Path

import psutil
import pytest
from cluster.jobs import assert_resumes, dtsa, is_stepping, saved_step, write_experiment
from helpers import mpiexec

pytestmark = pytest.mark.multirank
RANKS = 3


def while_starting(job, out, chance):
    time.sleep(chance.uniform(0, 1))


def while_mpi_starts(job, out, chance):
    rank = job.until(lambda: job.rank(1))
    job.until(lambda: "libmpi" in Path(f"/proc/{rank.pid}/maps").read_text(), pause=1e-3)
    time.sleep(chance.uniform(0, 0.1))


def while_making_the_folder(job, out, chance):
    made = chance.choice([".dtsa-lock", "networks.npz", "experiment.toml", "history.csv"])
    job.until((out / made).exists, pause=1e-4)


def while_stepping(job, out, chance):
    job.until((out / "checkpoint.npz").exists)
    time.sleep(chance.uniform(0, 0.5))


def while_saving(job, out, chance):
    """Rank 0 is held with half a checkpoint written, until the blow falls."""
    job.until(lambda: is_stepping(out) and saved_step(out))
    writer, draft = job.rank(0), out / ".draft-checkpoint.npz"
    while True:
        job.until(draft.exists, pause=1e-4)
        writer.suspend()
        job.until(lambda: writer.status() == psutil.STATUS_STOPPED, pause=1e-3)
        if draft.exists():
            return writer.resume
        writer.resume()


MOMENTS = [while_saving, while_making_the_folder, while_stepping, while_starting, while_mpi_starts]
VICTIMS = {
    "rank_0": lambda job: job.rank(0),
    "dtsa": lambda job: job.process,
    "mpiexec": lambda job: job.launcher(),
    "rank_2": lambda job: job.rank(2),
    "the_parent_of_rank_1": lambda job: job.rank(1) and job.rank(1).parent(),
}
KILLS = [
    # Five kills try every moment and every victim, and twenty-five every pair.
    (seed, MOMENTS[seed % 5], list(VICTIMS)[(seed + seed // 5) % 5])
    for seed in range(int(os.environ.get("DTSA_KILLS", 5)))
]


@pytest.mark.parametrize(("seed", "moment", "victim"), KILLS)
def test_a_kill_leaves_no_process_and_a_folder_that_resumes(
    start, tmp_path, out, seed, moment, victim
):
    chance = random.Random(seed)
    starter = "dtsa" if victim == "dtsa" else chance.choice(["dtsa", "mpiexec"])
    experiment = write_experiment(tmp_path, checkpoint_seconds=0.02)
    job = start(dtsa(starter, RANKS, "run", experiment, "--out", out))
    doomed = job.until(lambda: VICTIMS[victim](job))
    release = moment(job, out, chance)
    saved = saved_step(out)
    doomed.kill()
    if release:
        with contextlib.suppress(psutil.NoSuchProcess):
            release()
    assert job.finish() not in (0, 75)
    assert saved_step(out) >= saved
    assert_resumes(out)


def test_a_rank_that_holds_pythons_lock_ends_with_its_launcher(start):
    # As MPI_Finalize does, or a user's extension.
    script = """
import ctypes
from dtsa_mpi.running.lifeline import end_with_launcher
end_with_launcher()
libc = ctypes.PyDLL(None)
libc.write(1, b"held\\n", 5)
libc.sleep(999)
"""
    job = start([*mpiexec(2), sys.executable, "-c", script])
    job.until(lambda: job.output.count("held") == 2)
    job.rank(1).parent().kill()
    assert job.finish(patience=20) != 0


def test_threads_can_watch_the_launcher_while_mpi_starts(start):
    # Rank 0 cannot leave MPI_Init before rank 1 comes, which waits for a thread of rank 0's.
    script = """
import pathlib, sys, threading, time
from dtsa_mpi.running import environment
sign = pathlib.Path("awake")
def watch():
    while "mpi4py.MPI" not in sys.modules:
        time.sleep(0.01)
    time.sleep(0.5)
    sign.touch()
if environment.announced().rank == 0:
    threading.Thread(target=watch).start()
else:
    while not sign.exists():
        time.sleep(0.01)
world = environment.inherited()
from mpi4py import MPI
assert MPI.Query_thread() >= MPI.THREAD_FUNNELED
try:
    world.send(None, world.size)
except MPI.Exception:
    print("raised", flush=True)
"""
    job = start([*mpiexec(2), sys.executable, "-c", script])
    assert job.finish(patience=20) == 0, job.log
    assert job.output.count("raised") == 2
