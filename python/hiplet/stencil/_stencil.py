"""Rules, and runs of them."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._array import Operand, Output, asarray, is_on_device, operand, typed_operand
from .._device import Device, DeviceLike, choose, named
from .._native import check, create, encode, ffi, integer, lib, options, text
from .._view import c_dtype, exactly
from ._grid import Grid

Boundary = str | Sequence[str | tuple[str, str]]

_MODES = ("constant", "nearest", "wrap", "reflect", "mirror")


class PromotionWarning(UserWarning):
    """A literal in a rule makes float32 arithmetic double."""


@dataclass
class Source:
    """Adds `values[step, point]` to each of `cells` after each step.

    `cells` has shape (points, dimensions). One column of values serves every cell.
    """

    cells: Any
    values: Any
    field: str | None = None


@dataclass
class Probe:
    """Records `cells` after each step. A run leaves `trace`, of shape (steps, points)."""

    cells: Any
    field: str | None = None
    trace: Any = None


def _faces(boundary: Boundary, ndim: int) -> list[list[int]]:
    axes = [boundary] * ndim if isinstance(boundary, str) else list(boundary)
    pairs = [(axis, axis) if isinstance(axis, str) else axis for axis in axes]
    if len(pairs) != ndim or any(len(pair) != 2 for pair in pairs):
        raise ValueError(f"boundary must be one mode, or a mode or a pair for each of {ndim} axes")
    for mode in (mode for pair in pairs for mode in pair):
        if mode not in _MODES:
            raise ValueError(f"unknown boundary {mode!r}: the modes are {', '.join(_MODES)}")
    return [[_MODES.index(mode) for mode in pair] for pair in pairs[:3]]


def _check_names(given: Iterable[str], known: Iterable[str], kind: str, required: bool) -> None:
    for name in given:
        if name not in known:
            raise ValueError(
                f"unknown {kind} {name!r}: the stencil has {', '.join(known) or 'none'}"
            )
    for name in known if required else ():
        if name not in given:
            raise ValueError(f"the {kind} {name!r} is missing")


def _listed(points: Any) -> list[Any]:
    return [points] if isinstance(points, Source | Probe) else list(points)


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
        _check_names(self.read_only, self.fields, "field", required=False)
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

    def _by_field(self, given: Any, name: str, required: bool) -> Mapping[str, Any]:
        if not isinstance(given, Mapping):
            changing = [field for field in self.fields if required or field not in self.read_only]
            if len(changing) != 1:
                raise TypeError(f"{name} must be a dict with the fields {', '.join(changing)}")
            given = {changing[0]: given}
        _check_names(given, self.fields, "field", required)
        return given  # type: ignore[no-any-return]

    def _field_of(self, points: Source | Probe) -> str:
        return next(
            iter(
                self._by_field(
                    None if points.field is None else {points.field: None}, "field", False
                )
            )
        )

    def _points(self, sets: list[Any], values: list[Any], keep: list[Any]) -> Any:
        packed = ffi.new("hiplet_points[]", len(sets))
        for slot, points, view in zip(packed, sets, values, strict=True):
            keep.append(operand(_cells(points)))
            slot.field, slot.cells, slot.values = (
                list(self.fields).index(self._field_of(points)),
                keep[-1].view,
                view,
            )
        return packed

    def _injected(self, source: Source, device: DeviceLike) -> Operand:
        values = typed_operand(
            source.values, self.fields[self._field_of(source)], "a source's values", device
        )
        points = len(_cells(source))
        if values.shape not in ((values.size,), (values.size, 1)) or values.shape[1:] == (points,):
            return values
        return operand(np.broadcast_to(values.numpy().reshape(-1, 1), (values.size, points)))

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
        device, steps, params = device or self._device, integer(steps, "steps"), params or {}
        given = self._by_field(cells, "cells", required=True)
        wanted = {} if out is None else self._by_field(out, "out", required=False)
        halos = (
            halo_value
            if isinstance(halo_value, Mapping)
            else dict.fromkeys(self.fields, halo_value)
        )
        _check_names(halos, self.fields, "field", required=False)
        _check_names(params, self.params, "parameter", required=True)

        inputs = {name: operand(given[name], device) for name in self.fields}
        written = [name for name in self.fields if name in wanted or name not in self.read_only]
        similar = {
            n: given[n].make_similar()
            for n in written
            if isinstance(given[n], Grid) and n not in wanted
        }
        outputs = {name: Output(wanted.get(name, similar.get(name)), device) for name in written}
        home = choose(device, *inputs.values(), *outputs.values())
        views = ffi.new("hiplet_view[]", len(self.fields))
        for i, (name, source) in enumerate(inputs.items()):
            if name in outputs:
                views[i] = outputs[name].view(source.shape, source.dtype, home, *inputs.values())[0]

        faces = _faces(boundary, len(next(iter(inputs.values())).shape))
        halo_bytes = [
            ffi.from_buffer(exactly(halos.get(n, 0), t, f"{n}'s halo_value").reshape(1))
            for n, t in self.fields.items()
        ]
        values = [
            typed_operand(params[name], dtype, name, home) for name, dtype in self.params.items()
        ]
        sources, probes = _listed(sources), _listed(probes)
        injected, traces = (
            [self._injected(one, home) for one in sources],
            [Output(None) for _ in probes],
        )
        trace_views = [
            trace.view(
                (steps, len(_cells(probe))),
                self.fields[self._field_of(probe)],
                home,
                *inputs.values(),
            )
            for trace, probe in zip(traces, probes, strict=True)
        ]
        keep: list[Any] = []
        pointers = {
            "halo_values": ffi.new("void *[]", halo_bytes),
            "params": ffi.new("hiplet_view[]", [value.view[0] for value in values]),
            "sources": self._points(sources, [one.view for one in injected], keep),
            "probes": self._points(probes, trace_views, keep),
        }
        settings = options(
            "run",
            boundary=faces,
            first_step=integer(first_step, "first_step"),
            seed=integer(seed, "seed", most=2**64 - 1),
            source_count=len(sources),
            probe_count=len(probes),
            memory_limit=memory_limit and integer(memory_limit, "memory_limit"),
            most_fused=most_fused and integer(most_fused, "most_fused", most=2**31 - 1),
            slab_origin=_slab[0],
            grid_length=_slab[1],
            **pointers,
        )
        sources_views = [source.view[0] for source in inputs.values()]
        check(lib.hiplet_stencil_run(self._on(home), sources_views, views, steps, settings))

        for probe, trace in zip(probes, traces, strict=True):
            probe.trace = trace.result()
        results = {
            name: outputs[name].result() if name in outputs else given[name] for name in self.fields
        }
        return results if isinstance(cells, Mapping) else results.popitem()[1]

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
        sources, probes, given = (
            _listed(sources),
            _listed(probes),
            self._by_field(cells, "cells", required=True),
        )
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
            np.empty((steps, len(_cells(probe))), self.fields[self._field_of(probe)])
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
        settings = options("run", boundary=_faces(boundary, ndim), probe_count=int(points))
        where = ffi.NULL if path is None else os.fsencode(path)
        check(
            lib.hiplet_stencil_compile(
                self._on(named("cpu")), encode(target, "target"), ndim, settings, where
            )
        )


def _cells(points: Source | Probe) -> Any:
    cells = operand(points.cells).numpy() if is_on_device(points.cells) else points.cells
    return np.atleast_2d(exactly(cells, np.dtype(np.int64), "cells"))
