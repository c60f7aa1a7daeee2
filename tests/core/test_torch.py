"""hiplet.torch, and tensors as arguments."""

import gc

import numpy as np
import processes
import pytest
from numpy.testing import assert_array_equal
from streams import Stream

import hiplet as hl

torch = pytest.importorskip("torch")
ht = pytest.importorskip("hiplet.torch")

SHIFT = hl.stencil.Stencil("next.u = k * u(0,1);", {"u": "f8"}, {"k": "f8"})
PAIR = hl.stencil.Stencil(
    "next.u = c(0) * u(-1) + step; next.n = n(1) + int(rng.bits() % 5);",
    {"u": "f4", "c": "f4", "n": "i4"},
    read_only="c",
)
DTYPES = ["bool", "uint8", "int16", "int32", "int64", "bfloat16", "half", "float", "double"]
KEYS = np.random.default_rng(0).integers(0, 50, 300)


@pytest.fixture(params=["cpu", "cuda"])
def place(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("this PyTorch has no GPU")
    torch.compiler.reset()
    if request.param == "cpu":
        yield "cpu"
        return
    with torch.cuda.stream(torch.cuda.Stream()):
        yield "cuda"


def same(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0, equal_nan=True)


def grid(place):
    return torch.arange(48, dtype=torch.float64, device=place).reshape(6, 8)


def fields(place):
    ramp = torch.arange(9, device=place)
    return {"u": ramp.float(), "c": ramp / 2, "n": ramp.int()}


def test_hiplet_itself_does_not_import_torch():
    assert processes.run("print('torch' in sys.modules)") == "False"


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
def test_sorts_are_pytorchs_stable_ones(place, dtype, descending):
    keys = torch.tensor(KEYS, device=place).to(getattr(torch, dtype))[::2]
    values, indices = torch.sort(keys.cpu(), stable=True, descending=descending)
    same(ht.sort(keys, descending=descending), values.to(place))
    same(ht.argsort(keys, descending=descending), indices.to(place))


def test_a_sort_has_pytorchs_gradient(place):
    keys = torch.tensor(KEYS, device=place).double().requires_grad_()
    weights = torch.arange(len(keys), device=place)
    sorts = ht.sort(keys, descending=True), torch.sort(keys, stable=True, descending=True)[0]
    same(*(torch.autograd.grad((ordered * weights).sum(), keys)[0] for ordered in sorts))


@pytest.mark.parametrize("dim", [0, -1])
def test_values_and_indices_along_a_dim(place, dim):
    keys = (torch.arange(70 * 50, device=place) * 37 % 101).view(70, 50).float().requires_grad_()
    expected = torch.sort(keys, stable=True, dim=dim, descending=True)
    for k, results in [
        (keys.shape[dim], ht.sort(keys, dim, True, return_indices=True)),
        (7, ht.topk(keys, 7, dim)),
    ]:
        values, indices = (one.narrow(dim, 0, k) for one in expected)
        same(results, (values, indices))
        losses = ((one * indices).sum() for one in (results[0], values))
        same(*(torch.autograd.grad(loss, keys, retain_graph=True)[0] for loss in losses))


def test_a_run_is_stencil_runs(place):
    cells, ks = grid(place).T, np.array([0.1, 0.2, 0.3])
    settings = {"boundary": ["wrap", ("nearest", "constant")], "halo_value": 0.7}
    expected = SHIFT.run(cells.cpu().numpy(), 3, {"k": ks}, **settings)
    for k in ks, ks.tolist(), torch.tensor(ks, device=place):
        same(ht.run(SHIFT, cells, 3, {"k": k}, **settings), torch.tensor(expected, device=place))
    same(cells, grid(place).T)


def test_a_run_of_several_fields(place):
    cells, settings = fields(place), {"first_step": 4, "seed": 2**64 - 1, "halo_value": {"n": 3}}
    after = ht.run(PAIR, cells, 2, **settings)
    assert after["c"] is cells["c"]
    expected = PAIR.run({name: one.cpu().numpy() for name, one in cells.items()}, 2, **settings)
    same(after, {name: torch.tensor(one, device=place) for name, one in expected.items()})


def test_opcheck(place):
    keys, ops = torch.tensor(KEYS, device=place), torch.ops.hiplet
    ht.run(SHIFT, grid(place), 1, {"k": 1.0}), ht.run(PAIR, fields(place))
    k, form = torch.tensor(0.5, dtype=torch.float64), "('wrap', False, [%s], [], [], [])"
    for operator, arguments in [
        (ops.sort, (keys.float().requires_grad_(), 0, True)),
        (ops.sort, (keys.bfloat16()[::3], -1, False)),
        (ops.argsort, (keys, 0, False)),
        (ops.sort_with_indices, (grid(place).requires_grad_(), 0, False)),
        (ops.topk, (grid(place).T.requires_grad_(), 1, 2, True)),
        (ops.run, (id(SHIFT), form % False, [grid(place).T, k], [], 2, [k], 0, 0, None)),
        (ops.run, (id(PAIR), form % "", list(fields(place).values()), [], 2, [], 1, 2, None)),
    ]:
        assert set(torch.library.opcheck(operator.default, arguments).values()) == {"SUCCESS"}


def model(stencil, cells, steps, k, boundary):
    after = ht.run(stencil, cells + 1, steps, {"k": k}, boundary, halo_value=k).flatten()
    return ht.sort(-after) * 2, ht.argsort(after, descending=True), *ht.topk(after, 3)


def test_a_model_compiles_whole(place):
    arguments = SHIFT, grid(place), 2, 0.1, "constant"
    same(torch.compile(model, fullgraph=True)(*arguments), model(*arguments))


def test_a_compiled_model_follows_its_arguments(place):
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    other = hl.stencil.Stencil("next.u = k + u(1,0);", {"u": "f8"}, {"k": "f8"})
    for arguments in [
        (SHIFT, grid(place), 2, 0.1, "constant"),
        (other, grid(place), 2, 0.1, "constant"),
        (SHIFT, grid(place), 2, 0.1, "wrap"),
        (SHIFT, grid(place)[1:], 3, 0.3, "constant"),
        (SHIFT, grid(place)[2:], 4, 0.7, "constant"),
    ]:
        same(compiled(*arguments), model(*arguments))


def test_operators_run_on_the_current_stream(place, gpu):
    if place == "cpu":
        pytest.skip("the CPU has no streams")
    cells = grid(place)
    expected = model(SHIFT, cells * 3, 2, 0.1, "wrap")
    Stream(gpu, torch.cuda.current_stream().cuda_stream).delay()
    same(model(SHIFT, cells * 3, 2, 0.1, "wrap"), expected)


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (lambda: ht.sort(grid("cpu"), 2), IndexError, "dim 2 is out of range"),
        (lambda: ht.topk(torch.ones(2), 3), ValueError, "k must be from 0 to 2"),
        (lambda: ht.argsort(torch.ones(2) * 1j), TypeError, "real numbers"),
        (lambda: ht.run(SHIFT, grid("cpu")), ValueError, "'k' is missing"),
        (lambda: ht.run(SHIFT, grid("cpu").float(), 1, {"k": 1}), TypeError, "float32"),
        (lambda: ht.run(PAIR, grid("cpu")), TypeError, "must be a dict"),
        (lambda: ht.run(PAIR, fields("cpu"), halo_value={"v": 1}), ValueError, "unknown field"),
        (lambda: ht.run(PAIR, fields("cpu"), boundary="open"), ValueError, "unknown boundary"),
        (lambda: ht.run(PAIR, fields("cpu"), seed=-1), ValueError, "seed must be"),
    ],
)
def test_refusals(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt()


def test_a_kernel_takes_tensors_by_the_exchange_api(place, monkeypatch):
    source = "__global__ void twice(float *x) { x[threadIdx.x] *= 2; }"
    twice = hl.Kernel(source, "twice", device="cpu" if place == "cpu" else None)
    x = torch.ones(8, device=place)
    twice(4, x[::2], block=4)
    with pytest.raises((BufferError, RuntimeError), match="grad"):
        twice(8, x.clone().requires_grad_(), block=8)
    for name in ("__dlpack__", "__array__"):
        monkeypatch.setattr(torch.Tensor, name, None)
    twice(8, x, block=8)
    assert x.tolist() == [4, 2] * 4


def test_bfloat16_and_views_of_tensors(place):
    tensor = torch.arange(6, device=place).bfloat16()
    view = hl.asarray(tensor)[1::2]
    assert_array_equal(view.numpy().astype(np.float32), [1, 3, 5])
    torch.from_dlpack(view).zero_()
    assert tensor.tolist() == [0, 0, 2, 0, 4, 0]
    assert torch.from_dlpack(hl.asarray(tensor)[::-1]).tolist() == [0, 4, 0, 2, 0, 0]
    tensor.resize_(1 << 20)
    with pytest.raises(ValueError, match="resized or moved"):
        view.numpy()


def test_a_batch_of_vectors_with_scratch_and_values_by_face(place):
    stencil = hl.stencil.Stencil(
        [
            lambda f, c: {"total": f[-1, 0].sum(axis=0) * c[0, 0]},
            lambda f, total, k: {"f": f[0, 1] + k * total[0, 0]},
        ],
        {"total": "f4", "f": ("f4", 2), "c": "f4"},
        {"k": "f4"},
        scratch="total",
    )
    cells = {
        "f": np.random.default_rng(0).random((3, 2, 4, 5), "f4"),
        "c": np.arange(5, dtype="f4"),
    }
    settings = 2, {"k": hl.stencil.PerBatch([1, 2, 3])}, {"c": "odd"}, {"f": [(1, 2), 3]}
    tensors = {name: torch.tensor(one, device=place) for name, one in cells.items()}
    found = ht.run(stencil, tensors, *settings, batch=True)
    assert_array_equal(found["f"].cpu(), stencil.run(cells, *settings, batch=True)["f"])
    with pytest.raises(TypeError, match="Reduce"):
        ht.run(stencil, tensors, 1, {"k": hl.stencil.Reduce("f", "max")}, batch=True)


def damped_wave(u, before, c, damping):
    pull = c[0, 0] * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1] - 4 * u[0, 0])
    return {"u": 2 * u[0, 0] - np.tanh(damping * before[0, 0]) + pull, "before": u[0, 0]}


