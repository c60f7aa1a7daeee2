"""Stencils against NumPy, bit for bit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import hiplet as hl
from hiplet import reference
from hiplet.reference import Neighbours
from hiplet.stencil import Probe, Source, Stencil

MODES = ["constant", "nearest", "wrap", "reflect", "mirror"]
MIXED = [("wrap", "mirror"), ("reflect", "constant"), ("nearest", "wrap")]
F32 = np.float32

# Lopsided, so that a flipped or shifted read shows. Each text is both C and Python.
TEXTS = {
    1: "(u(-1) + 2 * u(1) - u(0)) / 3",
    2: "(u(-1,0) + 2 * u(1,1) + 3 * u(0,-1) - u(0,1) + u(0,0)) / 7",
    3: "(u(-1,0,0) + 2 * u(1,0,1) + 3 * u(0,-1,0) - u(0,1,0) + u(0,0,-1)) / 7",
}
LOPSIDED = {ndim: Stencil(f"next.u = {text};", {"u": F32}) for ndim, text in TEXTS.items()}


def noise(shape, dtype=F32, seed=0):
    return np.random.default_rng(seed).random(shape).astype(dtype)


def by_numpy(text, cells, steps, radius=1, boundary="constant", halo_value=0):
    return reference.step(lambda u: eval(text), cells, steps, radius, boundary, halo_value)


@pytest.mark.parametrize("boundary", [*MODES, MIXED[:2], MIXED[1:]], ids=str)
def test_boundaries(device, boundary):
    u = noise((70, 805))
    result = LOPSIDED[2].run(u, 13, boundary=boundary, halo_value=2, device=device)
    assert_array_equal(result, by_numpy(TEXTS[2], u, 13, 1, boundary, 2))


@pytest.mark.parametrize("boundary", ["constant", "mixed"])
@pytest.mark.parametrize("shape", [(1204,), (9, 30, 392), (11, 27, 133)], ids=str)
def test_one_and_three_dimensions(device, shape, boundary):
    u, faces = noise(shape), MIXED[: len(shape)] if boundary == "mixed" else boundary
    result = LOPSIDED[len(shape)].run(
        u, 13 if len(shape) == 1 else 5, boundary=faces, halo_value=2, device=device
    )
    assert_array_equal(
        result, by_numpy(TEXTS[len(shape)], u, 13 if len(shape) == 1 else 5, 1, faces, 2)
    )


@given(st.integers(1, 60), st.integers(1, 300), st.integers(0, 30))
def test_any_shape_and_step_count(device, rows, columns, steps):
    u = noise((rows, columns))
    result = LOPSIDED[2].run(u, steps, boundary=MIXED[:2], device=device)
    assert_array_equal(result, by_numpy(TEXTS[2], u, steps, 1, MIXED[:2]))


@pytest.mark.parametrize(
    "faces",
    [
        [("mirror", "constant"), ("nearest", "reflect"), ("reflect", "nearest")],
        [("reflect", "nearest"), ("wrap", "constant"), ("constant", "mirror")],
    ],
    ids=["folded", "half wrapped"],
)
def test_corners_where_unlike_faces_meet(device, faces):
    text = "(u(-1,-1,-1) + 2 * u(1,1,1) - u(1,-1,1) + 3 * u(-1,1,0)) / 5"
    stencil = Stencil(f"next.u = {text};", {"u": F32})
    for shape in [(1, 1, 1), (2, 3, 15), (19, 18, 258)]:
        u, corners = noise(shape), np.array([(0, 0, 0), np.subtract(shape, 1)])
        silence = Source(corners, np.zeros(7, F32))
        result = stencil.run(u, 7, boundary=faces, halo_value=2, sources=silence, device=device)
        assert_array_equal(result, by_numpy(text, u, 7, 1, faces, 2))


@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_positions_across_a_seam_in_rows_of_any_length(dtype):
    stencil = Stencil("next.u = u(-1) ^ (u(1) + pos[0]) % 101;", {"u": dtype})
    for length in [*range(1, 20), 63, 64, 65, 129, 2047, 2049, 4200]:
        u = expected = np.arange(length) % 7
        for _ in range(70):
            expected = np.roll(expected, 1) ^ (np.roll(expected, -1) + np.arange(length)) % 101
        result = stencil.run(u.astype(dtype), 70, boundary="wrap", device="cpu")
        assert_array_equal(result, expected, err_msg=f"{length} cells")


def test_a_large_grid(real_device):
    u = noise((1500, 2048))
    expected = by_numpy(TEXTS[2], u, 29, 1, "reflect")
    for most_fused in (None, 1):
        assert_array_equal(
            LOPSIDED[2].run(u, 29, boundary="reflect", most_fused=most_fused, device=real_device),
            expected,
        )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("radius", [3, 40])
def test_a_radius_larger_than_the_grid(device, mode, radius):
    text = f"u({-radius},1) + 2 * u(2,{radius}) + u(0,-2)"
    stencil = Stencil(f"next.u = {text};", {"u": np.int64}, radius=radius)
    for shape in [(1, 2), (3, 1), (2, 3)]:
        u = np.arange(1, 1 + np.prod(shape)).reshape(shape)
        assert_array_equal(
            stencil.run(u, 2, boundary=mode, halo_value=5, device=device),
            by_numpy(text, u, 2, radius, mode, 5),
        )


@pytest.mark.parametrize("boundary", ["reflect", "mirror", MIXED[1:]], ids=str)
def test_a_wider_rule_fused(device, boundary):
    text, u = "(u(-2,0) + u(1,-2) - u(0,2) + 3 * u(2,1)) / 4", noise((30, 140), float)
    stencil = Stencil(f"next.u = {text};", {"u": float}, radius=2)
    assert_array_equal(
        stencil.run(u, 6, boundary=boundary, device=device), by_numpy(text, u, 6, 2, boundary)
    )


def test_life_with_loops_and_helpers(device):
    life = Stencil(
        "const int n = around(alive); next.alive = n == 3 || (n == 4 && alive(0,0));",
        {"alive": np.uint8},
        helpers="""template <class Field> int around(Field f) {
            int sum = 0;
            for (int y = -1; y <= 1; y++) for (int x = -1; x <= 1; x++) sum += f(y, x);
            return sum;
        }""",
    )
    alive = expected = (noise((50, 400)) < 0.3).astype(np.uint8)
    for _ in range(10):
        count = ndimage.correlate(expected, np.ones((3, 3)), mode="wrap")
        expected = ((count == 3) | ((count == 4) & (expected == 1))).astype(np.uint8)
    assert_array_equal(life.run(alive, 10, boundary="wrap", device=device), expected)


WAVE = Stencil(
    [
        "next.h = h(0,0) + gain * (e(1,0) - e(0,1));",
        "if (open(0,0)) next.e = e(0,0) + c * (h(0,0) - h(-1,-1));"
        "next.age = age + pos[0] * shape[1] + pos[1] + step;",
    ],
    {"e": F32, "h": float, "open": bool, "age": np.int64, "idle": np.int8},
    {"c": F32, "gain": float},
    read_only="open",
)


def wave_by_numpy(state, steps, gains, first_step, boundary, cells, pulses):
    e, h, age, trace = state["e"], state["h"], state["age"], []
    for i in range(steps):
        near = Neighbours(e, 1, boundary, 1)
        h = h + gains[i] * (near(1, 0) - near(0, 1)).astype(float)
        near = Neighbours(h, 1, boundary, -1)
        e = np.where(state["open"], e + float(F32(0.1)) * (h - near(-1, -1)), e).astype(F32)
        age = age + np.arange(age.size).reshape(age.shape) + first_step + i
        np.add.at(e, tuple(cells.T), pulses[i])
        trace.append(e[tuple((cells[::-1] // [1, 2]).T)])
    return state | {"e": e, "h": h, "age": age}, np.array(trace)


@pytest.fixture
def wave():
    shape, steps = (90, 300), 17
    state = {
        "e": noise(shape),
        "h": noise(shape, float, 1),
        "open": noise(shape, seed=2) < 0.8,
        "age": np.zeros(shape, np.int64),
        "idle": np.full(shape, 7, np.int8),
    }
    cells = np.array([(0, 0), (45, 150), (89, 299), (45, 150), (16, 31), (15, 32), (88, 1)])
    return state, steps, np.linspace(0.1, 0.2, steps), cells, noise((steps, len(cells)), seed=3)


@pytest.mark.parametrize("settings", [{}, {"most_fused": 1}, {"memory_limit": 700_000}], ids=str)
@pytest.mark.parametrize(
    "boundary", ["wrap", MIXED[:2], [("constant", "wrap"), ("nearest", "nearest")]], ids=str
)
def test_sub_steps_fields_sources_and_probes(device, wave, boundary, settings):
    state, steps, gains, cells, pulses = wave
    probe = Probe(cells[::-1] // [1, 2], "e")
    result = WAVE.run(
        state,
        steps,
        {"c": 0.1, "gain": gains},
        boundary,
        {"e": 1, "h": -1},
        first_step=5,
        sources=Source(cells, pulses, "e"),
        probes=probe,
        device=device,
        **settings,
    )
    expected, trace = wave_by_numpy(state, steps, gains, 5, boundary, cells, pulses)
    for name in state:
        assert_array_equal(result[name], expected[name], strict=True, err_msg=name)
    assert_array_equal(probe.trace, trace)
    assert result["open"] is state["open"]


def test_frames_resume_exactly_and_stop_early(device, wave):
    state, steps, gains, cells, pulses = wave
    probe = Probe(cells[::-1] // [1, 2], "e")
    frames = WAVE.frames(
        state,
        steps,
        4,
        {"c": 0.1, "gain": gains},
        boundary="wrap",
        sources=Source(cells, pulses, "e"),
        probes=probe,
        device=device,
    )
    for wanted, (step, frame) in zip((4, 8, 12), frames, strict=False):
        expected, trace = wave_by_numpy(state, wanted, gains, 0, "wrap", cells, pulses)
        assert step == wanted
        assert_array_equal(frame["age"], expected["age"])
        assert_array_equal(probe.trace, trace)


@pytest.mark.parametrize("shape", [(70, 20, 24), (9, 18, 23), (3, 2, 4)])
@pytest.mark.parametrize("boundary", ["constant", "wrap", MIXED])
def test_a_deep_rule_in_three_dimensions(device, shape, boundary):
    text = "(u(-4,0,0) + u(3,0,0) + u(1,0,1) + u(0,-4,0) - u(0,0,-2) + v(-1,0,0) * v(0,1,0)) / 4"
    text += " * w(0,0,0)"
    stencil = Stencil(f"next.u = {text};", dict.fromkeys("uvw", F32), radius=4, read_only=[*"vw"])
    start = {name: noise(shape, seed=i) for i, name in enumerate("uvw")}
    expected = dict(start)
    for _ in range(2):
        expected["u"] = eval(text, {n: Neighbours(f, 4, boundary) for n, f in expected.items()})
    result = stencil.run(start, 2, boundary=boundary, device=device)
    assert_array_equal(result["u"], expected["u"])


DEEP = (
    "u(0,0,0) - prev(0,0,0) + (u(-4,0,0) + 2 * u(3,0,0) - u(0,4,-4)"
    " + 3 * u(0,-4,4) + u(0,0,-1) - u(0,1,0) + u(1,0,0)) / 9"
)
DEEP_LEAPFROG = Stencil(
    f"next.u = ({DEEP}) * (age(0,0,0) % 3 ? 1 : -1); next.prev = u(0,0,0);"
    "next.age = age(0,0,0) + pos[0] + 5 * pos[1] + 7 * pos[2] + step;",
    {"prev": F32, "age": np.int32, "u": F32},
    radius=4,
)


@pytest.mark.slow
def test_a_deep_leapfrog_two_steps_at_a_time(device):
    """The shapes end part of the way through a tile on each axis."""
    plan = None if device == "cpu" else "march steps=2 cells=1x1x4 threads=1x16x16 resident=1"
    home = hl.Device(device, threads=3)
    shape, steps = (45, 27, 108), 5
    state = {"u": noise(shape), "prev": noise(shape, seed=1), "age": np.ones(shape, np.int32)}
    cells = np.array([(0, 0, 0), (40, 23, 56), (41, 24, 55), (40, 23, 56), np.subtract(shape, 1)])
    pulses, expected, trace = noise((steps, len(cells)), seed=2), dict(state), []
    z, y, x = np.indices(shape, np.int32, sparse=True)
    for i in range(steps):
        near = {name: Neighbours(expected[name], 4, "constant", 2) for name in ("u", "prev")}
        expected = {
            "u": eval(DEEP, near) * np.where(expected["age"] % 3, F32(1), F32(-1)),
            "prev": expected["u"],
            "age": expected["age"] + z + 5 * y + 7 * x + (3 + i),
        }
        np.add.at(expected["u"], tuple(cells.T), pulses[i])
        trace.append(expected["u"][tuple(cells.T)])

    start, probe = {n: hl.asarray(f, device=home) for n, f in state.items()}, Probe(cells, "u")
    settings = {"sources": Source(cells, pulses, "u"), "probes": probe, "first_step": 3}
    for out in (None, start):
        result = DEEP_LEAPFROG.run(start, steps, halo_value=2, out=out, plan=plan, **settings)
        for name in state:
            assert_array_equal(result[name], expected[name], err_msg=name)
        assert_array_equal(probe.trace, trace)


def test_one_column_of_values_serves_every_source():
    stencil = Stencil("next.u = u;", {"u": int})
    for values in ([1, 2], [[1], [2]]):
        result = stencil.run(np.zeros(4, int), 2, sources=Source([[1], [3]], values))
        assert result.tolist() == [0, 3, 0, 3]


def leapfrog(far):
    """`prev` only follows `u`. If the rule isn't fused, the two swap buffers."""
    text = f"u(0,0) - prev(0,0) + (u(-1,0) + 2 * u(0,1) - u(1,{-far})) / 4"
    rule = f"next.prev = u(0,0); next.u = {text};"
    return text, Stencil(rule, {"u": F32, "prev": F32}, radius=far)


