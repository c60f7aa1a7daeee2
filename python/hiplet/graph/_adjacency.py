"""One direction of a graph's arcs as the samplers take it, in device memory or in files."""

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import Any

from .._device import Device
from .._native import check, create, ffi, lib
from ..fs import FileArray
from ..fs._served import Stats


def _end(file_array: Any, _kind: object, error: BaseException | None, _trace: object) -> None:
    status = lib.hiplet_file_array_end(file_array)
    if error is None or isinstance(error, ValueError):
        check(status)


class Adjacency:
    def __init__(self, handle: Any) -> None:
        self.handle = handle

    @property
    def info(self) -> Any:
        info = ffi.new("hiplet_adjacency_info *")
        check(lib.hiplet_adjacency_describe(self.handle, info, ffi.sizeof(info[0])))
        return info

    def files(self, threads: int) -> contextlib.AbstractContextManager[Any]:
        """Gives the `files` argument of a call whose kernels have about so many threads."""
        return contextlib.nullcontext(ffi.NULL)


class StoredAdjacency(Adjacency):
    def __init__(self, folder: str, direction: int, cache_bytes: int, device: Device) -> None:
        place = device._context, os.fsencode(folder), direction, cache_bytes
        super().__init__(create("adjacency", lib.hiplet_adjacency_open, *place))
        self._device = device
        info = self.info
        self._arrays = [self._open(number) for number in range(info.files)]
        with self.files(info.vertices) as files:
            check(lib.hiplet_adjacency_hold_hubs(self.handle, files))

    def _open(self, number: int) -> FileArray:
        file = ffi.new("hiplet_adjacency_file_info *")
        check(lib.hiplet_adjacency_file(self.handle, number, file, ffi.sizeof(file[0])))
        path = os.fsdecode(ffi.string(file.path))
        return FileArray(path, cache_bytes=file.cache_bytes, device=self._device)

    @contextlib.contextmanager
    def files(self, threads: int) -> Iterator[Any]:
        """A file's failure replaces the call's, which would only be its consequence."""
        handles = ffi.new("hiplet_file_array_handle[]", len(self._arrays))
        with contextlib.ExitStack() as stack:
            for number, array in enumerate(self._arrays):
                stack.enter_context(array._lock)
                opened = array._on(self._device)
                check(lib.hiplet_file_array_begin(opened, threads, handles + number))
                stack.push(functools.partial(_end, opened))
            yield handles

    @property
    def stats(self) -> list[Stats]:
        return [Stats(0, 0, self.info.hub_reads, 0), *(array.stats for array in self._arrays)]
