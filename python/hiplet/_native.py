"""The C library: statuses as exceptions, handles that free themselves, and progress."""

import functools
import operator
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any

from . import _errors
from ._ffi import ffi, lib

__all__ = [
    "address_of",
    "check",
    "create",
    "encode",
    "ffi",
    "integer",
    "lib",
    "options",
    "progress",
    "text",
]

_EXCEPTIONS: dict[int, type[Exception]] = {
    lib.HIPLET_ERROR_INVALID_VALUE: ValueError,
    lib.HIPLET_ERROR_INVALID_TYPE: TypeError,
    lib.HIPLET_ERROR_OUT_OF_MEMORY: MemoryError,
    lib.HIPLET_ERROR_UNAVAILABLE: _errors.UnavailableError,
    lib.HIPLET_ERROR_COMPILE: _errors.CompileError,
    lib.HIPLET_ERROR_DEVICE: _errors.DeviceError,
    lib.HIPLET_ERROR_CANCELLED: _errors.CancelledError,
    lib.HIPLET_ERROR_NOT_CONVERGED: _errors.ConvergenceError,
    lib.HIPLET_ERROR_INDEX: IndexError,
    lib.HIPLET_ERROR_TIMEOUT: _errors.StalledError,
}


class _Thread(threading.local):
    listener: Callable[[float], object] | None = None
    raised: BaseException | None = None


_thread = _Thread()


def text(characters: Any) -> str:
    return str(ffi.string(characters).decode(errors="replace"))


def encode(string: str, name: str) -> bytes:
    """`string` for C, which would silently cut it off at a null character."""
    if not isinstance(string, str):
        raise TypeError(f"{name} must be a str, not {type(string).__name__}")
    if "\0" in string:
        raise ValueError(f"{name} contains a null character")
    return string.encode()


def address_of(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def integer(value: Any, name: str, least: int = 0, most: int = 2**63 - 1) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
    if not least <= number <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {number}")
    return number


def check(status: int) -> None:
    if not status:
        return
    raised, _thread.raised = _thread.raised, None
    if raised is not None:
        raise raised
    message = text(lib.hiplet_last_error())
    if status == lib.HIPLET_ERROR_IO:
        raise OSError(lib.hiplet_last_errno(), message)
    raise _EXCEPTIONS.get(status, _errors.Error)(message)


@functools.cache
def _object_kind(kind: str) -> tuple[Any, Any]:
    return ffi.typeof(f"hiplet_{kind} **"), getattr(lib, f"hiplet_{kind}_destroy")


@functools.cache
def _default_options(kind: str) -> tuple[Any, Any]:
    struct = ffi.new(f"hiplet_{kind}_options *")
    getattr(lib, f"hiplet_{kind}_defaults")(struct, ffi.sizeof(struct[0]))
    return ffi.typeof(struct), struct[0]


def create(kind: str, constructor: Any, *arguments: Any) -> Any:
    """Calls a constructor of `hiplet_<kind>`, and ties the object's life to the result."""
    c_type, destroy = _object_kind(kind)
    handle = ffi.new(c_type)
    check(constructor(*arguments, handle))
    return ffi.gc(handle[0], destroy)


def options(kind: str, **changes: Any) -> Any:
    """A `hiplet_<kind>_options` with its defaults, and those of `changes` that are not None."""
    struct = ffi.new(*_default_options(kind))
    for name, value in changes.items():
        if value is not None:
            setattr(struct, name, value)
    return struct


def _keep(_kind: type, error: BaseException, _trace: TracebackType | None) -> None:
    _thread.raised = error


# Python runs its signal handlers on entering this function, which is how Ctrl-C gets through.
@ffi.def_extern(error=1, onerror=_keep)  # type: ignore[untyped-decorator]
def hiplet_py_progress(_user: Any, fraction: float) -> int:
    return _thread.listener is not None and _thread.listener(fraction) is False


@contextmanager
def progress(listener: Callable[[float], object]) -> Iterator[None]:
    """Has long calls in this block report the fraction done, about twenty times a second.

    The listener stops a call by raising, or by returning False for a `CancelledError`.
    """
    lib.hiplet_set_progress(lib.hiplet_py_progress, ffi.NULL)
    outer, _thread.listener = _thread.listener, listener
    try:
        yield
    finally:
        _thread.listener = outer


lib.hiplet_set_progress(lib.hiplet_py_progress, ffi.NULL)
