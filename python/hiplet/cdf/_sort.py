"""Sorting. The order is NumPy's: NaN and NaT last in both directions, and -0.0 equal to 0.0.

Nulls sort with NaN and NaT, ordered categories in their own order, and text by code point.
"""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._array import Array, Operand, Output, allocate, deliver, operand, typed_operand
from .._convert import Converted
from .._device import DeviceLike, choose
from .._native import check, encode, ffi, integer, lib
from ._keys import (
    along,
    as_column,
    as_numbers,
    as_sortable,
    axis_of,
    check_flat,
    known_keys,
    needs_host,
    numbers_view,
    order_options,
    reshaped,
    sort_options,
)

_INDEX = np.dtype(np.int64)
_KINDS = ("quicksort", "mergesort", "heapsort", "stable")


def _check_kind(kind: Any, stable: Any) -> None:
    """Every sort is as stable as any that they could ask for."""
    if kind is None:
        return
    if stable is not None:
        raise ValueError("kind and stable can't both be given")
    if not isinstance(kind, str) or kind[:1].lower() not in [one[0] for one in _KINDS]:
        raise ValueError(f"kind must be one of {', '.join(_KINDS)}, not {kind!r}")


def _order(keys: Converted, descending: bool, device: DeviceLike) -> Any:
    if keys.values.ndim > 1:
        raise ValueError(
            f"keys with nulls or of mixed types must have one dimension, not shape "
            f"{keys.values.shape}: to sort a table's rows, index it by argsort of a column"
        )
    check_flat(keys.values.shape)
    if not needs_host(keys):
        return argsort(keys.numpy(), descending=descending, device=device)
    known, places, nulls = known_keys(keys)
    return np.append(places[argsort(known, descending=descending, device=device)], nulls)


def _sort_pairs_on_host(
    keys: Operand | Converted,
    values: Operand | Converted,
    descending: bool,
    out: tuple[Any, Any],
    device: DeviceLike,
) -> tuple[Any, Any]:
    """The device finds the order, and the host gathers what only it can hold."""
    columns: list[NDArray[Any]] = [keys.numpy(), values.numpy()]
    if isinstance(keys, Converted):
        order = _order(keys, descending, device)
    else:
        order = argsort(columns[0], descending=descending, device=device or keys.device)
    if columns[1].shape[:1] != order.shape:
        raise ValueError(f"there are {len(order)} keys, but values has shape {columns[1].shape}")
    ordered = [column[order] for column in columns]
    for result, target in zip(ordered, out, strict=True):  # so that neither is written alone
        if target is not None:
            Output(target, device).view(result.shape, operand(result).dtype, choose(device))
    placed = [one if isinstance(one, Operand) else None for one in (keys, values)]
    return deliver(ordered[0], out[0], device, placed[0]), deliver(
        ordered[1], out[1], device, placed[1]
    )


def _column_order(
    keys: Converted, axis: Any, offsets: Any, descending: bool, device: DeviceLike
) -> Any:
    """Of one column with nulls, ordered categories or text."""
    order = _order(keys, descending, device)
    if axis is not None:
        axis_of(axis, 1)
    if offsets is None:
        return order
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return argsort(ranks, offsets=offsets, device=device)


def _sorted_or_order(
    source: Operand,
    axis: Any,
    offsets: Any,
    descending: bool,
    out: Any,
    device: DeviceLike,
    as_order: bool,
) -> Any:
    source, axis = along(source, axis)
    numbers, target = as_numbers(source), Output(out, device)
    bounds = None
    if offsets is None:
        settings = sort_options(source, descending, axis)
    else:
        bounds = typed_operand(offsets, np.int64, "offsets", device or source.device)
        if len(source.shape) != 1 or len(bounds.shape) != 1:
            raise ValueError(
                "keys and offsets must have one dimension, "
                f"not shapes {source.shape} and {bounds.shape}"
            )
        settings = order_options(source, descending)
    home = choose(
        device, source, bounds, target, host_bytes=source.nbytes + 8 * source.size * as_order
    )
    if as_order:
        outputs = ffi.NULL, target.view(source.shape, np.int64, home, source)
    else:
        outputs = (
            numbers_view(target.view(source.shape, source.dtype, home, source), source.dtype),
            ffi.NULL,
        )
    if bounds is None:
        check(lib.hiplet_sort_along(home._context, numbers.view, axis, settings, *outputs))
    else:
        check(
            lib.hiplet_sort_segments(home._context, numbers.view, bounds.view, settings, *outputs)
        )
    return target.result()


def _is_plain(keys: Any, axis: Any, *options: Any) -> bool:
    for option in options:
        if option is not None:
            return False
    if type(keys) is not Array or type(axis) is not int:
        return False
    return keys.dtype.kind in "biuf" and bool(keys.shape)


