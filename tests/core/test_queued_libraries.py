"""Queued calls among other libraries' work, on streams that run late."""

import contextlib
import ctypes
import weakref
from ctypes import POINTER, c_char_p, c_int, c_uint32, c_void_p, py_object

import ml_dtypes
import numpy as np
import pytest
import test_dlpack as base
from numpy.testing import assert_array_equal
from streams import Stream, drop_earlier_devices

import hiplet as hl

N = 256
RAMP = np.arange(N, dtype=np.float32)
ADD = "__global__ void add(float *x, const float *y) { x[threadIdx.x] += y[threadIdx.x]; }"


def python_api(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


class CuPy(base.CuPy):
    def new_stream(self):
        made = self.cupy.cuda.Stream(non_blocking=True)
        return made, made.ptr

    def using(self, stream):
        return stream

    def double(self, array):
        return array * 2


class PyTorch(base.PyTorch):
    def new_stream(self):
        made = self.torch.cuda.Stream()
        return made, made.cuda_stream

    def using(self, stream):
        return self.torch.cuda.stream(stream)

    def double(self, array):
        return array * 2


class Exchanging(base.Library):
    """A library of hiplet's own arrays that has DLPack's C exchange API, and nothing else."""

    current = None
    USED = b"used_dltensor_versioned"

    @ctypes.CFUNCTYPE(c_int, py_object, POINTER(c_void_p))
    def export(array, managed):
        capsule = array.inner.__dlpack__(stream=-1, max_version=(1, 0))
        opened = python_api("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
        managed[0] = opened(capsule, b"dltensor_versioned")
        return python_api("PyCapsule_SetName", c_int, py_object, c_char_p)(capsule, Exchanging.USED)

    @ctypes.CFUNCTYPE(c_int, c_int, c_int, POINTER(c_void_p))
    def current_stream(kind, index, stream):
        stream[0] = Exchanging.current
        return 0

    class Table(ctypes.Structure):
        _fields_ = (("version", c_uint32 * 2), ("older", c_void_p), ("functions", c_void_p * 5))

    functions = (
        None,
        ctypes.cast(export, c_void_p),
        None,
        None,
        ctypes.cast(current_stream, c_void_p),
    )
    table = Table((1, 3), None, functions)

    class Array:
        def __init__(self, inner):
            self.inner, self.__dlpack_device__ = inner, inner.__dlpack_device__

    Array.__dlpack_c_exchange_api__ = python_api(
        "PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p
    )(ctypes.addressof(table), NAME := b"dlpack_exchange_api", None)

    def __init__(self, gpu):
        super().__init__(gpu)
        self.device = hl.Device(gpu)
        self.add = hl.Kernel(ADD, "add", device=self.device)

    def new_stream(self):
        return (handle := Stream(self.gpu).handle), handle

    @contextlib.contextmanager
    def using(self, stream):
        outer, Exchanging.current = Exchanging.current, stream
        yield
        Exchanging.current = outer

    def put(self, values):
        with hl.queued(Exchanging.current or 0):
            return self.Array(hl.asarray(values, device=self.device))

    def get(self, array):
        with hl.queued(Exchanging.current or 0):
            return array.inner.numpy()

    def double(self, array):
        with hl.queued(Exchanging.current or 0):
            self.add(N, array.inner, array.inner)
        return array


@pytest.fixture(params=[CuPy, PyTorch, Exchanging])
def library(request, gpu, stream):
    return request.param(gpu)


def libraries(*kinds):
    return pytest.mark.parametrize("library", kinds, indirect=True)


@pytest.fixture
def side(library, gpu):
    """One of the library's streams, made current; and the same as a Stream."""
    theirs, handle = library.new_stream()
    with library.using(theirs):
        library.get(library.double(library.put(0 * RAMP)))  # loading code may wait
        yield theirs, Stream(gpu, handle)
        Stream(gpu, handle).wait()


@pytest.fixture(params=["general path", "short path"])
def add(request, gpu):
    kernel = hl.Kernel(ADD, "add", device=gpu)
    if request.param == "short path":
        kernel(N, *[hl.zeros(N, np.float32, device=gpu)] * 2)
    return kernel


def test_calls_and_the_librarys_work_share_a_stream_with_no_wait(library, side, add, gpu):
    (theirs, late), rng = side, hl.random.Generator(1)
    x, noise = library.put(RAMP), library.put(RAMP)
    library.double(library.put(RAMP)), library.get(x)
    hl.random.Generator(1).normal(out=hl.empty(N, np.float32, device=gpu))
    with late.blocked(), hl.queued(theirs):
        for _ in range(2):
            add(N, x, rng.normal(out=noise))
        x = library.double(x)
    first, second = hl.random.Generator(1).normal(size=(2, N), dtype=np.float32, device="cpu")
    assert_array_equal(library.get(x), 2 * (RAMP + first + second))


@pytest.mark.parametrize("mode", ["waiting", "own stream", "another stream"])
def test_a_call_follows_the_librarys_current_stream(library, side, add, stream, mode):
    x, y = hl.zeros(N, np.float32, device=library.gpu), library.put(RAMP)
    side[1].delay()
    y = library.double(y)
    block = hl.queued(stream if mode == "another stream" else None)
    with contextlib.nullcontext() if mode == "waiting" else block:
        add(N, x, y)
    assert_array_equal(x.numpy(), 2 * RAMP)


def test_a_dropped_array_outlasts_work_on_another_stream(library, side, add, stream):
    x, y = hl.zeros(N, np.float32, device=library.gpu), library.put(RAMP)
    with hl.queued(stream):
        stream.delay()
        add(N, x, y)
        del y
        for other in [library.put(-RAMP) for _ in range(4)]:
            with hl.queued(side[0]):
                library.get(other)
    assert_array_equal(x.numpy(), RAMP)


@libraries(Exchanging)
def test_arrays_are_held_until_their_work_has_run_and_no_longer(library, side, add, stream):
    x = hl.zeros(N, np.float32, device=library.gpu)
    with hl.queued(stream):
        stream.delay()
        add(N, x, library.put(RAMP))
        assert library.device.memory()[0] == RAMP.nbytes
        for _ in range(20):  # with no wait of hiplet's
            stream.wait()
            add(N, x, library.put(RAMP))
            assert library.device.memory()[0] <= 3 * RAMP.nbytes
    x.device.synchronize()
    assert library.device.memory()[0] == 0
    assert_array_equal(x.numpy(), 21 * RAMP)


@libraries(Exchanging)
def test_an_array_on_the_calls_own_stream_is_not_held(library, side, add):
    x = hl.zeros(N, np.float32, device=library.gpu)
    with hl.queued(side[0]):
        add(N, x, library.put(RAMP))
        assert library.device.memory()[0] == 0
    assert_array_equal(x.numpy(), RAMP)


def test_arrays_that_are_still_held_do_not_spoil_a_capture(library, side, add, stream):
    x = hl.zeros(N, np.float32, device=library.gpu)
    with hl.queued(stream):
        add(N, x, library.put(RAMP))
    with stream.captured() as graph:
        add(N, x, x)
    graph.replay()
    assert_array_equal(x.numpy(), 2 * RAMP)


@pytest.mark.parametrize("block", [contextlib.nullcontext, hl.queued])
def test_a_copy_into_another_devices_array_follows_the_library(library, side, block):
    x, y = hl.zeros(N, np.float32, device=hl.Device(library.gpu)), library.put(RAMP)
    side[1].delay()
    y = library.double(y)
    with block():
        hl.copyto(x, y)
    assert_array_equal(x.numpy(), 2 * RAMP)


def test_a_producer_with_only_dlpack_is_ordered_and_held(gpu, stream, add):
    theirs, x = hl.Device(gpu), hl.zeros(N, np.float32, device=gpu)
    with hl.queued(stream):
        stream.delay()
        y = base.Unversioned.Array(hl.asarray(RAMP, device=theirs))
    with hl.queued():
        add(N, x, y)
        del y
        assert theirs.memory()[0] == RAMP.nbytes
    assert_array_equal(x.numpy(), RAMP)
    assert theirs.memory()[0] == 0


@libraries(CuPy, PyTorch)
@pytest.mark.parametrize("borrowed", [False, True])
@pytest.mark.parametrize("part", [np.s_[...], np.s_[3::2]])
def test_a_consumer_follows_queued_calls(library, side, add, stream, part, borrowed):
    x = hl.asarray(library.put(RAMP) if borrowed else RAMP, device=library.gpu)
    with hl.queued(stream):
        stream.delay()
        add(N, x, x)
    taken = library.take(x if part is ... else x[part])
    assert_array_equal(library.get(library.double(taken)), 4 * RAMP[part])


def test_a_queued_loop_seldom_waits_for_what_it_has_exported(gpu, stream):
    home = hl.Device(gpu)
    with hl.queued(stream):
        for _ in range(200):
            hl.zeros(N, np.float32, device=home).__dlpack__(stream=-1)
    with stream.blocked(), hl.queued(stream):
        for _ in range(10):
            hl.zeros(N, np.float32, device=home).__dlpack__(stream=-1)


@libraries(base.JAX)
def test_jax_both_ways(library, add, stream):
    x, y = (
        hl.zeros(N, np.float32, device=library.gpu),
        library.put(np.zeros(base.LARGE, np.float32)),
    )
    for _ in range(base.ADDITIONS):
        y = y + 1
    y = y[-N:]
    alive = weakref.ref(y)
    with hl.queued(stream):
        stream.delay()
        add(N, x, y)
    del y
    others = [library.put(-RAMP) * 2 for _ in range(4)]
    assert_array_equal(library.get(library.take(x) + others[0]), base.ADDITIONS - 2 * RAMP)
    x.device.synchronize()
    assert alive() is None


@libraries(CuPy, PyTorch)
def test_a_view_of_a_librarys_array(library, side):
    theirs = library.put(RAMP.reshape(16, 16))
    view = hl.asarray(theirs.T)[2:, 1]
    hl.copyto(view, -RAMP[:14])
    assert_array_equal(library.get(theirs[1, 2:]), -RAMP[:14])
    assert_array_equal(view[library.put(np.array([1, -1]))].numpy(), [-1, -13])


@libraries(PyTorch, base.JAX)
def test_bfloat16_crosses_both_ways(library):
    array = hl.asarray(RAMP, "bfloat16", device=library.gpu)
    theirs = library.take(array) * 2
    assert str(theirs.dtype).endswith("bfloat16")
    assert_array_equal(
        hl.asarray(theirs).numpy(), (2 * RAMP).astype(ml_dtypes.bfloat16), strict=True
    )


@libraries(PyTorch)
def test_pytorchs_graphs(library, add):
    torch, rng = library.torch, hl.random.Generator(1)
    x, graph = library.put(RAMP), torch.cuda.CUDAGraph()
    drop_earlier_devices()
    with torch.cuda.graph(graph):
        with pytest.raises(ValueError, match="queue this call on that stream"):
            add(N, x, x)
        with hl.queued(torch.cuda.current_stream()):
            add(N, x, rng.normal(out=torch.empty_like(x)) * 2)
    expected, child = RAMP, hl.random.Generator(1, device="cpu").spawn(1)[0]
    for _ in range(3):
        graph.replay()
        expected = expected + 2 * child.normal(size=N, dtype=np.float32)
    assert_array_equal(library.get(x), expected)


@libraries(CuPy)
def test_cupys_graphs(library, side, add):
    x, theirs = library.put(RAMP), side[0]
    drop_earlier_devices()
    theirs.begin_capture()
    with hl.queued(theirs):
        add(N, x, x)
    graph = theirs.end_capture()
    for _ in range(3):
        graph.launch(theirs)
    assert_array_equal(library.get(x), 8 * RAMP)
