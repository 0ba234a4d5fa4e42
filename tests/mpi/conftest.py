import pytest


@pytest.fixture
def world():
    """Imported late: a plain pytest run must not start MPI."""
    from mpi4py import MPI

    assert MPI.COMM_WORLD.size == 4
    return MPI.COMM_WORLD


@pytest.fixture
def shared_folder(world, tmp_path):
    return world.bcast(tmp_path)
