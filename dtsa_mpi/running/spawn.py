"""Runs a job on ranks that we start ourselves.

The two sides meet in a private folder: `job` goes in, `ready` says that the ranks can take a
signal, `outcome` comes back, and the lock on `job` tells the ranks that their parent lives.
"""

import contextlib
import fcntl
import os
import pickle
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from dtsa_mpi.engine import signals
from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.engine.outcome import Outcome
from dtsa_mpi.errors import InputError, RunError
from dtsa_mpi.running import environment, progress
from dtsa_mpi.running.lifeline import end_with, end_with_launcher

T = TypeVar("T")
# MPICH ignores these, and Open MPI 4 and 5 each ignore the other's.
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    # Without "slot", every rank of an allocation would go to its first host.
    "PRTE_MCA_rmaps_default_mapping_policy": "slot:oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}
# On one machine there is no fabric to spend a second probing.
ONE_MACHINE = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"}
ALLOCATIONS = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID")
OF_ANOTHER_JOB = (
    "PMI_",
    "PMIX_RANK",
    "PMIX_NAMESPACE",
    "OMPI_COMM_WORLD_",
    "OMPI_MCA_orte_",
    "OMPI_MCA_ess",
)


def locate_mpiexec() -> str | None:
    """The one installed beside this Python comes first, since mpi4py prefers its library too."""
    places = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    return shutil.which(os.environ.get("DTSA_MPIEXEC", "mpiexec"), path=places)


def find_mpiexec() -> str:
    if (found := locate_mpiexec()) is None:
        raise InputError(
            "mpiexec was not found; `pip install mpich`, load your site's MPI module, or use -n 1"
        )
    return found


def launch_environment() -> dict[str, str]:
    local = {} if any(name in os.environ for name in ALLOCATIONS) else ONE_MACHINE
    own = {k: v for k, v in os.environ.items() if not k.startswith(OF_ANOTHER_JOB)}
    return environment.ONE_THREAD | OPEN_MPI | local | own


def spawn(job: Callable[[Crew], T], ranks: int, factory: Any) -> T:
    import cloudpickle

    console = progress.console()
    with (
        tempfile.TemporaryDirectory(prefix="dtsa-") as name,
        Path(name, "job").open("wb") as parcel,
    ):
        folder = Path(name)
        fcntl.flock(parcel, fcntl.LOCK_EX)
        try:
            # Only rank 0 unpacks the job, and pays for the imports that it brings.
            contents = (
                sys.path,
                cloudpickle.dumps(factory),
                console and console.terminal,
                cloudpickle.dumps(job),
            )
        except Exception as error:
            raise InputError(
                f"the experiment cannot be sent to other processes ({error}); create such objects "
                "inside the factory, or run it under mpirun"
            ) from None
        pickle.dump(contents, parcel)
        parcel.flush()
        command = [
            find_mpiexec(),
            "-n",
            str(ranks),
            sys.executable,
            "-P",
            "-m",
            "dtsa_mpi.running.spawn",
            name,
        ]
        # In its own session, Ctrl-C reaches it only through us.
        with subprocess.Popen(
            command,
            env=launch_environment(),
            stdin=subprocess.DEVNULL,
            stdout=2,
            start_new_session=True,
        ) as launcher:
            try:
                _attend(launcher, folder)
            finally:
                launcher.terminate()
        if not (folder / "outcome").exists():
            raise RunError(
                f"the ranks ended without a result (mpiexec gave status {launcher.returncode}); "
                "a run with a folder can be resumed from its last checkpoint"
            )
        with (folder / "outcome").open("rb") as outcome:
            try:
                result: T = pickle.load(outcome).unwrap()
            except environment.Mismatch as error:
                raise InputError(
                    f"{error}. That was {command[0]}; DTSA_MPIEXEC names another"
                ) from None
        return result


def _attend(launcher: subprocess.Popen[bytes], folder: Path) -> None:
    """Pass on a request to stop as SIGUSR1, the one signal after which every launcher waits."""
    relayed = False
    while launcher.poll() is None:
        if signals.received and not relayed and (folder / "ready").exists():
            launcher.send_signal(signal.SIGUSR1)
            relayed = True
        time.sleep(0.01)


def _be_a_rank(folder: Path) -> None:
    end_with_launcher()
    factory, terminal, job = b"", None, b""
    # Ranks on other hosts may not see the folder; they need it only for a factory.
    with contextlib.suppress(FileNotFoundError):
        parcel = (folder / "job").open("rb")
        sys.path[:], factory, terminal, job = pickle.load(parcel)

        def parent_gone() -> None:
            fcntl.flock(parcel, fcntl.LOCK_SH)
            shutil.rmtree(folder, ignore_errors=True)

        end_with(parent_gone)
    try:
        crew = Crew(environment.inherited(), Outcome.of(pickle.loads, factory).value)
    except InputError as error:
        _hand_back(folder, Outcome(error=error))
        return

    def lead(crew: Crew) -> None:
        (folder / "ready").touch()
        with progress.shown(terminal is not None, terminal):
            _hand_back(folder, Outcome.of(lambda: pickle.loads(job)(crew)))

    crew.perform(lead)


def _hand_back(folder: Path, outcome: Outcome) -> None:
    import cloudpickle

    draft = folder / f"outcome-{os.getpid()}"
    with draft.open("wb") as file:
        cloudpickle.dump(outcome.portable(0), file)
    draft.replace(folder / "outcome")


if __name__ == "__main__":
    with signals.caught(for_good=True):
        _be_a_rank(Path(sys.argv[1]))
