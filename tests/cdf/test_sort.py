import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal
from sort_cases import bits_of, stable_order

import hiplet as hl
from hiplet._array import operand
from hiplet._native import check, lib, options

DTYPES = ["i8", "u8", "f8", "i4", "u4", "f4", "i2", "u1", "f2", "?", "M8[s]", "m8[ns]", ">f8"]


def nested_clusters(rng, n):
    return sum(rng.integers(0, 4, n) << shift for shift in range(0, 60, 6))


SHAPES = {
    "uniform": lambda rng, n: rng.integers(0, 2**64, n, np.uint64),
    "normal32": lambda rng, n: rng.standard_normal(n, np.float32),
    "lognormal": lambda rng, n: rng.lognormal(0, 9, n),
    "zipf": lambda rng, n: rng.zipf(1.2, n),
    "sixteen": lambda rng, n: rng.integers(-(2**63), 2**63, 16)[rng.integers(0, 16, n)],
    "hundreds": lambda rng, n: rng.random(n // 300)[rng.integers(0, n // 300, n)],
    "constant": lambda rng, n: np.full(n, 2**64 - 1, np.uint64),
    "clusters": nested_clusters,
    "outliers": lambda rng, n: np.where(
        rng.random(n) < 1e-3, rng.integers(-(2**63), 2**63, n), rng.integers(0, n, n)
    ),
    "sorted": lambda rng, n: np.arange(n, dtype=np.int32) // 3,
    "reversed": lambda rng, n: np.arange(n)[::-1] << 20,
    "any_bits": lambda rng, n: rng.integers(0, 2**32, n, np.uint32).view(np.float32),
    # What the estimate counts looks nothing like the rest, so the buckets overflow.
    "periodic": lambda rng, n: rng.integers(0, 2**40, n) + (np.arange(n) % 128 < 16) * 2**50,
}


def bit_patterns(keys):
    return np.sort(bits_of(keys))


def check_all(keys, device, descending=False):
    before, order = keys.copy(), stable_order(keys, descending)
    ordered = hl.sort(keys, descending=descending, device=device)
    assert_array_equal(ordered, keys[order])
    assert_array_equal(bit_patterns(ordered), bit_patterns(keys))
    assert_array_equal(hl.argsort(keys, descending=descending, device=device), order)
    assert keys.tobytes() == before.tobytes()
    return order


@pytest.mark.parametrize("dtype", DTYPES)
@given(data=st.data(), descending=st.booleans())
def test_any_keys(device, dtype, data, descending):
    keys = data.draw(arrays.arrays(dtype, st.integers(0, 200)))
    order = check_all(keys, device, descending)
    values = np.arange(3 * len(keys), dtype=np.int16).reshape(-1, 3)
    ordered, rows = hl.sort_pairs(keys, values, descending=descending, device=device)
    assert ordered.astype(dtype).tobytes() == keys[order].tobytes()
    assert_array_equal(rows, values[order])


@pytest.mark.parametrize("shape", SHAPES)
def test_hard_distributions(device, shape):
    check_all(SHAPES[shape](np.random.default_rng(1), 70_001), device)


@pytest.mark.parametrize("shape", SHAPES)
def test_hard_distributions_at_depth(real_device, shape):
    keys = SHAPES[shape](np.random.default_rng(2), 3_000_001)
    check_all(keys, real_device)


@pytest.mark.parametrize("simulator", ["sim32", "sim64"])
def test_overflowing_buckets_in_simulation(simulator):
    keys = SHAPES["periodic"](np.random.default_rng(3), 2_200_000)
    assert_array_equal(hl.sort(keys, device=simulator), np.sort(keys))


@pytest.mark.parametrize("n", [4095, 4096, 4097, 4608, 4609, 6144, 6145, 9217])
def test_sizes_about_a_leaf(device, n):
    check_all(np.random.default_rng(n).normal(size=n), device, descending=True)


@pytest.mark.parametrize("shape", ["clusters", "zipf", "constant", "any_bits"])
def test_splitting_by_range_alone(device, shape):
    """The path that bounds the depth when every sample misleads."""
    keys = SHAPES[shape](np.random.default_rng(4), 30_000)
    order, context = np.empty(len(keys), np.int64), hl.Device(device)
    check(
        lib.hiplet_argsort(
            context._context,
            operand(keys).view,
            options("sort", learned_levels=0),
            operand(order).view,
        )
    )
    assert_array_equal(order, stable_order(keys))


def test_nan_and_zero(device):
    negative_nan = np.array([0xFFF8 << 48], np.uint64).view(float)[0]
    for descending in (False, True):
        ordered = hl.sort(np.array([negative_nan, 1.0]), descending=descending, device=device)
        assert ordered.tobytes() == np.array([1.0, negative_nan]).tobytes()
        assert list(hl.argsort([0.0, -0.0, 0.0], descending=descending, device=device)) == [0, 1, 2]


def test_in_place_and_overlapping(device):
    keys = np.random.default_rng(5).integers(0, 999, 20_000)
    order = stable_order(keys)
    resident, values = hl.asarray(keys, device=device), hl.asarray(np.arange(20_000), device=device)
    hl.sort_pairs(resident, values, out=(resident, values))
    assert_array_equal(resident, keys[order])
    assert_array_equal(values, order)
    resident = hl.asarray(keys, device=device)
    assert hl.sort(resident, out=resident) is resident
    assert_array_equal(resident, keys[order])
    shifted = np.r_[keys, 0]
    hl.sort(shifted[:-1], out=shifted[1:], device=device)
    assert_array_equal(shifted[1:], keys[order])


def test_running_out_of_memory_loses_nothing(real_device):
    keys, failures = np.random.default_rng(6).random(100_000), 0
    for limit in range(2 * keys.nbytes + 4096, 8 * keys.nbytes, keys.nbytes // 4):
        small = hl.Device(real_device, memory_limit=limit)
        ours, values = hl.asarray(keys, device=small), hl.asarray(-keys, device=small)
        for attempt in (hl.sort_pairs, hl.sort):
            try:
                attempt(ours, values, out=(ours, values)) if attempt is hl.sort_pairs else attempt(
                    ours, out=ours
                )
            except MemoryError:
                failures += 1
            assert_array_equal(np.sort(ours), np.sort(keys))
            if attempt is hl.sort_pairs:
                assert_array_equal(values, -ours.numpy())
    assert 0 < failures < 40


def test_cancelling_loses_nothing():
    keys = np.random.default_rng(7).random(1_500_000)
    ours = keys.copy()
    with hl.progress(lambda _: False), pytest.raises(hl.CancelledError):
        hl.sort(ours, out=ours, device=hl.Device("sim32", threads=1))
    assert_array_equal(ours, keys)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_scratch_is_within_bounds(real_device, dtype):
    home, n = hl.Device(real_device, pool_bytes=0), 1 << 22
    keys = hl.asarray(np.random.default_rng(8).random(n, dtype), device=home)
    order, values = hl.empty(n, np.int64, device=home), hl.zeros((n, 3), dtype, device=home)
    for work, arrays_used in [
        (lambda: hl.argsort(keys, out=order), [keys, order]),
        (lambda: hl.sort_pairs(keys, values, out=(keys, values)), [keys, order, values]),
        (lambda: hl.sort(keys, out=keys), [keys]),
    ]:
        held, _ = home.memory()
        work()
        assert home.memory()[1] - held <= 2.5 * sum(array.nbytes for array in arrays_used)


def test_wrong_input(device):
    with pytest.raises(TypeError, match="complex128"):
        hl.sort(np.ones(3, complex), device=device)
    with pytest.raises(ValueError, match="one dimension"):
        hl.sort_pairs(np.ones((3, 3)), np.ones(3), device=device)
    with pytest.raises(TypeError, match="out must be float64"):
        hl.sort(np.ones(3), out=np.ones(3, int), device=device)
    with pytest.raises(ValueError, match="3 keys"):
        hl.sort_pairs(np.ones(3), np.ones(4), device=device)
    with pytest.raises(TypeError, match="mask"):
        hl.sort([2, 1], out=np.ma.masked_equal([1, 2], 1), device=device)
    assert list(hl.sort([2**64 - 1, 2**63 - 1], device=device)) == [2**63 - 1, 2**64 - 1]


def test_zip_codes(device, data):
    places = np.loadtxt(data / "keys/zipcodes.csv", delimiter=",", skiprows=1, usecols=(1, 2))
    grid = ((places + 180) / 360 * 2**32).astype(np.uint64)
    woven = sum(
        (grid[:, axis] >> np.uint64(bit) & np.uint64(1)) << np.uint64(2 * bit + axis)
        for bit in range(32)
        for axis in (0, 1)
    )
    for keys in (*places.T, woven):
        check_all(keys, device)
