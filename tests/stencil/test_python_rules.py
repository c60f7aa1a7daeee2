"""Rules as Python functions, against the same functions run on NumPy's arrays."""

import functools
import math
import operator
import pickle
import random
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hiplet import reference
from hiplet.random import Generator
from hiplet.stencil import Region, Stencil

pytestmark = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.0.0", reason="rules have NumPy 2's types"
)

F32 = np.float32
MODES = ["constant", "nearest", "wrap", "reflect", "mirror", "odd"]


def heat(u, k):
    return u[0, 0] + k * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u[0, 0])


def noise(shape, dtype=F32, seed=0):
    return (np.random.default_rng(seed).random(shape) * 20).astype(dtype)


def agree(definition, cells, *arguments, device="cpu", scratch=(), **settings):
    ours = Stencil(*definition, scratch=scratch).run(cells, *arguments, device=device, **settings)
    theirs = reference.Stencil(*definition, scratch=scratch).run(cells, *arguments, **settings)
    for name, field in theirs.items():
        assert_array_equal(np.broadcast_to(ours[name], field.shape), field, name)
    return ours


def test_heat_is_the_rule_in_c():
    stencil, u = Stencil(heat, {"u": F32}, {"k": F32}), noise((9, 20))
    assert stencil.radius == 1
    assert "double" not in stencil.source
    by_hand = u
    for _ in range(3):
        p = np.pad(by_hand, 1)
        around = p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]
        by_hand = by_hand + F32(0.2) * (around - 4 * by_hand)
    twin = reference.Stencil(heat, {"u": F32}, {"k": F32})
    for one in stencil, twin, Stencil(stencil.source, {"u": F32}, {"k": F32}):
        assert_array_equal(one.run(u, 3, {"k": 0.2}), by_hand, strict=True)
    assert_array_equal(reference.step(functools.partial(heat, k=0.2), u, 3), by_hand)


def random_stencil(seed):
    """Several fields and sub-steps, of any types, whose rules are random expressions."""
    draws = random.Random(seed)
    ndim, kinds = seed % 3 + 1, ["f4", "f4", "f8", "i4", "u1", "i8", "i2"]
    fields = {"a": "f4", "b": draws.choice(kinds), "v": (draws.choice(kinds), 2)}
    binary = ["{} + {}", "{} - {}", "{} * {}", "{} / (abs({}) + 1.5)", "np.maximum({}, {})"]
    binary += ["np.where({} > 7, {}, 3)", "{} * ({} <= 9)", "np.minimum({}, 2 * {})", "{} % {}"]
    unary = ["-{}", "0.3 * {}", "{}.astype('f4')", "np.sqrt(abs({}) + F32(1))", "{} ** 2"]

    def expression(depth):
        if depth:
            form = draws.choice(binary + unary[: 5 * (draws.random() < 0.5)])
            return f"({form.format(expression(depth - 1), expression(depth - 1))})"
        offsets = [draws.randint(-2, 2) * (draws.random() < 0.6) for _ in range(ndim)]
        reads = [f"a{offsets}", f"b{offsets}", f"v{offsets}[{draws.randrange(2)}]"]
        return draws.choice([*reads * 3, "k", "step", f"pos[{ndim - 1}]", "shape[0]"])

    def bounded():  # casting a float that an integer can't hold has no one answer
        return f"np.fmin(abs({expression(3)} + 0.0) % 97, 99)"

    def rule():
        values = {"a": bounded(), "b": bounded(), "v": f"[{bounded()}, {bounded()}]"}
        chosen = [f"{name!r}: {values[name]}" for name in draws.sample("abv", draws.randint(1, 3))]
        return eval(f"lambda a, b, v, k, pos, shape, step: {{{', '.join(chosen)}}}")

    rules = [rule(), draws.choice([rule(), Region(rule(), np.s_[1:3], np.s_[-1:])])]
    shape = [(70,), (7, 19), (5, 4, 9)][ndim - 1]
    cells = {
        name: noise(np.dtype(dtype).shape + shape, np.dtype(dtype).base, i)
        for i, (name, dtype) in enumerate(fields.items())
    }
    boundary = {name: [tuple(draws.choices(MODES, k=2)) for _ in shape] for name in fields}
    halo_value = {name: [tuple(draws.sample(range(9), 2)) for _ in shape] for name in fields}
    return (rules, fields, {"k": "f4"}), cells, 3, {"k": [0.5, 1.5, 2]}, boundary, halo_value


