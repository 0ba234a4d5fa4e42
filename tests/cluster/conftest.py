import pytest
from cluster.hosts import Hosts, obstacle
from cluster.jobs import ENDLESS, Job, require

import dtsa_mpi


@pytest.fixture(scope="session")
def kernels():
    """Compiled once here, not by the first job that is about to be killed."""
    dtsa_mpi.run(dtsa_mpi.Experiment(**ENDLESS | {"iterations": 1}))


@pytest.fixture
def start(tmp_path, kernels):
    jobs = []

    def start(command, env=None):
        jobs.append(Job(command, tmp_path, env))
        return jobs[-1]

    yield start
    for job in jobs:
        job.destroy()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def hosts():
    require(not (reason := obstacle()), reason)
    with Hosts(3) as hosts:
        yield hosts
