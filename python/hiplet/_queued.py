"""Calls that don't wait."""

from types import TracebackType
from typing import Any

from . import _loans
from ._native import check, ffi, integer, lib, options

_ANY_GPU = -1


def _native_stream(stream: Any) -> tuple[int, int]:
    """A stream's handle, and the index of its GPU."""
    for name in ("cuda_stream", "native_handle"):  # PyTorch's
        if hasattr(stream, name):
            return getattr(stream, name), stream.device_index
    if hasattr(stream, "ptr") and hasattr(stream, "device_id"):  # CuPy's
        return stream.ptr, stream.device_id
    if hasattr(stream, "__cuda_stream__"):  # cuda.core's protocol
        return stream.__cuda_stream__()[1], _ANY_GPU
    if isinstance(stream, bool) or not hasattr(stream, "__index__"):
        raise TypeError(
            "stream must be a PyTorch or CuPy stream, a native handle or None, "
            f"not {type(stream).__name__}"
        )
    return integer(stream, "stream", most=2**64 - 1), _ANY_GPU


class queued:
    """A block in which this thread's calls on a GPU return as soon as they are queued.

    `stream` is a PyTorch or CuPy stream, a native handle, or None for each device's own. Leaving
    the block doesn't wait. `Device.synchronize` does, as does reading a result, and either raises
    what has failed meanwhile.
    """

    __slots__ = ("_options", "_stream")

    def __init__(self, stream: Any = None) -> None:
        self._stream = stream  # so that it lives until the block ends
        self._options = ffi.NULL
        if stream is not None:
            handle, gpu = _native_stream(stream)
            self._options = options(
                "queue", stream=ffi.cast("void *", handle), use_stream=1, gpu=gpu
            )

    def __enter__(self) -> None:
        check(lib.hiplet_queue_begin(self._options))

    def __exit__(
        self, _kind: type | None, error: BaseException | None, _trace: TracebackType | None
    ) -> None:
        status = lib.hiplet_queue_end()
        if error is None:
            check(status)
        _loans.release()
