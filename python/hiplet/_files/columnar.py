"""Parquet and Arrow files, whole or in shards."""

import contextlib
import os
import re
import urllib.parse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .headings import Headings
from .refusal import Refusal
from .source import Source, opened

Paths = str | os.PathLike[str] | list[str | os.PathLike[str]]

FORMATS = ("parquet", "arrow")
SUFFIXES = {".parquet": "parquet", ".pq": "parquet"} | dict.fromkeys(
    (".arrow", ".feather", ".ipc"), "arrow"
)


@dataclass
class _InFolder:
    """A shard. Folders with names such as `year=2024` give it a column, as Hive has them do."""

    folder: str | os.PathLike[str]
    inside: Path

    def __fspath__(self) -> str:
        return os.path.join(self.folder, self.inside)

    def partition(self) -> dict[str, str | None]:
        pairs = (
            map(urllib.parse.unquote, one.split("=", 1))
            for one in self.inside.parts[:-1]
            if "=" in one
        )
        return {
            name: None if text == "__HIVE_DEFAULT_PARTITION__" else text for name, text in pairs
        }


def format_of(source: Source) -> str | None:
    if (signed := (source.signed_format or "").lower()) in FORMATS:
        return signed
    return "arrow" if source.name.suffix == ".arrows" else SUFFIXES.get(source.name.suffix)


def shards(path: Paths) -> list[str | os.PathLike[str]]:
    """A folder's files are in order of name, less those like `_SUCCESS` and `.part-0.crc`."""
    found: list[str | os.PathLike[str]]
    if isinstance(path, list | tuple):
        found = list(path)
    elif os.path.isdir(path):
        inside = (one.relative_to(path) for one in sorted(Path(path).rglob("*")) if one.is_file())
        found = [_InFolder(path, one) for one in inside if all(p[0] not in "._" for p in one.parts)]
        found = found if any(Path(one).suffix in SUFFIXES for one in found) else [path]
    else:
        found = [path]
    if not found:
        raise ValueError("the list of shards is empty")
    return found


def check_shards(format: str, others: list[Any]) -> None:
    if others and format not in FORMATS:
        raise Refusal(f"it is read as {format}, and only {' and '.join(FORMATS)} come in shards")


def _open(source: Source) -> tuple[Any, Callable[[list[str]], Iterator[Any]]]:
    """The schema, and a function that gives batches of the named columns."""
    import pyarrow as pa
    import pyarrow.parquet

    file = source.stream if source.is_seekable else pa.py_buffer(source.rest())
    if source.start.startswith(b"PAR1"):
        reader = pyarrow.parquet.ParquetFile(file)
        return reader.schema_arrow, lambda names: reader.iter_batches(1 << 18, columns=names)
    if not source.start.startswith(b"ARROW1"):
        reader = pa.ipc.open_stream(file)
        return reader.schema, lambda _: iter(reader)
    reader = pa.ipc.open_file(file)
    return reader.schema, lambda _: map(reader.get_batch, range(reader.num_record_batches))


def _headings(schema: Any, partition: list[str]) -> Headings:
    """pandas stores a named index last, but shows it first. It doesn't store a range at all."""
    levels = (schema.pandas_metadata or {}).get("index_columns", [])
    index = [one for one in levels if one in schema.names and not one.startswith("__index_level")]
    names = index + [name for name in schema.names if name not in index] + partition
    data = [at for at, name in enumerate(names) if not name.startswith("__index_level")]
    if not data:
        raise Refusal("it has no columns")
    headings = Headings(names, data, True)
    has_named_range = any(isinstance(one, dict) and one.get("name") for one in levels)
    headings.is_in_order = not partition and not has_named_range
    return headings


def _partition_column(chunks: list[Any]) -> Any:
    """Integers, if that loses nothing of the folders' names."""
    import pyarrow as pa

    column = pa.chunked_array(chunks)
    texts = (chunk[0].as_py() or "0" for chunk in chunks if len(chunk))
    is_whole = all(re.fullmatch("0|-?[1-9][0-9]{0,18}", text) for text in texts)
    with contextlib.suppress(pa.ArrowInvalid):  # past int64
        return column.cast(pa.int64()) if is_whole else column
    return column


def read(
    first: Source, others: list[Any], choose: Callable[[Headings], list[int]]
) -> dict[str, Any]:
    """The columns that `choose` picks from the first shard's, as chunked arrays by name."""
    import pyarrow as pa

    types: dict[str, Any] = {}
    chunks: dict[str, list[Any]] = {}
    partitioned: set[str] = set()

    def read_shard(source: Source) -> None:
        try:
            schema, batches = _open(source)
            partition = source.path.partition() if isinstance(source.path, _InFolder) else {}
            if not types:
                partitioned.update(partition.keys() - schema.names)
                headings = _headings(schema, [name for name in partition if name in partitioned])
                types.update((headings.names[at], None) for at in choose(headings))
            for name in types:
                count = (list(partition) if name in partitioned else schema.names).count(name)
                if count != 1:
                    raise Refusal(f"it has {count} columns named {name!r}")
            stored = [name for name in types if name not in partitioned]
            for batch in batches(stored):
                source.report_progress()
                for name in stored:
                    batch[name].validate(full=True)
                    chunks.setdefault(name, []).append(batch[name])
                for name in partitioned.intersection(types):
                    value = pa.scalar(partition[name], pa.large_string())
                    chunks.setdefault(name, []).append(pa.repeat(value, batch.num_rows))
            types.update((name, types[name] or schema.field(name).type) for name in stored)
        except (pa.ArrowException, OSError) as error:
            if getattr(error, "errno", None) or isinstance(error, MemoryError):
                raise
            raise Refusal(f"it is no whole Parquet or Arrow file: {error}") from None

    read_shard(first)
    for path in others:
        with opened(path) as source:
            read_shard(source)
    found = {name: chunks.get(name) or [pa.array([], types[name])] for name in types}
    return {
        name: _partition_column(parts) if name in partitioned else _joined(name, parts)
        for name, parts in found.items()
    }


def _joined(name: str, chunks: list[Any]) -> Any:
    """Writers choose each shard's width of integer or of offset, but nothing else may differ."""
    import pyarrow as pa

    types = {chunk.type for chunk in chunks}
    if len({pa.types.is_integer(kind) for kind in types}) == 1:
        with contextlib.suppress(pa.ArrowException):
            tables = [pa.table({name: chunk}) for chunk in chunks]
            return pa.concat_tables(tables, promote_options="permissive")[name]
    raise Refusal(f"its shards have {' and '.join(sorted(map(str, types)))} in column {name!r}")
