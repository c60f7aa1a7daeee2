"""The fields and tapes of an adjoint, as its derivation comes to need them."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._definition import Box, Definition
from .._graph import Cell, DType, Graph
from .reverse import active_nodes
from .transpose import Modes


@dataclass(frozen=True)
class Request:
    """All about a run that its adjoint depends on."""

    wanted: frozenset[str]
    """The fields and parameters whose gradients are wanted."""
    fed: frozenset[str]
    """The fields that have sources whose gradients are."""
    probed: frozenset[str]
    by_step: frozenset[str]
    modes: tuple[Modes, ...]
    """For each field."""
    lengths: tuple[int, ...]
    """The grid's, but none longer than the radius and one."""


class Tape(NamedTuple):
    name: str
    dtype: DType
    rule: int
    margin: int


def active_variables(graphs: list[Graph], request: Request) -> set[str]:
    """Those that are wanted, and the fields that come to depend on any of those."""
    active = set(request.wanted | request.fed)
    while True:
        before = len(active)
        for graph in graphs:
            nodes = active_nodes(graph, active)
            active.update(cell.field for cell, node in graph.assigned.items() if node in nodes)
        if len(active) == before:
            return active


class Variables:
    """A field that changes has its gradient under its own name, as the C library expects."""

    def __init__(self, stencil: Definition, request: Request, active: set[str]) -> None:
        self._stencil = stencil
        self.forward_modes = dict(zip(stencil.fields, request.modes, strict=True))
        self.fields: dict[str, DType] = {}
        self.scratch: set[str] = set()
        self.tapes: list[Tape] = []
        self.modes: dict[str, Modes] = {}
        """Of the fields that are read in other cells."""
        self.kept_faces: set[str] = set()
        """Those of them that have the run's faces, and so its halo values too."""
        self.gradient_of: dict[str, str] = {}
        self._shares: dict[tuple[DType, Modes, tuple[Box, ...]], list[str]] = {}

        for name, dtype in (stencil.fields | stencil.params).items():
            if name not in active:
                continue
            size = int(np.prod(dtype.shape))
            changes = name in stencil.fields and name not in stencil.read_only
            own = self.gradient_of[name] = name if changes else self._new_name("gradient")
            self.fields[own] = np.dtype((dtype.base, size)) if size > 1 else dtype.base
            if name in stencil.scratch or name in request.by_step:
                self.scratch.add(own)
            if name in stencil.read_only:  # for the taps of its probes
                self.modes[own] = self.forward_modes[name]

    def _new_name(self, stem: str) -> str:
        taken = {*self._stencil.fields, *self._stencil.params, *self.fields}
        taken.update(tape.name for tape in self.tapes)
        return next(name for i in itertools.count() if (name := f"{stem}{i}") not in taken)

    def gradient_cell(self, name: str, component: int | None) -> Cell:
        own = self.gradient_of[name]
        return Cell(own, component if self.fields[own].shape else None)

    def add_field_if_none(self) -> None:
        """A stencil needs one that is not scratch."""
        if self.scratch.issuperset(self.fields):
            self.fields[self._new_name("unused")] = np.dtype(np.uint8)

    def keep_faces(self, name: str) -> None:
        self.modes[name] = self.forward_modes[name]
        self.kept_faces.add(name)

    def claim_faces(self, wanted: list[tuple[str, Modes]]) -> bool:
        """Gives fields these modes and halos of 0, unless any of them already has others."""
        modes = dict(self.modes)
        for name, one in wanted:
            if modes.setdefault(name, one) != one or name in self.kept_faces:
                return False
        self.modes = modes
        return True

    def new_tape(self, dtype: DType, rule: int, margin: int) -> str:
        self.tapes.append(Tape(self._new_name("tape"), dtype, rule, margin))
        return self.tapes[-1].name

    def share(self, dtype: DType, modes: Modes, boxes: tuple[Box, ...], used: set[str]) -> str:
        """A field that carries a term to the neighbours, and is not among `used`.

        A region's is never assigned outside its boxes, and so stays 0 there at no cost.
        """
        alike = self._shares.setdefault((dtype, modes, boxes), [])
        if used.issuperset(alike):
            alike.append(name := self._new_name("share"))
            self.fields[name], self.modes[name] = dtype, modes
            if not boxes:
                self.scratch.add(name)
        return next(name for name in alike if name not in used)
