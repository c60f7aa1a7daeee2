"""Graphs from files."""

import bisect
import importlib
import itertools
import re
import time
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._files import columnar
from .._files.dialect import Dialect
from .._files.refusal import Refusal
from .._files.source import Source, opened
from .._native import integer
from ._arguments import CHOICES, MOST_VERTICES, check_options
from ._folder import is_saved
from ._formats.edges import Edges, Request
from ._graph import Graph

# The modules in `_formats`, which are imported on first use because they need pyarrow.
_READERS = {
    "edges": "edge_list",
    "adjacency": "adjacency",
    "mtx": "matrix_market",
    "dimacs": "dimacs",
    "galois": "galois",
    "matrix": "matrix",
} | dict.fromkeys(columnar.FORMATS, "columnar")
FORMATS = tuple(_READERS)

_SIGNATURES = {
    "galois": rb"[\x01\x02]\x00{7}",
    "mtx": rb"(?i)\s*%%?MatrixMarket",
    "dimacs": rb"(c[^\r\n]*[\r\n]|\s)*p[ \t]+\w+[ \t]+[0-9]+[ \t]+[0-9]",
}
_SUFFIXES = {".adj": "adjacency", ".adjlist": "adjacency", ".mtx": "mtx", ".gr": "dimacs"}
# Formats whose lines could pass for edges, by how they begin below any comments.
_OTHERS = {
    "Pajek": rb"\*(network|vertices)\s",
    "GML": rb'(creator\s+"[^"]*"\s*)?(version\s+\S+\s*)?graph\s*\[',
    "GraphML or another XML": rb"<(\?xml|graphml|gexf)\s",
    "Graphviz": rb'(strict\s+)?(di)?graph\s*("[^"]*"|\w+)?\s*\{\s',
    "JSON": rb'(\[\s*)?\{\s*"[^"]*"\s*:|\[\s*\[',
    "GDF": rb"nodedef>",
    "UCINET": rb"dl\s+n\s*=",
    "LEDA": rb"leda\.graph",
}


def _format_of(source: Source) -> str:
    start = source.start.removeprefix(b"\xef\xbb\xbf")
    body = re.sub(rb"\A([#%][^\r\n]*|\s)*", b"", start)
    for name, signature in _OTHERS.items():
        if re.match(signature, body, re.IGNORECASE):
            cause = (
                f"it is in the {name} format, which hiplet doesn't read: save its edges as a table"
            )
            raise Refusal(f"{cause}, or load it with NetworkX and use Graph.from_networkx")
    signed = (name for name, signature in _SIGNATURES.items() if re.match(signature, start))
    return columnar.format_of(source) or next(signed, _SUFFIXES.get(source.name.suffix, "edges"))


def _options_given(request: Request) -> list[str]:
    given = [name for name, value in vars(request).items() if value is not None]
    given += [name for name, _ in vars(request.dialect).items() - vars(Dialect()).items()]
    return [name for name in given if name != "dialect"]


def _load(folder: Any, format: str | None, request: Request, choices: dict[str, Any]) -> Graph:
    """A saved graph's arcs were settled when it was built."""
    given = ["format"] * (format is not None) + _options_given(request)
    given += [name for name, allowed in CHOICES.items() if choices.get(name) in allowed[1:]]
    if given:
        raise ValueError(f"{folder} is a saved graph, which has no use for {given[0]}")
    began = time.perf_counter()
    graph = Graph.open(folder, device=choices.get("device")).load()
    graph.seconds["load"] = time.perf_counter() - began - graph.seconds["build"]
    return graph


def _edges(source: Source, format: str, request: Request) -> Edges:
    """An option that would be ignored means that the file is not what the user takes it for."""
    reader = importlib.import_module(f"._formats.{_READERS[format]}", __package__)
    columnar.check_shards(format, request.shards or [])
    for name in _options_given(request):
        if name not in ("weighted", "num_vertices", "directed", *reader.OPTIONS):
            raise Refusal(f"its format is {format}, which has no use for {name}", format=...)
    edges: Edges = reader.read(source, request)
    return edges


