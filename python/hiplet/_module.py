"""A source with several kernels, its own headers, and variables on the device."""

import functools
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._array import operand, typed_operand
from ._device import Device, DeviceLike, choose
from ._kernel import Kernel, PathLike, c_path
from ._native import check, create, encode, ffi, lib, options
from ._view import numpy_dtype

Definition = str | int | float | np.generic | None


def _definition(name: str, value: Definition) -> bytes:
    if "=" in encode(name, "a key of defines").decode():
        raise ValueError(f'"{name}" is not the name of a macro')
    if value is None:
        code = "1"
    elif isinstance(value, str):
        code = value
    elif isinstance(value, int | np.integer | np.bool_):
        code = str(int(value))
    elif isinstance(value, float | np.floating):
        code = repr(float(value)) + "f" * isinstance(value, np.float32)
        if not math.isfinite(value):
            code = "NAN" if math.isnan(value) else "-INFINITY" if value < 0 else "INFINITY"
    else:
        raise TypeError(f"{name} must be defined as a number or code, not {type(value).__name__}")
    return encode(f"{name}={code}", f"the definition of {name}")


class Module:
    """HIP source with several kernels, which share its `__constant__` and `__device__` variables.

    `module["name"]` is a Kernel. `include_dirs` hold the source's own headers, and `defines` maps
    a macro to a number, to code, or to None for 1. `kernels` names instances of templates to
    compile now, since asking for one later compiles the module again. The module stays on one
    device. `fma` and `lazy` are as for a Kernel.
    """

    def __init__(
        self,
        source: str,
        include_dirs: PathLike | Iterable[PathLike] = (),
        defines: Mapping[str, Definition] | None = None,
        *,
        kernels: Iterable[str] = (),
        fma: bool = False,
        device: DeviceLike = None,
        lazy: bool = False,
    ) -> None:
        if isinstance(include_dirs, str | os.PathLike):
            include_dirs = [include_dirs]
        if not isinstance(defines, Mapping | None):
            raise TypeError(f"defines must be a dict, not {type(defines).__name__}")
        self.source = source
        self.include_dirs = tuple(os.path.abspath(folder) for folder in include_dirs)
        self.defines = dict(defines or {})
        self.fma = fma
        self.device = choose(device)
        self._instances = [kernels] if isinstance(kernels, str) else list(kernels)
        self._kernels: dict[str, Kernel] = {}
        if not lazy:
            self._handle = self._create()

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a Module and its kernels don't pickle, as its variables live on the device: "
            "store its source, and what get() returns"
        )

    def _create(self) -> Any:
        chosen, _keep = self._options(self._instances)
        arguments = self.device._context, encode(self.source, "source"), chosen
        return create("module", lib.hiplet_module_create, *arguments)

    @functools.cached_property
    def _handle(self) -> Any:
        return self._create()

    def _options(self, kernels: list[str]) -> tuple[Any, Any]:
        """A `hiplet_module_options`, and what it points to."""
        lists = {
            "include_dir": [c_path(folder) for folder in self.include_dirs],
            "define": [_definition(name, value) for name, value in self.defines.items()],
            "kernel": [encode(name, "a kernel's name") for name in kernels],
        }
        chosen, keep = options("module", fma=bool(self.fma)), []
        for field, texts in lists.items():
            strings = [ffi.new("char[]", one) for one in texts]
            keep += [strings, ffi.new("char *[]", strings)]
            setattr(chosen, f"{field}s", keep[-1])
            setattr(chosen, f"{field}_count", len(strings))
        return chosen, keep

    def __getitem__(self, name: str) -> Kernel:
        """The `__global__` function that C++ spells so, such as "physics::step<float>"."""
        encoded = encode(name, "a kernel's name")
        if name not in self._kernels:
            handle = create("kernel", lib.hiplet_module_get_kernel, self._handle, encoded)
            self._kernels[name] = _ModuleKernel(self, name, handle)
        return self._kernels[name]

    def _variable(self, name: str) -> tuple[np.dtype[Any], int]:
        dtype, size = ffi.new("hiplet_dtype *"), ffi.new("int64_t *")
        check(lib.hiplet_module_variable(self._handle, encode(name, "name"), dtype, size))
        return numpy_dtype(dtype), size[0]

    def set(self, name: str, values: Any) -> None:
        """Fills a whole variable. Numbers are converted to its type; a struct takes a record."""
        dtype = self._variable(name)[0]
        if isinstance(values, bytes):
            given = operand(np.frombuffer(values, dtype))
        elif dtype.kind == "V":
            given = operand(values, self.device)
        else:
            given = typed_operand(values, dtype, name, self.device)
        check(lib.hiplet_module_set(self._handle, name.encode(), given.view))

    def get(self, name: str, dtype: DTypeLike | None = None) -> NDArray[Any]:
        """A copy of a variable, as a flat array. `dtype` is needed only for structs and vectors."""
        own, size = self._variable(name)
        wanted = own if dtype is None else np.dtype(dtype)
        if not wanted.itemsize or size % wanted.itemsize:
            raise TypeError(f"{name} has {size} bytes, which are no whole number of {wanted}")
        out = operand(np.empty(size // wanted.itemsize, wanted.newbyteorder("=")))
        check(lib.hiplet_module_get(self._handle, name.encode(), out.view))
        return out.numpy()

    def compile(self, target: str, path: PathLike | None = None) -> None:
        """Compiles for a target such as "gfx90a" or "sm_90", with no need of its GPU.

        The code, with each instance named so far, goes into the cache and to any `path`.
        """
        late = [name for name in self._kernels if "<" in name]
        chosen, _keep = self._options(self._instances + late)
        texts = encode(target, "target"), encode(self.source, "source")
        check(lib.hiplet_module_compile(*texts, chosen, c_path(path)))


class _ModuleKernel(Kernel):
    """It shares its module's variables, so it can't follow its arguments to another device."""

    def __init__(self, module: Module, name: str, handle: Any) -> None:
        self.source, self.name, self.fma = module.source, name, module.fma
        self.device = self._named = module.device
        self._handle = handle
        self._module = module

    def __reduce__(self) -> NoReturn:
        self._module.__reduce__()

    def _placed(self, device: DeviceLike) -> DeviceLike:
        if (asked := choose(device, self)).name != self.device.name:
            raise ValueError(f"{self.name}'s module is on {self.device}, not {asked}")
        return self.device

    def _for(self, device: Device) -> Any:
        return self._handle

    def compile(self, target: str, path: PathLike | None = None) -> None:
        self._module.compile(target, path)
