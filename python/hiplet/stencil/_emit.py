"""A sub-step's graph as a rule in C, with a statement for each node."""

import re
from collections.abc import Iterable

import numpy as np

from ._graph import Cell, DType, Graph, Node
from ._ufuncs import ARITHMETIC, BITWISE, COMPARISONS, MATHS

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long long"}
_OPERATORS = ARITHMETIC | BITWISE | COMPARISONS | {"quotient": "/", "right_shift": ">>"}
_WRAPPING = {"add": "+", "subtract": "-", "multiply": "*", "left_shift": "<<"}


def _type(dtype: DType) -> str:
    if dtype.kind in "iu":
        sign = "unsigned " if dtype.kind == "u" else "signed " if dtype.itemsize == 1 else ""
        return sign + _INTEGERS[dtype.itemsize]
    return "bool" if dtype.kind == "b" else "float" if dtype == np.float32 else "double"


def _literal(value: np.generic) -> str:
    """Exactly the value, in a form that can be any operator's operand."""
    kind, number = value.dtype.kind, value.item()
    if kind == "b":
        return str(number).lower()
    if kind != "f":
        digits = f"{number % 2**64}ull" if abs(number) >= 2**63 else str(number)
        return digits if value.dtype == np.int32 and number >= 0 else _cast(value.dtype, digits)
    if not np.isfinite(number):
        bits = value.view(f"u{value.itemsize}")
        return f"hiplet::bit_cast<{_type(value.dtype)}>({_literal(bits)})"
    if value.dtype == np.float64:
        return f"double({number!r})"
    digits = np.format_float_scientific(np.float32(number), trim="0").replace("e+00", "") + "f"
    return f"({digits})" if digits.startswith("-") else digits


def _cast(dtype: DType, text: str) -> str:
    return f"({_type(dtype)})({text})"


def _component(cell: Cell) -> str:
    return "" if cell.component is None else f"[{cell.component}]"


def _read(cell: Cell) -> str:
    return f"{cell.field}({','.join(map(str, cell.offset))}){_component(cell)}"


def _expression(node: Node, inputs: list[str]) -> str:
    op, dtype = node.op, node.dtype
    if dtype.kind in "iu" and (op in _WRAPPING or op == "negative"):  # C leaves overflow undefined
        unsigned = np.dtype(f"u{max(dtype.itemsize, 4)}")
        a, b = ["0", *(_cast(unsigned, one) for one in inputs)][-2:]
        return _cast(dtype, f"{a} {_WRAPPING.get(op, '-')} {b}")
    if op in _OPERATORS:
        return f" {_OPERATORS[op]} ".join(inputs)
    if op in MATHS:
        return f"{MATHS[op]}{'f' if dtype == np.float32 else ''}({', '.join(inputs)})"
    match op:
        case "read" | "load":
            return _read(node.detail)
        case "param":
            return str(node.detail)
        case "lookup":
            return f"{node.detail}[{inputs[0]}]"
        case "pos" | "shape":
            return f"{op}[{node.detail}]"
        case "step":
            return op
        case "draw":
            template = f"<{_type(dtype)}>" if dtype.kind == "f" else ""
            return f"rng.{node.detail}{template}({', '.join(inputs)})"
        case "cast":
            return _cast(dtype, inputs[0])
        case "where":
            return "{} ? {} : {}".format(*inputs)
        case "negative":
            return f"-{inputs[0]}"
    raise AssertionError(f"no C for the operation {op}")


def emit(graph: Graph, variables: Iterable[str]) -> str:
    """`variables` are the names of the stencil's fields and parameters, which no local may hide."""
    taken, prefix = list(variables), "t"
    while any(re.fullmatch(rf"{prefix}\d+", name) for name in taken):
        prefix += "t"
    live = graph.live()
    operands = {one for node in live for one in node.inputs}
    lines: list[str] = []
    spelt: dict[Node, str] = {}
    for node in live:
        if node.op == "constant":
            spelt[node] = _literal(node.detail)
        elif node.op == "save":
            lines.append(f"{_read(node.detail)} = {spelt[node.inputs[0]]};")
        elif node.op != "read" or node in operands:
            spelt[node] = f"{prefix}{len(lines)}"
            value = _expression(node, [spelt[one] for one in node.inputs])
            lines.append(f"const {_type(node.dtype)} {spelt[node]} = {value};")
    for cell, node in graph.assigned.items():
        # A copy is spelt as one, so that the engine can swap buffers instead of making it.
        value = _read(node.detail) if node.op == "read" else spelt[node]
        lines.append(f"next.{cell.field}{_component(cell)} = {value};")
    return "\n".join(lines) + "\n"
