"""A signal or the time limit ends a job with a checkpoint, and loses no step."""

import json
import os
import re
import signal
import sys
import time

import pytest
from cluster.jobs import (
    ENDLESS,
    assert_resumes,
    assert_unbroken,
    dtsa,
    is_stepping,
    mpi_family,
    saved_step,
    slow,
    summary,
    write_experiment,
)

import dtsa_mpi

pytestmark = pytest.mark.multirank


def assert_stopped(job, out, reason="signal"):
    assert job.finish() == 75, job.log
    assert summary(out)["status"] == "stopped"
    assert reason in summary(out)["reason"]
    assert summary(out)["iterations"] == saved_step(out) > 0
    assert f"dtsa resume {out}" in job.log
    assert "Traceback" not in job.log
    assert_resumes(out)


@pytest.mark.parametrize("name", ["SIGUSR1", "SIGTERM", "SIGINT"])
@pytest.mark.parametrize("starter", ["dtsa", "mpiexec"])
def test_a_signal_stops_the_job(start, tmp_path, out, starter, name):
    job = start(dtsa(starter, 2, "run", write_experiment(tmp_path), "--out", out))
    job.until(lambda: is_stepping(out))
    job.process.send_signal(getattr(signal, name))
    if starter == "mpiexec" and name != "SIGUSR1" and mpi_family() == "Open MPI":
        job.finish()  # It kills its ranks, perhaps before they have saved.
        assert_resumes(out)
    else:
        assert_stopped(job, out)


def test_a_signal_to_any_one_rank_stops_them_all(start, tmp_path, out):
    job = start(dtsa("mpiexec", 3, "run", write_experiment(tmp_path), "--out", out))
    job.until(lambda: is_stepping(out))
    job.rank(2).terminate()
    assert_stopped(job, out)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_signal_before_the_first_step_is_not_lost(start, tmp_path, out, ranks):
    os.mkfifo(late := tmp_path / "late.toml")
    job = start(dtsa("dtsa", ranks, "run", late, "--out", out))
    with late.open("w") as pipe:  # Opens when dtsa is reading it.
        job.process.send_signal(signal.SIGUSR1)
        pipe.write(write_experiment(tmp_path).read_text())
    assert_stopped(job, out)


@pytest.mark.parametrize("starter", [pytest.param("dtsa", marks=slow), "mpiexec"])
def test_the_time_limit_counts_from_each_start(start, tmp_path, out, starter):
    experiment = write_experiment(tmp_path, time_limit_seconds=0.5)
    command = dtsa(starter, 2, "run", experiment, "--out", out, "--resume")
    assert start(command).finish() == 75
    first = saved_step(out)
    job = start(command)
    job.finish()
    assert f"Continuing from step {first:,}." in job.log
    assert saved_step(out) > first
    assert_stopped(job, out, "time")


def test_an_interrupt_gives_python_a_partial_result(start, out):
    script = f"""
import dtsa_mpi, signal
result = dtsa_mpi.run(dtsa_mpi.Experiment(**{ENDLESS}), ranks=2, out={str(out)!r})
assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
print(result.summary["status"], result.history["k"][-1], result.x.tobytes().hex())
"""
    # A shell makes its background jobs ignore SIGINT, and these tests may be one.
    interactive = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    job = start([sys.executable, "-c", interactive + script])
    job.until(lambda: is_stepping(out))
    os.killpg(job.process.pid, signal.SIGINT)  # As a terminal does.
    assert job.finish() == 0, job.log
    saved = dtsa_mpi.load(out)
    assert job.output.split() == ["stopped", str(saved_step(out)), saved.x.tobytes().hex()]
    assert_unbroken(saved, dtsa_mpi.Experiment(**ENDLESS))


@slow
def test_the_third_interrupt_does_not_wait_for_a_frozen_job(start, tmp_path, out):
    job = start(dtsa("dtsa", 2, "run", write_experiment(tmp_path), "--out", out))
    job.until(lambda: is_stepping(out))
    job.rank(1).suspend()
    for _ in range(3):
        time.sleep(1)  # Signals that come together count as one.
        job.process.send_signal(signal.SIGINT)
    assert job.finish() == 130
    assert "Traceback" not in job.log
    assert_resumes(out)


def test_a_batch_log_is_plain_lines_said_once(start, tmp_path, out):
    job = start(dtsa("mpiexec", 2, "run", write_experiment(tmp_path), "--out", out, "--json"))
    job.until(lambda: job.log.count("to go\n") >= 2)
    job.process.send_signal(signal.SIGUSR1)
    job.finish()
    assert not re.search("[\r\x1b]", job.log)
    assert job.log.count("6 agents on 2 ranks") == job.log.count("Results are in") == 1
    line = r"^step ([\d,]+) of 1,000,000,000 \(0 %\), error \S+, \S+ steps/s, \d+:\d\d:\d\d to go$"
    steps = [int(step.replace(",", "")) for step in re.findall(line, job.log, re.MULTILINE)]
    assert 2 <= len(steps) < 15
    assert steps == sorted(set(steps))
    assert json.loads(job.output)["status"] == "stopped"
