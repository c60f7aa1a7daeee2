"""Calls a Python rule once, on stand-ins for its arguments, to get its graph."""

import inspect
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._arguments import check_names
from ._graph import Cell, DType, Graph
from ._host_draws import watching_draws
from ._values import Traced, Value, Vector, node_of, refuse, type_of

_INT64, _FLOAT64 = np.dtype(np.int64), np.dtype(np.float64)
_MOST_RADIUS = 2**16


class _Field(Traced):
    def __init__(self, tracer: "Tracer", graph: Graph, name: str) -> None:
        self._tracer, self._graph, self._name = tracer, graph, name
        self.dtype = tracer.fields[name].base
        self.misuse = f"the field {name} needs an offset for each axis, as in {name}[0, 0]"

    def __iter__(self) -> Iterator[Any]:
        refuse(self.misuse)

    def __call__(self, *offsets: Any) -> None:
        refuse(f"a rule in Python takes offsets in brackets: write {self._name}{list(offsets)}")

    def __getitem__(self, index: Any) -> Value | Vector:
        given = index if isinstance(index, tuple) else (index,)
        if not all(hasattr(one, "__index__") for one in given):
            refuse(f"{self._name}'s offsets must be integers, not {index!r}")
        offset = tuple(map(operator.index, given))
        if not 1 <= len(offset) <= 3:
            refuse(
                f"a grid has 1 to 3 axes, but {self._name} has {len(offset)} offsets", ValueError
            )
        ndim = self._tracer.ndim = self._tracer.ndim or len(offset)
        if len(offset) != ndim:
            refuse(
                f"{self._name} has {len(offset)} offsets, but an earlier read {ndim}", ValueError
            )
        if max(map(abs, offset)) > _MOST_RADIUS:
            refuse(f"an offset can be at most {_MOST_RADIUS}, not {offset}", ValueError)

        def read(component: int | None) -> Value:
            cell = Cell(self._name, component, offset)
            return Value(self._graph, self._graph.add("read", self.dtype, detail=cell))

        shape = self._tracer.fields[self._name].shape
        return Vector(map(read, range(shape[0]))) if shape else read(None)


class _Table:
    """A computed index counts from the end if it is negative, and is then kept inside the table."""

    def __init__(self, graph: Graph, name: str, dtype: DType) -> None:
        self._graph, self._name, self.dtype, self.shape = graph, name, dtype.base, dtype.shape
        self.misuse = f"the table {name} needs an index"

    def __len__(self) -> int:
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Value]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Value:
        given = index if isinstance(index, tuple) else (index,)
        if len(given) != len(self.shape):
            refuse(f"{self._name} has shape {self.shape}, and needs an index for each axis")
        flat: Any = 0
        for one, length in zip(given, self.shape, strict=True):
            if np.dtype(type_of(one)).kind not in "iu":
                refuse(f"an index into {self._name} must be an integer")
            if isinstance(one, Value):
                one = one.astype(_INT64)
                one = np.clip(np.where(one < 0, one + length, one), 0, length - 1)
            elif -length <= one < length:
                one = int(one) % length
            else:
                refuse(f"{self._name} has shape {self.shape}, and no index {one}", IndexError)
            flat = flat * length + one
        place = node_of(self._graph, flat, _INT64)
        return Value(self._graph, self._graph.add("lookup", self.dtype, [place], self._name))


class _Axes:
    """`pos` or `shape`."""

    def __init__(self, tracer: "Tracer", graph: Graph, name: str) -> None:
        self._tracer, self._graph, self._name = tracer, graph, name
        self.misuse = f"{name} needs an axis, as in {name}[0]"

    def __len__(self) -> int:
        if not self._tracer.ndim:
            refuse(f"the number of axes is unknown until a field is read: write {self._name}[0]")
        return self._tracer.ndim

    def __iter__(self) -> Iterator[Value]:
        return (self[axis] for axis in range(len(self)))

    def __getitem__(self, index: int) -> Value:
        axis = operator.index(index)
        axis += len(self) if axis < 0 else 0
        if not 0 <= axis < (self._tracer.ndim or 3):
            refuse(f"{self._name} has no axis {index}", IndexError)
        return Value(self._graph, self._graph.add(self._name, _INT64, detail=axis))


