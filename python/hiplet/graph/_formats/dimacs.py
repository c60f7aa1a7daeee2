"""The DIMACS challenges' files: a problem line, then arcs `a u v w` or undirected edges `e u v`."""

import re
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ..._files import kinds
from ..._files.dialect import Dialect
from ..._files.refusal import Refusal, shown
from ..._files.rows import BLANKS
from ..._files.source import Lines, Source
from ..._files.table import Column, Table
from .edges import Edges, Request, check_claim, check_count, is_weighted
from .matrix_market import vertices

OPTIONS = ("encoding",)

PROBLEM = r"p[ \t]+\w+[ \t]+([0-9]{1,30})[ \t]+([0-9]{1,30})"
_IGNORED = "cn"  # comments, and lines that describe a vertex


def _is_statement(line: str) -> bool:
    return line.lstrip()[:1] not in _IGNORED


def read(source: Source, request: Request) -> Edges:
    lines = Lines(source, request.dialect.encoding)
    first = next(filter(_is_statement, lines), "").strip()
    if not (problem := re.fullmatch(PROBLEM, first)):
        cause = f"{shown(first)} is not a DIMACS problem line, such as 'p sp 14 256'"
        raise Refusal(cause, lines.number, format=...)
    line, n, m = lines.number, int(problem[1]), int(problem[2])
    check_claim(n, m, line, request)

    fields = next((text.split() for _, text in lines.ahead() if _is_statement(text)), [])
    # A minimum-cost flow has `a u v least capacity cost`, and a maximum flow `a u v capacity`.
    tag, width = (
        "e" if fields[:1] == ["e"] else "a",
        6 if len(fields) == 6 else 3 + (len(fields) > 3),
    )
    weighted = is_weighted(request, width > 3)

    def tags(column: kinds.Fields) -> Any:
        column.require(pc.equal(column.text, tag), f"stands where {tag!r} should")
        return np.zeros(0)

    wanted = [Column(0, tags), Column(1, vertices(n)), Column(2, vertices(n))]
    wanted += [Column(4 if width == 6 else 3, kinds.weights)] * weighted
    table = Table(lines, Dialect(comments=_IGNORED), BLANKS, width)
    _, sources, targets, *weights = table.read(wanted)
    check_count(m, len(sources), line)
    edges = Edges(sources, targets, weights[0] if weighted else None, symmetric=tag == "e")
    return edges.counted(n, first=1)
