"""Gradients against complex steps through NumPy, finite differences, and each other."""

import pickle
import re

import numpy as np
import pytest
import scipy.special
from compilers import require_compiler
from numpy.testing import assert_allclose, assert_array_equal
from random_simulations import MODES, Simulation

import hiplet as hl
from hiplet.stencil import PerBatch, Probe, Reduce, Region, Source, Stencil

GPUS = [one.name for one in hl.devices() if one.is_gpu]
WAYS = [("cpu", "plain"), ("cpu", "scratch")]
WAYS += [
    (one, how)
    for one in ["sim64", *GPUS]
    for how in ["direct", "staged", "tile", "march", "pipeline"]
]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).random(shape)


def pulled(case, stencil=None, plan=None, **settings):
    stencil, arguments = stencil or case.made(), (case.cells, case.steps, case.params)
    _, pull = stencil.vjp(*arguments, **case.settings, **settings, plan=plan)
    gradient = pull(case.weights, plan=plan)
    return gradient.cells | gradient.params


def assert_exact(case, gradient):
    for name, direction in case.direction.items():
        terms = gradient[name] * direction
        assert abs(terms.sum() - case.slope(name)) <= 1e-12 * (1 + abs(terms).sum()), name


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 5, 6])
def test_a_random_rule_passes_the_dot_product_test(seed):
    case = Simulation(seed)
    assert_exact(case, pulled(case, device="cpu", plan="plain"))


@pytest.mark.slow
def test_a_random_rule_agrees_with_finite_differences():
    case = Simulation(100, (6, 7))
    stencil = case.made()
    gradient = pulled(case, stencil, device="cpu", plan="plain")
    for name, direction in case.direction.items():
        ahead, behind = (
            case.loss(stencil, name, h, plan="plain", device="cpu") for h in (1e-6, -1e-6)
        )
        assert (gradient[name] * direction).sum() == pytest.approx(
            (ahead - behind) / 2e-6, abs=1e-6
        )


def heat(u, c, k):
    return u[0, 0] + k * c[0, 0] * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u[0, 0])


def porous(u, k):
    return u[0, 0] + k * (u[-1, 0] ** 2 + u[1, 1] * u[0, -1] - 2 * u[0, 0] ** 2)


HEAT = Stencil(heat, {"u": float, "c": float}, {"k": float}, read_only="c")
POROUS = Stencil(
    [porous, Region(lambda u: 1 / (1 + u[0, 1]), np.s_[:2], np.s_[-3:, 5:])],
    {"u": float},
    {"k": float},
)


@pytest.mark.slow
@pytest.mark.parametrize(("where", "plan"), WAYS)
@pytest.mark.parametrize(
    "boundary", ["wrap", ["mirror", ("constant", "nearest")]], ids=["wrap", "faces"]
)
def test_every_kernel_gives_the_same_bits(where, plan, boundary):
    u, weights, trace = noise(2, 37, 70), noise(2, 37, 70, seed=1), noise(7, 2, seed=2)
    found = []
    for device, how in ("cpu", "plain"), (where, plan):
        points = {
            "sources": Source([(1, 0, 69)], noise(7, 1)),
            "probes": Probe([(0, 36, 0), (1, 20, 33)]),
        }
        _, pull = POROUS.vjp(
            u, 7, {"k": 0.1}, boundary, batch=True, device=device, plan=how, **points
        )
        found.append(pull(weights, [trace], plan=how))
    assert_array_equal(found[1].cells["u"], found[0].cells["u"])
    assert_array_equal(found[1].sources[0], found[0].sources[0])
    assert found[1].params == found[0].params


@pytest.mark.slow
@pytest.mark.parametrize("plan", ["direct", "tile", "march"])
def test_tapes_and_adjoints_compile_for_nvidia(plan, tmp_path):
    POROUS.vjp(noise(37, 70), 7, {"k": 0.1}, "wrap", wrt="u", device="cpu", plan="plain")
    adjoint = list(POROUS._adjoints.values())[-1]
    for one in adjoint.forward, adjoint.backward:
        path = tmp_path / "code"
        Stencil.compile(
            one, require_compiler("sm_90"), 2, "wrap", points=True, plan=plan, path=path
        )
        assert path.read_bytes().startswith(b"\x7fELF")


