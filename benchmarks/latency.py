"""Steps a second over a link with 2 ms of real latency, with and without `delay`.

    python benchmarks/latency.py      # as root, with Debian's vde-switch and vde-wirefilter

Two hosts, which are network namespaces, have a rank each; a relay holds every packet between them.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from cluster.hosts import OVER_TCP, Hosts, obstacle
from cluster.jobs import mpi_family
from helpers import DTSA, execute, mpiexec

import dtsa_mpi

MILLISECONDS, DELAYS, TARGET = 2, (0, 5, 20), 10
SECONDS, REPEATS = 2, 3


def launch(command, ranks=2, hosts=None):
    """Its standard output, from ranks on this host or on one each of `hosts`."""
    with tempfile.NamedTemporaryFile("w") as names:
        slots = " slots=1" * (mpi_family() == "Open MPI")
        print(*(f"node{rank}{slots}" for rank in range(ranks)), sep="\n", file=names, flush=True)
        if hosts:
            line = [*mpiexec(ranks), "--hostfile", names.name, *command]
            done = execute(hosts.on(0, line), env=OVER_TCP, timeout=300)
        else:
            done = execute([*mpiexec(ranks), *command], timeout=300)
    if done.returncode not in (0, 75):
        sys.exit(done.stderr)
    return done.stdout


def history(settings, ranks=2, hosts=None):
    """Of a run that its time limit ends."""
    dtsa_mpi.run(dtsa_mpi.Experiment().with_settings(settings | {"iterations": 1}))  # Compiles.
    settings = settings | {"iterations": 10**10, "time_limit_seconds": SECONDS}
    with tempfile.TemporaryDirectory() as out:
        options = [f"--set={key}={value}" for key, value in settings.items()]
        launch([*DTSA, "run", "--out", out, *options], ranks, hosts)
        return dtsa_mpi.load(out).history


def step_seconds(settings, ranks=2, hosts=None):
    """The median over runs, each timed over the later half of its steps."""

    def once():
        rows = history(settings, ranks, hosts)
        k, seconds = rows["k"], rows["seconds"]
        half = k.searchsorted(k[-1] / 2, "right") - 1
        return (seconds[-1] - seconds[half]) / (k[-1] - k[half])

    return statistics.median(once() for _ in range(REPEATS))


if __name__ == "__main__":
    if reason := obstacle():
        sys.exit(reason)
    with Hosts(2, MILLISECONDS) as hosts:
        doctor = json.loads(launch([*DTSA, "doctor", "--json"], hosts=hosts))
        print(f"{doctor['mpi_library']}, {doctor['latency_microseconds'] / 1e3:.2f} ms one way")
        rates = []
        for delay in DELAYS:
            rates.append(1 / step_seconds({"W.graph": "ring:8", "links.delay": delay}, hosts=hosts))
            print(f"delay = {delay:2}: {rates[-1]:7,.0f} steps/s, {rates[-1] / rates[0]:4.1f}×")
    sys.exit(f"below the target of {TARGET}×" if rates[-1] < TARGET * rates[0] else 0)
