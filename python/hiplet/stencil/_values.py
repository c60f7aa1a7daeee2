"""What a Python rule computes with while it is traced: NumPy's operations, recorded in a graph."""

import functools
import linecache
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from ._graph import DType, Graph, Node
from ._ufuncs import COMPARISONS, lower


def refuse(message: str, error: type[Exception] = TypeError) -> NoReturn:
    """Raises an error that quotes the user's line: the innermost that is not ours or NumPy's."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("hiplet.", "numpy.")):
        frame = frame.f_back
    file, line = frame.f_code.co_filename, frame.f_lineno
    text = linecache.getline(file, line, frame.f_globals).strip()
    raise error(f"{file}, line {line}: {message}" + (f"\n    {text}" if text else ""))


def checked(dtype: DTypeLike, what: str) -> DType:
    found = np.dtype(dtype).newbyteorder("=")
    if found.kind not in "biu" and found not in (np.float32, np.float64):
        refuse(f"{what} is {found}, which a rule can't compute in: cast with .astype(np.float32)")
    return found


def type_of(operand: Any) -> DType | type:
    """Python's own int and float stand for themselves, since they take the other operand's type."""
    if isinstance(operand, Value):
        return operand.dtype
    if isinstance(operand, np.generic | np.ndarray | bool) and not np.ndim(operand):
        return checked(np.asarray(operand).dtype, "a constant")
    if isinstance(operand, int | float):
        return int if isinstance(operand, int) else float
    if isinstance(operand, np.ndarray):
        refuse("a rule works on one cell: take one element of this array, or make it a field")
    refuse(getattr(operand, "misuse", f"a rule needs a number here, not {type(operand).__name__}"))


def node_of(graph: Graph, operand: Any, dtype: DType) -> Node:
    if isinstance(operand, Value):
        if operand.graph is not graph:
            refuse("this value was kept from another rule: pass it on in a field", ValueError)
        return graph.cast(operand.node, dtype)
    if type_of(operand) is int and dtype.kind in "iu" and not _fits(operand, dtype):
        refuse(f"{operand} is out of bounds for {dtype}", OverflowError)
    return graph.constant(dtype.type(np.asarray(operand)[()]))


def _fits(number: int, dtype: DType) -> bool:
    return bool(np.iinfo(dtype).min <= number <= np.iinfo(dtype).max)


def _graph_of(operands: Iterable[Any]) -> Graph:
    return next(one.graph for one in operands if isinstance(one, Value))


def _by_component(function: Callable[..., Any], operands: tuple[Any, ...]) -> "Vector":
    lengths = sorted({len(one) for one in operands if isinstance(one, Vector)})
    if len(lengths) > 1:
        refuse(f"vectors of {lengths[0]} and {lengths[1]} components don't match", ValueError)
    return Vector(
        function(*(one[q] if isinstance(one, Vector) else one for one in operands))
        for q in range(lengths[0])
    )


def _apply(ufunc: np.ufunc, operands: tuple[Any, ...]) -> "Value":
    name, graph = ufunc.__name__, _graph_of(operands)
    types = [type_of(one) for one in operands]
    try:
        *wanted, result = ufunc.resolve_dtypes((*types, None))
    except TypeError:
        names = " and ".join(getattr(one, "__name__", str(one)) for one in types)
        refuse(f"np.{name} is not defined for {names}")
    checked(result, f"this np.{name}")
    wanted = [np.dtype(np.float32) if one == np.float16 else one for one in wanted]  # signbit's
    for i, one in enumerate(operands if name in COMPARISONS else ()):
        if types[i] is int and wanted[i].kind in "iu" and not _fits(one, wanted[i]):
            same_for_all = ufunc(*(np.sign(float(one)) * (j == i) for j in range(2)))
            return Value(graph, graph.constant(same_for_all))
    inputs = [node_of(graph, one, dtype) for one, dtype in zip(operands, wanted, strict=True)]
    lowered = lower(name, result, [Value(graph, one) for one in inputs])
    if lowered is None:
        refuse(f"a rule can't use this np.{name}")
    return lowered  # type: ignore[no-any-return]


def _where(condition: Any, *choices: Any) -> Any:
    operands = condition, *choices
    if len(choices) != 2:
        refuse("in a rule, np.where takes a condition and two values")
    if any(isinstance(one, Vector) for one in operands):
        return _by_component(np.where, operands)
    graph = _graph_of(operands)
    types = [type_of(one) for one in choices]
    strong = [one for one in types if isinstance(one, np.dtype)]
    dtype = np.result_type(*strong) if strong else np.dtype(np.int64)
    if any(one is float for one in types) and dtype.kind != "f":
        dtype = np.dtype(np.float64)
    elif any(one is int for one in types) and dtype.kind == "b":
        dtype = np.dtype(np.int64)
    inputs = [node_of(graph, one, dtype) for one in choices]
    test = node_of(graph, condition, np.dtype(bool))
    return Value(graph, graph.add("where", dtype, [test, *inputs]))


def _clip(a: Any, a_min: Any = None, a_max: Any = None) -> Any:
    a = a if a_min is None else np.maximum(a, a_min)
    return a if a_max is None else np.minimum(a, a_max)


def _filled(a: Any, fill_value: Any, dtype: DTypeLike | None = None) -> Any:
    if isinstance(a, Vector):
        return Vector(_filled(one, fill_value, dtype) for one in a)
    return Value(a.graph, node_of(a.graph, fill_value, checked(dtype or a.dtype, "this value")))


def _reduce(ufunc: np.ufunc, vector: Any, axis: int | None = None) -> Any:
    if not isinstance(vector, Vector) or axis != 0:
        refuse("a rule can reduce only a vector, with axis=0: for the whole grid, use a Reduce")
    if ufunc in (np.add, np.multiply):  # which widen integers
        vector = vector.astype(np.zeros(1, vector[0].dtype).sum().dtype)
    return functools.reduce(ufunc, vector)


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.clip: _clip,
    np.stack: lambda arrays: Vector(arrays),
    np.full_like: _filled,
    np.zeros_like: lambda a, dtype=None: _filled(a, 0, dtype),
    np.ones_like: lambda a, dtype=None: _filled(a, 1, dtype),
    np.sum: functools.partial(_reduce, np.add),
    np.prod: functools.partial(_reduce, np.multiply),
    np.max: functools.partial(_reduce, np.maximum),
    np.min: functools.partial(_reduce, np.minimum),
}


class Traced(NDArrayOperatorsMixin):
    """Like NumPy's scalars, these never change: `a += b` is `a = a + b`."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            refuse(f"a rule can call np.{ufunc.__name__} only plainly, with no keywords")
        if ufunc is np.divmod:
            return np.floor_divide(*operands), np.remainder(*operands)
        if ufunc.nout != 1 or ufunc.signature:
            refuse(f"a rule can't use np.{ufunc.__name__}")
        if any(isinstance(one, Vector) for one in operands):
            return _by_component(ufunc, operands)
        for one in operands:
            type_of(one)
        return _apply(ufunc, operands)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function not in _FUNCTIONS:
            known = ", ".join(one.__name__ for one in _FUNCTIONS)
            refuse(f"a rule can't use np.{function.__name__}: it has the ufuncs, and {known}")
        return _FUNCTIONS[function](*arguments, **options)

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        refuse("a rule assigns nothing: return the new values, and make a vector with np.stack")

    def __bool__(self) -> NoReturn:
        refuse(
            "a rule is traced once for all cells, so `if`, `while`, `and`, `or`, `not`, min and "
            "max can't depend on this value: use np.where, &, |, ~, np.minimum or np.maximum"
        )

    def __float__(self) -> NoReturn:
        refuse(
            "this value differs from cell to cell or run to run, and is no Python number: cast it "
            "with .astype(), and call NumPy's functions, not math's"
        )

    __int__ = __float__

    def __index__(self) -> NoReturn:
        refuse(
            "an offset, a component or a count must be a constant: only a table takes this index"
        )

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        refuse(
            "this value can't become an array or a NumPy scalar, or index one: cast with "
            ".astype(), make a vector with np.stack, and look values up in a table parameter"
        )