@pytest.mark.parametrize("steps", [1, 2, 3, 4, 7, 10])
@pytest.mark.parametrize("far", [1, 33], ids=["fused", "swapped"])
@pytest.mark.parametrize("place", ["host", "streamed", "device", "in place", "crossed"])
def test_leapfrog_with_sources_and_probes_on_both_fields(device, place, far, steps):
    (text, stencil), shape = leapfrog(far), (40, 44)
    cells = np.array([(0, 0), (20, 21), (39, 43)])
    state = {"u": noise(shape), "prev": noise(shape, seed=1)}
    pulses = {"u": noise((steps, 3), seed=2), "prev": noise((steps, 3), seed=3)}
    expected, traces = dict(state), {"u": [], "prev": []}
    for i in range(steps):
        near = {name: Neighbours(field, far, MIXED[:2]) for name, field in expected.items()}
        expected = {"u": eval(text, near), "prev": expected["u"].copy()}
        for name, field in expected.items():
            field[tuple(cells.T)] += pulses[name][i]
            traces[name].append(field[tuple(cells.T)])

    start = state
    if place not in ("host", "streamed"):
        start = {name: hl.asarray(field, device=device) for name, field in state.items()}
    probes = [Probe(cells, name) for name in state]
    result = stencil.run(
        start,
        steps,
        boundary=MIXED[:2],
        sources=[Source(cells, pulses[name], name) for name in state],
        probes=probes,
        out={"in place": start, "crossed": {"u": start["prev"], "prev": start["u"]}}.get(place),
        memory_limit=26_000 if place == "streamed" else None,
        device=device,
    )
    for probe in probes:
        assert_array_equal(result[probe.field], expected[probe.field])
        assert_array_equal(probe.trace, traces[probe.field])
    if place in ("host", "streamed", "device"):
        assert_array_equal(start["u"], noise(shape))
        assert_array_equal(start["prev"], noise(shape, seed=1))


