"""The derivative of each operation on floats, with respect to each of its operands."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._graph import Graph, Node
from .._values import Value


def _unless(is_singular: Any, slope: Any) -> Any:
    """Where a slope is infinite at a point that rules often reach, it counts as 0."""
    return np.where(is_singular, 0, slope)


def _gaussian(a: Any) -> Any:
    return 2 / math.sqrt(math.pi) * np.exp(-a * a)


# Functions of the result `y` and the operands. None stands for a derivative that is always 0.
_PARTIALS: dict[str, tuple[Callable[..., Any] | None, ...]] = {
    "add": (lambda y, a, b: 1, lambda y, a, b: 1),
    "subtract": (lambda y, a, b: 1, lambda y, a, b: -1),
    "negative": (lambda y, a: -1,),
    "multiply": (lambda y, a, b: b, lambda y, a, b: a),
    "divide": (lambda y, a, b: 1 / b, lambda y, a, b: -y / b),
    "power": (
        lambda y, a, b: _unless((a == 0) & (b < 1), b * a ** (b - 1)),
        lambda y, a, b: _unless(a == 0, y * np.log(a)),
    ),
    "sqrt": (lambda y, a: _unless(y == 0, 0.5 / y),),
    "cbrt": (lambda y, a: _unless(y == 0, 1 / (3 * y * y)),),
    "hypot": (lambda y, a, b: _unless(y == 0, a / y), lambda y, a, b: _unless(y == 0, b / y)),
    "exp": (lambda y, a: y,),
    "exp2": (lambda y, a: math.log(2) * y,),
    "expm1": (lambda y, a: y + 1,),
    "log": (lambda y, a: 1 / a,),
    "log2": (lambda y, a: 1 / math.log(2) / a,),
    "log10": (lambda y, a: 1 / math.log(10) / a,),
    "log1p": (lambda y, a: 1 / (1 + a),),
    "sin": (lambda y, a: np.cos(a),),
    "cos": (lambda y, a: -np.sin(a),),
    "tan": (lambda y, a: 1 + y * y,),
    "arcsin": (lambda y, a: 1 / np.sqrt(1 - a * a),),
    "arccos": (lambda y, a: -1 / np.sqrt(1 - a * a),),
    "arctan": (lambda y, a: 1 / (1 + a * a),),
    "arctan2": (
        lambda y, a, b: _unless((a == 0) & (b == 0), b / (a * a + b * b)),
        lambda y, a, b: _unless((a == 0) & (b == 0), -a / (a * a + b * b)),
    ),
    "sinh": (lambda y, a: np.cosh(a),),
    "cosh": (lambda y, a: np.sinh(a),),
    "tanh": (lambda y, a: 1 - y * y,),
    "arcsinh": (lambda y, a: 1 / np.sqrt(a * a + 1),),
    "arccosh": (lambda y, a: 1 / np.sqrt(a * a - 1),),
    "arctanh": (lambda y, a: 1 / (1 - a * a),),
    "erf": (lambda y, a: _gaussian(a),),
    "erfc": (lambda y, a: -_gaussian(a),),
    "fabs": (lambda y, a: np.sign(a),),
    "copysign": (lambda y, a, b: np.sign(a) * np.copysign(1, b), None),
    "nextafter": (lambda y, a, b: 1, None),
    "fmod": (lambda y, a, b: 1, lambda y, a, b: -np.rint((a - y) / b)),
}


def differentiable_inputs(node: Node) -> list[int]:
    """The operands that a gradient passes to. Roundings, comparisons and draws pass none."""
    if node.dtype.kind != "f":
        return []
    if node.op in ("where", "cast"):
        return [i for i, one in enumerate(node.inputs) if one.dtype.kind == "f"]
    return [i for i, slope in enumerate(_PARTIALS.get(node.op, ())) if slope]


def partial(graph: Graph, node: Node, operand: int) -> Node | float:
    """A number, if it is one whatever the operands are."""
    if node.op == "divide" and not operand and node.inputs[1].op == "constant":
        with np.errstate(divide="ignore"):
            return float(1 / np.float64(node.inputs[1].detail))
    slope = _PARTIALS[node.op][operand]
    assert slope
    found = slope(*(Value(graph, one) for one in (node, *node.inputs)))
    if not isinstance(found, Value):
        return float(found)
    return float(found.node.detail) if found.node.op == "constant" else found.node
