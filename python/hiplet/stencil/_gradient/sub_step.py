"""One sub-step's adjoint, as one or two sub-steps that only gather.

A read at an offset sends its gradient to another cell. That cell fetches it instead: by computing
it anew if that is cheap, or else from a field in which a sub-step before has left it.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from .._definition import Box, Definition
from .._graph import Cell, Graph, Node
from .cut import choose_saved
from .reverse import Term, add_up, differentiate, joined, masked, variable_of
from .transpose import Modes, readers, transposed, widened
from .variables import Request, Variables

_INT64, _BOOL = np.dtype(np.int64), np.dtype(bool)

# A term of at most so many operations is computed again by each cell that it goes to.
_MOST_REPEATED = 2
_KEEP_ZERO = ("add", "subtract", "negative", "multiply", "cast", "where")

Offset = tuple[int, ...]
Fetch = Callable[[Node, Modes, Offset], Node]


def _ancestors(graph: Graph, roots: list[Node]) -> list[Node]:
    needed = set(roots)
    for node in reversed(graph.nodes):
        if node in needed:
            needed.update(node.inputs)
    return [node for node in graph.nodes if node in needed]


def _roots(terms: list[Term]) -> list[Node]:
    return [node for term in terms for node in (term.value, term.uniform, term.guard) if node]


class SubStep:
    """`graph` is the sub-step's own, which gets the terms, and the saves that those need."""

    def __init__(
        self, stencil: Definition, request: Request, variables: Variables, graph: Graph, number: int
    ) -> None:
        self._stencil, self._request, self._variables = stencil, request, variables
        self._graph, self._number = graph, number
        self._boxes = stencil._boxes_of(number)
        self._centre = (0,) * len(request.lengths)
        self._own: dict[Cell, list[Term]] = {}
        self._sent: dict[Node, list[Term]] = {}
        self._loads: dict[Node, Cell] = {}
        self._copies: dict[tuple[Graph, Offset], dict[Node, Node]] = defaultdict(dict)

    def _seed(self, cell: Cell) -> Node:
        dtype = self._variables.fields[cell.field].base
        return self._graph.add("seed", dtype, detail=cell._replace(offset=self._centre))

    def _target(self, leaf: Node) -> Cell:
        return self._variables.gradient_cell(leaf.detail.field, leaf.detail.component)

    def _modes(self, leaf: Node) -> Modes:
        return self._variables.forward_modes[leaf.detail.field]

    def _entries(self, leaf: Node, terms: list[Term]) -> Iterator[tuple[int | None, list[Term]]]:
        """The components of its variable's gradient that a node's terms go to, in the same cell."""
        graph = self._graph
        if leaf.op != "lookup":
            yield leaf.detail.component if leaf.op == "read" else None, terms
        elif leaf.inputs[0].op == "constant":
            yield int(leaf.inputs[0].detail), terms
        else:
            total = add_up(graph, terms)
            for i in range(int(np.prod(self._stencil.params[leaf.detail].shape))):
                is_chosen = graph.add("equal", _BOOL, [leaf.inputs[0], graph.constant(np.int64(i))])
                yield i, [Term(total, guard=is_chosen)]

    def _differentiate(self, nonzero: set[Cell]) -> None:
        variables, graph = self._variables, self._graph

        def may_be_nonzero(cell: Cell) -> bool:
            return cell.field not in variables.scratch or cell in nonzero

        replaced = [cell for cell in graph.assigned if cell.field in variables.gradient_of]
        seeds = {cell: self._seed(cell) for cell in replaced if may_be_nonzero(cell)}
        self._own = {cell: [] for cell in seeds}
        for leaf, terms in differentiate(graph, variables.gradient_of, seeds).items():
            if leaf.op == "read" and any(leaf.detail.offset):
                self._sent[leaf] = [masked(graph, term) for term in terms]
                continue
            for component, part in self._entries(leaf, terms):
                cell = variables.gradient_cell(variable_of(leaf) or "", component)
                if cell not in self._own:
                    self._own[cell] = [Term(self._seed(cell))] if may_be_nonzero(cell) else []
                self._own[cell] += part

    def _fields_in(self, value: Node) -> list[str] | None:
        """Those that a term reads, if it is cheap, and is 0 wherever they all are."""
        nodes = _ancestors(self._graph, [value])
        fields = [node.detail.field for node in nodes if node.op in ("seed", "read")]
        operations = [node for node in nodes if node.op in _KEEP_ZERO]
        for node in nodes:
            is_constant = node.op == "read" and node.detail.field in self._stencil.read_only
            if node.op not in (*_KEEP_ZERO, "seed", "constant", "param") and not is_constant:
                return None
        return fields if len(operations) <= _MOST_REPEATED else None

    def _can_recompute(self) -> bool:
        if self._boxes:
            return False
        wanted = []
        for leaf, terms in self._sent.items():
            for term in terms:
                if (fields := self._fields_in(term.value)) is None:
                    return False
                wanted += [(name, transposed(self._modes(leaf))) for name in fields]
        return self._variables.claim_faces(wanted)

    def _save(self, roots: list[Node]) -> None:
        graph, variables = self._graph, self._variables
        seeded: set[Node] = set()
        needed = list(roots)
        for node in _ancestors(graph, roots):
            if node.op == "seed" or seeded.intersection(node.inputs):
                seeded.add(node)
                needed += node.inputs
        needed = [node for node in needed if node not in seeded]
        saved = choose_saved(graph, needed, self._stencil.read_only, not self._boxes)
        for node in saved.nodes:
            self._loads[node] = Cell(
                variables.new_tape(node.dtype, self._number, 0), None, self._centre
            )
        for field in saved.fields:
            dtype = self._stencil.fields[field.field].base
            graph.add("read", dtype, detail=field._replace(offset=self._centre))
            reads = [
                node
                for node in graph.nodes
                if node.op == "read" and node.detail[:2] == field[:2] and node not in self._loads
            ]
            margin = max(abs(d) for node in reads for d in node.detail.offset)
            tape = variables.new_tape(dtype, self._number, margin)
            self._loads |= {node: Cell(tape, None, node.detail.offset) for node in reads}
        for node, entry in self._loads.items():
            graph.add("save", node.dtype, [node], entry)

    def _copy(self, to: Graph, root: Node, shift: Offset) -> Node:
        """A node of the sub-step's graph as one of the adjoint's, for the cell at `shift`."""
        copies = self._copies[to, shift]
        waiting = [root]
        while waiting:
            node = waiting[-1]
            inputs = () if node in self._loads else node.inputs
            if missing := [one for one in inputs if one not in copies]:
                waiting += missing
                continue
            if node in self._loads:
                copies[node] = to.add("load", node.dtype, detail=self._loads[node])
            elif node.op in ("read", "seed"):
                cell = node.detail._replace(offset=shift) if any(shift) else node.detail
                if node.op == "read":
                    self._variables.fields[cell.field] = self._stencil.fields[cell.field]
                copies[node] = to.add("read", node.dtype, detail=cell)
            else:
                copies[node] = to.add(
                    node.op, node.dtype, map(copies.__getitem__, inputs), node.detail
                )
            waiting.pop()
        return copies[root]

    def _here(self, to: Graph, term: Term) -> Term:
        value, uniform, guard = (
            node and self._copy(to, node, self._centre)
            for node in (term.value, term.uniform, term.guard)
        )
        assert value
        return Term(value, term.number, uniform, guard)

    def _gathered(self, to: Graph, fetch: Fetch) -> dict[Cell, list[Term]]:
        """What each cell gets from those that read it."""
        found: dict[Cell, dict[tuple[tuple[int, int], ...], list[Term]]] = {}
        for leaf, terms in self._sent.items():
            modes, by_place = self._modes(leaf), found.setdefault(self._target(leaf), {})
            for reader in readers(leaf.detail.offset, modes, self._request.lengths):
                for term in terms:
                    value = fetch(term.value, transposed(modes), reader.offset)
                    uniform = term.uniform and self._copy(to, term.uniform, self._centre)
                    one = Term(value, term.number * reader.sign, uniform)
                    by_place.setdefault(reader.places, []).append(one)
        gathered: dict[Cell, list[Term]] = {}
        for cell, by_place in found.items():
            gathered[cell] = by_place.pop(())
            for places, terms in by_place.items():
                gathered[cell].append(Term(add_up(to, terms), guard=_is_at(to, places)))
        return gathered

    def _assign(self, to: Graph, sums: dict[Cell, list[Term]]) -> None:
        for cell, terms in sums.items():
            zero = self._variables.fields[cell.field].base.type(0)
            node = add_up(to, terms) if terms else to.constant(zero)
            if node.op != "read" or node.detail != cell._replace(offset=self._centre):
                to.assigned[cell] = node

    def _unchanged(self, to: Graph, cell: Cell) -> list[Term]:
        return [self._here(to, Term(self._seed(cell)))]

    def _shared_values(self) -> list[tuple[Node, Modes]]:
        pairs = ((t.value, transposed(self._modes(n))) for n, ts in self._sent.items() for t in ts)
        return list(dict.fromkeys(pairs))

    def _reached_boxes(self) -> tuple[Box, ...]:
        axes = range(len(self._centre))
        reach = [max(abs(leaf.detail.offset[i]) for leaf in self._sent) for i in axes]
        wraps = [any("wrap" in self._modes(leaf)[i] for leaf in self._sent) for i in axes]
        return tuple(widened(box, reach, wraps) for box in self._boxes)

    def adjoint(self, nonzero: set[Cell]) -> list[tuple[Graph, tuple[Box, ...]]]:
        """`nonzero` has the scratch cells that earlier sub-steps of the adjoint have assigned."""
        self._differentiate(nonzero)
        recomputes = not self._sent or self._can_recompute()
        if not recomputes and len(self._shared_values()) > len(self._sent):
            self._sent = {leaf: [joined(self._graph, terms)] for leaf, terms in self._sent.items()}
        self._save(
            [n for terms in (*self._own.values(), *self._sent.values()) for n in _roots(terms)]
        )

        first, second = Graph(), Graph()
        sums = {
            cell: [self._here(first, one) for one in terms] for cell, terms in self._own.items()
        }
        if recomputes:
            gathered = self._gathered(first, lambda value, _, at: self._copy(first, value, at))
            for cell, terms in gathered.items():
                sums[cell] = (sums[cell] if cell in sums else self._unchanged(first, cell)) + terms
            self._assign(first, sums)
            return [(first, self._boxes)]

        shares: dict[tuple[Node, Modes], str] = {}
        for value, modes in self._shared_values():
            name = self._variables.share(value.dtype, modes, self._boxes, set(shares.values()))
            shares[value, modes] = name
            sums[Cell(name, None)] = [self._here(first, Term(value))]
        self._assign(first, sums)

        def fetch(value: Node, modes: Modes, at: Offset) -> Node:
            return second.add("read", value.dtype, detail=Cell(shares[value, modes], None, at))

        gathered = self._gathered(second, fetch)
        self._assign(second, {c: self._unchanged(second, c) + t for c, t in gathered.items()})
        return [(first, self._boxes), (second, self._reached_boxes())]


def _is_at(graph: Graph, places: tuple[tuple[int, int], ...]) -> Node:
    tests = []
    for axis, index in places:
        place = graph.constant(np.int64(index))
        if index < 0:
            place = graph.add("add", _INT64, [graph.add("shape", _INT64, detail=axis), place])
        tests.append(graph.add("equal", _BOOL, [graph.add("pos", _INT64, detail=axis), place]))
    return functools.reduce(lambda a, b: graph.add("bitwise_and", _BOOL, [a, b]), tests)
