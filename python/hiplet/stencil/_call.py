"""A run's cells and settings, as the C library takes them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._array import Operand, Output, operand
from .._device import DeviceLike, choose
from .._indexing import Layout
from .._native import ffi
from ._arguments import Boundary, HasFields, by_field, check_timed_shape, passed_fields
from ._definition import Definition
from ._grid import Grid
from ._settings import Settings


def with_axes(stencil: HasFields, name: str, field: Operand, axes: int, batch: bool) -> Operand:
    """A read-only field with any axes that it lacks, as NumPy would broadcast it.

    A vector's components are its first axis, unless it has all the others.
    """
    vector = len(stencil.fields[name].shape)
    missing = axes + vector - len(field.shape)
    if not missing or len(field.shape) < vector:
        return field
    shape, strides = list(field.shape), list(field.layout.strides)
    for place in [vector] * (missing - batch) + [0] * batch:
        shape.insert(place, 1)
        strides.insert(place, 0)
    return field.laid_out(Layout(tuple(shape), tuple(strides)))


def grid_shape(stencil: Definition, cells: Mapping[str, Any], batch: bool) -> tuple[int, ...]:
    """With the batch's axis, if there is one. A read-only field may be broadcast, so it is last."""
    name = min(cells, key=stencil.read_only.__contains__)
    shape = list(np.shape(cells[name]))
    if stencil.fields[name].shape and len(shape) > batch:
        del shape[batch]
    return tuple(shape)


class Call:
    def __init__(
        self,
        stencil: Definition,
        cells: Any,
        out: Any,
        steps: int,
        boundary: Boundary,
        halo_value: Any,
        device: DeviceLike,
        batch: bool,
    ) -> None:
        self.stencil, self.steps, self.is_batch = stencil, steps, bool(batch)
        self.boundary, self.halo_value = boundary, halo_value
        self._given = given = by_field(stencil, cells, "cells", required=True)
        self._is_dict = given is cells
        wanted = {} if out is None else by_field(stencil, out, "out", required=False)
        inputs = {name: operand(given[name], device, name) for name in passed_fields(stencil)}
        outputs = {}
        for name in inputs:
            if name in wanted:
                outputs[name] = Output(wanted[name], device)
            elif name not in stencil.read_only:
                is_grid = isinstance(given[name], Grid)
                outputs[name] = Output(given[name].make_similar() if is_grid else None, device)
        self.inputs, self._outputs = inputs, outputs
        self.placed = placed = list(inputs.values())
        self.home = home = choose(device, *placed, *outputs.values())

        fields = stencil.fields
        self.axes = axes = max(len(one.shape) - len(fields[n].shape) for n, one in inputs.items())
        self.views = views = ffi.new("hiplet_view[]", 2 * len(fields))
        self.out_views = out_views = views + len(fields)
        for i, name in enumerate(fields):
            if name in outputs:
                field = inputs[name]
                views[i] = field.view[0]
                out_views[i] = outputs[name].view(field.shape, field.dtype, home, *placed)[0]
            elif name in inputs:
                field = with_axes(stencil, name, inputs[name], axes, batch)
                views[i] = field.view[0]
        self.settings = Settings(stencil, max(axes - self.is_batch, 1), boundary, halo_value)
        self.settings.options.batch = self.is_batch

    def grid_shape(self) -> tuple[int, ...]:
        return grid_shape(self.stencil, self.inputs, self.is_batch)

    def check_timed_shapes(self) -> None:
        for number, (name, shape) in enumerate(self.settings.param_shapes.items()):
            is_timed = shape and not self.stencil.params[name].shape
            if is_timed and not self.settings.options.per_batch >> number & 1:
                check_timed_shape(name, shape, self.steps, self.grid_shape(), self.is_batch)

    def results(self) -> Any:
        self.settings.deliver_traces(self.steps)
        outputs = self._outputs
        results = {n: outputs[n].result() if n in outputs else self._given[n] for n in self.inputs}
        return results if self._is_dict else results.popitem()[1]
