"""topk and quantile. A simulator trusts its samples too far, so there many rows are repaired."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sort_cases import KEY_TYPES, any_keys, assert_same_bits, stable_order

import hiplet as hl

METHODS = [
    *("linear", "lower", "higher", "nearest", "midpoint", "inverted_cdf", "averaged_inverted_cdf"),
    *("closest_observation", "interpolated_inverted_cdf", "hazen", "weibull"),
    *("median_unbiased", "normal_unbiased"),
]
PATTERNS = {
    "normal": lambda rng, n: rng.standard_normal(n, np.float32),
    "constant": lambda rng, n: np.full(n, np.nan, np.float16),
    "rising": lambda rng, n: np.arange(n) - 7,
    "few": lambda rng, n: rng.integers(0, 3, n, np.uint8),
    "extremes": lambda rng, n: any_keys(rng, n, "u8"),
    "any_bits": lambda rng, n: any_keys(rng, n, "f8"),
}


def check_topk(keys, k, device, axis=-1, largest=True):
    values, indices = hl.topk(keys, k, axis, largest, device=device)
    order = stable_order(keys, largest, axis).take(range(k), axis)
    assert_array_equal(indices, order, strict=True)
    assert_same_bits(values, np.take_along_axis(keys, order, axis))


@given(
    rows=st.integers(0, 3),
    length=st.integers(1, 300),
    share=st.floats(0, 1),
    dtype=st.sampled_from(KEY_TYPES),
    axis=st.sampled_from([0, -1]),
    largest=st.booleans(),
)
def test_any_topk(device, rows, length, share, dtype, axis, largest):
    keys = any_keys(np.random.default_rng(length), (rows, length), dtype)
    check_topk(keys.T if axis == 0 else keys, round(share**2 * length), device, axis, largest)


def test_a_row_that_is_sampled(device):
    keys = np.random.default_rng(1).standard_normal(9000, np.float32)
    check_topk(keys, 600, device)
    assert hl.quantile(keys, 0.01, method="lower", device=device) == np.sort(keys)[89]


@pytest.mark.parametrize("k", [1, 20, 100])
def test_rows_that_are_sifted(device, k):
    """The first has ties that differ in their bits, and the last defeats a bound from its end."""
    rng = np.random.default_rng(6)
    rising = np.r_[np.arange(1900), np.zeros(1101)]
    keys = np.float16([rng.choice([-0.0, 0, np.nan], 3001), rng.standard_normal(3001), rising])
    check_topk(keys, k, device)


@pytest.mark.slow
@pytest.mark.parametrize("pattern", PATTERNS)
def test_long_rows(device, pattern):
    keys = PATTERNS[pattern](np.random.default_rng(2), 6 * 9001).reshape(6, -1)
    check_topk(keys, 1, device, largest=False)
    check_topk(keys, 150, device)
    check_topk(keys, 550, device)
    levels, method = [0.02, 0.5], "nearest"
    found = hl.quantile(keys, levels, 1, method=method, device=device)
    assert_array_equal(found, np.quantile(keys, levels, 1, method=method))


@pytest.mark.slow
@pytest.mark.parametrize("pattern", PATTERNS)
def test_several_rounds(real_device, pattern):
    keys = PATTERNS[pattern](np.random.default_rng(3), 1_000_003)
    order = stable_order(keys, descending=True)
    for k in 1, 2048, 100_000, 600_000:
        assert_array_equal(hl.topk(keys, k, device=real_device)[1], order[:k])
    keys = np.nan_to_num(keys)
    for levels in 0, 0.3, [0.5, 0.9999], np.linspace(0, 1, 9):
        found = hl.quantile(keys, levels, method="higher", device=real_device)
        assert_array_equal(found, np.quantile(keys, levels, method="higher"))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", KEY_TYPES, ids=str)
def test_many_rows(gpu, dtype):
    for length, k in (64, 5), (1500, 700), (3000, 300), (5000, 3), (20_000, 2048):
        keys = any_keys(np.random.default_rng(k), (2_000_000 // length, length), dtype)
        check_topk(keys, k, gpu, largest=k > 3)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_of_quantile(method):
    rng = np.random.default_rng(4)
    for n, dtype in (1, "f8"), (8, "i2"), (10, "f4"), (41, "f8"):
        keys = rng.integers(-99, 99, (3, n)).astype(dtype)
        for q in 0.3, np.arange(41) / 40:
            ours, theirs = (of(keys, q, 1, method=method) for of in (hl.quantile, np.quantile))
            assert_allclose(ours, theirs, rtol=1e-5 if dtype == "f4" else 1e-12, atol=1e-9)


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), (2, 1)])
def test_quantile_over_axes(device, axis):
    keys, q = np.random.default_rng(5).random((3, 4, 5)), [[0.1, 1], [0.5, 0.5]]
    keys[1, 2, 3] = np.nan
    for keepdims, given_keys in (False, keys), (True, hl.asarray(keys, device=device)):
        ours = hl.quantile(given_keys, q, axis, keepdims=keepdims, device=device)
        assert isinstance(ours, type(given_keys))
        assert_array_equal(ours, np.quantile(keys, q, axis, keepdims=keepdims), strict=True)


def test_quantile_of_extreme_keys():
    assert hl.quantile([1, np.inf, np.inf], [0, 0.75]).tolist() == [1, np.inf]
    assert hl.quantile(np.array([-128, 127], np.int8), 0.5) == -0.5
    assert hl.quantile([2**62 + 1, 2**62 + 3], 1) == 2**62 + 3
    assert hl.quantile(np.array([0, 10], "M8[s]"), 0.3) == np.datetime64(3, "s")
    assert hl.quantile(np.ones(3, "f4"), 0.3).dtype == "f4"
    assert hl.quantile([1, 4], 0.5, out=np.empty(1)).tolist() == [2.5]


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (lambda: hl.topk([1, 2], 3), ValueError, "k must be from 0 to 2"),
        (lambda: hl.quantile([1, None], 0.5), TypeError, "null"),
        (lambda: hl.topk([1, 2], 1, out=np.ones(1)), TypeError, "tuple of two"),
        (lambda: hl.quantile([1, 2], np.nan), ValueError, r"range \[0, 1\]"),
        (lambda: hl.quantile([1, 2], 0.5j), TypeError, "q must be integers or floats"),
        (lambda: hl.quantile([1, 2], 0.5, method="mean"), ValueError, "method must be"),
        (lambda: hl.quantile([[1]], 0.5, (0, -2)), ValueError, "twice"),
        (lambda: hl.quantile([], 0.5), IndexError, "no keys"),
        (lambda: hl.quantile([True], 0.5), TypeError, "can't be interpolated"),
    ],
)
def test_refusals(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt()
