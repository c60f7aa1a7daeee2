"""Comparing times: their zones, and one unit as exact bounds on the ticks of another."""

import datetime
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._convert import is_column, to_arrow
from .._warn import warn

_MOST_TICKS = 2**63 - 1
_MONTHS = {"Y": 12, "M": 1}
_SECONDS = {"W": 604800, "D": 86400, "h": 3600, "m": 60, "s": 1} | {
    unit: Fraction(1, 1000**power)
    for power, unit in enumerate(("ms", "us", "ns", "ps", "fs", "as"), 1)
}


def zoning_of(times: Any) -> set[bool]:
    """Whether each has a zone. NumPy's don't count, as those with a zone come back as such."""
    if isinstance(times, datetime.date):
        is_null = times != times  # as pandas' NaT is
        return set() if is_null else {getattr(times, "tzinfo", None) is not None}
    if is_column(times) and (column := to_arrow(times)) is not None:
        kind = getattr(column.type, "value_type", column.type)
        is_time = str(kind).startswith(("timestamp", "date"))
        return {bool(getattr(kind, "tz", None))} if is_time else set()
    letter = getattr(getattr(times, "dtype", None), "kind", None)
    if isinstance(times, list | tuple) or (letter == "O" and times.ndim):
        return set().union(*map(zoning_of, times))
    return {False} if letter == "M" and hasattr(times, "isna") else set()


def check_zones(keys_zoning: set[bool], queries: Any) -> None:
    if len(keys_zoning | zoning_of(queries)) > 1:
        warn("some of these times have a zone, so those that have none are taken for UTC")


def with_even_ticks(times: NDArray[Any]) -> NDArray[Any]:
    """Dates in months or years, whose lengths vary, become dates in days."""
    in_months = times.dtype.kind == "M" and np.datetime_data(times.dtype)[0] in _MONTHS
    return times.astype("M8[D]") if in_months else times


def _ratio(dtype: np.dtype[Any], other: np.dtype[Any]) -> Fraction:
    """How many ticks of `other` make one of `dtype`."""
    (unit, count), (other_unit, other_count) = np.datetime_data(dtype), np.datetime_data(other)
    if "generic" in (unit, other_unit):
        return Fraction(1)
    for lengths in (_MONTHS, _SECONDS):
        if unit in lengths and other_unit in lengths:
            return Fraction(count * lengths[unit]) / (other_count * lengths[other_unit])
    raise TypeError(f"{dtype} can't be compared with {other}, as a month has no fixed length")


def bounding_ticks(
    times: NDArray[Any], dtype: np.dtype[Any], round_up: bool
) -> tuple[NDArray[Any], NDArray[np.bool_], NDArray[np.bool_]]:
    """The nearest times of `dtype` in one direction, and which lie before and after all of them."""
    times = np.atleast_1d(with_even_ticks(times))
    ratio, known = _ratio(times.dtype, dtype), ~np.isnat(times)
    ticks = np.where(known, times.view(np.int64), 0)
    if max(int(np.abs(ticks).max(initial=1)) * ratio.numerator, ratio.denominator) > _MOST_TICKS:
        ticks = ticks.astype(object)
    sign = -1 if round_up else 1
    ticks = sign * (sign * ticks * ratio.numerator // ratio.denominator)
    early, late = ticks < -_MOST_TICKS, ticks > _MOST_TICKS
    bounds = np.where(early | late, 0, ticks).astype(np.int64).view(dtype)
    bounds[~known] = "NaT"
    return bounds, early, late
