"""hiplet.Array, and DLPack on the host."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hiplet as hl

CUBE = np.arange(60).reshape(3, 4, 5)
LAYOUTS = {
    "dense": CUBE,
    "transposed": CUBE.T,
    "reversed": CUBE[::-1, 1:, ::-2],
    "broadcast": np.broadcast_to(CUBE[0], (2, 4, 5)),
    "swapped": CUBE.astype(">i2"),
    "field": CUBE.astype([("a", "u1"), ("b", "f8")])["b"],
    "records": CUBE.astype([("a", "u1"), ("b", "f4")]),
    "complex": CUBE * 1j,
    "scalar": np.array(True),
    "empty": CUBE[:, :0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_there_and_back(device, layout):
    values = LAYOUTS[layout]
    array = hl.asarray(values, device=device)
    assert (array.shape, array.nbytes, array.device.name) == (values.shape, values.nbytes, device)
    assert_array_equal(array.numpy(), values)
    assert hl.asarray(array) is array


@pytest.mark.parametrize("size", [2**24 - 1, 2**24, 3 * 2**24 + 5])
def test_large_copies_at_odd_addresses(device, size):
    values = np.frombuffer(np.random.default_rng(size).bytes(size + 1), np.uint8)[1:]
    back = np.zeros(size + 4, np.uint8)
    hl.copyto(back[3:-1], hl.asarray(values, device=device))
    assert np.array_equal(back, np.pad(values, (3, 1)))


def test_copyto_keeps_to_its_elements_and_allows_overlap(device):
    whole = np.full(12, -1, ">i8")
    hl.copyto(whole[1::3], hl.asarray(np.arange(4), device=device))
    assert list(whole) == [-1, 0, -1, -1, 1, -1, -1, 2, -1, -1, 3, -1]
    line = np.arange(5)
    hl.copyto(line, line[::-1])
    assert list(line) == [4, 3, 2, 1, 0]


@pytest.mark.parametrize(
    ("shape", "dtype"), [((2, 70, 45), "u1"), ((3, 2, 1100), "f8"), ((1, 700, 3), "f4")]
)
def test_copies_that_transpose(device, shape, dtype):
    values = np.random.default_rng(0).integers(0, 200, shape).astype(dtype)
    resident = hl.asarray(values, device=device)
    assert np.array_equal(hl.sort(resident[:, ::-1], axis=1), np.sort(values, axis=1))


def test_zeros_are_zero_in_reused_memory(device):
    hl.asarray(np.ones(999), device=device)
    assert not hl.zeros(999, device=device).numpy().any()


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (lambda: hl.empty(-1), ValueError, "shape must be from 0"),
        (lambda: hl.empty((2**40, 2**40)), ValueError, r"larger than 2\^50"),
        (lambda: hl.empty(2**46), MemoryError, "no room"),
        (lambda: hl.empty((1,) * 9), ValueError, "9 dimensions"),
        (lambda: hl.asarray([object()]), TypeError, "dtype object"),
        (lambda: hl.asarray(np.ma.masked_less([1, 2], 2)), TypeError, "mask"),
        (lambda: hl.copyto(hl.empty(2), np.ones(3)), ValueError, r"shape \(3,\)"),
        (lambda: hl.copyto(hl.empty(2), np.ones(2, int)), TypeError, "float64, not int64"),
        (lambda: hl.empty(1, device="tpu"), ValueError, "unknown device"),
        (lambda: hl.empty(1, device="cuda:99"), hl.UnavailableError, "cuda:99"),
    ],
)
def test_refusals(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt()


def test_a_memory_limit_is_kept_and_survived(real_device):
    device = hl.Device(real_device, memory_limit=1 << 20)
    with pytest.raises(MemoryError, match="memory limit"):
        hl.sort(np.arange(1 << 18), device=device)
    assert device.memory()[0] == 0
    assert list(hl.sort([2, 1], device=device)) == [1, 2]


def test_numpy_shares_the_memory_and_keeps_it_alive():
    device = hl.Device("cpu")
    array = hl.asarray(np.arange(512), device=device)
    shared = np.from_dlpack(array)
    hl.sort(array, descending=True, out=array)
    del array
    assert (shared[0], device.memory()[0]) == (511, 4096)
    del shared
    assert device.memory()[0] == 0


@pytest.mark.parametrize("max_version", [None, (1, 0)])
def test_a_capsule_that_nobody_takes_frees_the_memory(real_device, max_version):
    device = hl.Device(real_device)
    capsule = hl.empty(512, device=device).__dlpack__(max_version=max_version)
    assert device.memory()[0] == 4096
    del capsule
    assert device.memory()[0] == 0
