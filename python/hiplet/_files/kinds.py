"""What a column of text holds. A kind turns a block of fields into values, or names a bad one."""

import contextlib
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray

from .._convert import holds_exactly
from .refusal import Refusal, shown

DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9].*)?"
ZONE = r".*[T ][0-9:.]+(Z|[-+][0-9:]+)"
_LOCAL_DATE = r"([0-9]{1,4}[-/. ]([0-9]{1,2}|[A-Za-z]{3,})[-/. ][0-9]{2,4})( .*)?"
_INTEGER = "[-+]?[0-9]+"
_REAL = r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,9})?"
_NOT_FINITE = "(?i:[-+]?(nan|inf|infinity))"
_PADDED = r"\+[0-9]+|-?0[0-9]+"


class Fields(NamedTuple):
    text: Any
    lines: NDArray[np.int64]
    decimal: str = "."

    def matches(self, pattern: str) -> NDArray[np.bool_]:
        return np.asarray(pc.match_substring_regex(self.text, f"^(?:{pattern})$"))

    def where(self, chosen: Any) -> "Fields":
        return Fields(self.text.filter(chosen), self.lines[np.asarray(chosen)], self.decimal)

    def require(self, is_good: Any, cause: str, **fixes: Any) -> None:
        """`cause` follows the first bad field, as in "is negative"."""
        if (bad := np.flatnonzero(np.logical_not(is_good))).size:
            field, line = self.text[bad[0]].as_py(), int(self.lines[bad[0]])
            raise Refusal(f"{shown(field)} {cause}", line, **fixes)


Kind = Callable[[Fields], Any]


def _plain(fields: Fields) -> Any:
    """With the usual minus sign and decimal point, and E for Fortran's D."""
    text = pc.replace_substring(fields.text, "\u2212", "-")
    for marks in ((".", "?"), (",", ".")) if fields.decimal == "," else ():
        text = pc.replace_substring(text, *marks)
    return pc.replace_substring_regex(text, r"(\.[0-9]*)[dD]|[dD]([-+])", r"\1e\2")


def _whole(field: str) -> Decimal | None:
    """7.0 and 7e0 count, as programs that know only floats write them."""
    number = Decimal(field) if re.fullmatch(_REAL, field) else None
    return number if number is not None and number == number.to_integral_value() else None


def integers(
    fields: Fields, dtype: DTypeLike = np.int64, within: range | None = None, /, **fixes: Any
) -> NDArray[Any]:
    limits, values = np.iinfo(np.dtype(dtype).str), None
    least, most = (limits.min, limits.max) if within is None else (within.start, within.stop - 1)
    if pc.all(pc.ascii_is_decimal(pc.ascii_ltrim(fields.text, "-"))).as_py():  # Arrow takes 0x1F
        with contextlib.suppress(pa.ArrowInvalid):
            values = fields.text.cast(pa.from_numpy_dtype(dtype)).to_numpy()
    if values is None:
        values = np.array([*map(_whole, _plain(fields).to_pylist())], object)
        fields.require([one is not None for one in values], "is not an integer", **fixes)
    fields.require((least <= values) & (values <= most), f"is not from {least} to {most}", **fixes)
    return values.astype(dtype, copy=False)


def _refuse_number(bad: Fields) -> None:
    bad.require(~bad.matches(_LOCAL_DATE), "may be a date, and those must be like 2024-03-05")
    other = bad._replace(decimal="," if bad.decimal == "." else ".")
    fixes = {"decimal": other.decimal} if re.fullmatch(_REAL, _plain(other)[0].as_py()) else {}
    bad.require([False], "is not a plain number", **fixes)


