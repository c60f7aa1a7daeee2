"""The greatest or least few keys."""

from typing import Any

import numpy as np

from .._array import Output
from .._device import DeviceLike, choose
from .._native import check, integer, lib
from ._keys import along, as_keys, as_numbers, numbers_view, order_options


def topk(
    a: Any,
    k: int,
    axis: int | None = -1,
    largest: bool = True,
    *,
    out: tuple[Any, Any] | None = None,
    device: DeviceLike = None,
) -> tuple[Any, Any]:
    """The first `k` values of the stable sort along `axis`, and their int64 indices.

    So equal keys come in their order, and NaN is taken only when nothing else is left.
    """
    if out is not None and not (isinstance(out, tuple) and len(out) == 2):
        raise TypeError(
            "out must be a tuple of two arrays: one for the values, one for the indices"
        )
    source, axis = along(as_keys(a, device), axis)
    numbers, k = as_numbers(source), integer(k, "k", most=source.shape[axis])
    values, indices = (Output(one, device) for one in out or (None, None))
    home = choose(device, source, values, indices, host_bytes=source.nbytes)
    shape = (*source.shape[:axis], k, *source.shape[axis + 1 :])
    views = (
        numbers_view(values.view(shape, source.dtype, home, source), source.dtype),
        indices.view(shape, np.int64, home, source),
    )
    settings = order_options(source, descending=largest)
    check(lib.hiplet_topk(home._context, numbers.view, axis, k, settings, *views))
    return values.result(), indices.result()
