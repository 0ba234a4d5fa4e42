"""Two writers, a full disk, and a folder that cannot be written."""

import signal
from pathlib import Path

import pytest
from cluster.jobs import (
    ENDLESS,
    assert_resumes,
    dtsa,
    is_stepping,
    saved_step,
    unprivileged,
    write_experiment,
)
from helpers import DTSA

import dtsa_mpi
from dtsa_mpi.cli import main

SHORT = dtsa_mpi.Experiment(**ENDLESS | {"iterations": 200})


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_one_of_two_writers_is_refused(start, tmp_path, out):
    command = dtsa("dtsa", 1, "run", write_experiment(tmp_path), "--out", out, "--resume")
    jobs = [start(command), start(command)]
    waiting = start(["sleep", "100"])
    [refused] = waiting.until(lambda: [job for job in jobs if job.process.poll() is not None])
    assert refused.finish() == 2
    assert f"another process is writing {out}" in refused.log
    jobs.remove(refused)
    jobs[0].until(lambda: is_stepping(out))
    with pytest.raises(dtsa_mpi.InputError, match="another process is writing"):
        dtsa_mpi.resume(out)
    jobs[0].process.send_signal(signal.SIGUSR1)
    assert jobs[0].finish() == 75
    assert_resumes(out)


def test_a_folder_killed_before_its_first_step_says_so(out, capsys):
    out.mkdir()
    (out / ".dtsa-lock").touch()
    assert main(["resume", str(out)]) == 2
    assert "repeat the `dtsa run` command" in capsys.readouterr().err


@pytest.mark.multirank
def test_a_full_disk_leaves_the_last_checkpoint_whole(start, hosts, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    hosts.shell(f"mount -t tmpfs -o size=2m tmpfs {disk}")
    seen = hosts.path(disk)
    experiment = write_experiment(tmp_path, checkpoint_seconds=0.2)
    job = start(hosts.on(0, dtsa("mpiexec", 2, "run", experiment, "--out", disk / "run")))
    saved = job.until(lambda: saved_step(seen / "run"))
    # Again and again, since each checkpoint frees the space of the one before.
    fill = f"head -c 4M /dev/zero >> {disk}/ballast || true"
    job.until(lambda: hosts.shell(fill) or job.process.poll() is not None)
    assert job.finish() == 3, job.log
    assert "No space left on device. What was saved before is whole" in job.log
    assert "Traceback" not in job.log
    assert saved_step(seen / "run") >= saved
    assert not list((seen / "run").glob(".draft*"))
    (seen / "ballast").unlink()
    assert_resumes(seen / "run")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("name", ["history.csv", "checkpoint.npz", "state.npz", "summary.json"])
def test_any_file_may_be_the_one_that_does_not_fit(out, kernels, name):
    dtsa_mpi.run(SHORT, out=out)
    (out / f".draft-{name}").symlink_to("/dev/full")
    with pytest.raises(dtsa_mpi.RunError, match=f"cannot write .*{name}: No space left"):
        dtsa_mpi.resume(out, iterations=300)
    assert saved_step(out) == (300 if name == "state.npz" else 200)
    assert_resumes(out)


def test_an_unwritable_folder_is_reported_and_unchanged(start, tmp_path, out):
    mortal = unprivileged()
    dtsa_mpi.run(SHORT, out=out)
    before = contents(out)
    out.chmod(0o555)
    old = start([*mortal, *DTSA, "resume", out, "--iterations", 300, "-n", 1])
    new = start([*mortal, *DTSA, "run", write_experiment(tmp_path), "--out", out / "in", "-n", 1])
    assert (old.finish(), new.finish()) == (3, 2)
    for job in (old, new):
        assert job.log.splitlines()[-1].startswith("dtsa: cannot write")
        assert "Permission denied" in job.log
    assert contents(out) == before
    out.chmod(0o755)
    assert_resumes(out)
