"""unique, lexsort, searchsorted and take, against NumPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal
from sort_cases import KEY_TYPES, any_keys, assert_same_bits, comparable

import hiplet as hl

SHAPES = arrays.array_shapes(max_dims=3, min_side=0, max_side=6)


def check_unique(keys, device, wanted=(True, True, True), **settings):
    ours = hl.unique(keys, *wanted, device=device, **settings)
    theirs = np.unique(comparable(np.asarray(keys)), *wanted, **settings)
    for one, other in zip(*(r if any(wanted) else [r] for r in (ours, theirs)), strict=True):
        assert_array_equal(comparable(np.asarray(one)), other.reshape(one.shape), strict=True)


@given(
    shape=SHAPES,
    dtype=st.sampled_from(KEY_TYPES),
    wanted=st.tuples(*[st.booleans()] * 3),
    equal_nan=st.booleans(),
)
def test_any_unique(device, shape, dtype, wanted, equal_nan):
    keys = any_keys(np.random.default_rng(shape), shape, dtype)
    check_unique(hl.asarray(keys, device=device), device, wanted, equal_nan=equal_nan)


def test_unique_of_many_keys(real_device):
    check_unique(np.random.default_rng(1).zipf(1.2, 100_000), real_device)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f2", "i8", "f8"])
def test_an_inverse_that_an_index_finds(real_device, dtype):
    rng = np.random.default_rng(5)
    keys = rng.choice(any_keys(rng, 200_000, dtype), 2**21 if real_device == "cpu" else 2**23)
    values, inverse = hl.unique(keys, return_inverse=True, device=real_device)
    assert_array_equal(values, np.unique(comparable(keys)))
    assert_array_equal(values[inverse], keys)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_unique_slices(device, axis):
    keys = np.random.default_rng(2).integers(0, 2, (30, 2, 2))
    check_unique(keys, device, axis=axis)
    check_unique(hl.asarray(keys, device=device), device, (False, False, True), axis=axis)
    check_unique(keys[:, :0], device, axis=axis)


def test_bools_that_are_views_of_bytes():
    keys = np.uint8([[2, 0], [1, 0], [0, 0], [3, 0]]).view(bool)
    assert hl.unique(keys, return_counts=True)[1].tolist() == [5, 3]
    assert hl.unique(keys, axis=0).tolist() == [[False, False], [True, False]]


def test_slices_with_nan_are_all_distinct(device):
    keys = np.array([[np.nan, 1], [0, 2], [np.nan, 1], [-0.0, 2]])
    assert hl.unique(keys, return_inverse=True, axis=0, device=device)[1].tolist() == [1, 0, 2, 0]


@given(shape=SHAPES, dtypes=st.lists(st.sampled_from(KEY_TYPES), min_size=1, max_size=3))
def test_any_lexsort(device, shape, dtypes):
    rng = np.random.default_rng(shape)
    keys, axis = [any_keys(rng, shape, dtype) for dtype in dtypes], -len(dtypes) % len(shape)
    expected = np.lexsort([comparable(one) for one in keys], axis)
    assert_array_equal(hl.lexsort(keys, axis, device=device), expected, strict=True)


def test_lexsort_of_one_array_in_both_directions(real_device):
    keys = np.random.default_rng(3).integers(0, 30, (3, 30_000))
    order = hl.lexsort(hl.asarray(keys, device=real_device), descending=[False, True, False])
    assert_array_equal(order, np.lexsort(keys * [[1], [-1], [1]]))


def test_lexsort_of_keys_that_share_words(real_device):
    rng, n = np.random.default_rng(6), 2**17
    keys = [
        rng.integers(least, least + 2**bits, n) for least, bits in [(0, 60), (-9, 4), (2**62, 2)]
    ]
    keys += [rng.integers(-1, 1, n) * 2**62, rng.choice(np.float32([-0.0, 0, np.nan]), n)]
    order = hl.lexsort(keys, descending=[False, True, False, False, False], device=real_device)
    assert_array_equal(order, np.lexsort([keys[0], -keys[1], *keys[2:]]))


def test_lexsort_puts_nulls_last():
    keys = [4, 3, 2, 1], np.ma.MaskedArray([5, 0, 7, 9], [0, 1, 0, 1])
    assert hl.lexsort(keys, descending=[False, True]).tolist() == [2, 0, 3, 1]


@given(
    n=st.integers(0, 99), dtype=st.sampled_from(KEY_TYPES), side=st.sampled_from(["left", "right"])
)
def test_any_searchsorted(device, n, dtype, side):
    keys, queries = (
        any_keys(np.random.default_rng([n, i]), s, dtype) for i, s in enumerate([n, (4, 5)])
    )
    sorter = np.argsort(comparable(keys))
    expected = np.searchsorted(comparable(keys), comparable(queries), side, sorter)
    assert_array_equal(hl.searchsorted(keys, queries, side, sorter, device=device), expected)
    index = hl.cdf.Index(keys[sorter], device=device)
    assert_array_equal(index.searchsorted(queries, side), expected)


def test_every_half_is_widened_exactly(real_device):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    keys = np.sort(halves.astype(np.float64))
    assert_array_equal(hl.searchsorted(keys, halves, device=real_device), keys.searchsorted(halves))


CROWDED = {
    "zipf": lambda rng, n: rng.zipf(1.2, n),
    "clusters": lambda rng, n: rng.integers(0, 2**64, n, "u8") & np.uint64(0xF00F_00F0_0F00_FFFF),
    "any_bits": lambda rng, n: any_keys(rng, n, "f8"),
    "bursts": lambda rng, n: (
        (rng.integers(-9999, 9999, 2 * n) << 17 | rng.integers(0, 9, 2 * n)).astype("i4")
        & -0x7F00001
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("pattern", CROWDED)
def test_an_index_refines_crowded_slots(real_device, pattern):
    rng = np.random.default_rng(4)
    keys = np.sort(CROWDED[pattern](rng, 600_001))
    queries = np.concatenate(
        [keys[::13], keys[-70:], (keys[::61].view(f"i{keys.itemsize}") + 1).view(keys.dtype)]
    )
    index = hl.cdf.Index(keys, device=real_device)
    assert index.window > 512
    assert 0.03 < index.nbytes / keys.nbytes < 0.05
    for side in "left", "right":
        assert_array_equal(index.searchsorted(queries, side), keys.searchsorted(queries, side))


@pytest.mark.parametrize(("key_type", "query_type"), [("i8", "f4"), ("f8", "i4")])
@pytest.mark.parametrize("simulator", ["sim32", "sim64"])
def test_many_queries_are_grouped_by_region(simulator, key_type, query_type):
    rng = np.random.default_rng(6)
    keys = np.sort(rng.normal(0, 1e7, 100_000).astype(key_type))
    queries = rng.normal(0, 1e7, 30_001).astype(query_type)
    queries[:3] = -(2**31), 2**30, np.nan if query_type == "f4" else 0
    index = hl.cdf.Index(keys, device=simulator)
    assert_array_equal(index.searchsorted(queries), keys.searchsorted(queries))


@pytest.mark.slow
def test_a_gpu_groups_queries_among_keys_that_far_outgrow_its_cache(gpu):
    count = 2**28
    queries = np.random.default_rng(8).integers(0, 3 * count, 2**24)
    index = hl.cdf.Index(hl.asarray(np.arange(0, 3 * count, 3), device=gpu))
    assert_array_equal(index.searchsorted(queries), (queries + 2) // 3)


@pytest.mark.parametrize("has_room", [True, False])
def test_queries_are_grouped_only_if_there_is_room(has_room):
    keys, queries = np.arange(2**21) * 3, np.random.default_rng(7).integers(0, 3 * 2**21, 2**19)
    home = hl.Device("cpu", memory_limit=(2 if has_room else 1) * queries.nbytes)
    assert_array_equal(
        hl.cdf.Index(keys, device=home).searchsorted(queries), keys.searchsorted(queries)
    )
    assert (home.memory()[1] > queries.nbytes) == has_room


@given(
    shape=arrays.array_shapes(max_dims=3, max_side=5),
    index_shape=arrays.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=3),
    dtype=st.sampled_from(["u1", "f4", "c16", "S3"]),
    index_type=st.sampled_from(["i1", "u2", "i8"]),
    mode=st.sampled_from(["raise", "wrap", "clip"]),
    axis=st.sampled_from([None, 0, -1]),
)
def test_any_take(device, shape, index_shape, dtype, index_type, mode, axis):
    rng = np.random.default_rng(shape)
    array = rng.integers(0, 200, shape).astype(dtype)
    reach = shape[axis or 0] if mode == "raise" else 99
    indices = rng.integers(-reach * (index_type != "u2"), reach, index_shape, index_type)
    ours = hl.take(array, indices, axis, mode=mode, device=device)
    assert_array_equal(ours, np.take(array, indices, axis, mode=mode), strict=True)


@pytest.mark.parametrize("side", ["left", "right"])
def test_so_many_queries_that_an_index_is_built(side):
    rng = np.random.default_rng(7)
    keys, queries = np.sort(rng.integers(0, 99, 300)), rng.integers(-2, 202, 2**21) / 2
    places = hl.searchsorted(keys, queries, side, device="cpu")
    assert_array_equal(places, np.searchsorted(keys, queries, side))
    assert hl.searchsorted(keys[::-1], queries, side, device="cpu").max() <= len(keys)


def test_take_with_extreme_indices(device):
    array = np.arange(7.0)
    for indices in np.array([-(2**63), 2**63 - 1]), np.array([2**64 - 1, 2**63], "u8"):
        wrapped = hl.take(array, indices, mode="wrap", device=device)
        assert_same_bits(wrapped, array[[int(i) % 7 for i in indices]])
        with pytest.raises(IndexError, match="element 0 of the indices is outside axis 0"):
            hl.take(array, indices, device=device)


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (lambda: hl.take([1], [0.0]), TypeError, "must be integers"),
        (lambda: hl.take([1], [-2]), IndexError, "of length 1"),
        (lambda: hl.take([], [0], mode="wrap"), IndexError, "empty"),
        (lambda: hl.take([1], [0], mode="fill"), ValueError, "mode must be"),
        (lambda: hl.lexsort([]), TypeError, "at least one"),
        (lambda: hl.lexsort([[1], [1, 2]]), ValueError, "one shape"),
        (lambda: hl.lexsort([[1]], descending=[True, False]), ValueError, "2 values"),
        (lambda: hl.searchsorted([1, 2], 1, sorter=[0]), ValueError, "the keys' shape"),
        (lambda: hl.searchsorted([1, 2], 1, sorter=[0, 2]), ValueError, "out of range"),
        (lambda: hl.unique([["a"]]), TypeError, "not text"),
        (lambda: hl.searchsorted([1, 2], 1, sorter=[0, -1]), ValueError, "out of range"),
    ],
)
def test_refusals(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt()
