"""Lattice Boltzmann, a sweep and a run to convergence against the plain kernel."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import hiplet as hl
from hiplet.stencil import PerBatch, Reduce, Stencil

from .harness import Contest, case, require
from .plain import Layout, fastest_graph
from .stencil import noise

F32 = np.float32
PLAIN = "the plain kernel"
Block = tuple[int, int, int]
Velocity = tuple[int, ...]

BLOCKS = [(32, 8, 1), (64, 4, 1), (128, 1, 1), (128, 2, 1), (64, 8, 1), (256, 1, 1)]

# A batch's grids lie along z.
_HEAD = """
extern "C" __global__ void step({parameters}) {{
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y,
              z = blockIdx.z;
    if (x >= {nx} || y >= {ny}) return;
    const int SZ = {sz}, SY = {sy}, at = {first} + z * SZ + y * SY + x;
"""


def kernel_source(parameters: str, body: str, shape: tuple[int, ...], layout: Layout) -> str:
    sz, sy, _ = (0, *layout.strides)[-3:]
    sizes = {"nx": shape[-1], "ny": shape[-2], "sz": sz, "sy": sy, "first": layout.first}
    return _HEAD.format(parameters=parameters, **sizes) + body + "\n}\n"


def launcher(source: str, shape: tuple[int, ...]) -> Callable[..., None]:
    import cupy

    kernel, (nz, ny, nx) = cupy.RawKernel(source, "step", ("--std=c++17",)), (1, *shape)[-3:]
    kernel.compile()
    return lambda block, *arrays: kernel(
        (-(-nx // block[0]), -(-ny // block[1]), nz), block, arrays
    )


def padded(cells: Any, layout: Layout) -> Any:
    import cupy

    whole = cupy.zeros(cells.shape[: -len(layout.padded)] + layout.padded, cells.dtype)
    whole[(..., *layout.inside)] = cells
    return whole


def require_close(ours: Any, theirs: Any, tolerance: float, what: str) -> None:
    """The plain kernel contracts `a * b + c`, so the answers agree only to within rounding."""
    require(abs(ours - theirs).max() <= tolerance * abs(theirs).max(), what)


def contest_for(
    stencil: Stencil,
    arguments: tuple[Any, ...],
    settings: dict[str, Any],
    peer: Callable[[], Any],
    check: Callable[[Any, Any], None],
    restart: Callable[[], object],
) -> Contest:
    tuned = False

    def ours() -> Any:
        return stencil.run(*arguments, tune=None if tuned else False, **settings)

    def tune() -> None:
        nonlocal tuned
        tuned = stencil.tune(*arguments, **settings).is_tuned

    return Contest(ours, peer, check, restart, tune)


# ---- Lattice Boltzmann, in a closed box with obstacles ----

OMEGA = 1.6


def lattice(ndim: int) -> tuple[list[Velocity], list[float]]:
    """D2Q9 or D3Q19, in an order that makes the opposite of velocity q number -1 - q."""
    velocities = [c for c in itertools.product((-1, 0, 1), repeat=ndim) if sum(map(abs, c)) < 3]
    by_length = {2: (4 / 9, 1 / 9, 1 / 36), 3: (1 / 3, 1 / 18, 1 / 36)}[ndim]
    return velocities, [by_length[sum(map(abs, c))] for c in velocities]


def signed_sum(signs: Any, terms: list[Any]) -> Any:
    first, *rest = [
        one if sign > 0 else -one for sign, one in zip(signs, terms, strict=True) if sign
    ]
    return sum(rest, first)


def boltzmann(ndim: int) -> Stencil:
    velocities, weights = lattice(ndim)

    def rule(f: Any, solid: Any) -> Any:
        came = [f[tuple(-d for d in c)][q] for q, c in enumerate(velocities)]
        density = sum(came[1:], came[0])
        inverse = 1 / density
        u = [signed_sum(signs, came) * inverse for signs in zip(*velocities, strict=True)]
        still = 1 - 1.5 * sum((one * one for one in u[1:]), u[0] * u[0])
        after = []
        for q, (c, weight) in enumerate(zip(velocities, weights, strict=True)):
            along = signed_sum(c, u) if any(c) else None
            shape = still if along is None else still + along * (3 + 4.5 * along)
            relaxed = (1 - OMEGA) * came[q] + OMEGA * weight * density * shape
            after.append(np.where(solid[(0,) * ndim], came[-1 - q], relaxed))
        return {"f": after}

    return Stencil(rule, {"f": (F32, len(velocities)), "solid": bool}, fma=True)


def boltzmann_source(shape: tuple[int, ...], layout: Layout) -> str:
    velocities, weights = lattice(len(shape))
    size, axes = math.prod(layout.padded), range(len(shape))

    def signed(signs: Any, letter: str) -> str:
        return " ".join(f"{'+' if s > 0 else '-'} {letter}{i}" for i, s in enumerate(signs) if s)

    lines = [
        f"const float f{q} = f[at + {q * size - int(np.dot(c, layout.strides))}];"
        for q, c in enumerate(velocities)
    ]
    lines += [f"const float rho = {signed([1] * len(velocities), 'f')}, inverse = 1 / rho;"]
    lines += [
        f"const float u{a} = ({signed([c[a] for c in velocities], 'f')}) * inverse;" for a in axes
    ]
    lines += [f"const float still = 1 - 1.5f * ({' + '.join(f'u{a} * u{a}' for a in axes)});"]
    lines += ["const bool is_solid = solid[at];"]
    for q, (c, weight) in enumerate(zip(velocities, weights, strict=True)):
        along = f"({signed(c, 'u')})"
        shape_of = f"(still + {along} * (3 + 4.5f * {along}))" if any(c) else "still"
        relaxed = f"{1 - OMEGA}f * f{q} + {OMEGA * weight}f * rho * {shape_of}"
        lines += [f"to[at + {q * size}] = is_solid ? f{len(velocities) - 1 - q} : {relaxed};"]
    parameters = (
        "const float *__restrict__ f, float *__restrict__ to, const bool *__restrict__ solid"
    )
    return kernel_source(parameters, "\n".join(lines), shape, layout)


def flow(shape: tuple[int, ...], steps: int, device: hl.Device) -> Contest:
    import cupy

    _, weights = lattice(len(shape))
    f = cupy.stack([F32(w) * (1 + noise(shape, seed=q) / 10) for q, w in enumerate(weights)])
    solid = noise(shape, seed=99) < 0.05
    for axis in range(len(shape)):
        solid.swapaxes(0, axis)[0] = solid.swapaxes(0, axis)[-1] = True

    layout = Layout(shape, 1, F32)
    launch, inside = launcher(boltzmann_source(shape, layout), shape), (..., *layout.inside)
    buffers, walls = [padded(f, layout), padded(f, layout)], padded(solid, layout)

    def record(block: Block, count: int) -> None:
        for step in range(count):
            launch(block, buffers[step % 2], buffers[1 - step % 2], walls)

    graph = fastest_graph(record, BLOCKS, steps)

    def peer() -> Any:
        graph.launch()
        return buffers[steps % 2][inside]

    def check(ours: Any, theirs: Any) -> None:
        require_close(ours["f"], theirs, 1e-4, "the populations differ")

    arguments = {"f": f, "solid": solid}, steps
    settings = {"out": {"f": f.copy()}, "device": device}
    stencil, start = boltzmann(len(shape)), buffers[0][inside]
    return contest_for(stencil, arguments, settings, peer, check, lambda: cupy.copyto(start, f))


@case("stencil.d2q9", "lattice Boltzmann with obstacles, 4096^2, 240 steps", PLAIN, 1.8)
def d2q9(device: hl.Device) -> Contest:
    return flow((4096, 4096), 240, device)


@case("stencil.d3q19", "lattice Boltzmann with obstacles, 256^3, 120 steps", PLAIN, 0.97)
def d3q19(device: hl.Device) -> Contest:
    return flow((256, 256, 256), 120, device)


# ---- A sweep of Gray-Scott, with u = 1 and v = 0 outside ----

GRAY_SCOTT_PARAMETERS = """const float *__restrict__ u, const float *__restrict__ v,
    float *__restrict__ to_u, float *__restrict__ to_v,
    const float *__restrict__ feeds, const float *__restrict__ kills"""
GRAY_SCOTT = """
    const float a = u[at], b = v[at], feed = feeds[z], reaction = a * b * b;
    const float around_u = u[at - SY] + u[at + SY] + u[at - 1] + u[at + 1] - 4 * a;
    const float around_v = v[at - SY] + v[at + SY] + v[at - 1] + v[at + 1] - 4 * b;
    to_u[at] = a + 0.16f * around_u - reaction + feed * (1 - a);
    to_v[at] = b + 0.08f * around_v + reaction - (feed + kills[z]) * b;"""


def gray_scott(u: Any, v: Any, feed: Any, kill: Any) -> Any:
    def around(w: Any) -> Any:
        return w[-1, 0] + w[1, 0] + w[0, -1] + w[0, 1] - 4 * w[0, 0]

    a, b = u[0, 0], v[0, 0]
    return {
        "u": a + 0.16 * around(u) - a * b * b + feed * (1 - a),
        "v": b + 0.08 * around(v) + a * b * b - (feed + kill) * b,
    }


@case(
    "stencil.batch",
    "256 Gray-Scott grids of 128^2 with their own parameters, 1200 steps",
    "the plain kernel, over the whole batch",
    3,
)
def sweep(device: hl.Device) -> Contest:
    import cupy

    shape, steps = (256, 128, 128), 1200
    cells = {"u": cupy.ones(shape, F32), "v": cupy.zeros(shape, F32)}
    cells["u"][:, 54:74, 54:74] = 0.5
    cells["v"][:, 54:74, 54:74] = 0.25 + noise((256, 20, 20)) / 20
    ranges = np.linspace(0.03, 0.06, 16, dtype=F32), np.linspace(0.055, 0.065, 16, dtype=F32)
    feeds, kills = (cupy.asarray(one.ravel()) for one in np.meshgrid(*ranges))

    layout = Layout(shape, 1, F32)
    launch = launcher(kernel_source(GRAY_SCOTT_PARAMETERS, GRAY_SCOTT, shape, layout), shape)
    buffers = [[cupy.full(layout.padded, outside, F32) for outside in (1, 0)] for _ in range(2)]

    def record(block: Block, count: int) -> None:
        for step in range(count):
            launch(block, *buffers[step % 2], *buffers[1 - step % 2], feeds, kills)

    graph = fastest_graph(record, BLOCKS, steps)

    def restart() -> None:
        for buffer, field in zip(buffers[0], cells.values(), strict=True):
            buffer[layout.inside] = field

    def peer() -> Any:
        graph.launch()
        return [one[layout.inside] for one in buffers[steps % 2]]

    def check(ours: Any, theirs: Any) -> None:
        for name, field in zip(cells, theirs, strict=True):  # a growing pattern magnifies rounding
            require_close(ours[name], field, 1e-2, f"{name} differs")

    stencil = Stencil(gray_scott, {"u": F32, "v": F32}, {"feed": F32, "kill": F32}, fma=True)
    arguments = cells, steps, {"feed": PerBatch(feeds), "kill": PerBatch(kills)}
    out = {name: field.copy() for name, field in cells.items()}
    settings = {"halo_value": {"u": 1}, "batch": True, "out": out, "device": device}
    return contest_for(stencil, arguments, settings, peer, check, restart)


# ---- Jacobi's iteration, until it converges ----

JACOBI_PARAMETERS = "const float *__restrict__ u, float *__restrict__ to"
JACOBI = "to[at] = 0.25f * (u[at - SY] + u[at + SY] + u[at - 1] + u[at + 1]);"


def jacobi(u: Any) -> Any:
    mean = 0.25 * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1])
    return {"u": mean, "change": abs(mean - u[0, 0])}


@case(
    "stencil.converge",
    "Jacobi on 4096^2, 4800 steps, testing the greatest change every 48",
    "the plain kernel and a CuPy reduction",
    4,
)
def converge(device: hl.Device) -> Contest:
    import cupy

    shape, steps, every, tolerance = (4096, 4096), 4800, 48, 1e-9
    u, layout = noise(shape), Layout(shape, 1, F32)
    launch = launcher(kernel_source(JACOBI_PARAMETERS, JACOBI, shape, layout), shape)
    now, before = padded(u, layout), padded(u, layout)
    change = cupy.empty_like(now)
    distance = cupy.ElementwiseKernel("T a, T b", "T d", "d = fabsf(a - b)", "distance")

    def record(block: Block, count: int) -> None:
        for step in range(count):
            launch(block, *((before, now) if step % 2 else (now, before)))

    graph = fastest_graph(record, BLOCKS, every)

    def peer() -> Any:
        """CuPy takes CUB's fast `max` only for a contiguous array, so the ghosts go in too."""
        trace: list[float] = []
        while len(trace) < steps // every and not (trace and trace[-1] < tolerance):
            graph.launch()
            trace.append(float(distance(now, before, change).max()))
        return now[layout.inside], trace

    greatest = Reduce("change", "max", every=every, stop_below=tolerance)

    def check(ours: Any, theirs: Any) -> None:
        require(greatest.steps == steps == every * len(theirs[1]), "a run ended early")
        require_close(ours, theirs[0], 1e-5, "the grids differ")
        require(np.allclose(np.asarray(greatest.trace), theirs[1], rtol=1e-3), "the changes differ")

    stencil = Stencil(jacobi, {"u": F32, "change": F32}, scratch="change")
    settings = {"reductions": greatest, "out": u.copy(), "device": device}
    start = now[layout.inside]
    return contest_for(stencil, (u, steps), settings, peer, check, lambda: cupy.copyto(start, u))
