"""Which gradients a caller wants of a run, and the shapes that they are to have."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._arguments import PerBatch, boundary_names, check_names, field_named, for_each_field
from .._call import Call
from .._points import Probe, Source, cells_of
from .variables import Request

Wrt = str | Source | Iterable[str | Source] | None


class WantedSource(NamedTuple):
    cells: Any
    field: str
    interpolate: str | None
    shape: tuple[int, ...]


class Wanted:
    """It keeps nothing that the caller could change before a pull."""

    def __init__(
        self,
        call: Call,
        params: Mapping[str, Any],
        sources: list[Source],
        probes: list[Probe],
        wrt: Wrt,
    ) -> None:
        stencil = call.stencil
        dtypes = {name: stencil.fields[name] for name in call.inputs} | stencil.params
        floats = [name for name, dtype in dtypes.items() if dtype.base.kind == "f"]
        fed = [field_named(stencil, one.field) for one in sources]
        if wrt is None:
            wrt = [
                *floats,
                *(one for one, field in zip(sources, fed, strict=True) if field in floats),
            ]
        given = [wrt] if isinstance(wrt, str | Source) else list(wrt)
        names = [one for one in given if not isinstance(one, Source)]
        check_names(names, dtypes, "field or parameter", required=False)
        if any(isinstance(one, Source) and all(one is not s for s in sources) for one in given):
            raise ValueError("a Source in `wrt` must be one of the run's `sources`")

        self.sources = [
            WantedSource(cells_of(one).copy(), field, one.interpolate, tuple(np.shape(one.values)))
            if any(one is other for other in given)
            else None
            for one, field in zip(sources, fed, strict=True)
        ]
        for name in (*names, *(one.field for one in self.sources if one)):
            if name not in floats:
                raise TypeError(f"{name} is {dtypes[name].base}, and only floats have gradients")
        self.probes = [
            Probe(cells_of(one).copy(), field_named(stencil, one.field), None, one.interpolate)
            for one in probes
        ]
        self.field_shapes = {name: one.shape for name, one in call.inputs.items()}
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.by_step: list[str] = []
        for name in names:
            if name in call.inputs:
                self.shapes[name] = self.field_shapes[name]
                continue
            is_per_batch = isinstance(params[name], PerBatch)
            shape = self.shapes[name] = call.settings.param_shapes[name]
            if not dtypes[name].shape and len(shape) > is_per_batch:
                self.by_step.append(name)

        grid = call.grid_shape()[call.is_batch :]
        boundaries = for_each_field(stencil, call.boundary, "constant").values()
        self.request = Request(
            frozenset(names),
            frozenset(one.field for one in self.sources if one),
            frozenset(one.field for one in self.probes if one.field),
            frozenset(self.by_step),
            tuple(boundary_names(one, len(grid)) for one in boundaries),
            tuple(min(length, stencil.radius + 1) for length in grid),
        )
