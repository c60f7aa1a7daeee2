"""A recorded run, and the gradients that can be pulled back through it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._array import Operand, Output, asarray, typed_operand
from ..._indexing import Layout
from ..._native import check, ffi, lib
from .._arguments import by_field, for_each_field
from .._call import Call, with_axes
from .._points import Probe, Source, cells_of
from .._reduce import Reduce
from .._settings import Plan, Settings
from .adjoint import Adjoint
from .wanted import Wanted


@dataclass(frozen=True)
class Gradient:
    """Each entry has the shape and the dtype of what it is the gradient of.

    `cells` and `params` hold those that were asked for, by name. `sources` has an entry for each of
    the run's sources, which is None unless it was asked for.
    """

    cells: dict[str, Any]
    params: dict[str, Any]
    sources: list[Any]


@dataclass(frozen=True)
class Schedule:
    """How a recorded run fits its `memory_limit`.

    A pull takes at most `bytes` on the device. The tapes hold `taped_steps` at once, and if those
    are not all, the first pull takes `repeated_steps` again from `checkpoints`.
    """

    bytes: int
    taped_steps: int
    checkpoints: int
    repeated_steps: int


class Pull:
    """What `Stencil.vjp` returns. It holds device memory for as long as it exists."""

    def __init__(self, call: Call, wanted: Wanted, adjoint: Adjoint, history: Any) -> None:
        self._stencil, self._home, self._steps = call.stencil, call.home, call.steps
        self._grid, self._is_batch = call.grid_shape(), call.is_batch
        self._wanted, self._adjoint, self._history = wanted, adjoint, history
        self._first_step = call.settings.options.first_step
        self._halo_values = for_each_field(call.stencil, call.halo_value, 0)
        self._place = Output(None)
        self._place.device = call.home if any(one.device for one in call.inputs.values()) else None
        about = ffi.new("hiplet_history_info *")
        check(lib.hiplet_history_describe(history, about, ffi.sizeof(about[0])))
        self.schedule = Schedule(
            about.bytes, about.taped_steps, about.checkpoints, about.repeated_steps
        )

    def __call__(
        self,
        d_cells: Any = None,
        traces: Sequence[Any] | None = None,
        *,
        plan: Plan | str | None = None,
        tune: bool | None = None,
        most_fused: int | None = None,
    ) -> Gradient:
        """The gradients of a loss, given those of the run's results and of its probes' traces.

        `d_cells` is like the results, and `traces` has an entry for each probe. What is None or
        missing counts as zeros. The other arguments are those of `run`, for the adjoint.
        """
        variables, backward = self._adjoint.variables, self._adjoint.backward
        halos = {
            name: self._halo_values[name] for name in variables.kept_faces & {*backward.fields}
        }
        modes = {name: one for name, one in variables.modes.items() if name in backward.fields}
        settings = Settings(backward, len(self._grid) - self._is_batch, modes, halos)
        settings.set_plan(plan, tune, most_fused)
        settings.set_sources([*self._trace_sources(traces)], self._home)
        probes = [
            Probe(one.cells, one.field, interpolate=one.interpolate) if one else None
            for one in self._wanted.sources
        ]
        settings.set_probes([*filter(None, probes)], self._steps, self._home, [self._place])
        sums = {name: Reduce(variables.gradient_of[name], "sum") for name in self._wanted.by_step}
        settings.set_reductions(sums.values(), self._steps, self._members(), self._home, [])

        place = {name: i for i, name in enumerate(backward.fields)}
        views, out_views = (ffi.new("hiplet_view[]", len(place)) for _ in range(2))
        given = self._cell_gradients(d_cells)
        for name, one in given.items():
            views[place[variables.gradient_of[name]]] = one.view[0]
        outputs = {}
        for name, shape in self._wanted.shapes.items():
            if name not in sums:
                outputs[name] = self._output(name, shape)
                out_views[place[variables.gradient_of[name]]] = outputs[name][1].view[0]
        check(lib.hiplet_history_pull(self._history, views, out_views, settings.options))

        settings.deliver_traces(self._steps)
        found = {name: output.result_or_scalar() for name, (output, _) in outputs.items()}
        for name, reduction in sums.items():
            found[name] = self._by_step(name, reduction.trace)
        return Gradient(
            {name: found[name] for name in self._stencil.fields if name in found},
            {name: found[name] for name in self._stencil.params if name in found},
            [
                self._of_source(probe.trace, source.shape) if probe and source else None
                for probe, source in zip(probes, self._wanted.sources, strict=True)
            ],
        )

    def _members(self) -> tuple[int, ...]:
        return self._grid[: self._is_batch]

    def _trace_sources(self, traces: Sequence[Any] | None) -> Iterable[Source]:
        probes, gradient_of = self._wanted.probes, self._adjoint.variables.gradient_of
        if traces is not None and (not isinstance(traces, Sequence) or len(traces) != len(probes)):
            raise ValueError(
                f"traces must be a list with an entry for each of {len(probes)} probes"
            )
        for probe, trace in zip(probes, traces or (), strict=False):
            if trace is None:
                continue
            shape = self._steps, len(cells_of(probe))
            if tuple(np.shape(trace)) != shape:
                raise ValueError(f"a trace has shape {shape}, but its gradient {np.shape(trace)}")
            if probe.field in gradient_of:
                yield Source(probe.cells, trace, gradient_of[probe.field], probe.interpolate)

    def _cell_gradients(self, d_cells: Any) -> dict[str, Operand]:
        given = {} if d_cells is None else by_field(self._stencil, d_cells, "d_cells", False)
        operands = {}
        for name, one in given.items():
            if one is None or name not in self._adjoint.variables.gradient_of:
                continue
            what, shape = f"the gradient of {name}", self._wanted.field_shapes[name]
            found = typed_operand(one, self._stencil.fields[name].base, what, self._home)
            if found.shape != shape:
                hint = ": a trace's goes in traces=[...]" * bool(self._wanted.probes)
                raise ValueError(f"{name} has shape {shape}, but its gradient {found.shape}{hint}")
            operands[name] = with_axes(self._stencil, name, found, len(self._grid), self._is_batch)
        return operands

    def _output(self, name: str, shape: tuple[int, ...]) -> tuple[Output, Operand]:
        """An array of `shape`, and a view of it with a length of 1 along each axis to be summed."""
        stencil, output = self._stencil, Output(None)
        dtype = (stencil.fields | stencil.params)[name]
        output.view(shape, dtype.base, self._home, self._place)
        assert output.given
        if name in stencil.fields:
            return output, with_axes(stencil, name, output.given, len(self._grid), self._is_batch)
        size = output.given.size
        lead = [1 if dtype.shape else size] * self._is_batch + [size] * bool(
            dtype.shape and size > 1
        )
        lengths = (*lead, *[1] * (len(self._grid) - self._is_batch))
        return output, output.given.laid_out(Layout(lengths, (1,) * len(lengths)))

    def _spread(self, rows: Any, length: int) -> Any:
        """A row for each step of the run, among those of values that may go on past it."""
        whole = np.zeros((length, *rows.shape[1:]), rows.dtype)
        first = 0 if length == self._steps else self._first_step
        whole[first : first + self._steps] = rows
        return whole

    def _placed(self, array: Any) -> Any:
        array = np.ascontiguousarray(array)
        return asarray(array, device=self._home) if self._place.device else array

    def _by_step(self, name: str, trace: Any) -> Any:
        shape, rows = self._wanted.shapes[name], trace[::-1]
        if rows.ndim > len(shape):
            rows = rows.sum(axis=1)
        return self._placed(self._spread(rows, shape[-1]).T.astype(self._stencil.params[name]))

    def _of_source(self, trace: Any, shape: tuple[int, ...]) -> Any:
        if tuple(trace.shape) == shape:
            return trace
        rows = np.asarray(trace)
        if shape[1:] != rows.shape[1:]:  # one column served every point
            rows = rows.sum(axis=1, dtype=np.float64).astype(rows.dtype)
        return self._placed(self._spread(rows, shape[0] if shape else 1).reshape(shape))
