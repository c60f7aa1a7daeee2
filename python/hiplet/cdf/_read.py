"""Keys from files."""

import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._files import (
    Column,
    Dialect,
    Refusal,
    Source,
    Table,
    is_npy,
    kinds,
    opened,
    read_npy,
    read_raw,
)
from .._native import integer

FORMATS = ("text", "npy", "raw", "sosd")


def _format_of(source: Source) -> str:
    if is_npy(source):
        return "npy"
    if source.name.name.endswith(("_uint32", "_uint64")):
        return "sosd"
    return "raw" if source.name.suffix in (".bin", ".raw") else "text"


def _sosd_dtype(data: NDArray[np.uint8]) -> np.dtype[Any] | None:
    """SOSD's files have a 64-bit count, then that many unsigned keys of 32 or 64 bits."""
    count = int.from_bytes(data[:8].tobytes(), "little")
    return next((np.dtype(f"<u{n}") for n in (8, 4) if len(data) == 8 + n * count), None)


def _sosd(source: Source, dtype: np.dtype[Any] | None) -> NDArray[Any]:
    data = source.rest()
    stored = _sosd_dtype(data)
    # Half of a file of 64-bit keys would pass for a whole one of 32-bit keys.
    if stored is None or (source.name.name.endswith("_uint64") and stored.itemsize != 8):
        count = int.from_bytes(data[:8].tobytes(), "little")
        raise Refusal(f"its header counts {count} keys, but the file has {len(data)} bytes")
    if dtype is not None and dtype.itemsize != stored.itemsize:
        raise Refusal(f"its keys have {stored.itemsize} bytes each, so they are not {dtype}")
    return data[8:].view(stored if dtype is None else dtype)


def _raw(source: Source, dtype: np.dtype[Any] | None, stated: bool) -> NDArray[Any]:
    data = source.rest()
    if not stated and len(data) > 8 and _sosd_dtype(data) is not None:
        raise Refusal("its first 8 bytes may be a count of the keys", format=["sosd", "raw"])
    if dtype is None:
        raise Refusal("a raw file doesn't record the type of its keys", dtype=...)
    return read_raw(data, dtype)


def _npy(source: Source, dtype: np.dtype[Any] | None, column: int | str | None) -> NDArray[Any]:
    keys = read_npy(source)
    if dtype is not None and dtype.newbyteorder("=") != keys.dtype.newbyteorder("="):
        raise Refusal(f"it holds {keys.dtype}, not {dtype}")
    if keys.ndim == 2 and (column is not None or keys.shape[1] == 1):
        return keys[:, integer(column or 0, "column", most=keys.shape[1] - 1)].copy()
    if keys.ndim == 2:
        raise Refusal(f"it has {keys.shape[1]} columns", column=...)
    if keys.ndim != 1 or column:
        raise Refusal(f"it has shape {keys.shape}, so no such column of keys")
    return keys


def _text(table: Table, dtype: np.dtype[Any] | None, column: int | str | None) -> NDArray[Any]:
    kind = kinds.Number() if dtype is None else kinds.of_dtype(dtype)
    layout = table.layout
    if column is not None:
        return table.read([Column(table.position(column), kind)])[0]
    if len(table.columns) == 1:
        return table.read([Column(table.columns[0], kind)])[0]
    may_be_decimals = layout.delimiter == "," and layout.width == 2 and not layout.has_header
    fixes: dict[str, Any] = {"decimal": ","} if may_be_decimals else {}
    raise Refusal(f"it has {table.listing()}", column=..., **fixes)


def read_keys(
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    column: int | str | None = None,
    dtype: DTypeLike | None = None,
    header: bool | None = None,
    delimiter: str | None = None,
    decimal: str = ".",
    comments: str | None = None,
    skip: int = 0,
    encoding: str = "utf-8",
) -> NDArray[Any]:
    """The keys in a file of "text", or an "npy", "raw" or "sosd" one, which may be compressed.

    `column` is a name, or a number from 0. Text gives int64, uint64 or float64, whichever is the
    first to hold every key, unless `dtype` says otherwise. A raw file needs a `dtype`. A file
    that is damaged or ambiguous raises a `ValueError` that names the line and the option to use.
    """
    if format is not None and format not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    dialect = Dialect(header, delimiter, decimal, comments, skip, encoding)
    wanted = None if dtype is None else np.dtype(dtype)
    if wanted is not None and wanted.kind not in "iufmM":
        raise TypeError(f"keys must be numbers or times, not {wanted}")
    with opened(path) as source:
        found = format or _format_of(source)
        if found == "text":
            return _text(Table.of(source, dialect), wanted, column)
        if dialect != Dialect():
            raise Refusal(f"it is read as {found}, where options for text have no meaning")
        if found == "npy":
            return _npy(source, wanted, column)
        if column is not None:
            raise Refusal(f"it is read as {found}, which has no columns")
        return _sosd(source, wanted) if found == "sosd" else _raw(source, wanted, bool(format))
