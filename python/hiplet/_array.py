"""Arrays on a device, and the operands that calls make of whatever users pass."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _dlpack, _indexing, _loans
from ._convert import refuse_objects, to_numpy
from ._device import Device, DeviceLike, Placed, choose, named
from ._native import address_of, check, create, ffi, lib
from ._view import (
    Shape,
    ShapeLike,
    as_dtype,
    as_shape,
    c_dtype,
    exactly,
    is_native,
    is_viewable,
    numpy_dtype,
    view_of,
)


class Operand:
    """A borrowed view of an array. `device` is None for NumPy's."""

    __slots__ = ("_keep", "device", "dtype", "shape", "view", "writable")

    def __init__(
        self,
        view: Any,
        shape: Shape,
        dtype: np.dtype[Any],
        device: Device | None,
        keep: Any,
        writable: bool = True,
    ) -> None:
        self.view = view
        self.shape = shape
        self.dtype = dtype
        self.device = device
        self.writable = writable
        self._keep = keep

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def numpy(self) -> NDArray[Any]:
        if self.device is None:
            return np.asarray(self._keep)
        host = np.empty(self.shape, self.dtype)
        view = view_of(host)
        view.dtype = self.view.dtype
        check(lib.hiplet_copy(self.device._context, self.view, view))
        _loans.release()
        return host

    @property
    def layout(self) -> _indexing.Layout:
        return _indexing.Layout(self.shape, tuple(self.view.strides[0 : len(self.shape)]))

    def laid_out(self, layout: _indexing.Layout) -> "Operand":
        """Some of the same memory."""
        if (ndim := len(layout.shape)) > lib.HIPLET_MAX_DIMS:
            raise ValueError(f"hiplet takes at most {lib.HIPLET_MAX_DIMS} dimensions, not {ndim}")
        own, offset = self.view, self.view.byte_offset + layout.offset * self.dtype.itemsize
        data = ffi.cast("char *", own.data) + offset
        fields = data, own.device, ndim, own.dtype, layout.shape, layout.strides
        view = ffi.new("hiplet_view *", fields)
        return Operand(view, layout.shape, self.dtype, self.device, self._keep, self.writable)


class Array:
    """Memory on a device. Make one with `asarray`, `empty` or `zeros`.

    CuPy, PyTorch and JAX take it without a copy, through their `from_dlpack`. It is indexed
    and reshaped as in NumPy, but has no arithmetic.
    """

    __slots__ = ("__weakref__", "_address", "_operand", "_owner", "_whole", "device")

    def __init__(
        self, operand: Operand, device: Device, owner: Any, _whole: Operand | None = None
    ) -> None:
        self._operand = operand
        self._owner = owner  # a hiplet_array, or another library's array
        self._whole = _whole  # all of the owner, if this is a view
        self._address = address_of(operand.view) if isinstance(owner, ffi.CData) else 0
        self.device = device
        """The `Device` that holds the memory."""

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._operand.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The elements' type, as NumPy's."""
        return self._operand.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._operand.size

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take, not counting any gaps between them."""
        return self._operand.nbytes

    def numpy(self) -> NDArray[Any]:
        """A copy in host memory."""
        return operand(self).numpy()

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d array has no length")
        return self.shape[0]

    def _view(self, layout: _indexing.Layout) -> "Array":
        whole = self._whole or self._operand
        return Array(self._operand.laid_out(layout), self.device, self._owner, whole)

    def __getitem__(self, key: Any) -> Any:
        """A view, by integers, slices, None and `...`; or a copy of rows, by an array."""
        parts = key if isinstance(key, tuple) else (key,)
        if not all(map(_indexing.is_basic, parts[1:])):
            raise IndexError(
                "a hiplet.Array takes integers, slices, None and ..., and on its first axis alone "
                "an array of integers"
            )
        if not parts or _indexing.is_basic(parts[0]):
            return self._view(_indexing.sliced(self._operand.layout, parts))
        rows = self._view(_indexing.sliced(self._operand.layout, (slice(None), *parts[1:])))
        return _gathered(rows, parts[0])

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return value in self.numpy()

    def reshape(self, *shape: ShapeLike) -> "Array":
        """As NumPy's: a view where there can be one, and otherwise a copy."""
        lengths = _indexing.resolved(self.size, shape[0] if len(shape) == 1 else shape)
        if layout := _indexing.reshaped(self._operand.layout, lengths):
            return self._view(layout)
        return _copied(operand(self), self.device).reshape(lengths)

    def item(self) -> Any:
        """The only element, as a Python scalar."""
        if self.size != 1:
            raise ValueError(f"an array of shape {self.shape} is not one element")
        return self.numpy().item()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a hiplet.Array reaches NumPy only by a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        location = self._operand.view.device
        return location.type, location.id

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        moves = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        # PyTorch aborts the process at a negative stride, so only `copy=False` shares one.
        is_reversed = self._whole and min(self._operand.layout.strides, default=0) < 0
        if moves or copy or (is_reversed and copy is None):
            home = _dlpack.destination(dl_device, copy, self.device) if moves else self.device
            copied = _copied(operand(self), home)
            _dlpack.precede(home, stream)
            return _dlpack.lend(copied._owner, max_version, is_copy=True)
        _dlpack.precede(self.device, stream)
        if self._address:
            capsule = _dlpack.lend(self._owner, max_version)
        else:
            capsule = _dlpack.lend_again(self._owner, stream, max_version)
        return _dlpack.narrowed(capsule, self._operand.view) if self._whole else capsule

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.numpy(), self.device)

    def __repr__(self) -> str:
        return f"<hiplet.Array {self.shape} {self.dtype} on {self.device}>"