def test_random_numbers_are_keyed_by_cell_and_step(device):
    stencil = Stencil("next.u = u(0,1) * 3 + rng.bits();", {"u": np.uint32})
    u = expected = np.zeros((3, 130), np.uint32)
    for step in range(7, 11):
        words = [
            reference.philox(9, 1, cell, (10 << 59) + (step << 22))[0] for cell in range(u.size)
        ]
        expected = np.roll(expected, -1, 1) * np.uint32(3) + np.reshape(words, u.shape)
    assert_array_equal(
        stencil.run(u, 4, boundary="wrap", first_step=7, seed=9, device=device), expected
    )


@pytest.mark.parametrize("steps", [0, 1, 12, 24, 25])
def test_layouts_and_overlap(device, steps):
    u = noise((41, 41))
    run = lambda cells, **more: LOPSIDED[2].run(cells, steps, device=device, **more)  # noqa: E731
    for cells in (u.T, np.broadcast_to(u[0], u.shape), u[::-1], u.astype(">f4")):
        assert_array_equal(run(cells), by_numpy(TEXTS[2], cells.astype(F32), steps))
    shifted, resident = np.r_[u, u[:1]], hl.asarray(u, device=device)
    run(shifted[:-1], out=shifted[1:])
    run(resident, out=resident)
    for result in (shifted[1:], resident):
        assert_array_equal(result, by_numpy(TEXTS[2], u, steps))


