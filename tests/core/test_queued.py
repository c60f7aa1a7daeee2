"""Queued calls, on a stream that runs late."""

import concurrent.futures
import gc

import numpy as np
import processes
import pytest
from numpy.testing import assert_array_equal
from streams import INTERPRETED, Stream

import hiplet as hl

N = 256
RAMP = np.arange(N, dtype=np.float32)
SOURCE = """
__constant__ float offset;
__global__ void step(float *x, float a) { x[threadIdx.x] = 2 * x[threadIdx.x] + a; }
__global__ void add(float *x, const float *y) { x[threadIdx.x] += y[threadIdx.x] + offset; }
"""
CHECKED = """
__global__ void fine(const float *x) {}
__global__ void positive(const float *x) { assert(x[threadIdx.x] > 0); }
"""


@pytest.fixture
def home(gpu):
    return hl.Device(gpu)


@pytest.fixture
def module(home):
    return hl.Module(SOURCE, device=home)


@pytest.fixture
def x(home):
    return hl.asarray(RAMP, device=home)


def test_every_device_takes_a_queued_block(device):
    step = hl.Kernel(SOURCE, "step", device=device)
    with hl.queued():
        x = hl.asarray(RAMP, device=device)
        for a in range(3):
            step(N, x, a)
    x.device.synchronize()
    assert_array_equal(x.numpy(), 8 * RAMP + 4)


def test_calls_return_while_the_stream_is_blocked(stream, home, module):
    def calls(home):
        rng, x = hl.random.Generator(1), hl.asarray(RAMP, device=home)
        drawn = [rng.normal(out=hl.empty(N, device=home)), rng.gamma(hl.zeros(N, device=home))]
        drawn.append(rng.poisson(30, out=hl.empty(N, np.int64, device=home)))
        hl.copyto(x[::-1], x)
        return [*drawn, x[[3, -1]], x.reshape(4, -1)[:, ::2].reshape(-1)]

    def launches():
        x = hl.zeros(2 * N, np.float32, device=home)
        module.set("offset", 1)
        module["step"](N, x[::2], 3)
        module["add"](N, x[::2], RAMP)
        return x[::2]

    with hl.queued(stream):
        calls(home), launches()  # loading code may wait
    with stream.blocked(), hl.queued(stream):
        results, x = calls(home), launches()
    for result, expected in zip(results, calls("cpu"), strict=True):
        assert_array_equal(result.numpy(), expected.numpy())
    assert_array_equal(x.numpy(), RAMP + 4)


def test_a_call_outside_the_block_is_complete(stream, module, x):
    with hl.queued(stream):
        stream.delay()
        module["step"](N, x, 1)
    module["step"](N, x, 1)
    assert stream.runtime.call("StreamQuery", stream.pointer)
    assert_array_equal(x.numpy(), 4 * RAMP + 3)


def test_calls_keep_their_order_across_streams(gpu, stream, module, x):
    other = Stream(gpu)
    with hl.queued(stream):
        stream.delay()
        module["step"](N, x, 1)
        with hl.queued(other):
            module["step"](N, x, 2)
        module["step"](N, x, 3)
    other.destroy()  # which a stream may be once its block has ended
    with hl.queued():
        module["step"](N, x, 4)
    with hl.queued(0):
        module["step"](N, x, 5)
    assert_array_equal(x.numpy(), 32 * RAMP + 16 * 1 + 8 * 2 + 4 * 3 + 2 * 4 + 5)


def test_a_block_is_its_threads_alone(stream, module, x):
    with hl.queued(stream), concurrent.futures.ThreadPoolExecutor() as pool:
        stream.delay()
        module["step"](N, x, 1)
        pool.submit(module["step"], N, x, 2).result()
        assert stream.runtime.call("StreamQuery", stream.pointer)
    assert_array_equal(x.numpy(), 4 * RAMP + 4)


def test_calls_that_have_to_wait_still_work(stream, module, x, tmp_path):
    np.arange(N)[::-1].tofile(tmp_path / "reversed")
    with hl.queued(stream):
        stream.delay()
        module["step"](N, x, 0)
        assert_array_equal(hl.sort(x, descending=True).numpy(), 2 * RAMP[::-1])
        stream.delay()
        module["add"](N, on_host := np.ones(N, np.float32), x)
        assert_array_equal(on_host, 2 * RAMP + 1)
        stream.delay()
        starts = hl.asarray(np.arange(N), device=x.device)
        ends = hl.fs.FileArray(tmp_path / "reversed").walk(starts, 1)
    assert_array_equal(ends.numpy(), np.arange(N)[::-1])


@pytest.mark.parametrize("size", [1, 3584, 3585, 64 << 10, (64 << 10) + 1, 4 << 20])
def test_host_memory_may_change_once_the_call_returns(stream, home, size):
    values = np.random.default_rng(size).integers(1, 256, size, np.uint8)
    spaced = np.repeat(values, 2)
    with hl.queued(stream):
        stream.delay()
        given = values.copy()
        arrays = hl.asarray(given, device=home), hl.asarray(spaced[::2], device=home)
        given[:], spaced[:] = 0, 0
    for array in arrays:
        assert_array_equal(array.numpy(), values)


@pytest.mark.parametrize("size", [100, 1 << 20])
def test_pinned_memory_is_borrowed_only_until_the_call_returns(stream, home, size):
    pinned = stream.runtime.pinned(size)
    pinned[:] = 7
    with hl.queued(stream):
        stream.delay()
        array = hl.asarray(pinned, device=home)
        pinned[:] = 0
        stream.delay()
        hl.copyto(pinned, array)
        assert (pinned == 7).all()


