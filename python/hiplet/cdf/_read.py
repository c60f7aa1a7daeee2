"""Keys from files."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._convert import convert, holds_exactly
from .._files import columnar
from .._files.arrays import is_npy, read_npy, read_raw
from .._files.dialect import Dialect
from .._files.headings import Headings
from .._files.refusal import Refusal
from .._files.source import Source, opened
from .._native import integer

FORMATS = ("text", "npy", "raw", "sosd", *columnar.FORMATS)


class Keys(NamedTuple):
    values: NDArray[Any]
    in_utc: bool = False
    """Whether they are times that had a zone."""


def _format_of(source: Source) -> str:
    if is_npy(source):
        return "npy"
    if source.name.name.endswith(("_uint32", "_uint64")):
        return "sosd"
    return columnar.format_of(source) or (
        "raw" if source.name.suffix in (".bin", ".raw") else "text"
    )


def _sosd_count(start: bytes) -> int:
    """SOSD's files have a 64-bit count, then that many unsigned keys of 32 or 64 bits."""
    return int.from_bytes(start[:8], "little")


def _sosd_dtype(count: int, size: int) -> np.dtype[Any] | None:
    return next((np.dtype(f"<u{n}") for n in (8, 4) if size == n * count), None)


def _sosd(source: Source, dtype: np.dtype[Any] | None) -> NDArray[Any]:
    count = _sosd_count(header := source.stream.read(8))
    data = source.rest(most=8 * count)
    stored = _sosd_dtype(count, len(header) + len(data) - 8)
    # Half of a file of 64-bit keys would pass for a whole one of 32-bit keys.
    if stored is None or (source.name.name.endswith("_uint64") and stored.itemsize != 8):
        raise Refusal(f"its header counts {count} keys, but {len(data)} bytes follow")
    if dtype is not None and dtype.itemsize != stored.itemsize:
        raise Refusal(f"its keys have {stored.itemsize} bytes each, so they are not {dtype}")
    return data.view(stored if dtype is None else dtype)


def _raw(source: Source, dtype: np.dtype[Any] | None, stated: bool) -> NDArray[Any]:
    if dtype is None:
        raise Refusal("a raw file doesn't record the type of its keys", dtype=..., format="sosd")
    data = source.rest()
    if not stated and len(data) > 8 and _sosd_dtype(_sosd_count(data[:8].tobytes()), len(data) - 8):
        raise Refusal("its first 8 bytes may be a count of the keys", format=["sosd", "raw"])
    return read_raw(data, dtype)


def _npy(source: Source, column: int | str | None) -> NDArray[Any]:
    keys = read_npy(source)
    if keys.ndim == 2 and (column is not None or keys.shape[1] == 1):
        return keys[:, integer(column or 0, "column", most=keys.shape[1] - 1)].copy()
    if keys.ndim == 2:
        raise Refusal(f"it has {keys.shape[1]} columns", column=...)
    if keys.ndim != 1 or column:
        raise Refusal(f"it has shape {keys.shape}, so no such column of keys")
    return keys


def _position(table: Headings, column: int | str | None, **fixes: Any) -> int:
    if column is None and len(table.columns) != 1:
        raise Refusal(f"it has {table.listing()}", column=..., **fixes)
    return table.columns[0] if column is None else table.position(column)


def _text(
    source: Source, dialect: Dialect, dtype: np.dtype[Any] | None, column: int | str | None
) -> Keys:
    from .._files import kinds
    from .._files.table import Column, Table

    table = Table.of(source, dialect)
    may_be_decimals = table.delimiter == "," and table.width == 2 and not table.has_header
    position = _position(table, column, **{"decimal": ","} if may_be_decimals else {})
    first = next(iter(table.sampled(position)), "")
    if dtype is not None and dtype.kind != "M":
        return Keys(*table.read([Column(position, kinds.of_dtype(dtype))]))
    if dtype is None and not re.fullmatch(kinds.DATE, first):
        return Keys(*table.read([Column(position, kinds.numbers)]))
    zoned = re.fullmatch(kinds.ZONE, first) is not None
    (times,) = table.read([Column(position, lambda fields: kinds.times(fields, zoned))])
    if dtype is not None and not holds_exactly(dtype, times):
        raise Refusal(f"its times need {times.dtype}, not {dtype}")
    return Keys(times if dtype is None else times.astype(dtype), zoned)


def _columnar(source: Source, others: list[Any], column: int | str | None) -> Keys:
    ((name, stored),) = columnar.read(
        source, others, lambda table: [_position(table, column)]
    ).items()
    keys = convert(stored)
    if keys.values.dtype.kind not in "biufmM" or keys.values.ndim != 1 or keys.codes is not None:
        raise Refusal(f"column {name!r} holds {stored.type}, not numbers or times")
    values = keys.numpy()
    return Keys(
        values if values.flags.writeable else values.copy(), bool(getattr(stored.type, "tz", None))
    )


def load(
    path: columnar.Paths,
    format: str | None,
    column: int | str | None,
    dtype: DTypeLike | None,
    dialect: Dialect,
    mapped: bool = False,
) -> Keys:
    """With `mapped`, the keys of an uncompressed binary file stay there, and are read-only."""
    if format is not None and format not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
    wanted = None if dtype is None else np.dtype(dtype)
    if wanted is not None and wanted.kind not in "iufmM":
        raise TypeError(f"keys must be numbers or times, not {wanted}")
    first, *others = columnar.shards(path)
    with opened(first) as source:
        source.maps = mapped
        found = format or _format_of(source)
        columnar.check_shards(found, others)
        if found == "text":
            return _text(source, dialect, wanted, column)
        if dialect != Dialect():
            raise Refusal(f"it is read as {found}, where options for text have no meaning")
        if found in ("raw", "sosd"):
            if column is not None:
                raise Refusal(f"it is read as {found}, which has no columns")
            return Keys(
                _raw(source, wanted, bool(format)) if found == "raw" else _sosd(source, wanted)
            )
        keys = Keys(_npy(source, column)) if found == "npy" else _columnar(source, others, column)
        if wanted is not None and wanted.newbyteorder("=") != keys.values.dtype.newbyteorder("="):
            raise Refusal(f"it holds {keys.values.dtype}, not {wanted}")
        return keys


def read_keys(
    path: columnar.Paths,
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
    """The keys in a "text", "npy", "raw", "sosd", "parquet" or "arrow" file, perhaps compressed.

    The last two may be in shards: a folder, or a list of files. `column` is a name, or a number
    from 0. Text gives times, or the first of int64, uint64 and float64 to hold every key, unless
    `dtype` says otherwise. A raw file needs a `dtype`. A file that is damaged or ambiguous raises
    a `ValueError` that names the line and the option to use.
    """
    dialect = Dialect(header, delimiter, decimal, comments, skip, encoding)
    return load(path, format, column, dtype, dialect).values
