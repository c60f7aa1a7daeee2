"""Every rank runs each check_*.py, in step with the others. See ../test_mpi.py."""

import os

import pytest


@pytest.fixture(scope="session")
def world():
    """Set HIPLET_TEST_GPU_AWARE where the MPI takes device pointers."""
    from hiplet import mpi

    return mpi.World(gpu_aware=bool(os.environ.get("HIPLET_TEST_GPU_AWARE")))


@pytest.fixture(params=["as it comes", "staged in small messages"])
def transport(request, world, monkeypatch):
    """The second takes a CPU down a GPU's road, and small arrays down that of those past 2 GiB."""
    if request.param != "as it comes":
        monkeypatch.setattr("hiplet.mpi._transport.MESSAGE_BYTES", 1001)
        monkeypatch.setattr(world, "_staged", True)
