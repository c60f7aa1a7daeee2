"""The rows of distribution_table.h."""

import inspect
from types import SimpleNamespace

import numpy as np
import pytest
from fits import assert_fits, assert_kept
from numpy.testing import assert_array_equal
from scipy import special, stats

import hiplet as hl
from hiplet.random import Generator


def zipf(a):
    """Cut off where int64 ends, as NumPy's is."""
    return SimpleNamespace(
        cdf=lambda k: (
            (special.zeta(a) - special.zeta(a, k + 1.0))
            / (special.zeta(a) - special.zeta(a, 2.0**63))
        )
    )


# method: (parameters, SciPy's distribution)
ORDINARY = {
    "standard_cauchy": ((), stats.cauchy()),
    "gumbel": ((1.0, 2.0), stats.gumbel_r(1, 2)),
    "laplace": ((1.0, 2.0), stats.laplace(1, 2)),
    "logistic": ((1.0, 2.0), stats.logistic(1, 2)),
    "pareto": ((2.5,), stats.lomax(2.5)),
    "power": ((2.5,), stats.powerlaw(2.5)),
    "rayleigh": ((3.0,), stats.rayleigh(scale=3)),
    "triangular": ((-1.0, 0.0, 3.0), stats.triang(0.25, -1, 4)),
    "weibull": ((1.5,), stats.weibull_min(1.5)),
    "standard_t": ((3.5,), stats.t(3.5)),
    "wald": ((2.0, 3.0), stats.invgauss(2 / 3, scale=3)),
    "vonmises": ((0.0, 2.0), stats.vonmises(2)),
    "chisquare": ((3.0,), stats.chi2(3)),
    "noncentral_chisquare": ((3.0, 5.0), stats.ncx2(3, 5)),
    "f": ((4.0, 7.0), stats.f(4, 7)),
    "noncentral_f": ((4.0, 7.0, 2.0), stats.ncf(4, 7, 2)),
    "geometric": ((0.2,), stats.geom(0.2)),
    "logseries": ((0.9,), stats.logser(0.9)),
    "zipf": ((2.0,), zipf(2)),
    "negative_binomial": ((4.5, 0.2), stats.nbinom(4.5, 0.2)),
    "hypergeometric": ((70, 50, 40), stats.hypergeom(120, 70, 40)),
}

# Other branches, and where a textbook formula loses its digits. Some distributions are the limits.
EXTREME = [
    ("pareto", (1e17,), stats.expon(scale=1e-17)),
    ("power", (0.02,), stats.powerlaw(0.02)),
    ("triangular", (0.0, 0.0, 1e300), stats.triang(0, 0, 1e300)),
    ("weibull", (0.05,), stats.weibull_min(0.05)),
    ("standard_t", (0.1,), stats.t(0.1)),
    ("standard_t", (1e300,), stats.norm()),
    ("wald", (1.0, 1e-9), stats.invgauss(1e9, scale=1e-9)),
    ("wald", (1e300, 1.0), stats.levy()),
    ("wald", (1.0, 1e20), stats.norm(1, 1e-10)),
    ("vonmises", (40.0, 0.0), stats.uniform(-np.pi, 2 * np.pi)),
    ("vonmises", (0.0, 1e300), stats.norm(0, 1e-150)),
    ("vonmises", (10.0, 1e12), stats.norm(10 - 4 * np.pi, 1e-6)),
    ("chisquare", (0.1,), stats.chi2(0.1)),
    ("noncentral_chisquare", (0.5, 3.0), stats.ncx2(0.5, 3)),
    ("noncentral_chisquare", (1.5, 0.0), stats.chi2(1.5)),
    ("noncentral_chisquare", (0.5, 1e20), stats.norm(1e20, 2e10)),
    ("f", (0.2, 0.9), stats.f(0.2, 0.9)),
    ("f", (3.0, 1e300), stats.chi2(3, scale=1 / 3)),
    ("noncentral_f", (0.5, 1.5, 30.0), stats.ncf(0.5, 1.5, 30)),
    ("noncentral_f", (2.0, 1.5, 3.0), stats.ncf(2, 1.5, 3)),
    ("geometric", (1e-17,), stats.expon(scale=1e17)),
    ("logseries", (0.001,), stats.logser(0.001)),
    ("logseries", (0.9999,), stats.logser(0.9999)),
    ("zipf", (1.001,), zipf(1.001)),
    ("zipf", (9.0,), zipf(9)),
    ("negative_binomial", (0.1, 1e-6), stats.nbinom(0.1, 1e-6)),
    ("negative_binomial", (1e12, 1 - 2.0**-38), stats.poisson(1e12 * 2.0**-38)),
    ("hypergeometric", (1, 1, 1), stats.bernoulli(0.5)),
    ("hypergeometric", (5, 9, 12), stats.hypergeom(14, 5, 12)),
    ("hypergeometric", (10**9 - 1, 10**6, 9), stats.binom(9, (10**9 - 1) / (10**9 - 1 + 10**6))),
    ("hypergeometric", (9 * 10**8, 9 * 10**8, 9 * 10**8), stats.norm(45e7 - 0.5, (9e8 / 8) ** 0.5)),
]
CASES = [(method, *case) for method, case in ORDINARY.items()] + EXTREME


@pytest.mark.parametrize(
    ("method", "parameters", "exact"), CASES, ids=[f"{m}{p}" for m, p, _ in CASES]
)
def test_goodness_of_fit(real_device, method, parameters, exact):
    values = getattr(Generator(7, device=real_device), method)(*parameters, size=400_000)
    assert_fits(values, exact)
    assert abs(stats.spearmanr(values[:19_999], values[1:20_000]).statistic) < 0.03


