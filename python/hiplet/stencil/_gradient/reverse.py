"""Reverse-mode differentiation of one sub-step's graph, in one cell."""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from .._graph import Cell, Graph, Node
from .partials import differentiable_inputs, partial

_BOOL = np.dtype(bool)


@dataclass(frozen=True)
class Term:
    """A part of a gradient: `number * uniform * value` where `guard` holds, and 0 elsewhere.

    The first two factors are the same in every cell, and are kept apart so that all the reads of a
    difference formula share one `value`. The guard is applied last, so that a branch that was not
    taken can't spread a NaN.
    """

    value: Node
    number: float = 1
    uniform: Node | None = None
    guard: Node | None = None


def variable_of(node: Node) -> str | None:
    """The field or parameter that a node reads."""
    if node.op == "read":
        return str(node.detail.field)
    return node.detail if node.op in ("param", "lookup") else None


def active_nodes(graph: Graph, variables: Collection[str]) -> set[Node]:
    """Those whose values have a derivative with respect to some of `variables`."""
    active: set[Node] = set()
    for node in graph.nodes:
        if variable_of(node) in variables or any(
            node.inputs[i] in active for i in differentiable_inputs(node)
        ):
            active.add(node)
    return active


def _times(graph: Graph, one: Node | None, other: Node) -> Node:
    return graph.add("multiply", other.dtype, [one, other]) if one else other


def masked(graph: Graph, term: Term) -> Term:
    """The same term with no guard."""
    if term.guard is None:
        return term
    zero = graph.constant(term.value.dtype.type(0))
    return replace(
        term, value=graph.add("where", zero.dtype, [term.guard, term.value, zero]), guard=None
    )


def _signed_sum(graph: Graph, parts: list[tuple[bool, Node]]) -> tuple[bool, Node]:
    """Of values that are each negated if their flag is set, as is the result."""
    (is_negated, total), *rest = sorted(parts, key=lambda part: part[0])
    for negated, node in rest:
        total = graph.add("add" if negated == is_negated else "subtract", node.dtype, [total, node])
    return is_negated, total


def add_up(graph: Graph, terms: Iterable[Term]) -> Node:
    """Multiplies by each common factor only once."""
    groups: dict[Node | None, dict[float, list[tuple[bool, Node]]]] = {}
    for term in terms:
        alike = groups.setdefault(term.uniform, {}).setdefault(abs(term.number), [])
        alike.append((term.number < 0, masked(graph, term).value))
    outer = []
    for uniform, by_number in groups.items():
        inner = []
        for number, parts in by_number.items():
            negated, node = _signed_sum(graph, parts)
            factor = None if number == 1 else graph.constant(node.dtype.type(number))
            inner.append((negated, _times(graph, factor, node)))
        negated, node = _signed_sum(graph, inner)
        outer.append((negated, _times(graph, uniform, node)))
    negated, node = _signed_sum(graph, outer)
    return graph.add("negative", node.dtype, [node]) if negated else node


def _merged(terms: list[Term]) -> list[Term]:
    numbers: dict[Term, float] = defaultdict(float)
    for term in terms:
        numbers[replace(term, number=1)] += term.number
    return [replace(term, number=number) for term, number in numbers.items() if number]


def joined(graph: Graph, terms: list[Term]) -> Term:
    """One term for several."""
    if len(terms) == 1:
        return terms[0]
    guards = list(dict.fromkeys(term.guard for term in terms))
    if len(guards) == 1:
        return Term(add_up(graph, [replace(one, guard=None) for one in terms]), guard=guards[0])
    if not all(guards):
        return Term(add_up(graph, terms))
    either = functools.partial(graph.add, "bitwise_or", _BOOL)
    guard = functools.reduce(lambda a, b: either([a, b]), filter(None, guards))
    return Term(add_up(graph, terms), guard=guard)


class _Pass:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._uniform: set[Node] = set()
        self._seen = 0

    def _is_uniform(self, node: Node) -> bool:
        for one in self._graph.nodes[self._seen :]:
            if one.op not in ("read", "seed", "pos", "draw") and self._uniform >= set(one.inputs):
                self._uniform.add(one)
        self._seen = len(self._graph.nodes)
        return node in self._uniform

    def _guarded(self, term: Term, condition: Node, holds: bool) -> Term:
        graph = self._graph
        if not holds:
            condition = graph.add("bitwise_xor", _BOOL, [condition, graph.constant(np.True_)])
        if term.guard:
            condition = graph.add("bitwise_and", _BOOL, [term.guard, condition])
        return replace(term, guard=condition)

    def through(self, node: Node, operand: int, term: Term) -> Term:
        """What a term of a node's gradient gives to an operand's."""
        graph = self._graph
        if node.op == "where":
            return self._guarded(term, node.inputs[0], operand == 1)
        if node.op == "cast":
            value = graph.cast(_times(graph, term.uniform, term.value), node.inputs[0].dtype)
            return replace(term, value=value, uniform=None)
        slope = partial(graph, node, operand)
        if not isinstance(slope, Node):
            return replace(term, number=term.number * slope)
        if self._is_uniform(slope) and not term.guard:  # it may be infinite where that fails
            return replace(term, uniform=_times(graph, term.uniform, slope))
        return replace(term, value=_times(graph, term.value, slope))


def differentiate(
    graph: Graph, variables: Collection[str], seeds: Mapping[Cell, Node]
) -> dict[Node, list[Term]]:
    """The gradient of each node that reads one of `variables`, from those of the assigned cells.

    The graph gets the nodes that the terms need.
    """
    active, walk = active_nodes(graph, variables), _Pass(graph)
    gradients: dict[Node, list[Term]] = defaultdict(list)
    for cell, seed in seeds.items():
        gradients[graph.assigned[cell]].append(Term(seed))
    leaves = {}
    for node in reversed(graph.live()):
        terms = _merged(gradients[node]) if node in active else []
        if terms and variable_of(node):
            leaves[node] = terms
        elif terms:
            term = joined(graph, terms)
            for i in differentiable_inputs(node):
                if node.inputs[i] in active:
                    gradients[node.inputs[i]].append(walk.through(node, i, term))
    return leaves
