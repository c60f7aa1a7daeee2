"""Tables in files."""

import math
import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._array import (
    Operand,
    Output,
    asarray,
    copy_operand,
    deliver,
    is_on_device,
    operand,
    typed_operand,
)
from .._convert import convert
from .._device import Device, DeviceLike, choose, named
from .._kernel import Launch
from .._native import check, create, ffi, integer, lib, options
from .._view import Shape, ShapeLike, c_dtype, exactly, is_native
from ._layout import raw_shape, stored_layout
from ._served import Served, absolute


def _bounding_floats(keys: NDArray[Any], round_up: bool) -> NDArray[np.float64]:
    """No float lies between an integer and these, so a search for them ends at the same place."""
    floats = np.array(exactly(keys, np.dtype(np.float64), "keys"))
    large = np.abs(floats) >= 2**53
    exact, near = keys[large].astype(object), floats[large]
    is_past = exact > near.astype(object) if round_up else exact < near.astype(object)
    floats[large] = np.where(is_past, np.nextafter(near, np.inf if round_up else -np.inf), near)
    return floats


class FileArray(Served):
    """A read-only table in a `.npy` or raw file, which kernels look rows up in.

    A raw file has int64 unless `dtype` says otherwise. `cache_bytes` of device memory keep rows
    that have been read. A kernel takes it as a `hiplet::FileArray<T>`. It pickles by path.
    """

    _parameter_kind = lib.HIPLET_PARAMETER_FILE_ARRAY
    _kind = "file_array"

    def __init__(
        self,
        path: str | os.PathLike[str],
        dtype: DTypeLike | None = None,
        shape: ShapeLike | None = None,
        offset: int = 0,
        cache_bytes: int = 0,
        *,
        timeout: float = 60.0,
        device: DeviceLike = None,
    ) -> None:
        super().__init__(device)
        self.path = absolute(path)
        self.offset = integer(offset, "offset")
        self.cache_bytes = integer(cache_bytes, "cache_bytes")
        self.timeout = timeout
        self.dtype = np.dtype(np.int64 if dtype is None else dtype)
        if layout := stored_layout(self.path, self.offset):
            if (dtype is not None and self.dtype != layout[0]) or (
                shape is not None and raw_shape(self.path, layout[0], shape, layout[2]) != layout[1]
            ):
                raise ValueError(f"{path} says that it holds {layout[0]} of shape {layout[1]}")
            self.dtype, self.shape, self.offset = layout
        else:
            self.shape = raw_shape(self.path, self.dtype, shape, self.offset)
        if not self.shape:
            raise ValueError(f"{path} holds a single value, not rows")
        self.dtype, self.shape = self.dtype.base, self.shape + self.dtype.shape
        self._on(self.device or named("cpu"))

    def _open(self, device: Device) -> Any:
        layout = (
            self.offset,
            len(self),
            math.prod(self.shape[1:]),
            c_dtype(self.dtype),
            not is_native(self.dtype),
        )
        settings = options("fs", cache_bytes=self.cache_bytes, timeout=self.timeout)
        arguments = (
            device._context,
            os.fsencode(self.path),
            ffi.new("hiplet_table_layout *", layout),
            settings,
        )
        return create(self._kind, lib.hiplet_file_array_open, *arguments)

    def __len__(self) -> int:
        return self.shape[0]

    def __reduce__(self) -> tuple[Any, ...]:
        layout = self.path, self.dtype, self.shape, self.offset, self.cache_bytes
        return _unpickle, (layout, self.timeout, self.device)

    def __repr__(self) -> str:
        return f"<hiplet.fs.FileArray {self.shape} {self.dtype} in {self.path}>"

    def _input(self, values: Any, dtype: DTypeLike, name: str, device: DeviceLike) -> Operand:
        """Narrower numbers on a device are widened by way of the host."""
        given = typed_operand(values, dtype, name, device or self.device)
        if given.dtype == dtype:
            return given
        return operand(
            asarray(typed_operand(given.numpy(), dtype, name).numpy(), device=given.device)
        )

    def _look_up(
        self,
        function: Any,
        given: Operand,
        more: tuple[Any, ...],
        tail: Shape,
        dtype: DTypeLike,
        out: Any,
        device: DeviceLike,
    ) -> Output:
        target = Output(out, device or self.device)
        home = choose(device or self.device, given, target)
        view = target.view(given.shape + tail, dtype, home, given)
        with self._lock:
            check(function(self._on(home), given.view, *more, view))
        return target

    def walk(
        self,
        starts: Any,
        steps: int,
        *,
        paths: bool = False,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        """Follows `i = table[i]` from each start: the end points, or the whole `paths`."""
        given, steps = self._input(starts, np.int64, "starts", device), integer(steps, "steps")
        tail = (integer(steps + 1, "the length of a path"),) if paths else ()
        return self._look_up(
            lib.hiplet_file_array_walk, given, (steps, bool(paths)), tail, np.int64, out, device
        ).result_or_scalar()

    def take(self, indices: Any, *, out: Any = None, device: DeviceLike = None) -> Any:
        """The rows at `indices`, in native byte order. Negative ones count from the end."""
        given, native = (
            self._input(indices, np.int64, "indices", device),
            self.dtype.newbyteorder("="),
        )
        rows = self._look_up(
            lib.hiplet_file_array_take, given, (), self.shape[1:], native, out, device
        )
        if not is_native(self.dtype):
            assert rows.given
            stored = rows.given.numpy().view(self.dtype)
            copy_operand(operand(stored.astype(native)), rows.given)
        return rows.result_or_scalar()

    def searchsorted(
        self, keys: Any, side: str = "left", *, out: Any = None, device: DeviceLike = None
    ) -> Any:
        """`numpy.searchsorted` in a file of ascending numbers. Nulls come last."""
        if side not in ("left", "right"):
            raise ValueError(f'side must be "left" or "right", not {side!r}')
        if self.dtype.kind not in "iuf":
            raise TypeError(f"a file of {self.dtype} can't be searched")
        missing, right, wide = None, side == "right", np.dtype(f"{self.dtype.kind}8")
        if not is_on_device(keys):
            keys, missing, *_ = convert(keys)
            if missing is not None:  # any number will do in their place
                keys = (
                    np.where(missing, 0, keys) if not missing.all() else np.zeros(keys.shape, wide)
                )
            if wide.kind == "f" and keys.dtype.kind in "iuO":
                keys = _bounding_floats(keys, round_up=not right)
        elif wide.kind == "f" and (placed := operand(keys, device)).dtype.kind in "iu":
            keys = asarray(_bounding_floats(placed.numpy(), not right), device=placed.device)
        given = self._input(keys, wide, "keys", device)
        search = lib.hiplet_file_array_search
        if missing is None:
            return self._look_up(
                search, given, (right,), (), np.int64, out, device
            ).result_or_scalar()
        places = self._look_up(search, given, (right,), (), np.int64, None, device).result()
        places[missing] = (
            self.searchsorted(np.nan, side, device=device) if wide.kind == "f" else len(self)
        )
        return deliver(places, out, device or self.device)

    def _as_argument(self, launch: Launch, element: np.dtype[Any]) -> Any:
        row_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        as_records = (
            element.kind == "V" and is_native(self.dtype) and row_bytes % element.itemsize == 0
        )
        if element != self.dtype and not as_records:
            raise TypeError(
                f"the kernel takes a FileArray of {element}, but {self.path} holds {self.dtype.str}"
            )
        return self._serve(launch)


def _unpickle(layout: tuple[Any, ...], timeout: float, device: Device | None) -> FileArray:
    return FileArray(*layout, timeout=timeout, device=device)
