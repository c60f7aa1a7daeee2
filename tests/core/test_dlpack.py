"""Other libraries' GPU arrays in and out of every part, with no copy and in stream order."""

import contextlib
import ctypes
import os
import sys
import types

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hiplet as hl

N = 1000
RING = np.roll(np.arange(N), -1)
KEYS = np.random.default_rng(0).random(N)


class Library:
    """`put` copies from the host and `get` back to it. `take` wraps a hiplet.Array."""

    def __init__(self, gpu):
        self.gpu, self.number = gpu, int(gpu.split(":")[1])


class CuPy(Library):
    def __init__(self, gpu):
        super().__init__(gpu)
        self.cupy = pytest.importorskip("cupy")
        self.cupy.cuda.Device(self.number).use()
        self.put, self.get, self.take = self.cupy.asarray, self.cupy.asnumpy, self.cupy.from_dlpack

    def side_stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)


class PyTorch(Library):
    def __init__(self, gpu):
        super().__init__(gpu)
        self.torch = pytest.importorskip("torch")
        if not self.torch.cuda.is_available():
            pytest.skip("this PyTorch has no GPU")
        self.torch.cuda.set_device(self.number)
        self.take = self.torch.from_dlpack

    def put(self, values):
        return self.torch.tensor(values, device="cuda")

    def get(self, tensor):
        return tensor.cpu().numpy()

    def side_stream(self):
        return self.torch.cuda.stream(self.torch.cuda.Stream())


class JAX(Library):
    def __init__(self, gpu):
        super().__init__(gpu)
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self.jax = pytest.importorskip("jax")
        if self.jax.default_backend() != "gpu":
            pytest.skip("this JAX has no GPU")
        self.jax.config.update("jax_enable_x64", True)
        self.get, self.take = np.asarray, self.jax.numpy.from_dlpack

    def put(self, values):
        return self.jax.device_put(values, self.jax.devices()[self.number])


class Unversioned(Library):
    """The least that a producer from before DLPack 1.0 offers."""

    class Array:
        def __init__(self, inner):
            self.inner = inner
            self.__dlpack_device__ = inner.__dlpack_device__

        def __dlpack__(self, stream=None):
            return self.inner.__dlpack__(stream=stream)

    take = Array

    def put(self, values):
        return self.Array(hl.asarray(values, device=self.gpu))

    def get(self, array):
        return array.inner.numpy()


def libraries(*kinds):
    return pytest.mark.parametrize("library", kinds, indirect=True)


@pytest.fixture(params=[CuPy, PyTorch, JAX, Unversioned])
def library(request, gpu):
    return request.param(gpu)


def received(library, array):
    assert isinstance(array, hl.Array)
    assert array.device.name == library.gpu
    return library.get(library.take(array))


def test_random(library):
    drawn = hl.random.Generator(1).normal(library.put(KEYS), 2.0)
    expected = hl.random.Generator(1).normal(KEYS, 2.0, device="cpu")
    assert_array_equal(received(library, drawn), expected)


def test_fs(library, tmp_path):
    RING.tofile(tmp_path / "ring")
    ends = hl.fs.FileArray(tmp_path / "ring").walk(library.put(np.arange(N)), 3)
    assert_array_equal(received(library, ends), np.roll(RING, -2))


def test_graph(library):
    sources, targets = library.put(np.array([0, 1, 2, 1])), library.put(np.array([1, 2, 0, 1]))
    ranks = hl.graph.pagerank(hl.graph.Graph.from_edges(sources, targets)).ranks
    assert_allclose(received(library, ranks), [0.265920, 0.480056, 0.254024], atol=2e-6)


def test_cdf(library):
    keys = library.put(KEYS)
    ordered, order = hl.sort_pairs(keys, library.put(np.arange(N)))
    assert_array_equal(received(library, order), np.argsort(KEYS))
    places = hl.cdf.Index(library.take(ordered)).searchsorted(keys)
    assert_array_equal(received(library, places), np.argsort(np.argsort(KEYS)))
    assert_allclose(received(library, hl.cdf.Model.fit(keys).cdf(keys)), KEYS, atol=0.05)
    assert_array_equal(library.get(keys), KEYS)


def test_stencil(library):
    shift = hl.stencil.Stencil("next.u = u(1);", {"u": np.int64})
    shifted = shift.run(library.put(RING), 3, boundary="wrap")
    assert_array_equal(received(library, shifted), np.roll(RING, -3))


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "i4", "i8", "f2", "f4", "f8", "c8"])
def test_dtypes_cross_both_ways(library, dtype):
    values = np.arange(6).reshape(2, 3).astype(dtype)
    assert_array_equal(hl.asarray(library.put(values)).numpy(), values, strict=True)
    array = hl.asarray(values, device=library.gpu)
    assert_array_equal(received(library, array), values, strict=True)


def test_a_borrowed_array_is_not_copied(library):
    array, device = library.put(KEYS), hl.Device(library.gpu)
    borrowed = hl.asarray(array, device=device)
    assert device.memory()[1] == 0
    assert_array_equal(borrowed.numpy(), KEYS)


