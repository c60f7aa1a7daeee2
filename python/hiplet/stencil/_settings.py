"""A run's arguments as a `hiplet_run_options`, and its traces afterwards."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._array import Operand, Output, operand, typed_operand
from .._device import Device, Placed
from .._native import encode, ffi, integer, lib, options, text
from .._view import exactly
from ._arguments import (
    Boundary,
    PerBatch,
    boundary_modes,
    check_names,
    field_named,
    for_each_field,
    halo_pairs,
)
from ._definition import Definition
from ._points import Probe, Source, cells_of, interpolation_of, values_of
from ._reduce import Reduce, reducer_of, result_dtype, times_reduced


@dataclass(frozen=True)
class Plan:
    """How a run is carried out. `run` takes one as its `plan`, or its text, or just a method."""

    method: str
    fused_steps: int
    text: str
    is_tuned: bool

    def __str__(self) -> str:
        return self.text


def plan_from(about: Any) -> Plan:
    return Plan(text(about.method), about.fused_steps, text(about.text), bool(about.is_tuned))


@functools.cache
def _options_for_mode(mode: str, ndim: int) -> Any:
    return options("run", boundary=boundary_modes(mode, ndim))[0]


@functools.lru_cache(maxsize=1024, typed=True)
def _number(value: float, dtype: np.dtype[Any], name: str) -> Operand:
    """A time loop passes the same numbers again and again. Zero is not for here: it has a sign."""
    return typed_operand(value, dtype, name)


class Settings:
    """`options`, and all that it points to."""

    def __init__(
        self, stencil: Definition, ndim: int, boundary: Boundary, halo_value: Any = 0
    ) -> None:
        self._stencil = stencil
        self._kept: list[Any] = []
        self._traces: list[tuple[Probe | Reduce, Output]] = []
        self._fed: dict[Reduce, list[int]] = {}
        self.param_shapes: dict[str, tuple[int, ...]] = {}
        is_simple = isinstance(boundary, str) and type(halo_value) is int and not halo_value
        if is_simple:  # filling in the faces is a tenth of a small call
            self.options = ffi.new("hiplet_run_options *", _options_for_mode(boundary, ndim))
        else:
            self.options = options("run", faces=self._faces(ndim, boundary, halo_value))

    def _keep(self, item: Any) -> Any:
        self._kept.append(item)
        return item

    def _faces(self, ndim: int, boundary: Boundary, halo_value: Any) -> Any:
        modes = for_each_field(self._stencil, boundary, "constant")
        values = for_each_field(self._stencil, halo_value, 0)
        faces = self._keep(ffi.new("hiplet_faces[]", len(modes)))
        for one, (name, dtype) in zip(faces, self._stencil.fields.items(), strict=True):
            one.boundary = boundary_modes(modes[name], ndim)
            pairs = halo_pairs(values[name], ndim, name)[:3]
            for axis, pair in enumerate(pairs):
                for side, value in enumerate(pair):
                    if axis + side and value is pairs[0][0]:
                        one.halo_value[axis][side] = one.halo_value[0][0]
                        continue
                    exact = exactly(value, dtype.base, f"{name}'s halo_value").reshape(1)
                    one.halo_value[axis][side] = self._keep(ffi.from_buffer(exact))
        return faces

    def set_plan(self, plan: Plan | str | None, tune: bool | None, most_fused: int | None) -> None:
        if plan is not None:
            self.options.plan = self._keep(ffi.new("char[]", encode(str(plan), "plan")))
        if tune is not None:
            self.options.tuning = lib.HIPLET_TUNING_NOW if tune else lib.HIPLET_TUNING_OFF
        if most_fused is not None:
            self.options.most_fused = integer(most_fused, "most_fused", most=2**31 - 1)

    def set_params(self, params: Mapping[str, Any], home: Device) -> None:
        check_names(params, self._stencil.params, "parameter", required=True)
        views = []
        for i, (name, dtype) in enumerate(self._stencil.params.items()):
            value = params[name]
            if isinstance(value, Reduce):
                self._fed.setdefault(value, []).append(i)
                value = 0 if value.initial is None else value.initial
            if isinstance(value, PerBatch):
                self.options.per_batch |= 1 << i
                value = value.values
            if isinstance(value, int | float | np.number) and value:
                given = self._keep(_number(value, dtype.base, name))
            else:
                given = self._keep(typed_operand(value, dtype.base, name, home))
            if dtype.shape and given.shape != dtype.shape:
                raise ValueError(f"{name} must have shape {dtype.shape}, not {given.shape}")
            views.append(given.view[0])
            self.param_shapes[name] = given.shape
        self.options.params = self._keep(ffi.new("hiplet_view[]", views))

    def _field(self, name: str | None) -> tuple[int, Any]:
        if name not in self._stencil.scratch:
            name = field_named(self._stencil, name)
        return list(self._stencil.fields).index(name), self._stencil.fields[name].base

    def _set_points(self, kind: str, points: Sequence[Any], values: list[Any]) -> None:
        sets = [
            (self._field(one.field)[0], self._keep(operand(cells_of(one))).view, view)
            for one, view in zip(points, values, strict=True)
        ]
        modes = [interpolation_of(one) for one in points]
        setattr(self.options, f"{kind}s", self._keep(ffi.new("hiplet_points[]", sets)))
        setattr(self.options, f"{kind}_interpolation", self._keep(ffi.new("int32_t[]", modes)))
        setattr(self.options, f"{kind}_count", len(sets))

    def set_sources(self, sources: Sequence[Source], home: Device) -> None:
        values = [values_of(one, self._field(one.field)[1], home) for one in sources]
        self._set_points("source", sources, [one.view for one in self._keep(values)])

    def set_probes(
        self, probes: Sequence[Probe], steps: int, home: Device, inputs: Sequence[Placed]
    ) -> None:
        views = []
        for probe in probes:
            self._traces.append((probe, trace := Output(None)))
            shape = steps, len(cells_of(probe))
            views.append(trace.view(shape, self._field(probe.field)[1], home, *inputs))
        self._set_points("probe", probes, views)

    def set_reductions(
        self,
        reductions: Iterable[Reduce],
        steps: int,
        grids: tuple[int, ...],
        home: Device,
        inputs: list[Operand],
    ) -> None:
        """After the parameters. One that feeds several of those is done for each."""
        entries = []
        for one in dict.fromkeys([*reductions, *self._fed]):
            (field, dtype), every = self._field(one.field), integer(one.every, "every", least=1)
            shape = times_reduced(every, self.options.first_step, steps), *grids
            self._traces.append((one, trace := Output(None)))
            view = trace.view(shape, result_dtype(dtype), home, *inputs)
            limit = ffi.NULL
            if one.stop_below is not None:
                limit = self._keep(ffi.new("double *", one.stop_below))
            for fed in self._fed.get(one, [-1]):
                entries.append(
                    (field, reducer_of(one), every, view, limit, fed, one.initial is not None)
                )
                view = ffi.NULL
        if entries:
            self.options.reductions = self._keep(ffi.new("hiplet_reduction[]", entries))
            self.options.reduction_count = len(entries)
            self.options.steps_taken = self._keep(ffi.new("int64_t *", steps))

    def deliver_traces(self, steps: int) -> None:
        taken = self.options.steps_taken[0] if self.options.steps_taken else steps
        for owner, output in self._traces:
            owner.trace, length = output.result(), taken
            if isinstance(owner, Reduce):
                owner.steps = taken
                length = times_reduced(owner.every, self.options.first_step, taken)
            if taken < steps:
                owner.trace = owner.trace[:length]
