"""Cells that stay on a device between runs."""

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._array import Array, Operand, Output, copyto, operand, typed_operand
from .._device import Device, DeviceLike, choose
from .._native import check, create, ffi, integer, lib
from .._view import Shape, ShapeLike, as_shape, c_dtype, exactly


class Grid(Array):
    """An Array of one to three dimensions, divided into tiles, whose cells the host can index.

    It starts as a copy of `cells`. A run that is given Grids returns Grids.
    """

    __slots__ = ("_grid", "tile")

    def __init__(
        self, cells: Any, tile: ShapeLike | None = None, *, device: DeviceLike = None
    ) -> None:
        source = operand(cells, device)
        self._allocate(source.shape, source.dtype, tile, choose(device, source))
        self.copy_from(cells)

    def _allocate(
        self, shape: Shape, dtype: np.dtype[Any], tile: ShapeLike | None, device: Device
    ) -> None:
        self.tile = tuple(max(n, 1) for n in shape) if tile is None else as_shape(tile, "tile")
        if len(self.tile) != len(shape):
            raise ValueError(f"a grid of shape {shape} can't have tiles of shape {self.tile}")
        arguments = device._context, c_dtype(dtype), len(shape), shape, self.tile
        self._grid = create("grid", lib.hiplet_grid_create, *arguments)
        array = lib.hiplet_grid_array(self._grid)
        super().__init__(
            Operand(lib.hiplet_array_view(array), shape, dtype, device, self._grid), device, array
        )

    def make_similar(self, dtype: DTypeLike | None = None) -> "Grid":
        """A grid of the same device, shape and tiles, with unspecified cells."""
        similar = Grid.__new__(Grid)
        similar._allocate(
            self.shape, self.dtype if dtype is None else np.dtype(dtype), self.tile, self.device
        )
        return similar

    def copy_from(self, cells: Any) -> None:
        copyto(self, cells)

    def copy_to(self, array: Any) -> None:
        copyto(array, self)

    @property
    def tile_range(self) -> Shape:
        """The number of tiles along each axis. The last of them may be short."""
        counts = ffi.new("int64_t[]", self.ndim)
        check(lib.hiplet_grid_tile_range(self._grid, counts))
        return tuple(counts)

    def _tile_index(self, index: ShapeLike) -> Shape:
        numbers = as_shape(index, "a tile's index")
        if len(numbers) != self.ndim:
            raise ValueError(f"tile {numbers} is outside the tile range {self.tile_range}")
        return numbers

    def read_tile(
        self, index: ShapeLike, halo: int = 0, halo_value: Any = 0, *, out: Any = None
    ) -> Any:
        """A tile and `halo` cells on every side, which outside the grid are `halo_value`."""
        numbers, own, target = (
            self._tile_index(index),
            ffi.new("hiplet_view *"),
            Output(out, self.device),
        )
        check(lib.hiplet_grid_tile(self._grid, numbers, own))
        shape = tuple(n + 2 * integer(halo, "halo") for n in own.shape[0 : self.ndim])
        value = ffi.from_buffer(exactly(halo_value, self.dtype, "halo_value").reshape(1))
        check(
            lib.hiplet_grid_read_tile(
                self._grid, numbers, halo, value, target.view(shape, self.dtype, self.device)
            )
        )
        return target.result()

    def write_tile(self, index: ShapeLike, cells: Any) -> None:
        """Replaces a tile's cells, without any halo."""
        source = typed_operand(cells, self.dtype, "cells", self.device)
        check(lib.hiplet_grid_write_tile(self._grid, self._tile_index(index), source.view))

    def _select(self, key: Any) -> Operand:
        keys = key if isinstance(key, tuple) else (key,)
        if len(keys) > self.ndim:
            raise IndexError(f"{len(keys)} indices for a grid of {self.ndim} dimensions")
        view = ffi.new("hiplet_view *", self._operand.view[0])
        shape, strides, offset = [], [], 0
        for axis, length in enumerate(self.shape):
            part = keys[axis] if axis < len(keys) else slice(None)
            if isinstance(part, slice):
                chosen = range(length)[part]
                shape.append(len(chosen))
                strides.append(chosen.step * view.strides[axis])
                offset += max(chosen.start, 0) * view.strides[axis]
            elif -length <= operator.index(part) < length:
                offset += part % length * view.strides[axis]
            else:
                raise IndexError(f"index {part} is outside axis {axis}, of length {length}")
        view.ndim, view.shape, view.strides = len(shape), shape, strides
        view.byte_offset = offset * self.dtype.itemsize
        return Operand(view, tuple(shape), self.dtype, self.device, self)

    def __getitem__(self, key: Any) -> NDArray[Any]:
        """A copy on the host of the cells that integers and slices select."""
        return self._select(key).numpy()[()]

    def __setitem__(self, key: Any, values: Any) -> None:
        target = self._select(key)
        source = operand(np.broadcast_to(exactly(values, self.dtype, "values"), target.shape))
        check(lib.hiplet_copy(self.device._context, source.view, target.view))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.numpy(), self.tile, self.device)

    def __repr__(self) -> str:
        cells = f"{self.shape} {self.dtype} in tiles of {self.tile}"
        return f"<hiplet.stencil.Grid {cells} on {self.device}>"


def _unpickle(cells: NDArray[Any], tile: Shape, device: Device) -> Grid:
    return Grid(cells, tile, device=device)
