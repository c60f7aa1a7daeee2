"""Vectors, scratch and broadcast fields, batches, regions and boundaries, by every method."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hiplet as hl
from hiplet import reference
from hiplet.stencil import PerBatch, Probe, Reduce, Region, Source, Stencil

pytestmark = pytest.mark.slow

F32 = np.float32
GPUS = [one.name for one in hl.devices() if one.is_gpu]
WAYS = [("cpu", "plain"), ("cpu", "scratch")]
WAYS += [
    (one, how)
    for one in ["sim64", *GPUS]
    for how in ["direct", "staged", "tile", "march", "pipeline"]
]


@pytest.fixture(params=WAYS, ids="-".join)
def way(request):
    return dict(zip(["device", "plan"], request.param, strict=True))


def noise(shape, dtype=F32, seed=0):
    return np.random.default_rng(seed).random(shape).astype(dtype)


def assert_same_fields(ours, theirs):
    for name, field in theirs.items():
        assert_array_equal(np.broadcast_to(ours[name], field.shape), field, name)


def gather(f, u, rows, columns):
    return {"flux": f[1, 0][0] * rows[-1, 0] - u[-1, 1] * columns[0, 1]}


def scatter(f, u, flux, k, table):
    return {"f": [f[0, -1][1] + k * flux[-1, 0], f[0, 0][0] * table[1]], "u": u[1, 0] - flux[0, 0]}


MIXED = (
    [gather, scatter, Region(lambda u: {"u": u[-1, 0] / 2}, np.s_[:3], np.s_[-9:, 2:-1])],
    {"flux": F32, "f": (F32, 2), "u": F32, "rows": F32, "columns": F32},
    {"k": F32, "table": (F32, 2)},
)
FACES = {
    "boundary": {"f": "reflect", "u": ["odd", ("odd", "constant")], "flux": "nearest"},
    "halo_value": {"u": [0, (1, 2)], "rows": [(3, 4), 0], "columns": 5},
}
TABLE = F32([0.5, 0.75])


def mixed_cells(rows, columns, seed=0):
    shapes = {"f": (2, rows, columns), "u": (rows, columns), "rows": (rows, 1), "columns": columns}
    return {name: noise(shape, seed=seed + i) for i, (name, shape) in enumerate(shapes.items())}


def test_a_batch_with_every_kind_of_field(way):
    grids, ks = [mixed_cells(21, 37, seed) for seed in range(3)], noise((3, 5))
    for one in grids:
        one["columns"] = grids[0]["columns"]
    cells = {name: np.stack([one[name] for one in grids]) for name in ("f", "u", "rows")}
    cells["columns"] = grids[0]["columns"]
    params = {"k": PerBatch(ks), "table": TABLE}
    stencil, faces = Stencil(*MIXED, scratch="flux"), FACES
    if way["plan"] in (
        "march",
        "pipeline",
    ):  # which can't read the corner of an odd plane and a constant face
        with pytest.raises(ValueError, match="doesn't apply"):
            stencil.run(cells, 5, params, batch=True, **faces, **way)
        faces = {**FACES, "boundary": {**FACES["boundary"], "u": ["mirror", ("odd", "constant")]}}
    found = stencil.run(cells, 5, params, batch=True, **faces, **way)
    assert found.keys() == cells.keys()
    twin = reference.Stencil(*MIXED, scratch="flux")
    for i, (grid, k) in enumerate(zip(grids, ks, strict=True)):
        expected = twin.run(grid, 5, {"k": k, "table": TABLE}, **faces)
        assert_same_fields({n: found[n][i] for n in "fu"}, {n: expected[n] for n in "fu"})


@pytest.mark.parametrize("device", ["cpu", "sim64", *GPUS])
def test_streamed(device):
    cells, params = mixed_cells(150, 20), {"k": 0.3, "table": TABLE}
    stencil = Stencil(*MIXED, scratch="flux")
    found = stencil.run(cells, 5, params, memory_limit=50_000, device=device, **FACES)
    expected = reference.Stencil(*MIXED, scratch="flux").run(cells, 5, params, **FACES)
    assert_same_fields(found, expected)
    with pytest.raises(ValueError, match="reductions can't be streamed"):
        stencil.run(
            cells, 5, params, memory_limit=50_000, reductions=Reduce("u", "max"), device=device
        )


def test_faces_and_corners_in_three_dimensions(way):
    def rule(u):
        return (u[-1, 1, 1] + 2 * u[1, -1, 0] - u[0, 1, -1] + u[1, 0, 1]) / 3

    boundary = [("odd", "constant"), ("constant", "odd"), ("odd", "constant")]
    arguments = noise((6, 7, 13)), 4, None, boundary, [(1, 2), (3, 4), (5, 6)]
    if way["plan"] in ("march", "pipeline"):  # whose ghost planes have one value throughout
        for mode in "constant", "odd":
            boundary[0] = mode
            with pytest.raises(ValueError, match="doesn't apply"):
                Stencil(rule, {"u": F32}).run(*arguments, **way)
        boundary[0] = "reflect"
    if way["plan"] == "staged":  # which proposes no plan of its own in three dimensions
        way["plan"] = "staged steps=1 cells=2x1x4 threads=2x4x8"
    expected = reference.Stencil(rule, {"u": F32}).run(*arguments)
    assert_array_equal(Stencil(rule, {"u": F32}).run(*arguments, **way), expected)


def test_odd_is_the_negated_reflection_however_far_it_reads():
    stencil = Stencil("next.u = u(-4);", {"u": "i4"}, radius=4)
    assert stencil.run(np.int32([1, 2, 3]), boundary="odd").tolist() == [3, -3, -2]


def test_a_computed_component_in_c():
    rule = "for (int q = 0; q < 5; q++) next.f[q] = f(1)[4 - q];"
    f = noise((5, 9))
    found = Stencil(rule, {"f": (F32, 5)}).run(f, boundary="wrap", plan="plain")
    assert_array_equal(found, np.roll(f[::-1], -1, 1))


def relax(u, gain):
    new = gain * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1])
    return {"u": new, "change": abs(new - u[0, 0])}


RELAX = relax, {"u": F32, "change": F32}, {"gain": F32}


def relaxed(u, gains):
    """The fields after each step."""
    state = {"u": u, "change": np.zeros_like(u)}
    return [state := reference.Stencil(*RELAX).run(state, 1, {"gain": one}) for one in gains]


def test_reductions_trace_and_stop(way):
    u, stencil = noise((13, 40)), Stencil(*RELAX, scratch="change")
    states = relaxed(u, [0.2] * 40)
    changes = [one["change"].max() for one in states[3::4]]
    stop = Reduce("change", "max", every=4, stop_below=float(changes[4]) * 1.001)
    total, least = Reduce("u", "sum", every=6), Reduce("u", "min", every=6)
    found = stencil.run(u, 40, {"gain": 0.2}, reductions=[stop, total, least], **way)
    assert stop.steps == total.steps == 20
    assert_array_equal(found, states[19]["u"])
    assert_array_equal(stop.trace, changes[:5])
    assert_array_equal(least.trace, [one["u"].min() for one in states[5:20:6]])
    assert_allclose(total.trace, [one["u"].sum(dtype=float) for one in states[5:20:6]], rtol=1e-14)
    plain = Reduce("u", "sum", every=6)
    stencil.run(u, 20, {"gain": 0.2}, reductions=plain, device="cpu", plan="plain")
    assert_array_equal(total.trace, plain.trace)


@pytest.mark.parametrize("device", ["cpu", "sim64", *GPUS])
def test_each_grids_reduction_feeds_its_next_steps(device):
    def rule(u, peak):
        return (u[-1] + u[0]) / peak + 1

    grids, peak = noise((3, 50)), Reduce("u", "max", every=2)
    stencil = Stencil(rule, {"u": F32}, {"peak": F32})
    found = stencil.run(grids, 6, {"peak": peak}, "wrap", batch=True, device=device)
    expected = grids
    for time in range(3):
        highest = expected.max(axis=1, keepdims=True)
        for _ in range(2):
            expected = (np.roll(expected, 1, 1) + expected) / highest + 1
        assert_array_equal(peak.trace[time], expected.max(axis=1))
    assert_array_equal(found, expected)
    fed = {"peak": Reduce("u", "max", every=2)}
    *_, (_, last) = stencil.frames(grids, 6, 3, fed, boundary="wrap", batch=True, device=device)
    assert_array_equal(last, expected)


@pytest.mark.parametrize("device", ["cpu", "sim64", *GPUS])
def test_a_nan_ends_the_wait_for_convergence(device):
    u, stop = noise((13, 40)), Reduce("change", "max", every=4, stop_below=1e-9)
    u[5, 5] = np.nan
    with pytest.raises(hl.ConvergenceError, match="NaN") as raised:
        Stencil(*RELAX, scratch="change").run(
            u, 10**9, {"gain": 0.2}, reductions=stop, device=device
        )
    assert "change" in str(raised.value)


def weights(place, length, kind):
    """Of every cell along an axis, for a point that is far from the faces."""
    distance = np.arange(length) - place
    if kind == "linear":
        return np.maximum(1 - abs(distance), 0)
    window = np.i0(6.31 * np.sqrt(np.maximum(1 - (distance / 4) ** 2, 0))) / np.i0(6.31)
    return np.where(abs(distance) < 4, np.sinc(distance) * window, 0)


def test_points_between_cells_in_a_batch_and_a_resumed_wavelet(way):
    def spread(point, kind):
        cells = np.zeros(u.shape)
        cells[point[0]] = np.outer(weights(point[1], 14, kind), weights(point[2], 30, kind))
        return cells

    u, wavelet = noise((2, 14, 30), float), noise(9, float, 1)
    places = {"sinc": [(1, 6.3, 12.5), (0, 7, 9.25)], "linear": [(0, 5.5, 10.75), (1, 6, 13)]}
    sources = [Source(points, wavelet, interpolate=kind) for kind, points in places.items()]
    probes = [Probe(points, interpolate=kind) for kind, points in places.items()]
    stencil = Stencil(lambda u: (u[-1, 0] + u[0, 1]) / 2, {"u": float})
    settings = {"sources": sources, "probes": probes, "batch": True, "first_step": 3}
    found = stencil.run(u, 5, boundary="wrap", **settings, **way)
    masks = np.array([spread(one, kind) for kind, points in places.items() for one in points])
    traces = np.hstack([one.trace for one in probes])
    for value, heard in zip(wavelet[3:8], traces, strict=True):
        u = (np.roll(u, 1, 1) + np.roll(u, -1, 2)) / 2 + value * masks.sum(axis=0)
        assert_allclose(heard, (masks * u).sum(axis=(1, 2, 3)), rtol=1e-12)
    assert_allclose(found, u, rtol=1e-12)


def test_a_source_by_an_odd_face_has_a_negative_image():
    stencil = Stencil(lambda u: u[0], {"u": float})
    source = Source([[1.25]], [1.0], interpolate="sinc")
    spread = weights(9.25, 16, "sinc")
    found = stencil.run(np.zeros(8), boundary="odd", sources=source)
    assert_allclose(found, spread[8:] - spread[7::-1], atol=1e-14)


def test_a_streamed_batch_with_points():
    u, ks = noise((3, 200, 16)), F32([0.2, 0.3, 0.4])
    stencil = Stencil(lambda u, k: k * (u[-1, 0] + u[1, 1]), {"u": F32}, {"k": F32})

    def run(limit):
        probe = Probe([(2, 99.5, 3.5), (0, 10, 2)], interpolate="sinc")
        source = Source([(2, 100.5, 4.5)], noise(6), interpolate="linear")
        settings = {"sources": source, "probes": probe, "batch": True, "memory_limit": limit}
        return stencil.run(u, 6, {"k": PerBatch(ks)}, **settings), probe.trace

    for streamed, whole in zip(run(30_000), run(None), strict=True):
        assert_array_equal(streamed, whole)
