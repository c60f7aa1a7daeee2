import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from streams import Stream

import hiplet as hl

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell's background job starts with SIGINT ignored, and the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Which kernel a test reaches should not depend on how busy the machine is.
os.environ.setdefault("HIPLET_COMPILE_WAIT", "inf")

REAL = [device.name for device in hl.devices()]
GPUS = [name for name in REAL if name != "cpu"]


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out slow tests, and sim32")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        left_out = [one for one in items if one.get_closest_marker("slow") or "sim32" in one.name]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [one for one in items if one not in left_out]


@pytest.fixture(scope="session", params=[*REAL, "sim32", "sim64"])
def device(request):
    return request.param


@pytest.fixture(scope="session", params=REAL)
def real_device(request):
    """For cases too large to simulate."""
    return request.param


@pytest.fixture(
    scope="session", params=GPUS or [pytest.param(None, marks=pytest.mark.skip("no GPU"))]
)
def gpu(request):
    return request.param


@pytest.fixture
def stream(gpu, monkeypatch):
    """A stream of the test's own, on which work can be held back."""
    made = Stream(gpu)
    monkeypatch.setenv("AMDSIM_DELAY", "inf")
    yield made
    made.wait()
    made.destroy()


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("HIPLET_DATA")
    if not folder:
        pytest.skip("HIPLET_DATA is not set")
    return Path(folder).resolve()
