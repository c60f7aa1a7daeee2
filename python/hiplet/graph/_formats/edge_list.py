"""Text tables with an edge in each row."""

import re
from typing import Any

import pyarrow.compute as pc

from ..._files import kinds
from ..._files.dialect import Dialect
from ..._files.layout import is_number
from ..._files.refusal import Refusal, shown
from ..._files.source import Source
from ..._files.table import Column, Table
from . import columns, sizes
from .edges import Edges, Request

OPTIONS = ("columns", "labels", "sizes", "bipartite", *vars(Dialect()))

# KONECT's first line, and SNAP's.
_BIPARTITE = re.compile(r"%\s*bip\s")
_UNDIRECTED = re.compile(r"%\s*(sym|bip)\s|#\s*Undirected graph", re.IGNORECASE)
# A key of NetworkX's dict of attributes, after any items whose values are not nested.
_ITEM = r"""(?:'[^']*'|"[^"]*"|[(\[][^()\[\]]*[)\]]|[^,'"(){}\[\]])+, """
_WEIGHT = rf"^\{{(?:{_ITEM})*'weight': (?:np\.\w+\()?([^,)}}]+).*$"


def _weights_in_dicts(fields: kinds.Fields) -> Any:
    """As in NetworkX, an edge with no weight has 1."""
    fields.require(fields.matches(r"\{.*\}"), "is not a dict of attributes")
    named = fields.matches(".*'weight':.*")
    fields.require(
        fields.matches(_WEIGHT) == named, "has no weight that can be told", weighted=False
    )
    text = pc.if_else(named, pc.replace_substring_regex(fields.text, _WEIGHT, r"\1"), "1")
    return kinds.weights(fields._replace(text=text))


def _is_undirected(fields: kinds.Fields) -> Any:
    cause = "is neither Directed nor Undirected"
    fields.require(fields.matches("(?i:(un)?directed)"), cause, directed=[True, False])
    return fields.matches("(?i:undirected)")


def _check_middle(table: Table) -> None:
    """In `a -> b` or `a knows b`, the second column is not the targets."""
    first, middle, last = (set(table.sampled(at)) for at in table.columns[:3])
    is_sign = not any(character.isalnum() for one in middle for character in one)
    is_relation = first & last and not middle & (first | last) and len(middle) < len(table.sample)
    if (is_sign or is_relation) and not any(map(is_number, middle)):
        one, two, three = table.columns[:3]
        cause = f"{shown(min(middle))} may be a target, or stand between the source and the target"
        raise Refusal(cause, table.sample[0].line, columns=[(one, three), (one, two)])


def _check_square(table: Table, request: Request, rows: int) -> None:
    """An edge list has no reason to be square, though a small one may be by chance."""
    if rows != len(table.columns) or request.columns or columns.headed_ends(table.names):
        return
    cells = [table.sampled(at) for at in table.columns]
    if not all(is_number(cell) for column in cells for cell in column):
        return
    is_zero = [
        bool(re.fullmatch(r"0\.?0*(e.0+)?", cell[at]))
        for at, cell in enumerate(cells[: len(cells[0])])
    ]
    is_binary = {cell for column in cells for cell in column} <= {"0", "1"}
    if (
        rows > 4
        or (rows > 2 and (is_binary or all(is_zero)))
        or table.names[1:] == table.sampled(0)
    ):
        cause = f"its {rows} rows of {rows} numbers may be an adjacency matrix"
        raise Refusal(cause, format="matrix", columns=(*table.columns[:2],))


def _check_first_row(edges: Edges, table: Table) -> None:
    """A row of words is taken for an edge if one of them turns up again."""
    first, later = (edges.sources[0], edges.targets[0]), (edges.sources[1:], edges.targets[1:])
    if len(later[0]) and not any((end == label).any() for end in later for label in first):
        line, fields = table.sample[0]
        cause = f"{shown(table.delimiter.join(fields))} may be a header or an edge"
        raise Refusal(cause, line, header=[True, False])


def _columns(table: Table, request: Request, weighted: bool | None) -> list[Column]:
    """The ends, then any weights and any directions."""
    if table.has_header is None and columns.headed_ends(top := table.sample[0].fields):
        below = {field for _, fields in table.sample if fields != top for field in fields}
        # `node1 node2` are as good labels as headings, and are labels if they turn up again.
        if not any(name[-1:].isdigit() and name in below for name in top):
            table.take_header()
    table.header_is_no_row |= bool(columns.headed_ends(table.names))
    chosen = columns.positions(table, request, weighted)
    table.check_title()
    if not (request.columns or table.names) and len(table.columns) > 2:
        _check_middle(table)
    label = kinds.of_labels(request.labels, table.sampled(chosen[0]) + table.sampled(chosen[1]))
    wanted = [Column(at, label) for at in chosen[:2]]
    for at in chosen[2:]:
        in_dicts = any(field.startswith("{") for field in table.sampled(at))
        wanted.append(Column(at, _weights_in_dicts if in_dicts else kinds.weights))
    for at in columns.headed_type(table, request, chosen):
        if {field.lower() for field in table.sampled(at)} & set(columns.DIRECTIONS):
            wanted.append(Column(at, _is_undirected))
    return wanted


def read(source: Source, request: Request) -> Edges:
    table = Table.of(source, request.dialect)
    weighted = (
        source.name.suffix == ".wel" or None if request.weighted is None else request.weighted
    )
    wanted, counts = _columns(table, request, weighted), sizes.first_row(table, request)
    _check_square(table, request, len(table.sample))  # before its cells are refused as labels
    values = table.read(wanted)
    directions = values.pop() if wanted[-1].kind is _is_undirected else None
    if not counts and not len(values[0]):
        raise Refusal("it has a header and no edges")
    _check_square(table, request, len(values[0]))

    declared = "".join(table.comments[:1])
    bipartite = _BIPARTITE.match(declared) or columns.has_two_id_spaces(table.names)
    if bipartite if request.bipartite is None else request.bipartite:
        edges = columns.two_sets(*values)
    else:
        edges = Edges.of(*values)
    if table.has_header is None:
        _check_first_row(edges, table)
    if counts:
        edges = sizes.apply(edges, counts, request)
    edges.symmetric = request.directed is None and bool(_UNDIRECTED.match(declared))
    return edges if directions is None else columns.with_directions(edges, directions)
