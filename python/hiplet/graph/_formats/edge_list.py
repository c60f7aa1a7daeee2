"""Tables with an edge in each row."""

import re

import numpy as np

from ..._files import Column, Dialect, Refusal, Source, Table, kinds
from ..._files.refusal import shown
from .edges import Edges, Request, check_claim, check_count

OPTIONS = ("columns", "labels", "sizes", *vars(Dialect()))

# Headings, once they have lost their case and punctuation.
_NOUN = "(node|vertex|user|page)?(id|name|label)?"
_SOURCE = re.compile(f"(source|src|from|start|origin){_NOUN}|{_NOUN}(1|from)")
_TARGET = re.compile(f"(target|tgt|dst|dest|destination|to|end){_NOUN}|{_NOUN}(2|to)")
_WEIGHT = re.compile("(edge)?(weights?|w|wt|value|count|cost|score|strength)")


def _headed(names: list[str], heading: re.Pattern[str]) -> list[int]:
    plain = (re.sub(r"[\W_]", "", name.casefold()) for name in names)
    return [at for at, name in enumerate(plain) if name[:1].isalpha() and heading.fullmatch(name)]


def _headed_ends(names: list[str]) -> list[int]:
    sources, targets = _headed(names, _SOURCE), _headed(names, _TARGET)
    return sources + targets if len(sources) == len(targets) == 1 else []


def _ends(table: Table) -> list[int]:
    layout = table.layout
    if ends := _headed_ends(layout.names):
        return ends
    weights = _headed(layout.names, _WEIGHT) if len(table.columns) > 2 else []
    ends = [at for at in table.columns if at not in weights]
    if len(ends) < 2:
        raise Refusal("it has one column, and an edge needs two", delimiter=..., format=...)
    if len(ends) > 2 and layout.has_header:
        raise Refusal(f"it doesn't say which are the ends of its {table.listing()}", columns=...)
    return ends[:2]


def _weight(table: Table, ends: list[int]) -> int:
    others = [at for at in table.columns if at not in ends]
    if not others:
        raise Refusal("it has no column of weights")
    if not table.layout.has_header:
        return others[0]
    named = [at for at in _headed(table.layout.names, _WEIGHT) if at in others]
    if len(choices := named or others) > 1:
        raise Refusal(f"it doesn't say which is the weight of its {table.listing()}", columns=...)
    return choices[0]


def _positions(table: Table, request: Request, weighted: bool | None) -> list[int]:
    """Of the sources, the targets and any weights."""
    if table.layout.has_header is None and _headed_ends(table.layout.sample[0].fields):
        table.take_header()
    table.layout.header_is_no_row |= bool(_headed_ends(table.layout.names))
    positions = [table.position(one) for one in request.columns or ()] or _ends(table)
    if len(set(positions)) < len(positions):
        raise ValueError(f"columns must be different ones, not {request.columns}")
    if weighted and len(positions) == 2:
        positions.append(_weight(table, positions))
    return positions if weighted is None or weighted else positions[:2]


def _two_counts(table: Table, request: Request) -> tuple[int, int, int] | None:
    """The first row's line, n and m, if it could be `n m`."""
    line, fields = table.layout.sample[0]
    counts = re.fullmatch("([0-9]{1,30})[ \t]+([0-9]{1,30})", " ".join(fields).strip())
    if request.sizes and not counts:
        raise Refusal("it does not hold a count of vertices and one of edges", line)
    if not counts or request.sizes is False or (table.layout.has_header and not request.sizes):
        return None
    return line, int(counts[1]), int(counts[2])


def _starts_with_sizes(edges: Edges, text: bool, line: int, n: int, m: int) -> bool:
    """Whether the first of `edges` is really `n m`. Only a match that can't be chance will do."""
    ends = edges.sources[1:], edges.targets[1:]
    if not (rows := len(ends[0])):
        return False
    least, most = min(end.min() for end in ends), max(end.max() for end in ends)
    in_range = not text and least >= 0 and most < n + (least > 0)
    if m == rows and (in_range or len(np.union1d(*ends)) == n):
        if m > n and in_range:
            return True
    elif not (in_range and m > most):
        return False
    cause = f"'{n} {m}' may be an edge, or count the vertices and edges; {rows} edges follow"
    raise Refusal(cause, line, sizes=[False, True])


def _sized(edges: Edges, n: int, line: int) -> Edges:
    """Vertices count from 1 unless there is a 0. Other labels must be as many as `n` says."""
    ends = edges.sources, edges.targets
    least = min(end.min(initial=1) for end in ends)
    if edges.ids is None and least >= 0 and max(end.max(initial=0) for end in ends) < n + least:
        return edges.counted(n, first=int(least))
    if (found := len(np.union1d(*ends))) != n:
        raise Refusal(
            f"it promises {n} vertices, but the edges name {found}, not all below it", line
        )
    return edges


def _check_first_row(edges: Edges, table: Table) -> None:
    """A row of words is taken for an edge if one of them turns up again."""
    first, later = (edges.sources[0], edges.targets[0]), (edges.sources[1:], edges.targets[1:])
    if len(later[0]) and not np.isin(later, first).any():
        line, fields = table.layout.sample[0]
        cause = f"{shown(table.layout.delimiter.join(fields))} may be a header or an edge"
        raise Refusal(cause, line, header=[True, False])


def _read_edges(table: Table, request: Request, positions: list[int]) -> tuple[Edges, kinds.Kind]:
    rows = [fields for _, fields in table.layout.sample if table.layout.fits(fields)]
    label = kinds.of_labels(request.labels, [row[at] for row in rows for at in positions[:2]])
    columns = [Column(*one) for one in zip(positions, (label, label, kinds.Weight()), strict=False)]
    sources, targets, *weights = table.read(columns)
    return Edges(sources, targets, weights[0] if weights else None), label


def read(source: Source, request: Request) -> Edges:
    table = Table.of(source, request.dialect)
    layout = table.layout
    weighted = request.weighted
    if weighted is None and source.name.suffix == ".wel":
        weighted = True
    positions = _positions(table, request, weighted)

    sizes = _two_counts(table, request) if layout.sample else None
    set_apart = sizes and (
        request.sizes or sum(map(bool, layout.sample[0].fields)) < len(layout.filled)
    )
    if set_apart:
        table.lines.skip_to(layout.sample.pop(0).line)
    edges, label = _read_edges(table, request, positions)
    if not sizes and not len(edges.targets):
        raise Refusal("it has a header and no edges")
    text = label if isinstance(label, kinds.Text) else None
    if layout.has_header is None:
        _check_first_row(edges, table)
    if sizes and not set_apart:
        if _starts_with_sizes(edges, bool(text), *sizes):
            edges = Edges(edges.sources[1:], edges.targets[1:])
        else:
            sizes = None

    if text:
        edges = edges.named(text)
    if sizes:
        line, n, m = sizes
        check_count(m, len(edges.targets), line)
        check_claim(n, m, line, request)
        return _sized(edges, n, line)
    return edges