WAVE = hl.stencil.Stencil(damped_wave, dict.fromkeys(["u", "before", "c"], "f8"), {"damping": "f8"})


def shot(u, c, damping, wavelet, memory_limit=None):
    source = hl.stencil.Source([(1, 2)], wavelet, "u")
    probe = hl.stencil.Probe([(0.5, 1.25), (2, 3)], "u", interpolate="linear")
    cells = {"u": u, "before": u / 2, "c": c}
    points = {"sources": source, "probes": probe, "memory_limit": memory_limit}
    after = ht.run(WAVE, cells, 4, {"damping": damping}, ["wrap", "mirror"], **points)
    return after["u"], probe.trace


def shot_inputs(place):
    """The parameter stays on the host."""
    generator = torch.Generator().manual_seed(0)
    u, c, damping, wavelet = (
        torch.rand(shape, generator=generator, dtype=torch.float64) for shape in [(3, 4), 4, (), 4]
    )
    return [one.requires_grad_() for one in (u.to(place), c.to(place), damping, wavelet.to(place))]


def test_a_run_passes_gradcheck(place):
    assert torch.autograd.gradcheck(shot, shot_inputs(place))


def test_a_compiled_run_has_the_same_gradients(place):
    def loss(*inputs):
        u, trace = shot(*inputs)
        return (trace * trace).sum() + u[1, 1]

    inputs = shot_inputs(place)
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    same(*(torch.autograd.grad(one(*inputs), inputs) for one in (compiled, loss)))


