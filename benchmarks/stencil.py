"""Stencils, against torch.compile, hand-written kernels and Numba."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import hiplet as hl
from hiplet.stencil import Probe, Source, Stencil

from .harness import CPU_CORES, Contest, case, native_peer, require

F32 = np.float32
BY_HAND = "hand-written kernel, one step a launch"
LAPLACIAN = (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)  # eighth order


def jacobi(dtype: type) -> Stencil:
    fifth = "0.2f" if dtype is F32 else "0.2"
    return Stencil(
        f"next.u = {fifth} * (u(0,0) + u(-1,0) + u(1,0) + u(0,-1) + u(0,1));", {"u": dtype}
    )


def noise(shape: tuple[int, ...], dtype: type = F32, seed: int = 0) -> Any:
    import cupy

    return cupy.random.default_rng(seed).random(shape, dtype)


def agree(ours: Any, theirs: Any, tolerance: float = 1e-4) -> None:
    import cupy

    ours, theirs = cupy.from_dlpack(ours), cupy.from_dlpack(theirs)
    require(abs(ours - theirs).max() <= tolerance * abs(theirs).max(), "the grids differ")


def against_torch(
    stencil: Stencil, u: Any, steps: int, step: Callable[[Any], Any], boundary: str = "constant"
) -> Contest:
    import torch

    compiled, start = torch.compile(step, dynamic=False), torch.from_dlpack(u)
    cells, out = hl.asarray(u), hl.empty(u.shape, u.dtype, device=hl.asarray(u).device)

    def peer() -> Any:
        now = start
        for _ in range(steps):
            now = compiled(now)
        return now

    return Contest(lambda: stencil.run(cells, steps, boundary=boundary, out=out), peer, agree)


def torch_jacobi(u: Any) -> Any:
    import torch

    p = torch.nn.functional.pad(u, (1, 1, 1, 1))
    return 0.2 * (u + p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:])


@case("stencil.jacobi.f32", "5-point, 16384², 240 steps, constant halo", "torch.compile", 7.3)
def jacobi_f32(device: hl.Device) -> Contest:
    return against_torch(jacobi(F32), noise((16384, 16384)), 240, torch_jacobi)


@case("stencil.jacobi.odd", "the same on 10007 by 12011, reflect", BY_HAND, 5.5)
def jacobi_odd(device: hl.Device) -> Contest:
    u, stencil, by_hand = (
        noise((10007, 12011)),
        jacobi(F32),
        native_peer("stencil", "jacobi", device),
    )
    out, even, odd = u.copy(), u.copy(), u.copy()

    def peer() -> Any:
        by_hand(u, odd, even, *u.shape, 240)
        return even

    return Contest(lambda: stencil.run(u, 240, boundary="reflect", out=out), peer, agree)


@case("stencil.jacobi.f64", "5-point float64, 16384², 240 steps", "torch.compile", 6)
def jacobi_f64(device: hl.Device) -> Contest:
    return against_torch(jacobi(np.float64), noise((16384, 16384), np.float64), 240, torch_jacobi)


@case("stencil.single_step", "5-point float32, 16384², 1 step", "torch.compile", 0.95)
def single_step(device: hl.Device) -> Contest:
    return against_torch(jacobi(F32), noise((16384, 16384)), 1, torch_jacobi)


@case("stencil.hotspot", "float32, 8192², 240 steps", BY_HAND, 4.3)
def hotspot(device: hl.Device) -> Contest:
    params = {"gain": 0.341, "gx": 0.1, "gy": 0.1, "gz": 1.95e-4}  # of Rodinia's 512² chip
    stencil = Stencil(
        "next.t = t(0,0) + gain * (power(0,0) + (t(-1,0) + t(1,0) - 2 * t(0,0)) * gy"
        " + (t(0,-1) + t(0,1) - 2 * t(0,0)) * gx + (80 - t(0,0)) * gz);",
        {"t": F32, "power": F32},
        dict.fromkeys(params, F32),
        read_only="power",
    )
    t, power = 320 + 20 * noise((8192, 8192)), 1e-3 * noise((8192, 8192), seed=1)
    out, even, odd = t.copy(), t.copy(), t.copy()
    by_hand, numbers = native_peer("stencil", "hotspot", device), np.array([*params.values()], F32)

    def peer() -> Any:
        by_hand(t, odd, even, *t.shape, 240, power, numbers)
        return even

    return Contest(
        lambda: stencil.run({"t": t, "power": power}, 240, params, "nearest", out=out)["t"],
        peer,
        agree,
    )


@case(
    "stencil.fdtd",
    "2-D, two sub-steps, float32, 8192², 240 steps",
    "hand-written kernels, one sub-step a launch",
    6.3,
)
def fdtd(device: hl.Device) -> Contest:
    stencil = Stencil(
        [
            "next.hx = hx(0,0) - c * (ez(0,1) - ez(0,0));"
            "next.hy = hy(0,0) + c * (ez(1,0) - ez(0,0));",
            "next.ez = ez(0,0) + c * ((hy(0,0) - hy(-1,0)) - (hx(0,0) - hx(0,-1)));",
        ],
        {"ez": F32, "hx": F32, "hy": F32},
        {"c": F32},
    )
    start = {name: noise((8192, 8192), seed=i) for i, name in enumerate(stencil.fields)}
    out, theirs = ({name: field.copy() for name, field in start.items()} for _ in range(2))
    by_hand = native_peer("stencil", "fdtd", device)

    def restart() -> None:
        for name, field in start.items():
            theirs[name][...] = field

    def peer() -> Any:
        by_hand(*theirs.values(), 8192, 8192, 240)
        return theirs["ez"]

    return Contest(lambda: stencil.run(start, 240, {"c": 0.5}, out=out)["ez"], peer, agree, restart)


@case("stencil.life", "uint8, 16384², 240 steps, wrap", "torch.compile", 3.7)
def life(device: hl.Device) -> Contest:
    import torch

    def step(u: Any) -> Any:
        n = sum(torch.roll(u, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x)
        return ((n | u) == 3).to(torch.uint8)

    stencil = Stencil(
        "const int n = u(-1,-1) + u(-1,0) + u(-1,1) + u(0,-1) + u(0,1) + u(1,-1) + u(1,0) + u(1,1);"
        "next.u = (n | u(0,0)) == 3;",
        {"u": np.uint8},
    )
    return against_torch(stencil, (noise((16384, 16384)) < 0.3).astype(np.uint8), 240, step, "wrap")


@case("stencil.heat3d", "7-point float32, 640³, 120 steps", "torch.compile", 1.5)
def heat3d(device: hl.Device) -> Contest:
    import torch

    def step(u: Any) -> Any:
        p, c = torch.nn.functional.pad(u, (1,) * 6), slice(1, -1)
        return 0.4 * u + 0.1 * (
            p[:-2, c, c] + p[2:, c, c] + p[c, :-2, c] + p[c, 2:, c] + p[c, c, :-2] + p[c, c, 2:]
        )

    around = "u(-1,0,0) + u(1,0,0) + u(0,-1,0) + u(0,1,0) + u(0,0,-1) + u(0,0,1)"
    stencil = Stencil(f"next.u = 0.4f * u(0,0,0) + 0.1f * ({around});", {"u": F32})
    return against_torch(stencil, noise((640, 640, 640)), 120, step)


@case(
    "stencil.acoustic3d",
    "radius 4, float32, 512³, 120 steps, a source and 256 probes",
    "torch.compile",
    1.5,
)
def acoustic3d(device: hl.Device) -> Contest:
    import cupy
    import torch

    n, steps = 512, 120
    rings = " + ".join(
        f"{weight}f * (u({-r},0,0) + u({r},0,0) + u(0,{-r},0) + u(0,{r},0)"
        f" + u(0,0,{-r}) + u(0,0,{r}))"
        for r, weight in enumerate(LAPLACIAN)
        if r
    )
    stencil = Stencil(
        "next.u = 2 * u(0,0,0) - before(0,0,0)"
        f" + speed(0,0,0) * ({3 * LAPLACIAN[0]}f * u(0,0,0) + {rings});"
        "next.before = u(0,0,0);",
        {"u": F32, "before": F32, "speed": F32},
        radius=4,
        read_only="speed",
    )
    start = {
        "u": cupy.zeros((n,) * 3, F32),
        "before": cupy.zeros((n,) * 3, F32),
        "speed": 0.1 + 0.05 * noise((n,) * 3),
    }
    out = {name: start[name].copy() for name in ("u", "before")}
    phase = (np.arange(steps) - 30) / 8
    pulse = ((1 - 2 * phase**2) * np.exp(-(phase**2))).astype(F32)
    source = Source([(n // 2,) * 3], pulse, "u")
    probe = Probe([(n // 2 - 10, y, x) for y in range(8, n, 32) for x in range(8, n, 32)], "u")

    def ours() -> Any:
        return stencil.run(start, steps, sources=source, probes=probe, out=out)["u"], probe.trace

    @torch.compile(dynamic=False)
    def step(u: Any, before: Any, speed: Any) -> Any:
        p, c = torch.nn.functional.pad(u, (4,) * 6), slice(4, -4)
        total = 3 * LAPLACIAN[0] * u
        for r in range(1, 5):
            low, high = slice(4 - r, 4 - r + n), slice(4 + r, 4 + r + n)
            ring = (
                p[low, c, c]
                + p[high, c, c]
                + p[c, low, c]
                + p[c, high, c]
                + p[c, c, low]
                + p[c, c, high]
            )
            total = total + LAPLACIAN[r] * ring
        return 2 * u - before + speed * total

    fields = [torch.from_dlpack(field) for field in start.values()]
    values = torch.as_tensor(pulse).cuda()
    probed = torch.as_tensor(np.ravel_multi_index(np.transpose(probe.cells), (n,) * 3)).cuda()

    def peer() -> Any:
        (u, before, speed), trace = fields, torch.empty(steps, len(probed), device="cuda")
        for i in range(steps):
            u, before = step(u, before, speed), u
            u[source.cells[0]].add_(values[i])
            torch.index_select(u.view(-1), 0, probed, out=trace[i])
        return u, trace

    def check(ours: Any, theirs: Any) -> None:
        for pair in zip(ours, theirs, strict=True):
            agree(*pair, tolerance=1e-3)

    return Contest(ours, peer, check)


@case(
    "stencil.correlate",
    "float32, 8192², one step; the worst of 3, 7, 15 and 41 weights a side",
    "cupyx.scipy.ndimage.correlate",
    2,
)
def correlate(device: hl.Device) -> Iterator[tuple[str, Contest]]:
    import cupy
    from cupyx.scipy import ndimage

    u = noise((8192, 8192))
    out, theirs = u.copy(), u.copy()
    for side in 3, 7, 15, 41:
        weights = np.random.default_rng(side).random((side, side), F32)
        ours = partial(hl.stencil.correlate, u, weights, out=out)
        peer = partial(ndimage.correlate, u, cupy.asarray(weights), theirs)
        yield f"{side} by {side}", Contest(ours, peer, agree)


@case("stencil.cpu", "5-point float32, 4096², 48 steps", "Numba parallel loop", 1.5, on_gpu=False)
def on_cpu(device: hl.Device) -> Contest:
    import numba

    @numba.njit(parallel=True)
    def step(u: Any, to: Any) -> None:
        for y in numba.prange(1, u.shape[0] - 1):
            above, here, below, row = u[y - 1, 1:], u[y], u[y + 1, 1:], to[y, 1:]
            for x in range(len(here) - 2):
                row[x] = F32(0.2) * (here[x + 1] + above[x] + below[x] + here[x] + here[x + 2])

    u, stencil = np.random.default_rng(0).random((4096, 4096), F32), jacobi(F32)
    out, padded = np.empty_like(u), np.pad(u, 1)
    buffers = padded.copy(), padded.copy()

    def peer() -> Any:
        numba.set_num_threads(CPU_CORES)
        for i in range(48):
            step(buffers[i % 2] if i else padded, buffers[1 - i % 2])
        return buffers[0][1:-1, 1:-1]

    return Contest(
        lambda: stencil.run(u, 48, out=out, device=device), peer, np.testing.assert_array_equal
    )
