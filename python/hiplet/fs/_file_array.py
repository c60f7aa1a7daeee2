"""Tables in files."""

import math
import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._array import Operand, Output, asarray, copyto, is_on_device, operand, typed_operand
from .._device import Device, DeviceLike, choose, named
from .._kernel import Launch
from .._native import check, create, ffi, integer, lib, options
from .._view import Shape, ShapeLike, as_shape, c_dtype
from ._served import Served, absolute

_PACKED = {
    ".npz": b"PK\x03\x04",
    ".zip": b"PK\x03\x04",
    ".gz": b"\x1f\x8b",
    ".bz2": b"BZh",
    ".xz": b"\xfd7zXZ",
    ".zst": b"\x28\xb5\x2f\xfd",
}


def _npy_layout(path: str) -> tuple[np.dtype[Any], Shape, int] | None:
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        start = file.read(6) or b""
    signature = _PACKED.get(os.path.splitext(path)[1].lower())
    if signature and start.startswith(signature):
        raise ValueError(f"{path} is compressed or an archive, so its rows can't be looked up")
    if start != np.lib.format.MAGIC_PREFIX and not path.endswith(".npy"):
        return None
    try:
        mapped = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError, OverflowError) as error:
        raise ValueError(f"{path} is not a whole .npy file: {error}") from None
    if not mapped.flags.c_contiguous:
        raise ValueError(
            f"{path} is in Fortran order, so its rows are scattered: save it in C order"
        )
    return mapped.dtype, mapped.shape, mapped.offset


def _raw_shape(path: str, dtype: np.dtype[Any], shape: ShapeLike | None, offset: int) -> Shape:
    """A first length of -1 is whatever the file holds."""
    lengths = (
        (-1,)
        if shape is None
        else (shape,)
        if isinstance(shape, int | np.integer)
        else tuple(shape)
    )
    if not lengths or lengths[0] != -1:
        return as_shape(lengths)
    row = as_shape(lengths[1:])
    row_bytes, size = max(math.prod(row) * dtype.itemsize, 1), os.path.getsize(path) - offset
    if size < 0:
        raise ValueError(f"{path} has {size + offset} bytes, so there is no offset {offset}")
    if size % row_bytes:
        raise ValueError(
            f"{path} has {size} bytes from offset {offset}, "
            f"which is no whole number of {row_bytes}-byte rows"
        )
    return (size // row_bytes, *row)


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
        if layout := None if offset else _npy_layout(self.path):
            if (dtype is not None and self.dtype != layout[0]) or (
                shape is not None
                and _raw_shape(self.path, layout[0], shape, layout[2]) != layout[1]
            ):
                raise ValueError(f"{path} says that it holds {layout[0]} of shape {layout[1]}")
            self.dtype, self.shape, self.offset = layout
        else:
            self.shape = _raw_shape(self.path, self.dtype, shape, self.offset)
        if not self.shape:
            raise ValueError(f"{path} holds a single value, not rows")
        self._on(self.device or named("cpu"))

    def _open(self, device: Device) -> Any:
        layout = (
            self.offset,
            len(self),
            math.prod(self.shape[1:]),
            c_dtype(self.dtype),
            not self.dtype.isnative,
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
    ) -> Any:
        target = Output(out, device or self.device)
        home = choose(device or self.device, given, target)
        view = target.view(given.shape + tail, dtype, home, given)
        with self._lock:
            check(function(self._on(home), given.view, *more, view))
        return target.result_or_scalar()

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
        )

    def take(self, indices: Any, *, out: Any = None, device: DeviceLike = None) -> Any:
        """The rows at `indices`, in native byte order. Negative ones count from the end."""
        given, native = (
            self._input(indices, np.int64, "indices", device),
            self.dtype.newbyteorder("="),
        )
        rows = self._look_up(
            lib.hiplet_file_array_take, given, (), self.shape[1:], native, out, device
        )
        if self.dtype.isnative:
            return rows
        turned = operand(rows).numpy().astype(native).view(self.dtype).astype(native)
        if not (is_on_device(rows) or isinstance(rows, np.ndarray)):
            return turned[()]
        copyto(rows, turned)
        return rows

    def searchsorted(
        self, keys: Any, side: str = "left", *, out: Any = None, device: DeviceLike = None
    ) -> Any:
        """`numpy.searchsorted` in a file of ascending numbers."""
        if side not in ("left", "right"):
            raise ValueError(f'side must be "left" or "right", not {side!r}')
        if self.dtype.kind not in "iuf":
            raise TypeError(f"a file of {self.dtype} can't be searched")
        given = self._input(keys, f"{self.dtype.kind}8", "keys", device)
        return self._look_up(
            lib.hiplet_file_array_search, given, (side == "right",), (), np.int64, out, device
        )

    def _as_argument(self, launch: Launch, element: np.dtype[Any]) -> Any:
        row_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        as_records = (
            element.kind == "V" and self.dtype.isnative and row_bytes % element.itemsize == 0
        )
        if element != self.dtype and not as_records:
            raise TypeError(
                f"the kernel takes a FileArray of {element}, but {self.path} holds {self.dtype.str}"
            )
        return self._serve(launch)


def _unpickle(layout: tuple[Any, ...], timeout: float, device: Device | None) -> FileArray:
    return FileArray(*layout, timeout=timeout, device=device)
