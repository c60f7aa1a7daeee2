"""What a generator's methods share: its state, and the call that fills an array."""

import math
import threading
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _fast
from .._array import Operand, Output, Route, is_on_device, route_to, typed_operand
from .._convert import to_numpy
from .._device import DeviceLike, choose
from .._fork import reset_after_fork
from .._native import address_of, check, ffi, lib
from .._view import Shape, ShapeLike, as_shape, c_dtype, exactly
from ._state import Seed, as_seed

Size = ShapeLike | None

REAL, WHOLE = np.dtype(np.float64), np.dtype(np.int64)


def whole(value: Any, name: str) -> Any:
    """Floats that are whole, such as 1e6, count as integers, as they do in NumPy."""
    if type(value) is int or is_on_device(value):
        return value
    given = to_numpy(value, name)
    if given.dtype.kind != "f":
        return given
    if (fractions := given[~np.isfinite(given) | (given != np.floor(given))]).size:
        raise TypeError(f"{name} must be an integer, not {fractions[0]}")
    if not given.ndim:
        return int(given)
    fits = np.abs(given).max(initial=0) < 2.0**63
    return given.astype(np.int64) if fits else np.vectorize(int, [object])(given)


def broadcast(values: Operand, shape: Shape, name: str) -> Any:
    missing = len(shape) - len(values.shape)
    if missing < 0 or any(
        n not in (1, m) for n, m in zip(values.shape, shape[missing:], strict=True)
    ):
        raise ValueError(f"{name}, of shape {values.shape}, can't be broadcast to {shape}")
    view = ffi.new("hiplet_view *", values.view[0])
    own = [stride if n > 1 else 0 for n, stride in zip(values.shape, view.strides, strict=False)]
    view.ndim, view.shape, view.strides = len(shape), shape, [0] * missing + own
    return view


class Source:
    def __init__(self, seed: Seed = None, *, device: DeviceLike = None) -> None:
        self._state = ffi.new("hiplet_generator *", lib.hiplet_generator_from_seed(as_seed(seed)))
        self._generator_address = address_of(self._state)
        self._device = device and choose(device)
        self._shortcut: tuple[DeviceLike, Route] | None = None  # the last fill's `device`
        self._lock: Any = threading.Lock()
        reset_after_fork(self)

    def _after_fork(self) -> None:
        self._lock = threading.Lock()

    def _fill(
        self,
        distribution: int,
        size: Size,
        dtype: DTypeLike | None,
        out: Any,
        device: DeviceLike,
        **parameters: tuple[Any, np.dtype[Any]],
    ) -> Any:
        device, shortcut = device or self._device, self._shortcut
        if size is None and out is not None and shortcut is not None and shortcut[0] == device:
            wanted = None if dtype is None else c_dtype(np.dtype(dtype))
            with self._lock:
                status = _fast.fill(
                    shortcut[1], self._generator_address, distribution, parameters, wanted, out
                )
            if status is not None:
                check(status)
                return out

        target = Output(out, device)
        packed = ffi.new("hiplet_random_parameter[3]")
        arrays = {}
        for slot, (name, (value, kind)) in zip(packed, parameters.items(), strict=False):
            if type(value) is float and kind is REAL:
                slot.real = value
            elif is_on_device(value) or (value := to_numpy(value, name)).ndim:
                arrays[name] = slot, typed_operand(value, kind, name, device)
            elif kind is REAL:
                slot.real = float(exactly(value, kind, name))
            else:
                slot.integer = int(exactly(value, kind, name).astype(np.int64))
        inputs = [values for _, values in arrays.values()]

        if size is not None:
            shape = as_shape(size, "size")
        else:
            shape = (
                target.given.shape
                if target.given
                else np.broadcast_shapes(*(x.shape for x in inputs))
            )
        if dtype is None:
            dtype = target.given.dtype if target.given else REAL
        dtype = np.dtype(dtype).newbyteorder("=")
        home = choose(device, target, *inputs, host_bytes=8 * math.prod(shape))
        view = target.view(shape, dtype, home, *inputs)
        views = [broadcast(values, shape, name) for name, (_, values) in arrays.items()]
        for (slot, _), spread in zip(arrays.values(), views, strict=True):
            slot.array = spread
        with self._lock:
            check(lib.hiplet_random_fill(home._context, self._state, distribution, packed, view))
        if out is not None and (
            shortcut is None or (shortcut[0], shortcut[1].device) != (device, home)
        ):
            self._shortcut = device, route_to(home, device)
        return target.result_or_scalar() if size is None and out is None else target.result()