@libraries(CuPy, PyTorch, Unversioned)
def test_writes_are_seen_on_both_sides(library):
    theirs, ours = library.put(KEYS), hl.zeros(N, device=library.gpu)
    assert hl.sort(theirs, out=theirs) is theirs
    assert_array_equal(library.get(theirs), np.sort(KEYS))
    taken = library.take(ours)
    source = "__global__ void twice(const double *x, double *y) { y[threadIdx.x] = 2 * *x; }"
    hl.Kernel(source, "twice", device=library.gpu)(N, theirs, taken, block=N)
    assert_array_equal(ours.numpy(), np.full(N, 2 * KEYS.min()))


@libraries(JAX)
def test_an_immutable_array_is_not_written(library):
    with pytest.raises(ValueError, match="read-only"):
        hl.sort(KEYS, out=library.put(KEYS))


@libraries(CuPy, PyTorch)
def test_strided_views(library):
    table = library.put(KEYS.reshape(-1, 4))
    hl.sort(table[:, 1], out=table[:, 2])
    expected = KEYS.reshape(-1, 4).copy()
    expected[:, 2] = np.sort(expected[:, 1])
    assert_array_equal(hl.asarray(table.T).numpy(), expected.T)


# Work that the GPU is still far behind with when the host has queued it all.
LARGE, ADDITIONS = 1 << 25, 200


@libraries(CuPy, PyTorch)
@pytest.mark.parametrize("aside", [False, True])
def test_a_call_waits_for_the_producers_stream(library, aside):
    with library.side_stream() if aside else contextlib.nullcontext():
        counts = library.put(np.zeros(LARGE))
        for done in (1, 2):  # the first call is slowed by compiling
            for _ in range(ADDITIONS):
                counts += 1
            assert_array_equal(hl.sort(counts[-N:]).numpy(), done * ADDITIONS)


@libraries(JAX)
def test_a_call_waits_for_jax(library):
    counts = library.put(np.zeros(LARGE))
    for done in (1, 2):
        for _ in range(ADDITIONS):
            counts = counts + 1
        assert_array_equal(hl.asarray(counts).numpy()[-N:], done * ADDITIONS)


@libraries(CuPy, PyTorch)
def test_exported_memory_is_reused_only_after_the_consumers_work(library):
    device = hl.Device(library.gpu)
    hl.zeros(1, device=device)
    with library.side_stream():
        total = library.put(np.zeros(LARGE))
        ones = library.take(hl.asarray(np.ones(LARGE), device=device))
        for _ in range(ADDITIONS):
            total += ones
        del ones
        hl.zeros(LARGE, device=device)
        assert_array_equal(library.get(total[-N:]), ADDITIONS)


@libraries(PyTorch)
def test_a_device_can_work_on_pytorchs_own_stream(library):
    stream = library.torch.cuda.Stream()
    device = hl.Device(library.gpu, stream=stream.cuda_stream)
    assert device.stream == stream.cuda_stream
    with library.torch.cuda.stream(stream):
        assert_array_equal(hl.sort(library.put(KEYS), device=device).numpy(), np.sort(KEYS))
    assert library.torch.cuda.current_device() == library.number


def test_a_gpu_array_is_refused_by_the_cpu(library):
    with pytest.raises(ValueError, match="another device"):
        hl.sort(library.put(KEYS), device="cpu")


@libraries(PyTorch)
def test_a_large_array_in_pinned_memory(library):
    pinned = library.torch.arange(2**22).pin_memory()
    array = hl.asarray(pinned.numpy(), device=library.gpu)
    hl.copyto(pinned.zero_().numpy(), array)
    assert_array_equal(pinned.numpy(), np.arange(2**22))


def flags_of(capsule):
    """DLManagedTensorVersioned has them after its version, its context and its deleter."""
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    managed = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    return ctypes.c_uint64.from_address(managed + 24).value


def test_a_copy_is_flagged_and_the_host_can_ask_for_one(device):
    is_copied, host = 2, (1, 0)
    array = hl.asarray(KEYS, device=device)
    moves = array.__dlpack_device__() != host
    assert flags_of(array.__dlpack__(max_version=(1, 0))) == 0
    assert flags_of(array.__dlpack__(max_version=(1, 0), copy=True)) == is_copied
    assert flags_of(array.__dlpack__(max_version=(1, 0), dl_device=host)) == is_copied * moves

    copy = np.from_dlpack(array, device="cpu", copy=True)
    assert_array_equal(copy, KEYS)
    copy[:] = 0
    assert_array_equal(np.from_dlpack(array, device="cpu"), KEYS)
    with pytest.raises(BufferError) if moves else contextlib.nullcontext():
        array.__dlpack__(dl_device=host, copy=False)
    with pytest.raises(BufferError, match="asarray"):
        array.__dlpack__(dl_device=(2, 99))


def test_a_tensor_whose_gpu_is_not_pytorchs_current_one(gpu, monkeypatch):
    """With a stand-in for PyTorch, as the real one would need two GPUs."""
    number, current = int(gpu.split(":")[1]), [99]

    @contextlib.contextmanager
    def select(index):
        current.append(index)
        yield
        current.pop()

    class Tensor(Unversioned.Array):
        device = types.SimpleNamespace(index=number)

        def __dlpack__(self, stream=None):
            if current[-1] != number:
                raise BufferError("the tensor is on another GPU than the current one")
            return super().__dlpack__(stream)

    cuda = types.SimpleNamespace(device=select, current_device=lambda: current[-1])
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(Tensor=Tensor, cuda=cuda))
    assert_array_equal(hl.asarray(Tensor(hl.asarray(KEYS, device=gpu))).numpy(), KEYS)
    assert current == [99]
