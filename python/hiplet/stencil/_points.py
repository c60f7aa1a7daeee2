"""Sources and probes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._array import Operand, is_on_device, operand, typed_operand
from .._device import Device
from .._indexing import Layout
from .._view import exactly

_INTERPOLATIONS = (None, "linear", "sinc")
Item = TypeVar("Item")


@dataclass
class Source:
    """Adds `values[step, point]` to each of `cells` after each step.

    `cells` has a row of indices into the field for each point, which with `interpolate`, "linear"
    or "sinc", may lie between cells. One column of values serves every point. The values are
    either the run's own, or begin at step 0 and go on past its end.
    """

    cells: Any
    values: Any
    field: str | None = None
    interpolate: str | None = None


@dataclass
class Probe:
    """Records `cells` after each step. A run leaves `trace`, of shape (steps, points)."""

    cells: Any
    field: str | None = None
    trace: Any = None
    interpolate: str | None = None


_HINTS: dict[type, str] = {Source: ": pass Source(cells, values)", Probe: ": pass Probe(cells)"}


def listed(items: Item | Iterable[Item] | None, kind: type[Item]) -> list[Item]:
    name = kind.__name__
    hint = _HINTS.get(kind, "")
    if getattr(items, "dtype", object) != object:  # noqa: E721
        raise TypeError(f"expected a {name} or a list of them, not an array{hint}")
    found = [] if items is None else list(items) if isinstance(items, Iterable) else [items]
    for one in found:
        if not isinstance(one, kind):
            given = "a list of " * isinstance(items, list) + type(one).__name__
            raise TypeError(f"expected a {name} or a list of them, not {given}{hint}")
    return found


def interpolation_of(points: Source | Probe) -> int:
    if points.interpolate not in _INTERPOLATIONS:
        raise ValueError(f"interpolate must be 'linear' or 'sinc', not {points.interpolate!r}")
    return _INTERPOLATIONS.index(points.interpolate)


def cells_of(points: Source | Probe) -> NDArray[Any]:
    cells = operand(points.cells).numpy() if is_on_device(points.cells) else points.cells
    dtype = np.dtype(np.float64 if interpolation_of(points) else np.int64)
    try:
        return np.atleast_2d(exactly(cells, dtype, "cells"))
    except TypeError as error:
        if "floating-point" in str(error):
            raise TypeError(f"{error}: between cells, pass interpolate='linear'") from None
        raise


def values_of(source: Source, dtype: np.dtype[Any], device: Device) -> Operand:
    """With a column for each point."""
    values = typed_operand(source.values, dtype, "a source's values", device)
    points = len(cells_of(source))
    if values.shape not in ((values.size,), (values.size, 1)) or values.shape[1:] == (points,):
        return values
    return values.laid_out(Layout((values.size, points), (values.view.strides[0], 0)))
