"""Arguments that name a stencil's fields and boundaries, for a run on one device or on many."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .._warn import warn

Faces = str | Sequence[str | tuple[str, str]]
Boundary = Faces | Mapping[str, Faces]

_MODES = ("constant", "nearest", "wrap", "reflect", "mirror", "odd")


class HasFields(Protocol):
    fields: dict[str, np.dtype[Any]]
    read_only: frozenset[str]
    scratch: frozenset[str]


@dataclass
class PerBatch:
    """A parameter's value in each grid of a batch: of shape (grids,), or (grids, steps)."""

    values: Any


def boundary_names(boundary: Faces, ndim: int) -> tuple[tuple[str, str], ...]:
    """The modes at the low and high face of each axis."""
    axes = [boundary] * ndim if isinstance(boundary, str) else list(boundary)
    pairs = [(axis, axis) if isinstance(axis, str) else axis for axis in axes]
    if len(pairs) != ndim or any(len(pair) != 2 for pair in pairs):
        raise ValueError(f"boundary must be one mode, or a mode or a pair for each of {ndim} axes")
    for mode in (mode for pair in pairs for mode in pair):
        if mode not in _MODES:
            raise ValueError(f"unknown boundary {mode!r}: the modes are {', '.join(_MODES)}")
    return tuple((low, high) for low, high in pairs)


def boundary_modes(boundary: Faces, ndim: int) -> list[list[int]]:
    """The C library's numbers for those."""
    return [[_MODES.index(mode) for mode in pair] for pair in boundary_names(boundary, ndim)[:3]]


def halo_pairs(halo_value: Any, ndim: int, name: str) -> list[tuple[Any, Any]]:
    """One field's values at the low and high face of each axis."""
    if not isinstance(halo_value, list | tuple) or (len(halo_value) == 1 and ndim > 1):
        return [(halo_value, halo_value)] * ndim
    pairs = [tuple(axis) if isinstance(axis, list | tuple) else (axis, axis) for axis in halo_value]
    if len(pairs) != ndim or any(len(pair) != 2 for pair in pairs):
        raise ValueError(
            f"{name}'s halo_value must be one value, or a value or a pair for each of {ndim} axes"
        )
    return pairs


def for_each_field(stencil: HasFields, given: Any, default: Any) -> dict[str, Any]:
    """From one value for all the fields, or a dict with those of some."""
    if not isinstance(given, Mapping):
        return dict.fromkeys(stencil.fields, given)
    check_names(given, stencil.fields, "field", required=False)
    return {name: given.get(name, default) for name in stencil.fields}


def check_names(given: Iterable[str], known: Iterable[str], kind: str, required: bool) -> None:
    for name in given:
        if name not in known:
            raise ValueError(
                f"unknown {kind} {name!r}: the stencil has {', '.join(known) or 'none'}"
            )
    for name in known if required else ():
        if name not in given:
            raise ValueError(f"the {kind} {name!r} is missing")


def passed_fields(stencil: HasFields) -> list[str]:
    return [name for name in stencil.fields if name not in stencil.scratch]


def by_field(stencil: HasFields, given: Any, name: str, required: bool) -> Mapping[str, Any]:
    """A value that is not a dict belongs to the only field that it could be for."""
    passed = passed_fields(stencil)
    if isinstance(given, Mapping):
        for field in stencil.scratch.intersection(given):
            raise ValueError(f"{field!r} is a scratch field, and so has no {name}")
        check_names(given, passed, "field", required)
        return given
    fields = [field for field in passed if required or field not in stencil.read_only]
    if len(fields) != 1:
        raise TypeError(f"{name} must be a dict with the fields {', '.join(fields)}")
    return {fields[0]: given}


def field_named(stencil: HasFields, name: str | None) -> str:
    """`name`, or without one the only field that changes."""
    if name:
        return next(iter(by_field(stencil, {name: None}, "field", required=False)))
    changing = [field for field in passed_fields(stencil) if field not in stencil.read_only]
    if len(changing) != 1:
        choices = ", ".join(changing or passed_fields(stencil))
        raise TypeError(f"a Source, Probe or Reduce needs field= here: one of {choices}")
    return changing[0]


def check_timed_shape(
    name: str, shape: tuple[int, ...], steps: int, grid: tuple[int, ...], batch: bool
) -> None:
    """A run uses only the first of a parameter's values, so those of cells or grids may pass."""
    advice = "a parameter that differs from cell to cell must be a field"
    if len(shape) > 1 and shape in (grid, grid[batch:]):
        raise ValueError(f"{name} has the grid's shape, {shape}: {advice}")
    if len(shape) == 1 and shape[0] > steps and shape[0] in grid:
        if batch and shape[0] == grid[0]:
            advice = "one for each grid goes in a PerBatch"
        warn(
            f"the {shape[0]} values of {name} are taken as one for each step: {advice}. "
            "Pass first_step=0 if they are for a longer run"
        )


def by_param(known: Iterable[str], given: Any) -> Mapping[str, Any]:
    """A pandas Series goes by its index."""
    if isinstance(given, dict):
        return given
    if hasattr(given, "items"):
        return dict(given.items())
    if given is None or (isinstance(given, list | tuple) and not given):
        return {}
    raise TypeError(
        f"params must be a dict by name, not {type(given).__name__}: "
        f"the stencil has {', '.join(known) or 'none'}"
    )