@pytest.mark.parametrize("then", ["waits", "another stream", "trim"])
def test_what_is_dropped_at_once_outlasts_its_work(gpu, stream, home, x, then):
    add, y = hl.Kernel(SOURCE, "add", device=home), hl.asarray(np.repeat(RAMP, 2), device=home)
    with hl.queued(stream):
        stream.delay()
        add(N, x, y[::2])  # by way of scratch
    del add, y
    if then == "trim":
        home.trim()
    with hl.queued() if then == "another stream" else hl.progress(lambda _: None):
        reused = [hl.zeros(size, np.float32, device=home) for size in (N, 2 * N)]
    assert_array_equal(x.numpy(), 2 * RAMP)
    assert not any(array.numpy().any() for array in reused)


def test_a_queued_loop_reuses_its_memory(stream, home, x):
    with hl.queued(stream):
        stream.delay()
        for _ in range(20):
            x = x[::-1].reshape(2, -1)[:, ::-1].reshape(-1)
    assert home.memory()[1] <= 3 * x.nbytes
    assert_array_equal(x.numpy(), RAMP)


def test_a_device_may_be_dropped_with_work_queued(gpu, stream, x):
    with hl.queued(stream):
        stream.delay()
        hl.Kernel(SOURCE, "step", device=hl.Device(gpu))(N, x, 1)
    gc.collect()
    assert_array_equal(x.numpy(), 2 * RAMP + 1)


@pytest.mark.parametrize("own_streams", [False, True])
def test_one_devices_arrays_in_anothers_calls(gpu, stream, module, x, own_streams):
    add = hl.Kernel(SOURCE, "add", device=hl.Device(gpu))
    y = hl.zeros(N, np.float32, device=x.device)
    with hl.queued(stream):
        stream.delay()
        module["step"](N, x, 1)
    with hl.queued(None if own_streams else stream):
        add(N, y, x)
        module["step"](N, y, 0)
        add(N, y, x)
    del x
    hl.zeros(N, np.float32, device=y.device)
    assert_array_equal(y.numpy(), 3 * (2 * RAMP + 1))


def test_arguments_are_checked_at_the_call(stream, module, x):
    scales = hl.asarray(np.ones(N), device=x.device)
    with hl.queued(stream):
        with pytest.raises(TypeError, match="argument 1 of step must be float32, not float64"):
            module["step"](N, scales, 1)
        with pytest.raises(ValueError, match="loc must be finite"):
            hl.random.Generator(1).normal(np.nan, scales)
        with pytest.raises(ValueError, match="scale must be finite and at least 0, not -1"):
            hl.random.Generator(1).normal(0, -np.ones(N), out=x)
        with pytest.raises(IndexError, match="index 256 is outside"):
            x[[N]]
    assert_array_equal(x.numpy(), RAMP)


@pytest.mark.parametrize("wait", [hl.Array.numpy, lambda x: x.device.synchronize(), hl.sort])
def test_a_failed_assert_is_raised_at_the_next_wait(stream, home, x, wait):
    module = hl.Module(CHECKED, device=home)
    with hl.queued(stream):
        stream.delay()
        for name in ("fine", "positive", "fine"):
            module[name](N, x)
    with pytest.raises(hl.DeviceError, match=r"^positive, which was queued earlier: .*assert\("):
        wait(x)
    home.synchronize()
    assert_array_equal(x.numpy(), RAMP)


def test_the_first_bad_value_on_the_device_is_raised_at_the_next_wait(stream, home, x):
    shapes = hl.asarray([1, 2, np.nan, -1], device=home)
    indices = hl.asarray([0, N], device=home)
    with hl.queued(stream):
        stream.delay()
        hl.random.Generator(1).gamma(shapes)
        x[indices]
        with pytest.raises(ValueError, match=r"^a random fill, .*: shape must .* element 2"):
            home.synchronize()
        x[indices]
    with pytest.raises(IndexError, match=r"^a gather, .*: element 1 of the indices .* length 256"):
        home.synchronize()
    home.synchronize()


def test_a_fault_names_the_calls_that_may_have_caused_it(gpu):
    """In a process of its own, as a fault leaves CUDA unusable. ROCm itself would abort."""
    if gpu.startswith("rocm") and not INTERPRETED:
        pytest.skip("ROCm ends the process")
    code = """
    source = "__global__ void wild(long at) { *(volatile int *)at = 1; }"
    wild = hl.Kernel(source, "wild", device=sys.argv[1])
    try:
        with hl.queued():
            wild(1, 256)
        wild.device.synchronize()
    except hl.DeviceError as error:
        print(error)
    """
    assert processes.run(code, gpu).endswith("Queued since the last wait: wild")


def test_an_exception_ends_the_block(stream, module, x):
    with pytest.raises(KeyError), hl.queued(stream):
        raise KeyError
    module["step"](N, x, 0)  # loading code may wait
    stream.delay()
    with stream.blocked():
        module["step"](N, x, 1)
        assert_array_equal(x.numpy(), 4 * RAMP + 1)
        with hl.queued(stream):
            module["step"](N, x, 1)


@pytest.mark.parametrize(
    ("given", "error"),
    [("cuda:0", TypeError), (1.5, TypeError), (True, TypeError), (-1, ValueError)],
)
def test_what_is_no_stream_is_refused(given, error):
    with pytest.raises(error, match="stream must be"):
        hl.queued(given)
