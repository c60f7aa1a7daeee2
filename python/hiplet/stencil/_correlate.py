"""Linear stencils from an array of weights."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._array import operand
from .._device import DeviceLike
from .._native import integer, lib
from .._view import Shape, exactly
from ._arguments import Boundary
from ._stencil import Stencil

Offsets = tuple[tuple[int, ...], ...]

# More weights than this are walked by loops, of which only the innermost is unrolled.
_MOST_UNROLLED, _LONGEST_UNROLLED_ROW = 320, 64

_SCIPY_MODES = {"grid-mirror": "reflect", "grid-constant": "constant", "grid-wrap": "wrap"}


def _sum_type(dtype: np.dtype[Any]) -> tuple[type, str, str]:
    return (np.float32, "float", "fmaf") if dtype == np.float32 else (np.float64, "double", "fma")


def _assignment(dtype: np.dtype[Any]) -> str:
    """Devices differ on what a double becomes in an integer type that can't hold it."""
    if dtype.kind == "f":
        return "next.u = sum;"
    whole = "(sum < 0 ? (unsigned long long)(long long)sum : (unsigned long long)sum)"
    return f"next.u = (unsigned char){whole};" if dtype.kind == "b" else f"next.u = {whole};"


@functools.lru_cache(maxsize=32)
def _unrolled(dtype: np.dtype[Any], offsets: Offsets) -> Stencil:
    """A few weights are parameters, which the kernels read as constants. More are a table."""
    real, c_type, fma = _sum_type(dtype)
    few = len(offsets) <= lib.HIPLET_MAX_PARAMS
    weights = [f"w{i}" if few else f"w[{i}]" for i in range(len(offsets))]
    terms = [
        f"sum = {fma}({weight}, {c_type}(u({','.join(map(str, at))})), sum);"
        for weight, at in zip(weights, offsets, strict=True)
    ]
    params = dict.fromkeys(weights, real) if few else {"w": (real, len(offsets))}
    radius = max((abs(step) for at in offsets for step in at), default=0)
    rule = "\n".join([f"{c_type} sum = 0;", *terms, _assignment(dtype)])
    return Stencil(rule, {"u": dtype}, params, radius)


@functools.lru_cache(maxsize=32)
def _looped(dtype: np.dtype[Any], shape: Shape, first: Shape, has_zeros: bool) -> Stencil:
    """A weight of zero leaves its cell out, even if that is not finite."""
    real, c_type, fma = _sum_type(dtype)
    names = "zyx"[-len(shape) :]
    lines = [f"{c_type} sum = 0; const {c_type} *weight = w;"]
    for name, start, length in zip(names, first, shape, strict=True):
        unrolls = name == "x" and length <= _LONGEST_UNROLLED_ROW
        lines.append(
            f"{'HL_UNROLL_RULE' if unrolls else 'HIPLET_ROLLED'} "
            f"for (int {name} = {start}; {name} < {start + length}; {name}++)"
        )
    cell = f"{c_type}(u({','.join(names)}))"
    total = f"{fma}(*weight, {cell}, sum)"
    lines.append(f"sum = {f'*weight ? {total} : sum' if has_zeros else total}, weight++;")
    radius = max(
        max(-start, start + length - 1) for start, length in zip(first, shape, strict=True)
    )
    rule = "\n".join([*lines, _assignment(dtype)])
    return Stencil(rule, {"u": dtype}, {"w": (real, math.prod(shape))}, radius)


def _first_offsets(shape: Shape, origin: Any) -> Shape:
    origins = np.broadcast_to(origin, len(shape)).tolist()
    return tuple(
        -(length // 2) - integer(shift, "origin", -(length // 2), (length - 1) // 2)
        for length, shift in zip(shape, origins, strict=True)
    )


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
    mode: Boundary | None = None,
    cval: Any = None,
    output: Any = None,
    origin: Any = 0,
) -> Any:
    """`scipy.ndimage.correlate`, applied `steps` times.

    SciPy's `mode`, `cval` and `output` stand for `boundary`, `halo_value` and `out`. float32 is
    summed in float32. Integers are summed in float64, then truncated and wrapped.
    """
    source, kernel = (
        operand(cells, device),
        exactly(operand(weights).numpy(), np.dtype(np.float64), "weights"),
    )
    if kernel.ndim != len(source.shape) or not kernel.size or not 1 <= kernel.ndim <= 3:
        raise ValueError(
            f"weights of shape {kernel.shape} don't suit cells of shape {source.shape}, "
            "which must have 1 to 3 dimensions"
        )
    if not np.isfinite(kernel).all():
        raise ValueError("the weights must be finite")
    if output is not None and out is not None:
        raise TypeError("pass output or out, not both")
    if isinstance(mode, str):
        mode = _SCIPY_MODES.get(mode, mode)

    first, is_kept = _first_offsets(kernel.shape, origin), kernel != 0
    if is_kept.sum() <= _MOST_UNROLLED:
        offsets = tuple(map(tuple, (np.argwhere(is_kept) + first).tolist()))
        stencil, values = _unrolled(source.dtype, offsets), kernel[is_kept]
    else:
        stencil = _looped(source.dtype, kernel.shape, first, not is_kept.all())
        values = kernel.ravel()
    params = (
        {"w": values}
        if "w" in stencil.params
        else dict(zip(stencil.params, values.tolist(), strict=True))
    )
    return stencil.run(
        cells,
        steps,
        params,
        boundary if mode is None else mode,
        halo_value if cval is None else cval,
        out=out if output is None else output,
        memory_limit=memory_limit,
        device=device,
    )
