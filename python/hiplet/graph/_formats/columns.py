"""What a table's headings say about its edges: which columns they are in, and of what sort."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._files.headings import Headings
from ..._files.refusal import Refusal
from .edges import Edges, Request

# Headings, once they have lost their case, their punctuation and any group in brackets.
_NOUN = "(node|vertex|user|page)?(id|name|label)?"
_SOURCE = re.compile(f"(source|src|from|start|origin){_NOUN}|{_NOUN}(1|from)")
_TARGET = re.compile(f"(target|tgt|dst|dest|destination|to|end){_NOUN}|{_NOUN}(2|to)")
_WEIGHT = re.compile("(edge)?(weights?|w|wt|value|count|cost|score|strength)")
_ID_SPACE = re.compile(r".*:(?:START|END)_ID\((.*)\)")  # Neo4j's
DIRECTIONS = ("directed", "undirected")  # Gephi's, under the heading Type


def _headed(names: list[str], heading: re.Pattern[str]) -> list[int]:
    plain = (re.sub(r"(?<=_id)\(.*\)|[\W_]", "", name.casefold()) for name in names)
    return [at for at, name in enumerate(plain) if name[:1].isalpha() and heading.fullmatch(name)]


def headed_ends(names: list[str]) -> list[int]:
    sources, targets = _headed(names, _SOURCE), _headed(names, _TARGET)
    return sources + targets if len(sources) == len(targets) == 1 else []


def headed_type(table: Headings, request: Request, taken: list[int]) -> list[int]:
    """The column that may give each edge's direction, unless the user has given it."""
    found = _headed(table.names, re.compile("type")) if request.directed is None else []
    return [at for at in found[:1] if at not in taken]


def _ends(table: Headings) -> list[int]:
    if ends := headed_ends(table.names):
        return ends
    weights = _headed(table.names, _WEIGHT) if len(table.columns) > 2 else []
    ends = [at for at in table.columns if at not in weights]
    if len(ends) < 2:
        raise Refusal("it has one column, and an edge needs two", delimiter=..., format=...)
    sources, targets = _headed(table.names, _SOURCE), _headed(table.names, _TARGET)
    is_crossed = ends[0] in targets or ends[1] in sources
    if table.has_header and (len(ends) > 2 or is_crossed or not table.is_in_order):
        raise Refusal(f"it doesn't say which are the ends of its {table.listing()}", columns=...)
    return ends[:2]


def _weight(table: Headings, ends: list[int]) -> int:
    others = [at for at in table.columns if at not in ends]
    if not others:
        raise Refusal("it has no column of weights")
    if not table.has_header:
        return others[0]
    named = [at for at in _headed(table.names, _WEIGHT) if at in others]
    if len(choices := named or others) > 1:
        raise Refusal(f"it doesn't say which is the weight of its {table.listing()}", columns=...)
    return choices[0]


def positions(table: Headings, request: Request, weighted: bool | None) -> list[int]:
    """Of the sources, the targets and any weights."""
    chosen = [table.position(one) for one in request.columns or ()] or _ends(table)
    if len(set(chosen)) < len(chosen):
        raise ValueError(f"columns must be different ones, not {request.columns}")
    if weighted and len(chosen) == 2:
        chosen.append(_weight(table, chosen))
    return chosen if weighted is None or weighted else chosen[:2]


def has_two_id_spaces(names: list[str]) -> bool:
    spaces = [found[1] for name in names if (found := _ID_SPACE.fullmatch(name))]
    return len(set(spaces)) > 1


def two_sets(sources: Any, targets: Any, weights: Any = None) -> Edges:
    """For a file in which source 1 and target 1 are different vertices."""
    ends = []
    for side, labels in (("source", sources), ("target", targets)):
        text = (pa.chunked_array([labels]) if isinstance(labels, np.ndarray) else labels).cast(
            "large_string"
        )
        ends.append(pc.binary_replace_slice(text, 0, 0, f"{side} "))
    return Edges.of(ends[0], ends[1], weights)


def with_directions(edges: Edges, is_undirected: Any) -> Edges:
    if is_undirected.all():
        edges.symmetric = True
    elif (back := is_undirected & (edges.sources != edges.targets)).any():
        edges.sources, edges.targets = (
            np.append(edges.sources, edges.targets[back]),
            np.append(edges.targets, edges.sources[back]),
        )
        edges.weights = (
            None if edges.weights is None else np.append(edges.weights, edges.weights[back])
        )
    return edges
