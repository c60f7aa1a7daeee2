"""choice, shuffle, permuted and tables of weights."""

import itertools
import math

import numpy as np
import pytest
from fits import assert_counts_fit, assert_fits, assert_kept
from numpy.testing import assert_array_equal
from scipy import stats

import hiplet as hl
from hiplet.random import Generator, Weights


def orders(n, count, device):
    return Generator(3, device=device).permuted(
        np.tile(np.arange(n, dtype=np.int16), (count, 1)), 1
    )


def assert_uniform(codes, kinds):
    seen = np.unique(codes, return_counts=True)[1]
    assert len(seen) == kinds
    assert_counts_fit(seen, np.full(kinds, 1 / kinds))


def test_a_seed_keeps_its_streams(device):
    rng, table = Generator(2026, device=device), Weights(np.arange(300) % 7, device=device)
    assert_kept(
        np.concatenate([rng.choice(300, n, p=table) for n in (1, 0, 64, 235)]), "choice_weighted"
    )
    assert_kept(
        np.concatenate([rng.choice(n, 16, False) for n in (16, 17, 2048, 2049, 10**12, 2**63 - 1)]),
        "choice_distinct",
    )
    rows = np.arange(160).reshape(4, 40)
    assert_kept(
        np.concatenate([rng.permuted(piece, 1) for piece in (rows[:1], rows[1:])]), "permuted"
    )
    rng.shuffle(rows, 1)
    assert_kept(rows, "shuffle")
    assert_kept(rng.choice(300, 200, False, table), "choice_weighted_distinct")


def test_pieces_give_the_same_values():
    rows, p = np.arange(700).reshape(7, 100), np.arange(5) / 10
    for draw in (lambda rng, x: rng.permuted(x, 1), lambda rng, x: rng.choice(5, len(x), p=p)):
        rng = Generator(1)
        assert_array_equal(
            np.concatenate([draw(rng, rows[:3]), draw(rng, rows[3:])]), draw(Generator(1), rows)
        )


@pytest.mark.parametrize("n", [2, 3, 6])
@pytest.mark.slow
def test_every_short_order_is_as_likely(real_device, n):
    assert_uniform(orders(n, 100_000, real_device) @ n ** np.arange(n), math.factorial(n))


@pytest.mark.parametrize("n", [16, 17, 33, 64])
@pytest.mark.slow
def test_the_places_of_pairs_and_the_parity_are_uniform(real_device, n):
    drawn = orders(n, 20 * n * n + 10_000, real_device)
    assert (np.sort(drawn[:999]) == np.arange(n)).all()
    for i, j in [(0, 1), (0, 4), (0, 8), (n - 2, n - 1)]:
        assert_uniform(drawn[:, i] * n + drawn[:, j], n * (n - 1))
    some = drawn[:4000]
    assert_uniform(np.triu(some[:, :, None] > some[:, None, :]).sum((1, 2)) % 2, 2)


