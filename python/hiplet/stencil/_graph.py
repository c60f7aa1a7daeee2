"""One sub-step as a typed expression graph, between the tracer and the C that it becomes."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

DType = np.dtype[Any]


class Cell(NamedTuple):
    """A field's value at an offset. `component` is None unless the field is a vector."""

    field: str
    component: int | None
    offset: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Node:
    """One value. Nothing converts implicitly: operands have the types that `op` works in.

    | op | inputs | detail |
    | constant | | a NumPy scalar |
    | read | | a `Cell` |
    | param | | its name |
    | lookup | an int64 index within the table | the table's name |
    | pos, shape | | the axis |
    | step | | |
    | draw | the distribution's parameters | the method of `hiplet::Stream` |
    | cast | any | |
    | where | a bool, and the two choices | |
    | quotient | integers, divided as C does; the divisor is neither 0 nor -1 | |
    | a ufunc's name | of one type; a shift's count is less than the width | |
    | save | a value | a `Cell` of a tape |
    | load | | likewise |
    | seed | | a `Cell` of a gradient, while an adjoint is derived |
    """

    op: str
    dtype: DType
    inputs: tuple["Node", ...] = ()
    detail: Any = None


class Graph:
    """`nodes` has every node after its inputs, and equal expressions are one node."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.assigned: dict[Cell, Node] = {}
        self._known: dict[Hashable, Node] = {}

    def add(self, op: str, dtype: DType, inputs: Iterable[Node] = (), detail: Any = None) -> Node:
        node = Node(op, dtype, tuple(inputs), detail)
        # Constants are compared by their bits, which tell 0.0 from -0.0. No two draws are equal.
        identity = detail.tobytes() if op == "constant" else node if op == "draw" else detail
        known = self._known.setdefault((op, dtype, node.inputs, identity), node)
        if known is node:
            self.nodes.append(node)
        return known

    def constant(self, value: np.generic) -> Node:
        return self.add("constant", value.dtype, detail=value)

    def cast(self, node: Node, dtype: DType) -> Node:
        if node.dtype == dtype:
            return node
        if node.op == "constant":
            return self.constant(node.detail.astype(dtype))
        return self.add("cast", dtype, [node])

    def live(self) -> list[Node]:
        """Those that an assignment or a save needs, and every draw: each moves the stream on."""
        needed = set(self.assigned.values())
        for node in reversed(self.nodes):
            if node in needed or node.op in ("draw", "save"):
                needed.update((node, *node.inputs))
        return [node for node in self.nodes if node in needed]

    def reads(self) -> list[Cell]:
        return [node.detail for node in self.live() if node.op == "read"]


# Pickles hold these, so their layout is fixed, and is of Python's own types: the nodes as (op,
# dtype, the inputs' places, detail), and the assignments as (field, component, the node's place).
Frozen = tuple[
    tuple[tuple[str, str, tuple[int, ...], Any], ...], tuple[tuple[str, int | None, int], ...]
]


def frozen(graph: Graph) -> Frozen:
    def plain(node: Node) -> Any:
        if node.op == "constant":
            return node.detail.item()
        return tuple(node.detail) if node.op == "read" else node.detail

    places = {node: i for i, node in enumerate(graph.live())}
    return (
        tuple((n.op, n.dtype.name, tuple(places[i] for i in n.inputs), plain(n)) for n in places),
        tuple((cell.field, cell.component, places[n]) for cell, n in graph.assigned.items()),
    )


def thawed(stored: Frozen) -> Graph:
    graph = Graph()
    nodes: list[Node] = []
    for op, name, inputs, detail in stored[0]:
        dtype = np.dtype(name)
        detail = (
            dtype.type(detail) if op == "constant" else Cell(*detail) if op == "read" else detail
        )
        nodes.append(graph.add(op, dtype, [nodes[i] for i in inputs], detail))
    graph.assigned = {Cell(field, component): nodes[i] for field, component, i in stored[1]}
    return graph