def test_a_recorded_run_lives_as_long_as_its_graph():
    def recorded():
        return sum(type(one) is hl.stencil.Pull for one in gc.get_objects())

    inputs = shot_inputs("cpu")
    gc.collect()
    before, loss = recorded(), shot(*inputs)[1].sum()
    first = torch.autograd.grad(loss, inputs, retain_graph=True)
    assert recorded() == before + 1
    with torch.no_grad():
        inputs[1].zero_()
    same(torch.autograd.grad(loss, inputs), first)
    assert recorded() == before
    with torch.no_grad():
        assert not shot(*inputs)[0].requires_grad
        assert recorded() == before


def test_a_gradient_under_activation_checkpointing_and_offloading(place):
    from torch.utils.checkpoint import checkpoint

    inputs = shot_inputs(place)
    expected = torch.autograd.grad(shot(*inputs)[1].sum(), inputs)
    trace = checkpoint(shot, *inputs, use_reentrant=False)[1]
    same(torch.autograd.grad(trace.sum(), inputs), expected)
    with torch.autograd.graph.save_on_cpu():
        trace = shot(*inputs)[1]
    same(torch.autograd.grad(trace.sum(), inputs), expected)


def test_what_has_no_gradient_is_named():
    u, k = grid("cpu"), torch.tensor(0.5, requires_grad=True)
    with pytest.raises(TypeError, match="rule 1 is in C"):
        ht.run(SHIFT, u, 1, {"k": k})
    with pytest.raises(TypeError, match="halo values and the cells of points have no"):
        ht.run(SHIFT, u, 1, {"k": 1.0}, halo_value=k)
    with pytest.raises(MemoryError, match="memory_limit is 100"):
        shot(*shot_inputs("cpu"), memory_limit=100)