def _on_its_device(keys: Array, axis: Any, descending: bool, as_order: bool) -> Array:
    """The plainest call, for which the general path would take as long as a small sort."""
    source, home = operand(keys), keys.device
    axis = axis_of(axis, len(source.shape))
    settings = sort_options(source, descending, axis)
    result = allocate(source.shape, _INDEX if as_order else source.dtype, home)
    view = result._operand.view
    outputs = (ffi.NULL, view) if as_order else (view, ffi.NULL)
    check(lib.hiplet_sort_along(home._context, source.view, axis, settings, *outputs))
    return result


def _streamed(
    source: Operand, descending: bool, limit: int, temp_dir: Any, out: Any, device: DeviceLike
) -> Any:
    check_flat(source.shape)
    numbers, target, home = as_numbers(source), Output(out, device), choose(device)
    view = numbers_view(target.view(source.shape, source.dtype, home), source.dtype)
    folder = ffi.NULL if temp_dir is None else encode(os.fsdecode(temp_dir), "temp_dir")
    settings = order_options(source, descending)
    check(lib.hiplet_sort_streamed(home._context, numbers.view, settings, limit, folder, view))
    return target.result()


def sort(
    keys: Any,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
    offsets: Any = None,
    memory_limit: int | None = None,
    temp_dir: str | os.PathLike[str] | None = None,
    out: Any = None,
    device: DeviceLike = None,
) -> Any:
    """The keys in order along `axis`, every bit pattern kept. `out=keys` sorts in place.

    The order is NumPy's, with NaN, NaT and nulls last in both directions. Host keys, which may be
    a column of pandas, Polars or Arrow, give a NumPy array, and keys on a device give an `Array`.
    A whole data frame counts as a 2-D array: to sort its rows, use `argsort` of a column.

    With `offsets`, each segment `keys[offsets[i]:offsets[i + 1]]` is sorted by itself. With
    `memory_limit`, host keys pass through that many bytes of the device, and a copy of them is kept
    in a temporary file in `temp_dir`, or else in host memory.
    """
    if _is_plain(keys, axis, kind, offsets, memory_limit, temp_dir, out, device):
        return _on_its_device(keys, axis, descending, as_order=False)
    _check_kind(kind, stable)
    source = as_sortable(keys, device, axis)
    if memory_limit is not None:
        if isinstance(source, Converted) or offsets is not None:
            raise ValueError("a sort with memory_limit takes no offsets, nulls, categories or text")
        limit = integer(memory_limit, "memory_limit")
        return _streamed(along(source, axis)[0], descending, limit, temp_dir, out, device)
    if temp_dir is not None:
        raise ValueError("temp_dir has no use without memory_limit")
    if isinstance(source, Converted):
        order = _column_order(source, axis, offsets, descending, device)
        return deliver(source.numpy()[order], out, device)
    return _sorted_or_order(source, axis, offsets, descending, out, device, as_order=False)


def argsort(
    keys: Any,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
    offsets: Any = None,
    out: Any = None,
    device: DeviceLike = None,
) -> Any:
    """The int64 indices that put the keys in order along `axis`. Equal keys keep their order.

    With `offsets`, as in `sort`, the indices count from the first key of all.
    """
    if _is_plain(keys, axis, kind, offsets, out, device):
        return _on_its_device(keys, axis, descending, as_order=True)
    _check_kind(kind, stable)
    source = as_sortable(keys, device, axis)
    if isinstance(source, Converted):
        return deliver(_column_order(source, axis, offsets, descending, device), out, device)
    if not source.shape:
        source = reshaped(source, (1,))
    return _sorted_or_order(source, axis, offsets, descending, out, device, as_order=True)


def sort_pairs(
    keys: Any,
    values: Any,
    *,
    descending: bool = False,
    out: tuple[Any, Any] | None = None,
    device: DeviceLike = None,
) -> tuple[Any, Any]:
    """The keys in order, and the rows of `values` with them. Equal keys keep their order."""
    if out is not None and not (isinstance(out, tuple) and len(out) == 2):
        raise TypeError("out must be a tuple of two arrays: one for the keys, one for the values")
    source, rows = as_sortable(keys, device), as_column(values, device, "values")
    if isinstance(source, Converted) or isinstance(rows, Converted):
        return _sort_pairs_on_host(source, rows, descending, out or (None, None), device)
    keys_out, rows_out = (Output(one, device) for one in out or (None, None))
    settings = sort_options(source, descending)
    home = choose(
        device, source, rows, keys_out, rows_out, host_bytes=2 * source.nbytes + rows.nbytes
    )
    keys_view = keys_out.view(source.shape, source.dtype, home, source, rows)
    rows_view = rows_out.view(rows.shape, rows.dtype, home, source, rows)
    numbers = as_numbers(source)
    views = numbers_view(keys_view, source.dtype), rows_view
    check(lib.hiplet_sort_pairs(home._context, numbers.view, rows.view, settings, *views))
    return keys_out.result(), rows_out.result()