def test_a_device_gives_the_cpus_bits_whatever_the_limit(device):
    cells, weights = {"u": noise(9, 20), "c": noise(9, 1, seed=1)}, noise(9, 20, seed=2)
    probe, source = Probe([(4, 4)]), Source([(1, 2)], noise(11, 1))

    def gradient(**settings):
        after, pull = HEAT.vjp(cells, 11, {"k": 0.2}, probes=probe, sources=source, **settings)
        found = pull(weights, [noise(11, 1)])
        parts = after["u"], probe.trace, *found.cells.values(), found.params["k"], *found.sources
        return np.concatenate(parts, axis=None), pull.schedule

    expected, whole = gradient(device="cpu")
    found, tight = gradient(device=device, memory_limit=whole.bytes - 6 * cells["u"].nbytes)
    assert_array_equal(found, expected)
    assert whole.repeated_steps == 0 < tight.repeated_steps
    for plan in ("direct", "persistent") if device != "cpu" else ():
        assert_array_equal(gradient(device=device, plan=plan)[0], expected, err_msg=plan)


def test_the_limit_holds_and_changes_no_bit():
    u, weights, steps = noise(64, 64), noise(64, 64, seed=1), 60
    burgers = Stencil(
        lambda u, rng: u[0, 0] * (1 - 0.1 * (u[0, 1] - u[0, -1])) + 0.01 * rng.random() * u[1, 0],
        {"u": float},
    )
    expected = burgers.vjp(u, steps, seed=3, device="cpu", plan="plain")[1](weights).cells["u"]
    with pytest.raises(MemoryError, match=r"at least \d+ bytes, but memory_limit is 1000") as error:
        burgers.vjp(u, steps, seed=3, device="cpu", memory_limit=1000)
    least, repeats = int(re.findall(r"\d+", str(error.value))[0]), []
    for grids in 0, 1, 3, 7, 23, 83:
        limit, device = least + grids * u.nbytes, hl.Device("cpu", pool_bytes=0)
        _, pull = burgers.vjp(u, steps, seed=3, device=device, memory_limit=limit, plan="plain")
        for _ in range(2):
            assert_array_equal(pull(weights, plan="plain").cells["u"], expected)
        assert device.memory()[1] <= limit
        assert pull.schedule.bytes <= limit
        repeats.append(pull.schedule.repeated_steps)
    assert repeats == sorted(repeats, reverse=True)
    assert repeats[0] == steps * (steps - 1) // 2  # one checkpoint, and one step on the tapes
    assert 0 < repeats[-1] < steps // 2


def test_only_what_the_adjoint_reads_is_kept():
    def kept(stencil, cells, wrt):
        short, long = (
            stencil.vjp(cells, steps, {"k": 0.1}, wrt=wrt, device="cpu")[1].schedule.bytes
            for steps in (1, 2)
        )
        return long - short

    u = noise(30, 40)
    assert kept(HEAT, {"u": u, "c": u}, "u") == 0
    assert kept(HEAT, {"u": u, "c": u}, None) == u.nbytes  # the Laplacian
    assert kept(Stencil(porous, {"u": float}, {"k": float}), u, None) == 32 * 42 * 8


def wave(u, before, c):
    return {"u": 2 * u[0] - before[0] + c[0] * (u[-1] + u[2] - 2 * u[0]), "before": u[0]}


@pytest.mark.parametrize("mode", MODES)
def test_points_between_cells_in_a_batch(mode):
    """All but `c` enters linearly, so the run itself is its own exact derivative."""
    stencil = Stencil(wave, dict.fromkeys(["u", "before", "c"], float), device="cpu")
    cells = {"u": noise(2, 12), "before": noise(2, 12, seed=1), "c": noise(12, seed=2) / 4}
    sources = [
        Source([(0, 0.25), (1, 10.5)], noise(9, 2), "u", "sinc"),
        Source([(1, 3.5), (1, 4.0)], noise(5), "before", "linear"),
    ]
    probes = [Probe([(1, 1.75), (0, 10.2)], "u", interpolate="sinc"), Probe([(1, 3)], "before")]
    settings = {
        "first_step": 2,
        "sources": sources,
        "probes": probes,
        "batch": True,
        "plan": "plain",
    }
    after, pull = stencil.vjp(cells, 5, boundary=mode, wrt=["u", "before", *sources], **settings)
    weights, traces = noise(2, 12, seed=3), [noise(5, 2, seed=4), noise(5, 1, seed=5)]
    g = pull({"u": weights}, traces, plan="plain")

    loss = (after["u"] * weights).sum() + sum(
        (p.trace * t).sum() for p, t in zip(probes, traces, strict=True)
    )
    inputs = [cells["u"], cells["before"], *(one.values for one in sources)]
    pairs = zip(inputs, [g.cells["u"], g.cells["before"], *g.sources], strict=True)
    assert sum(np.vdot(*pair) for pair in pairs) == pytest.approx(loss, rel=1e-13)
    assert g.sources[1].shape == (5,)
    assert not g.sources[0][[0, 1, 7, 8]].any()


