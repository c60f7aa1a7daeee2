"""Taking elements along an axis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._array import Operand, Output, is_on_device, operand
from .._convert import Converted
from .._device import DeviceLike, choose
from .._native import check, lib
from ._keys import along, as_column, reshaped

_MODES = {
    "raise": lib.HIPLET_TAKE_RAISE,
    "wrap": lib.HIPLET_TAKE_WRAP,
    "clip": lib.HIPLET_TAKE_CLIP,
}


def take(
    a: Any,
    indices: Any,
    axis: int | None = None,
    out: Any = None,
    mode: str = "raise",
    *,
    device: DeviceLike = None,
) -> Any:
    """`numpy.take`, of text and nulls too. After an `IndexError`, `out` is unspecified."""
    if mode not in _MODES:
        raise ValueError(f"mode must be one of {', '.join(_MODES)}, not {mode!r}")
    source = as_column(a, device, "a")
    if isinstance(source, Converted):
        if source.missing is None and not source.values.dtype.hasobject:
            source = operand(source.values)
        elif out is None:
            return _take_on_host(source.numpy(), indices, axis, mode, device)
        else:
            raise TypeError("text, objects and nulls can't be taken into out: use the result")
    places = operand(indices, device or source.device, "indices")
    if places.device is None and (places.dtype.kind == "b" or not places.size):
        places = operand(places.numpy().astype(np.int64))  # an empty list has no dtype
    return take_operands(source, places, axis, out, mode, device)


def _take_on_host(
    values: NDArray[Any], indices: Any, axis: int | None, mode: str, device: DeviceLike
) -> Any:
    """A device has no place for objects or a mask, so it is their positions that are taken."""
    positions = np.arange(values.size).reshape(values.shape)
    indices = operand(indices).numpy() if is_on_device(indices) else indices
    return values.ravel()[take(positions, indices, axis, mode=mode, device=device)]


def take_operands(
    source: Operand, places: Operand, axis: int | None, out: Any, mode: str, device: DeviceLike
) -> Any:
    source, axis = along(source if source.shape else reshaped(source, (1,)), axis)
    target = Output(out, device)
    shape = (*source.shape[:axis], *places.shape, *source.shape[axis + 1 :])
    home = choose(device, source, places, target, host_bytes=source.nbytes + places.nbytes)
    view = target.view(shape, source.dtype, home, source, places)
    check(lib.hiplet_take(home._context, source.view, places.view, axis, _MODES[mode], view))
    return target.result_or_scalar() if out is None else target.result()
