"""Tables in files."""

import math
import os
from collections.abc import Iterable, Sequence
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
from .._convert import convert, to_numpy
from .._device import Device, DeviceLike, choose, named
from .._kernel import Launch
from .._native import check, create, ffi, integer, lib, options
from .._view import Shape, ShapeLike, as_dtype, c_dtype, exactly, is_native
from ._layout import Header, check_headers, find_shards
from ._served import Served, absolute


def _bounding_floats(keys: NDArray[Any], round_up: bool) -> NDArray[np.float64]:
    """No float lies between an integer and these, so a search for them ends at the same place."""
    floats = np.array(exactly(keys, np.dtype(np.float64), "keys"))
    large = np.abs(floats) >= 2**53
    exact, near = keys[large].astype(object), floats[large]
    is_past = exact > near.astype(object) if round_up else exact < near.astype(object)
    floats[large] = np.where(is_past, np.nextafter(near, np.inf if round_up else -np.inf), near)
    return floats


def _padding(fill: Any, dtype: np.dtype[Any], row: Shape) -> NDArray[Any]:
    """One element or one row, in the file's byte order but labelled as native."""
    is_number = dtype.kind in "biuf" or dtype.isbuiltin == 2  # as ml_dtypes' types are
    values = exactly(fill, dtype, "fill") if is_number else np.array(fill, dtype)
    try:
        spread = np.broadcast_to(values, row) if values.ndim else values
    except ValueError:
        raise ValueError(f"fill has shape {values.shape}, and a row has {row}") from None
    return np.ascontiguousarray(spread).view(dtype.newbyteorder("="))


class _OutOfRange(IndexError, ValueError):
    """What indexing raises in Python, and what `take` does."""


class FileArray(Served):
    """A read-only table in a `.npy`, safetensors or raw file, which kernels look rows up in.

    A list of files is one table, of their rows in turn. `key` names a tensor in safetensors. A raw
    file has int64 unless `dtype` says otherwise. `cache_bytes` of device memory keep rows that have
    been read. A kernel takes it as a `hiplet::FileArray<T>`. It pickles by path.
    """

    _parameter_kind = lib.HIPLET_PARAMETER_FILE_ARRAY
    _kind = "file_array"

    def __init__(
        self,
        path: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
        dtype: DTypeLike | None = None,
        shape: ShapeLike | Sequence[Shape] | None = None,
        offset: int | Sequence[int] = 0,
        cache_bytes: int = 0,
        *,
        key: str | None = None,
        timeout: float = 60.0,
        device: DeviceLike = None,
    ) -> None:
        super().__init__(device)
        if isinstance(path, set | frozenset):
            raise TypeError("shards must come in order, which a set has not")
        paths = [absolute(one) for one in ([path] if isinstance(path, str | os.PathLike) else path)]
        self.cache_bytes = integer(cache_bytes, "cache_bytes")
        self.timeout = timeout
        self._shards = find_shards(
            paths, None if dtype is None else as_dtype(dtype), shape, offset, key
        )
        self.path, self.dtype, first_shape, self.offset, _ = self._shards[0]
        self._headers = {one.path: one.header for one in self._shards if one.header}
        self._key, self._checked_changes = key, 0
        self.paths = tuple(paths)
        self.shape = (sum(shard.shape[0] for shard in self._shards), *first_shape[1:])
        self._on(self.device or named("cpu"))

    def _check_changed_headers(self) -> None:
        """After a call has begun, since that is when the library notices a change."""
        changes = sum(map(lib.hiplet_file_array_changes, self._opened.values()))
        if changes != self._checked_changes:
            check_headers(self._headers, self._key)
            self._checked_changes = changes

    def _open(self, device: Device) -> Any:
        if self._opened:
            check_headers(self._headers, self._key)
        layout = (
            0,
            self.shape[0],
            math.prod(self.shape[1:]),
            c_dtype(self.dtype),
            not is_native(self.dtype),
        )
        settings = options("fs", cache_bytes=self.cache_bytes, timeout=self.timeout)
        names = [ffi.new("char[]", os.fsencode(path)) for path in self.paths]
        arguments = (
            device._context,
            [
                (name, one.offset, one.shape[0])
                for name, one in zip(names, self._shards, strict=True)
            ],
            len(names),
            ffi.new("hiplet_table_layout *", layout),
            settings,
        )
        return create(self._kind, lib.hiplet_file_array_open_shards, *arguments)

    def __len__(self) -> int:
        return self.shape[0]

    def __reduce__(self) -> tuple[Any, ...]:
        paths, _, shapes, offsets, _ = zip(*self._shards, strict=True)
        layout = paths, self.dtype, shapes, offsets, self.cache_bytes
        return _unpickle, (layout, self.timeout, self.device, self._headers, self._key)

    def __repr__(self) -> str:
        more = f" and {len(self.paths) - 1} more" if len(self.paths) > 1 else ""
        return f"<hiplet.fs.FileArray {self.shape} {self.dtype} in {self.path}{more}>"

    def __getitem__(self, key: Any) -> Any:
        """A copy of rows, by integers, a slice or a mask on the host."""
        if isinstance(key, tuple) or key is None:
            raise IndexError("a FileArray is indexed by rows alone: index the result for the rest")
        if key is Ellipsis or isinstance(key, slice):
            rows = range(len(self))[slice(None) if key is Ellipsis else key]
            return self.take(np.arange(rows.start, rows.stop, rows.step))
        if not is_on_device(key):
            key = to_numpy(key, "indices")
            if key.dtype == bool:
                if key.shape != self.shape[:1]:
                    raise IndexError(f"a mask of shape {key.shape} doesn't fit {len(self)} rows")
                key = np.flatnonzero(key)
            for extreme in (key.min(), key.max()) if key.size and key.dtype.kind in "iu" else ():
                if not -len(self) <= int(extreme) < len(self):
                    raise _OutOfRange(
                        f"index {extreme} is out of range for the {len(self)} rows of {self.path}"
                    )
        elif operand(key, self.device).dtype == bool:
            return self[operand(key, self.device).numpy()]
        return self.take(key)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a FileArray reaches NumPy only by a copy")
        return np.asarray(self.take(np.arange(len(self)), device="cpu"), dtype)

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
            try:
                check(function(self._on(home), given.view, *more, view))
            finally:  # another dtype would be the cause of any other error
                self._check_changed_headers()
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

    def take(
        self, indices: Any, *, fill: Any = None, out: Any = None, device: DeviceLike = None
    ) -> Any:
        """The rows at `indices`, in native byte order. Negative ones count from the end.

        With `fill`, a value or a row, negative indices are padding and give that instead.
        """
        given, native = (
            self._input(indices, np.int64, "indices", device),
            self.dtype.newbyteorder("="),
        )
        row = self.shape[1:]
        padding = None if fill is None else operand(_padding(fill, self.dtype, row))
        more = (padding.view if padding else ffi.NULL,)
        rows = self._look_up(
            lib.hiplet_file_array_take_padded, given, more, row, native, out, device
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
        try:
            return self._serve(launch)
        finally:
            self._check_changed_headers()


def _unpickle(
    layout: tuple[Any, ...],
    timeout: float,
    device: Device | None,
    headers: dict[str, Header] | None = None,
    key: str | None = None,
) -> FileArray:
    """A pickle of release 0.1 has no headers."""
    check_headers(headers := headers or {}, key)
    array = FileArray(*layout, timeout=timeout, device=device)
    array._headers, array._key = headers, key
    return array
