"""Sorts along an axis and in segments, of every type of key."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal
from sort_cases import (
    KEY_TYPES,
    any_keys,
    assert_same_bits,
    bits_of,
    comparable,
    stable_order,
)

import hiplet as hl


def check_along(keys, device, axis=-1, descending=False):
    settings = {"descending": descending, "device": device}
    order = stable_order(keys, descending, axis)
    assert_array_equal(hl.argsort(keys, axis, **settings), order, strict=True)
    ordered = hl.sort(keys, axis, **settings)
    assert_array_equal(comparable(ordered), comparable(np.take_along_axis(keys, order, axis)))
    assert_array_equal(np.sort(bits_of(ordered), axis), np.sort(bits_of(keys), axis))


def check_segments(keys, offsets, device, descending=False):
    settings = {"offsets": offsets, "descending": descending, "device": device}
    segment = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    order = stable_order(keys, descending)
    order = order[np.argsort(segment[order], kind="stable")]
    assert_array_equal(hl.argsort(keys, **settings), order)
    resident = hl.asarray(keys, device=device)
    hl.sort(resident, out=resident, **settings)
    assert_array_equal(comparable(resident.numpy()), comparable(keys[order]))


@given(
    shape=arrays.array_shapes(max_dims=3, min_side=0, max_side=11),
    dtype=st.sampled_from(KEY_TYPES),
    axis=st.integers(-3, 2),
    descending=st.booleans(),
)
def test_any_shape_and_axis(device, shape, dtype, axis, descending):
    keys = any_keys(np.random.default_rng(shape), shape, dtype)
    check_along(keys, device, axis % len(shape) - len(shape) * (axis < 0), descending)


@pytest.mark.parametrize(
    ("rows", "length", "dtype"),
    [(300, 2, "f4"), (9, 100, "f8"), (2, 1153, "f2"), (2, 4700, "f4"), (2, 4700, "i2")],
)
def test_rows_by_each_method(device, rows, length, dtype):
    check_along(any_keys(np.random.default_rng(1), (rows, length), dtype), device, -1, rows < 9)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", KEY_TYPES, ids=str)
def test_rows_of_every_length(real_device, dtype):
    rng = np.random.default_rng(2)
    for length in 9, 10, 256, 257, 2304, 4608, 4609, 6145, 50_000:
        keys = any_keys(rng, (100_000 // length, length), dtype)
        check_along(keys, real_device, descending=length % 2)


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "length"), [(6, 5000), (3, 9000), (1, 24_000)])
@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8"])
def test_long_rows(device, rows, length, dtype):
    check_along(any_keys(np.random.default_rng(3), (rows, length), dtype), device)


@pytest.mark.slow
def test_radix_passes_over_whole_words(device):
    """A simulator takes them for this length, and a GPU for far more keys, if queued."""
    shape = (1, 25_000) if device in ("cpu", "sim32", "sim64") else (3, 200_001)
    with hl.queued():
        check_along(any_keys(np.random.default_rng(3), shape, "f4"), device)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f4", "i8", "f2", "u1"])
@pytest.mark.parametrize("length", [13, 37, 3000, 4609, 10_000, 70_000, 2**20, 5_000_000])
def test_many_keys(gpu, dtype, length):
    shape = 5_000_000 // length, length
    check_along(any_keys(np.random.default_rng(4), shape, dtype), gpu)


def test_pairs_keep_the_bits_of_keys_that_compare_equal(device):
    keys = any_keys(np.random.default_rng(5), 5000, "f2")
    for dtype in "f2", "f4":
        typed = keys.astype(dtype)
        ordered, places = hl.sort_pairs(typed, np.arange(len(keys)), device=device)
        assert_array_equal(places, stable_order(typed))
        assert_same_bits(ordered, typed[places])


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "span"), [("i4", 200), ("i8", 1000), ("u8", 2**16), ("f8", 9)])
def test_wide_keys_that_span_few_bits(real_device, dtype, span):
    rng = np.random.default_rng(6)
    keys = (rng.integers(0, span, 2**21 + 1) + (2**52 if dtype[1] == "8" else -99)).astype(dtype)
    check_along(keys, real_device, descending=span > 999)
    keys[1] = 2**30  # which a glance at the keys misses
    assert_array_equal(hl.argsort(keys, device=real_device), stable_order(keys))


@given(
    lengths=st.lists(st.integers(0, 40), max_size=8),
    dtype=st.sampled_from(KEY_TYPES),
    descending=st.booleans(),
)
def test_any_segments(device, lengths, dtype, descending):
    keys = any_keys(np.random.default_rng(lengths), sum(lengths), dtype)
    check_segments(keys, np.cumsum([0, *lengths]), device, descending)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8"])
def test_segments_of_every_length(device, dtype):
    rng = np.random.default_rng(7)
    lengths = rng.permutation([0, 0, 4608, 4609, 6200, 13_000, *(2 ** rng.uniform(0, 10, 70))])
    offsets = np.cumsum([0, *lengths.astype(int)])
    check_segments(any_keys(rng, offsets[-1], dtype), offsets, device, descending=dtype == "f2")


def test_segments_with_nulls():
    keys = np.ma.masked_equal([3, 0, 1, 0, 9, 2], 0)
    assert hl.sort(keys, offsets=[0, 3, 6]).tolist() == [1, 3, None, 2, 9, None]


def test_strided_arrays_on_a_device(device):
    keys = np.random.default_rng(8).integers(0, 9, (6, 5, 4))
    part = hl.asarray(keys, device=device)[::-2, 1:]
    assert_array_equal(hl.argsort(part, None), np.argsort(keys[::-2, 1:], None, "stable"))
    assert hl.sort(part, 1, out=part) is part
    assert_array_equal(part, np.sort(keys[::-2, 1:], 1))


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4"])
def test_scratch_is_within_bounds_for_rows(real_device, dtype):
    home = hl.Device(real_device, pool_bytes=0)
    for length, sort in itertools.product([100, 4700, 7000, 2**18], [hl.sort, hl.argsort]):
        keys = any_keys(np.random.default_rng(9), (2**18 // length, length), dtype)
        resident = hl.asarray(keys, device=home)
        out = resident if sort is hl.sort else hl.empty(keys.shape, np.int64, device=home)
        held, _ = home.memory()
        sort(resident, out=out)
        assert home.memory()[1] - held <= 2.5 * sum(one.nbytes for one in {resident, out})


def test_numpys_arguments():
    assert hl.sort([[2, 3], [1, 0]], None, "stable").tolist() == [0, 1, 2, 3]
    assert hl.argsort([[2, 3], [1, 4]], axis=0, stable=True).tolist() == [[1, 0], [0, 1]]
    assert hl.argsort(5).tolist() == [0]


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"axis": 1}, np.exceptions.AxisError, "axis 1 is out of bounds"),
        ({"axis": 0.5}, TypeError, "axis must be an integer"),
        ({"kind": "bubble"}, ValueError, "kind must be one of"),
        ({"kind": "stable", "stable": True}, ValueError, "both"),
        ({"offsets": []}, ValueError, "must begin with 0"),
        ({"offsets": [1, 4]}, ValueError, "offset 0 does not"),
        ({"offsets": [0, 3, 2, 4]}, ValueError, "offset 2 does not"),
        ({"offsets": [0, 2**62, 4]}, ValueError, "offset 1 does not"),
        ({"offsets": [0, 3]}, ValueError, "number of keys, 4"),
        ({"offsets": [0, 4.0]}, TypeError, "integer"),
        ({"offsets": [[0, 4]]}, ValueError, "one dimension"),
    ],
)
def test_refusals(real_device, arguments, error, words):
    with pytest.raises(error, match=words):
        hl.sort(np.ones(4), device=real_device, **arguments)
