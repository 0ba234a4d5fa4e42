"""Jobs that start together on a cache that is cold, damaged or read-only."""

import os
import signal

import pytest
from cluster.jobs import assert_unbroken, dtsa, slow, unprivileged
from helpers import DTSA

import dtsa_mpi

pytestmark = [pytest.mark.multirank, pytest.mark.timeout(600), slow]
SETTINGS = {"iterations": 100, "W.graph": "ring:6"}
RUN = ["run", *(f"--set={key}={value}" for key, value in SETTINGS.items())]


def test_jobs_share_a_cache_in_any_state(start, tmp_path):
    cache = tmp_path / "cache"

    def together(name, *starters, prefix=()):
        folders = [tmp_path / f"{name}-{number}" for number in range(len(starters))]
        jobs = [
            start([*prefix, *dtsa(starter, 3, *RUN, "--out", out)], {"DTSA_CACHE_DIR": cache})
            for starter, out in zip(starters, folders, strict=True)
        ]
        for job, out in zip(jobs, folders, strict=True):
            assert job.finish(patience=400) == 0, job.log
            assert_unbroken(dtsa_mpi.load(out), dtsa_mpi.Experiment().with_settings(SETTINGS))
        return [job.log for job in jobs]

    # Once a job, and not once a rank.
    assert (
        max(log.count("Compiling") for log in together("cold", "dtsa", "mpiexec", "mpiexec")) == 1
    )
    assert {path.suffix for path in cache.iterdir()} == {".o"}

    cache.chmod(0o555)
    for log in together("read-only", "dtsa", "mpiexec", prefix=unprivileged()):
        assert "Compiling" not in log

    torn = min(cache.iterdir(), key=lambda path: path.stat().st_size)
    torn.write_bytes(half := torn.read_bytes()[:200])
    for log in together("torn", "dtsa", "mpiexec", prefix=unprivileged()):
        assert "set DTSA_CACHE_DIR to a writable folder" in log
    assert torn.read_bytes() == half

    cache.chmod(0o755)
    together("mended", "mpiexec")
    assert len(torn.read_bytes()) > len(half)


def test_a_signal_to_the_process_group_spares_the_compilers(start, tmp_path, out):
    job = start([*DTSA, *RUN, "-n", 1, "--out", out], {"DTSA_CACHE_DIR": tmp_path / "cache"})
    job.until(lambda: len(job.processes()) > 1)
    os.killpg(job.process.pid, signal.SIGUSR1)
    assert job.finish(patience=400) == 75, job.log
