"""Comparing times: their zones, and one unit as exact bounds on the ticks of another."""

import datetime
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._convert import is_column, to_arrow

_MOST_TICKS = 2**63 - 1
_MONTHS = {"Y": 12, "M": 1}
_SECONDS = {"W": 604800, "D": 86400, "h": 3600, "m": 60, "s": 1} | {
    unit: Fraction(1, 1000**power)
    for power, unit in enumerate(("ms", "us", "ns", "ps", "fs", "as"), 1)
}


def has_zone(times: Any) -> bool | None:
    """None for NumPy's times, which are also what those with a zone come back as."""
    if isinstance(times, list | tuple):
        return next((found for found in map(has_zone, times) if found is not None), None)
    if isinstance(times, datetime.date):
        is_null = times != times  # as pandas' NaT is
        return None if is_null else getattr(times, "tzinfo", None) is not None
    if is_column(times) and (column := to_arrow(times)) is not None:
        return bool(column.type.tz) if hasattr(column.type, "tz") else None
    return False if hasattr(times, "isna") and times.dtype.kind == "M" else None


def check_zones(keys_have_zone: bool | None, queries: Any) -> None:
    if keys_have_zone is not None and has_zone(queries) == (not keys_have_zone):
        one, other = ("keys", "queries") if keys_have_zone else ("queries", "keys")
        raise TypeError(f"the {one} have a time zone and the {other} have none: give them one")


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
