import hashlib
import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats

import hiplet as hl
from hiplet import reference
from hiplet.random import Generator

F32 = {"dtype": np.float32}

# name: (method, parameters, keywords, SciPy's distribution)
CASES = {
    "uniform64": ("uniform", (-2.0, 3.0), {}, stats.uniform(-2, 5)),
    "uniform32": ("uniform", (0.0, 1.0), F32, stats.uniform()),
    "normal64": ("normal", (1.0, 2.0), {}, stats.norm(1, 2)),
    "normal32": ("normal", (1.0, 2.0), F32, stats.norm(1, 2)),
    "lognormal64": ("lognormal", (0.5, 2.0), {}, stats.lognorm(2, scale=np.exp(0.5))),
    "lognormal32": ("lognormal", (0.0, 1.0), F32, stats.lognorm(1)),
    "exponential64": ("exponential", (3.0,), {}, stats.expon(scale=3)),
    "exponential32": ("exponential", (3.0,), F32, stats.expon(scale=3)),
    "gamma": ("gamma", (2.5, 2.0), {}, stats.gamma(2.5, scale=2)),
    "gamma_one": ("gamma", (1.0,), F32, stats.gamma(1)),
    "gamma_small": ("gamma", (0.05,), {}, stats.gamma(0.05)),
    "gamma_huge": ("gamma", (1e18,), {}, stats.norm(1e18, 1e9)),
    "beta": ("beta", (2.0, 5.0), {}, stats.beta(2, 5)),
    "beta_small": ("beta", (0.3, 0.6), {}, stats.beta(0.3, 0.6)),
    "beta_mixed": ("beta", (0.1, 40.0), {}, stats.beta(0.1, 40)),
    "poisson_small": ("poisson", (0.7,), {}, stats.poisson(0.7)),
    "poisson_tabled": ("poisson", (30.0,), {}, stats.poisson(30)),
    "poisson_last_tabled": ("poisson", (2000.0,), {}, stats.poisson(2000)),
    "poisson_array_small": ("poisson", ([4.5],), {}, stats.poisson(4.5)),
    "poisson_array": ("poisson", ([10.5],), {}, stats.poisson(10.5)),
    "poisson_huge": ("poisson", (1e10,), {}, stats.poisson(1e10)),
    "binomial_small": ("binomial", (20, 0.3), {}, stats.binom(20, 0.3)),
    "binomial": ("binomial", (25, 0.55), {}, stats.binom(25, 0.55)),
    "binomial_rare": ("binomial", (10**18, 3e-18), {}, stats.poisson(3)),
    "binomial_huge": ("binomial", (10**12, 0.25), {}, stats.binom(10**12, 0.25)),
    "integers": ("integers", (-3, 200), {"dtype": np.int16}, stats.randint(-3, 200)),
    "integers_wide": ("integers", (0, 3 << 61), {}, stats.uniform(0, float(3 << 61))),
}


def draw(generator, case, size, **more):
    method, parameters, keywords, _ = CASES[case]
    return getattr(generator, method)(*parameters, size=size, **keywords, **more)


def test_known_answers(device):
    assert list(Generator(0, device=device).bits(4)) == [
        0x6627E8D5,
        0xE169C58D,
        0xBC57AC4C,
        0x9B00DBD8,
    ]
    assert Generator(20111115, device=device).bits(10_000)[-1] == 1955073260


@given(
    st.integers(0, 2**64 - 1),
    st.integers(0, 2**64 - 1),
    st.integers(0, 2**64 - 100),
    st.integers(0, 99),
)
def test_raw_streams(device, seed, subsequence, offset, count):
    words = hl.random.philox(seed, count, subsequence=subsequence, offset=offset, device=device)
    assert_array_equal(words, reference.philox(seed, count, subsequence, offset))


@pytest.mark.parametrize("case", CASES)
def test_goodness_of_fit(real_device, case):
    values, exact = draw(Generator(7, device=real_device), case, 1_000_000), CASES[case][3]
    tails = np.geomspace(2e-5, 0.01, 8)
    edges = np.unique(exact.ppf(np.r_[tails, np.linspace(0.02, 0.98, 60), 1 - tails]))
    expected = np.diff(np.r_[0, exact.cdf(edges), 1]) * len(values)
    seen = np.bincount(np.searchsorted(edges, values), minlength=len(expected))
    assert not seen[expected == 0].any()
    assert stats.chisquare(seen[expected > 0], expected[expected > 0]).pvalue > 1e-4
    assert abs(stats.spearmanr(values[:99_999], values[1:100_000]).statistic) < 0.015


@pytest.mark.parametrize("case", CASES)
def test_a_seed_keeps_its_stream_on_every_device_and_in_pieces(device, case, request):
    kept = json.loads((request.path.parents[1] / "samples/streams.json").read_text())
    generator = Generator(2026, device=device)
    values = np.concatenate([draw(generator, case, size) for size in (1, 2, 0, 1030, 5, 2962)])
    assert hashlib.sha256(values.tobytes()).hexdigest()[:16] == kept[case]
    assert_array_equal(draw(Generator(2026, device=device).skip(3001), case, 999), values[3001:])


