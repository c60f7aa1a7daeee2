"""A folder that kernels can work in."""

import errno
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._device import Device, DeviceLike, named
from .._kernel import Launch
from .._native import check, create, ffi, integer, lib, options
from .._view import exactly
from ._served import Served, absolute


def _host_call_dtype(given: DTypeLike | None, name: str) -> np.dtype[Any] | None:
    if given is None:
        return None
    dtype = np.dtype(given)
    if dtype.hasobject:
        raise TypeError(f"a kernel can't pass Python objects, so {name} can't be {dtype}")
    if not 0 < dtype.itemsize <= lib.HIPLET_HOST_CALL_BYTES:
        raise ValueError(
            f"{name} must have 1 to {lib.HIPLET_HOST_CALL_BYTES} bytes, not {dtype.itemsize}"
        )
    return dtype


@dataclass
class _HostFunction:
    function: Callable[[Any], Any]
    argument: np.dtype[Any] | None
    result: np.dtype[Any] | None
    raised: list[BaseException]

    def __call__(self, argument: bytes, capacity: int) -> bytes:
        if self.argument is not None and len(argument) != self.argument.itemsize:
            raise TypeError(
                f"the kernel passed {len(argument)} bytes, which is not one {self.argument}"
            )
        value = self.function(
            argument if self.argument is None else np.frombuffer(argument, self.argument)[0]
        )
        if self.result is None:
            result = b"" if value is None else memoryview(value).tobytes()
        elif self.result.base.names:
            result = np.array(value, self.result.base).tobytes()
        else:
            result = exactly(value, self.result.base, "the result").tobytes()
        if len(result) > capacity or (self.result is not None and len(result) != capacity):
            raise TypeError(
                f"the function returned {len(result)} bytes, and the kernel expects {capacity}"
            )
        return result


@ffi.def_extern(error=errno.EIO)  # type: ignore[untyped-decorator]
def hiplet_py_host_call(
    user: Any, argument: Any, size: int, result: Any, capacity: int, written: Any
) -> int:
    function: _HostFunction = ffi.from_handle(user)
    try:
        answer = function(ffi.buffer(argument, size)[:], capacity)
    except BaseException as error:
        if not function.raised:
            function.raised.append(error)
        return (isinstance(error, OSError) and error.errno) or errno.EIO
    ffi.memmove(result, answer, len(answer))
    written[0] = len(answer)
    return 0


class FileSystem(Served):
    """The regular files under `root`, for a kernel that takes a `hiplet::FileSystem`.

    A failure reaches the kernel as an errno value, and the launch then raises the first one as an
    `OSError`, unless `raise_errors` is False. A request may take `timeout` seconds.
    `cache_bytes` of device memory keep what has been read from files opened with "r".
    """

    _parameter_kind = lib.HIPLET_PARAMETER_FILE_SYSTEM
    _kind = "file_system"

    def __init__(
        self,
        root: str | os.PathLike[str],
        writable: bool = False,
        *,
        cache_bytes: int = 0,
        timeout: float = 60.0,
        raise_errors: bool = True,
        device: DeviceLike = None,
    ) -> None:
        super().__init__(device)
        self.root = absolute(root)
        self.raise_errors = raise_errors
        self.cache_bytes = integer(cache_bytes, "cache_bytes")
        self._options = options(
            "fs", writable=bool(writable), timeout=timeout, file_cache_bytes=self.cache_bytes
        )
        self._functions: list[Any] = []
        self._raised: list[BaseException] = []
        self._on(self.device or named("cpu"))

    def _open(self, device: Device) -> Any:
        system = create(
            self._kind,
            lib.hiplet_file_system_create,
            device._context,
            os.fsencode(self.root),
            self._options,
        )
        for function in self._functions:
            self._register_on(system, function)
        return system

    @staticmethod
    def _register_on(system: Any, function: Any) -> None:
        check(
            lib.hiplet_file_system_register(
                system, lib.hiplet_py_host_call, function, ffi.new("int *")
            )
        )

    def register(
        self,
        function: Callable[[Any], Any],
        argument: DTypeLike | None = None,
        result: DTypeLike | None = None,
    ) -> int:
        """Lets kernels call `function`, and returns the number to pass to `FileSystem::call`.

        It takes one value of dtype `argument` and returns one of `result`: bytes, by default. It
        runs on a server thread, and must not wait for the device. An exception from it is a
        failure in the kernel, and is raised again by the launch.
        """
        if not callable(function):
            raise TypeError(f"function must be callable, not {type(function).__name__}")
        dtypes = [_host_call_dtype(argument, "argument"), _host_call_dtype(result, "result")]
        handle = ffi.new_handle(_HostFunction(function, dtypes[0], dtypes[1], self._raised))
        with self._lock:
            for system in self._opened.values():
                self._register_on(system, handle)
            self._functions.append(handle)
            return len(self._functions) - 1

    def _check_served(self, status: int) -> None:
        if self._raised:
            raise self._raised.pop()
        if self.raise_errors or status != lib.HIPLET_ERROR_IO:
            check(status)

    def _as_argument(self, launch: Launch, element: np.dtype[Any]) -> Any:
        self._raised.clear()
        return self._serve(launch)
