"""Users' own HIP kernels."""

import functools
import math
import os
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from . import _fast
from ._array import Operand, Output, Route, operand, route_to
from ._device import Device, DeviceLike, choose
from ._native import address_of, check, create, encode, ffi, integer, lib, options, text
from ._view import Shape, ShapeLike, as_shape, exactly, numpy_dtype

PathLike = str | os.PathLike[str]

_POINTERS = (lib.HIPLET_PARAMETER_CONST_POINTER, lib.HIPLET_PARAMETER_POINTER)
_SERVED = (lib.HIPLET_PARAMETER_FILE_SYSTEM, lib.HIPLET_PARAMETER_FILE_ARRAY)
_HANDLES = {
    lib.HIPLET_PARAMETER_GENERATOR: "hiplet.random.Generator",
    lib.HIPLET_PARAMETER_STATE_POOL: "hiplet.random.StatePool",
    lib.HIPLET_PARAMETER_WEIGHTS: "hiplet.random.Weights",
    lib.HIPLET_PARAMETER_FILE_SYSTEM: "hiplet.fs.FileSystem",
    lib.HIPLET_PARAMETER_FILE_ARRAY: "hiplet.fs.FileArray",
    lib.HIPLET_PARAMETER_MODEL: "hiplet.cdf.Model",
}


class Launch(ExitStack):
    """What an object needs to know to become a kernel's argument. It is left after the launch."""

    def __init__(self, device: Device, block_threads: int, blocks: int) -> None:
        super().__init__()
        self.device = device
        self.block_threads = block_threads
        self.blocks = blocks
        self.handles: dict[Handle, Any] = {}

    def require(self, device: Device, what: str) -> None:
        if device.name != self.device.name:
            raise ValueError(f"{what} is on {device}, but the kernel runs on {self.device}")


class Handle:
    """An object that a kernel takes by value."""

    _parameter_kind: int

    def _as_argument(self, launch: Launch, element: np.dtype[Any]) -> Any:
        """A pointer to the C handle. `element` is the type that the kernel expects behind it."""
        raise NotImplementedError


class Shortcut(NamedTuple):
    """What `_fast.launch` needs to repeat a kernel's last launch with other arguments."""

    route: Route
    kernel: int
    scalar_types: tuple[type, ...]
    asked: DeviceLike


def _three(lengths: ShapeLike, name: str) -> Shape:
    given = as_shape(lengths, name)
    if not 1 <= len(given) <= 3:
        raise ValueError(f"{name} must have 1 to 3 lengths, not {len(given)}")
    return (*given, 1, 1)[:3]


class _Parameter:
    """One of a kernel's parameters, which checks an argument and converts it."""

    def __init__(self, described: Any, name: str) -> None:
        self.kind: int = described.kind
        self.dtype = numpy_dtype(described.dtype)
        self.name = name

    def accept(self, argument: Any, device: DeviceLike) -> Handle | Operand | Output | bytes:
        if self.kind in _HANDLES:
            if not isinstance(argument, Handle) or argument._parameter_kind != self.kind:
                raise self._wants(f"a {_HANDLES[self.kind]}", argument)
            return argument
        if self.kind in _POINTERS:
            if not hasattr(argument, "__dlpack_device__"):
                raise self._wants("an array", argument)
            if self.kind == lib.HIPLET_PARAMETER_CONST_POINTER:
                return operand(argument, device)
            return Output(argument, device, f"{self.name}, whose pointer is not const,")
        if self.kind == lib.HIPLET_PARAMETER_STRUCT:
            if not isinstance(argument, bytes | np.generic | np.ndarray):
                raise self._wants("a NumPy record or bytes", argument)
            return argument if isinstance(argument, bytes) else argument.tobytes()
        if not isinstance(argument, (int, float, np.generic)):
            raise self._wants(f"a {self.dtype} scalar", argument)
        return exactly(argument, self.dtype, self.name).tobytes()

    def _wants(self, wanted: str, argument: Any) -> TypeError:
        return TypeError(f"{self.name} must be {wanted}, not {type(argument).__name__}")


