"""The DIMACS challenges' files: a problem line, then arcs `a u v w` or undirected edges `e u v`."""

import re

import numpy as np

from ..._files import Column, Lines, Refusal, Source, Table, kinds
from ..._files.refusal import shown
from .edges import Edges, Request, check_claim, check_count, is_weighted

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
    tag, width = "e" if fields[:1] == ["e"] else "a", 4 if len(fields) > 3 else 3
    weighted, vertex = is_weighted(request, width == 4), kinds.Integer(np.int32, range(1, n + 1))
    wanted = [kinds.Word(tag), vertex, vertex, kinds.Weight()][: 3 + weighted]
    table = Table.fixed(lines, width, _IGNORED)
    _, sources, targets, *weights = table.read([Column(*one) for one in enumerate(wanted)])
    check_count(m, len(sources), line)
    edges = Edges(sources, targets, weights[0] if weighted else None, symmetric=tag == "e")
    return edges.counted(n, first=1)
