"""Exact quantiles. The device selects the order statistics, and the host weighs each pair."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._array import Operand, deliver, operand
from .._convert import to_numpy
from .._device import Device, DeviceLike, choose
from .._native import check, ffi, lib
from ._keys import as_keys, as_numbers, axis_of, merged_last, numbers_view, order_options

# Hyndman and Fan's continuous estimates, by their plotting positions' alpha and beta.
_CONTINUOUS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (1 / 2, 1 / 2),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
# The methods that give one of the keys, by its rank among n.
_DISCRETE = {
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "closest_observation": lambda n, q: np.rint(n * q) - 1,
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.rint((n - 1) * q),
}
_METHODS = ("linear", "midpoint", "averaged_inverted_cdf", *_CONTINUOUS, *_DISCRETE)


def _fractional_ranks(method: str, n: int, q: NDArray[Any]) -> Any:
    if method in _DISCRETE:
        return _DISCRETE[method](n, q)
    if method == "linear":
        return (n - 1) * q
    if method == "midpoint":
        return (np.floor((n - 1) * q) + np.ceil((n - 1) * q)) / 2
    if method == "averaged_inverted_cdf":
        return (np.ceil(n * q - 1) + np.floor(n * q)) / 2
    alpha, beta = _CONTINUOUS[method]
    return n * q + (alpha + q * (1 - alpha - beta)) - 1


def _order_statistics(rows: Operand, ranks: NDArray[np.int64], home: Device) -> NDArray[Any]:
    """The keys at `ranks`, which may repeat. Their axes come first."""
    distinct, places = np.unique(ranks, return_inverse=True)
    found = operand(np.empty((*rows.shape[:-1], len(distinct)), rows.dtype.newbyteorder("=")))
    numbers, settings = as_numbers(rows), order_options(rows)
    wanted = ffi.from_buffer("int64_t[]", distinct), len(distinct)
    view = numbers_view(found.view, rows.dtype)
    check(lib.hiplet_order_statistics(home._context, numbers.view, -1, *wanted, settings, view))
    return np.moveaxis(found.numpy(), -1, 0)[places.reshape(ranks.shape)]


def _share_type(keys: np.dtype[Any], q: Any, levels: NDArray[Any]) -> np.dtype[Any]:
    """As in NumPy's promotion, a Python number takes the keys' precision."""
    if keys.kind in "iumM":
        return np.dtype(np.float64)
    return keys if type(q) in (int, float) else np.promote_types(levels.dtype, np.float16)


def _between(low: NDArray[Any], high: NDArray[Any], share: NDArray[Any]) -> NDArray[Any]:
    """Measured from the nearer end, so that it is monotone and exact at both."""
    if low.dtype.kind in "iu":  # whose difference may not fit
        low, high = low.astype(share.dtype), high.astype(share.dtype)
    with np.errstate(invalid="ignore"):
        gap = high - low
        inside = np.where(share < 0.5, low + gap * share, high - gap * (1 - share))
    return np.where((share == 0) | (low == high), low, inside)


def quantile(
    a: Any,
    q: Any,
    axis: int | tuple[int, ...] | None = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    device: DeviceLike = None,
) -> Any:
    """`numpy.quantile`, by any of its methods but with no weights. `a` is never overwritten."""
    if method not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(_METHODS)}, not {method!r}")
    source, levels = as_keys(a, device), to_numpy(q, "q")
    if levels.dtype.kind not in "biuf":
        raise TypeError(f"q must be integers or floats, not {levels.dtype}")
    if not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError("quantiles must be in the range [0, 1]")
    ndim = len(source.shape)
    given = range(ndim) if axis is None else axis if isinstance(axis, tuple | list) else [axis]
    axes = tuple(axis_of(one, ndim) for one in given)
    if len(set(axes)) != len(axes):
        raise ValueError(f"axis {axis} names an axis twice")
    rows = merged_last(source, axes)
    if not (n := rows.shape[-1]):
        raise IndexError("there is no quantile of no keys")

    home = choose(device, source, host_bytes=source.nbytes)
    ranks = np.clip(_fractional_ranks(method, n, levels.astype(np.float64).ravel()), 0, n - 1)
    may_have_nan = source.dtype.kind not in "biu"  # and then it is the last key
    ends = np.concatenate([np.floor(ranks), np.ceil(ranks), [n - 1] * may_have_nan])
    found = _order_statistics(rows, ends.astype(np.int64), home)
    result, high = found[: len(ranks)], found[len(ranks) : 2 * len(ranks)]
    is_whole = method == "linear" and levels.dtype.kind != "f"
    if method not in _DISCRETE and not is_whole:
        if source.dtype.kind == "b":
            raise TypeError("bool can't be interpolated: pass a method such as 'nearest'")
        share = (ranks % 1).astype(_share_type(result.dtype, q, levels))
        result = _between(result, high, share.reshape(-1, *[1] * (result.ndim - 1)))
    if may_have_nan:
        result = np.where(np.isnan(found[-1]), found[-1], result)

    kept = [1 if i in axes else length for i, length in enumerate(source.shape)]
    shape = (*levels.shape, *(kept if keepdims else rows.shape[:-1]))
    if not shape and getattr(out, "shape", None) == (1,):  # which NumPy takes for a scalar
        shape = (1,)
    return deliver(result.reshape(shape), out, device, source)
