"""Sorting by several keys."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._array import Operand, Output, asarray, is_on_device, operand
from .._convert import Converted, refuse_lazy, refuse_objects
from .._device import DeviceLike, choose
from .._native import check, ffi, lib
from ._keys import as_numbers, as_sortable, axis_of, order_options, reshaped


def lexsort(
    keys: Any,
    axis: int = -1,
    *,
    descending: bool | Sequence[bool] = False,
    out: Any = None,
    device: DeviceLike = None,
) -> Any:
    """`numpy.lexsort`: the stable order by the last of `keys`, then by the one before, and so on.

    A data frame's keys are its columns. `descending` is for all the keys, or has a value for each.
    """
    refuse_lazy(keys)
    if hasattr(keys, "iloc") and keys.ndim == 2:  # pandas would iterate over the columns' names
        keys = [column for _, column in keys.items()]
    given = [as_sortable(one, device) for one in (asarray(keys) if is_on_device(keys) else keys)]
    if not given:
        raise TypeError("keys must be a sequence of at least one array")
    falling = list(descending) if isinstance(descending, Sequence) else [descending] * len(given)
    if len(falling) != len(given):
        raise ValueError(f"there are {len(given)} keys, but descending has {len(falling)} values")
    columns = [part for one, down in zip(given, falling, strict=True) for part in _parts(one, down)]
    first = columns[0][0]
    axis = axis_of(axis, len(first.shape) or 1)
    target, placed = Output(out, device), [column for column, _ in columns]
    home = choose(
        device, *placed, target, host_bytes=sum(one.nbytes for one in placed) + 8 * first.size
    )
    numbers = [as_numbers(one if one.shape else reshaped(one, (1,))) for one in placed]
    settings = [order_options(column, down) for column, down in columns]
    view = ffi.new("hiplet_view *", target.view(first.shape, np.int64, home, *placed)[0])
    if not first.shape:
        view.ndim, view.shape[0], view.strides[0] = 1, 1, 1
    views = [one.view[0] for one in numbers]
    check(lib.hiplet_lexsort(home._context, views, len(views), axis, settings, view))
    return target.result_or_scalar()


def _parts(column: Operand | Converted, descending: bool) -> list[tuple[Operand, bool]]:
    """A column with nulls becomes its values and then its mask, which puts them last."""
    if isinstance(column, Operand):
        return [(column, descending)]
    values = column.values if column.codes is None else column.codes
    if column.missing is None:
        return [(operand(values, name="keys"), descending)]
    if column.codes is None and values.dtype.kind in "fmM":
        return [(operand(column.numpy()), descending)]
    if values.dtype.kind == "O":
        refuse_objects(values[~column.missing], "keys")
    known = operand(np.where(column.missing, False, values), name="keys")
    return [(known, descending), (operand(column.missing), False)]
