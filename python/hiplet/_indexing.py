"""The layouts that indexing and reshaping give. Strides and offsets count elements."""

import math
from typing import Any, NamedTuple

import numpy as np

from ._view import Shape


class Layout(NamedTuple):
    shape: Shape
    strides: Shape
    offset: int = 0


def is_basic(part: Any) -> bool:
    """Whether NumPy takes this part of a key for a view."""
    if part is None or part is Ellipsis or isinstance(part, slice | int | np.integer):
        return not isinstance(part, bool)
    return hasattr(part, "__index__") and not hasattr(part, "__dlpack__")


def sliced(layout: Layout, key: tuple[Any, ...]) -> Layout:
    """NumPy does the arithmetic and the checking, on an array of bytes that is never read."""
    whole = np.lib.stride_tricks.as_strided(np.empty(1, np.uint8), layout.shape, layout.strides)
    part = whole[key if Ellipsis in key else (*key, ...)]  # with no ellipsis, it might read one
    return Layout(
        part.shape, part.strides, part.ctypes.data - whole.ctypes.data if part.size else 0
    )


def resolved(size: int, shape: Any) -> Shape:
    """`shape` with any -1 worked out, from an array whose elements take no memory."""
    return tuple(np.empty(size, np.dtype([])).reshape(shape).shape)


def reshaped(layout: Layout, shape: Shape) -> Layout | None:
    """None if the elements are not evenly spaced along some new axis."""
    if not math.prod(shape):
        return Layout(shape, (1,) * len(shape))
    axes = [axis for axis in zip(layout.shape, layout.strides, strict=True) if axis[0] > 1]
    strides, run, stride = [], 1, 1  # a run of evenly spaced elements that no new axis has yet
    for length in reversed(shape):
        while run % length:
            outer_length, outer_stride = axes.pop()
            if run == 1:
                stride = outer_stride
            elif outer_stride != run * stride:
                return None
            run *= outer_length
        strides.append(stride)
        run, stride = run // length, stride * length
    return Layout(shape, tuple(reversed(strides)))
