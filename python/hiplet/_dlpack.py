"""DLPack capsules, in both directions."""

import contextlib
import ctypes
import operator
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _fast
from ._device import Device, DeviceLike, at_location, named
from ._loans import Loan
from ._native import address_of, check, ffi, integer, lib

# A capsule keeps the pointer to its name, so these must never be freed.
_NAMES = (b"dltensor", b"dltensor_versioned")
_USED_NAMES = (b"used_dltensor", b"used_dltensor_versioned")
_VERSION = (1, 0)
_NO_STREAM = -1

# DLPack's device types for memory that the host reads, and for CUDA's managed memory.
_HOST_MEMORY, _MANAGED = (1, 3, 11), 13

_object, _pointer, _name = ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p
_new = ctypes.PYFUNCTYPE(_object, _pointer, _name, _pointer)(("PyCapsule_New", ctypes.pythonapi))
_is_valid = ctypes.PYFUNCTYPE(ctypes.c_int, _object, _name)(("PyCapsule_IsValid", ctypes.pythonapi))
_open = ctypes.PYFUNCTYPE(_pointer, _object, _name)(("PyCapsule_GetPointer", ctypes.pythonapi))
_rename = ctypes.PYFUNCTYPE(ctypes.c_int, _object, _name)(("PyCapsule_SetName", ctypes.pythonapi))
_DESTRUCTOR = address_of(ffi.addressof(lib, "hiplet_py_destroy_capsule"))
ctypes.pythonapi.Py_IncRef(_object((_NAMES, _USED_NAMES)))


class Producer(NamedTuple):
    """How to view a type's arrays with no stream synchronised, and learn which stream they are on.

    That takes DLPack's C exchange API, or else the two functions. Whatever fails here, or is
    refused, is left to `__dlpack__`.
    """

    exchange: Any = None
    export: Callable[[Any], Any] | None = None
    stream: Callable[[int], int] | None = None
    refuses: Callable[[Any], bool] | None = None


class _Producers(dict[type, Producer | None]):
    def __missing__(self, kind: type) -> Producer | None:
        return self.setdefault(kind, _producer_of(kind))


PRODUCERS = _Producers()


def _producer_of(kind: type) -> Producer | None:
    """A subclass may mean something else by its elements, and so inherits nothing."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    exchange = vars(kind).get("__dlpack_c_exchange_api__")
    if torch and kind is torch.Tensor:
        return Producer(
            exchange,
            lambda tensor: torch.utils.dlpack.to_dlpack(tensor),
            lambda index: torch.cuda.current_stream(index).cuda_stream,
            lambda tensor: tensor.requires_grad or tensor.is_conj(),
        )
    if cupy and kind is cupy.ndarray:
        return Producer(
            exchange,
            lambda array: _export(array, _NO_STREAM),
            lambda index: cupy.cuda.get_current_stream(index).ptr,
        )
    if kind is np.ndarray:
        return Producer(export=operator.methodcaller("__dlpack__", max_version=_VERSION))
    return None if exchange is None else Producer(exchange)


class Borrowed(NamedTuple):
    view: Any
    device: Device
    keep: Any
    writable: bool


def _made_current(source: Any) -> contextlib.AbstractContextManager[Any] | None:
    """PyTorch exports only from its current GPU, and CuPy orders only that GPU's stream."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(source, torch.Tensor):
        index = source.device.index
        return (
            None
            if index is None or index == torch.cuda.current_device()
            else torch.cuda.device(index)
        )
    return source.device if cupy and isinstance(source, cupy.ndarray) else None


def _export(source: Any, stream: int | None, max_version: tuple[int, int] | None = _VERSION) -> Any:
    try:
        return source.__dlpack__(stream=stream, max_version=max_version)
    except TypeError:  # how the protocol has a producer say that it predates versions
        return source.__dlpack__(stream=stream)


def _unpack(capsule: Any) -> tuple[Any, int]:
    """The managed tensor, and whether it is versioned."""
    versioned = _is_valid(capsule, _NAMES[1])
    return ffi.cast("void *", _open(capsule, _NAMES[versioned])), versioned


def _call_stream(device: Device) -> tuple[int, bool]:
    """The stream of this thread's next call, and whether that call is queued."""
    stream = ffi.new("void **")
    is_queued = lib.hiplet_queue_stream(device._context, stream)
    return address_of(stream[0]), is_queued


