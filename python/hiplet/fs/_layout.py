"""Where in its files a table's rows lie, by their headers or by what the user says."""

import errno
import math
import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._native import integer
from .._view import Shape, ShapeLike, as_shape
from ._safetensors import tensor_layout

Header = tuple[np.dtype[Any], Shape, int]
"""The dtype, shape and offset that a file states."""


class Shard(NamedTuple):
    path: str
    dtype: np.dtype[Any]
    shape: Shape
    offset: int
    header: Header | None


# These signatures are short enough to begin a raw table by chance, so the name must agree.
_PACKED = {
    ".gz": b"\x1f\x8b",
    ".bz2": b"BZh",
    ".xz": b"\xfd7zXZ",
    ".zst": b"\x28\xb5\x2f\xfd",
    ".lz4": b"\x04\x22\x4d\x18",
} | dict.fromkeys((".npz", ".zip", ".pt", ".pth"), b"PK\x03\x04")
_CONTAINERS = {
    # It may follow a block of the user's own, as in MATLAB's files.
    "HDF5": rb"(.{512}|.{1024}|.{2048})?\x89HDF\r\n\x1a\n",
    "safetensors": rb'.{4}\x00{4}\{\s*"[ -~]{2}',
    "Parquet": rb"PAR1\x15",
    "Arrow": rb"ARROW1\x00\x00",
    "GGUF": rb"GGUF[\x01-\x09]\x00{3}",
    "SQLite": rb"SQLite format 3\x00",
}
_SIGNATURE_BYTES = 4096
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl")
_NEVER_IN_TEXT = rb"[\x00-\x08\x0e-\x1f\xff]"


def _check_not_in_header(path: str, start: bytes, offset: int) -> None:
    """An `offset` is the user's word for where a container's rows begin."""
    for name, signature in _CONTAINERS.items():
        if found := re.match(signature, start, re.DOTALL):
            is_sized = name == "safetensors"
            end = 8 + int.from_bytes(start[:8], "little") if is_sized else found.end()
            if offset < end:
                raise ValueError(
                    f"{path} is in the {name} format, whose header is no row: "
                    "give the offset, dtype and shape of the rows inside it, or save them as .npy"
                )


def _header_of(path: str, offset: int, key: str | None) -> Header | None:
    """None if the rows at `offset` are raw."""
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        start = file.read(_SIGNATURE_BYTES) or b""
        if key is not None and re.match(_CONTAINERS["HDF5"], start, re.DOTALL):
            raise ValueError(
                f"{path} is in the HDF5 format, and key= is for safetensors: "
                "give the dataset's dtype, shape and offset"
            )
        is_tensors = path.endswith(".safetensors") or re.match(
            _CONTAINERS["safetensors"], start, re.DOTALL
        )
        if key is not None or (is_tensors and not offset):
            file.seek(0)
            return tensor_layout(path, file, key)
    _check_not_in_header(path, start, offset)
    if offset:
        return None
    signature = _PACKED.get(os.path.splitext(path)[1].lower())
    if signature and start.startswith(signature):
        raise ValueError(f"{path} is compressed or an archive, so its rows can't be looked up")
    if not start.startswith(np.lib.format.MAGIC_PREFIX) and not path.endswith(".npy"):
        return None
    try:
        mapped = np.lib.format.open_memmap(path, "r")
    except (ValueError, EOFError, OverflowError) as error:
        if re.match(rb"[^\n]*'\|O'", start[10:]):
            cause = "holds Python objects, such as text: save only its columns of numbers"
            raise ValueError(f"{path} {cause}") from None
        raise ValueError(f"{path} is not a whole .npy file: {error}") from None
    if not mapped.flags.c_contiguous:
        raise ValueError(
            f"{path} is in Fortran order, so its rows are scattered: save it in C order"
        )
    return mapped.dtype, mapped.shape, mapped.offset


def _change_in(path: str, header: Header, key: str | None) -> str | None:
    dtype, shape, offset = header
    try:
        now = _header_of(path, 0, key)
    except ValueError as error:  # the library itself refuses a file that has been cut short
        is_short = os.path.getsize(path) < offset + math.prod(shape) * dtype.itemsize
        return None if is_short else f"can no longer be read so: {error}"
    if not now:
        return "now has no header"
    if (now[0], now[1][1:], now[2]) != (dtype, shape[1:], offset) or now[1] < shape:
        return "now has {} of shape {} from byte {}: open it again".format(*now)
    return None


def check_headers(headers: dict[str, Header], key: str | None) -> None:
    """Of files that may have been saved again. They may have gained rows."""
    for path, header in headers.items():
        if change := _change_in(path, header, key):
            before = "{} of shape {} from byte {}".format(*header)
            raise OSError(errno.EIO, f"{path} had {before} when it was opened, and {change}")