@pytest.mark.parametrize(
    ("shape", "limit"), [((3000,), 4000), ((200, 150), 60_000), ((40, 9, 11), 15_000)], ids=str
)
def test_streaming_a_memmap_in_place(device, tmp_path, shape, limit):
    u, faces = noise(shape), MIXED[: len(shape)]
    mapped = np.lib.format.open_memmap(tmp_path / "u.npy", "w+", F32, shape)
    mapped[:] = u
    LOPSIDED[len(shape)].run(
        mapped, 9, boundary=faces, out=mapped, memory_limit=limit, device=device
    )
    assert_array_equal(mapped, by_numpy(TEXTS[len(shape)], u, 9, 1, faces))
    with pytest.raises(MemoryError, match="3 planes"):
        LOPSIDED[len(shape)].run(u, 9, boundary=faces, memory_limit=20, device=device)


def test_streaming_large_slabs_in_place(real_device):
    u, faces = noise((6001, 4001)), MIXED[:2]
    whole = LOPSIDED[2].run(u, 9, boundary=faces, device=real_device)
    LOPSIDED[2].run(u, 9, boundary=faces, out=u, memory_limit=64 << 20, device=real_device)
    assert np.array_equal(u, whole)


def test_device_memory(real_device):
    home, u = hl.Device(real_device, threads=2), noise((4000, 2000))
    LOPSIDED[2].run(u, 30, memory_limit=8 << 20, device=home)
    assert home.memory()[1] < 9.5 * 2**20  # a core's tile is scratch beyond the limit
    resident = hl.asarray(u, device=home)
    LOPSIDED[2].run(resident, 30, out=resident)
    assert home.memory()[1] < 2 * u.nbytes + 2**21
    LOPSIDED[2].run(u, 30, device=home)
    assert home.memory()[1] < 3 * u.nbytes + 2**21


