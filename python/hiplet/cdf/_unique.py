"""The distinct keys."""

import itertools
from typing import Any

import numpy as np

from .._array import Array, Operand, Output, copyto, empty, operand
from .._convert import Converted
from .._device import Device, DeviceLike, choose
from .._native import check, ffi, lib
from ._keys import (
    along,
    as_numbers,
    as_sortable,
    axis_of,
    by_value,
    known_keys,
    merged_last,
    needs_host,
    numbers_view,
    sort_options,
)
from ._take import take_operands

_SMALL_ROOM = 4096  # elements


def _head(room: Any, count: int) -> Any:
    """A copy, so that the rest of the room is freed, unless on a device that would free little."""
    if not isinstance(room, Array):
        return room if count == len(room) else room[:count].copy()
    if count >= len(room) - max(count // 8, _SMALL_ROOM):
        return room[:count]
    head = empty(count, room.dtype, device=room.device)
    copyto(head, room[:count])
    return head


def _unique_keys(
    source: Operand, wanted: tuple[bool, ...], equal_nan: bool, home: Device
) -> list[Any]:
    flat = along(source, None)[0]
    numbers, settings, count = as_numbers(flat), sort_options(flat), ffi.new("int64_t *")
    values, firsts, inverse, counts = (Output(None) for _ in range(4))
    views = [numbers_view(values.view(flat.shape, flat.dtype, home, flat), flat.dtype)]
    for table, is_wanted in zip((firsts, inverse, counts), wanted, strict=True):
        shape = source.shape if table is inverse else flat.shape
        views.append(table.view(shape, np.int64, home, flat) if is_wanted else ffi.NULL)
    check(lib.hiplet_unique(home._context, numbers.view, settings, equal_nan, *views, count))
    return [
        table.result() if table is inverse else _head(table.result(), count[0])
        for table in (values, firsts, inverse, counts)
        if table.given
    ]


def _unique_slices(source: Operand, axis: int, wanted: tuple[bool, ...], home: Device) -> list[Any]:
    rows = merged_last(source, tuple(one for one in range(len(source.shape)) if one != axis))
    numbers, settings, count = as_numbers(rows), sort_options(rows, axis=0), ffi.new("int64_t *")
    tables = [Output(None) for _ in wanted]
    views = [
        table.view(rows.shape[:1], np.int64, home, source) if is_wanted else ffi.NULL
        for table, is_wanted in zip(tables, (True, *wanted[1:]), strict=True)
    ]
    check(lib.hiplet_unique_rows(home._context, numbers.view, settings, *views, count))
    firsts, inverse, counts = (table.result() for table in tables)
    firsts, counts = _head(firsts, count[0]), _head(counts, count[0]) if wanted[2] else None
    values = take_operands(source, operand(firsts), axis, None, "raise", home)
    return [values, *itertools.compress((firsts, inverse, counts), wanted)]


def _unique_rows(
    column: Converted, wanted: tuple[bool, ...], equal_nan: bool, device: DeviceLike
) -> list[Any]:
    """Nulls come last, and are one value or many as NaNs are."""
    known, places, nulls = known_keys(column)
    _, firsts, groups, counts = unique(known, True, True, True, equal_nan=equal_nan, device=device)
    null_groups = np.zeros_like(nulls) if equal_nan else np.arange(len(nulls))
    inverse = np.empty(len(column.values), np.int64)
    inverse[places], inverse[nulls] = groups, len(firsts) + null_groups
    firsts = np.append(places[firsts], nulls[:1] if equal_nan else nulls)
    tables = firsts, inverse, np.append(counts, np.bincount(null_groups))
    return [column.numpy()[firsts], *itertools.compress(tables, wanted)]


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
    device: DeviceLike = None,
) -> Any:
    """`numpy.unique`. The values are in order, whatever `sorted` is, and nulls count as NaN."""
    column, wanted = as_sortable(ar, device), (return_index, return_inverse, return_counts)
    if isinstance(column, Converted) and needs_host(column):
        axis_of(0 if axis is None else axis, 1)
        results = _unique_rows(column, wanted, bool(equal_nan), device)
        return tuple(results) if any(wanted) else results[0]
    source = by_value(column)
    if source.dtype == bool and source.device is None:  # to NumPy, any byte but 0 is True
        source = operand(source.numpy().view(np.uint8) != 0)
    home = choose(
        device, source, host_bytes=2 * source.nbytes + 8 * source.size * sum(map(bool, wanted))
    )
    if axis is not None:
        axis = axis_of(axis, len(source.shape))
    if axis is None or len(source.shape) == 1:
        results = _unique_keys(source, wanted, bool(equal_nan), home)
    else:
        results = _unique_slices(source, axis, wanted, home)
    return tuple(results) if any(wanted) else results[0]
