"""Any keys as the 32- and 64-bit ones that the C library takes."""

from typing import Any

import numpy as np

from .._array import Operand, asarray, is_on_device, operand
from .._device import DeviceLike
from .._view import exactly, retyped

_TICKS = np.dtype(np.int64)


def is_narrow(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.itemsize < 4


def as_keys(values: Any, device: DeviceLike) -> Operand:
    """NumPy makes floats of a list of ints that has one past int64, which would round them."""
    if not is_on_device(values) and isinstance(values, list | tuple):
        listed = np.asarray(values, dtype=object)
        if listed.size and all(type(value) is int for value in listed.flat):
            values = exactly(
                listed, np.dtype(np.uint64 if listed.max() >= 2**63 else np.int64), "keys"
            )
    return operand(values, device)


def widened(keys: Operand) -> Operand:
    """Narrow keys grow to 32 bits, by way of the host. Dates and times become their ticks."""
    if keys.dtype.kind in "mM":
        return Operand(retyped(keys.view, _TICKS), keys.shape, _TICKS, keys.device, keys)
    if not is_narrow(keys.dtype):
        return keys
    wide = keys.numpy().astype(np.float32 if keys.dtype.kind == "f" else np.int32)
    return operand(wide if keys.device is None else asarray(wide, device=keys.device))


def check_flat(keys: Operand) -> None:
    if len(keys.shape) != 1:
        raise ValueError(f"keys must have one dimension, not shape {keys.shape}")