@pytest.mark.parametrize("far", [1, 33], ids=["fused", "direct"])
def test_two_copies_of_what_changes_and_one_of_the_rest(real_device, far):
    rule = f"next.prev = u(0,0); next.u = c(0,0) * u(1,{far}) - prev(0,0);"
    stencil = Stencil(rule, {"u": F32, "prev": F32, "c": F32}, radius=far, read_only="c")
    u = noise((2000, 2000))
    state = dict.fromkeys(stencil.fields, u)

    def in_place(home):
        resident = {name: hl.asarray(u, device=home) for name in state}
        stencil.run(resident, 20, out={name: resident[name] for name in ("u", "prev")})

    for work in (
        in_place,
        lambda home: stencil.run(state, 20, device=home),
        lambda home: list(stencil.frames(state, 40, 20, device=home)),
    ):
        home = hl.Device(real_device, threads=2)
        work(home)
        assert home.memory()[1] < 5.15 * u.nbytes


def test_fma_changes_only_the_rounding(real_device):
    u = noise((20, 20))
    rule = "next.u = u(0,0) * u(0,1) + u(1,0);"
    exact, fused = (
        Stencil(rule, {"u": F32}, fma=fma).run(u, device=real_device) for fma in (False, True)
    )
    assert_array_equal(exact, by_numpy(rule[9:-1], u, 1))
    assert_allclose(fused, exact, rtol=2e-7)
    assert (fused != exact).any()