def _unpickle(values: NDArray[Any], device: Device) -> Array:
    return asarray(values, device=device)


def _gathered(rows: Array, key: Any) -> Array:
    source, indices = operand(rows), operand(key, rows.device, "the indices")
    if indices.dtype.kind not in "iu":
        if indices.size or indices.device:
            raise IndexError(f"an array of indices must hold integers, not {indices.dtype}")
        indices = operand(np.empty(indices.shape, np.int64))  # an empty list has no dtype
    if indices.device is None and indices.size:
        for extreme in int(indices.numpy().min()), int(indices.numpy().max()):
            if not -len(rows) <= extreme < len(rows):
                raise IndexError(f"index {extreme} is outside axis 0, of length {len(rows)}")
    result = allocate((*indices.shape, *rows.shape[1:]), rows.dtype, rows.device)
    check(lib.hiplet_gather(rows.device._context, source.view, indices.view, result._operand.view))
    return result


def _operand_of_array(array: Array, device: DeviceLike) -> Operand:
    if isinstance(device, Device) and device is not array.device:
        device._borrow_from(array.device)
    if array._address:
        return array._operand
    whole, earlier, part = (
        operand(array._owner, device or array.device),
        array._whole,
        array._operand,
    )
    if earlier is None:
        return whole
    if whole.view.data != earlier.view.data or whole.layout != earlier.layout:
        raise ValueError("the array that this is a view of has since been resized or moved")
    return Operand(part.view, part.shape, part.dtype, whole.device, whole, whole.writable)


def operand(source: Any, device: DeviceLike = None, name: str = "an array") -> Operand:
    """`device` is the call's, if known: its stream must wait for the work queued on `source`."""
    if isinstance(source, Array):
        return _operand_of_array(source, device)
    if type(source) is not np.ndarray or source.dtype.hasobject:
        if hasattr(source, "__dlpack_device__") and (lent := _dlpack.borrow(source, device)):
            view = lent.view
            shape, dtype = tuple(view.shape[0 : view.ndim]), numpy_dtype(view.dtype)
            return Operand(view, shape, dtype, lent.device, lent.keep, lent.writable)
        source = to_numpy(source, name)
        if source.dtype.kind == "O":
            refuse_objects(source, name)
    c_dtype(source.dtype)
    if not is_viewable(source):
        source = source.astype(source.dtype.newbyteorder("="))
    return Operand(
        view_of(source), source.shape, source.dtype, None, source, source.flags.writeable
    )


def is_on_device(source: Any) -> bool:
    if type(source) is np.ndarray:
        return False
    if isinstance(source, Array):
        return True
    return hasattr(source, "__dlpack_device__") and _dlpack.location(source) is not None


def typed_operand(source: Any, dtype: DTypeLike, name: str, device: DeviceLike = None) -> Operand:
    """Host data is converted to `dtype`. For device data, the C library checks it."""
    if is_on_device(source):
        return operand(source, device)
    return operand(exactly(source, np.dtype(dtype), name))


class Output:
    """Where a call's result goes: `out` if given, else a new array like the inputs."""

    __slots__ = ("_converted", "_given", "_operand", "device")

    def __init__(self, out: Any, device: DeviceLike = None, name: str = "out") -> None:
        self._given = out
        self._operand: Operand | None = None
        self._converted = False
        self.device: Device | None = None
        if out is None:
            return
        if not hasattr(out, "__dlpack_device__"):
            raise TypeError(f"{name} must be an array, not {type(out).__name__}")
        if type(out) is not np.ndarray and isinstance(out, np.ma.MaskedArray):
            raise TypeError(f"{name} must not be masked, as hiplet would leave its mask as it is")
        self._operand = operand(out, device, name)
        self.device = self._operand.device
        self._converted = isinstance(out, np.ndarray) and not is_viewable(out)
        if not (out.flags.writeable if self._converted else self._operand.writable):
            raise ValueError(f"{name} is read-only")

    @property
    def given(self) -> Operand | None:
        return self._operand

    def view(self, shape: Shape, dtype: DTypeLike, device: Device, *inputs: Placed | None) -> Any:
        target = self._operand
        if target is None:
            for one in inputs:
                if one is not None and one.device is not None:
                    self._given = allocate(shape, dtype, device)
                    target = self._operand = self._given._operand
                    break
            else:
                self._given = np.empty(shape, dtype)
                target = self._operand = operand(self._given)
                self._converted = not is_native(self._given.dtype)
        elif target.dtype != dtype:
            raise TypeError(f"out must be {np.dtype(dtype)}, not {target.dtype}")
        elif target.shape != shape:
            raise ValueError(f"out must have shape {shape}, not {target.shape}")
        return target.view

    def result(self) -> Any:
        if self._converted and self._operand is not None:
            self._given[...] = self._operand.numpy()
        return self._given

    def result_or_scalar(self) -> Any:
        result = self.result()
        return result[()] if isinstance(result, np.ndarray) and not result.ndim else result


