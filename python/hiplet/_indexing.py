"""The layouts that indexing and reshaping give. Strides and offsets count elements."""

import math
import operator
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


def _without_ellipsis(key: tuple[Any, ...], ndim: int) -> tuple[Any, ...]:
    """The same key, with a part for every axis."""
    if (ellipses := key.count(...)) > 1:
        raise IndexError("an index can have only one ellipsis")
    if (indexed := len(key) - key.count(None) - ellipses) > ndim:
        raise IndexError(f"too many indices: {indexed}, for an array of {ndim} dimensions")
    place = key.index(...) if ellipses else len(key)
    return key[:place] + (slice(None),) * (ndim - indexed) + key[place + 1 :]


def sliced(layout: Layout, key: tuple[Any, ...]) -> Layout:
    shape, strides, offset, axis = [], [], 0, 0
    for part in _without_ellipsis(key, len(layout.shape)):
        if part is None:
            shape.append(1)
            strides.append(0)
            continue
        length, stride = layout.shape[axis], layout.strides[axis]
        if isinstance(part, slice):
            chosen = range(length)[part]
            shape.append(len(chosen))
            strides.append(stride * chosen.step if len(chosen) > 1 else abs(stride))
            offset += stride * chosen.start
        elif -length <= (index := operator.index(part)) < length:
            offset += stride * (index % length)
        else:
            raise IndexError(f"index {index} is outside axis {axis}, of length {length}")
        axis += 1
    return Layout(tuple(shape), tuple(strides), 0 if 0 in shape else offset)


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
