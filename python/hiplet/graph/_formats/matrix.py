"""A square table of numbers, whose entry (i, j) is the weight of an arc from i to j."""

import numpy as np

from ..._files import kinds
from ..._files.dialect import Dialect
from ..._files.refusal import Refusal
from ..._files.source import Source
from ..._files.table import Column, Table
from .edges import Edges, Request

OPTIONS = tuple(vars(Dialect()))


def read(source: Source, request: Request) -> Edges:
    table, weighted = Table.of(source, request.dialect), request.weighted is not False
    first, n = table.columns[0], len(table.columns)
    wanted = [Column(first, kinds.weights if weighted else kinds.reals, n)]
    cells, *row_names = table.read(wanted + [Column(0, kinds.text)] * (table.filled[0] < first))
    if len(cells) != n * n:
        raise Refusal(f"a graph's matrix is square, not {len(cells) // n} by {n}")
    names = table.names[first : first + n] if table.has_header else []
    if len(set(names)) < len(names) or (row_names and row_names[0].to_pylist() != names):
        raise Refusal("its rows and columns must have the same distinct names, in the same order")
    (arcs,) = np.nonzero(cells)
    edges = Edges(arcs // n, arcs % n, cells[arcs] if weighted else None, n)
    if names:
        edges.ids, places = np.unique(np.array(names, object), return_inverse=True)
        edges.sources, edges.targets = places[edges.sources], places[edges.targets]
    return edges
