"""Which of a sub-step's values to save, so that its adjoint has the fewest bytes to read.

That is a minimum cut between the values that change from step to step and those that the adjoint
needs, in which a node's capacity is its size. Whatever lies past the cut is computed again.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

from .._graph import Cell, Graph, Node

_SOURCE, _SINK = "source", "sink"
Network = dict[Hashable, dict[Hashable, float]]


class Saved(NamedTuple):
    nodes: list[Node]
    fields: list[Cell]
    """Components that are saved whole, and so serve the reads at every offset."""


def _paths_to_sink(room: Network) -> dict[Hashable, Hashable]:
    """The next hop of each vertex from which more could flow to the sink."""
    hops: dict[Hashable, Hashable] = {_SINK: _SINK}
    queue: list[Hashable] = [_SINK]
    for head in queue:
        for tail in room[head]:
            if tail not in hops and room[tail][head] > 0:
                hops[tail] = head
                queue.append(tail)
    return hops


def _sink_side(arcs: Iterable[tuple[Hashable, Hashable, float]]) -> Collection[Hashable]:
    """Of the minimum cut nearest the sink, which leaves the least to compute. By Edmonds-Karp."""
    room: Network = defaultdict(dict)
    for tail, head, capacity in arcs:
        room[tail][head], room[head][tail] = capacity, 0
    while _SOURCE in (hops := _paths_to_sink(room)):
        path: list[tuple[Hashable, Hashable]] = [(_SOURCE, hops[_SOURCE])]
        while (at := path[-1][1]) != _SINK:
            path.append((at, hops[at]))
        flow = min(room[tail][head] for tail, head in path)
        for tail, head in path:
            room[tail][head] -= flow
            room[head][tail] += flow
    return hops


def choose_saved(
    graph: Graph, needed: Iterable[Node], constants: Collection[str], whole_fields: bool
) -> Saved:
    """`constants` are the fields that never change, which the adjoint can read for itself."""
    sizes: dict[Node | Cell, int] = {}
    arcs: list[tuple[Hashable, Hashable, float]] = []
    for node in graph.nodes:
        origins: list[Hashable] = [(one, "out") for one in node.inputs if one in sizes]
        is_read = node.op == "read" and node.detail.field not in constants
        if is_read and whole_fields:
            field = Cell(node.detail.field, node.detail.component)
            sizes[field], origins = node.dtype.itemsize, [(field, "out")]
            arcs.append((_SOURCE, (field, "in"), math.inf))
        elif is_read or node.op == "draw":
            origins = [_SOURCE]
        if origins:
            sizes[node] = node.dtype.itemsize
            arcs += [(origin, (node, "in"), math.inf) for origin in origins]
    arcs += [((one, "in"), (one, "out"), size) for one, size in sizes.items()]
    arcs += [((node, "out"), _SINK, math.inf) for node in needed if node in sizes]
    side = _sink_side(arcs)
    cut = [one for one in sizes if (one, "out") in side and (one, "in") not in side]
    return Saved([n for n in cut if isinstance(n, Node)], [c for c in cut if isinstance(c, Cell)])