def _warn_of_lookalikes(labels: Any, path: object) -> None:
    """Labels stay as written, so an accent composed another way makes another vertex."""
    seen: dict[str, str] = {}
    for label in itertools.filterfalse(str.isascii, labels):
        plain = unicodedata.normalize("NFKC", label)
        at = bisect.bisect_left(labels, plain)
        twin = (
            plain
            if plain != label and plain in labels[at : at + 1]
            else seen.setdefault(plain, label)
        )
        if twin != label:
            warnings.warn(
                f"{path}: {twin!a} and {label!a} look alike, but are two vertices", stacklevel=3
            )
            return


def _build(edges: Edges, num_vertices: int | None, choices: dict[str, Any]) -> Graph:
    if edges.symmetric:
        choices = choices | {"directed": False}
    if edges.count is not None and num_vertices not in (None, edges.count):
        raise Refusal(f"it names {edges.count} vertices, not {num_vertices}")
    columns = edges.sources, edges.targets, edges.weights
    try:
        if edges.compressed:
            return Graph.from_csr(*columns, **choices)
        count = num_vertices if edges.count is None else edges.count
        graph = Graph.from_edges(*columns, count, **choices)
    except (TypeError, ValueError) as error:
        raise Refusal(str(error)) from None
    return graph if edges.ids is None else graph._named(edges.ids)


def read(
    path: columnar.Paths,
    format: str | None = None,
    *,
    weighted: bool | None = None,
    columns: Sequence[int | str] | None = None,
    labels: str | None = None,
    sizes: bool | None = None,
    num_vertices: int | None = None,
    weight_dtype: DTypeLike | None = None,
    bipartite: bool | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str = ".",
    comments: str | None = None,
    skip: int = 0,
    encoding: str = "utf-8",
    **choices: Any,
) -> Graph:
    """The graph in a file in one of `FORMATS`, which may be compressed. `choices` are `Graph`'s.

    An edge list's `columns` are the source's, the target's and perhaps the weight's, by name or by
    number from 0. `labels` is "int" or "text", and `sizes` says whether the first line is `n m`.
    With `bipartite`, the sources and the targets are separate sets of vertices. There are weights
    only if the format, `weighted` or `columns` says so. Parquet and Arrow may be in shards: a
    folder, or a list of files. A file that is damaged or ambiguous raises a `ValueError` that names
    the line and the option to use. A folder that `Graph.save` wrote is loaded whole.
    """
    if format is not None and format not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    if labels not in (None, "int", "text"):
        raise ValueError(f'labels must be "int" or "text", not {labels!r}')
    if columns is not None and (isinstance(columns, str) or len(columns) not in (2, 3)):
        raise ValueError(
            f"columns must be a source, a target and perhaps a weight, not {columns!r}"
        )
    if weight_dtype is not None and np.dtype(weight_dtype).kind not in "iuf":
        raise TypeError(f"weight_dtype must be an integer or floating type, not {weight_dtype}")
    check_options(choices, "weighted")
    Graph.from_edges([], [], **choices)  # so that a bad choice is found before the reading
    folder = path if not isinstance(path, list | tuple) and is_saved(path) else None
    first, *others = [folder] if folder else columnar.shards(path)
    request = Request(
        Dialect(header, delimiter, decimal, comments, skip, encoding),
        None if weighted is None else bool(weighted),
        None if columns is None else tuple(columns),
        labels,
        None if sizes is None else bool(sizes),
        num_vertices and integer(num_vertices, "num_vertices", most=MOST_VERTICES),
        None if weight_dtype is None else np.dtype(weight_dtype),
        None if bipartite is None else bool(bipartite),
        choices.get("directed"),
        others or None,
    )

    if folder:
        return _load(folder, format, request, choices)
    began = time.perf_counter()
    with opened(first) as source:
        edges = _edges(source, format or _format_of(source), request)
        seconds = time.perf_counter() - began
        graph = _build(edges, request.num_vertices, choices)
    if edges.ids is not None and len(edges.ids) and isinstance(edges.ids[0], str):
        _warn_of_lookalikes(edges.ids, first)
    graph.seconds["load"] = seconds
    return graph
