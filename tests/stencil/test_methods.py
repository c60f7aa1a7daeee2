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
    "staged": {2: "staged steps=1 cells=3x2 threads=4x16"},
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
    "pipeline": {
        2: "pipeline steps=2 cells=1x4 threads=1xW ahead=3 resident=1",
        3: "pipeline steps=1 cells=1x2x2 threads=1x4x32 ahead=2",
    },
    "persistent": {
        1: "persistent steps=4 cells=4 threads=50",
        2: "persistent steps=4 cells=3x2 threads=5x30",
        3: "persistent steps=5 cells=2x2x2 threads=3x5x12",
    },
    "persistent alone": {2: "persistent steps=9 cells=4x4 threads=5x12"},
    "scratch": {
        1: "scratch steps=3 cells=64",
        2: "scratch steps=3 cells=16x64",
        3: "scratch steps=2 cells=8x8x32",
    },
}
ANY_SIZE = ["plain", "direct", "staged", "tile", "march", "march by waves", "pipeline"]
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


def star_wave(ndim, radius=2):
    """The steps of such a rule share a barrier when they march, and `c` waits in shared memory."""
    own = ",".join("0" * ndim)
    distances = [d for d in range(-radius, radius + 1) if d]
    arms = [d * np.eye(ndim, dtype=int)[axis] for axis in range(ndim) for d in distances]
    terms = " + ".join(f"{i} * u({','.join(map(str, at))})" for i, at in enumerate(arms, 1))
    return [{"u": f"c({own}) * ({terms}) / 50 - b({own})", "b": f"u({own})"}], radius


def box_wave():
    """The CPU interleaves the vectors of so long a sum, and writes `u` over `b`."""
    cells = np.argwhere(np.ones((3, 3, 3))) - 1
    terms = " + ".join(f"{i} * u({','.join(map(str, at))})" for i, at in enumerate(cells, 1))
    return [{"u": f"c(0,0,0) * ({terms}) / 400 - b(0,0,0)", "b": "u(0,0,0)"}], 1


def check(device, method, ndim, seed, longest, steps, given=None, plan=None, points=False):
    draws, rng = random.Random(f"{method} {ndim} {seed}"), np.random.default_rng(seed)
    rules, radius = given or draw_rules(draws, ndim)
    dtype = draws.choice([np.float32, np.float64] if ndim < 3 else [np.float32])
    text = ["".join(f"next.{name} = {value};" for name, value in rule.items()) for rule in rules]
    stencil = Stencil(text, dict.fromkeys("uvbc", dtype), radius=radius, read_only="c")
    boundary = [
        ("wrap", "wrap") if draws.random() < 0.3 else tuple(draws.choices(FOLDS, k=2))
        for _ in range(ndim)
    ]
    plan = plan or PLANS[method][ndim].replace("W", str(hl.Device(device).wave_size))
    if method == "persistent" and device.startswith("sim"):
        device = hl.Device(device, threads=12)  # one for each tile
    has_points, unit = draws.random() < 0.5 or points, draws.choice([1, 4])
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
    is_foreign = (device == "cpu") != (method == "scratch") and method != "plain"
    if is_foreign or (method == "persistent" and device.startswith("rocm")):
        pytest.skip(f"{device} has no such method")


@pytest.mark.parametrize(("method", "ndim"), CASES)
def test_a_random_rule(device, method, ndim):
    skip_unless_it_has(device, method)
    flat = {"march by waves": (40, 600), "persistent alone": (20, 44)}.get(method, (40, 150))
    longest = [(700,), flat, (14, 18, 40)][ndim - 1]
    check(device, method, ndim, sum(device.encode()), longest, steps=6)


@pytest.mark.parametrize(("ndim", "seed"), [(2, 0), (3, 0), (3, 1)])
def test_a_marching_wave(device, ndim, seed):
    skip_unless_it_has(device, "march")
    check(device, "march", ndim, seed, [(40, 150), (14, 18, 40)][ndim - 2], 6, star_wave(ndim))


@pytest.mark.parametrize("method", ["march", "pipeline"])
def test_a_deep_wave_with_sources_and_probes(device, method):
    skip_unless_it_has(device, "march")
    plan = f"{method} steps=2 cells=1x2x1 threads=1x12x32 ahead=1"
    check(device, "march", 3, 0, (37, 40, 40), 4, star_wave(3, 4), plan, points=True)


@pytest.mark.parametrize(
    ("radius", "method"), [(1, "pipeline"), (2, "march"), (4, "march"), (6, "pipeline")]
)
def test_a_run_with_points_begins_with_a_pipeline_unless_its_radius_is_2_to_4(radius, method):
    rule = f"next.u = {star_wave(3, radius)[0][0]['u']}; next.b = u(0,0,0);"
    stencil = Stencil(rule, dict.fromkeys("ubc", np.float32), radius=radius, read_only="c")
    probe = Probe([(9, 9, 9)], "u")
    assert stencil.plan((512, 512, 512), 1000, probes=probe, device="sim32").method == method


