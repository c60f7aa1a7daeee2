"""Linear stencils from an array of weights."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._array import empty, operand
from .._device import DeviceLike, choose
from .._native import integer, lib
from .._view import Shape, exactly
from ._arguments import Boundary
from ._stencil import Stencil

Offsets = tuple[tuple[int, ...], ...]
Dtypes = tuple[np.dtype[Any], np.dtype[Any]]  # of the cells, and of the result

# Loops, of which only the innermost is unrolled, walk more weights than can be parameters. Up to
# so many are unrolled even then, if most of their box is zeros.
_MOST_UNROLLED, _LONGEST_UNROLLED_ROW = 320, 64

_SCIPY_MODES = {"grid-mirror": "reflect", "grid-constant": "constant", "grid-wrap": "wrap"}


def _sum_type(dtypes: Dtypes) -> tuple[type, str, str]:
    is_single = all(dtype == np.float32 for dtype in dtypes)
    return (np.float32, "float", "fmaf") if is_single else (np.float64, "double", "fma")


def _stencil(dtypes: Dtypes, lines: list[str], params: dict[str, Any], radius: int) -> Stencil:
    """The lines add up `sum`. Devices differ on what a double becomes in an integer type that
    can't hold it, so it goes by way of one that can."""
    source, target = dtypes
    whole = "(sum < 0 ? (unsigned long long)(long long)sum : (unsigned long long)sum)"
    value = {"f": "sum", "b": f"(unsigned char){whole}"}.get(target.kind, whole)
    rule = "\n".join([*lines, f"next.{'u' if source == target else 'v'} = {value};"])
    if source == target:
        return Stencil(rule, {"u": source}, params, radius)
    return Stencil(rule, {"u": source, "v": target}, params, radius, read_only="u")


@functools.lru_cache(maxsize=32)
def _unrolled(dtypes: Dtypes, offsets: Offsets) -> Stencil:
    """A few weights are parameters, which the kernels read as constants. More are a table."""
    real, c_type, fma = _sum_type(dtypes)
    few = len(offsets) <= lib.HIPLET_MAX_PARAMS
    weights = [f"w{i}" if few else f"w[{i}]" for i in range(len(offsets))]
    terms = [
        f"sum = {fma}({weight}, {c_type}(u({','.join(map(str, at))})), sum);"
        for weight, at in zip(weights, offsets, strict=True)
    ]
    params = dict.fromkeys(weights, real) if few else {"w": (real, len(offsets))}
    radius = max((abs(step) for at in offsets for step in at), default=0)
    return _stencil(dtypes, [f"{c_type} sum = 0;", *terms], params, radius)


@functools.lru_cache(maxsize=32)
def _looped(dtypes: Dtypes, shape: Shape, first: Shape, has_zeros: bool) -> Stencil:
    """A weight of zero leaves its cell out, even if that is not finite."""
    real, c_type, fma = _sum_type(dtypes)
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
    return _stencil(dtypes, lines, {"w": (real, math.prod(shape))}, radius)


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

    is_dtype = isinstance(output, type | str | np.dtype)
    out = out if output is None or is_dtype else output
    target = (
        np.dtype(output)
        if is_dtype
        else source.dtype
        if output is None
        else operand(output, device).dtype
    )
    dtypes = source.dtype, target
    if target != source.dtype:
        if steps != 1:
            raise ValueError(f"an output of {target} takes one step of {source.dtype}, not {steps}")
        home = choose(device, source)
        if out is None:
            out = (
                empty(source.shape, target, device=home)
                if source.device
                else np.empty(source.shape, target)
            )
        cells = {"u": cells, "v": out}

    first, is_kept = _first_offsets(kernel.shape, origin), kernel != 0
    count = np.count_nonzero(is_kept)
    if count <= lib.HIPLET_MAX_PARAMS or count <= min(_MOST_UNROLLED, kernel.size // 4):
        offsets = tuple(map(tuple, (np.argwhere(is_kept) + first).tolist()))
        stencil, values = _unrolled(dtypes, offsets), kernel[is_kept]
    else:
        stencil = _looped(dtypes, kernel.shape, first, not is_kept.all())
        values = kernel.ravel()
    params = (
        {"w": values}
        if "w" in stencil.params
        else dict(zip(stencil.params, values.tolist(), strict=True))
    )
    halo = halo_value if cval is None else cval
    result = stencil.run(
        cells,
        steps,
        params,
        boundary if mode is None else mode,
        halo if target == source.dtype else {"u": halo},
        out=out,
        memory_limit=memory_limit,
        device=device,
    )
    return result if target == source.dtype else out
