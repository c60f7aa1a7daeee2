"""Grids of cells."""

import math
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._view import exactly
from . import kinds
from .arrays import is_npy, read_npy, read_raw
from .dialect import Dialect
from .refusal import Refusal
from .source import Source, opened
from .table import Column, Table


def _from_text(table: Table, dtype: np.dtype[Any]) -> NDArray[Any]:
    first, span = table.columns[0], table.columns[-1] - table.columns[0] + 1
    # A data frame with no names heads its columns 0, 1, 2 and so on, which looks like a row.
    undecided = table.dialect.header is None and not table.has_header and span > 2
    counting = undecided and table.sample[0].fields == list(map(str, range(span)))
    if counting and "." in "".join(table.sample[-1].fields):
        raise Refusal("it may number the columns", table.sample[0].line, header=[True, False])
    cells: NDArray[Any] = table.read([Column(first, kinds.of_dtype(dtype), span)])[0]
    return cells.astype(dtype, copy=False).reshape((-1, span) if span > 1 else -1)


def _cells(source: Source, dtype: np.dtype[Any] | None, dialect: Dialect) -> NDArray[Any]:
    if is_npy(source):
        cells = read_npy(source)
        return cells if dtype is None else exactly(cells, dtype, source.name.name)
    if source.name.suffix not in (".bin", ".raw"):
        return _from_text(
            Table.of(source, dialect), np.dtype(np.float64) if dtype is None else dtype
        )
    if dtype is None:
        raise Refusal("a raw file doesn't record the type of its cells", dtype=...)
    return read_raw(source.rest(), dtype)


def read_grid(
    path: str | os.PathLike[str],
    dtype: np.dtype[Any] | None,
    shape: tuple[int, ...] | None,
    dialect: Dialect,
) -> NDArray[Any]:
    """A `shape` may split the axes of what is in the file, but not rearrange its rows."""
    with opened(path) as source:
        cells = _cells(source, dtype, dialect)
        if not cells.size:
            raise Refusal("it has no cells")
        if shape is None:
            return cells
        rows_kept = cells.ndim < 2 or len(cells) == 1 or cells.shape[-1] in (1, shape[-1])
        if cells.size != math.prod(shape) or not rows_kept:
            raise Refusal(f"its cells, of shape {cells.shape}, don't make a grid of shape {shape}")
        return cells.reshape(shape)
