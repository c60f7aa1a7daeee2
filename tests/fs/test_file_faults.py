"""Whatever goes wrong under a kernel's feet ends in a clear error, and leaves nothing behind."""

import errno
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from file_kernels import OPEN, START, WRITE, call, kernel, script

import hiplet as hl
from hiplet.fs import FileArray, FileSystem

TRUNCATING = """
import os, sys
import numpy as np
import hiplet as hl
from file_kernels import kernel

device, path, size = sys.argv[1:]
np.arange(100_000).tofile(path)
system, table = hl.fs.FileSystem("."), hl.fs.FileArray(path)
system.register(lambda _: os.truncate(path, int(size)))
try:
    kernel("read_around_call", device).launch(1, 1, system, table, np.zeros(2, np.int64))
except OSError as error:
    print(error)
np.arange(100_000).tofile(path)
print(table.take(-1, device=device))
"""


def held():
    return [len(os.listdir(f"/proc/self/{kind}")) for kind in ("fd", "task")]


@pytest.mark.parametrize("size", [0, 799_990], ids=["whole pages", "within a page"])
def test_truncation_during_a_run_with_faulthandler_on(device, tmp_path, size):
    command = [
        sys.executable,
        "-X",
        "faulthandler",
        "-c",
        TRUNCATING,
        device,
        tmp_path / "t",
        str(size),
    ]
    here = Path(__file__).parent
    helpers = os.pathsep.join([str(here.parent), os.environ.get("PYTHONPATH", "")])
    run = subprocess.run(
        command,
        cwd=here,
        env=os.environ | {"PYTHONPATH": helpers},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (run.returncode, run.stderr) == (0, "")
    assert "was cut short" in run.stdout
    assert run.stdout.endswith("99999\n")


def test_a_full_disk(device, tmp_path):
    system = FileSystem(tmp_path, writable=True)
    script(device, system, "f", "w", (OPEN,))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**31, limits[1]))  # fails as a full disk does
    try:
        with pytest.raises(OSError, match="could not write f") as caught:
            script(device, system, "f", "w", (WRITE, 100, 2**31 - 50, START))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG


def test_a_stalled_server(device, tmp_path):
    system, release = FileSystem(tmp_path, timeout=0.2), threading.Event()
    stall = system.register(lambda _: release.wait(60) * 1.0, np.int64, float)
    with pytest.raises(hl.StalledError, match="timeout"):
        call(device, system, stall, 200)
    release.set()
    assert call(device, FileSystem(tmp_path), 0, 1, repeats=0) == [0]


def test_ctrl_c_during_a_launch(device, tmp_path):
    system, once = FileSystem(tmp_path), threading.Lock()

    def interrupt(_):
        if once.acquire(blocking=False):
            os.kill(os.getpid(), signal.SIGINT)
        return 2.0

    with pytest.raises(KeyboardInterrupt):
        call(device, system, system.register(interrupt, np.int64, float), 1, repeats=2**62)
    assert call(device, system, 0, 1) == [2]


def test_cancelling_a_walk(device, tmp_path):
    np.roll(np.arange(1000), -1).tofile(tmp_path / "t")
    table = FileArray(tmp_path / "t", device=device)
    with pytest.raises(hl.CancelledError), hl.progress(lambda _: False):
        table.walk(np.arange(100), 2**40)
    assert table.walk(1, 2) == 3


def test_files_left_open_are_closed_and_no_thread_stays(device, tmp_path):
    system = FileSystem(tmp_path, writable=True)
    script(device, system, "f", "w", (OPEN,))
    kernel("crowd", device)(600, system, 600, 100, np.zeros(600, np.int32), block=80)
    before = held()
    kernel("crowd", device)(600, system, 600, 100, np.zeros(600, np.int32), block=80)
    script(device, system, "f", "w", (WRITE, 4), data=b"kept")
    deadline = time.monotonic() + 30  # /proc lists a thread for a moment after it has been joined
    while np.any(np.greater(held(), before)):
        assert time.monotonic() < deadline, f"{held()} descriptors and threads, after {before}"
        time.sleep(0.01)
    assert (tmp_path / "f").read_bytes() == b"kept"


@pytest.mark.parametrize(
    ("request_", "error"),
    [
        ((99, 0, 0, 0), errno.EINVAL),
        ((4, 7, 0, 8), errno.EBADF),
        ((4, 0, 0, 65535), errno.EINVAL),
        ((1, 0, 0, 8), errno.EBADF),
    ],
    ids=["operation", "file", "size", "no table"],
)
def test_the_server_validates_requests(device, tmp_path, request_, error):
    outcome = np.zeros(1, np.int64)
    kernel("forge", device).launch(
        1, 1, FileSystem(tmp_path, raise_errors=False), *request_, outcome
    )
    assert outcome == -error