@pytest.mark.parametrize("method", ORDINARY)
def test_each_row_keeps_its_bits_on_every_device_and_in_pieces(device, method):
    generator, pieces = Generator(2026, device=device), []
    for parameters in (parameters for name, parameters, _ in CASES if name == method):
        pieces += [getattr(generator, method)(*parameters, size=size) for size in (1, 0, 64, 35)]
    assert_kept(np.concatenate(pieces), method)
    arrays = [np.full(97, value) for value in ORDINARY[method][0]]
    later = getattr(Generator(2026, device=device).skip(3), method)(*arrays, size=97)
    assert_array_equal(later, np.concatenate(pieces)[3:100])


@pytest.mark.parametrize("method", ORDINARY)
def test_each_value_has_its_own_parameters_and_float32_is_rounded(method):
    sets = [parameters for name, parameters, _ in CASES if name == method] * 3
    together = getattr(Generator(4), method)(
        *map(np.array, zip(*sets, strict=True)), size=len(sets)
    )
    generator = Generator(4)
    assert_array_equal(together, [getattr(generator, method)(*one) for one in sets])
    if together.dtype == np.float64:
        out = np.zeros(9, np.float32)
        for _ in range(2):  # the second takes the short path
            getattr(generator, method)(*sets[0], out=out)
        wide = getattr(Generator(4).skip(len(sets) + 9), method)(*sets[0], size=9)
        assert_array_equal(out, wide.astype(np.float32))


@pytest.mark.slow
def test_each_is_available_in_a_kernel(real_device):
    calls = (f"stream.{name}({', '.join(map(str, case[0]))})" for name, case in ORDINARY.items())
    source = f"""#include <hiplet/device/random.h>
    __global__ void evaluate(hiplet::Generator rng, double *out) {{
        hiplet::Stream stream = rng.stream(hiplet::thread_in_grid());
        out += {len(ORDINARY)} * hiplet::thread_in_grid();
        {" ".join(f"*out++ = {call};" for call in calls)}
    }}"""
    out = np.zeros((20_480, len(ORDINARY)))
    hl.Kernel(source, "evaluate", device=real_device)(len(out), Generator(1), out)
    for values, (_, exact) in zip(out.T, ORDINARY.values(), strict=True):
        assert_fits(values, exact)


def test_the_ends_of_the_ranges(real_device):
    rng = Generator(1, device=real_device)
    assert (rng.geometric(1.0, 99) == 1).all()
    assert (rng.geometric(1e-300, 99) == 2**63 - 1).all()
    assert (rng.logseries(0.0, 99) == 1).all()
    assert (rng.zipf(1e300, 99) == 1).all()
    assert not rng.weibull(0.0, 99).any()
    assert not rng.negative_binomial(3, 1.0, 99).any()
    assert list(rng.hypergeometric([0, 4, 0, 4], [0, 0, 4, 3], [0, 2, 2, 7])) == [0, 2, 0, 4]
    assert (rng.f(1e-5, 1e-5, 9999) > 1).mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("method", [name for name, case in ORDINARY.items() if case[0]])
def test_parameters_are_refused_as_numpy_refuses_them(method):
    """What NumPy takes gives no NaN. Unlike it, hiplet also refuses whatever is not finite."""
    ordinary, refusals = ORDINARY[method][0], 0
    values = (
        (-1, 0, 1, 121, 10**9)
        if method == "hypergeometric"
        else (-1, 0, 5e-324, 1e-30, 0.5, 1, 4, 1e30, np.inf, np.nan)
    )
    for place in range(len(ordinary)):
        for value in values:
            parameters = [*ordinary[:place], value, *ordinary[place + 1 :]]
            try:
                valid = np.isfinite(value)
                with np.errstate(all="ignore"):
                    getattr(np.random.default_rng(0), method)(*parameters, size=0)
            except ValueError:
                valid = False
            for given in (value, [ordinary[place], value]):
                generator, parameters[place] = Generator(0), given
                if valid:
                    assert not np.isnan(getattr(generator, method)(*parameters, size=(50, 2))).any()
                    continue
                name = list(inspect.signature(getattr(generator, method)).parameters)[place]
                with pytest.raises(ValueError, match=rf"\b{name}\b"):
                    getattr(generator, method)(*parameters, size=2)
                assert generator.state == Generator(0).state
                refusals += 1
    assert refusals


@pytest.mark.slow
def test_own_functions_are_within_three_ulp_and_estimates_within_their_bound(real_device):
    source = """#include <hiplet/device/random.h>
    using namespace hiplet;
    __global__ void evaluate(const double *x, const double *k, const double *gap, double *out) {
        const u64 i = thread_in_grid();
        out += 5 * i;
        out[0] = exact::log1p(x[i]), out[1] = exact::expm1(x[i]), out[2] = exact::atan(x[i]);
        out[3] = distribution::log_poisson(k[i], gap[i], float());
        out[4] = distribution::log_poisson(k[i], gap[i], double());
    }"""
    rng, n = np.random.default_rng(0), 1 << 17
    x = np.expm1(rng.uniform(-6, 6, n) * rng.random(n) ** 4)
    mean = 10 ** (19 * rng.random(n) ** 3 - 6 * rng.random(n) ** 4)
    k = np.floor(np.abs(mean + (np.sqrt(mean) + 1) * rng.standard_cauchy(n)))
    out = np.zeros((n, 5))
    hl.Kernel(source, "evaluate", device=real_device)(n, x, k, mean - k, out)
    wide = x.astype(np.longdouble)
    exact = np.c_[np.log1p(wide), np.expm1(wide), np.arctan(wide)]
    assert (abs(out[:, :3] - exact) <= 3 * np.spacing(abs(out[:, :3]))).all()
    assert (abs(out[:, 3] - out[:, 4]) < 2.0**-16 * (1 + abs(out[:, 4]))).all()
