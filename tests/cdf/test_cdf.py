import bisect
import contextlib
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal

import hiplet as hl
from hiplet.cdf import Index, Model

KEY_DTYPES = ["i8", "u8", "f8", "i4", "u4", "f4"]


def finite(dtype):
    return arrays.arrays(
        dtype, st.integers(1, 60), elements={"allow_nan": False, "allow_infinity": False}
    )


@pytest.mark.parametrize("dtype", KEY_DTYPES)
@given(data=st.data(), knots=st.integers(2, 40))
def test_a_model_is_monotone_and_in_range(device, dtype, data, knots):
    keys = data.draw(finite(dtype))
    model, x = Model.fit(keys, knots, device=device), np.sort(np.r_[keys, data.draw(finite(dtype))])
    shares, slots = model.cdf(x), model.slots(x, 7)
    assert (np.diff(shares) >= 0).all()
    assert model.cdf(keys.max()) == 1
    assert model.cdf(keys.min()) == (keys.min() == keys.max())
    assert_array_equal(slots, np.minimum(np.floor(shares * 7), 6))
    quantiles = model.quantile(np.linspace(0, 1, 101))
    assert (quantiles[1:] >= quantiles[:-1]).all()
    assert (quantiles[0], quantiles[-1]) == (keys.min(), keys.max())


@pytest.mark.parametrize("knots", [1024, 3000])
def test_a_fit_follows_the_data_and_numpy_interp(device, knots):
    keys = np.random.default_rng(0).lognormal(size=300_000)
    model = Model.fit(keys, knots, device=device)
    assert_array_equal(model.knots, Model.fit(keys, knots, device="cpu").knots)
    x = np.sort(keys)[::15]
    assert_allclose(model.cdf(x), np.interp(x, model.knots, model.probabilities), atol=1e-14)
    assert_allclose(model.cdf(x), np.linspace(0, 1, len(x)), atol=0.01)
    assert_allclose(model.quantile(model.cdf(x)), x, rtol=1e-9)


@pytest.mark.parametrize(("n", "knots"), [(1, 9), (10, 9), (11, 10), (20_000, 1024)])
def test_a_fit_with_tails(device, n, knots):
    keys = np.random.default_rng(0).standard_cauchy(n)
    model = Model.fit(keys, knots, tails=True, device=device)
    assert_allclose(model.knots, np.quantile(keys, model.probabilities))
    assert_array_equal(Model(model.knots, model.probabilities, device=device).knots, model.knots)
    levels = [0, 1e-4, 1e-3, 0.1, 0.99, 0.9999, 1] if n > 100 else [0, 1]
    assert_allclose(model.quantile(levels), np.quantile(keys, levels), rtol=0.02)


def test_integers_beyond_doubles_are_exact(device):
    keys = np.arange(2**62, 2**62 + 101, dtype=np.uint64)
    model = Model(keys[[0, 100]], device=device)
    assert_allclose(model.cdf(keys), np.arange(101) / 100, atol=1e-15)
    assert model.quantile(0.25) == 2**62 + 25
    assert Index(keys[:100], device=device).searchsorted(2**62 + 25) == 25
    assert list(Model([-2, 2], device=device).cdf([-np.inf, -1.5, 0.5, 1e30])) == [
        0,
        0.125,
        0.625,
        1,
    ]


def test_ten_equal_keys(device):
    model = Model.fit([0.1] * 10, device=device)
    assert list(model.quantile([0, 0.3, 1])) == [0.1] * 3
    assert_array_equal(model.cdf([0, 0.1, 1, np.nan]), [0, 1, 1, np.nan])
    assert model.slots(np.nan, 5) == 4


def test_occupancy(device):
    keys = np.random.default_rng(1).normal(size=20_000)
    model = Model.fit(keys, device=device)
    taken, collisions = model.occupancy(keys, 40_000)
    assert_array_equal(np.flatnonzero(taken), np.unique(model.slots(keys, 40_000)))
    assert collisions == 20_000 - taken.sum()
    assert collisions == pytest.approx(20_000 - 40_000 * (1 - np.exp(-0.5)), rel=0.1)


def test_a_model_inside_a_kernel(device):
    source = """
    #include <hiplet/device/cdf.h>
    __global__ void there_and_back(hiplet::Model model, long long *x) {
        long long &key = x[threadIdx.x];
        key = model.quantile<long long>(model.cdf(key)) * 10 + model.slot(key, 4);
    }"""
    x = np.array([-8, -4, 0, 32, 64])
    hl.Kernel(source, "there_and_back", device=device)(
        5, Model([-8, 0, 64], device="cpu"), x, block=5
    )
    assert list(x) == [-80, -39, 2, 323, 643]


def test_saving(device, tmp_path):
    model = Model([-(2**63), 5, 2**63 - 1], [0, 0.9, 1], device=device)
    model.save(tmp_path / "m")
    for copy in (Model.load(tmp_path / "m", device=device), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.knots, model.knots, strict=True)
        assert copy.cdf(5) == 0.9
    (tmp_path / "m").write_bytes((tmp_path / "m").read_bytes()[:-40])
    with pytest.raises(ValueError, match="not a hiplet model"):
        Model.load(tmp_path / "m")


