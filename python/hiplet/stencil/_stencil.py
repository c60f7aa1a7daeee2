"""Rules, and runs of them."""

import functools
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._array import Operand, Output, asarray, is_on_device, operand, typed_operand
from .._device import Device, DeviceLike, choose, named
from .._native import check, create, encode, ffi, integer, lib, options, text
from .._view import c_dtype, exactly
from ._arguments import Boundary, boundary_modes, by_field, check_names, field_of
from ._grid import Grid
from ._points import Probe, Source, cells_of, listed, values_of


class PromotionWarning(UserWarning):
    """A literal in a rule makes float32 arithmetic double."""


@functools.cache
def _options_for_mode(mode: str, ndim: int) -> Any:
    return options("run", boundary=boundary_modes(mode, ndim))[0]


def _run_options(boundary: Boundary, ndim: int) -> Any:
    if isinstance(boundary, str):  # filling in the faces is a tenth of a small call
        return ffi.new("hiplet_run_options *", _options_for_mode(boundary, ndim))
    return options("run", boundary=boundary_modes(boundary, ndim))


def _kept(keep: list[Any], c_type: str, items: list[Any]) -> Any:
    keep.append(ffi.new(c_type, items))
    return keep[-1]


class Stencil:
    """One cell's update in C, such as `next.u = u(-1,0) + u(1,0);`, with offsets in axis order.

    A list of rules makes sub-steps, each of which sees the whole grid as the last one left it.
    A rule can use its `params`, `pos[axis]`, `shape[axis]`, `step`, the random stream `rng`, and
    whatever `helpers` defines. A field that it doesn't assign keeps its value.
    """

    def __init__(
        self,
        rule: str | Sequence[str],
        fields: Mapping[str, DTypeLike],
        params: Mapping[str, DTypeLike] | None = None,
        radius: int = 1,
        *,
        read_only: str | Iterable[str] = (),
        helpers: str = "",
        fma: bool = False,
        device: DeviceLike = None,
    ) -> None:
        self.rules = (rule,) if isinstance(rule, str) else tuple(rule)
        self.fields = {name: np.dtype(dtype).newbyteorder("=") for name, dtype in fields.items()}
        self.params = {
            name: np.dtype(dtype).newbyteorder("=") for name, dtype in (params or {}).items()
        }
        self.radius = integer(radius, "radius", most=2**31 - 1)
        self.read_only = frozenset([read_only] if isinstance(read_only, str) else read_only)
        self.helpers = helpers
        self.fma = fma
        check_names(self.read_only, self.fields, "field", required=False)
        self._device = device and choose(device)
        self._stencils: dict[Device, Any] = {}
        if warning := text(lib.hiplet_stencil_warning(self._on(named("cpu")))):
            warnings.warn(warning, PromotionWarning, stacklevel=2)

    def _on(self, device: Device) -> Any:
        if device not in self._stencils:
            strings = [
                ffi.new("char[]", encode(one, "a rule")) for one in (*self.rules, self.helpers)
            ]
            names = {
                name: ffi.new("char[]", encode(name, "a name"))
                for name in self.fields | self.params
            }
            fields, params = (
                ffi.new(
                    "hiplet_variable[]",
                    [(names[n], c_dtype(t), n in self.read_only) for n, t in group.items()],
                )
                for group in (self.fields, self.params)
            )
            settings = options(
                "stencil",
                params=params,
                param_count=len(params),
                radius=self.radius,
                helpers=strings[-1],
                fma=bool(self.fma),
            )
            arguments = device._context, strings, len(self.rules), fields, len(fields), settings
            self._stencils[device] = create("stencil", lib.hiplet_stencil_create, *arguments)
        return self._stencils[device]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_stencils": {}}

    def _halo_values(self, halo_value: Any) -> list[Any]:
        if not isinstance(halo_value, Mapping):
            halo_value = dict.fromkeys(self.fields, halo_value)
        check_names(halo_value, self.fields, "field", required=False)
        return [
            ffi.from_buffer(exactly(halo_value.get(n, 0), t, f"{n}'s halo_value").reshape(1))
            for n, t in self.fields.items()
        ]

    def _set_points(
        self,
        settings: Any,
        keep: list[Any],
        sources: Source | Iterable[Source],
        probes: Probe | Iterable[Probe],
        steps: int,
        home: Device,
        inputs: list[Operand],
    ) -> list[tuple[Probe, Output]]:
        """Puts sources and probes in a run's settings, and returns where each trace will be."""

        def located(points: Source | Probe, values: Any) -> dict[str, Any]:
            field = list(self.fields).index(field_of(self, points))
            keep.append(operand(cells_of(points)))
            return {"field": field, "cells": keep[-1].view, "values": values}

        injected, recorded = [], []
        for source in listed(sources):
            keep.append(feed := values_of(source, self.fields[field_of(self, source)], home))
            injected.append(located(source, feed.view))
        traces = [(probe, Output(None)) for probe in listed(probes)]
        for probe, trace in traces:
            shape, dtype = (steps, len(cells_of(probe))), self.fields[field_of(self, probe)]
            recorded.append(located(probe, trace.view(shape, dtype, home, *inputs)))
        settings.sources = _kept(keep, "hiplet_points[]", injected)
        settings.probes = _kept(keep, "hiplet_points[]", recorded)
        settings.source_count, settings.probe_count = len(injected), len(recorded)
        return traces

    def run(
        self,
        cells: Any,
        steps: int = 1,
        params: Mapping[str, Any] | None = None,
        boundary: Boundary = "constant",
        halo_value: Any = 0,
        *,
        first_step: int = 0,
        seed: int = 0,
        sources: Source | Iterable[Source] = (),
        probes: Probe | Iterable[Probe] = (),
        out: Any = None,
        memory_limit: int | None = None,
        most_fused: int | None = None,
        device: DeviceLike = None,
        _slab: tuple[int, int] = (0, 0),
    ) -> Any:
        """The cells after `steps` steps: an array, or for a dict of fields a dict.

        A parameter is one value, or an array with one for each step. `boundary` is a mode of
        scipy.ndimage's, or one for each axis, or a (low, high) pair for each. `halo_value` may
        be a dict by field. Read-only fields come back as they were given. Host arrays that need
        more than `memory_limit` bytes on the device are streamed through it.
        """
        device, steps = device or self._device, integer(steps, "steps")
        given = by_field(self, cells, "cells", required=True)
        wanted = {} if out is None else by_field(self, out, "out", required=False)
        inputs, outputs = [], {}
        for name in self.fields:
            inputs.append(operand(given[name], device, name))
            if name in wanted:
                outputs[name] = Output(wanted[name], device)
            elif name not in self.read_only:
                is_grid = isinstance(given[name], Grid)
                outputs[name] = Output(given[name].make_similar() if is_grid else None, device)
        home = choose(device, *inputs, *outputs.values())
        views = ffi.new("hiplet_view[]", 2 * len(inputs))
        out_views = views + len(inputs)
        for i, name in enumerate(self.fields):
            field = inputs[i]
            views[i] = field.view[0]
            if name in outputs:
                out_views[i] = outputs[name].view(field.shape, field.dtype, home, *inputs)[0]

        settings = _run_options(boundary, len(inputs[0].shape))
        settings.first_step = integer(first_step, "first_step")
        settings.seed = integer(seed, "seed", 0, 2**64 - 1)
        settings.slab_origin, settings.grid_length = _slab
        if memory_limit is not None:
            settings.memory_limit = integer(memory_limit, "memory_limit")
        if most_fused is not None:
            settings.most_fused = integer(most_fused, "most_fused", most=2**31 - 1)
        keep: list[Any] = []  # what `settings` points to
        if type(halo_value) is not int or halo_value:
            keep += self._halo_values(halo_value)
            settings.halo_values = _kept(keep, "void *[]", keep)
        if params or self.params:
            params = params or {}
            check_names(params, self.params, "parameter", required=True)
            values = [typed_operand(params[n], t, n, home) for n, t in self.params.items()]
            settings.params = _kept(keep, "hiplet_view[]", [one.view[0] for one in values])
        traces = []
        if sources or probes:
            traces = self._set_points(settings, keep, sources, probes, steps, home, inputs)
        check(lib.hiplet_stencil_run(self._on(home), views, out_views, steps, settings))

        for probe, trace in traces:
            probe.trace = trace.result()
        results = {}
        for name in self.fields:
            results[name] = outputs[name].result() if name in outputs else given[name]
        return results if given is cells else results[name]

    def frames(
        self,
        cells: Any,
        steps: int,
        every: int,
        params: Mapping[str, Any] | None = None,
        *,
        first_step: int = 0,
        sources: Source | Iterable[Source] = (),
        probes: Probe | Iterable[Probe] = (),
        device: DeviceLike = None,
        **settings: Any,
    ) -> Iterator[tuple[int, Any]]:
        """Runs as `run` does, and yields (step, cells) every `every` steps and at the end.

        Leave the loop to stop early. The cells stay on the device in between. A probe's trace
        covers the steps so far.
        """
        steps, every = integer(steps, "steps"), integer(every, "every", least=1)
        sources, probes = listed(sources), listed(probes)
        given = by_field(self, cells, "cells", required=True)
        timed = {
            f"the parameter {name}": np.asarray(operand(value).numpy())
            for name, value in (params or {}).items()
        }
        feeds = [operand(source.values).numpy() for source in sources]
        for name, values in [*timed.items(), *(("a source", feed) for feed in feeds)]:
            if values.ndim and len(values) != steps:
                raise ValueError(f"{name} has {len(values)} values for {steps} steps")

        on_host = not any(is_on_device(field) for field in given.values())
        device = device or self._device
        resident = on_host and not {"memory_limit", "out"} & settings.keys()
        state = {
            n: asarray(field, device=device) if resident else field for n, field in given.items()
        }
        if resident:  # the copies are our own, so they can be stepped in place
            settings["out"] = {n: state[n] for n in state if n not in self.read_only}
        traces = [
            np.empty((steps, len(cells_of(probe))), self.fields[field_of(self, probe)])
            for probe in probes
        ]
        for done in range(0, steps, every):
            now = slice(done, min(done + every, steps))
            state = self.run(
                state,
                now.stop - done,
                {
                    n: v[now] if v.ndim else v
                    for n, v in zip(params or (), timed.values(), strict=True)
                },
                first_step=first_step + done,
                probes=probes,
                device=device,
                sources=[
                    Source(one.cells, feed[now], one.field)
                    for one, feed in zip(sources, feeds, strict=True)
                ],
                **settings,
            )
            for probe, trace in zip(probes, traces, strict=True):
                trace[now], probe.trace = probe.trace, trace[: now.stop]
            frame = {
                n: given[n] if n in self.read_only else np.asarray(field) if on_host else field
                for n, field in state.items()
            }
            yield first_step + now.stop, frame if isinstance(cells, Mapping) else frame.popitem()[1]

    def compile(
        self,
        target: str,
        ndim: int,
        boundary: Boundary = "constant",
        *,
        points: bool = False,
        path: os.PathLike[str] | None = None,
    ) -> None:
        """Compiles for a target such as "gfx90a" with no such device. `path` gets the code."""
        settings = _run_options(boundary, ndim)
        settings.probe_count = int(points)
        where = ffi.NULL if path is None else os.fsencode(path)
        check(
            lib.hiplet_stencil_compile(
                self._on(named("cpu")), encode(target, "target"), ndim, settings, where
            )
        )


def describe(stencil: Stencil, device: Device, boundary: Boundary, ndim: int) -> Any:
    """The `hiplet_stencil_info` of a run: how far a step reaches, and how many are fused."""
    info, settings = ffi.new("hiplet_stencil_info *"), _run_options(boundary, ndim)
    check(
        lib.hiplet_stencil_describe(stencil._on(device), ndim, settings, info, ffi.sizeof(info[0]))
    )
    return info
