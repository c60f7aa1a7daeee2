"""Choosing from arrays, and shuffling them."""

import math
import operator
from collections.abc import MutableSequence
from typing import Any

import numpy as np

from .._array import Operand, Output, asarray, copyto, empty, is_on_device, operand
from .._convert import convert
from .._device import Device, DeviceLike, choose
from .._indexing import Layout
from .._native import check, integer, lib
from .._view import Shape, as_shape
from ..cdf._keys import MOST_KEYS
from ._basic import BasicDistributions
from ._source import WHOLE, Size
from ._weights import Weights, as_weights


def _as_array(x: Any, device: DeviceLike) -> Any:
    """An `hl.Array` or NumPy's, in the same memory where that can be."""
    if is_on_device(x):
        return asarray(x, device=operand(x, device).device)
    return x if isinstance(x, np.ndarray) else convert(x).numpy()


def _axis(axis: int, ndim: int) -> int:
    if not -ndim <= operator.index(axis) < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return axis % ndim


def _needs_numpy(x: Any) -> bool:
    """Whether the library can't move its elements, so that NumPy must, in the library's order."""
    return isinstance(x, np.ndarray) and (
        np.ma.isMaskedArray(x)
        or x.dtype.hasobject
        or x.ndim > lib.HIPLET_MAX_DIMS
        or not 0 < x.itemsize < 2**16
    )


def _with_axes_first(array: Operand, first: int, count: int) -> Operand:
    last = first + count
    shape, strides = (x[first:last] + x[:first] + x[last:] for x in array.layout[:2])
    return array.laid_out(Layout(shape, strides))


def _take(items: Any, indices: Any, axis: int, out: Any, home: Device) -> Any:
    if isinstance(indices, np.ndarray):
        return items.take(indices, axis, out)
    source, places, target = operand(items, home), operand(indices), Output(out, home)
    shape = (*source.shape[:axis], *places.shape, *source.shape[axis + 1 :])
    target.view(shape, source.dtype, choose(home, source, target), places)
    assert target.given
    rows, taken = (
        _with_axes_first(source, axis, 1),
        _with_axes_first(target.given, axis, len(places.shape)),
    )
    check(lib.hiplet_gather(home._context, rows.view, places.view, taken.view))
    return target.result()


def _room_for_indices(shape: Shape, home: Device, *arrays: Any) -> Any:
    """On the device if any of the arrays is."""
    return (
        empty(shape, WHOLE, device=home)
        if any(map(is_on_device, arrays))
        else np.empty(shape, WHOLE)
    )


def _table_of(probabilities: Operand, home: Device) -> Weights:
    table = Weights(probabilities, device=home)
    if abs(table.total - 1) > math.sqrt(np.finfo(probabilities.dtype).eps):
        raise ValueError(f"p must sum to 1, not {table.total}: a Weights(p) may have any sum")
    return table


