"""DLPack capsules, in both directions."""

import contextlib
import ctypes
import sys
from typing import Any

from ._device import Device, named
from ._native import check, ffi, lib

# A capsule keeps the pointer to its name, so these must never be freed.
_NAMES = (b"dltensor", b"dltensor_versioned")
_VERSION = (1, 0)

_object, _pointer, _name = ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p
_new = ctypes.PYFUNCTYPE(_object, _pointer, _name, _pointer)(("PyCapsule_New", ctypes.pythonapi))
_is_valid = ctypes.PYFUNCTYPE(ctypes.c_int, _object, _name)(("PyCapsule_IsValid", ctypes.pythonapi))
_open = ctypes.PYFUNCTYPE(_pointer, _object, _name)(("PyCapsule_GetPointer", ctypes.pythonapi))
_DESTRUCTOR = int(ffi.cast("uintptr_t", ffi.addressof(lib, "hiplet_py_destroy_capsule")))
ctypes.pythonapi.Py_IncRef(_object(_NAMES))


def _made_current(source: Any) -> contextlib.AbstractContextManager[Any] | None:
    """PyTorch exports only from its current GPU, and CuPy orders only that GPU's stream."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(source, torch.Tensor):
        index = source.device.index
        return None if index == torch.cuda.current_device() else torch.cuda.device(index)
    return source.device if cupy and isinstance(source, cupy.ndarray) else None


def _export(source: Any, stream: int) -> Any:
    try:
        return source.__dlpack__(stream=stream, max_version=_VERSION)
    except TypeError:  # how the protocol has a producer say that it predates versions
        return source.__dlpack__(stream=stream)


def borrow(source: Any, device: Device) -> tuple[Any, Any, bool]:
    """A view of `source`, the capsule that keeps it valid, and whether it may be written.

    The producer makes `device`'s stream wait for the work that it has queued.
    """
    stream = device.stream or (1 if device.name.startswith("cuda") else 0)
    with _made_current(source) or contextlib.nullcontext():
        capsule = _export(source, stream)
    versioned = _is_valid(capsule, _NAMES[1])
    managed = ffi.cast("void *", _open(capsule, _NAMES[versioned]))
    view, read_only = ffi.new("hiplet_view *"), ffi.new("int *")
    check(lib.hiplet_view_from_dlpack(managed, versioned, view, read_only))
    # JAX's arrays are immutable, but its capsules have no way to say so.
    return view, capsule, not read_only[0] and not type(source).__module__.startswith("jax")


def destination(dl_device: Any, copy: bool | None, home: Device) -> Device:
    """The device for a consumer that asks for an array somewhere other than its `home`."""
    if tuple(dl_device) != (lib.HIPLET_HOST, 0):
        raise BufferError(f"this array is on {home}: move it to another GPU with asarray")
    if copy is not None and not copy:
        raise BufferError(f"this array is on {home}, and reaches the host only by a copy")
    return named("cpu")


def lend(array: Any, max_version: tuple[int, int] | None, *, is_copy: bool = False) -> Any:
    """A capsule for a `hiplet_array`. With `is_copy`, it says that the consumer has it alone."""
    versioned = max_version is not None and max_version[0] >= _VERSION[0]
    managed = ffi.new("void **")
    export = lib.hiplet_array_to_dlpack_as_copy if is_copy else lib.hiplet_array_to_dlpack
    check(export(array, versioned, managed))
    return _new(int(ffi.cast("uintptr_t", managed[0])), _NAMES[versioned], _DESTRUCTOR)
