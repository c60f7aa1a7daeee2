"""Families of ordinary stencils, against the plain kernel and against Numba's loops."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np

import hiplet as hl

from .harness import CPU_CORES, Contest, family, require
from .plain import PAD_MODES, PlainKernel
from .stencil import noise
from .stencil_problems import (
    Offsets,
    Problem,
    draw_either,
    draw_flat,
    draw_small,
    draw_solid,
    followers,
    read_around,
    swap_buffers,
)

PLAIN = "the plain kernel"


def contest_for(
    problem: Problem,
    cells: dict[str, Any],
    peer: Callable[[], dict[str, Any]],
    restart: Callable[[], object],
    device: hl.Device,
) -> tuple[str, Contest]:
    """The plain kernel contracts `a * b + c`, so the answers agree only to within rounding."""
    stencil, out = problem.stencil(), {name: cells[name].copy() for name in problem.assigned}
    settings: dict[str, Any] = {"boundary": problem.boundary, "device": device}
    tuned = False

    def ours() -> Any:
        return stencil.run(cells, problem.steps, out=out, tune=None if tuned else False, **settings)

    def tune() -> None:
        nonlocal tuned
        tuned = stencil.tune(cells, problem.steps, **settings).is_tuned

    def check(ours: Any, theirs: Any) -> None:
        tolerance = 1e4 * np.finfo(problem.dtype).eps
        for name, field in theirs.items():
            require(abs(ours[name] - field).max() <= tolerance * abs(field).max(), f"{problem}")

    return str(problem), Contest(ours, peer, check, restart, tune)


def against_plain(problem: Problem, device: hl.Device) -> tuple[str, Contest]:
    cells = {name: noise(problem.shape, problem.dtype, i) for i, name in enumerate(problem.fields)}
    plain = PlainKernel(problem, cells)
    return contest_for(problem, cells, plain, plain.restart, device)


@family("stencil.family.2d", "a family: 1-D and 2-D, 2^24 to 2^26 cells", PLAIN, 2.2, 1)
def flat(device: hl.Device, draws: random.Random) -> tuple[str, Contest]:
    return against_plain(draw_flat(draws), device)


@family("stencil.family.3d", "a family: 3-D, 200 to 600 cells a side", PLAIN, 1.4, 1)
def solid(device: hl.Device, draws: random.Random) -> tuple[str, Contest]:
    return against_plain(draw_solid(draws), device)


@family("stencil.family.small", "a family: 2^14 to 2^22 cells, 1200 steps", PLAIN, 1.8, 1)
def small(device: hl.Device, draws: random.Random) -> tuple[str, Contest]:
    return against_plain(draw_small(draws), device)


def numba_loop(problem: Problem, sub_step: dict[str, str], strides: list[int]) -> Any:
    """A parallel loop over runs of cells in flat, padded arrays, with an inner one that vectorises.

    Unsigned indices spare it Numba's test for negative ones.
    """
    import numba

    def read(name: str, offsets: Offsets) -> str:
        distance = sum(d * stride for d, stride in zip(offsets, strides, strict=True))
        return f"{name}[at {'-' if distance < 0 else '+'} U({abs(distance)})]"

    written = [name for name in sub_step if name not in followers(sub_step)]
    lines = [f"new_{name} = {problem.spelt(sub_step[name], read, 'T({})')}" for name in written]
    lines += [f"to_{name}[at] = new_{name}" for name in written]
    arrays = ", ".join([*problem.fields, *(f"to_{name}" for name in written)])
    source = f"""
def loop(starts, ends, {arrays}):
    for run in prange(len(starts)):
        for at in range(starts[run], ends[run]):
            {"; ".join(lines)}
"""
    names = {"prange": numba.prange, "U": np.uint64, "T": problem.dtype}
    exec(source, names)
    return numba.njit(parallel=True)(names["loop"])


class NumbaLoops:
    """The same plan as the plain kernel's, but that NumPy refreshes the ghost cells."""

    def __init__(self, problem: Problem, cells: dict[str, Any]) -> None:
        self._problem, self._cells, r = problem, cells, problem.radius
        padded = [n + 2 * r for n in problem.shape]
        strides = [int(np.prod(padded[axis + 1 :])) for axis in range(len(padded))]
        self._loops = [numba_loop(problem, one, strides) for one in problem.sub_steps]
        self._inside = (slice(r, -r),) * len(padded)
        run = problem.shape[-1] if len(padded) > 1 else 2**16
        first = np.arange(np.prod(padded), dtype=np.uint64).reshape(padded)[self._inside]
        self._starts = first[..., ::run].ravel()
        self._ends = np.minimum(self._starts + np.uint64(run), first.max() + np.uint64(1))
        self._now = {name: np.zeros(padded, problem.dtype) for name in cells}
        self._spare = {name: np.zeros(padded, problem.dtype) for name in problem.assigned}

    def restart(self) -> None:
        for name, cells in self._cells.items():
            self._now[name][self._inside] = cells

    def _fill_ghosts(self, cells: Any) -> None:
        r = self._problem.radius
        for axis, length in enumerate(self._problem.shape):
            ends = np.r_[: 2 * r, length - 2 * r : length] if length > 4 * r else np.arange(length)
            images = np.pad(ends + r, r, PAD_MODES[self._problem.boundary])
            along = np.moveaxis(cells, axis, 0)
            along[:r], along[-r:] = along[images[:r]], along[images[-r:]]

    def __call__(self) -> dict[str, Any]:
        import numba

        numba.set_num_threads(CPU_CORES)
        problem, now, spare = self._problem, self._now, self._spare
        for _ in range(problem.steps):
            for loop, sub_step in zip(self._loops, problem.sub_steps, strict=True):
                for name in read_around(sub_step) if problem.boundary != "constant" else ():
                    self._fill_ghosts(now[name])
                arrays = swap_buffers(problem, sub_step, now, spare)
                loop(self._starts, self._ends, *(one.ravel() for one in arrays))
        return {name: now[name][self._inside] for name in problem.assigned}


@family(
    "stencil.family.cpu",
    "a family: 2^22 to 2^24 cells, 12 steps",
    "Numba parallel loop",
    1.5,
    None,
    on_gpu=False,
)
def on_cpu(device: hl.Device, draws: random.Random) -> tuple[str, Contest]:
    problem, rng = draw_either(draws, 2**22, 2**24, 12), np.random.default_rng(0)
    cells = {name: rng.random(problem.shape, problem.dtype) for name in problem.fields}
    loops = NumbaLoops(problem, cells)
    return contest_for(problem, cells, loops, loops.restart, device)