@pytest.mark.parametrize(("ndim", "column"), [(2, 3), (2, 6), (3, 5), (3, 7)])
def test_columns_of_any_length(device, ndim, column):
    skip_unless_it_has(device, "direct")
    shapes = [f"cells={column}x1 threads=4x64", f"cells={column}x1x1 threads=2x4x32"]
    longest, plan = [(40, 150), (30, 18, 40)][ndim - 2], f"direct steps=1 {shapes[ndim - 2]}"
    check(device, "direct", ndim, column, longest, 3, plan=plan)


def test_the_last_tiles_of_a_single_step_move_back_inside_the_grid(device):
    skip_unless_it_has(device, "march")
    plan = "march steps=1 cells=1x2x1 threads=1x4x16 ahead=2"
    check(device, "march", 3, 2, (14, 22, 40), 5, star_wave(3), plan)


@pytest.mark.parametrize(("steps", "ahead"), [(1, 1), (1, 3), (2, 2)])
def test_frames_wait_in_an_inbox_for_their_planes(device, steps, ahead):
    skip_unless_it_has(device, "march")
    plan = f"pipeline steps={steps} cells=1x2x1 threads=1x8x16 ahead={ahead}"
    check(device, "march", 3, ahead, (14, 40, 40), 5, star_wave(3), plan)


@pytest.mark.parametrize("batch", [(), (3,)])
def test_only_some_fields_have_an_inbox(device, batch):
    """Bytes and a field with one value a row are loaded to registers, and the others are copied."""
    skip_unless_it_has(device, "march")
    rule = """next.u = u(-3,0,0) + 2 * u(3,0,0) - u(0,3,0) + u(0,0,-2) * m(1,0,0) + r(0,1,0) + w;
              next.m = m(0,-1,1) + u(0,0,0);"""
    fields = {"u": np.int64, "m": np.uint8, "r": np.int32, "w": np.int32}
    stencil, rng = Stencil(rule, fields, radius=3, read_only=["r", "w"]), np.random.default_rng(0)
    shapes = {"u": (*batch, 13, 21, 36), "m": (*batch, 13, 21, 36), "r": (21, 1), "w": (36,)}
    cells = {name: rng.integers(0, 9, shapes[name], dtype) for name, dtype in fields.items()}
    arguments = cells, 4, None, [("odd", "mirror"), "wrap", ("nearest", "reflect")]
    plan = "pipeline steps=1 cells=1x2x2 threads=1x4x16 ahead=2"
    result = stencil.run(*arguments, batch=bool(batch), plan=plan, device=device)
    expected = stencil.run(*arguments, batch=bool(batch), plan="plain", device="cpu")
    for name in "um":
        assert_array_equal(result[name], expected[name])


@pytest.mark.parametrize(("dtype", "has_pipeline"), [(np.int16, False), (np.int32, True)])
def test_a_pipeline_needs_a_field_that_it_can_copy(dtype, has_pipeline):
    stencil = Stencil(f"next.u = {star_wave(3)[0][0]['u']};", dict.fromkeys("ubc", dtype), radius=2)
    method = stencil.plan((512, 512, 512), 1000, "wrap", device="sim32").method
    assert (method == "pipeline") == has_pipeline


@pytest.mark.parametrize("steps", range(1, 7))
def test_steps_share_a_barrier_only_if_that_leaves_room_for_the_inboxes(steps):
    rule = "next.u = u(-1,0,0) + u(1,0,0) + u(0,-1,0) + u(0,1,0) + u(0,0,-1) + u(0,0,1);"
    plan = f"pipeline steps={steps} cells=1x2x4 threads=1x8x32 ahead=2 resident=1"
    stencil = Stencil(rule, {"u": np.float32})
    assert stencil.plan((512, 512, 512), 60, "wrap", plan=plan, device="sim32").text == plan


@pytest.mark.parametrize("method", ["march", "march by waves"])
def test_narrow_fields_wait_for_a_wide_one(device, method):
    """`v` and `c` are also read to one side only, which a face may or may not turn round."""
    skip_unless_it_has(device, method)
    u = "(u(-4,0) + 2 * u(4,0) + 3 * u(0,3) + v(0,0) * c(0,0)) / 9"
    v = "(v(0,1) + 2 * v(-2,0) + c(1,-1) + u(0,0)) / 5"
    check(device, method, 2, sum(device.encode()), (40, 300), 6, ([{"u": u, "v": v}], 4))