def _check_not_text(path: str, dtype: np.dtype[Any]) -> None:
    """Text may be read as bytes or records, but as wider numbers it would be nonsense."""
    is_wide = dtype.base.kind in "iufc" and dtype.base.itemsize > 1
    if is_wide and path.lower().endswith(_TEXT_SUFFIXES) and os.path.isfile(path):
        with open(path, "rb") as file:
            start = file.read(_SIGNATURE_BYTES)
        if start and not re.search(_NEVER_IN_TEXT, start):
            raise ValueError(
                f"{path} is text, so its rows can't be looked up: parse it, and save it as .npy"
            )


def _lengths(shape: Any) -> tuple[Any, ...]:
    return (
        (-1,) if shape is None else (shape,) if isinstance(shape, int | np.integer) else (*shape,)
    )


def _raw_shape(path: str, dtype: np.dtype[Any], shape: ShapeLike | None, offset: int) -> Shape:
    """A first length of -1 is whatever the file holds."""
    lengths = _lengths(shape)
    if not lengths or lengths[0] != -1:
        return as_shape(lengths)
    row = as_shape(lengths[1:])
    row_bytes, size = max(math.prod(row) * dtype.itemsize, 1), os.path.getsize(path) - offset
    if size < 0:
        raise ValueError(f"{path} has {size + offset} bytes, so there is no offset {offset}")
    if size % row_bytes:
        raise ValueError(
            f"{path} has {size} bytes from offset {offset}, "
            f"which is no whole number of {row_bytes}-byte rows"
        )
    return (size // row_bytes, *row)


def _shard(
    path: str, dtype: np.dtype[Any] | None, shape: ShapeLike | None, offset: Any, key: str | None
) -> Shard:
    if offset is None:
        raise TypeError(
            "offset must be an integer, not None, which is what h5py gives for a dataset that is "
            "chunked, compressed or not yet written"
        )
    if (offset := integer(offset, "offset")) and key is not None:
        raise ValueError("key= finds a tensor's offset, so give one or the other")
    if header := _header_of(path, offset, key):
        stored, lengths, offset = header
        # NumPy saves bfloat16 and its like as plain bytes.
        dtype = stored if dtype is None else dtype
        if stored not in (dtype, np.dtype((np.void, dtype.itemsize))) or (
            shape is not None and _lengths(shape) not in (lengths, (-1, *lengths[1:]))
        ):
            raise ValueError(f"{path} says that it holds {stored} of shape {lengths}")
    else:
        dtype = np.dtype(np.int64) if dtype is None else dtype
        if not offset:
            _check_not_text(path, dtype)
        lengths = _raw_shape(path, dtype, shape, offset)
    if not lengths:
        raise ValueError(f"{path} holds a single value, not rows")
    return Shard(path, dtype.base, lengths + dtype.shape, offset, header)


def find_shards(
    paths: list[str], dtype: np.dtype[Any] | None, shape: Any, offset: Any, key: str | None
) -> list[Shard]:
    """`shape` is the whole table's or a list of the shards'; `offset` may be such a list too."""
    if not paths:
        raise ValueError("a FileArray needs at least one file")
    if key is not None and not isinstance(key, str):
        raise TypeError(f"key must be a tensor's name, not {type(key).__name__}")
    whole = () if shape is None else _lengths(shape)
    if whole and isinstance(whole[0], Sequence):
        shapes, whole = list(whole), ()
    else:
        shapes = [(-1, *whole[1:]) if whole and len(paths) > 1 else shape] * len(paths)
    offsets = list(offset) if np.ndim(offset) else [offset] * len(paths)
    for name, values in (("shapes", shapes), ("offsets", offsets)):
        if len(values) != len(paths):
            raise ValueError(f"there are {len(paths)} files, but {len(values)} {name}")

    first, *others = shards = [
        _shard(path, dtype, lengths, start, key)
        for path, lengths, start in zip(paths, shapes, offsets, strict=True)
    ]
    for other in others:
        if (other.dtype, other.shape[1:]) != (first.dtype, first.shape[1:]):
            raise ValueError(
                f"shards must have rows of one kind, but {first.path} holds {first.dtype} of shape "
                f"{first.shape} and {other.path} holds {other.dtype} of shape {other.shape}"
            )
    rows = sum(shard.shape[0] for shard in shards)
    if whole and whole[0] not in (-1, rows):
        raise ValueError(f"the shards have {rows} rows in all, not {whole[0]}")
    return shards
