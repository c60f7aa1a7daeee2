"""NumPy's dtypes and arrays as the C library sees them."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._convert import to_numpy
from ._native import ffi, integer, lib

Shape = tuple[int, ...]
ShapeLike = int | Sequence[int]

_CODES = {
    "i": lib.HIPLET_INT,
    "u": lib.HIPLET_UINT,
    "f": lib.HIPLET_FLOAT,
    "c": lib.HIPLET_COMPLEX,
    "b": lib.HIPLET_BOOL,
}
_KINDS = {code: kind for kind, code in _CODES.items()}


@functools.cache
def c_dtype(dtype: np.dtype[Any]) -> tuple[int, int, int]:
    if dtype.hasobject or not 0 < dtype.itemsize < 2**16:
        raise TypeError(f"hiplet can't work with elements of dtype {dtype}")
    if dtype.name == "bfloat16":
        return lib.HIPLET_BFLOAT, 16, 1
    if dtype.kind in _CODES and dtype.itemsize <= 16:
        return _CODES[dtype.kind], 8 * dtype.itemsize, 1
    return lib.HIPLET_OPAQUE, 8, dtype.itemsize


def as_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """NumPy knows the name "bfloat16" only once ml_dtypes has been imported."""
    if isinstance(dtype, str) and dtype == "bfloat16":
        import ml_dtypes

        dtype = ml_dtypes.bfloat16
    return np.dtype(dtype)


@functools.cache
def _numpy_dtype(code: int, bits: int, lanes: int) -> np.dtype[Any]:
    if (code, bits, lanes) == (lib.HIPLET_BFLOAT, 16, 1):
        return as_dtype("bfloat16")
    return np.dtype(f"{_KINDS.get(code, 'V') if lanes == 1 else 'V'}{bits // 8 * lanes}")


def numpy_dtype(dtype: Any) -> np.dtype[Any]:
    """What NumPy has no type for becomes plain bytes."""
    return _numpy_dtype(dtype.code, dtype.bits, dtype.lanes)


def as_shape(shape: ShapeLike, name: str = "shape") -> Shape:
    if isinstance(shape, int) or not isinstance(shape, tuple | Sequence):  # the slow test last
        return (integer(shape, name),)
    return tuple([integer(length, name) for length in shape])


def is_native(dtype: np.dtype[Any]) -> bool:
    """NumPy's `isnative` overlooks the byte order of a field that is itself an array."""
    return dtype.isnative and (dtype.names is None or dtype == dtype.newbyteorder("="))


def is_viewable(array: NDArray[Any]) -> bool:
    size = array.dtype.itemsize
    return is_native(array.dtype) and not any(stride % size for stride in array.strides)


def view_of(array: NDArray[Any]) -> Any:
    """A `hiplet_view` that does not keep `array` alive."""
    dtype = c_dtype(array.dtype)
    if array.ndim > lib.HIPLET_MAX_DIMS:
        raise ValueError(f"hiplet takes at most {lib.HIPLET_MAX_DIMS} dimensions, not {array.ndim}")
    data = ffi.cast("void *", array.ctypes.data)
    strides = [stride // array.itemsize for stride in array.strides]
    return ffi.new(
        "hiplet_view *", (data, (lib.HIPLET_HOST, 0), array.ndim, dtype, array.shape, strides)
    )


def retyped(view: Any, dtype: np.dtype[Any]) -> Any:
    """The same memory, read as another dtype of the same size."""
    other = ffi.new("hiplet_view *", view[0])
    other.dtype = c_dtype(dtype)
    return other


@functools.cache
def _extremes(dtype: np.dtype[Any]) -> tuple[int, int]:
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def exactly(value: Any, dtype: np.dtype[Any], name: str) -> NDArray[Any]:
    """`value` in `dtype`. Floats may round, but no number becomes an integer that it is not."""
    if value is None:
        raise TypeError(f"{name} must be a number, not None")
    given = to_numpy(value, name)
    if given.dtype == dtype or not given.size:
        return given.astype(dtype, copy=False)
    if given.dtype.kind == "O" and any(isinstance(one, str | bytes) for one in given.flat):
        raise TypeError(f"{name} must be {dtype}, not text")
    if given.dtype.kind not in "biufO":
        raise TypeError(f"{name} must be {dtype}, not {given.dtype}")
    if dtype.kind in "iub":
        if given.dtype.kind in "fO":
            try:
                given = np.vectorize(operator.index, [object])(given)
            except TypeError:
                raise TypeError(f"{name} must be of an integer type, not floating-point") from None
        least, most = _extremes(dtype)
        for extreme in map(int, (given.min(), given.max()) if given.ndim else (given,)):
            if not least <= extreme <= most:
                raise ValueError(f"{name} must fit in {dtype}, and {extreme} does not")
    return given.astype(dtype)
