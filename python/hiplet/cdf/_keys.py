"""Any keys as the numbers that the C library takes."""

import functools
import math
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _indexing
from .._array import Operand, copy_operand, empty, is_on_device, operand
from .._convert import Converted, convert, refuse_nulls, refuse_objects
from .._device import DeviceLike
from .._native import options
from .._view import Shape, retyped
from .._warn import warn
from ._text import with_codes

MOST_KEYS = 2**33
_TICKS = np.dtype(np.int64)


def as_column(values: Any, device: DeviceLike, name: str = "keys") -> Operand | Converted:
    """An operand, unless there are nulls, ordered categories or objects for the host to see to."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "T":
        values = values.astype(object)
    if (type(values) is np.ndarray and values.dtype.kind != "O") or is_on_device(values):
        return operand(values, device, name)
    column = convert(values)
    is_plain = column.missing is None and column.codes is None and column.values.dtype.kind != "O"
    return operand(column.values, name=name) if is_plain else column


def _is_frame_of_one_column(values: Any) -> bool:
    return hasattr(type(values), "columns") and tuple(getattr(values, "shape", ()))[1:] == (1,)


def as_sortable(values: Any, device: DeviceLike, axis: Any = None) -> Operand | Converted:
    """As `as_column`, for a call that needs only the keys' order, and so can take text."""
    if is_on_device(values):
        return operand(values, device, name="keys")
    if _is_frame_of_one_column(values) and axis == -1:
        warn(
            "a data frame is ordered within each row, and this one has only one column: "
            "pass the column itself, as in frame[name]"
        )
    column = as_column(values, device)
    if isinstance(column, Operand):
        is_text = column.dtype.kind in "SU" and column.device is None
        return (is_text and with_codes(Converted(column.numpy()))) or column
    return (column.codes is None and with_codes(column)) or column


def as_keys(values: Any, device: DeviceLike, name: str = "keys") -> Operand:
    """For a call that orders keys by their values alone, and has NaN and NaT but no other null."""
    return by_value(as_column(values, device, name), name)


def by_value(column: Operand | Converted, name: str = "keys") -> Operand:
    """`as_keys`, of what `as_column` gave."""
    if isinstance(column, Operand):
        return column
    if (categories := column.categories) is not None and (categories[1:] < categories[:-1]).any():
        raise TypeError(
            f"this call would lose the order of the categories of {name}: pass their codes"
        )
    if column.values.dtype.kind == "O":  # before the nulls, since dropping those wouldn't help
        refuse_objects(
            column.values if column.missing is None else column.values[~column.missing], name
        )
    if column.missing is not None and column.values.dtype.kind not in "fmM":
        refuse_nulls(column.missing, name)
    return operand(column.numpy(), name=name)


def needs_host(column: Converted) -> bool:
    """Whether it is one column that the device can order only by its `known_keys`."""
    is_numeric = column.codes is None and column.values.dtype.kind in "fmM"
    return column.values.ndim == 1 and not is_numeric


def known_keys(column: Converted) -> tuple[NDArray[Any], NDArray[np.intp], NDArray[np.intp]]:
    """The values or codes that are not null, their places, and the places of the nulls."""
    missing = np.zeros(len(column.values), bool) if column.missing is None else column.missing
    keys = (column.values if column.codes is None else column.codes)[~missing]
    return operand(keys, name="keys").numpy(), np.flatnonzero(~missing), np.flatnonzero(missing)


def as_numbers(keys: Operand) -> Operand:
    """Dates and times become their ticks."""
    if keys.dtype.kind in "SU":
        raise TypeError(
            "keys must be numbers or times, not text: "
            "pass ordered categories, or the codes that numpy.unique gives"
        )
    if keys.dtype.kind in "mM":
        return Operand(retyped(keys.view, _TICKS), keys.shape, _TICKS, keys.device, keys)
    return keys


def axis_of(axis: Any, ndim: int) -> int:
    """Counted from the first."""
    try:
        number = operator.index(axis)
    except TypeError:
        raise TypeError(f"axis must be an integer, not {type(axis).__name__}") from None
    if not -ndim <= number < ndim:
        raise np.exceptions.AxisError(number, ndim)
    return number % ndim


def reshaped(source: Operand, shape: Shape) -> Operand:
    """A view where there can be one, and otherwise a copy in the same place."""
    if source.device is None:
        return operand(source.numpy().reshape(shape))
    if layout := _indexing.reshaped(source.layout, shape):
        return source.laid_out(layout)
    copy = operand(empty(source.shape, source.dtype, device=source.device))
    copy_operand(source, copy)
    return reshaped(copy, shape)


def along(source: Operand, axis: Any) -> tuple[Operand, int]:
    """An `axis` of None means the flattened array's only one."""
    if axis is None:
        return source if len(source.shape) == 1 else reshaped(source, (source.size,)), 0
    return source, axis_of(axis, len(source.shape))


def merged_last(source: Operand, axes: tuple[int, ...]) -> Operand:
    """With those axes made into one, which comes last."""
    kept = [axis for axis in range(len(source.shape)) if axis not in axes]
    order = (*kept, *sorted(axes))
    if source.device is None:
        moved = operand(source.numpy().transpose(order))
    else:
        shape, strides = (tuple(one[axis] for axis in order) for one in source.layout[:2])
        moved = source.laid_out(_indexing.Layout(shape, strides))
    return reshaped(moved, (*moved.shape[: len(kept)], math.prod(moved.shape[len(kept) :])))


def check_flat(shape: tuple[int, ...]) -> None:
    if len(shape) != 1:
        raise ValueError(f"keys must have one dimension, not shape {shape}")


def sort_options(keys: Operand, descending: bool = False, axis: int | None = None) -> Any:
    """It checks the keys' number too, so call it before taking memory for them.

    With no `axis`, the keys must have one dimension.
    """
    if axis is None:
        check_flat(keys.shape)
    if (length := keys.shape[axis or 0]) > MOST_KEYS:
        raise ValueError(f"at most 2^33 keys can be sorted at once, not {length}")
    return order_options(keys, descending)


def order_options(keys: Operand, descending: bool = False) -> Any:
    """They are shared between calls, so don't change them."""
    return _options(bool(descending), keys.dtype.kind in "mM")


@functools.cache
def _options(descending: bool, are_times: bool) -> Any:
    return options("sort", descending=descending, least_is_missing=are_times)


def numbers_view(view: Any, dtype: np.dtype[Any]) -> Any:
    """An output of keys, as `as_numbers` has its input."""
    return retyped(view, _TICKS) if dtype.kind in "mM" else view
