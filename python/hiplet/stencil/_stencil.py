"""Runs of a stencil."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .._device import Device, DeviceLike, choose, named
from .._native import check, create, encode, ffi, integer, lib
from .._view import ShapeLike, as_shape
from .._warn import warn
from ..random import Generator
from ._arguments import Boundary, by_param
from ._call import Call
from ._definition import Definition
from ._frames import check_timed_shapes, frames
from ._gradient.adjoint import Adjoint
from ._gradient.pull import Pull
from ._gradient.wanted import Wanted, Wrt
from ._points import Probe, Source, listed
from ._reduce import Reduce
from ._settings import Plan, Settings, plan_from

Seed = int | Generator | np.random.Generator

# Enough for each plan's trials, and then some: a run can hold several.
_MOST_TUNING_RUNS, _MOST_TUNING_STEPS = 50, 2400


class RepeatWarning(UserWarning):
    """A rule draws the same random numbers as it did in an earlier run."""


class _Default(int):
    """A zero that the caller did not pass."""


_UNSET = _Default()


def seed_from(seed: Seed) -> int:
    if isinstance(seed, Generator):
        return int(seed.integers(0, 2**64, dtype=np.uint64, device="cpu"))
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(0, 2**64, dtype=np.uint64))
    return seed if seed is _UNSET else integer(seed, "seed", 0, 2**64 - 1)


class Stencil(Definition):
    """One cell's update, as a Python function or in C, with offsets in the order of the axes.

    `lambda u: u[-1, 0] + u[1, 0]` and `"next.u = u(-1,0) + u(1,0);"` are the same rule. A list of
    rules makes sub-steps, each of which sees the whole grid as the last one left it. A rule can use
    its `params`, `pos[axis]`, `shape[axis]`, `step` and the random stream `rng`, and in C whatever
    `helpers` defines. A field that it doesn't assign keeps its value.

    A field of `(dtype, n)` is a vector, and such a parameter is a table. A `scratch` field begins
    each step as zeros, and is neither passed in nor returned.
    """

    _unseeded_runs = 0

    def run(
        self,
        cells: Any,
        steps: int = 1,
        params: Mapping[str, Any] | None = None,
        boundary: Boundary = "constant",
        halo_value: Any = 0,
        *,
        first_step: int = _UNSET,
        seed: Seed = _UNSET,
        sources: Source | Iterable[Source] = (),
        probes: Probe | Iterable[Probe] = (),
        out: Any = None,
        memory_limit: int | None = None,
        most_fused: int | None = None,
        device: DeviceLike = None,
        batch: bool = False,
        reductions: Reduce | Iterable[Reduce] = (),
        plan: Plan | str | None = None,
        tune: bool | None = None,
        _slab: tuple[int, int] = (0, 0),
        _used: Any = ffi.NULL,
    ) -> Any:
        """The cells after `steps` steps: an array, or for a dict of fields a dict.

        A parameter is one value, an array with one for each step, a `PerBatch` or a `Reduce`.
        `boundary` is a mode, or one for each axis, or a (low, high) pair for each; `halo_value` is
        likewise a value; and either may be a dict by field. Read-only fields broadcast, and come
        back as they were given. With `batch`, the first axis counts independent grids. Host arrays
        that need more than `memory_limit` bytes on the device are streamed through it.

        A long run times several plans, unless `tune` is False or it is given a `plan`.
        """
        steps, params = integer(steps, "steps"), by_param(self.params, params)
        call = Call(self, cells, out, steps, boundary, halo_value, device or self._device, batch)
        options = self._set_up(call, params, first_step, seed, sources, probes, memory_limit)
        options.slab_origin, options.grid_length = _slab
        options.used = _used
        call.settings.set_plan(plan, tune, most_fused)
        if (reductions := listed(reductions, Reduce)) or params:
            grids = call.grid_shape()[:1] if batch else ()
            call.settings.set_reductions(reductions, steps, grids, call.home, call.placed)
        stencil = self._on(call.home)
        check(lib.hiplet_stencil_run(stencil, call.views, call.out_views, steps, options))
        self._warn_of_repeats(call, seed, first_step)
        return call.results()

    def vjp(
        self,
        cells: Any,
        steps: int = 1,
        params: Mapping[str, Any] | None = None,
        boundary: Boundary = "constant",
        halo_value: Any = 0,
        *,
        wrt: Wrt = None,
        first_step: int = _UNSET,
        seed: Seed = _UNSET,
        sources: Source | Iterable[Source] = (),
        probes: Probe | Iterable[Probe] = (),
        out: Any = None,
        memory_limit: int | None = None,
        most_fused: int | None = None,
        device: DeviceLike = None,
        batch: bool = False,
        reductions: Reduce | Iterable[Reduce] = (),
        plan: Plan | str | None = None,
        tune: bool | None = None,
    ) -> tuple[Any, Pull]:
        """What `run` returns, and a function that pulls the gradient of a loss back through it.

        `wrt` lists the fields and parameters, by name, and the sources, whose gradients are wanted.
        By default those are all that hold floats. The rules must be in Python.

        `memory_limit` bounds the device memory that this takes, and is by default half of what is
        free. With less, some steps are taken again; the gradient's bits stay the same.
        """
        self._traced_rules()
        steps, seed = integer(steps, "steps"), seed_from(seed)
        sources, probes = listed(sources, Source), listed(probes, Probe)
        params = by_param(self.params, params)
        for name, value in params.items():
            if isinstance(value, Reduce):
                raise TypeError(f"{name} is fed by a Reduce, which can't be differentiated")
        if reductions := listed(reductions, Reduce):  # only a run can tell where they stop it
            how: dict[str, Any] = {"first_step": int(first_step), "seed": seed, "batch": batch}
            how |= {"sources": sources, "reductions": reductions, "device": device}
            self.run(cells, steps, params, boundary, halo_value, **how)
            if first_step and reductions[0].steps != steps:
                raise ValueError(
                    "a run that stops early has a gradient only if it begins at step 0"
                )
            steps = reductions[0].steps or 0

        call = Call(self, cells, out, steps, boundary, halo_value, device or self._device, batch)
        options = self._set_up(call, params, first_step, seed, sources, probes, memory_limit)
        call.settings.set_plan(plan, tune, most_fused)
        wanted = Wanted(call, params, sources, probes, wrt)
        if wanted.request not in self._adjoints:
            self._adjoints[wanted.request] = Adjoint(self, wanted.request)
        adjoint = self._adjoints[wanted.request]
        pair = adjoint.forward._on(call.home), adjoint.backward._on(call.home)
        arguments = call.views, call.out_views, steps, options
        history = create("history", lib.hiplet_stencil_record, *pair, *arguments)
        self._warn_of_repeats(call, seed, first_step)
        return call.results(), Pull(call, wanted, adjoint, history)

    def _set_up(
        self,
        call: Call,
        params: Mapping[str, Any],
        first_step: int,
        seed: Seed,
        sources: Source | Iterable[Source],
        probes: Probe | Iterable[Probe],
        memory_limit: int | None,
    ) -> Any:
        settings, options = call.settings, call.settings.options
        options.first_step, options.seed = integer(first_step, "first_step"), seed_from(seed)
        if memory_limit is not None:
            options.memory_limit = integer(memory_limit, "memory_limit")
        if params or self.params:
            settings.set_params(params, call.home)
            if first_step is _UNSET:
                call.check_timed_shapes()
        if sources := listed(sources, Source):
            settings.set_sources(sources, call.home)
        if probes := listed(probes, Probe):
            settings.set_probes(probes, call.steps, call.home, call.placed)
        return options

    def _warn_of_repeats(self, call: Call, seed: Seed, first_step: int) -> None:
        if seed is not _UNSET or first_step is not _UNSET or not call.steps:
            return
        self._unseeded_runs += 1
        ndim = call.axes - call.is_batch
        if self._unseeded_runs == 2 and describe(self, call.home, "constant", ndim).draws:
            warn(
                "this run drew the same random numbers as an earlier one: pass a Generator as "
                "`seed`, or count on with `first_step`, or pass seed=0 if you mean it",
                RepeatWarning,
            )

    def frames(
        self,
        cells: Any,
        steps: int,
        every: int,
        params: Mapping[str, Any] | None = None,
        boundary: Boundary = "constant",
        halo_value: Any = 0,
        *,
        first_step: int = _UNSET,
        sources: Source | Iterable[Source] = (),
        probes: Probe | Iterable[Probe] = (),
        device: DeviceLike = None,
        reductions: Reduce | Iterable[Reduce] = (),
        **settings: Any,
    ) -> Iterator[tuple[int, Any]]:
        """Runs as `run` does, and yields (step, cells) every `every` steps and at the end.

        Leave the loop to stop early. The cells stay on the device in between, and a frame is a copy
        of them, unless `out` is given. A trace covers the steps so far.
        """
        steps, every = integer(steps, "steps"), integer(every, "every", least=1)
        if "seed" in settings:
            settings["seed"] = seed_from(settings["seed"])
        points = listed(sources, Source), listed(probes, Probe), listed(reductions, Reduce)
        where, params = device or self._device, by_param(self.params, params)
        settings |= {"boundary": boundary, "halo_value": halo_value}
        if first_step is _UNSET:
            check_timed_shapes(self, cells, steps, params, bool(settings.get("batch")))
        arguments = cells, steps, every, params, first_step, *points, where, settings
        return frames(self, self.run, *arguments)

    def plan(
        self,
        shape: ShapeLike,
        steps: int = 1,
        boundary: Boundary = "constant",
        *,
        batch: bool = False,
        sources: Source | Iterable[Source] = (),
        probes: Probe | Iterable[Probe] = (),
        most_fused: int | None = None,
        plan: Plan | str | None = None,
        tune: bool | None = None,
        device: DeviceLike = None,
    ) -> Plan:
        """What a run on a grid of this shape would begin with, if no field were broadcast."""
        shape, home = as_shape(shape), choose(device or self._device)
        settings = Settings(self, max(len(shape) - bool(batch), 1), boundary)
        settings.options.batch = bool(batch)
        settings.set_plan(plan, tune, most_fused)
        settings.set_sources(listed(sources, Source), home)
        settings.set_probes(listed(probes, Probe), 0, home, [])
        about = ffi.new("hiplet_plan *")
        arguments = len(shape), shape, integer(steps, "steps"), settings.options
        check(lib.hiplet_stencil_plan(self._on(home), *arguments, about, ffi.sizeof(about[0])))
        return plan_from(about)

    def tune(self, cells: Any, steps: int = 1, *arguments: Any, **settings: Any) -> Plan:
        """Times the plans for such a run now, and gives the fastest, which later runs then use.

        It takes the arguments of `run`, and changes neither `cells` nor `out`.
        """
        about, steps = ffi.new("hiplet_plan *"), min(integer(steps, "steps"), _MOST_TUNING_STEPS)
        settings |= {"out": None, "tune": True, "seed": 0, "_used": about}
        settings.setdefault("first_step", 0)  # since it may take only the first of the steps
        for _ in range(_MOST_TUNING_RUNS):
            self.run(cells, max(steps, 1), *arguments, **settings)
            if about.is_tuned or settings.get("plan"):
                break
        return plan_from(about)

    def compile(
        self,
        target: str,
        ndim: int,
        boundary: Boundary = "constant",
        *,
        points: bool = False,
        path: os.PathLike[str] | None = None,
        plan: Plan | str | None = None,
    ) -> None:
        """Compiles for a target such as "gfx90a" with no such device. `path` gets the code."""
        settings = Settings(self, ndim, boundary)
        settings.options.probe_count = int(points)
        settings.set_plan(plan, None, None)
        where = ffi.NULL if path is None else os.fsencode(path)
        arguments = encode(target, "target"), ndim, settings.options, where
        check(lib.hiplet_stencil_compile(self._on(named("cpu")), *arguments))


def describe(stencil: Stencil, device: Device, boundary: Boundary, ndim: int) -> Any:
    """The `hiplet_stencil_info` of a run: how far a step reaches, and how many are fused."""
    info, settings = ffi.new("hiplet_stencil_info *"), Settings(stencil, ndim, boundary)
    arguments = ndim, settings.options, info, ffi.sizeof(info[0])
    check(lib.hiplet_stencil_describe(stencil._on(device), *arguments))
    return info