def _home(kind: int, index: int, device: DeviceLike) -> Device:
    home = at_location(lib.HIPLET_CUDA if kind == _MANAGED else int(kind), index)
    return device if isinstance(device, Device) and device.name == home.name else home


def location(source: Any) -> tuple[int, int] | None:
    """DLPack's device type and index, unless the host can read `source`."""
    try:
        place: tuple[int, int] = source.__dlpack_device__()
    except TypeError:  # Arrow's arrays of text or with nulls have the method, but no answer
        return None
    return None if place[0] in _HOST_MEMORY else place


def _borrow_directly(source: Any, device: DeviceLike) -> Borrowed | None:
    if not (lent := _fast.borrow(PRODUCERS[type(source)], source)):
        return None
    fields, keep, writable, theirs = lent
    view = ffi.from_buffer("hiplet_view *", fields)
    place = view.device
    if place.type == lib.HIPLET_HOST:  # NumPy takes it from here, but for one dtype
        is_bfloat = view.dtype.code == lib.HIPLET_BFLOAT
        return Borrowed(view, named("cpu"), keep, writable) if is_bfloat else None
    home = _home(place.type, place.id, device)
    ours, is_queued = _call_stream(home)
    if ours != theirs:
        check(lib.hiplet_context_follow(home._context, ffi.cast("void *", theirs)))
        keep = Loan(home._context, keep) if is_queued else keep
    return Borrowed(view, home, keep, writable)


def borrow(source: Any, device: DeviceLike) -> Borrowed | None:
    """A view of another library's array, or None for one that NumPy can take.

    This thread's next calls run after the work that the library has queued. `device` is theirs, if
    it is known.
    """
    if borrowed := _borrow_directly(source, device):
        return borrowed
    if not (place := location(source)):
        return None
    home = _home(*place, device)
    stream, is_queued = _call_stream(home)
    with _made_current(source) or contextlib.nullcontext():
        capsule = _export(source, stream or (1 if home.name.startswith("cuda") else 0))
    view, read_only = ffi.new("hiplet_view *"), ffi.new("int *")
    check(lib.hiplet_view_from_dlpack(*_unpack(capsule), view, read_only))
    # JAX's arrays are immutable, but its capsules have no way to say so.
    writable = not read_only[0] and not type(source).__module__.startswith("jax")
    return Borrowed(view, home, Loan(home._context, capsule) if is_queued else capsule, writable)


def destination(dl_device: Any, copy: bool | None, home: Device) -> Device:
    """The device for a consumer that asks for an array somewhere other than its `home`."""
    if tuple(dl_device) != (lib.HIPLET_HOST, 0):
        raise BufferError(f"this array is on {home}: move it to another GPU with asarray")
    if copy is not None and not copy:
        raise BufferError(f"this array is on {home}, and reaches the host only by a copy")
    return named("cpu")


def precede(device: Device, stream: int | None) -> None:
    """Has a consumer's stream wait for the device's queued calls. None is the default stream."""
    if device.is_gpu and stream != _NO_STREAM:
        handle = integer(stream or 0, "stream", most=2**64 - 1)
        check(lib.hiplet_context_precede(device._context, ffi.cast("void *", handle)))


def lend(array: Any, max_version: tuple[int, int] | None, *, is_copy: bool = False) -> Any:
    """A capsule for a `hiplet_array`. With `is_copy`, it says that the consumer has it alone."""
    versioned = max_version is not None and max_version[0] >= _VERSION[0]
    managed = ffi.new("void **")
    export = lib.hiplet_array_to_dlpack_as_copy if is_copy else lib.hiplet_array_to_dlpack
    check(export(array, versioned, managed))
    return _new(address_of(managed[0]), _NAMES[versioned], _DESTRUCTOR)


def lend_again(source: Any, stream: int | None, max_version: tuple[int, int] | None) -> Any:
    """A capsule from the library whose array this is."""
    with _made_current(source) or contextlib.nullcontext():
        return _export(source, stream, max_version)


def narrowed(capsule: Any, part: Any) -> Any:
    """Consumes a capsule, and gives one for a view of a part of its memory."""
    (managed, versioned), made = _unpack(capsule), ffi.new("void **")
    check(lib.hiplet_dlpack_narrow(managed, versioned, part, made))
    _rename(capsule, _USED_NAMES[versioned])
    return _new(address_of(made[0]), _NAMES[versioned], _DESTRUCTOR)
