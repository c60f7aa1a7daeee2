"""Any keys as the 32- and 64-bit ones that the C library takes."""

from typing import Any

import numpy as np

from .._array import Operand, asarray, is_on_device, operand
from .._convert import Converted, convert, refuse_nulls
from .._device import DeviceLike
from .._native import options
from .._view import retyped

MOST_KEYS = 2**33
_TICKS = np.dtype(np.int64)


def is_narrow(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.itemsize < 4


def as_column(values: Any, device: DeviceLike, name: str = "keys") -> Operand | Converted:
    """An operand, unless there are nulls, ordered categories or objects for the host to see to."""
    if (type(values) is np.ndarray and values.dtype.kind != "O") or is_on_device(values):
        return operand(values, device, name)
    column = convert(values)
    is_plain = column.missing is None and column.codes is None and column.values.dtype.kind != "O"
    return operand(column.values, name=name) if is_plain else column


def as_keys(values: Any, device: DeviceLike, name: str = "keys") -> Operand:
    """For a call that orders keys by their values alone, and has NaN and NaT but no other null."""
    column = as_column(values, device, name)
    if isinstance(column, Operand):
        return column
    if (categories := column.categories) is not None and (categories[1:] < categories[:-1]).any():
        raise TypeError(
            f"this call would lose the order of the categories of {name}: pass their codes"
        )
    if column.missing is not None and column.values.dtype.kind not in "fmM":
        refuse_nulls(column.missing, name)
    return operand(column.numpy(), name=name)


def widened(keys: Operand) -> Operand:
    """Narrow keys grow to 32 bits, by way of the host. Dates and times become their ticks."""
    if keys.dtype.kind in "SU":
        raise TypeError(
            "keys must be numbers or times, not text: "
            "pass ordered categories, or the codes that numpy.unique gives"
        )
    if keys.dtype.kind in "mM":
        return Operand(retyped(keys.view, _TICKS), keys.shape, _TICKS, keys.device, keys)
    if not is_narrow(keys.dtype):
        return keys
    wide = keys.numpy().astype(np.float32 if keys.dtype.kind == "f" else np.int32)
    return operand(wide if keys.device is None else asarray(wide, device=keys.device))


def check_flat(shape: tuple[int, ...]) -> None:
    if len(shape) != 1:
        raise ValueError(f"keys must have one dimension, not shape {shape}")


def sort_options(keys: Operand, descending: bool) -> Any:
    """It checks the keys' number too, so call it before taking memory for them."""
    check_flat(keys.shape)
    if keys.shape[0] > MOST_KEYS:
        raise ValueError(f"at most 2^33 keys can be sorted at once, not {keys.shape[0]}")
    return options("sort", descending=bool(descending), least_is_missing=keys.dtype.kind in "mM")
