"""Searching sorted keys."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._array import Operand, Output, deliver, is_on_device, operand
from .._convert import Converted
from .._device import DeviceLike, choose
from .._native import check, create, ffi, lib
from .._view import retyped
from ._keys import as_column, as_numbers, check_flat
from ._take import take_operands
from ._times import bounding_ticks, check_zones, with_even_ticks, zoning_of


def _ticks(times: NDArray[Any]) -> Operand:
    """Counting down one tick takes NaT, the least int64, round to the end where it sorts."""
    return operand(np.subtract(times.view(np.int64), 1))


class _SortedKeys:
    """Ascending keys of any kind, as numbers that the C library can search."""

    def __init__(self, given: Any, sorter: Any = None, *, device: DeviceLike = None) -> None:
        keys = as_column(given, device)
        if sorter is not None:
            keys = _in_order(keys, sorter, device)
        self._categories: dict[Any, int] | None = None
        self._nulls = 0
        if isinstance(keys, Converted):
            self.dtype, keys = keys.values.dtype, self._known_keys(keys)
        else:
            self.dtype = keys.dtype
        check_flat(keys.shape)
        self.device = choose(device, keys, host_bytes=keys.nbytes)
        self._time_dtype: np.dtype[Any] | None = None
        self._zoning = zoning_of(given) if self.dtype.kind == "M" else set()
        if keys.dtype.kind in "mM":
            times = with_even_ticks(keys.numpy())
            self._time_dtype, self._known_times = times.dtype, times.size - np.isnat(times).sum()
            keys = _ticks(times)
        self._keys = as_numbers(keys)

    def _known_keys(self, column: Converted) -> Operand:
        """Those before the nulls, or for ordered categories their codes."""
        check_flat(column.values.shape)
        if column.categories is not None:
            self._categories = {value: code for code, value in enumerate(column.categories)}
        if column.codes is None and column.values.dtype.kind in "fmM":
            return operand(column.numpy())
        keys = column.values if column.codes is None else column.codes
        if column.missing is not None:
            self._nulls = int(column.missing.sum())
            if not column.missing[-self._nulls :].all():
                first = column.missing.argmax()
                raise ValueError(
                    f"the keys are not sorted: nulls come last, but key {first} is one"
                )
        return operand(keys[: len(keys) - self._nulls], name="keys")

    def __len__(self) -> int:
        return self._keys.size + self._nulls

    def searchsorted(
        self, queries: Any, side: str = "left", *, out: Any = None, device: DeviceLike = None
    ) -> Any:
        """`numpy.searchsorted`, but exact between any two types of number or units of time.

        Nulls, in the keys or the queries, come last.
        """
        if side not in ("left", "right"):
            raise ValueError(f'side must be "left" or "right", not {side!r}')
        if device is not None and choose(device).name != self.device.name:
            raise ValueError(f"this index is on {self.device}, not {device}")
        if self._zoning:
            check_zones(self._zoning, queries)
        if type(queries) is int and not -(2**63) <= queries < 2**64:
            # No key lies between such an integer and the nearest float.
            near = float(max(-sys.float_info.max, min(queries, sys.float_info.max)))
            side = side if queries == near else "right" if queries > near else "left"
            queries = near
        asked, right = as_column(queries, self.device, "queries"), side == "right"
        if isinstance(asked, Converted):
            return deliver(self._search_on_host(asked, right), out, self.device)
        is_plain = self._categories is None and not self._nulls and self._time_dtype is None
        if is_plain and asked.dtype.kind not in "mM":
            return self._search(as_numbers(asked), right, out)
        places = self._search_on_host(Converted(asked.numpy()), right)
        return deliver(places, out, self.device, asked)

    def _search(self, numbers: Operand, right: bool, out: Any = None) -> Any:
        target = Output(out, self.device)
        view = target.view(numbers.shape, np.int64, self.device, numbers)
        self._find(numbers.view, right, view)
        return target.result_or_scalar()

    def _find(self, queries: Any, right: bool, out: Any) -> None:
        check(lib.hiplet_searchsorted(self.device._context, self._keys.view, queries, right, out))

    def _search_on_host(self, queries: Converted, right: bool) -> NDArray[np.int64]:
        """For what has no number that the C library could search for."""
        values = queries.values
        missing = np.zeros(values.shape, bool) if queries.missing is None else queries.missing
        if values.dtype.kind in "fmM":
            missing = missing | np.isnan(values)
        places = np.full(values.shape, len(self) if right else self._first_null(), np.int64)
        if not missing.all():
            places[~missing] = self._search_known(values[~missing], right)
        return places

    def _first_null(self) -> int:
        if self._time_dtype is not None:
            return int(self._known_times)
        is_float = self._keys.dtype.kind == "f"
        return int(self._search(operand(np.nan), False)) if is_float else self._keys.size

    def _search_known(self, values: NDArray[Any], right: bool) -> Any:
        if self._categories is not None:
            try:
                values = np.array([self._categories[value] for value in values])
            except KeyError as error:
                raise ValueError(f"{error.args[0]} is not one of the keys' categories") from None
        elif "mM".find(values.dtype.kind) != "mM".find(self.dtype.kind):
            raise TypeError(f"keys of {self.dtype} can't be searched for {values.dtype}")
        if self._time_dtype is None:
            return self._search(as_numbers(operand(values, name="queries")), right)
        bounds, early, late = bounding_ticks(values, self._time_dtype, round_up=not right)
        return np.select([early, late], [0, self._known_times], self._search(_ticks(bounds), right))


class Index(_SortedKeys):
    """A learned index over ascending keys, which it may borrow: don't change them afterwards.

    `window` is the most keys that a search has to look among, and `nbytes` the memory taken
    beyond the keys.
    """

    def __init__(self, sorted_keys: Any, *, device: DeviceLike = None) -> None:
        super().__init__(sorted_keys, device=device)
        self._index = create(
            "index", lib.hiplet_index_create, self.device._context, self._keys.view
        )
        info = ffi.new("hiplet_index_info *")
        check(lib.hiplet_index_describe(self._index, info, ffi.sizeof(info[0])))
        self.window: int = info.window
        self.nbytes: int = info.bytes

    def _find(self, queries: Any, right: bool, out: Any) -> None:
        check(lib.hiplet_index_search(self._index, queries, right, out))


def searchsorted(
    a: Any,
    v: Any,
    side: str = "left",
    sorter: Any = None,
    *,
    out: Any = None,
    device: DeviceLike = None,
) -> Any:
    """`numpy.searchsorted`, as exact as `Index.searchsorted`.

    An `a` that is out of order is not refused. To search the same keys many times, use an `Index`.
    """
    if device is None and is_on_device(v) and not is_on_device(a):
        device = operand(v).device
    return _SortedKeys(a, sorter, device=device).searchsorted(v, side, out=out)


def _in_order(source: Operand | Converted, sorter: Any, device: DeviceLike) -> Operand | Converted:
    if isinstance(source, Converted):
        positions = operand(np.arange(source.values.size).reshape(source.values.shape))
        taken = _take_sorted(positions, sorter, device).numpy()
        missing, codes = (
            one if one is None else one[taken] for one in (source.missing, source.codes)
        )
        return Converted(source.values[taken], missing, source.categories, codes)
    return _take_sorted(source, sorter, device)


def _take_sorted(source: Operand, sorter: Any, device: DeviceLike) -> Operand:
    order, shape = operand(sorter, device or source.device, "sorter"), source.shape
    if order.dtype.kind not in "iu" or len(order.shape) != 1:
        raise TypeError(
            f"sorter must be integers in one dimension, not {order.dtype} {order.shape}"
        )
    if order.shape != shape:
        raise ValueError(f"sorter must have the keys' shape, {shape}, not {order.shape}")
    unsigned = np.dtype(f"u{order.dtype.itemsize}")  # so that none counts from the end
    places = Operand(retyped(order.view, unsigned), shape, unsigned, order.device, order)
    try:
        return operand(take_operands(source, places, None, None, "raise", device), device)
    except IndexError:
        raise ValueError(f"sorter is out of range: it must be from 0 to {shape[0] - 1}") from None