def reals(fields: Fields, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    try:
        values = (fields.text if fields.decimal == "." else _plain(fields)).cast("f8").to_numpy()
    except pa.ArrowInvalid:
        plain = fields._replace(text=_plain(fields))
        if (bad := fields.where(~plain.matches(f"{_REAL}|{_NOT_FINITE}"))).lines.size:
            _refuse_number(bad)
        values = plain.text.cast("f8").to_numpy()
    with np.errstate(over="ignore"):
        result: NDArray[Any] = values.astype(dtype, copy=False)
    infinite = fields.where(np.isinf(result))
    infinite.require(infinite.matches(".?(?i:inf|infinity)"), f"is too large for {result.dtype}")
    return result


def weights(fields: Fields) -> NDArray[Any]:
    values, cause = reals(fields), "is no weight: those are finite and not negative"
    fields.require((values >= 0) & (values < np.inf), cause, weighted=False)
    return values


def numbers(fields: Fields) -> NDArray[Any]:
    """int64, uint64 or float64: the first that holds them all, and rounds no integer."""
    digits = pc.ascii_is_decimal(pc.utf8_ltrim(fields.text, "+-\u2212"))
    if pc.all(digits, min_count=0).as_py():
        is_wide = (reals(fields) >= 2**62).any() and not pc.any(
            pc.starts_with(fields.text, "-")
        ).as_py()
        values = integers(fields, np.uint64 if is_wide else np.int64, dtype="float64")
        return values.astype(np.int64) if is_wide and values.max() < 2**63 else values
    values = reals(fields)
    large = fields.where(np.asarray(digits) & (np.abs(values) >= 2**53))
    is_exact = [Decimal(one) == float(one) for one in _plain(large).to_pylist()]
    large.require(is_exact, "is among floats, and float64 would round it", dtype="float64")
    return values


def times(fields: Fields, zoned: bool) -> NDArray[Any]:
    """ISO 8601, in the coarsest unit that holds them. Those with a zone become UTC."""
    fields.require(fields.matches(DATE), "is not a date such as 2024-03-05 or 2024-03-05T10:00Z")
    fields.require(fields.matches(ZONE) == zoned, "differs from the first in having a time zone")
    kinds = [pa.timestamp(unit, "UTC" if zoned else None) for unit in ("s", "ms", "us", "ns")]
    for kind in (pa.date32(), *kinds):
        with contextlib.suppress(pa.ArrowInvalid):
            return np.asarray(fields.text.cast(kind))
    for half in np.array_split(np.arange(len(fields.lines)), 2) if len(fields.lines) > 1 else ():
        times(Fields(fields.text.take(half), fields.lines[half]), zoned)  # to find the bad one
    raise Refusal(
        f"{shown(fields.text[0].as_py())} is no valid time, or no unit holds it with the rest",
        int(fields.lines[0]),
    )


def text(fields: Fields) -> Any:
    return fields.text


def _integer_labels(fields: Fields) -> NDArray[Any]:
    """Those that lose nothing as numbers: not 007, nor +44."""
    low, cause = (
        fields.where(pc.less(fields.text, "1")),
        "would not stay as written if it were a number",
    )
    low.require(~low.matches(_PADDED), cause, labels=["text", "int"])
    return integers(fields, labels="text")


def of_labels(labels: str | None, sample: list[str]) -> Kind:
    """A few words among numbers are more likely damage than labels, so they get refused."""
    if labels is not None:
        return text if labels == "text" else lambda fields: integers(fields, labels="text")
    whole = [(field, number) for field in sample if (number := _whole(field)) is not None]
    needs_text = any(
        re.fullmatch(_PADDED, field)
        or (re.fullmatch(_INTEGER, field) and not -(2**63) <= number < 2**63)
        for field, number in whole
    )
    return text if needs_text or 2 * len(whole) < max(len(sample), 1) else _integer_labels


def of_dtype(dtype: np.dtype[Any]) -> Kind:
    if dtype.kind not in "biuf":
        raise TypeError(f"text can be read as integers or floats, not as {dtype}")
    if dtype.kind == "b":
        return lambda fields: integers(fields, np.uint8, range(2))
    return lambda fields: (reals if dtype.kind == "f" else integers)(
        fields, dtype.newbyteorder("=")
    )


def join(blocks: list[Any]) -> Any:
    """Those of `numbers` and `times` may differ in dtype."""
    if isinstance(blocks[0], pa.Array):
        return pa.chunked_array(blocks)
    blocks = [block for block in blocks if len(block)] or blocks[:1]
    dtype = np.result_type(*{block.dtype for block in blocks})
    if dtype.kind == "f" and all(
        block.dtype.kind in "iu" and block.min(initial=0) >= 0 for block in blocks
    ):
        dtype = np.dtype(np.uint64)
    elif not all(holds_exactly(dtype, block) for block in blocks) or dtype.kind not in {
        block.dtype.kind for block in blocks
    }:
        fixes: dict[str, Any] = {"dtype": "float64"} if dtype.kind == "f" else {}
        raise Refusal("no one type holds all of its values exactly", **fixes)
    return np.concatenate(blocks, dtype=dtype, casting="unsafe")
