"""Weights, made ready for drawing from."""

from typing import Any, NoReturn

import numpy as np

from .._array import Operand, is_on_device, operand
from .._convert import to_numpy
from .._device import DeviceLike, choose
from .._kernel import Handle, Launch
from .._native import check, create, ffi, lib
from .._view import exactly


def as_weights(values: Any, name: str, device: DeviceLike) -> Operand:
    """float32 stays as it is, since a sum of those is allowed more rounding."""
    if not isinstance(values, Operand) and not is_on_device(values):
        values = to_numpy(values, name)
        values = values if values.dtype == np.float32 else exactly(values, np.dtype(float), name)
    given = values if isinstance(values, Operand) else operand(values, device, name)
    if len(given.shape) != 1:
        raise ValueError(f"{name} must have one dimension, not shape {given.shape}")
    return given


class Weights(Handle):
    """An alias table, built once: the `p` of `Generator.choice`, or a kernel's `hiplet::Weights`.

    The weights are finite and at least 0. Their sum, which is `total`, need not be 1.
    """

    _parameter_kind = lib.HIPLET_PARAMETER_WEIGHTS

    def __init__(self, weights: Any, *, device: DeviceLike = None) -> None:
        values, total = as_weights(weights, "weights", device), ffi.new("double *")
        self.device = choose(device, values)
        self._table = create(
            "weights", lib.hiplet_weights_create, self.device._context, values.view, total
        )
        self._count = values.size
        self.total: float = total[0]

    def __len__(self) -> int:
        return self._count

    def __reduce__(self) -> NoReturn:
        raise TypeError("Weights don't pickle: store the weights, which always give the same table")

    def __repr__(self) -> str:
        return f"<hiplet.random.Weights of {self._count} items on {self.device}>"

    def _as_argument(self, launch: Launch, element: np.dtype[Any]) -> Any:
        launch.require(self.device, "the table of weights")
        handle = ffi.new("hiplet_weights_handle *")
        check(lib.hiplet_weights_get_handle(self._table, handle))
        return handle