def test_a_batch_gives_each_grid_its_own_gradient():
    u, c, weights, ks = noise(3, 8, 9), noise(8, 9, seed=1), noise(3, 8, 9, seed=2), noise(3, 4) / 4

    def gradient(u, k, weights, **settings):
        _, pull = HEAT.vjp({"u": u, "c": c}, 4, {"k": k}, device="cpu", plan="plain", **settings)
        return pull(weights, plan="plain")

    for given, each in (PerBatch(ks), ks), (PerBatch(ks[:, 0]), ks[:, 0]), (ks[0], [ks[0]] * 3):
        together = gradient(u, given, weights, batch=True)
        apart = [gradient(*one) for one in zip(u, each, weights, strict=True)]
        by_grid = np.array([one.params["k"] for one in apart])
        assert_array_equal(together.cells["u"], [one.cells["u"] for one in apart])
        assert_allclose(together.cells["c"], sum(one.cells["c"] for one in apart), atol=1e-14)
        expected = by_grid if isinstance(given, PerBatch) else by_grid.sum(axis=0)
        assert_allclose(together.params["k"], expected, rtol=1e-13)


FUNCTIONS = [np.sqrt, np.cbrt, np.exp, np.exp2, np.expm1, np.log, np.log2, np.log10, np.log1p]
FUNCTIONS += [np.sin, np.cos, np.tan, np.arcsin, np.arccos, np.arctan, np.sinh, np.cosh, np.tanh]
FUNCTIONS += [np.arcsinh, np.arctanh, scipy.special.erf, scipy.special.erfc, np.floor, np.sign]
FUNCTIONS = [lambda a, b, f=f: f(a) * b for f in FUNCTIONS]
FUNCTIONS += [np.hypot, np.arctan2, np.power, np.fmod, np.remainder, np.maximum, np.logaddexp]
FUNCTIONS += [np.divide, np.nextafter, lambda a, b: np.arccosh(1 + a), lambda a, b: abs(a - b)]
FUNCTIONS += [lambda a, b: np.copysign(a - 0.5, b - 0.5), lambda a, b: np.clip(a, 0.3, b) ** 3]


def test_each_function_has_its_derivative():
    count = len(FUNCTIONS)

    def rule(a, b):
        return {"a": [f(a[0][q], b[0][q]) for q, f in enumerate(FUNCTIONS)]}

    a, b = 0.1 + 0.8 * noise(2, count, 6)
    stencil = Stencil(rule, {"a": (float, count), "b": (float, count)}, device="cpu")
    g = stencil.vjp({"a": a, "b": b}, plan="plain")[1]({"a": np.ones_like(a)}, plan="plain")
    for q, f in enumerate(FUNCTIONS):
        for name, (da, db) in {"a": (1e-6, 0), "b": (0, 1e-6)}.items():
            slope = (f(a[q] + da, b[q] + db) - f(a[q] - da, b[q] - db)) / 2e-6
            assert_allclose(g.cells[name][q], slope, 1e-6, 1e-8, err_msg=f"{name} of function {q}")


def test_a_branch_that_is_not_taken_spreads_no_nan():
    def rule(u, k):
        safe = np.where(u[1] > 0, np.log(u[1]), np.where(k != 0, u[-1] / k, 0))
        return safe + np.sqrt(u[0] ** 2)

    stencil = Stencil(rule, {"u": float}, {"k": float}, device="cpu")
    g = stencil.vjp(np.array([0.0, -1, 2, 0]), 1, {"k": 0})[1](np.ones(4))
    assert g.cells["u"].tolist() == [0, -1, 1.5, 0]
    assert g.params["k"] == 0


def test_mixed_types_and_masks():
    def rule(u, v, wall):
        return {"u": np.where(wall[0], u[0], v[1] * u[-1]), "v": v[0] + u[0] * (u[0] > 1)}

    stencil = Stencil(rule, {"u": np.float32, "v": float, "wall": bool}, device="cpu")
    cells = {
        "u": np.float32([1, 2, 3]),
        "v": np.array([4.0, 5, 6]),
        "wall": np.array([0, 0, 1], bool),
    }
    g = stencil.vjp(cells)[1]({"u": [1, 10, 100], "v": [1000, 2000, 3000]})
    assert g.cells.keys() == {"u", "v"}
    assert g.cells["u"].dtype == np.float32
    assert g.cells["u"].tolist() == [60, 2000, 3100]
    assert g.cells["v"].tolist() == [1000, 2000, 3010]


