"""Matrix Market files. Entry (i, j) is an arc from i to j."""

import re

import numpy as np

from ..._files import kinds
from ..._files.dialect import Dialect
from ..._files.refusal import Refusal, shown
from ..._files.rows import BLANKS
from ..._files.source import Lines, Source
from ..._files.table import Column, Table
from .edges import Edges, Request, check_claim, check_count, is_weighted

OPTIONS = ("encoding",)

_DIALECT = Dialect(comments="%")
_VALUES = {"pattern": 0, "integer": 1, "unsigned-integer": 1, "real": 1, "double": 1, "complex": 2}
_BANNER = re.compile(
    rf"%%?matrixmarket\s+matrix\s+(coordinate|array)\s+({'|'.join(_VALUES)})"
    r"\s+(general|symmetric|skew-symmetric|hermitian)"
)


def vertices(count: int) -> kinds.Kind:
    """Those numbered from 1."""
    return lambda fields: kinds.integers(fields, np.int32, range(1, count + 1))


def _sizes(lines: Lines, count: int) -> list[int]:
    line = next((one for one in map(str.strip, lines) if one and not one.startswith("%")), "")
    if not re.fullmatch(r"\s+".join(["[0-9]{1,30}"] * count), line):
        raise Refusal(f"{shown(line)} should be the matrix's {count} sizes", lines.number)
    sizes = [int(size) for size in line.split()]
    if sizes[0] != sizes[1]:
        raise Refusal(f"a graph's matrix is square, not {sizes[0]} by {sizes[1]}", lines.number)
    return sizes


def _sparse(lines: Lines, values: int, weighted: bool, request: Request) -> Edges:
    _, n, entries = _sizes(lines, 3)
    line = lines.number
    check_claim(n, entries, line, request)
    columns = [Column(0, vertices(n)), Column(1, vertices(n)), Column(2, kinds.weights)]
    sources, targets, *weights = Table(lines, _DIALECT, BLANKS, 2 + values).read(
        columns[: 2 + weighted]
    )
    check_count(entries, len(sources), line)
    return Edges(sources, targets, weights[0] if weighted else None).counted(n, first=1)


def _dense(lines: Lines, symmetric: bool, weighted: bool, request: Request) -> Edges:
    """Column after column; of a symmetric matrix, only the lower triangle."""
    _, n = _sizes(lines, 2)
    line, entries = lines.number, n * (n + 1) // 2 if symmetric else n * n
    check_claim(n, entries, line, request)
    kind = kinds.weights if weighted else kinds.reals
    (values,) = Table(lines, _DIALECT, BLANKS, 1).read([Column(0, kind)])
    check_count(entries, len(values), line)
    columns, rows = np.triu_indices(n) if symmetric else np.divmod(np.arange(entries), max(n, 1))
    arcs = values != 0
    return Edges(rows[arcs] + 1, columns[arcs] + 1, values[arcs] if weighted else None).counted(
        n, 1
    )


def read(source: Source, request: Request) -> Edges:
    lines = Lines(source, request.dialect.encoding)
    first = next(filter(None, map(str.strip, lines)), "")
    if not (banner := _BANNER.fullmatch(first.lower())):
        raise Refusal(f"{shown(first)} is not a Matrix Market banner for a matrix", lines.number)
    storage, field, symmetry = banner.groups()
    weighted, symmetric = is_weighted(request, field != "pattern"), symmetry != "general"
    unusable = field == "complex" or symmetry == "skew-symmetric"
    if storage == "array" and (unusable or field == "pattern"):
        raise Refusal(f"a dense {field} {symmetry} matrix can't be read as a graph", lines.number)
    if weighted and unusable:
        cause = f"the values of a {field} {symmetry} matrix can't be weights"
        raise Refusal(cause, lines.number, weighted=False)
    if storage == "array":
        edges = _dense(lines, symmetric, weighted, request)
    else:
        edges = _sparse(lines, _VALUES[field], weighted, request)
    edges.symmetric = symmetric
    return edges
