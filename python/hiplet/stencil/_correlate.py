"""Linear stencils from an array of weights."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._array import operand
from .._device import DeviceLike
from .._native import lib
from .._view import exactly
from ._arguments import Boundary
from ._stencil import Stencil

Offsets = tuple[tuple[int, ...], ...]

# Devices differ on what a double becomes in an integer type that can't hold it.
_WRAPPING = (
    "const double sum = {};"
    "if (sum < 0) next.u = (long long)sum; else next.u = (unsigned long long)sum;"
)


@functools.lru_cache(maxsize=32)
def _stencil(dtype: np.dtype[Any], offsets: Offsets, literals: tuple[str, ...] | None) -> Stencil:
    weights = literals or [f"w{i}" for i in range(len(offsets))]
    terms = [
        f"{weight} * u({', '.join(map(str, at))})"
        for weight, at in zip(weights, offsets, strict=True)
    ]
    params = (
        {} if literals else dict.fromkeys(weights, dtype if dtype == np.float32 else np.float64)
    )
    radius = max((abs(step) for at in offsets for step in at), default=0)
    total = " + ".join(terms) or "0"
    rule = _WRAPPING.format(total) if dtype.kind in "iu" else f"next.u = {total};"
    return Stencil(rule, {"u": dtype}, params, radius)


def correlate(
    cells: Any,
    weights: ArrayLike,
    steps: int = 1,
    boundary: Boundary = "reflect",
    halo_value: Any = 0,
    *,
    out: Any = None,
    memory_limit: int | None = None,
    device: DeviceLike = None,
) -> Any:
    """`scipy.ndimage.correlate`, applied `steps` times.

    float32 is summed in float32. Integers are summed in float64, then truncated and wrapped.
    """
    source, kernel = (
        operand(cells, device),
        exactly(operand(weights).numpy(), np.dtype(np.float64), "weights"),
    )
    if kernel.ndim != len(source.shape) or not kernel.size:
        raise ValueError(
            f"weights of shape {kernel.shape} don't suit cells of shape {source.shape}"
        )
    if not np.isfinite(kernel).all():
        raise ValueError("the weights must be finite")
    offsets = tuple(map(tuple, (np.argwhere(kernel) - np.array(kernel.shape) // 2).tolist()))
    values = kernel[kernel != 0].tolist()

    # As parameters, other weights of the same pattern need no new kernel.
    few, suffix = len(values) <= lib.HIPLET_MAX_PARAMS, "f" if source.dtype == np.float32 else ""
    stencil = _stencil(
        source.dtype, offsets, None if few else tuple(value.hex() + suffix for value in values)
    )
    params = dict(zip(stencil.params, values, strict=False))
    return stencil.run(
        cells,
        steps,
        params,
        boundary,
        halo_value,
        out=out,
        memory_limit=memory_limit,
        device=device,
    )
