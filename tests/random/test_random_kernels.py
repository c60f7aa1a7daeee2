import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats
from sources import only

import hiplet as hl
from hiplet import reference

SOURCE = """
#include <hiplet/device/random.h>
using namespace hiplet;

__global__ void words(Generator rng, u64 first_item, int items, u32 *out) {
    const u64 i = thread_in_grid();
    if (i >= items) return;
    Stream stream = rng.stream(first_item + i);
    for (int k = 0; k < 9; k++) out[9 * i + k] = stream.bits();
}

__global__ void mixed(Generator rng, double *out) {
    Stream s = rng.stream(thread_in_grid());
    const double values[] = {
        s.uniform<float>(), s.uniform_open(), s.uniform_positive<float>(), s.normal<float>(1, 2),
        s.lognormal(), s.exponential<float>(), s.gamma(0.5, 2), s.beta(2, 3), s.uniform(2, 4),
        double(s.poisson(40)), double(s.binomial(9, 0.5)), double(s.integers(-2, 3))};
    for (int k = 0; k < 12; k++) out[12 * thread_in_grid() + k] = values[k];
}

__global__ void ends(double *out) {
    using namespace distribution;
    out[0] = unit(~0u), out[1] = unit(~0ull), out[2] = open_unit(~0u), out[3] = open_unit(~0ull);
    out[4] = open_unit(0u), out[5] = open_unit(0ull);
    out[6] = tail_unit(0u), out[7] = tail_unit(0ull);
}

template <class T, class Angle>
__global__ void functions(const T *x, const T *y, const Angle *angle, T *out) {
    const u64 i = thread_in_grid();
    const auto both = exact::sincos<T>(angle[i]);
    out[4 * i] = exact::log(x[i]), out[4 * i + 1] = exact::exp(y[i]);
    out[4 * i + 2] = both.sin, out[4 * i + 3] = both.cos;
}

__global__ void borrow(StatePool pool, int takers, u64 *out) {
    if (threadIdx.x % 7 >= takers) return;
    for (int visit = 0; visit < 1 + threadIdx.x % 2; visit++) {
        auto stream = pool.lock();
        u64 *record = out + 4 * thread_in_grid() + 2 * visit;
        record[0] = 1 + (stream.subsequence() << 32 | u32(stream.offset()));
        record[1] = stream.bits();
        if (threadIdx.x % 3 == 0) pause();
    }
}
"""


def test_items_do_not_depend_on_the_block_size(device):
    kernel, rng, first = (
        only(SOURCE, "words", device),
        hl.random.Generator(42),
        2**64 - 300,
    )
    for launch, block in enumerate((32, 256, 100)):
        out, again = np.zeros((2, 300, 9), np.uint32)
        kernel(300, rng, first, 300, out, block=block)
        kernel(300, rng.at(launch), first, 300, again, block=64)
        offset = 2**63 + (launch << 32)
        assert_array_equal(out, [reference.philox(42, 9, first + i, offset) for i in range(300)])
        assert_array_equal(again, out)
    assert rng.state["launch"] == 3
    with pytest.raises(ValueError, match="2\\^31"):
        rng.at(2**31)
    with pytest.raises(TypeError, match="Generator"):
        kernel(1, 42, 0, 1, out)


def test_a_mix_of_distributions(device):
    out, on_cpu = np.zeros((2, 10_240, 12))
    only(SOURCE, "mixed", device)(len(out), hl.random.Generator(1), out)
    only(SOURCE, "mixed", "cpu")(len(out), hl.random.Generator(1), on_cpu)
    assert_array_equal(out, on_cpu)
    exact = [
        *[stats.uniform()] * 3,
        stats.norm(1, 2),
        stats.lognorm(1),
        stats.expon(),
        stats.gamma(0.5, scale=2),
        stats.beta(2, 3),
        stats.uniform(2, 2),
    ]
    for values, distribution in zip(out.T, exact, strict=False):
        assert stats.kstest(values, distribution.cdf).pvalue > 1e-3
    assert out[:, 9:].mean(axis=0) == pytest.approx([40, 4.5, 0], abs=0.2)


def test_unit_intervals_keep_to_their_ends(device):
    out = np.zeros(8)
    only(SOURCE, "ends", device)(1, out, block=1)
    assert ((out > 0) & (out < 1)).all()


@pytest.mark.parametrize(
    ("real", "name"), [(np.float32, "float, unsigned"), (np.float64, "double, unsigned long long")]
)
def test_own_functions_are_within_three_ulp(real_device, real, name):
    rng, n, bits = np.random.default_rng(0), 1 << 16, 8 * np.dtype(real).itemsize
    y = rng.uniform(-80, 80, n).astype(real)
    x, angle = (
        np.exp(y * rng.random(n) ** 4).astype(real),
        rng.integers(0, 2**bits, n, f"u{bits // 8}"),
    )
    out = np.zeros((n, 4), real)
    only(SOURCE, f"functions<{name}>", real_device)(n, x, y, angle, out)
    wide = np.longdouble
    turned = angle.astype(wide) / 2**bits * 8 * np.arctan(wide(1))
    exact = np.c_[np.log(x.astype(wide)), np.exp(y.astype(wide)), np.sin(turned), np.cos(turned)]
    reference_error = [0, 0, 1e-18, 1e-18]
    assert (abs(out - exact) <= 3 * np.spacing(abs(out)) + reference_error).all()


@pytest.mark.parametrize(
    ("states", "block", "takers"), [(128, 128, 5), (300, 96, 7), (4096, 64, 1)]
)
def test_a_pool_hands_out_every_word_once(device, states, block, takers):
    kernel, pool = (
        only(SOURCE, "borrow", device),
        hl.random.StatePool(states, 5, device=device),
    )
    threads = block * (2000 if hl.Device(device).is_gpu else 150)
    out = np.zeros((2, 2 * threads, 2), np.uint64)
    kernel(threads, pool, takers, out[0], block=block)
    pool = hl.random.StatePool.from_state(pickle.loads(pickle.dumps(pool)).state, device=device)
    kernel(threads, pool, takers, out[1], block=block)

    where, words = out[out[..., 0] > 0].T
    drawn = pool.state["drawn"]
    assert (
        len(where)
        == drawn.sum()
        == 2 * (threads // block) * sum(1 + t % 2 for t in range(block) if t % 7 < takers)
    )
    streams = [reference.philox(5, int(n), state, 12 << 59) for state, n in enumerate(drawn) if n]
    assert_array_equal(words[np.argsort(where)], np.concatenate(streams))


def test_a_pool_smaller_than_a_block_is_refused(device):
    with pytest.raises(ValueError, match="63 states can't serve blocks of 64"):
        only(SOURCE, "borrow", device)(
            64, hl.random.StatePool(63, device=device), 1, np.zeros(256, np.uint64), block=64
        )


def test_a_pool_resumes_on_another_device(device):
    whole, moved = (hl.random.StatePool(64, 5, device="cpu") for _ in range(2))
    expected, out = np.zeros((2, 256), np.uint64)
    for pool in (whole, whole, moved):
        only(SOURCE, "borrow", "cpu")(64, pool, 7, expected if pool is whole else out, block=64)
    moved = hl.random.StatePool.from_state(moved.state, device=device)
    only(SOURCE, "borrow", device)(64, moved, 7, out, block=64)
    assert_array_equal(out, expected)
    with pytest.raises(ValueError, match="under 2\\^61 words"):
        hl.random.StatePool.from_state(moved.state | {"drawn": [0, 2**61]})
