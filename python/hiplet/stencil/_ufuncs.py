"""NumPy's ufuncs in terms of the graph's few operations, with NumPy's answers at their edges.

The operands are traced values that already have the types of the ufunc's loop.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ._graph import DType

COMPARISONS = {
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
}
ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
BITWISE = {"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^"}

# Functions of floats, with their names in C.
MATHS = {
    name: name.replace("arc", "a")
    for name in (
        *("sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "hypot"),
        *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2"),
        *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh", "erf", "erfc"),
        *("floor", "ceil", "trunc", "rint", "fabs", "copysign", "nextafter", "fmod"),
    )
} | {"power": "pow"}


def _divide_integers(a: Any, b: Any) -> tuple[Any, Any]:
    """C's quotient and remainder, but 0 for a divisor of 0, and with no trap on overflow."""
    negates = (b == -1) & (a.dtype.kind == "i")
    divisor = np.where((b == 0) | negates, 1, b)
    quotient = a.primitive("quotient", divisor)
    return np.where(b == 0, 0, np.where(negates, -a, quotient)), a - quotient * divisor


def _rounded_up(remainder: Any, b: Any) -> Any:
    return (remainder != 0) & ((remainder < 0) != (b < 0))


def _remainder(a: Any, b: Any) -> Any:
    rest = np.fmod(a, b)
    rest = np.where(_rounded_up(rest, b), rest + b, rest)
    return np.where(rest == 0, np.copysign(0, b), rest) if a.dtype.kind == "f" else rest


def _floor_divide(a: Any, b: Any) -> Any:
    if a.dtype.kind != "f":
        quotient, rest = _divide_integers(a, b)
        return quotient - _rounded_up(rest, b)
    rest = np.fmod(a, b)
    near = (a - rest) / b - _rounded_up(rest, b)
    whole = np.floor(near) + (near - np.floor(near) > 0.5)
    return np.where(b == 0, a / b, np.where(near == 0, np.copysign(0, a / b), whole))


def _power(a: Any, b: Any) -> Any:
    exponent = b.node.detail.item() if b.node.op == "constant" else None
    if a.dtype.kind == "f":
        exact: dict[Any, Any] = {-1: np.reciprocal, 0.5: np.sqrt, 1: np.positive, 2: np.square}
        return exact[exponent](a) if exponent in exact else a.primitive("power", b)
    if exponent is None or exponent < 0:
        return None
    result = np.ones_like(a)
    for bit in f"{exponent:b}":
        result = result * result * a if bit == "1" else result * result
    return result


def _shift(op: str, a: Any, count: Any) -> Any:
    """A count that is negative or too large shifts every bit out."""
    width = 8 * a.dtype.itemsize
    fits = (count >= 0) & (count < width)
    emptied = -(a < 0).astype(a.dtype) if op == "right_shift" else 0
    return np.where(fits, a.primitive(op, count & (width - 1)), emptied)


def _compare(name: str, a: Any, b: Any) -> Any:
    if a.dtype == b.dtype:
        return a.primitive(name, b, dtype=np.dtype(bool))
    # int64 with uint64, which no one type holds.
    ufunc = getattr(np, name)
    if_negative = ufunc(-1, 0) if a.dtype.kind == "i" else ufunc(0, -1)
    unsigned = ufunc(a.astype(np.uint64), b.astype(np.uint64))
    return np.where((a < 0) | (b < 0), if_negative, unsigned)


def _scaled(factor: float, by: float) -> Callable[[Any], Any]:
    return lambda a: a * (a.dtype.type(factor) / a.dtype.type(by))


def _logaddexp(a: Any, b: Any) -> Any:
    return np.where(a == b, a + math.log(2), np.maximum(a, b) + np.log1p(np.exp(-abs(a - b))))


_COMPOSED: dict[str, Callable[..., Any]] = {
    "positive": lambda a: a,
    "conjugate": lambda a: a,
    "negative": lambda a: a.primitive("negative"),
    "invert": lambda a: a ^ ~a.dtype.type(0),
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a if a.dtype.kind == "f" else None,
    "absolute": lambda a: np.fabs(a) if a.dtype.kind == "f" else np.where(a < 0, -a, a),
    "sign": lambda a: np.where(a != a, a, (a > 0).astype(a.dtype) - (a < 0)),
    "heaviside": lambda a, b: np.where(a != a, a, np.where(a == 0, b, a > 0)),
    "maximum": lambda a, b: np.where((a > b) | (a != a), a, b),
    "minimum": lambda a, b: np.where((a < b) | (a != a), a, b),
    "fmax": lambda a, b: np.where((a > b) | (b != b), a, b),
    "fmin": lambda a, b: np.where((a < b) | (b != b), a, b),
    "isnan": lambda a: a != a,
    "isinf": lambda a: abs(a) == math.inf,
    "isfinite": lambda a: abs(a) < math.inf,
    "signbit": lambda a: np.copysign(1, a) < 0,
    "logical_and": lambda a, b: a.astype(bool) & b.astype(bool),
    "logical_or": lambda a, b: a.astype(bool) | b.astype(bool),
    "logical_xor": lambda a, b: a.astype(bool) ^ b.astype(bool),
    "logical_not": lambda a: ~a.astype(bool),
    "left_shift": lambda a, b: _shift("left_shift", a, b),
    "right_shift": lambda a, b: _shift("right_shift", a, b),
    "floor_divide": _floor_divide,
    "remainder": _remainder,
    "power": _power,
    "float_power": _power,
    "logaddexp": _logaddexp,
    **dict.fromkeys(["deg2rad", "radians"], _scaled(math.pi, 180)),
    **dict.fromkeys(["rad2deg", "degrees"], _scaled(180, math.pi)),
}
_OF_INTEGERS: dict[str, Callable[..., Any]] = {
    "fmod": lambda a, b: _divide_integers(a, b)[1],
    "floor": lambda a: a,
    "ceil": lambda a: a,
    "trunc": lambda a: a,
}
_OF_BOOLS: dict[str, Callable[..., Any]] = {
    "add": operator.or_,
    "multiply": operator.and_,
    "absolute": lambda a: a,
}


def lower(name: str, result: DType, operands: list[Any]) -> Any:
    """The ufunc's value, or None if it can't be had."""
    if name in COMPARISONS:
        return _compare(name, *operands)
    if result.kind == "b" and name in _OF_BOOLS:
        return _OF_BOOLS[name](*operands)
    if result.kind != "f" and name in _OF_INTEGERS:
        return _OF_INTEGERS[name](*operands)
    if name in _COMPOSED:
        return _COMPOSED[name](*operands)
    if name in ARITHMETIC or name in BITWISE or name in MATHS:
        return operands[0].primitive(name, *operands[1:])
    return None