def test_a_mirror_turns_reads_round_however_thin_the_last_strip(device):
    """The rule reads only to the right, so a strip has no rim on its left unless it needs one."""
    skip_unless_it_has(device, "march")
    rules = [{"u": "u(0,1) - 2 * u(0,2) + u(1,0)"}]
    stencil = Stencil(f"next.u = {rules[0]['u']};", {"u": np.int32}, radius=2)
    plan = "march steps=3 cells=1x1 threads=1x128 ahead=1"
    for width in range(125, 129):
        u = np.random.default_rng(width).integers(-9, 9, (9, width), np.int32)
        expected, _ = by_numpy(rules, 2, {"u": u}, 3, "mirror", None, None)
        found = stencil.run(u, 3, boundary="mirror", plan=plan, device=device)
        assert_array_equal(found, expected["u"])


@pytest.mark.parametrize("seed", [0, 1])
def test_a_tile_goes_round_its_ring_plane_by_plane(seed):
    plan = "scratch steps=3 cells=16x64x128"
    check("cpu", "scratch", 3, seed, (30, 100, 200), 7, box_wave(), plan)


@pytest.mark.slow
@pytest.mark.parametrize("method", [method for method in PLANS if method != "persistent alone"])
def test_a_long_run_with_its_extent_fixed_and_its_launches_replayed(device, method):
    skip_unless_it_has(device, method)
    check(device, method, 2, 1, (16, 140), steps=301)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("method", "ndim"), [case for case in CASES if case[0] in ANY_SIZE])
def test_random_rules_on_grids_that_fill_a_gpu(gpu, method, ndim, seed):
    check(gpu, method, ndim, seed, [(2**21,), (1400, 1700), (130, 140, 150)][ndim - 1], steps=18)


@pytest.mark.slow
@pytest.mark.parametrize("ndim", [1, 2, 3])
def test_a_grid_that_stays_on_all_of_a_chip(gpu, ndim):
    skip_unless_it_has(gpu, "persistent")
    longest = [(2**17,), (400, 500), (50, 60, 70)][ndim - 1]
    check(gpu, "persistent", ndim, 0, longest, steps=18, plan="persistent")


def test_persistent_tiles_find_mirror_images_in_other_tiles(device):
    """The last tile along each axis has one cell."""
    skip_unless_it_has(device, "persistent")
    home = hl.Device(device, threads=9) if device.startswith("sim") else device
    rules = ["next.h = h(0,0) + e(1,0) - 3 * e(0,1);", "next.e = e(0,0) + h(-1,0) + h(0,-1);"]
    stencil = Stencil(rules, {"e": np.int64, "h": np.int64})
    cells = dict(zip("eh", np.random.default_rng(0).integers(0, 99, (2, 9, 13)), strict=True))
    arguments = cells, 9, None, [("reflect", "mirror"), ("mirror", "mirror")]
    result = stencil.run(*arguments, plan="persistent steps=9 cells=2x2 threads=2x3", device=home)
    expected = stencil.run(*arguments, plan="plain", device="cpu")
    for name in cells:
        assert_array_equal(result[name], expected[name])


def test_a_persistent_grid_and_its_outbox_take_less_than_two_copies(device):
    skip_unless_it_has(device, "persistent")
    home = hl.Device(device, threads=4)
    rules = [{"u": "u(-1,0) + u(1,0) - u(0,-1) + u(0,1)"}]
    stencil = Stencil(f"next.u = {rules[0]['u']};", {"u": np.int32})
    u = np.random.default_rng(0).integers(-9, 9, (64, 128), np.int32)
    resident, plan = hl.asarray(u, device=home), "persistent steps=2 cells=1x2 threads=32x32"
    stencil.run(resident, 3, halo_value=2, out=resident, plan=plan)
    assert home.memory()[1] < 2 * u.nbytes
    assert_array_equal(
        resident.numpy(), by_numpy(rules, 1, {"u": u}, 3, "constant", None, None)[0]["u"]
    )


@pytest.mark.parametrize("tiles", ["cells=2x2 threads=3x4", "cells=2x2 threads=6x7"])
def test_a_persistent_batch_of_narrow_integers_with_odd_faces(device, tiles):
    """The first plan has four tiles a grid, so that a simulator takes the batch in groups."""
    skip_unless_it_has(device, "persistent")
    home = hl.Device(device, threads=8) if device.startswith("sim") else device
    stencil = Stencil("next.u = u(-2,1) + 3 * u(1,-1) - u(0,2);", {"u": np.int16}, radius=2)
    u = np.random.default_rng(0).integers(-99, 99, (5, 11, 13), np.int16)
    arguments = u, 7, None, [("odd", "mirror"), ("constant", "odd")], 5
    result = stencil.run(*arguments, batch=True, plan=f"persistent steps=4 {tiles}", device=home)
    assert_array_equal(result, stencil.run(*arguments, batch=True, plan="plain", device="cpu"))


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
