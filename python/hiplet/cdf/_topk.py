"""The greatest or least few keys."""

from typing import Any

import numpy as np

from .._array import Output, deliver
from .._convert import Converted
from .._device import DeviceLike, choose
from .._native import check, integer, lib
from ._keys import (
    along,
    as_numbers,
    as_sortable,
    axis_of,
    by_value,
    known_keys,
    needs_host,
    numbers_view,
    order_options,
)


def _top_rows(column: Converted, k: int, largest: bool, device: DeviceLike) -> Any:
    known, places, nulls = known_keys(column)
    k = integer(k, "k", most=len(column.values))
    best = topk(known, min(k, len(known)), largest=largest, device=device)[1]
    return np.append(places[best], nulls[: k - len(best)])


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

    So equal keys come in their order, and NaN or a null is taken only when nothing else is left.
    """
    if out is not None and not (isinstance(out, tuple) and len(out) == 2):
        raise TypeError(
            "out must be a tuple of two arrays: one for the values, one for the indices"
        )
    column, (values_out, indices_out) = as_sortable(a, device, axis), out or (None, None)
    if isinstance(column, Converted) and needs_host(column):
        axis_of(0 if axis is None else axis, 1)
        rows = _top_rows(column, k, largest, device)
        return deliver(column.numpy()[rows], values_out, device), deliver(rows, indices_out, device)
    source, axis = along(by_value(column), axis)
    numbers, k = as_numbers(source), integer(k, "k", most=source.shape[axis])
    values, indices = Output(values_out, device), Output(indices_out, device)
    home = choose(device, source, values, indices, host_bytes=source.nbytes)
    shape = (*source.shape[:axis], k, *source.shape[axis + 1 :])
    views = (
        numbers_view(values.view(shape, source.dtype, home, source), source.dtype),
        indices.view(shape, np.int64, home, source),
    )
    settings = order_options(source, descending=largest)
    check(lib.hiplet_topk(home._context, numbers.view, axis, k, settings, *views))
    return values.result(), indices.result()
