"""A run that stops every so many steps to show its cells."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from .._array import asarray, copyto, empty, is_on_device, operand
from .._device import DeviceLike
from ._arguments import PerBatch, by_field, check_timed_shape, field_named
from ._call import grid_shape
from ._definition import Definition
from ._grid import Grid
from ._points import Probe, Source, cells_of
from ._reduce import Reduce


def _of_the_run(values: Any, axis: int, first_step: int, steps: int, name: str) -> Any:
    """On the host, with one entry for each of the run's steps along `axis`, if it has that axis."""
    values = np.asarray(operand(values).numpy())
    if values.ndim <= axis or values.shape[axis] == steps:
        return values
    if values.shape[axis] < first_step + steps:
        raise ValueError(f"{name} has {values.shape[axis]} values for {steps} steps")
    return values[(*[slice(None)] * axis, slice(first_step, first_step + steps))]


def _timed_param(name: str, value: Any, first_step: int, steps: int) -> Callable[[slice], Any]:
    """Gives the parameter's value for some of the steps."""
    axis = int(isinstance(value, PerBatch))
    values = value.values if axis else value
    values = _of_the_run(values, axis, first_step, steps, f"the parameter {name}")
    if values.ndim <= axis:
        return lambda now: value
    return (lambda now: PerBatch(values[:, now])) if axis else (lambda now: values[now])


def check_timed_shapes(
    stencil: Definition, cells: Any, steps: int, params: Mapping[str, Any], batch: bool
) -> None:
    """Of the whole run, since its parts are given only their own steps' values."""
    grid = grid_shape(stencil, by_field(stencil, cells, "cells", required=True), batch)
    for name, dtype in stencil.params.items():
        if not dtype.shape:
            check_timed_shape(name, tuple(np.shape(params.get(name, 0))), steps, grid, batch)


def _copy(field: Any) -> Any:
    if not is_on_device(field):
        return field.copy()
    is_grid = isinstance(field, Grid)
    copy = field.make_similar() if is_grid else empty(field.shape, field.dtype, device=field.device)
    copyto(copy, field)
    return copy


class _Reducing:
    """A user's reduction, and the one that stands for it in each part of the run."""

    def __init__(self, given: Reduce, batch: bool) -> None:
        self.given, self.part, self._batch = given, dataclasses.replace(given), batch
        self._traces: list[Any] = []

    def note_part(self, done: int) -> None:
        self._traces.append(trace := np.asarray(self.part.trace))
        self.given.trace, self.given.steps = np.concatenate(self._traces), done
        if len(trace):
            self.part.initial = PerBatch(trace[-1]) if self._batch else trace[-1]

    def has_converged(self) -> bool:
        limit, trace = self.given.stop_below, self._traces[-1]
        return limit is not None and len(trace) > 0 and bool(np.all(trace[-1] < limit))


def frames(
    stencil: Definition,
    run: Callable[..., Any],
    cells: Any,
    steps: int,
    every: int,
    params: Mapping[str, Any],
    first_step: int,
    sources: list[Source],
    probes: list[Probe],
    reductions: list[Reduce],
    device: DeviceLike,
    settings: dict[str, Any],
) -> Iterator[tuple[int, Any]]:
    given = by_field(stencil, cells, "cells", required=True)
    fed = {name: value for name, value in params.items() if isinstance(value, Reduce)}
    for one in fed.values():
        if one.initial is None and one.every - first_step % one.every > every:
            raise ValueError("a reduction that feeds a parameter must come by the first frame")
    reducing = {
        one: _Reducing(one, settings.get("batch", False)) for one in (*reductions, *fed.values())
    }
    tables = {n: v for n, v in params.items() if n in stencil.params and stencil.params[n].shape}
    timed = {
        name: _timed_param(name, value, first_step, steps)
        for name, value in params.items()
        if name not in fed and name not in tables
    }
    feeds = [_of_the_run(one.values, 0, first_step, steps, "a source") for one in sources]
    traces = [
        np.empty((steps, len(cells_of(one))), stencil.fields[field_named(stencil, one.field)].base)
        for one in probes
    ]

    on_host = not any(is_on_device(field) for field in given.values())
    has_out = settings.get("out") is not None
    resident = on_host and not has_out and "memory_limit" not in settings
    state = {n: asarray(field, device=device) if resident else field for n, field in given.items()}
    for done in range(0, steps, every):
        if not has_out and (resident or done):  # the cells are our own, to be stepped in place
            settings["out"] = {n: state[n] for n in state if n not in stencil.read_only}
        now = slice(done, min(done + every, steps))
        values = {name: value(now) for name, value in timed.items()}
        state = run(
            state,
            now.stop - done,
            values | tables | {name: reducing[one].part for name, one in fed.items()},
            first_step=first_step + done if done else first_step,  # which may be unset
            sources=[
                dataclasses.replace(one, values=feed[now])
                for one, feed in zip(sources, feeds, strict=True)
            ],
            probes=probes,
            reductions=[one.part for one in reducing.values()],
            device=device,
            **settings,
        )
        end = now.stop
        for whole in reducing.values():
            whole.note_part(end := done + (whole.part.steps or 0))
        for probe, trace in zip(probes, traces, strict=True):
            trace[done:end], probe.trace = probe.trace, trace[:end]
        show = np.asarray if resident else (lambda field: field) if has_out else _copy
        frame = {n: given[n] if n in stencil.read_only else show(one) for n, one in state.items()}
        yield first_step + end, frame if isinstance(cells, Mapping) else frame.popitem()[1]
        if any(one.has_converged() for one in reducing.values()):
            return
