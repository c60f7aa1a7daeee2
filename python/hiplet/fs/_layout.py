"""Where in a file its rows lie, by its header or by what the user says."""

import math
import os
import re
from typing import Any

import numpy as np

from .._view import Shape, ShapeLike, as_shape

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


def stored_layout(path: str, offset: int) -> tuple[np.dtype[Any], Shape, int] | None:
    """The dtype, shape and offset in a .npy header; or None if the rows at `offset` are raw."""
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        start = file.read(_SIGNATURE_BYTES) or b""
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
        raise ValueError(f"{path} is not a whole .npy file: {error}") from None
    if not mapped.flags.c_contiguous:
        raise ValueError(
            f"{path} is in Fortran order, so its rows are scattered: save it in C order"
        )
    return mapped.dtype, mapped.shape, mapped.offset


def raw_shape(path: str, dtype: np.dtype[Any], shape: ShapeLike | None, offset: int) -> Shape:
    """A first length of -1 is whatever the file holds."""
    lengths = (
        (-1,)
        if shape is None
        else (shape,)
        if isinstance(shape, int | np.integer)
        else tuple(shape)
    )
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