class Sampling(BasicDistributions):
    def choice(
        self,
        a: Any,
        size: Size = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
        *,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        """Numbers below `a`, or an array's slices along `axis`. `p` may be a `Weights`.

        A sample without replacement is in random order, whatever `shuffle` is.
        """
        device = device or (p.device if isinstance(p, Weights) else self._device)
        items, target = _as_array(a, device), Output(out, device)
        if items.ndim:
            axis = _axis(axis, items.ndim)
            count = items.shape[axis]
        elif items.dtype.kind in "iub":
            count, items, axis = integer(items.item(), "a"), None, 0
        else:
            raise ValueError(f"a must be a sequence or an integer, not {a!r}")

        if size is not None or not target.given:
            shape = () if size is None else as_shape(size, "size")
        else:
            after = 0 if items is None else items.ndim - axis - 1
            shape = target.given.shape[axis : len(target.given.shape) - after]
        if not count and 0 not in shape:
            raise ValueError("a must not be empty or 0, unless no samples are taken")
        given = p if p is None or isinstance(p, Weights) else as_weights(p, "p", device)
        if given is not None and len(p) != count:
            raise ValueError(f"a has {count} items, but p has {len(p)}")

        placed = operand(items, device) if is_on_device(items) else None
        work = math.prod(shape) + (0 if given is None else count)
        home = choose(device, target, placed, given, host_bytes=8 * work)
        table = _table_of(given, home) if isinstance(given, Operand) else given
        if table is not None and table.device.name != home.name:
            raise ValueError(f"p is on {table.device}, but the choice runs on {home}")

        if items is None:
            indices = _room_for_indices(shape, home, p) if out is None else out
        else:
            indices = _room_for_indices(
                shape, home, *(() if _needs_numpy(items) else (items, p, out))
            )
        self._choose(count, shape, replace, table, indices, home)
        if size is None and isinstance(indices, np.ndarray) and out is None:
            return int(indices) if items is None else items.take(int(indices), axis)
        return indices if items is None else _take(items, indices, axis, out, home)

    def _choose(
        self, count: int, shape: Shape, replace: bool, table: Weights | None, out: Any, home: Device
    ) -> None:
        if table is None and replace:
            self.integers(max(count, 1), size=shape, dtype=WHOLE, out=out, device=home)
            return
        target = Output(out, home)
        view = target.view(shape, WHOLE, choose(home if table is None else table.device, target))
        with self._lock:
            if table is None:
                check(lib.hiplet_random_sample(home._context, self._state, count, view))
            else:
                check(lib.hiplet_random_choice(table._table, self._state, bool(replace), view))
        target.result()

    def permutation(
        self, x: Any, axis: int = 0, *, out: Any = None, device: DeviceLike = None
    ) -> Any:
        """0 .. x - 1 in random order, or a copy of an array with its slices in that order."""
        device = device or self._device
        items, target = _as_array(x, device), Output(out, device)
        if items.ndim:
            axis = _axis(axis, items.ndim)
            placed = operand(items, device) if is_on_device(items) else None
            home = choose(device, target, placed, host_bytes=8 * items.shape[axis])
            order = _room_for_indices((items.shape[axis],), home, items, out)
            return _take(
                items, self.permutation(len(order), out=order, device=home), axis, out, home
            )
        count = integer(x, "x", most=MOST_KEYS)
        home = choose(device, target, host_bytes=8 * count)
        view = target.view((count,), WHOLE, home)
        with self._lock:
            check(lib.hiplet_random_permutation(home._context, self._state, view))
        return target.result()

    def _shuffled(
        self, x: Any, axis: int, independently: bool, out: Any, device: DeviceLike
    ) -> Any:
        source, target = operand(x, device), Output(out, device)
        home = choose(device, target, source, host_bytes=source.nbytes)
        axis = _axis(axis, len(source.shape))
        view = target.view(source.shape, source.dtype, home, source)
        with self._lock:
            check(
                lib.hiplet_random_shuffle(
                    home._context, self._state, source.view, axis, independently, view
                )
            )
        return target.result()

    def shuffle(self, x: Any, axis: int = 0, *, device: DeviceLike = None) -> None:
        """Reorders an array's slices along `axis`, or a list's items, in place."""
        device = device or self._device
        if isinstance(x, MutableSequence):
            if axis != 0:
                raise NotImplementedError("only an array can be shuffled along another axis than 0")
            items = list(x)
            for place, source in enumerate(
                self.choice(len(x), len(x), False, device=device).tolist()
            ):
                x[place] = items[source]
        elif not hasattr(x, "__dlpack_device__") or not hasattr(x, "shape") or not len(x.shape):
            raise TypeError(
                f"x must be a list or an array with an axis, not this {type(x).__name__}"
            )
        elif isinstance(x, np.ndarray) and not x.flags.writeable:
            raise ValueError("x is read-only")
        elif _needs_numpy(x):
            x[...] = self.choice(x, x.shape[_axis(axis, x.ndim)], False, axis=axis, device=device)
        else:
            self._shuffled(x, axis, False, x, device)

    def permuted(
        self, x: Any, axis: int | None = None, out: Any = None, *, device: DeviceLike = None
    ) -> Any:
        """A copy with each line along `axis` in its own random order; by default, all of it."""
        device = device or self._device
        items = _as_array(x, device)
        if out is not None and tuple(getattr(out, "shape", items.shape)) != items.shape:
            raise ValueError(f"out must have shape {items.shape}, not {tuple(out.shape)}")
        if out is not None and not hasattr(out, "__dlpack_device__"):
            raise TypeError(f"out must be an array, not {type(out).__name__}")
        if _needs_numpy(items):
            axis = None if axis is None else _axis(axis, items.ndim)
            lines = (
                (-1,)
                if axis is None
                else (
                    math.prod(items.shape[:axis]),
                    items.shape[axis],
                    math.prod(items.shape[axis + 1 :]),
                )
            )
            places = self._shuffled(
                np.arange(items.size).reshape(lines), len(lines) // 2, True, None, device
            )
            result = items.take(places).reshape(items.shape)
        elif axis is None:
            result = self._shuffled(items.reshape(-1), 0, True, None, device).reshape(items.shape)
        elif is_on_device(out) or out is None or out.dtype == items.dtype:
            return self._shuffled(items, axis, True, out, device)
        else:
            result = self._shuffled(items, axis, True, None, device)
        if out is None:
            return result
        if isinstance(out, np.ndarray) and isinstance(result, np.ndarray):
            np.copyto(out, result, "safe")
        else:
            copyto(out, result)
        return out
