"""What a column of text holds.

NumPy parses a block of lines as `dtype`, and `accepts` vets the result. If either fails, `parse`
takes that block a field at a time: it alone has the last word, and says what is wrong.
"""

import collections
import itertools
import math
import re
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .refusal import Refusal, shown

INTEGER = re.compile(r"[-+]?[0-9]{1,400}")
REAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]{1,9})?", re.IGNORECASE)
NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)
_PADDED = re.compile(r"\+|-?0[0-9]")
_EXACT_IN_FLOAT64 = 2**53


class Kind:
    dtype: np.dtype[Any] = np.dtype(np.int64)
    is_numeric = True

    def trusts(self, text: str) -> bool:
        """Whether NumPy would lose nothing of this block."""
        return True

    def accepts(self, values: NDArray[Any]) -> bool:
        return True

    def finish(self, values: NDArray[Any]) -> NDArray[Any]:
        return values

    def parse(self, field: str) -> Any:
        """Raises a `Refusal` whose cause follows the field, as in "is negative"."""
        raise NotImplementedError

    def pack(self, values: list[Any]) -> NDArray[Any]:
        return np.array(values, self.dtype)

    def join(self, blocks: list[NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate(blocks)


def _real(field: str) -> float:
    if not REAL.fullmatch(field) and not NOT_FINITE.fullmatch(field):
        fixes: dict[str, Any] = {"decimal": ...} if REAL.fullmatch(field.replace(",", ".")) else {}
        raise Refusal("is not a plain number", **fixes)
    return float(field)


def _whole(field: str) -> int | Decimal | None:
    """7.0 and 7e0 count, as programs that know only floats write them."""
    if INTEGER.fullmatch(field):
        return int(field)
    if REAL.fullmatch(field) and (number := Decimal(field)) == number.to_integral_value():
        return number
    return None


class Integer(Kind):
    def __init__(
        self, dtype: DTypeLike = np.int64, within: range | None = None, **fixes: Any
    ) -> None:
        self.dtype = np.dtype(dtype)
        limits = np.iinfo(self.dtype.str)
        self._within = range(limits.min, limits.max + 1) if within is None else within
        self._fixes = fixes

    def accepts(self, values: NDArray[Any]) -> bool:
        return int(values.min()) in self._within and int(values.max()) in self._within

    def parse(self, field: str) -> int:
        if (number := _whole(field)) is None:
            raise Refusal("is not an integer", **self._fixes)
        least, most = self._within.start, self._within.stop - 1
        if not least <= number <= most:
            raise Refusal(f"is not from {least} to {most}", **self._fixes)
        return int(number)


class Real(Kind):
    def __init__(self, dtype: DTypeLike = np.float64) -> None:
        self._result = np.dtype(dtype)
        self._most = float(np.finfo(self._result.str).max)
        self.dtype = np.dtype(np.float64)

    def accepts(self, values: NDArray[Any]) -> bool:
        return not (np.abs(values) > self._most).any()

    def parse(self, field: str) -> float:
        # The largest value of a type, once printed, may be a little over it.
        if abs(number := _real(field)) / (1 + 2**-25) > self._most and REAL.fullmatch(field):
            raise Refusal(f"is too large for {self._result}")
        return number

    def join(self, blocks: list[NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate(blocks, dtype=self._result)


def of_dtype(dtype: np.dtype[Any]) -> Kind:
    if dtype.kind not in "biuf":
        raise TypeError(f"text can be read as integers or floats, not as {dtype}")
    if dtype.kind == "b":
        return Integer(np.uint8, range(2))
    return (Real if dtype.kind == "f" else Integer)(dtype.newbyteorder("="))


class Weight(Kind):
    dtype = np.dtype(np.float64)

    def accepts(self, values: NDArray[Any]) -> bool:
        return bool(values.min() >= 0 and values.max() < math.inf)

    def parse(self, field: str) -> float:
        if not 0 <= (number := _real(field)) < math.inf:
            raise Refusal("is no weight: those are finite and not negative", weighted=False)
        return number


class Number(Kind):
    """int64, uint64 or float64: the first that holds them all, and rounds no integer."""

    def accepts(self, values: NDArray[Any]) -> bool:
        return self.dtype.kind != "f" or not (np.abs(values) >= _EXACT_IN_FLOAT64).any()

    def parse(self, field: str) -> int | float:
        if not INTEGER.fullmatch(field):
            return Real().parse(field) if "e" in field.lower() else _real(field)
        if not -(2**63) <= (number := int(field)) < 2**64:
            raise Refusal("does not fit in 64 bits", dtype="float64")
        return number

    def _widen(self, integers: list[int], real: bool) -> None:
        least, most = min(integers, default=0), max(integers, default=0)
        if real:
            if rounded := next((one for one in integers if float(one) != one), None):
                cause = f"it has both floats and {rounded}, which float64 would round"
                raise Refusal(cause, dtype="float64")
        elif least < 0 and most >= 2**63:
            raise Refusal(f"no integer type holds both {least} and {most}", dtype="float64")
        self.dtype = np.dtype(np.float64 if real else np.uint64 if most >= 2**63 else np.int64)

    def pack(self, values: list[Any]) -> NDArray[Any]:
        integers = [value for value in values if isinstance(value, int)]
        self._widen(integers, len(integers) < len(values))
        return np.array(values, self.dtype)

    def join(self, blocks: list[NDArray[Any]]) -> NDArray[Any]:
        whole = [block for block in blocks if block.dtype.kind != "f" and block.size]
        if real := any(block.dtype.kind == "f" for block in blocks):
            telling = [block[np.abs(block) > _EXACT_IN_FLOAT64].tolist() for block in whole]
        else:
            telling = [[int(block.min()), int(block.max())] for block in whole]
        self._widen([number for numbers in telling for number in numbers], real)
        return np.concatenate(blocks, dtype=self.dtype, casting="unsafe")


class Word(Kind):
    """The same word on every line."""

    def __init__(self, word: str) -> None:
        self._word = word
        self.dtype = np.dtype(f"U{len(word) + 1}")

    def accepts(self, values: NDArray[Any]) -> bool:
        return bool((values == self._word).all())

    def parse(self, field: str) -> str:
        if field != self._word:
            raise Refusal(f"stands where {shown(self._word)} should")
        return field


class Text(Kind):
    """Verbatim. Each value becomes its number in `numbers`, in order of first appearance."""

    is_numeric = False

    def __init__(self) -> None:
        self.dtype = np.dtype(object)
        self.numbers: dict[str, int] = collections.defaultdict(itertools.count().__next__)

    def accepts(self, values: NDArray[Any]) -> bool:
        """Odd quoting and empty fields are left to `parse`."""
        return '"' not in "".join(values) and all(map(str.strip, values))

    def finish(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.fromiter(map(self.numbers.__getitem__, map(str.strip, values)), np.int64)

    def parse(self, field: str) -> int:
        return self.numbers[field]

    def pack(self, values: list[Any]) -> NDArray[Any]:
        return np.array(values, np.int64)


class IntegerLabel(Integer):
    """One that loses nothing as a number: not 007, nor +44."""

    def __init__(self) -> None:
        super().__init__(labels="text")

    def trusts(self, text: str) -> bool:
        codes = np.frombuffer(f" {text} ".encode(), np.uint8)
        is_digit = codes - np.uint8(ord("0")) < 10
        in_number = is_digit | (codes == ord("."))
        padded = ~in_number[:-2] & (codes[1:-1] == ord("0")) & is_digit[2:]
        if "+" not in text and not padded.any():
            return True
        # A time or an exponent in another column looks the same, and is harmless.
        return not re.search(r'(?<![^\s,;|"])(\+|-?0[0-9])[0-9]*(?![^\s,;|"])', text)

    def parse(self, field: str) -> int:
        if _PADDED.match(field) and INTEGER.fullmatch(field):
            raise Refusal("would not stay as written if it were a number", labels=["text", "int"])
        return super().parse(field)


def of_labels(labels: str | None, sample: list[str]) -> Kind:
    """A few words among numbers are more likely damage than labels, so they get refused."""
    if labels is not None:
        return Text() if labels == "text" else Integer(labels="text")
    numbers = [field for field in sample if _whole(field) is not None]
    needs_text = any(
        INTEGER.fullmatch(field) and (_PADDED.match(field) or not -(2**63) <= int(field) < 2**63)
        for field in numbers
    )
    return Text() if needs_text or 2 * len(numbers) < max(len(sample), 1) else IntegerLabel()
