"""Sorting. The order is NumPy's: NaN and NaT last in both directions, and -0.0 equal to 0.0.

Nulls sort with NaN and NaT, and ordered categories in their own order.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._array import Operand, Output, deliver, empty, operand
from .._convert import Converted
from .._device import Device, DeviceLike, choose
from .._native import check, lib, progress
from .._view import retyped
from ._keys import as_column, check_flat, is_narrow, sort_options, widened


def _carry(keys: Operand, values: Operand, settings: Any, home: Device, out: Any) -> None:
    """Writes `values` to the view `out` in the order of `keys`, which are narrow."""
    wide, spare = widened(keys), Output(None)
    keys_out = spare.view(wide.shape, wide.dtype, home, wide)
    check(lib.hiplet_sort_pairs(home._context, wide.view, values.view, settings, keys_out, out))


def _copy_together(home: Device, sources: list[Any], targets: list[Any]) -> None:
    """Finishes even if interrupted, which would otherwise part keys from their values."""

    def copy() -> None:
        for source, target in zip(sources, targets, strict=True):
            check(lib.hiplet_copy(home._context, source, target))

    try:
        copy()
    except BaseException:
        with progress(lambda _: True):
            copy()
        raise


def _order(keys: Converted, descending: bool, device: DeviceLike) -> Any:
    check_flat(keys.values.shape)
    if keys.codes is None and keys.values.dtype.kind in "fmM":
        return argsort(keys.numpy(), descending=descending, device=device)
    known = np.arange(len(keys.values)) if keys.missing is None else np.flatnonzero(~keys.missing)
    values = operand((keys.values if keys.codes is None else keys.codes)[known], name="keys")
    order = known[argsort(values.numpy(), descending=descending, device=device)]
    return order if keys.missing is None else np.append(order, np.flatnonzero(keys.missing))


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


def sort(keys: Any, *, descending: bool = False, out: Any = None, device: DeviceLike = None) -> Any:
    """The keys in order, every bit pattern kept. `out=keys` sorts in place."""
    source = as_column(keys, device)
    if isinstance(source, Converted):
        return deliver(source.numpy()[_order(source, descending, device)], out, device)
    target = Output(out, device)
    settings = sort_options(source, descending)
    home = choose(device, source, target, host_bytes=source.nbytes)
    view = target.view(source.shape, source.dtype, home, source)
    if is_narrow(source.dtype):
        _carry(source, source, settings, home, view)
    else:
        wide = widened(source)
        check(lib.hiplet_sort(home._context, wide.view, settings, retyped(view, wide.dtype)))
    return target.result()


def argsort(
    keys: Any, *, descending: bool = False, out: Any = None, device: DeviceLike = None
) -> Any:
    """The int64 indices that put the keys in order. Equal keys keep their order."""
    source = as_column(keys, device)
    if isinstance(source, Converted):
        return deliver(_order(source, descending, device), out, device)
    target = Output(out, device)
    settings, wide = sort_options(source, descending), widened(source)
    home = choose(device, source, target, host_bytes=wide.nbytes + 8 * wide.size)
    view = target.view(source.shape, np.int64, home, source)
    check(lib.hiplet_argsort(home._context, wide.view, settings, view))
    return target.result()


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
    source, rows = as_column(keys, device), as_column(values, device, "values")
    if isinstance(source, Converted) or isinstance(rows, Converted):
        return _sort_pairs_on_host(source, rows, descending, out or (None, None), device)
    keys_out, rows_out = (Output(one, device) for one in out or (None, None))
    settings = sort_options(source, descending)
    home = choose(
        device, source, rows, keys_out, rows_out, host_bytes=2 * source.nbytes + rows.nbytes
    )
    keys_view = keys_out.view(source.shape, source.dtype, home, source, rows)
    rows_view = rows_out.view(rows.shape, rows.dtype, home, source, rows)
    if is_narrow(source.dtype):
        staged = [empty(one.shape, one.dtype, device=home) for one in (source, rows)]
        ordered = [operand(array).view for array in staged]
        _carry(source, source, settings, home, ordered[0])
        _carry(source, rows, settings, home, ordered[1])
        _copy_together(home, ordered, [keys_view, rows_view])
    else:
        wide = widened(source)
        views = retyped(keys_view, wide.dtype), rows_view
        check(lib.hiplet_sort_pairs(home._context, wide.view, rows.view, settings, *views))
    return keys_out.result(), rows_out.result()
