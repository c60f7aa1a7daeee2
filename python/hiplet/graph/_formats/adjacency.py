"""Lines with a vertex, then its targets."""

import functools
import re

import numpy as np
import pyarrow.compute as pc

from ..._files import kinds, layout, rows
from ..._files.refusal import Refusal
from ..._files.source import Lines, Source
from ...cdf import Index, sort
from .._labels import number
from .edges import Edges, Request, is_weighted

OPTIONS = ("delimiter", "comments", "skip", "encoding", "labels")

_ANY = rows.BLANKS + ",;"
_COLON = re.compile(r"^ *([^\s:]+) *:([ \t]|$)", re.MULTILINE)


def _without_colons(text: str, delimiter: str) -> str:
    return _COLON.sub(lambda head: head[1] + delimiter[0], text) if ":" in text else text


def _sample(first: dict[int, str], delimiter: str) -> list[list[str]]:
    edited = {number: _without_colons(line, delimiter) for number, line in first.items()}
    return [[*filter(None, fields)] for _, fields in layout.sample(edited, delimiter)]


def _delimiter(first: dict[int, str]) -> str:
    """Where there is both a tab, say, and a space, the space may be inside a label."""
    loose = _sample(first, _ANY)
    mark = next((mark for mark in "\t;," if any(mark in line for line in first.values())), None)
    if mark is None or all(layout.is_number(field) for row in loose for field in row):
        return _ANY
    if (strict := _sample(first, mark)) == loose:
        return mark

    def targets_with_a_line(lists: list[list[str]]) -> float:
        heads, targets = {row[0] for row in lists}, [one for row in lists for one in row[1:]]
        return sum(one in heads for one in targets) / max(len(targets), 1)

    if difference := targets_with_a_line(strict) - targets_with_a_line(loose):
        return mark if difference > 0 else _ANY
    if mark == "\t" and any(len(row) > 2 or (len(row) > 1 and " " in row[0]) for row in strict):
        return mark
    cause = f"its labels may be separated by {mark!r} alone, or by spaces too"
    raise Refusal(cause, delimiter=[mark, rows.BLANKS])


def read(source: Source, request: Request) -> Edges:
    is_weighted(request, has_weights=False)
    lines = Lines(source, request.dialect.encoding)
    first, _ = layout.first_lines(lines, request.dialect)
    delimiter = request.dialect.delimiter or _delimiter(first)
    label = kinds.of_labels(
        request.labels, [one for row in _sample(first, delimiter) for one in row]
    )
    lines.edit(functools.partial(_without_colons, delimiter=delimiter))
    parts, numbers = [], [np.zeros(0, np.int64)]
    for block, _ in rows.blocks(lines, request.dialect, delimiter):
        fields = kinds.Fields(block.text, np.repeat(block.lines, block.widths))
        fields = fields.where(pc.not_equal(fields.text, ""))
        parts.append(label(fields))
        numbers.append(fields.lines)
    if not (line := np.concatenate(numbers)).size:
        raise Refusal("it has no vertices")

    values, ids = kinds.join(parts), None
    starts = np.flatnonzero(np.diff(line, prepend=0))
    degrees = np.diff(starts, append=len(line)) - 1
    if label is kinds.text:
        ids, (values,) = number(values)
    elif degrees.min() == 0 and request.num_vertices is None:
        # A vertex that is alone on its line may be in no edge, and is a vertex all the same.
        ordered = sort(values, device="cpu")
        ids = ordered[np.append(True, ordered[1:] != ordered[:-1])]
        values = Index(ids, device="cpu").searchsorted(values)
    count = None if ids is None else len(ids)
    return Edges(np.repeat(values[starts], degrees), np.delete(values, starts), None, count, ids)
