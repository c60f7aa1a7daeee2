"""HIP's own calls, for testing the interpreter with nothing of hiplet's in between."""

import ctypes
import functools
import os
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import pytest

CHIP = os.environ.get("AMDSIM_CHIP", "")
WAVE = 64 if CHIP.startswith("gfx9") else 32
needs_interpreter = pytest.mark.skipif(not CHIP, reason="not under tests/amd/run")

NOT_READY, NON_BLOCKING, MAPPED_AND_COHERENT = 600, 1, 0x40000002


class HipError(Exception):
    pass


@functools.cache
def library(name):
    return ctypes.CDLL(f"{os.environ['ROCM_PATH']}/lib/lib{name}.so")


def call(name, *arguments):
    """Returns False for hipErrorNotReady, and raises any other error."""
    runtime = library("amdhip64")
    error = getattr(runtime, name)(*arguments)
    if error not in (0, NOT_READY):
        runtime.hipGetErrorString.restype = c_char_p
        raise HipError(runtime.hipGetErrorString(error).decode())
    return not error


def fetch(name, *arguments, kind=c_void_p):
    """What a call returns through its first parameter."""
    result = kind()
    call(name, byref(result), *arguments)
    return result


def compile_source(source, chip=CHIP):
    rtc, program, size = library("hiprtc"), c_void_p(), c_size_t()
    options = (c_char_p * 3)(f"--offload-arch={chip}".encode(), b"-O3", b"-ffp-contract=off")
    rtc.hiprtcCreateProgram(byref(program), source.encode(), b"test", 0, None, None)
    failed = rtc.hiprtcCompileProgram(program, len(options), options)
    part = "ProgramLog" if failed else "Code"
    getattr(rtc, f"hiprtcGet{part}Size")(program, byref(size))
    output = ctypes.create_string_buffer(size.value)
    getattr(rtc, f"hiprtcGet{part}")(program, output)
    rtc.hiprtcDestroyProgram(byref(program))
    assert not failed, output.value.decode()
    return output.raw


def pointer(array):
    return c_void_p(array.ctypes.data)


def pinned(count):
    """Zeroed words that the host and kernels share."""
    address = fetch("hipHostMalloc", c_size_t(4 * count), MAPPED_AND_COHERENT)
    words = np.ctypeslib.as_array((ctypes.c_uint32 * count).from_address(address.value))
    words[:] = 0
    return words


class Module:
    def __init__(self, code):
        self.handle = fetch("hipModuleLoadData", code)

    def function(self, name):
        return fetch("hipModuleGetFunction", self.handle, name.encode())

    def launch(self, name, blocks, threads, *arguments, stream=None):
        """The arguments are of ctypes. It doesn't wait."""
        table = (c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
        shape = blocks, 1, 1, threads, 1, 1, 0
        call("hipModuleLaunchKernel", self.function(name), *shape, stream, table, None)

    def run(self, name, blocks, threads, *arguments):
        """Each array goes to an allocation of just its size, and is updated in place."""
        arrays = [one for one in arguments if isinstance(one, np.ndarray)]
        copies = {id(one): fetch("hipMalloc", c_size_t(one.nbytes)) for one in arrays}
        for one in arrays:
            call("hipMemcpyHtoDAsync", copies[id(one)], pointer(one), c_size_t(one.nbytes), None)
        try:
            given = [copies.get(id(one)) or c_int(one) for one in arguments]
            self.launch(name, blocks, threads, *given)
            for one in arrays:
                call(
                    "hipMemcpyDtoHAsync", pointer(one), copies[id(one)], c_size_t(one.nbytes), None
                )
        finally:
            for copy in copies.values():
                call("hipFree", copy)


@functools.cache
def code_of(file):
    return compile_source(Path(__file__).with_name(file).read_text())
