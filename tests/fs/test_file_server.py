"""The server uses the threads that its load needs."""

import os
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from sources import only

import hiplet as hl
from hiplet.fs import FileSystem

# The threads ask for nothing until the host opens the gate.
GATED = """
#include <hiplet/device/fs.h>
__global__ void gated(hiplet::FileSystem fs, const int *gate) {
    while (!hiplet::load_fresh(gate)) hiplet::pause();
    fs.call(0, 0);
}"""


def threads():
    return set(os.listdir("/proc/self/task"))


def switches(thread):
    """How often it has slept, and how often it has been made to wait."""
    lines = Path(f"/proc/self/task/{thread}/status").read_text().splitlines()
    return tuple(int(line.split()[1]) for line in lines if "ctxt_switches" in line)


def test_idle_workers_sleep_and_come_back_for_work(tmp_path):
    time.sleep(0.001)
    if not any(switches(threading.get_native_id())):
        pytest.skip("this system doesn't count context switches")
    device, gate, callers = hl.Device("cpu", threads=8), np.ones(1, np.int32), set()
    gated, system = only(GATED, "gated", device), FileSystem(tmp_path, device=device)
    system.register(lambda _: callers.add(threading.get_native_id()) or time.sleep(0.002))
    gated.launch(8, 1, system, gate)  # which starts the device's own threads

    gate[0], before = 0, threads()
    launch = threading.Thread(target=gated.launch, args=(64, 4, system, gate))
    launch.start()
    try:
        deadline, asleep, napping = time.monotonic() + 60, set(), set()
        while (len(asleep), len(napping)) != (3, 2):  # four workers, and the watchdog
            assert time.monotonic() < deadline, f"{len(asleep)} asleep and {len(napping)} napping"
            then = {one: switches(one) for one in threads() - before - {str(launch.native_id)}}
            time.sleep(0.1)
            asleep = {one for one in then if switches(one) == then[one]}
            napping = {one for one in then if switches(one)[0] > then[one][0] + 1}
    finally:
        callers.clear()
        gate[0] = 1
        launch.join()
    assert asleep & set(map(str, callers))
