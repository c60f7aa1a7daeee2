"""Parquet and Arrow tables with an edge in each row."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..._convert import to_numpy
from ..._files import columnar
from ..._files.headings import Headings
from ..._files.refusal import Refusal
from ..._files.source import Source
from .._labels import as_text
from . import columns
from .edges import Edges, Request

OPTIONS = ("columns", "labels", "bipartite", "shards")


def _labels(column: Any, name: str, labels: str | None) -> Any:
    if labels is not None:
        column = column.cast(pa.large_string() if labels == "text" else pa.int64())
    if (text := as_text(column, name)) is not None:
        return text
    if (numbers := to_numpy(column, name)).dtype.kind not in "iu":
        raise Refusal(f"{name} holds {column.type}, not integers or text", labels=["int", "text"])
    return numbers


def read(source: Source, request: Request) -> Edges:
    chosen: list[int] = []

    def choose(table: Headings) -> list[int]:
        chosen.extend(columns.positions(table, request, request.weighted))
        return chosen + columns.headed_type(table, request, chosen)

    found = columnar.read(source, request.shards or [], choose)
    names, stored = [f"column {name!r}" for name in found], list(found.values())
    try:
        ends = [_labels(stored[at], names[at], request.labels) for at in (0, 1)]
        weights = to_numpy(stored[2], names[2]) if len(chosen) > 2 else None
    except (TypeError, pa.ArrowException) as error:
        raise Refusal(str(error)) from None
    if type(ends[0]) is not type(ends[1]) and not request.bipartite:
        raise Refusal(
            f"one of {names[0]} and {names[1]} is text, and one is not", labels=["text", "int"]
        )
    edges = (columns.two_sets if request.bipartite else Edges.of)(ends[0], ends[1], weights)
    if len(stored) > len(chosen) and "string" in str(stored[-1].type):
        types = pc.utf8_lower(stored[-1].cast(pa.large_string()).fill_null(""))
        return columns.with_directions(edges, pc.equal(types, "undirected").to_numpy())
    return edges