@pytest.mark.parametrize("n", [2049, 300_000, 10**12, 2**63 - 1])
@pytest.mark.slow
def test_a_long_order_has_no_pattern(real_device, n):
    rng, size = Generator(5, device=real_device), min(n, 300_000)
    drawn = np.array([rng.choice(n, size, replace=False) for _ in range(300_000 // size)])
    assert len(np.unique(drawn[0])) == size
    assert 0 <= drawn.min() <= drawn.max() < n
    for lag in (1, 32, 512):
        steps = ((drawn[:, lag:] - drawn[:, :-lag]) % n).ravel()
        assert_fits(steps, stats.randint(1, n) if n < 2**32 else stats.uniform(0, float(n)))
        assert_counts_fit(
            np.bincount((steps - 1) % 32), ((n - 2 - np.arange(32)) // 32 + 1) / (n - 1)
        )


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((37,), "u1"),
        ((20, 3, 5), "i2"),
        ((300, 4), "f4"),
        ((3, 1031), "f8"),
        ((0, 3), "i4"),
        ((19, 2), "U3"),
    ],
)
def test_slices_move_whole_and_in_place(device, shape, dtype):
    values = np.arange(math.prod(shape)).reshape(shape).astype(dtype)
    for axis, n in enumerate(shape):
        expected = values.take(Generator(8).choice(n, n, replace=False), axis)
        on_device, backwards = hl.asarray(values, device=device), values[::-1].copy()[::-1]
        for x in (on_device, backwards):
            assert Generator(8, device=device).shuffle(x, axis - len(shape)) is None
            assert_array_equal(x, expected)


def test_what_only_python_can_move_takes_the_same_order():
    numbers = np.arange(60).reshape(20, 3)
    masked, listed, objects = (
        np.ma.masked_less(numbers, 9),
        numbers.tolist(),
        numbers.astype(object),
    )
    for axis in (None, 0, 1):
        assert_array_equal(
            Generator(2).permuted(objects, axis), Generator(2).permuted(numbers, axis)
        )
    for x in (numbers, masked, listed, objects):
        Generator(2).shuffle(x)
        assert_array_equal(np.asarray(x), numbers)
    assert_array_equal(masked.mask, numbers < 9)
    assert (np.diff(numbers[:, 0]) < 0).any()


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_permuted_keeps_each_line_and_orders_it_alone(device, axis):
    values = np.arange(360).reshape(4, 18, 5)
    result = Generator(1, device=device).permuted(values, axis)
    assert_array_equal(np.sort(result, axis), np.sort(values, axis))
    lines = np.moveaxis(np.argsort(result, axis or 0), axis or 0, -1)
    assert len(np.unique(lines.reshape(-1, lines.shape[-1]), axis=0)) > 15
    x = hl.asarray(values, device=device)
    assert Generator(1).permuted(x, axis, out=x) is x
    assert_array_equal(x, result)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_arrays_on_a_device_stay_there(device, axis):
    values = np.arange(60.0).reshape(3, 4, 5)
    n, x = values.shape[axis], hl.asarray(values, device=device)
    p = np.full(n, 1 / n, np.float32)
    for draw in (
        lambda a: Generator(1).choice(a, (2, 3), axis=axis),
        lambda a: Generator(1).choice(a, axis=axis),
        lambda a: Generator(1).choice(a, 2, False, axis=axis),
        lambda a: Generator(1).choice(a, 7, p=p, axis=axis),
        lambda a: Generator(1).permutation(a, axis),
    ):
        assert isinstance(draw(x), hl.Array)
        assert_array_equal(draw(x), draw(values))
    expected = values.take(Generator(1).choice(n, 7, p=p), axis)
    assert_array_equal(
        Generator(1).choice(values, 7, p=hl.asarray(p, device=device), axis=axis), expected
    )
    out = hl.empty(expected.shape, device=device)
    assert Generator(1).choice(values, p=p, axis=axis, out=out) is out
    assert_array_equal(out, expected)


@pytest.mark.parametrize(
    "weights",
    [
        [3.0, 1],
        np.ones(1000),
        np.arange(3000) % 5,
        1 / np.arange(1, 2000),
        np.r_[np.ones(500), 1e4, np.zeros(9)],
        np.array([1, 0, 2, 3]) * 5e307,
        np.array([1, 0, 2, 3]) * 5e-324,
    ],
)
@pytest.mark.slow
def test_choices_follow_the_weights(real_device, weights):
    table, scaled = Weights(weights, device=real_device), np.divide(weights, max(weights))
    drawn = Generator(6).choice(len(table), 400_000, p=table)
    assert_counts_fit(np.bincount(drawn, minlength=len(table)), scaled / scaled.sum())


def test_a_kernel_takes_a_table_whose_columns_add_up_to_the_weights(device):
    source = """#include <hiplet/device/random.h>
    __global__ void read(hiplet::Generator rng, hiplet::Weights weights,
                         hl_u64 *entries, hl_i64 *drawn) {
        const auto i = hiplet::thread_in_grid();
        entries[i] = weights.handle.entries[i];
        drawn[i] = rng.stream(i).choice(weights);
    }"""
    n, rng = 1024, np.random.default_rng(0)
    weights = rng.pareto(1, n) * (rng.random(n) < 0.8)
    table, entries, drawn = (
        Weights(weights, device=device),
        np.zeros(n, np.uint64),
        np.zeros(n, np.int64),
    )
    hl.Kernel(source, "read", device=device)(n, Generator(1), table, entries, drawn)
    kept, aliases = (entries // n) / (2.0**64 / n), (entries % n).astype(int)
    shares = (kept + np.bincount(aliases, 1 - kept, n)) / n
    assert table.total == pytest.approx(weights.sum(), rel=1e-14)
    assert shares == pytest.approx(weights / table.total, rel=1e-12, abs=1e-18)
    assert weights[drawn].all()
    assert (drawn == weights.argmax()).mean() == pytest.approx(shares.max(), abs=0.05)


def test_without_replacement_each_is_drawn_from_the_rest():
    p, rng = np.array([0.5, 0.0, 0.3, 0.15, 0.05]), Generator(4)
    table, seen = Weights(p, device="cpu"), np.zeros((5, 5), int)
    for _ in range(3000):
        seen[tuple(rng.choice(5, 2, False, table))] += 1
    exact = [(i != j) * p[i] * p[j] / (1 - p[i]) for i, j in itertools.product(range(5), repeat=2)]
    assert_counts_fit(seen.ravel(), exact)
    assert list(rng.choice(4, 3, False, [5e-324, 1, 0, 1e-200])) == [1, 3, 0]