def test_a_random_rule_on_every_device(device):
    agree(*random_stencil(1), first_step=5, device=device)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 8))
def test_random_rules(real_device, seed):
    agree(*random_stencil(seed), device=real_device)


EXACT = """add subtract multiply divide floor_divide remainder fmod negative positive absolute sign
square reciprocal maximum minimum fmax fmin less less_equal greater greater_equal equal not_equal
logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert left_shift
right_shift isnan isinf isfinite signbit copysign heaviside sqrt floor ceil trunc rint deg2rad
rad2deg nextafter"""


def edges(dtype):
    if dtype.kind == "f":
        return np.array([0, -0.0, 1, -1, 0.1, 2.5, -7.5, 1e30, np.inf, -np.inf, np.nan], dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    limits = np.iinfo(dtype)
    small = np.array([0, 1, -1, 2, 7, -7, 31, 64]).astype(dtype)
    return np.append(small, np.array([limits.min, limits.max], dtype))


@pytest.mark.slow
@pytest.mark.parametrize("types", ["f4 f4", "f8 i2", "i4 i4", "u1 i1", "u2 u2", "i8 u8", "? ?"])
def test_ufuncs_at_their_edges(real_device, types):
    first, second = map(np.dtype, types.split())
    a, b = (one.ravel() for one in np.meshgrid(edges(first), edges(second)))
    expected = []
    for name in EXACT.split():
        ufunc = getattr(np, name)
        try:
            with np.errstate(all="ignore"):
                result = ufunc(*[a, b][: ufunc.nin])
        except TypeError:
            continue
        if result.dtype != np.float16 and (name != "reciprocal" or first.kind == "f"):
            expected.append((ufunc, result))

    def rule(a, b, pos):
        """Each row of the grid gets one ufunc's results, in the field that holds them exactly."""
        found = {"f": 0.0, "i": 0}
        for row, (ufunc, result) in enumerate(expected):
            value, field = ufunc(*[a[0, 0], b[0, 0]][: ufunc.nin]), field_for(result)
            assert value.dtype == result.dtype, ufunc
            found[field] = np.where(pos[0] == row, value.astype(f"{field}8"), found[field])
        return found

    def field_for(result):
        return "f" if result.dtype.kind == "f" else "i"

    cells = {"a": a, "b": b} | {
        kind: np.zeros((len(expected), len(a)), f"{kind}8") for kind in "fi"
    }
    stencil = Stencil(rule, {name: one.dtype for name, one in cells.items()})
    found = stencil.run(cells, plan="plain", device=real_device)
    for row, (ufunc, result) in enumerate(expected):
        field = field_for(result)
        assert_array_equal(found[field][row], result.astype(f"{field}8"), ufunc.__name__)


def test_maths_functions(real_device):
    names = "cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh"
    names += " tanh arcsinh arctanh hypot arctan2 power logaddexp"
    ufuncs = [getattr(np, name) for name in names.split()]

    def rule(x):
        return {"y": [one(*[x[0], x[1]][: one.nin]) for one in ufuncs]}

    definition = rule, {"x": F32, "y": (F32, len(ufuncs))}
    cells = {"x": np.linspace(0.1, 0.9, 9, dtype=F32), "y": np.zeros((len(ufuncs), 9), F32)}
    ours = Stencil(*definition).run(cells, device=real_device)["y"]
    assert_allclose(ours, reference.Stencil(*definition).run(cells)["y"], rtol=1e-6)


def test_types_are_numpys():
    def types(x, n, flag):
        total = x
        total += np.float64(1)
        values = [x * 0.5, x * np.float64(2), np.float32(2) * n, n + 1, n / 2, x + n, n**3, total]
        values += [np.where(flag, x, 0.5), np.where(flag, n, 0.5), np.where(flag, 1, 2), flag + 1]
        return [one.dtype for one in (*values, n < 1000, np.clip(n, 1, 5), np.zeros_like(x))]

    def rule(x, n, flag):
        assert types(x[0], n[0], flag[0]) == types(F32(1), np.uint8(1), np.True_)
        return {"flag": n[0] < 1000}

    assert Stencil(rule, {"x": F32, "n": "u1", "flag": bool}).source == "next.flag = true;\n"


def test_constants_are_exact_and_names_do_not_clash(real_device):
    singles = [0.1, -1e-45, 3.4028235e38, -0.0, np.inf, np.nan, 1 / 3]
    integers = [-(2**63), 2**63 - 1, -1]

    def rule(t0, t1, t2):
        doubles = [t1[0][0] * 0.1, 5e-324, -np.inf]
        return {"t0": [t0[0][0] * one for one in singles], "t1": doubles, "t2": integers}

    fields = {"t0": (F32, 7), "t1": ("f8", 3), "t2": ("i8", 3)}
    cells = {name: np.ones((count, 4), dtype) for name, (dtype, count) in fields.items()}
    assert np.signbit(agree((rule, fields), cells, device=real_device)["t0"][3]).all()


def test_vectors_tables_and_helpers(real_device):
    def rule(f, kind, weights, grid):
        mixed = np.where(kind[0, 0] > 9, f[0, 1][::-1], f[-1, 0] * weights[kind[0, 0] % 4 - 2])
        mean = mixed.sum(axis=0) / 3 + np.max(f[0, 0], axis=0) * grid[1, kind[0, 1] & 1]
        return {"f": (mixed + np.stack([mean, mean * sum(weights), f[0, 0][0]])) / 4}

    definition = rule, {"f": (F32, 3), "kind": "i2"}, {"weights": (F32, 4), "grid": (F32, (2, 2))}
    cells = {"f": noise((3, 6, 11)), "kind": noise((6, 11), "i2")}
    params = {"weights": noise(4), "grid": noise((2, 2))}
    agree(definition, cells, 3, params, "wrap", device=real_device)


def test_draws(real_device):
    def rule(u, rng):
        rng.bits()  # unused, but it moves the stream on
        return u[0] + rng.random(dtype=F32) - rng.uniform(1, 3) * rng.random()

    definition = [rule, rule], {"u": float}
    agree(definition, {"u": np.zeros(5)}, 2, first_step=3, seed=8, device=real_device)


def test_distributions(real_device):
    def rule(rng):
        real = [rng.normal(1, 2), rng.exponential(2), rng.gamma(3, 2), rng.beta(1, 1)]
        return [*real, rng.integers(4), rng.poisson(3), rng.binomial(8, 0.5)]

    drawn = Stencil(rule, {"u": (float, 7)}).run(np.zeros((7, 40_000)), device=real_device)
    assert_allclose(drawn.mean(axis=1), [1, 2, 6, 0.5, 1.5, 3, 4], rtol=0.04)
    assert_allclose(drawn.var(axis=1), [4, 4, 12, 1 / 12, 1.25, 3, 2], rtol=0.06)


def test_a_wave_pickles_and_its_speed_broadcasts(real_device):
    wave = Stencil(
        lambda u, before, c: {
            "u": c[0, 0] * (u[0, -3] + u[1, 0]) - before[0, 0],
            "before": u[0, 0],
        },
        dict.fromkeys(["u", "before", "c"], F32),
    )
    assert (wave.radius, wave.read_only) == (3, {"c"})
    assert "next.before = u(0,0);" in wave.source
    cells = {"u": noise((5, 8)), "before": noise((5, 8), seed=1), "c": noise(8)}
    after = pickle.loads(pickle.dumps(wave)).run(cells, 1, boundary="wrap", device=real_device)
    assert after["c"] is cells["c"]
    around = np.roll(cells["u"], 3, 1) + np.roll(cells["u"], -1, 0)
    assert_array_equal(after["u"], cells["c"] * around - cells["before"])
    assert_array_equal(after["before"], cells["u"])


def test_rules_in_python_and_c_mix():
    stencil = Stencil([lambda u: u[2], "next.u = u(-1) + 1;"], {"u": "i4"})
    assert re.fullmatch(r"// rule 1\nnext.u = u\(2\);\s+// rule 2\n.*", stencil.source)
    assert stencil.run(np.arange(4, dtype="i4"), boundary="wrap").tolist() == [2, 3, 4, 1]


def test_an_if_on_a_cell_names_its_line():
    def rule(u):
        if u[0] > 0:
            return 1
        return 0

    line = rule.__code__.co_firstlineno + 1
    with pytest.raises(TypeError, match=rf"rules.py, line {line}: .*np.where.*\n +if u\[0\] > 0:"):
        Stencil(rule, {"u": F32})


MISTAKES = {
    "np.maximum": lambda u: max(u[0], u[1]),
    "not math's": lambda u: math.sqrt(u[0]),
    r"\.astype": lambda u: np.float32(u[0]),
    "needs an offset": lambda u: 2 * u,
    r"write u\[1\]": lambda u: u(1),
    "must be integers": lambda u: u[0.5],
    "must be a constant": lambda u, n: u[n[0]],
    "an earlier read 1": lambda u: u[0] + u[0, 0],
    "takes 'w', which is none of u, ": lambda w: w[0],
    "returns nothing": lambda u: None,
    "must return a dict": lambda u: u[0],
    "unknown field 'w'": lambda u: {"w": u[0]},
    "assigns n, which is read-only": lambda: {"n": 1},
    "gives 3 components for f": lambda: {"f": [1, 2, 3]},
    "no component 2": lambda f: f[0][2],
    "not a vector": lambda f: {"u": f[0]},
    "not str": lambda: {"u": "1; abort()"},
    "one element of this array": lambda u: u[0] * np.ones(2),
    "use a Reduce": lambda u: np.sum(u[0]),
    "can't use np.roll": lambda u: np.roll(u[0], 1),
    "not defined for float32 and int": lambda u: operator.and_(u[0], 1),
    "is float16": lambda n: np.sqrt(n[0]),
    "300 is out of bounds for uint8": lambda n: n[0] + 300,
    "no index 3": lambda table: table[3],
    "pos has no axis 1": lambda u, pos: u[0] + pos[1],
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes(message):
    fields = {"u": F32, "f": (F32, 2), "n": "u1"}
    with pytest.raises((TypeError, ValueError, IndexError, OverflowError), match=message):
        Stencil(MISTAKES[message], fields, {"table": (F32, 3)}, read_only="n")


@pytest.mark.parametrize("kind", [Stencil, reference.Stencil])
def test_scratch_has_a_halo_only_once_it_is_assigned(kind):
    rules = [lambda s: {"s": s[1] + 1}, lambda s: {"u": s[1]}]
    stencil = kind(rules, {"u": float, "s": float}, scratch="s")
    assert stencil.run(np.zeros(3), 2, halo_value=7).tolist() == [1, 1, 7]


OUTSIDE = np.random.default_rng(0)


def test_a_draw_on_the_host_is_pointed_out(recwarn):
    near = Generator(0, device="cpu")
    Stencil(lambda u, rng: u[0] + rng.normal() + (near is OUTSIDE), {"u": float})
    assert not recwarn
    for rule in (
        lambda u: u[0] + np.random.normal(),  # noqa: NPY002
        lambda u: u[0] + random.random(),
        lambda u: u[0] + OUTSIDE.normal(),
        lambda u: u[0] + near.normal(),
    ):
        with pytest.warns(UserWarning, match="same draw: for noise, give it the argument `rng`"):
            Stencil(rule, {"u": float})
