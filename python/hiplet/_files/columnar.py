"""Parquet and Arrow files, whole or in shards."""

import contextlib
import os
from collections.abc import Callable, Iterator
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
_SIGNATURES = {b"PAR1\x15": "parquet", b"ARROW1\0\0": "arrow"}


def format_of(source: Source) -> str | None:
    signed = (name for start, name in _SIGNATURES.items() if source.start.startswith(start))
    return next(
        signed, "arrow" if source.name.suffix == ".arrows" else SUFFIXES.get(source.name.suffix)
    )


def shards(path: Paths) -> list[str | os.PathLike[str]]:
    """A folder's files are in order of name, less those like `_SUCCESS` and `.part-0.crc`."""
    if isinstance(path, list | tuple):
        found = list(path)
    elif os.path.isdir(path):
        inside = (one.relative_to(path) for one in sorted(Path(path).rglob("*")) if one.is_file())
        found = [Path(path, one) for one in inside if all(p[0] not in "._" for p in one.parts)]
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


def read(
    first: Source, others: list[Any], choose: Callable[[Headings], list[int]]
) -> dict[str, Any]:
    """The columns that `choose` picks from the first shard's, as chunked arrays by name."""
    import pyarrow as pa

    types: dict[str, Any] = {}
    chunks: dict[str, list[Any]] = {}

    def read_shard(source: Source) -> None:
        try:
            schema, batches = _open(source)
            if not types:
                names = schema.names
                data = [at for at, name in enumerate(names) if not name.startswith("__index_level")]
                if not data:
                    raise Refusal("it has no columns")
                types.update((names[at], None) for at in choose(Headings(names, data, True)))
            for name in types:
                if schema.names.count(name) != 1:
                    raise Refusal(f"it has {schema.names.count(name)} columns named {name!r}")
            for batch in batches(list(types)):
                source.report_progress()
                for name in types:
                    batch[name].validate(full=True)
                    chunks.setdefault(name, []).append(batch[name])
            types.update((name, types[name] or schema.field(name).type) for name in types)
        except (pa.ArrowException, OSError) as error:
            if getattr(error, "errno", None) or isinstance(error, MemoryError):
                raise
            raise Refusal(f"it is no whole Parquet or Arrow file: {error}") from None

    read_shard(first)
    for path in others:
        with opened(path) as source:
            read_shard(source)
    return {name: _joined(name, chunks.get(name) or [pa.array([], types[name])]) for name in types}


def _joined(name: str, chunks: list[Any]) -> Any:
    """Writers choose each shard's width of integer or of offset, but nothing else may differ."""
    import pyarrow as pa

    types = {chunk.type for chunk in chunks}
    if len({pa.types.is_integer(kind) for kind in types}) == 1:
        with contextlib.suppress(pa.ArrowException):
            tables = [pa.table({name: chunk}) for chunk in chunks]
            return pa.concat_tables(tables, promote_options="permissive")[name]
    raise Refusal(f"its shards have {' and '.join(sorted(map(str, types)))} in column {name!r}")