class Kernel:
    """A `__global__` function in HIP source, which may include `<hiplet/device/...>`.

    It is compiled now for `device`, and on first use for any other that its arguments are on.
    With `lazy=True` the first waits too, so `compile` can take a source that only a GPU accepts.
    `fma=True` lets the compiler contract `a * b + c`, which makes results depend on the device.
    It pickles as its source, and is compiled again on first use.
    """

    _shortcut: Shortcut | None = None

    def __init__(
        self,
        source: str,
        name: str,
        *,
        fma: bool = False,
        device: DeviceLike = None,
        lazy: bool = False,
    ) -> None:
        self.source = source
        self.name = name
        self.fma = fma
        self._named = device
        self._compiled: dict[Device, Any] = {}
        self.device = choose(device)
        if not lazy:
            self._for(self.device)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.source, self.name, self.fma, self._named)

    @functools.cached_property
    def _parameters(self) -> list[_Parameter]:
        first, count = ffi.new("hiplet_parameter **"), ffi.new("int *")
        check(lib.hiplet_kernel_parameters(self._for(self.device), first, count))
        return [
            _Parameter(first[0][i], f"argument {i + 1} of {self.name}") for i in range(count[0])
        ]

    def _for(self, device: Device) -> Any:
        if device not in self._compiled:
            source, name = encode(self.source, "source"), encode(self.name, "name")
            arguments = device._context, source, name, options("kernel", fma=bool(self.fma))
            self._compiled[device] = create("kernel", lib.hiplet_kernel_create, *arguments)
        return self._compiled[device]

    def compile(self, target: str, path: PathLike | None = None) -> None:
        """Compiles for a target such as "gfx90a" or "sm_90", with no need of its GPU.

        The code goes into the cache, and to `path` if there is one.
        """
        compile_kernel(target, self.source, self.name, path, fma=self.fma)

    def __call__(
        self, n_threads: int, *arguments: Any, block: int = 256, device: DeviceLike = None
    ) -> None:
        """Runs whole blocks of at least `n_threads` threads in all."""
        block = integer(block, "block", 1, 1024)
        blocks = -(-integer(n_threads, "n_threads") // block)
        self._launch((blocks, 1, 1), (block, 1, 1), arguments, 0, device)

    def launch(
        self,
        grid: ShapeLike,
        block: ShapeLike,
        *arguments: Any,
        shared_bytes: int = 0,
        device: DeviceLike = None,
    ) -> None:
        """Runs the kernel. A non-const pointer's array is updated in place."""
        shared_bytes = integer(shared_bytes, "shared_bytes")
        self._launch(_three(grid, "grid"), _three(block, "block"), arguments, shared_bytes, device)

    def _launch(
        self, grid: Shape, block: Shape, arguments: tuple[Any, ...], shared: int, device: DeviceLike
    ) -> None:
        shortcut = self._shortcut
        if shortcut is not None and shortcut.asked == device:
            status = _fast.launch(self, shortcut, grid, block, shared, arguments)
            if status is not None:
                check(status)
                return
        home = self._launch_in_general(grid, block, arguments, shared, self._placed(device))
        if shortcut is None or (shortcut.asked, shortcut.route.device) != (device, home):
            self._shortcut = self._shortcut_to(home, device)

    def _placed(self, device: DeviceLike) -> DeviceLike:
        return device or self._named

    def _shortcut_to(self, home: Device, asked: DeviceLike) -> Shortcut | None:
        if any(parameter.kind in _SERVED for parameter in self._parameters):
            return None
        route = route_to(home, self._placed(asked), self.device)
        scalar_types = tuple(parameter.dtype.type for parameter in self._parameters)
        return Shortcut(route, address_of(self._for(home)), scalar_types, asked)

    def _pack(
        self, home: Device, arguments: tuple[Any, ...], places: list[int], block: Shape
    ) -> list[bytes] | None:
        """For `_fast.launch`: the values that it can't convert, unless one is placed elsewhere."""
        parameters = [self._parameters[place] for place in places]
        values: list[Any] = [
            p.accept(arguments[i], home) for i, p in zip(places, parameters, strict=True)
        ]
        if any(getattr(value, "device", None) not in (None, home) for value in values):
            return None
        launch = Launch(home, math.prod(block), blocks=0)  # only what is served needs the grid
        return [
            value
            if isinstance(value, bytes)
            else ffi.buffer(value._as_argument(launch, p.dtype))[:]
            for value, p in zip(values, parameters, strict=True)
        ]

    def _launch_in_general(
        self, grid: Shape, block: Shape, arguments: tuple[Any, ...], shared: int, device: DeviceLike
    ) -> Device:
        parameters, count = self._parameters, len(arguments)
        if count != len(parameters):
            raise TypeError(f"{self.name} takes {len(parameters)} arguments, not {count}")
        values: list[Any] = [p.accept(arguments[i], device) for i, p in enumerate(parameters)]
        home = choose(device, *[one for one in values if hasattr(one, "device")], self)

        kernel, packed, keep = self._for(home), ffi.new("hiplet_argument[]", count), []
        with Launch(home, math.prod(block), math.prod(grid)) as launch:
            for i, value in enumerate(values):
                if parameters[i].kind in _POINTERS:
                    array: Any = value.given if isinstance(value, Output) else value
                    packed[i].array = array.view
                    continue
                if isinstance(value, Handle):
                    keep.append(value._as_argument(launch, parameters[i].dtype))
                    packed[i].bytes = ffi.sizeof(keep[-1][0])
                else:
                    keep.append(ffi.from_buffer(value))
                    packed[i].bytes = len(value)
                packed[i].value = keep[-1]
            check(lib.hiplet_kernel_launch(kernel, grid, block, shared, packed, count))
        for value in values:
            if isinstance(value, Output):
                value.result()
        return home


def builtin_files() -> list[str]:
    names: list[str] = []
    while name := lib.hiplet_builtin_name(len(names)):
        names.append(text(name))
    return names


def c_path(path: PathLike | None) -> Any:
    if path is not None and b"\0" in os.fsencode(path):
        raise ValueError(f"the path {path!r} contains a null character")
    return ffi.NULL if path is None else os.fsencode(path)


def compile_builtin(target: str, name: str, path: PathLike | None = None) -> None:
    check(lib.hiplet_builtin_compile(encode(target, "target"), name.encode(), c_path(path)))


def compile_kernel(
    target: str, source: str, name: str, path: PathLike | None = None, *, fma: bool = False
) -> None:
    texts = encode(target, "target"), encode(source, "source"), encode(name, "name")
    check(lib.hiplet_kernel_compile(*texts, options("kernel", fma=bool(fma)), c_path(path)))


def _unpickle(source: str, name: str, fma: bool, device: DeviceLike) -> Kernel:
    return Kernel(source, name, fma=fma, device=device, lazy=True)
