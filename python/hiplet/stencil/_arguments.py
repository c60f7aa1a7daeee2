"""Arguments that name a stencil's fields and boundaries, for a run on one device or on many."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from ._points import Probe, Source

Boundary = str | Sequence[str | tuple[str, str]]

_MODES = ("constant", "nearest", "wrap", "reflect", "mirror")


class HasFields(Protocol):
    fields: dict[str, Any]
    read_only: frozenset[str]


def boundary_modes(boundary: Boundary, ndim: int) -> list[list[int]]:
    """The C library's numbers for the modes at the low and high face of each axis."""
    axes = [boundary] * ndim if isinstance(boundary, str) else list(boundary)
    pairs = [(axis, axis) if isinstance(axis, str) else axis for axis in axes]
    if len(pairs) != ndim or any(len(pair) != 2 for pair in pairs):
        raise ValueError(f"boundary must be one mode, or a mode or a pair for each of {ndim} axes")
    for mode in (mode for pair in pairs for mode in pair):
        if mode not in _MODES:
            raise ValueError(f"unknown boundary {mode!r}: the modes are {', '.join(_MODES)}")
    return [[_MODES.index(mode) for mode in pair] for pair in pairs[:3]]


def check_names(given: Iterable[str], known: Iterable[str], kind: str, required: bool) -> None:
    for name in given:
        if name not in known:
            raise ValueError(
                f"unknown {kind} {name!r}: the stencil has {', '.join(known) or 'none'}"
            )
    for name in known if required else ():
        if name not in given:
            raise ValueError(f"the {kind} {name!r} is missing")


def by_field(stencil: HasFields, given: Any, name: str, required: bool) -> Mapping[str, Any]:
    """A value that is not a dict belongs to the only field that it could be for."""
    if isinstance(given, Mapping):
        check_names(given, stencil.fields, "field", required)
        return given
    fields = [field for field in stencil.fields if required or field not in stencil.read_only]
    if len(fields) != 1:
        raise TypeError(f"{name} must be a dict with the fields {', '.join(fields)}")
    return {fields[0]: given}


def field_of(stencil: HasFields, points: Source | Probe) -> str:
    named = None if points.field is None else {points.field: None}
    return next(iter(by_field(stencil, named, "field", required=False)))
