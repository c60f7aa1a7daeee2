from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Boundary = str | Sequence[tuple[str, str]]

_PAD_MODES: dict[str, Any] = {
    "nearest": "edge",
    "wrap": "wrap",
    "reflect": "symmetric",
    "mirror": "reflect",
}


class Neighbours:
    """`Neighbours(u, ...)(-1, 0)` is the array of every cell's neighbour at that offset.

    `boundary` is one mode, or a (low, high) pair for each axis.
    """

    def __init__(
        self, cells: NDArray[Any], radius: int, boundary: Boundary, halo_value: Any = 0
    ) -> None:
        self._shape, self._radius = cells.shape, radius
        faces = [(boundary, boundary)] * cells.ndim if isinstance(boundary, str) else boundary
        for axis, modes in enumerate(faces):
            widths = [(radius, radius) if other == axis else (0, 0) for other in range(cells.ndim)]
            low, high = (
                np.pad(cells, widths, constant_values=halo_value)
                if mode == "constant"
                else np.pad(cells, widths, _PAD_MODES[mode])
                for mode in modes
            )
            cells = np.concatenate(
                [np.split(low, [radius], axis)[0], np.split(high, [radius], axis)[1]], axis
            )
        self._padded = cells

    def __call__(self, *offsets: int) -> NDArray[Any]:
        """Every cell's neighbour at these offsets, one for each axis."""
        starts = [self._radius + offset for offset in offsets]
        return self._padded[
            tuple(slice(at, at + n) for at, n in zip(starts, self._shape, strict=True))
        ]

    def __getitem__(self, offsets: int | tuple[int, ...]) -> NDArray[Any]:
        return self(*np.atleast_1d(offsets)).copy()


def step(
    rule: Callable[[Neighbours], NDArray[Any]],
    cells: NDArray[Any],
    steps: int = 1,
    radius: int = 1,
    boundary: Boundary = "constant",
    halo_value: Any = 0,
) -> NDArray[Any]:
    """Applies a rule for one field, one step at a time."""
    for _ in range(steps):
        cells = rule(Neighbours(cells, radius, boundary, halo_value)).astype(cells.dtype)
    return cells
