"""Runs this folder's tests inside one MPI job, and shows rank 0's output or any failing rank's."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from helpers import ROOT, execute, mpiexec

RANK = """
import sys, pytest
from mpi4py import MPI
with open(f"{sys.argv[1]}/{MPI.COMM_WORLD.rank}", "w", buffering=1) as sys.stdout:
    options = ["--only-mpi", "-x", "-q", "-p", "no:cacheprovider", "-p", "no:hypothesispytest"]
    status = pytest.main([*options, "--timeout-method=thread", "tests/mpi", *sys.argv[2:]])
if status:
    MPI.COMM_WORLD.Abort(1)
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as logs:
        job = execute(
            [*mpiexec(4), sys.executable, "-c", RANK, logs, *sys.argv[1:]], ROOT, timeout=900
        )
        outputs = [log.read_text() for log in sorted(Path(logs).iterdir())]
    print(*(outputs if job.returncode else outputs[:1]), sep="\n")
    sys.exit(job.stderr or 1 if job.returncode else 0)
