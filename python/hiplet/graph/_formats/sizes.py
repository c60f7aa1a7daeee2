"""An edge list's first line `n m`, which counts its vertices and edges."""

import re
from typing import NamedTuple

import numpy as np

from ..._files.refusal import Refusal
from ..._files.table import Table
from .edges import Edges, Request, check_claim, check_count


class Counts(NamedTuple):
    line: int
    vertices: int
    edges: int
    may_be_edge: bool


def first_row(table: Table, request: Request) -> Counts | None:
    """If it could be `n m`. It is taken from the table if it can be nothing else."""
    if not table.sample or request.sizes is False or (table.has_header and not request.sizes):
        return None
    line, fields = table.sample[0]
    if not (found := re.fullmatch("([0-9]{1,30})[ \t]+([0-9]{1,30})", " ".join(fields).strip())):
        if request.sizes:
            raise Refusal("it does not hold a count of vertices and one of edges", line)
        return None
    may_be_edge = not request.sizes and sum(map(bool, fields)) >= len(table.filled)
    if not may_be_edge:
        table.lines.skip_to(table.sample.pop(0).line)
    return Counts(line, int(found[1]), int(found[2]), may_be_edge)


def _is_no_edge(edges: Edges, counts: Counts) -> bool:
    """Whether the first of `edges` is really `n m`. Only a match that can't be chance will do."""
    (line, n, m, _), ends = counts, (edges.sources[1:], edges.targets[1:])
    if not (rows := len(ends[0])):
        return False
    least, most = min(end.min() for end in ends), max(end.max() for end in ends)
    in_range = edges.ids is None and least >= 0 and most < n + (least > 0)
    if m == rows and (in_range or len(np.union1d(*ends)) == n):
        if m > n and in_range:
            return True
    elif not (in_range and m > most):
        return False
    cause = f"'{n} {m}' may be an edge, or count the vertices and edges; {rows} edges follow"
    raise Refusal(cause, line, sizes=[False, True])


def apply(edges: Edges, counts: Counts, request: Request) -> Edges:
    """Vertices count from 1 unless there is a 0. Other labels must be as many as `n` says."""
    line, n, m, may_be_edge = counts
    if may_be_edge:
        if not _is_no_edge(edges, counts):
            return edges
        edges = Edges(edges.sources[1:], edges.targets[1:])
    check_count(m, len(edges.targets), line)
    check_claim(n, m, line, request)
    ends = edges.sources, edges.targets
    least = min(end.min(initial=1) for end in ends)
    if edges.ids is None and least >= 0 and max(end.max(initial=0) for end in ends) < n + least:
        return edges.counted(n, first=int(least))
    if (found := len(np.union1d(*ends))) != n:
        cause = f"it promises {n} vertices, but the edges name {found}, not all below it"
        raise Refusal(cause, line)
    return edges
