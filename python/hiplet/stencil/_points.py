"""Sources and probes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._array import Operand, is_on_device, operand, typed_operand
from .._device import Device
from .._view import exactly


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


def listed(points: Source | Probe | Iterable[Any]) -> list[Any]:
    return [points] if isinstance(points, (Source, Probe)) else list(points)


def cells_of(points: Source | Probe) -> NDArray[Any]:
    cells = operand(points.cells).numpy() if is_on_device(points.cells) else points.cells
    return np.atleast_2d(exactly(cells, np.dtype(np.int64), "cells"))


def values_of(source: Source, dtype: np.dtype[Any], device: Device) -> Operand:
    """With a column for each cell."""
    values = typed_operand(source.values, dtype, "a source's values", device)
    points = len(cells_of(source))
    if values.shape not in ((values.size,), (values.size, 1)) or values.shape[1:] == (points,):
        return values
    return operand(np.broadcast_to(values.numpy().reshape(-1, 1), (values.size, points)))