class _Random:
    """The cell's own stream, with the names of NumPy's Generator."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def _draw(self, method: str, dtype: DType, *parameters: tuple[Any, DType]) -> Value:
        inputs = [node_of(self._graph, *one) for one in parameters]
        return Value(self._graph, self._graph.add("draw", dtype, inputs, method))

    def _real(self, method: str, dtype: DTypeLike, *parameters: Any) -> Value:
        if np.dtype(dtype) not in (np.float32, np.float64):
            refuse(f"rng draws float32 or float64, not {np.dtype(dtype)}")
        return self._draw(method, np.dtype(dtype), *((one, _FLOAT64) for one in parameters))

    def bits(self) -> Value:
        return self._draw("bits", np.dtype(np.uint32))

    def random(self, *, dtype: DTypeLike = np.float64) -> Value:
        return self._real("uniform", dtype)

    def standard_normal(self, *, dtype: DTypeLike = np.float64) -> Value:
        return self._real("normal", dtype)

    def standard_exponential(self, *, dtype: DTypeLike = np.float64) -> Value:
        return self._real("exponential", dtype)

    def uniform(self, low: Any = 0.0, high: Any = 1.0) -> Any:
        return low + (high - low) * self.random()

    def normal(self, loc: Any = 0.0, scale: Any = 1.0) -> Any:
        return loc + scale * self.standard_normal()

    def exponential(self, scale: Any = 1.0) -> Any:
        return scale * self.standard_exponential()

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0) -> Any:
        return np.exp(self.normal(mean, sigma))

    def gamma(self, shape: Any, scale: Any = 1.0) -> Any:
        return scale * self._real("gamma", _FLOAT64, shape)

    def beta(self, a: Any, b: Any) -> Value:
        return self._real("beta", _FLOAT64, a, b)

    def integers(self, low: Any, high: Any = None) -> Value:
        low, high = (0, low) if high is None else (low, high)
        if not isinstance(high - low, Traced) and low >= high:
            refuse(f"there are no integers from {low} to below {high}", ValueError)
        return self._draw("integers", _INT64, (low, _INT64), (high, _INT64))

    def poisson(self, lam: Any = 1.0) -> Value:
        return self._draw("poisson", _INT64, (lam, _FLOAT64))

    def binomial(self, n: Any, p: Any) -> Value:
        return self._draw("binomial", _INT64, (n, _INT64), (p, _FLOAT64))


class Tracer:
    """Traces the rules of one stencil, which must agree on the number of axes."""

    def __init__(
        self,
        fields: Mapping[str, DType],
        params: Mapping[str, DType],
        read_only: frozenset[str],
        scratch: frozenset[str],
    ) -> None:
        for name, dtype in (*fields.items(), *params.items()):
            if dtype.base.kind not in "biu" and dtype.base not in (np.float32, np.float64):
                raise TypeError(
                    f"{name} must be bool, an integer type, float32 or float64, not {dtype.base}"
                )
        self.fields, self._params = fields, params
        self._read_only, self._scratch = read_only, scratch
        self.ndim = 0

    def trace(self, rule: Callable[..., Any]) -> Graph:
        graph, title = Graph(), f"the rule {getattr(rule, '__name__', rule)}"
        known = self._stand_ins(graph)
        arguments: dict[str, Any] = {}
        for name, one in inspect.signature(rule).parameters.items():
            if one.kind is one.VAR_KEYWORD:
                arguments |= known
            elif name in known:
                arguments[name] = known[name]
            elif one.default is one.empty:
                raise ValueError(f"{title} takes {name!r}, which is none of {', '.join(known)}")
        with watching_draws(rule, title):
            result = rule(**arguments)
        for name, value in self._by_field(result, title).items():
            self._assign(graph, name, value, title)
        return graph

    def _stand_ins(self, graph: Graph) -> dict[str, Any]:
        known: dict[str, Any] = {name: _Field(self, graph, name) for name in self.fields}
        for name, dtype in self._params.items():
            if dtype.shape:
                known[name] = _Table(graph, name, dtype)
            else:
                known[name] = Value(graph, graph.add("param", dtype, detail=name))
        known |= {name: _Axes(self, graph, name) for name in ("pos", "shape")}
        return known | {"step": Value(graph, graph.add("step", _INT64)), "rng": _Random(graph)}

    def _by_field(self, result: Any, title: str) -> Mapping[str, Any]:
        if result is None or (isinstance(result, Mapping) and not result):
            raise TypeError(f"{title} returns nothing: return the new value, or a dict by field")
        if isinstance(result, Mapping):
            check_names(result, self.fields, "field", required=False)
            return result
        choices = [name for name in self.fields if name not in self._read_only | self._scratch]
        if len(choices) != 1:
            raise TypeError(f"{title} must return a dict, to say which fields it assigns")
        return {choices[0]: result}

    def _assign(self, graph: Graph, name: str, value: Any, title: str) -> None:
        dtype = self.fields[name]
        if name in self._read_only:
            raise ValueError(f"{title} assigns {name}, which is read-only")
        if not dtype.shape:
            graph.assigned[Cell(name, None)] = node_of(graph, value, dtype)
            return
        is_listed = isinstance(value, Vector | list | tuple) or bool(getattr(value, "shape", ()))
        components = list(value) if is_listed else [value] * dtype.shape[0]
        if len(components) != dtype.shape[0]:
            raise ValueError(
                f"{title} gives {len(components)} components for {name}, which has {dtype.shape[0]}"
            )
        for q, one in enumerate(components):
            graph.assigned[Cell(name, q)] = node_of(graph, one, dtype.base)
