"""The stand-in for libamdhip64 keeps HIP's promises, and no more than those."""

import signal
from ctypes import byref, c_int, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import processes
import pytest
from bare_hip import (
    CHIP,
    NON_BLOCKING,
    HipError,
    Module,
    call,
    code_of,
    compile_source,
    fetch,
    needs_interpreter,
    pinned,
    pointer,
)

pytestmark = needs_interpreter
WORD = c_size_t(4)


@pytest.fixture
def module():
    return Module(code_of("runtime.hip"))


@pytest.fixture
def streams(monkeypatch):
    """Two, whose work starts only when it is asked for."""
    monkeypatch.setenv("AMDSIM_DELAY", "inf")
    made = [fetch("hipStreamCreateWithFlags", NON_BLOCKING) for _ in range(2)]
    yield made
    for stream in made:
        call("hipStreamDestroy", stream)


@pytest.fixture
def append(module):
    def launch(digit, stream):
        module.launch("append", 1, 1, pointer(launch.word), c_int(digit), stream=stream)

    launch.word = pinned(1)
    return launch


def recorded(stream):
    event = fetch("hipEventCreateWithFlags", 0)
    call("hipEventRecord", event, stream)
    return event


def test_a_launch_runs_beside_the_host_and_other_streams(module, append, streams):
    flags = pinned(2)
    module.launch("wait_for_host", 1, 1, pointer(flags), stream=streams[0])
    assert not call("hipStreamQuery", streams[0])
    append(1, streams[1])
    call("hipStreamSynchronize", streams[1])
    assert (append.word[0], flags[1]) == (1, 0)
    flags[0] = 1
    call("hipDeviceSynchronize")
    assert flags[1] == 1


def test_late_work_waits_to_be_asked_for(append, streams):
    append(1, streams[0])
    append(2, streams[1])
    call("hipStreamSynchronize", streams[1])
    assert append.word[0] == 2
    assert not call("hipStreamQuery", streams[0])
    while not call("hipStreamQuery", streams[0]):
        pass
    assert append.word[0] == 21


def test_a_delay_ends_unasked(append, streams, monkeypatch):
    monkeypatch.setenv("AMDSIM_DELAY", "0.01")
    append(1, streams[0])
    while not append.word[0]:
        pass
    assert append.word[0] == 1


def test_an_event_orders_two_streams_as_far_as_it_was_recorded(append, streams):
    append(1, streams[0])
    event = recorded(streams[0])
    call("hipStreamWaitEvent", streams[1], event, 0)
    append(3, streams[0])
    call("hipEventRecord", event, streams[0])
    append(2, streams[1])
    call("hipStreamSynchronize", streams[1])
    assert append.word[0] == 12
    assert not call("hipEventQuery", event)
    call("hipEventSynchronize", event)
    assert append.word[0] == 123
    assert call("hipEventQuery", event)
    call("hipEventDestroy", event)


def test_the_null_stream_takes_turns_with_blocking_streams_only(append, streams):
    blocking = fetch("hipStreamCreateWithFlags", 0)
    for digit, stream in [(4, streams[0]), (1, blocking), (2, None), (3, blocking)]:
        append(digit, stream)
    call("hipStreamDestroy", blocking)
    assert append.word[0] == 123


def test_a_fault_is_reported_once_by_the_next_wait(module, streams):
    before = recorded(streams[0])
    module.launch("append", 1, 1, c_void_p(), c_int(1), stream=streams[0])
    after = recorded(streams[0])
    call("hipEventSynchronize", before)
    with pytest.raises(HipError, match=r"^append: .* outside every allocation"):
        call("hipEventSynchronize", after)
    assert call("hipStreamQuery", streams[0])


def test_a_copy_reads_pinned_memory_late_and_pageable_memory_at_once(streams):
    device, results = fetch("hipMalloc", WORD), pinned(2)
    for place, source in enumerate([pinned(1), np.zeros(1, np.uint32)]):
        source[0] = 1
        call("hipMemcpyHtoDAsync", device, pointer(source), WORD, streams[0])
        call("hipMemcpyDtoHAsync", pointer(results[place:]), device, WORD, streams[0])
        source[0] = 2
    assert list(results) == [0, 0]
    call("hipFree", device)
    assert list(results) == [2, 1]


def variable(module, name):
    size = c_size_t()
    return fetch("hipModuleGetGlobal", byref(size), module.handle, name.encode()), size


def total_of(module):
    total = np.zeros(1, np.uint32)
    module.launch("add_weights", 1, 4)
    call("hipMemcpyDtoHAsync", pointer(total), *variable(module, "total"), None)
    return total[0]


def test_each_load_of_a_module_has_its_own_variables(module):
    other, weights = Module(code_of("runtime.hip")), np.uint32([100, 200, 300, 400])
    address, size = variable(module, "weights")
    call("hipMemcpyHtoDAsync", address, pointer(weights), size, None)
    assert [total_of(module), total_of(other), total_of(module)] == [1000, 10, 2000]
    with pytest.raises(HipError, match="no variable named absent"):
        variable(module, "absent")


def test_a_kernels_limits(module):
    kernel = module.function("large_tile")
    threads, lds, dynamic_lds = (
        fetch("hipFuncGetAttribute", attribute, kernel, kind=c_int).value for attribute in (0, 1, 8)
    )
    assert (threads, lds, dynamic_lds) == (128, 40000, 65536 - 40000)
    occupancy = "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor"
    assert fetch(occupancy, kernel, 128, c_size_t(0), kind=c_int).value == 1
    with pytest.raises(HipError, match="launch bounds"):
        module.launch("large_tile", 1, 129, c_void_p())


def test_code_for_another_chip_is_refused():
    with pytest.raises(HipError, match=f"the module is for gfx908, not {CHIP}"):
        Module(compile_source("__global__ void k() {}", "gfx908"))


@pytest.mark.parametrize(
    ("misuse", "death", "complaint"),
    [
        ("ctypes.string_at(memory, 1)", signal.SIGSEGV, ""),
        ("call('hipMemsetD8Async', memory, 0, c_size_t(5), None)", signal.SIGABRT, "holds"),
        ("call('hipSetDevice', 1); call('hipFree', memory)", signal.SIGABRT, "device"),
        ("pass", signal.SIGABRT, "check_for_leaks"),
    ],
)
def test_misuse_ends_the_process(misuse, death, complaint):
    code = f"""
        sys.path.insert(0, sys.argv[1])
        from bare_hip import *
        memory = fetch("hipMalloc", c_size_t(4))
        {misuse}
    """
    process = processes.start(code, Path(__file__).parent, AMDSIM_DEVICES=2, AMDSIM_LEAKS=1)
    assert complaint in process.communicate()[1]
    assert process.returncode == -death