def test_a_field_that_never_changes_passes_on_its_own_gradient_and_its_probes():
    cells, probe = {"u": noise(5, 6), "c": noise(6, seed=1)}, Probe([(2, 3)], "c")
    _, pull = HEAT.vjp(cells, 3, {"k": 0}, wrt="c", probes=probe, device="cpu")
    g = pull({"c": np.arange(6.0)}, [np.full((3, 1), 10.0)])
    assert g.cells["c"].tolist() == [0, 1, 2, 33, 4, 5]
    assert (g.cells.keys(), g.params, g.sources) == ({"c"}, {}, [])


def test_inputs_may_change_before_the_pull_and_device_arrays_stay_there(device):
    u, c, ks = noise(6, 7), noise(6, 7, seed=1), noise(4) / 4
    expected = HEAT.vjp({"u": u, "c": c}, 4, {"k": ks}, device="cpu")[1](u)
    cells = {"u": hl.asarray(u, device=device), "c": hl.asarray(c, device=device)}
    given = ks.copy()
    _, pull = HEAT.vjp(cells, 4, {"k": given}, out={"u": cells["u"]})
    HEAT.run({"u": c, "c": u}, 1, {"k": 1}, out={"u": cells["c"]}, device=device)
    given[:] = 0
    g = pull(hl.asarray(u, device=device))
    for found, wanted in (g.cells["c"], expected.cells["c"]), (g.params["k"], expected.params["k"]):
        assert isinstance(found, hl.Array)
        assert_array_equal(found.numpy(), wanted)


def test_no_steps_and_a_run_that_stops_early():
    cells, weights = {"u": noise(5, 6), "c": noise(5, 6)}, noise(5, 6, seed=1)
    g = HEAT.vjp(cells, 0, {"k": 0.2}, device="cpu")[1](weights)
    assert_array_equal(g.cells["u"], weights)
    assert g.params["k"] == 0

    cold = Reduce("u", "max", every=5, stop_below=0.3)
    g = HEAT.vjp(cells, 10**6, {"k": 0.2}, reductions=cold, device="cpu")[1](weights)
    assert 5 < cold.steps < 1000
    assert g.params == HEAT.vjp(cells, cold.steps, {"k": 0.2}, device="cpu")[1](weights).params


def test_a_pickled_stencil_can_be_differentiated():
    arguments = {"u": noise(5, 6), "c": noise(5, 6)}, 3, {"k": 0.2}
    both = HEAT, pickle.loads(pickle.dumps(HEAT))
    ours, copy = (one.vjp(*arguments, device="cpu")[1](noise(5, 6)).params["k"] for one in both)
    assert ours == copy != 0


def test_what_cannot_be_differentiated_is_named():
    cells, k = {"u": noise(5, 6), "c": noise(5, 6)}, {"k": 0.2}
    with pytest.raises(TypeError, match="rule 2 is in C"):
        Stencil([lambda u: u[1], "next.u = u(1);"], {"u": float}).vjp(np.ones(4))
    with pytest.raises(TypeError, match="k is fed by a Reduce"):
        HEAT.vjp(cells, 2, {"k": Reduce("u", "max")})
    with pytest.raises(TypeError, match="n is int32, and only floats"):
        Stencil(lambda n: n[1], {"n": np.int32}).vjp(np.ones(4, np.int32), wrt="n")
    with pytest.raises(ValueError, match="unknown field or parameter 'kappa'"):
        HEAT.vjp(cells, 2, k, wrt="kappa")
    with pytest.raises(ValueError, match="one of the run's `sources`"):
        HEAT.vjp(cells, 2, k, wrt=Source([(0, 0)], np.ones(2)))
    with pytest.raises(ValueError, match=r"table, u needs too large an adjoint.*`wrt`"):
        Stencil(lambda u, table: u[0] * table[1], {"u": float}, {"table": (float, 500)}).vjp(
            np.ones(4), 1, {"table": np.ones(500)}
        )
    with pytest.raises(ValueError, match="no cells"):
        HEAT.vjp({"u": noise(0, 6), "c": noise(0, 6)}, 2, k)

    _, pull = HEAT.vjp(cells, 2, k, probes=Probe([(0, 0)]), device="cpu")
    with pytest.raises(
        ValueError, match=r"u has shape \(5, 6\), but its gradient \(6,\): .* traces="
    ):
        pull(np.ones(6))
    with pytest.raises(ValueError, match="an entry for each of 1 probes"):
        pull(traces=np.ones((2, 1)))
    with pytest.raises(ValueError, match=r"a trace has shape \(2, 1\), but its gradient \(3, 1\)"):
        pull(traces=[np.ones((3, 1))])
