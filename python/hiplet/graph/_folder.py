"""A saved graph's folder, and its labels as the arrays that are stored there."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._array import operand
from .._device import Device, named
from .._native import check, ffi, lib
from ._sampling import CSR, Allocate, c_rows


def _packed(labels: NDArray[Any] | None) -> tuple[int, list[NDArray[Any]]]:
    """The fields of a `hiplet_labels`."""
    if labels is None:
        return lib.HIPLET_NO_LABELS, []
    if labels.dtype.kind == "i":
        return lib.HIPLET_INTEGER_LABELS, [labels]
    items = labels.tolist()
    if all(isinstance(one, int | np.integer) and -(2**63) <= int(one) < 2**63 for one in items):
        return lib.HIPLET_INTEGER_LABELS, [labels.astype(np.int64)]
    if all(isinstance(one, str) for one in items):
        kind, items = lib.HIPLET_TEXT_LABELS, [one.encode() for one in items]
    elif all(isinstance(one, bytes) for one in items):
        kind = lib.HIPLET_BYTE_LABELS
    else:
        kinds = " and ".join(sorted({type(one).__name__ for one in items}))
        raise TypeError(f"a saved graph's labels are all int64, all str or all bytes, not {kinds}")
    offsets = np.cumsum([0, *map(len, items)], dtype=np.int64)
    return kind, [offsets, np.frombuffer(b"".join(items), np.uint8)]


def c_path(folder: str | os.PathLike[str]) -> bytes:
    if not (path := os.fsencode(folder)) or b"\0" in path:
        raise ValueError(f"{folder!r} is not a folder's name")
    return path


def is_saved(path: str | os.PathLike[str]) -> bool:
    return os.path.exists(os.path.join(os.fsdecode(path), "manifest.txt"))


def save(path: bytes, out: CSR, into: CSR, labels: NDArray[Any] | None, device: Device) -> None:
    kind, arrays = _packed(labels)
    operands = [operand(array) for array in arrays]
    c_labels = ffi.new("hiplet_labels *", [kind, *(one.view for one in operands)])
    with c_rows(out, device) as by_source, c_rows(into, device) as by_target:
        check(lib.hiplet_folder_save(device._context, path, by_source, by_target, c_labels))


class Folder:
    """Each array that it reads has passed its checksum."""

    def __init__(self, path: bytes) -> None:
        self.path = path
        self.info = ffi.new("hiplet_folder_info *")
        check(lib.hiplet_folder_describe(path, self.info, ffi.sizeof(self.info[0])))

    def check_unchanged(self) -> None:
        if Folder(self.path).info.checksum != self.info.checksum:
            raise ValueError(
                f"{os.fsdecode(self.path)} holds another graph than when it was opened"
            )

    def verify(self) -> None:
        check(lib.hiplet_folder_verify(named("cpu")._context, self.path))

    def _read(self, name: str, count: int, dtype: type, allocate: Allocate = np.empty) -> Any:
        array = allocate((count,), dtype)
        target = operand(array)
        home = target.device or named("cpu")
        check(lib.hiplet_folder_read(home._context, self.path, name.encode(), target.view))
        return array

    def rows(self, allocate: Allocate, by_target: bool = False) -> CSR:
        """`by_target` needs a graph that is not symmetric, and has no weights."""
        self.check_unchanged()
        arcs = self.info.arcs
        offsets, ends = (
            ("in_offsets", "in_sources") if by_target else ("out_offsets", "out_targets")
        )
        return CSR(
            self._read(offsets, self.info.vertices + 1, np.int64, allocate),
            self._read(ends, arcs, np.int32, allocate),
            self._read("out_weights", arcs, np.float64, allocate) if self.info.weighted else None,
        )

    def labels(self) -> Any:
        self.check_unchanged()
        kind, count = self.info.label_kind, self.info.vertices
        if kind == lib.HIPLET_NO_LABELS:
            return np.arange(count, dtype=np.int64)
        if kind == lib.HIPLET_INTEGER_LABELS:
            return self._read("labels", count, np.int64)
        import pyarrow as pa

        is_text = kind == lib.HIPLET_TEXT_LABELS
        offsets = self._read("label_offsets", count + 1, np.int64)
        text = self._read(
            "label_text" if is_text else "label_bytes", self.info.label_bytes, np.uint8
        )
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text)]
        try:
            form = pa.large_string() if is_text else pa.large_binary()
            labels = pa.Array.from_buffers(form, count, buffers)
            labels.validate(full=True)
        except (pa.ArrowInvalid, pa.ArrowIndexError) as error:
            raise ValueError(f"{os.fsdecode(self.path)} has damaged labels: {error}") from None
        return labels.to_numpy(zero_copy_only=False)