def test_extreme_parameters(device):
    generator = Generator(1, device=device)
    counts = generator.poisson(1e10, 20_000)
    assert counts.dtype == np.int64
    assert counts.mean() == pytest.approx(1e10, abs=3e3)
    assert counts.var() == pytest.approx(1e10, rel=0.04)
    assert (generator.poisson(9e18, 1000) % 2).mean() == pytest.approx(0.5, abs=0.06)
    for a in (0.01, 1e-320):
        shares = generator.beta(a, a, 20_000)
        assert ((shares >= 0) & (shares <= 1)).all()
        assert shares.mean() == pytest.approx(0.5, abs=0.02)
    assert not generator.gamma(0.0, size=9).any()
    assert not generator.poisson(0.0, 9).any()
    assert list(generator.binomial([0, 5, 5], [0.5, 0, 1])) == [0, 0, 5]
    assert generator.integers(0, 2**64, 99, np.uint64).max() > 2**63
    assert set(generator.integers(126, 127, 99, np.int8, endpoint=True)) == {126, 127}
    assert (generator.uniform(1.0, 1 + 2**-23, 99, dtype=np.float32) == 1).all()
    assert list(generator.lognormal([-800.0, 800.0], 0.0)) == [0, np.inf]


def test_array_parameters_broadcast(device):
    loc, scale = np.arange(3.0)[:, None], hl.asarray([0.0, 2.0], device=device)
    values = Generator(3).normal(loc, scale)
    assert isinstance(values, hl.Array)
    assert_array_equal(values, loc + [0.0, 2.0] * Generator(3, device=device).normal(size=(3, 2)))
    assert isinstance(Generator(3, device=device).random(), float)


@pytest.mark.parametrize(
    ("method", "parameters", "words"),
    [
        ("normal", (0, -1.0), "scale must be finite and at least 0, not -1"),
        ("normal", (np.nan,), "loc must be finite"),
        ("gamma", ([1, 2, -3],), "shape must .* not -3"),
        ("beta", (1, 0), "b must be finite and above 0"),
        ("exponential", (1e308,), "scale must be .* within half the range"),
        ("poisson", (1e19,), "lam must be"),
        ("binomial", (-1, 0.5), "n must be at least 0"),
        ("binomial", (1, [0.5, np.nan, 0]), "p must be from 0 to 1, not nan"),
        ("integers", (5, 5), "range is empty"),
        ("uniform", (2, 1), "range is empty"),
        ("exponential", ([1, 2],), "can't be broadcast"),
    ],
)
def test_invalid_parameters_draw_nothing(device, method, parameters, words):
    generator = Generator(0, device=device)
    with pytest.raises(ValueError, match=words):
        getattr(generator, method)(*parameters, size=3)
    assert generator.state == Generator(0).state


def test_out_may_be_strided_or_unaligned(device):
    expected = Generator(5, device=device).random(40, np.float32)
    for cut in (slice(1, 41), slice(0, 80, 2)):
        out = np.full(80, -1, np.float32)
        Generator(5, device=device).random(out=out[cut])
        assert_array_equal(out[cut], expected)
        assert (out == -1).sum() == 40


def test_the_dtype_may_be_outs_or_of_the_other_byte_order():
    for method, parameters, dtype in [("uniform", (0, 1), "f8"), ("integers", (0, 2**64), "u8")]:
        expected = getattr(Generator(5), method)(*parameters, 9, dtype=dtype)
        assert_array_equal(
            getattr(Generator(5), method)(*parameters, 9, dtype=">" + dtype), expected
        )
        out = np.zeros(9, ">" + dtype)
        assert_array_equal(getattr(Generator(5), method)(*parameters, out=out), expected)
    with pytest.raises(ValueError, match=r"the highest value must be within .* not 256"):
        Generator(5).integers(257, out=np.zeros(9, np.uint8))
    with pytest.raises(TypeError, match="x must be an integer, not float"):
        Generator(5).permutation(2.5)


def test_permutations_are_uniform(device):
    generator = Generator(11, device=device)
    assert_array_equal(np.sort(generator.permutation(20_000)), np.arange(20_000))
    _, seen = np.unique([generator.permutation(3) for _ in range(300)], axis=0, return_counts=True)
    assert len(seen) == 6
    assert stats.chisquare(seen).pvalue > 1e-3


def test_checkpoints_and_children(device):
    generator = Generator(9, device="cpu")
    generator.normal(size=7)
    first, second = generator.spawn(2)
    copies = [
        pickle.loads(pickle.dumps(generator)),
        Generator.from_state(json.loads(json.dumps(generator.state))),
    ]
    expected, third = generator.gamma(2.0, size=9), generator.spawn(1)[0]
    for copy in copies:
        assert_array_equal(copy.gamma(2.0, size=9, device=device), expected)
        assert copy.spawn(1)[0].state == third.state
    assert len({one.state["seed"] for one in (generator, first, second, third)}) == 4
    assert abs(np.corrcoef(first.random(100_000), second.random(100_000))[0, 1]) < 0.015
    with pytest.raises(ValueError, match="version 2"):
        Generator.from_state(generator.state | {"version": 2})
    with pytest.raises(ValueError, match="2\\^61"):
        generator.skip(2**61)
