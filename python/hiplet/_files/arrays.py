"""Binary arrays."""

import math
import tokenize
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from .refusal import Refusal
from .source import Source


def is_npy(source: Source) -> bool:
    return source.name.suffix == ".npy" or source.signed_format == ".npy"


def read_npy(source: Source) -> NDArray[Any]:
    """Unlike `numpy.load`, it checks the header's shape before it spends memory on it."""
    try:
        first_version = npy.read_magic(source.stream) == (1, 0)
        if not first_version and int.from_bytes(source.start[8:12], "little") > 1 << 20:
            raise ValueError("it is too long")  # NumPy would read all of it before saying so
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, fortran, dtype = read_header(source.stream)
    except (ValueError, SyntaxError, tokenize.TokenError) as error:
        raise Refusal(f"it has no valid .npy header: {error}") from None
    if dtype.kind not in "biufcmM":
        raise Refusal(f"it holds {dtype}, not numbers")
    size = math.prod(shape) * dtype.itemsize
    data = source.rest(most=size)
    if min(shape, default=0) < 0 or len(data) != size:
        raise Refusal(f"its header promises {dtype} of shape {shape}, but {len(data)} bytes follow")
    return data.view(dtype).reshape(shape, order="F" if fortran else "C")


def read_raw(data: NDArray[np.uint8], dtype: np.dtype[Any]) -> NDArray[Any]:
    if len(data) % dtype.itemsize:
        raise Refusal(f"{len(data)} bytes are no whole number of {dtype} values", dtype=...)
    return data.view(dtype)