class Route(NamedTuple):
    """Where `_fast` may make a call, which is where the general path made the last one like it."""

    context: int
    device: Device
    adopts: bool
    """Whether the general path would bring other libraries' arrays here too."""
    array_type: type
    producers: dict[type, _dlpack.Producer | None]
    hold: Callable[[Any], None]


def route_to(home: Device, asked: DeviceLike, for_host_arrays: Device | None = None) -> Route:
    """`asked` is the call's `device`, and `for_host_arrays` where it goes with none."""
    default = named(home.name) if home.is_gpu else for_host_arrays
    adopts = asked not in (None, "auto") or home is default
    hold = functools.partial(_loans.hold, home._context)
    return Route(address_of(home._context), home, adopts, Array, _dlpack.PRODUCERS, hold)


def allocate(shape: Shape, dtype: DTypeLike, home: Device) -> Array:
    native = as_dtype(dtype)
    if not is_native(native):
        native = native.newbyteorder("=")
    handle = create(
        "array", lib.hiplet_array_create, home._context, c_dtype(native), len(shape), shape
    )
    return Array(Operand(lib.hiplet_array_view(handle), shape, native, home, handle), home, handle)


def empty(shape: ShapeLike, dtype: DTypeLike = np.float64, *, device: DeviceLike = None) -> Array:
    """An array on a device, with unspecified contents."""
    return allocate(as_shape(shape), dtype, choose(device))


def zeros(shape: ShapeLike, dtype: DTypeLike = np.float64, *, device: DeviceLike = None) -> Array:
    """An array of zeros on a device."""
    array = empty(shape, dtype, device=device)
    zero = empty((), array.dtype, device=array.device)
    copyto(zero, np.zeros((), array.dtype))
    everywhere = ffi.new("hiplet_view *", array._operand.view[0])
    everywhere.data, everywhere.strides = zero._operand.view.data, [0] * lib.HIPLET_MAX_DIMS
    check(lib.hiplet_copy(array.device._context, everywhere, array._operand.view))
    return array


def copy_operand(source: Operand, target: Operand) -> None:
    if source.device and target.device and source.device.name != target.device.name:
        source = operand(source.numpy())
    home = choose(None if source.device or target.device else "cpu", target, source)
    check(lib.hiplet_copy(home._context, source.view, target.view))


def _copied(source: Operand, device: Device) -> Array:
    array = empty(source.shape, source.dtype, device=device)
    copy_operand(source, array._operand)
    return array


def copyto(destination: Any, source: Any) -> None:
    """Copies between arrays of one shape and dtype, wherever each is."""
    target = Output(destination, name="destination")
    if target.given is None:
        raise TypeError("destination must be an array, not None")
    copy_operand(operand(source), target.given)
    target.result()


def deliver(values: NDArray[Any], out: Any, device: DeviceLike, *inputs: Placed | None) -> Any:
    """Returns what the host has worked out, where `Output` would put a result."""
    if out is None and not any(one and one.device for one in inputs):
        return values if values.ndim else values[()]
    if isinstance(values, np.ma.MaskedArray) or values.dtype.hasobject:
        raise TypeError("a result with nulls or objects can't be put in out, or on a device")
    target = Output(out, device)
    target.view(values.shape, values.dtype, choose(device, *inputs), *inputs)
    assert target.given
    copy_operand(operand(values), target.given)
    return target.result_or_scalar()


def asarray(values: Any, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Array:
    """`values` as an `Array` on `device`. If they are there in that dtype, none is copied."""
    dtype = None if dtype is None else as_dtype(dtype)
    if dtype is not None and not is_on_device(values):
        is_literal = isinstance(values, list | tuple | int)  # these have no dtype to convert from
        values = np.asarray(values if is_literal else to_numpy(values, "values"), dtype)
    source = operand(values, device, "values")
    home = choose(device, source)
    if dtype is not None and source.dtype != dtype:
        source = operand(source.numpy().astype(dtype))
    if source.device is None or source.device.name != home.name:
        return _copied(source, home)
    return values if isinstance(values, Array) else Array(source, home, values)
