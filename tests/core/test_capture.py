"""Queued calls in a CUDA or HIP graph."""

import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hiplet as hl

N = 256
RAMP = np.arange(N, dtype=np.float32)
ADD = "__global__ void add(float *x, const float *y) { x[threadIdx.x] += y[threadIdx.x]; }"
DRAW = """
#include <hiplet/device/random.h>
__global__ void pooled(hiplet::StatePool pool, float *x) { x[threadIdx.x] = pool.lock().uniform(); }
__global__ void counted(hiplet::Generator rng, float *x) { *x = rng.stream(0).uniform(); }
"""


@pytest.fixture
def home(gpu):
    return hl.Device(gpu)


@pytest.fixture
def add(home):
    return hl.Kernel(ADD, "add", device=home)


@pytest.fixture
def x(home):
    return hl.zeros(N, np.float32, device=home)


def test_kernels_and_copies_run_at_each_replay_and_not_before(stream, home, add, x):
    given = RAMP.copy()
    with stream.captured() as graph:
        add(N, x, given)
        add(N, x, hl.asarray(given, device=home)[::-1])
        ends = x[[0, -1]]
    given[:] = 0
    assert not x.numpy().any()
    for replays in (1, 2, 3):
        graph.replay()
        assert_array_equal(x.numpy(), replays * (N - 1))
        assert_array_equal(ends.numpy(), replays * (N - 1))


def test_a_graph_keeps_what_was_dropped(stream, home, x):
    add, y = hl.Kernel(ADD, "add", device=home), hl.asarray(RAMP, device=home)
    with stream.captured() as graph:
        add(N, x, y)
        del y
        add(N, x, np.ones(N, np.float32))  # whose scratch must not be what `y` was
    del add
    home.trim()
    others = [hl.zeros(N, np.float32, device=home) for _ in range(3)]
    graph.replay()
    graph.replay()
    assert_array_equal(x.numpy(), 2 * RAMP + 2)
    assert not any(other.numpy().any() for other in others)


def test_a_graphs_calls_share_their_scratch(stream, home, add, x):
    with stream.captured() as graph:
        for _ in range(10):
            add(N, x[::-1], RAMP)
    assert home.memory()[0] == 3 * x.nbytes
    graph.replay()
    assert_array_equal(x.numpy(), 10 * RAMP[::-1])


def test_cuda_gives_the_memory_back_with_the_graph(stream, home, add, x):
    if not home.name.startswith("cuda"):
        pytest.skip("ROCm's graphs keep it as long as the Device")
    with stream.captured() as graph:
        add(N, x, RAMP)
    graph.replay()
    home.synchronize()
    assert home.memory()[0] == 2 * x.nbytes
    graph.destroy()
    for _ in range(1000):  # the driver tells of it from a thread of its own
        home.synchronize()
        if home.memory()[0] == x.nbytes:
            break
        time.sleep(0.01)
    assert home.memory()[0] == x.nbytes


def test_capture_may_follow_queued_work_on_its_stream(stream, add, x):
    with hl.queued(stream):
        stream.delay()
        add(N, x, RAMP)
        with stream.captured() as graph:
            add(N, x, 2 * RAMP)
    graph.replay()
    assert_array_equal(x.numpy(), 3 * RAMP)


FILLS = {
    "normal": lambda rng, **where: rng.normal(1, 2, dtype=np.float32, **where),
    "gamma": lambda rng, **where: rng.gamma(2.5, dtype=np.float32, **where),
    "tabled": lambda rng, **where: rng.poisson(30, **where),
}


@pytest.mark.parametrize("name", FILLS)
def test_each_replay_draws_the_next_numbers_of_a_child(stream, home, name):
    fill, rng, size = FILLS[name], hl.random.Generator(1), 101  # which splits a block of Philox
    outs = [hl.asarray(fill(rng, size=size), device=home) for _ in range(2)]
    twin = hl.random.Generator.from_state(rng.state, device="cpu")
    with stream.captured() as graph:
        for out in outs:
            fill(rng, out=out)
    children = twin.spawn(2)
    assert rng.state == twin.state
    for _ in range(3):
        graph.replay()
        for out, child in zip(outs, children, strict=True):
            assert_array_equal(out.numpy(), fill(child, size=size))


def test_a_state_pool_carries_on_from_replay_to_replay(stream, home, x):
    pooled, expected = hl.Kernel(DRAW, "pooled", device=home), np.empty(N, np.float32)
    pool, twin = (hl.random.StatePool(N, 1, device=home) for _ in range(2))
    with stream.captured() as graph:
        pooled(N, pool, x)
    del pool
    hl.zeros(2 * N, np.uint64, device=home)
    for _ in range(2):
        graph.replay()
        pooled(N, twin, expected)
        assert_array_equal(x.numpy(), expected)


def test_what_cannot_be_captured_is_refused_and_spoils_nothing(stream, home, add, x):
    counted, words = hl.Kernel(DRAW, "counted", device=home), hl.empty(N, np.uint32, device=home)
    rng, large = hl.random.Generator(1), np.ones(1 << 20, np.float32)
    refused = [
        (lambda: counted(1, rng, x), "same numbers at every replay"),
        (lambda: counted(1, rng.at(0), x), "same numbers at every replay"),
        (lambda: hl.random.philox(1, N, out=words), "every replay would give the same"),
        (lambda: rng.normal(RAMP, out=x), "in host memory"),
        (lambda: hl.unique(x), "waits for the device"),
        (lambda: hl.Kernel(ADD, "add", device=home), "compile any kernel"),
        (home.synchronize, "waits for the device"),
        (x.numpy, "copy to the host"),
        (lambda: add(N, x, large), "add can't be captured .* copy from the host"),
    ]
    with stream.captured() as graph:
        for attempt, words_wanted in refused:
            with pytest.raises(ValueError, match=words_wanted):
                attempt()
        add(N, x, RAMP)
    graph.replay()
    assert_array_equal(x.numpy(), RAMP)


def test_a_failure_in_a_replay_is_raised_at_the_next_wait(stream, home, x):
    indices = hl.asarray([0, 1], device=home)
    with stream.captured() as graph:
        x[indices]
    graph.replay()
    home.synchronize()
    hl.copyto(indices, np.array([0, N]))
    graph.replay()
    with pytest.raises(IndexError, match=r"^a gather, .* element 1"):
        home.synchronize()
