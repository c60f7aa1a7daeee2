"""Users' own HIP kernels."""

import math
import os
from contextlib import ExitStack
from typing import Any

import numpy as np

from ._array import Output, operand
from ._device import Device, DeviceLike, choose
from ._native import check, create, encode, ffi, integer, lib, options, text
from ._view import ShapeLike, as_shape, exactly, numpy_dtype

_POINTERS = (lib.HIPLET_PARAMETER_CONST_POINTER, lib.HIPLET_PARAMETER_POINTER)
_HANDLES = {
    lib.HIPLET_PARAMETER_GENERATOR: "hiplet.random.Generator",
    lib.HIPLET_PARAMETER_STATE_POOL: "hiplet.random.StatePool",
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


def _three(lengths: ShapeLike, name: str) -> tuple[int, ...]:
    given = as_shape(lengths, name)
    if not 1 <= len(given) <= 3:
        raise ValueError(f"{name} must have 1 to 3 lengths, not {len(given)}")
    return (*given, 1, 1)[:3]


def _value(argument: Any, parameter: Any, name: str) -> bytes:
    if parameter.kind == lib.HIPLET_PARAMETER_STRUCT:
        if not isinstance(argument, bytes | np.generic | np.ndarray):
            raise TypeError(
                f"{name} must be a NumPy record or bytes, not {type(argument).__name__}"
            )
        return argument if isinstance(argument, bytes) else argument.tobytes()
    dtype = numpy_dtype(parameter.dtype)
    if not isinstance(argument, int | float | np.generic):
        raise TypeError(f"{name} must be a {dtype} scalar, not {type(argument).__name__}")
    return exactly(argument, dtype, name).tobytes()


class Kernel:
    """A `__global__` function in HIP source, which may include `<hiplet/device/...>`.

    It is compiled now for `device`, and on first use for any other that its arguments are on.
    `fma=True` lets the compiler contract `a * b + c`, which makes results depend on the device.
    """

    def __init__(
        self, source: str, name: str, *, fma: bool = False, device: DeviceLike = None
    ) -> None:
        self.source = source
        self.name = name
        self.fma = fma
        self._named = device
        self._compiled: dict[Device, Any] = {}
        self.device = choose(device)
        self._for(self.device)

    def _for(self, device: Device) -> Any:
        if device not in self._compiled:
            source, name = encode(self.source, "source"), encode(self.name, "name")
            arguments = device._context, source, name, options("kernel", fma=bool(self.fma))
            self._compiled[device] = create("kernel", lib.hiplet_kernel_create, *arguments)
        return self._compiled[device]

    def __call__(
        self, n_threads: int, *arguments: Any, block: int = 256, device: DeviceLike = None
    ) -> None:
        """Runs whole blocks of at least `n_threads` threads in all."""
        blocks = -(-integer(n_threads, "n_threads") // integer(block, "block", 1, 1024))
        self.launch(blocks, block, *arguments, device=device)

    def launch(
        self,
        grid: ShapeLike,
        block: ShapeLike,
        *arguments: Any,
        shared_bytes: int = 0,
        device: DeviceLike = None,
    ) -> None:
        """Runs the kernel and waits for it. A non-const pointer's array is updated in place."""
        grid, block = _three(grid, "grid"), _three(block, "block")
        device = device or self._named
        parameters = self._parameters(self._for(self.device))
        if len(arguments) != len(parameters):
            raise TypeError(f"{self.name} takes {len(parameters)} arguments, not {len(arguments)}")
        names = [f"argument {i + 1} of {self.name}" for i in range(len(arguments))]
        prepared = [
            self._prepare(*each, device) for each in zip(arguments, parameters, names, strict=True)
        ]
        home = choose(device, *(one for one in prepared if hasattr(one, "device")), self)

        packed, keep = ffi.new("hiplet_argument[]", len(arguments)), []
        with Launch(home, math.prod(block), math.prod(grid)) as launch:
            for slot, value, parameter in zip(packed, prepared, parameters, strict=True):
                if parameter.kind in _POINTERS:
                    slot.array = (value.given if isinstance(value, Output) else value).view
                    continue
                if isinstance(value, Handle):
                    keep.append(value._as_argument(launch, numpy_dtype(parameter.dtype)))
                    slot.bytes = ffi.sizeof(keep[-1][0])
                else:
                    keep.append(ffi.from_buffer(value))
                    slot.bytes = len(value)
                slot.value = keep[-1]
            shared_bytes = integer(shared_bytes, "shared_bytes")
            check(
                lib.hiplet_kernel_launch(
                    self._for(home), grid, block, shared_bytes, packed, len(packed)
                )
            )
        for value in prepared:
            if isinstance(value, Output):
                value.result()

    @staticmethod
    def _parameters(kernel: Any) -> list[Any]:
        first, count = ffi.new("hiplet_parameter **"), ffi.new("int *")
        check(lib.hiplet_kernel_parameters(kernel, first, count))
        return list(first[0][0 : count[0]])

    @staticmethod
    def _prepare(argument: Any, parameter: Any, name: str, device: DeviceLike) -> Any:
        if parameter.kind in _HANDLES:
            if not isinstance(argument, Handle) or argument._parameter_kind != parameter.kind:
                wanted = _HANDLES[parameter.kind]
                raise TypeError(f"{name} must be a {wanted}, not {type(argument).__name__}")
            return argument
        if parameter.kind not in _POINTERS:
            return _value(argument, parameter, name)
        if not hasattr(argument, "__dlpack_device__"):
            raise TypeError(f"{name} must be an array, not {type(argument).__name__}")
        if parameter.kind == lib.HIPLET_PARAMETER_POINTER:
            return Output(argument, device, f"{name}, whose pointer is not const,")
        return operand(argument, device)


def builtin_files() -> list[str]:
    names: list[str] = []
    while name := lib.hiplet_builtin_name(len(names)):
        names.append(text(name))
    return names


def compile_builtin(target: str, name: str, path: os.PathLike[str] | None = None) -> None:
    where = ffi.NULL if path is None else os.fsencode(path)
    check(lib.hiplet_builtin_compile(encode(target, "target"), name.encode(), where))


def compile_kernel(
    target: str, source: str, name: str, path: os.PathLike[str] | None = None
) -> None:
    where = ffi.NULL if path is None else os.fsencode(path)
    texts = encode(target, "target"), encode(source, "source"), encode(name, "name")
    check(lib.hiplet_kernel_compile(*texts, ffi.NULL, where))