for _name in "add sub mul truediv floordiv mod pow lshift rshift and xor or".split():  # noqa: SIM905
    setattr(Traced, f"__i{_name}__", getattr(Traced, f"__{_name}__"))


class Value(Traced):
    """One number in each cell."""

    def __init__(self, graph: Graph, node: Node) -> None:
        self.graph, self.node, self.dtype = graph, node, node.dtype

    def __repr__(self) -> str:
        return f"<a traced {self.dtype}>"

    def __getitem__(self, index: Any) -> NoReturn:
        refuse(
            "this is one number, and takes no index: "
            "a parameter that differs from cell to cell must be a field"
        )

    def astype(self, dtype: DTypeLike) -> "Value":
        return Value(self.graph, self.graph.cast(self.node, checked(dtype, "this cast")))

    def clip(self, min: Any = None, max: Any = None) -> Any:
        return _clip(self, min, max)

    def primitive(self, op: str, *others: "Value", dtype: DType | None = None) -> "Value":
        inputs = [one.node for one in (self, *others)]
        return Value(self.graph, self.graph.add(op, dtype or self.dtype, inputs))


class Vector(Traced):
    """Several numbers in each cell, which NumPy would hold along the first axis."""

    misuse = "a rule needs one number here, not a vector: choose a component"

    def __init__(self, components: Iterable[Any]) -> None:
        self._components = list(components)

    def __len__(self) -> int:
        return len(self._components)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._components)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, Traced):
            index.__index__()
        try:
            chosen = np.arange(len(self))[index]
        except IndexError:
            refuse(f"a vector of {len(self)} has no component {index}", IndexError)
        return Vector(self[q] for q in chosen) if chosen.ndim else self._components[chosen]

    def astype(self, dtype: DTypeLike) -> "Vector":
        return Vector(one.astype(dtype) for one in self)

    def sum(self, axis: int | None = None) -> Any:
        return _reduce(np.add, self, axis)

    def max(self, axis: int | None = None) -> Any:
        return _reduce(np.maximum, self, axis)

    def min(self, axis: int | None = None) -> Any:
        return _reduce(np.minimum, self, axis)
