"""Real jobs to start, watch and disturb, and the proof that their folders resume."""

import contextlib
import fcntl
import json
import os
import shutil
import subprocess
import time
import uuid

import numpy as np
import psutil
import pytest
import tomli_w
from helpers import DTSA, assert_same_bits, mpiexec

import dtsa_mpi
from dtsa_mpi.running.spawn import find_mpiexec, launch_environment

# So long that it never ends by itself: no test depends on how fast the machine is.
ENDLESS = {
    "iterations": 10**9,
    "W": {"graph": "ring:6"},
    "V": {"graph": "star:6", "every": 3},
    "links": {"loss": 0.1, "delay": [0, 3], "compress": "quantize:6"},
}
PATIENCE = 90
slow = pytest.mark.skipif(not os.environ.get("DTSA_SLOW"), reason="slow; set DTSA_SLOW=1")


def require(satisfied, reason):
    """Where everything was installed on purpose, a skip would hide a fault."""
    if not satisfied:
        (pytest.fail if os.environ.get("DTSA_REQUIRE") else pytest.skip)(reason)


def require_programs(*names):
    missing = [name for name in names if not shutil.which(name)]
    require(not missing, f"not installed: {', '.join(missing)}")


def unprivileged():
    """A prefix that makes even root obey a folder's permissions."""
    if os.geteuid():
        return []
    require_programs("setpriv")
    return ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


def mpi_family(launcher=None):
    version = subprocess.check_output([launcher or find_mpiexec(), "--version"], text=True)
    return "MPICH" if "HYDRA" in version else "Open MPI"


def write_experiment(folder, **keys):
    (folder / "job.toml").write_text(tomli_w.dumps(ENDLESS | keys))
    return folder / "job.toml"


def dtsa(starter, ranks, *arguments):
    """`starter` says who starts the ranks."""
    if starter == "mpiexec":
        return [*mpiexec(ranks), *DTSA, *arguments]
    return [*DTSA, *arguments, "-n", ranks]


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def saved_step(folder):
    if not (folder / "checkpoint.npz").exists():
        return 0
    with np.load(folder / "checkpoint.npz") as arrays:
        return json.loads(arrays["index"].tobytes())["k"]


def is_stepping(folder):
    """Well past the first steps, so that messages are in flight and ledgers are open."""
    history = folder / "history.csv"
    return history.exists() and history.read_text().count("\n") > 20


def assert_unbroken(result, experiment):
    """The same bits and rows as those of one process that nothing disturbed."""
    unbroken = dtsa_mpi.run(experiment.changed(iterations=result.summary["iterations"]))
    assert_same_bits(result, unbroken)
    assert result.history["k"].tolist() == unbroken.history["k"].tolist()
    for column in ("mse_x", "mse_y", "consensus_x", "central_mse_y", "bytes_W"):
        np.testing.assert_allclose(result.history[column], unbroken.history[column], 1e-8, 1e-20)


def assert_resumes(folder):
    # A killed rank loses its mark a moment before its lock.
    with contextlib.suppress(FileNotFoundError), (folder / ".dtsa-lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
    experiment = dtsa_mpi.Experiment(**ENDLESS | {"iterations": saved_step(folder) + 100})
    result = dtsa_mpi.run(experiment, out=folder, resume=True)
    assert result.summary["status"] == "done"
    assert_unbroken(result, experiment)


class Job:
    """A command and all that it starts, known by a mark that orphans keep too."""

    def __init__(self, command, cwd, env=None):
        self.mark = uuid.uuid4().hex
        self.scratch = cwd / f"tmp-{self.mark[:6]}"
        self.scratch.mkdir()
        # What Open MPI leaves when it is killed should go with the test's folder.
        litter = dict.fromkeys(["TMPDIR", "OMPI_MCA_btl_vader_backing_directory"], self.scratch)
        with (self.scratch / "out").open("w") as out, (self.scratch / "err").open("w") as err:
            self.process = subprocess.Popen(
                list(map(str, command)),
                cwd=cwd,
                env=launch_environment() | litter | {"DTSA_TEST_JOB": self.mark} | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    @property
    def output(self):
        return (self.scratch / "out").read_text()

    @property
    def log(self):
        return (self.scratch / "err").read_bytes().decode()

    def processes(self):
        found = psutil.process_iter(["environ", "name", "ppid"])
        return [p for p in found if (p.info["environ"] or {}).get("DTSA_TEST_JOB") == self.mark]

    def rank(self, number):
        for process in self.processes():
            variables = process.info["environ"]
            if variables.get("PMI_RANK", variables.get("OMPI_COMM_WORLD_RANK")) == str(number):
                return process
        return None

    def launcher(self):
        names = ("mpiexec", "mpiexec.hydra", "prterun", "prte")
        return next((p for p in self.processes() if p.info["name"] in names), None)

    def until(self, condition, pause=0.01):
        deadline = time.monotonic() + PATIENCE
        while not (answer := condition()):
            assert self.process.poll() is None or condition(), f"it ended early:\n{self.log}"
            assert time.monotonic() < deadline, f"it never got there:\n{self.log}"
            time.sleep(pause)
        return answer

    def finish(self, patience=PATIENCE):
        """The exit status, once no process of the job is left."""
        deadline = time.monotonic() + patience
        while self.process.poll() is None or self.processes():
            assert time.monotonic() < deadline, f"still there: {self.processes()}\n{self.log}"
            time.sleep(0.02)
        return self.process.returncode

    def destroy(self):
        while left := self.processes():
            for process in left:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()
