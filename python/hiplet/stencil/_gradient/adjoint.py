"""A stencil's adjoint for one kind of run, and the stencil again with the tapes that it needs."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..._device import Device
from ..._native import encode, ffi
from ..._view import c_dtype
from .._definition import Box, Definition, Region
from .._graph import Cell, DType, Graph, thawed
from .sub_step import SubStep
from .variables import Request, Tape, Variables, active_variables

SubSteps = list[tuple[Graph, tuple[Box, ...]]]


class _Derived(Definition):
    def __init__(
        self,
        original: Definition,
        sub_steps: SubSteps,
        fields: Mapping[str, DType],
        scratch: Iterable[str],
        tapes: Iterable[Tape] = (),
        forward: Definition | None = None,
    ) -> None:
        self._tapes, self._forward = list(tapes), forward
        rules: list[Any] = [
            Region(graph, *(tuple(slice(*axis) for axis in box) for box in boxes))  # type: ignore[arg-type]
            if boxes
            else graph
            for graph, boxes in sub_steps
        ]
        super().__init__(rules, fields, original.params, fma=original.fma, scratch=scratch)

    def _add_options(self, options: Any, device: Device) -> object:
        if self._forward:
            options.forward, options.param_count = self._forward._on(device), 0
        names = [ffi.new("char[]", encode(tape.name, "a name")) for tape in self._tapes]
        pairs = zip(names, self._tapes, strict=True)
        tapes = ffi.new(
            "hiplet_tape[]", [(n, c_dtype(t.dtype), t.rule, t.margin) for n, t in pairs]
        )
        options.tapes, options.tape_count = tapes, len(tapes)
        return names, tapes


def _placeholder(variables: Variables, sub_steps: SubSteps, request: Request) -> Graph:
    """Assigns to itself what has points or a reduction, but would otherwise never be assigned."""
    graph, centre = Graph(), (0,) * len(request.lengths)
    assigned = {cell for one, _ in sub_steps for cell in one.assigned}
    for name in sorted((request.probed | request.by_step) & variables.gradient_of.keys()):
        dtype = variables.fields[variables.gradient_of[name]]
        for q in range(dtype.shape[0] if dtype.shape else 1):
            if (cell := variables.gradient_cell(name, q)) not in assigned:
                graph.assigned[cell] = graph.add(
                    "read", dtype.base, detail=cell._replace(offset=centre)
                )
    return graph


class Adjoint:
    def __init__(self, stencil: Definition, request: Request) -> None:
        graphs = [thawed(one) for one in stencil._traced_rules()]
        self.variables = variables = Variables(stencil, request, active_variables(graphs, request))
        for cell in (cell for graph in graphs for cell in graph.reads()):
            if cell.field in stencil.read_only and any(cell.offset):
                variables.keep_faces(cell.field)

        backward: SubSteps = []
        nonzero: set[Cell] = set()
        for number, graph in reversed(list(enumerate(graphs))):
            for one in SubStep(stencil, request, variables, graph, number).adjoint(nonzero):
                nonzero.update(one[0].assigned)
                backward += [one] if one[0].assigned else []
        last = _placeholder(variables, backward, request)
        backward += [(last, ())] if last.assigned or not backward else []
        variables.add_field_if_none()

        forward = [(graph, stencil._boxes_of(i)) for i, graph in enumerate(graphs)]
        try:
            self.forward = _Derived(
                stencil, forward, stencil.fields, stencil.scratch, variables.tapes
            )
            self.backward = _Derived(
                stencil, backward, variables.fields, variables.scratch, forward=self.forward
            )
        except ValueError as error:
            names = ", ".join(sorted(variables.gradient_of))
            raise ValueError(
                f"the gradient of {names} needs too large an adjoint, so ask for less with `wrt`: "
                f"{error}"
            ) from None
