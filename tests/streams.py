"""Streams that run late, and graphs, straight from the GPU's runtime."""

import contextlib
import ctypes
import functools
import gc
import os
from ctypes import byref, c_void_p

import numpy as np

import hiplet as hl

INTERPRETED = "AMDSIM_CHIP" in os.environ
NOT_READY, NON_BLOCKING = 600, 1

# Where CUDA's name is not HIP's with another prefix.
CUDA_NAMES = {
    "StreamCreateWithFlags": "StreamCreate",
    "HostMalloc": "MemHostAlloc",
    "StreamDestroy": "StreamDestroy_v2",
    "StreamBeginCapture": "StreamBeginCapture_v2",
    "GraphInstantiate": "GraphInstantiate_v2",
}

# The two are on Devices of their own, so that neither's calls follow the other's.
GATE = """
__device__ int is_open;
__global__ void find(unsigned long long *address) { *address = (unsigned long long)&is_open; }"""
SPIN = """
__global__ void spin(unsigned long long is_open, long long cycles) {
    // Only the kernel's own time counts: the clock jumps while other processes have the GPU.
    for (long long then = clock64(), now; cycles > 0 && !*(volatile int *)is_open; then = now) {
        now = clock64();
        if (now > then && now - then < 1000000) cycles -= now - then;
    }
}"""


def drop_earlier_devices():
    """One that a reference cycle has kept would wait for the GPU whenever it was collected."""
    gc.collect()


class Runtime:
    def __init__(self, gpu):
        self.gpu, self.is_cuda, index = gpu, gpu.startswith("cuda"), int(gpu.split(":")[1])
        self.gate = hl.Module(GATE, device=hl.Device(gpu))
        self.gate["find"](1, address := np.zeros(1, np.uint64), block=1)
        self.spin = None if INTERPRETED else hl.Kernel(SPIN, "spin", device=hl.Device(gpu))
        self.gate_address = int(address[0])
        with open("/proc/self/maps") as maps:
            name = "/libcuda.so" if self.is_cuda else "/libamdhip64.so"
            self.library = ctypes.CDLL(next(line for line in maps if name in line).split()[-1])
        if self.is_cuda:
            self.call("CtxSetCurrent", self.fetch("DevicePrimaryCtxRetain", index))
        else:
            self.call("SetDevice", index)

    def call(self, name, *arguments):
        """Returns False for "not ready"."""
        name = f"cu{CUDA_NAMES.get(name, name)}" if self.is_cuda else f"hip{name}"
        error = getattr(self.library, name)(*arguments)
        assert error in (0, NOT_READY), f"{name} failed with {error}"
        return not error

    def fetch(self, name, *arguments):
        made = c_void_p()
        self.call(name, byref(made), *arguments)
        return made

    def pinned(self, size):
        """Bytes in host memory that a copy reads or writes only when its turn comes."""
        memory = self.fetch("HostMalloc", ctypes.c_size_t(size), 2 if self.is_cuda else 0x40000002)
        return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(memory.value))


runtime_of = functools.cache(Runtime)


class Stream:
    """Under the interpreter, the fixture `stream` holds back all work, and nothing need spin."""

    def __init__(self, gpu, handle=None):
        self.runtime = runtime_of(gpu)
        made = handle or self.runtime.fetch("StreamCreateWithFlags", NON_BLOCKING).value
        self.handle, self.pointer = made, c_void_p(made)

    def __index__(self):
        return self.handle

    def _spin(self, cycles):
        if not INTERPRETED:
            with hl.queued(self.handle):
                self.runtime.spin(1, self.runtime.gate_address, cycles, block=1)

    def delay(self):
        """Keeps the stream far behind the host."""
        self._spin(10**8)

    @contextlib.contextmanager
    def blocked(self):
        """Nothing on the stream runs in this block, which fails if it has waited for that."""
        drop_earlier_devices()
        self._spin(2 * 10**10)
        try:
            yield
            assert not self.runtime.call("StreamQuery", self.pointer)
        finally:
            self.runtime.gate.set("is_open", 1)
            self.wait()
            self.runtime.gate.set("is_open", 0)

    def wait(self):
        self.runtime.call("StreamSynchronize", self.pointer)

    def destroy(self):
        self.runtime.call("StreamDestroy", self.pointer)

    @contextlib.contextmanager
    def captured(self):
        """Gives a Graph of the calls in the block, captured in the strictest mode."""
        graph, recorded = Graph(self), c_void_p()
        drop_earlier_devices()
        self.runtime.call("StreamBeginCapture", self.pointer, 0)
        try:
            with hl.queued(self.handle):
                yield graph
        finally:
            self.runtime.call("StreamEndCapture", self.pointer, byref(recorded))
        arguments = recorded, None, None, ctypes.c_size_t(0)
        graph.instance = self.runtime.fetch("GraphInstantiate", *arguments)
        self.runtime.call("GraphDestroy", recorded)


class Graph:
    def __init__(self, stream):
        self.stream, self.instance = stream, None

    def replay(self):
        self.stream.runtime.call("GraphLaunch", self.instance, self.stream.pointer)
        self.stream.wait()

    def destroy(self):
        self.stream.runtime.call("GraphExecDestroy", self.instance)
