"""Linear stencils from an array of weights."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._array import empty, operand
from .._device import DeviceLike, choose
from .._native import integer
from .._view import Shape, exactly
from ._arguments import Boundary
from ._stencil import Stencil

Dtypes = tuple[np.dtype[Any], np.dtype[Any]]  # of the cells, and of the result

# More weights than this are walked by loops, of which only the innermost is unrolled.
_MOST_UNROLLED, _LONGEST_UNROLLED_ROW = 320, 64

_SCIPY_MODES = {"grid-mirror": "reflect", "grid-constant": "constant", "grid-wrap": "wrap"}


class _Unrolled(Stencil):
    """Its table goes in the launch's arguments. At constant indices a GPU takes those straight as
    operands, which leaves its registers and its L1 cache to the cells."""

    def _param_lanes(self, dtype: np.dtype[Any]) -> int:
        return math.prod(dtype.shape)


def _sum_type(dtypes: Dtypes) -> tuple[type, str, str]:
    """With the text that adds a product to `sum`. A sum that will be truncated has to be rounded
    just as SciPy's is, or the mean of nine 41s would be 40."""
    if all(dtype == np.float32 for dtype in dtypes):
        return np.float32, "float", "fmaf({}, {}, sum)"
    return np.float64, "double", "fma({}, {}, sum)" if dtypes[1].kind == "f" else "sum + {} * {}"


def _stencil(
    kind: type[Stencil], dtypes: Dtypes, lines: list[str], params: dict[str, Any], radius: int
) -> Stencil:
    """The lines add up `sum`. Devices differ on what a double becomes in an integer type that
    can't hold it, so it goes by way of one that can."""
    source, target = dtypes
    whole = "(sum < 0 ? (unsigned long long)(long long)sum : (unsigned long long)sum)"
    value = {"f": "sum", "b": f"(unsigned char){whole}"}.get(target.kind, whole)
    rule = "\n".join([*lines, f"next.{'u' if source == target else 'v'} = {value};"])
    if source == target:
        return kind(rule, {"u": source}, params, radius)
    return kind(rule, {"u": source, "v": target}, params, radius, read_only="u")


def _unrolled(dtypes: Dtypes, offsets: list[list[int]]) -> Stencil:
    real, c_type, addition = _sum_type(dtypes)
    cells = [f"{c_type}(u({','.join(map(str, at))}))" for at in offsets]
    terms = [f"sum = {addition.format(f'w[{i}]', cell)};" for i, cell in enumerate(cells)]
    params = {"w": (real, max(len(offsets), 2))}  # one value would be no table
    radius = max((abs(step) for at in offsets for step in at), default=0)
    return _stencil(_Unrolled, dtypes, [f"{c_type} sum = 0;", *terms], params, radius)


def _looped(dtypes: Dtypes, shape: Shape, first: Shape, has_zeros: bool) -> Stencil:
    """A weight of zero leaves its cell out, even if that is not finite."""
    real, c_type, addition = _sum_type(dtypes)
    names = "zyx"[-len(shape) :]
    lines = [f"{c_type} sum = 0; const {c_type} *weight = w;"]
    for name, start, length in zip(names, first, shape, strict=True):
        unrolls = name == "x" and length <= _LONGEST_UNROLLED_ROW
        lines.append(
            f"{'HL_UNROLL_RULE' if unrolls else 'HIPLET_ROLLED'} "
            f"for (int {name} = {start}; {name} < {start + length}; {name}++)"
        )
    cell = f"{c_type}(u({','.join(names)}))"
    total = addition.format("*weight", cell)
    lines.append(f"sum = {f'*weight ? {total} : sum' if has_zeros else total}, weight++;")
    radius = max(
        max(-start, start + length - 1) for start, length in zip(first, shape, strict=True)
    )
    return _stencil(Stencil, dtypes, lines, {"w": (real, math.prod(shape))}, radius)


@functools.lru_cache(maxsize=32)
def _stencil_for(dtypes: Dtypes, shape: Shape, first: Shape, nonzero: bytes) -> tuple[Stencil, Any]:
    """`nonzero` has a bool for each weight. Also returns which of them make up the table."""
    is_kept = np.frombuffer(nonzero, bool).reshape(shape)
    kept = np.flatnonzero(is_kept)
    if len(kept) > _MOST_UNROLLED:
        return _looped(dtypes, shape, first, not is_kept.all()), slice(None)
    stencil = _unrolled(dtypes, (np.argwhere(is_kept) + first).tolist())
    return stencil, np.resize(kept, stencil.params["w"].shape)


@functools.lru_cache(maxsize=8)
def _filter_for(dtypes: Dtypes, shape: Shape, first: Shape, values: bytes) -> tuple[Stencil, Any]:
    """The stencil and its table. Making that takes a tenth as long as a GPU's pass over a large
    grid does, and a loop passes the same weights again and again."""
    weights = np.frombuffer(values, np.float64)
    if not np.isfinite(weights).all():
        raise ValueError("the weights must be finite")
    stencil, entries = _stencil_for(dtypes, shape, first, (weights != 0).tobytes())
    return stencil, weights[entries].astype(stencil.params["w"].base)


def _first_offsets(shape: Shape, origin: Any) -> Shape:
    is_one = isinstance(origin, int)  # the usual case, and NumPy is slow to broadcast
    origins = [origin] * len(shape) if is_one else np.broadcast_to(origin, len(shape)).tolist()
    return tuple(
        -(length // 2) - integer(shift, "origin", -(length // 2), (length - 1) // 2)
        for length, shift in zip(shape, origins, strict=True)
    )


def _as_cell(cval: Any, dtype: np.dtype[Any]) -> Any:
    """SciPy's is a float, even beside integers."""
    if dtype.kind == "f" or not isinstance(cval, float | np.floating):
        return cval
    if not float(cval).is_integer():
        raise ValueError(f"cells of {dtype} can't have a cval of {cval}: convert them to floats")
    return bool(cval) if dtype.kind == "b" and cval in (0, 1) else int(cval)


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
    source = operand(cells, device)
    on_host = weights if type(weights) is np.ndarray else operand(weights).numpy()
    kernel = exactly(on_host, np.dtype(np.float64), "weights")
    if kernel.ndim != len(source.shape) or not kernel.size or not 1 <= kernel.ndim <= 3:
        raise ValueError(
            f"weights of shape {kernel.shape} don't suit cells of shape {source.shape}, "
            "which must have 1 to 3 dimensions"
        )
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

    first = _first_offsets(kernel.shape, origin)
    stencil, table = _filter_for(dtypes, kernel.shape, first, kernel.tobytes())
    halo = halo_value if cval is None else _as_cell(cval, source.dtype)
    result = stencil.run(
        cells,
        steps,
        {"w": table},
        boundary if mode is None else mode,
        halo if target == source.dtype else {"u": halo},
        out=out,
        memory_limit=memory_limit,
        device=device,
    )
    return result if target == source.dtype else out
