"""Lines with a vertex, then its targets."""

import itertools
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._files import Lines, Refusal, Source, kinds
from ..._files.layout import BLANKS, Row, split
from ..._files.refusal import shown
from ...cdf import Index
from .edges import Edges, Request, is_weighted

OPTIONS = ("delimiter", "comments", "skip", "encoding", "labels")

_COLON = re.compile(r"\s*([^\s:]+)\s*:(\s|$)")
_DIGITS = re.compile("[0-9 ]+")
_SAFE_DIGITS = 18  # always fit in int64


def _rows(lines: Lines, request: Request) -> list[Row]:
    """Those of the next block."""
    dialect, rows = request.dialect, []
    for number, line in enumerate(lines.block(), lines.number + 1):
        if dialect.is_comment(line):
            continue
        delimiter = dialect.delimiter or BLANKS
        if dialect.delimiter is None and '"' not in line:
            line = line.replace(",", " ").replace(";", " ")
        if head := _COLON.match(line):
            line = head[1] + delimiter + line[head.end() :]
        try:
            fields = split(line, iter(()), delimiter)
        except Refusal as refusal:
            refusal.line = number
            raise
        if any(fields):
            rows.append(Row(number, list(filter(None, fields))))
    lines.skip_block()
    return rows


def _values(rows: list[Row], kind: kinds.Kind) -> NDArray[Any]:
    every = list(itertools.chain.from_iterable(row.fields for row in rows))
    text = " ".join(every)
    if kind.is_numeric and _DIGITS.fullmatch(text) and max(map(len, every)) <= _SAFE_DIGITS:
        values = np.loadtxt([text], np.int64, ndmin=1)
        if len(values) == len(every) and kind.trusts(text):
            return values
    parsed = []
    for line, fields in rows:
        for field in fields:
            try:
                parsed.append(kind.parse(field))
            except Refusal as refusal:
                raise Refusal(f"{shown(field)} {refusal.args[0]}", line, **refusal.fixes) from None
    return kind.pack(parsed)


def read(source: Source, request: Request) -> Edges:
    is_weighted(request, has_weights=False)
    lines = Lines(source, request.dialect.encoding)
    lines.skip_to(request.dialect.skip)
    label, blocks, lengths = None, [], []
    while lines.block():
        if rows := _rows(lines, request):
            label = label or kinds.of_labels(
                request.labels, [f for row in rows for f in row.fields]
            )
            blocks.append(_values(rows, label))
            lengths.append(np.array([len(row.fields) for row in rows]))
    if label is None:
        raise Refusal("it has no vertices")

    values, length = np.concatenate(blocks), np.concatenate(lengths)
    starts = np.cumsum(length) - length
    edges = Edges(np.repeat(values[starts], length - 1), np.delete(values, starts))
    if isinstance(label, kinds.Text):
        return edges.named(label)
    # A vertex that is alone on its line may be in no edge, and is a vertex all the same.
    if length.min() == 1 and request.num_vertices is None:
        ids = np.unique(values)
        places = Index(ids, device="cpu").searchsorted
        return Edges(places(edges.sources), places(edges.targets), count=len(ids), ids=ids)
    return edges
