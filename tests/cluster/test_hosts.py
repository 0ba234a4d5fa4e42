"""Three hosts, started from launch/hostfile, that talk over TCP."""

import json

import numpy as np
import pytest
from cluster.hosts import OVER_TCP
from cluster.jobs import assert_unbroken, slow, write_experiment
from helpers import DTSA, ROOT, A, mpiexec

import dtsa_mpi

pytestmark = pytest.mark.multirank
MPIEXEC = [*mpiexec(6), "--hostfile", ROOT / "launch" / "hostfile"]
STEPS = 200


def test_three_hosts_give_the_bits_of_one_rank(start, hosts, tmp_path):
    (home := tmp_path / "home").mkdir()
    np.savetxt(home / "A.csv", A, delimiter=",")
    np.savetxt(home / "b.csv", np.random.default_rng(0).normal(size=(6, 5)), delimiter=",")
    problem = {"kind": "linear", "A": "A.csv", "b": "b.csv", "fast": 3}
    experiment = write_experiment(home, iterations=STEPS, problem=problem)
    expected = dtsa_mpi.Experiment.from_file(experiment)
    dtsa_mpi.run(expected)

    hidden = {"HIDDEN": str(home)}
    listing = start(hosts.on(1, ["ls", home]), hidden)
    assert (listing.finish(), listing.output) == (0, "")
    command = [*MPIEXEC, *DTSA, "run", experiment, "--out", home / "run"]
    job = start(hosts.on(0, command), OVER_TCP | hidden)
    assert job.finish() == 0, job.log
    result = dtsa_mpi.load(home / "run")
    assert (result.summary["ranks"], result.summary["iterations"]) == (6, STEPS)
    assert_unbroken(result, expected)
    assert all(hosts.packets_sent(host) > STEPS / 4 for host in range(3))


@slow
def test_doctor_lists_the_hosts(start, hosts):
    job = start(hosts.on(0, [*MPIEXEC, *DTSA, "doctor", "--json"]), OVER_TCP)
    assert job.finish() == 0, job.log
    facts = json.loads(job.output)
    assert (facts["hosts"], facts["ring"]) == (["node0", "node1", "node2"], "passed")
