"""Every method by name, on random rules, shapes and boundaries, against NumPy bit for bit."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hiplet as hl
from hiplet.reference import Neighbours
from hiplet.stencil import Probe, Source, Stencil

FOLDS = ["constant", "nearest", "reflect", "mirror"]

# By the number of dimensions. `W` is a wave's width.
PLANS = {
    "plain": {1: "plain", 2: "plain", 3: "plain"},
    "direct": {2: "direct", 3: "direct"},
    "tile": {
        1: "tile steps=3 cells=4 threads=64",
        2: "tile steps=2 cells=4x2 threads=8x16",
        3: "tile steps=2 cells=3x2x1 threads=4x6x16 resident=1",
    },
    "march": {
        2: "march steps=2 cells=1x1 threads=1x128 ahead=2 resident=1",
        3: "march steps=2 cells=1x2x2 threads=1x8x16 resident=1",
    },
    "march by waves": {2: "march steps=3 cells=1x4 threads=1xW ahead=3 resident=1"},
    "scratch": {
        1: "scratch steps=3 cells=64",
        2: "scratch steps=3 cells=16x64",
        3: "scratch steps=2 cells=8x8x32",
    },
}
CASES = [(method, ndim) for method, plans in PLANS.items() for ndim in plans]


def draw_read(draws, name, ndim, radius):
    offsets = [draws.randint(-radius, radius) for _ in range(ndim)]
    if draws.random() < 0.7:
        kept = draws.randrange(ndim)
        offsets = [d * (axis == kept) for axis, d in enumerate(offsets)]
    return f"{name}({','.join(map(str, offsets))})"


def draw_rules(draws, ndim):
    """Each sub-step's expressions are both C and Python. `c` never changes, and `b` may follow."""
    stages = draws.choice([1, 1, 2])
    radius, own = (1 if stages == 2 else draws.choice([1, 2])), ",".join("0" * ndim)
    rules = []
    for _ in range(stages):
        rule = {}
        for name in draws.sample(["u", "v"], draws.randint(1, 2)):
            reads = [draw_read(draws, draws.choice("uuv"), ndim, radius) for _ in range(5)]
            terms = " ".join(f"{draws.choice('+-')} {i + 1} * {r}" for i, r in enumerate(reads))
            rule[name] = f"(b({own}) * c({own}) {terms}) / 17 + c({own})"
        if draws.random() < 0.6:
            rule["b"] = f"{next(iter(rule))}({own})"
        rules.append(rule)
    return rules, radius


def by_numpy(rules, radius, cells, steps, boundary, source, probed):
    now, trace = dict(cells), []
    for step in range(steps):
        for rule in rules:
            near = {name: Neighbours(field, radius, boundary, 2) for name, field in now.items()}
            now |= {name: eval(text, near).copy() for name, text in rule.items()}
        if source:
            np.add.at(now[source.field], tuple(source.cells.T), source.values[step])
            trace.append(now[source.field][tuple(probed.T)])
    return now, trace


def star_wave(ndim):
    """The steps of such a rule share a barrier when they march, and `c` waits in shared memory."""
    own = ",".join("0" * ndim)
    arms = [d * np.eye(ndim, dtype=int)[axis] for axis in range(ndim) for d in (-2, -1, 1, 2)]
    terms = " + ".join(f"{i} * u({','.join(map(str, at))})" for i, at in enumerate(arms, 1))
    return [{"u": f"c({own}) * ({terms}) / 50 - b({own})", "b": f"u({own})"}], 2