def test_a_damaged_model_is_refused_or_unharmed(tmp_path):
    path = tmp_path / "m"
    Model([1, 2], device="cpu").save(path)
    whole = path.read_bytes()
    for i, byte in enumerate(whole):
        path.write_bytes(whole[:i] + bytes([byte ^ 0x89]) + whole[i + 1 :])
        with contextlib.suppress(ValueError):
            assert list(Model.load(path, device="cpu").knots) == [1, 2]


def test_a_later_version_is_named(tmp_path):
    np.savez(tmp_path / "m.npz", hiplet_model_version=2)
    with pytest.raises(ValueError, match="version 2"):
        Model.load(tmp_path / "m.npz")


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda on: Model.fit([], device=on), "no keys"),
        (lambda on: Model.fit([1, np.nan], device=on), "1 of the keys are NaN"),
        (lambda on: Model.fit([1, 2], 1, device=on), "2 to 1048576 knots"),
        (lambda on: Model([2, 1], device=on), "knot 1 does"),
        (lambda on: Model([0, np.inf], device=on), "not finite"),
        (lambda on: Model([1, 2], [0, 0.5], device=on), "number 1 is 0.5"),
        (lambda on: Model([1, 2], device=on).quantile([0.5, 1.5]), "not 1.5"),
        (lambda on: Model([1, 2], device=on).slots([1], 0), "slots"),
        (lambda on: Index([1, 3, 2], device=on), "key 2 comes before key 1"),
        (lambda on: Index([np.nan, 1], device=on), "not sorted"),
        (lambda on: Index([1], device=on).searchsorted(1, "middle"), "side"),
    ],
)
def test_wrong_input(device, attempt, words):
    with pytest.raises(ValueError, match=words):
        attempt(device)


@pytest.mark.parametrize("dtype", [*KEY_DTYPES, "i1", "M8[s]"])
@given(data=st.data(), side=st.sampled_from(["left", "right"]))
def test_searching_any_keys(device, dtype, data, side):
    keys = np.sort(data.draw(arrays.arrays(dtype, st.integers(0, 300))))
    queries = np.r_[keys, data.draw(arrays.arrays(dtype, 20))]
    assert_array_equal(
        Index(keys, device=device).searchsorted(queries, side), np.searchsorted(keys, queries, side)
    )


@given(
    keys=st.sampled_from(KEY_DTYPES).flatmap(finite),
    queries=st.sampled_from(KEY_DTYPES).flatmap(finite),
)
def test_mixed_types_compare_exactly(device, keys, queries):
    keys = np.sort(keys)
    for side, search in (("left", bisect.bisect_left), ("right", bisect.bisect_right)):
        expected = [search(keys.tolist(), query) for query in queries.tolist()]
        assert list(Index(keys, device=device).searchsorted(queries, side)) == expected


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize(
    ("side", "search"), [("left", bisect.bisect_left), ("right", bisect.bisect_right)]
)
def test_integers_that_round_to_a_floating_key(device, dtype, side, search):
    near = [-(2**70), -(2**63), -(2**54), 2**54, 2**63, 2**64, 2**70]
    keys = [-np.inf, *map(float, near), np.inf]
    index = Index(np.array(keys, dtype), device=device)
    for query in [key + step for key in near for step in (-1, 0, 1)] + [10**400, -(10**400)]:
        assert index.searchsorted(query, side) == search(keys, query), query


def test_a_time_that_the_keys_unit_cannot_hold():
    index = Index(np.array(["2020", "2021"], "M8[ns]"))
    assert list(index.searchsorted(np.array(["2020-06", "NaT"], "M8[M]"))) == [1, 2]
    assert index.searchsorted(np.datetime64("9999-12-31")) == 2
    assert index.searchsorted(np.datetime64("0001-01-01"), "right") == 0


def test_the_ends_of_int64(device):
    least, most = -(2**63), 2**63 - 1
    index = Index([least] * 3 + [0] + [most] * 3, device=device)
    assert (index.searchsorted(most), index.searchsorted(most, "right")) == (4, 7)
    assert (index.searchsorted(least - 1, "right"), index.searchsorted(2**70)) == (0, 7)


@pytest.mark.parametrize("spread", ["normal", "zipf"])
def test_a_large_index_is_small_and_exact(device, spread):
    rng = np.random.default_rng(2)
    keys = np.sort(
        (rng.normal(size=200_000) * 1e15).astype(np.int64)
        if spread == "normal"
        else rng.zipf(1.3, 200_000)
    )
    index, queries = Index(keys, device=device), rng.choice(keys, 9000) + rng.integers(-1, 2, 9000)
    assert_array_equal(index.searchsorted(queries), np.searchsorted(keys, queries))
    assert index.nbytes <= 0.05 * keys.nbytes
    assert index.window < 1000 if spread == "normal" else index.window >= (keys == 1).sum()