def check(device, method, ndim, seed, longest, steps, given=None):
    draws, rng = random.Random(f"{method} {ndim} {seed}"), np.random.default_rng(seed)
    rules, radius = given or draw_rules(draws, ndim)
    dtype = draws.choice([np.float32, np.float64] if ndim < 3 else [np.float32])
    text = ["".join(f"next.{name} = {value};" for name, value in rule.items()) for rule in rules]
    stencil = Stencil(text, dict.fromkeys("uvbc", dtype), radius=radius, read_only="c")
    boundary = [
        ("wrap", "wrap") if draws.random() < 0.3 else tuple(draws.choices(FOLDS, k=2))
        for _ in range(ndim)
    ]
    plan = PLANS[method][ndim].replace("W", str(hl.Device(device).wave_size))
    has_points, unit = draws.random() < 0.5, draws.choice([1, 4])
    for _ in range(2):
        shape = [draws.randint(max(most // 2, 8), most) for most in longest]
        shape[-1] = shape[-1] // 4 * 4 + (unit == 1)
        cells = {name: rng.random(shape, dtype) for name in stencil.fields}
        places = np.r_[rng.integers(0, shape, (4, ndim)), [[0] * ndim], [np.subtract(shape, 1)]]
        places[1] = places[0]
        field = next(iter(rules[-1]))
        source = Source(places, rng.random((steps, 6), dtype), field) if has_points else ()
        probe = Probe(places[::-1], field) if has_points else ()
        settings = {"sources": source, "probes": probe, "plan": plan, "device": device}
        assert stencil.plan(shape, steps, boundary, **settings).method == plan.split()[0]
        result = stencil.run(cells, steps, None, boundary, 2, **settings)
        expected, trace = by_numpy(rules, radius, cells, steps, boundary, source, places[::-1])
        for name in cells:
            assert_array_equal(result[name], expected[name], err_msg=f"{name} {text} {boundary}")
        if has_points:
            assert_array_equal(probe.trace, trace)


def skip_unless_it_has(device, method):
    if (device == "cpu") != (method == "scratch") and method != "plain":
        pytest.skip(f"{device} has no such method")


@pytest.mark.parametrize(("method", "ndim"), CASES)
def test_a_random_rule(device, method, ndim):
    skip_unless_it_has(device, method)
    longest = [(700,), (40, 600 if "waves" in method else 150), (14, 18, 40)][ndim - 1]
    check(device, method, ndim, sum(device.encode()), longest, steps=6)


@pytest.mark.parametrize(("ndim", "seed"), [(2, 0), (3, 0), (3, 1)])
def test_a_marching_wave(device, ndim, seed):
    skip_unless_it_has(device, "march")
    check(device, "march", ndim, seed, [(40, 150), (14, 18, 40)][ndim - 2], 6, star_wave(ndim))


@pytest.mark.slow
@pytest.mark.parametrize("method", [*PLANS])
def test_a_long_run_with_its_extent_fixed_and_its_launches_replayed(device, method):
    skip_unless_it_has(device, method)
    check(device, method, 2, 1, (16, 140), steps=301)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("method", "ndim"), [case for case in CASES if case[0] != "scratch"])
def test_random_rules_on_grids_that_fill_a_gpu(gpu, method, ndim, seed):
    check(gpu, method, ndim, seed, [(2**21,), (1400, 1700), (130, 140, 150)][ndim - 1], steps=18)


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        ("fastest", "the methods are plain, direct"),
        ("tile steps=2 cells=4", "not a plan for a grid of 2 dimensions"),
        ("tile steps=40 cells=1x1 threads=8x8", "doesn't apply"),
        ("tile steps=1 cells=1x1 threads=64x64", "doesn't apply"),
        ("scratch", "doesn't apply"),
    ],
)
def test_a_plan_that_cannot_be_used(plan, words):
    stencil = Stencil("next.u = u(-1,0) + u(0,1);", {"u": float})
    with pytest.raises(ValueError, match=words):
        stencil.run(np.ones((9, 9)), 50, plan=plan, device="sim32")


def test_a_long_run_of_a_light_rule_is_fused_unless_that_is_forbidden(device):
    stencil = Stencil("next.u = (u(-1,0) + u(1,0) + u(0,-1) + u(0,1)) / 4;", {"u": np.float32})
    assert stencil.plan((8192, 8192), 240, device=device).fused_steps >= 4
    assert stencil.plan((8192, 8192), 240, most_fused=1, device=device).fused_steps == 1
    assert stencil.plan((8192, 8192), 1, device=device).fused_steps == 1
