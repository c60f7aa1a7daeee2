"""Devices, and choosing one for a call."""

import functools
import importlib.util
import os
import threading
import warnings
from pathlib import Path
from typing import Any, Protocol

from . import _loans
from ._errors import Error, UnavailableError
from ._native import address_of, check, create, encode, ffi, integer, lib, options, text

GPU_PLATFORMS = {lib.HIPLET_ROCM: "rocm", lib.HIPLET_CUDA: "cuda"}

# Below this, host data is done on the CPU sooner than it could cross to a GPU and back.
_TINY_BYTES = 64 << 10
# A call's inputs, outputs and scratch together, as a multiple of its data.
_WORKING_SET = 5


class Device:
    """A GPU, the CPU or a simulated GPU, with a stream and a memory pool of its own.

    A name stands for one shared Device. Construct another to set its options: `stream` (a
    native handle), host `threads`, the idle `pool_bytes` kept, and a `memory_limit` in bytes.
    """

    def __init__(
        self,
        name: str,
        *,
        stream: int | None = None,
        threads: int | None = None,
        pool_bytes: int | None = None,
        memory_limit: int | None = None,
    ) -> None:
        info = ffi.new("hiplet_device_info *")
        check(lib.hiplet_device_describe(encode(name, "device"), info, ffi.sizeof(info[0])))
        self.name = text(info.name)
        """What `device=` takes, such as "rocm:0", "cuda:0" or "cpu"."""
        self.description = text(info.description)
        """The hardware, in words."""
        self.target = text(info.target)
        """What its kernels are compiled for, such as "gfx942" or "sm_90"."""
        self.wave_size: int = info.wave_size
        """The threads in a wave, which is NVIDIA's warp."""
        self.memory_bytes: int = info.memory_bytes
        """All of its memory, in use or not."""
        self.is_gpu: bool = info.location.type != lib.HIPLET_HOST
        """False for the CPU and for the simulators."""
        self._options = options(
            "context",
            stream=None if stream is None else ffi.cast("void *", stream),
            use_stream=stream is not None,
            threads=threads and integer(threads, "threads", most=4096),
            pool_bytes=pool_bytes and integer(pool_bytes, "pool_bytes"),
            memory_limit=memory_limit and integer(memory_limit, "memory_limit"),
        )
        self._opened: Any = None

    @property
    def _context(self) -> Any:
        if self._opened is None:
            with _opening:
                if self._opened is None:
                    name = self.name.encode()
                    self._opened = create("context", lib.hiplet_context_create, name, self._options)
        return self._opened

    @functools.cached_property
    def stream(self) -> int:
        """The native handle of the stream that this device's calls run on, by default."""
        return address_of(lib.hiplet_context_stream(self._context))

    def synchronize(self) -> None:
        """Waits for this device's queued calls, and raises what has failed in them."""
        try:
            check(lib.hiplet_context_synchronize(self._context))
        finally:
            _loans.release()

    def _borrow_from(self, lender: "Device") -> None:
        """Orders the next calls here with those of another Device for the same GPU."""
        if lender.is_gpu and lender.name == self.name and lender._opened is not None:
            check(lib.hiplet_context_borrow(self._context, lender._opened))

    def memory(self) -> tuple[int, int]:
        """Bytes in use now, and the most in use since this was last asked."""
        counts = ffi.new("int64_t[2]")
        check(lib.hiplet_context_memory(self._context, counts, counts + 1))
        return counts[0], counts[1]

    def trim(self) -> None:
        """Gives idle scratch memory back to the system."""
        check(lib.hiplet_context_trim(self._context))

    def __repr__(self) -> str:
        return f"<hiplet.Device {self.name}: {self.description}>"

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return named, (self.name,)


DeviceLike = Device | str | None


class Placed(Protocol):
    @property
    def device(self) -> Device | None: ...


_opening = threading.Lock()
_shared: dict[str, Device] = {}


def named(name: str) -> Device:
    if name not in _shared:
        device = Device(name)
        _shared[name] = _shared.setdefault(device.name, device)
    return _shared[name]


def _package_folders(name: str) -> list[Path]:
    package = importlib.util.find_spec(name)
    return [Path(root) for root in (package and package.submodule_search_locations) or ()]


def _find_libraries_in_wheels() -> None:
    """NVRTC or ROCm from a wheel lies outside the system's search path."""
    libraries = [
        library
        for root in _package_folders("nvidia")
        for library in sorted(root.glob("*/lib/libnvrtc.so.1[23]"), reverse=True)
    ]
    if not os.environ.get("ROCM_PATH"):
        for root in _package_folders("_rocm_sdk_core"):
            libraries += root.glob("lib/libamdhip64.so*")
    for folder in dict.fromkeys(library.parent for library in libraries):
        check(lib.hiplet_add_runtime_folder(bytes(folder)))


def compiler(target: str) -> tuple[str, str]:
    """The compiler for a target, and the Philox engine that its kernels get."""
    info = ffi.new("hiplet_compiler_info *")
    check(lib.hiplet_compiler_describe(encode(target, "target"), info, ffi.sizeof(info[0])))
    return text(info.compiler), text(info.philox)


def survey(platform: str) -> tuple[list[Device], str, bool]:
    """A platform's usable devices; or why it has none, and whether such a GPU is installed."""
    count, present = ffi.new("int *"), ffi.new("int *")
    try:
        check(lib.hiplet_device_count(platform.encode(), count, present))
        found = [named(f"{platform}:{index}") for index in range(count[0])]
        compiler(found[0].target)
    except Error as error:
        return [], str(error), bool(present[0])
    return found, "", True


@functools.cache
def _gpus() -> list[Device]:
    found = []
    for platform in GPU_PLATFORMS.values():
        usable, problem, present = survey(platform)
        found += usable
        if problem and present:
            warnings.warn(
                f"hiplet can't use this machine's {platform} GPU: {problem}", stacklevel=2
            )
    return found


def devices() -> list[Device]:
    """The usable GPUs, then the CPU. The simulators, "sim32" and "sim64", are not listed."""
    return [*_gpus(), named("cpu")]


def choose(device: DeviceLike, *inputs: Placed | None, host_bytes: int | None = None) -> Device:
    """The device for a call: the one named, the inputs', HIPLET_DEVICE's, or the best.

    `host_bytes` is the size of the call's data, if the CPU should take what is tiny or huge.
    """
    home = device if isinstance(device, Device) else _pick(device, inputs, host_bytes)
    for one in inputs:
        if one is not None and one.device is not None and one.device is not home:
            home._borrow_from(one.device)
    return home


def _pick(device: str | None, inputs: tuple[Placed | None, ...], host_bytes: int | None) -> Device:
    if device is None or device == "auto":
        placed = [one.device for one in inputs if one is not None and one.device is not None]
        for one in placed:
            if one.is_gpu:
                return one
        if placed:
            return placed[0]
        device = device or os.environ.get("HIPLET_DEVICE") or "auto"
    if not isinstance(device, str):
        raise TypeError(f"device must be a name or a Device, not {type(device).__name__}")
    if device != "auto":
        return named(device)
    if host_bytes is not None and host_bytes < _TINY_BYTES:
        return named("cpu")
    best = devices()[0]
    fits = host_bytes is None or host_bytes * _WORKING_SET < best.memory_bytes
    return best if fits else named("cpu")


def at_location(kind: int, index: int) -> Device:
    if kind not in GPU_PLATFORMS:
        raise UnavailableError(f"hiplet has no platform for DLPack device type {kind}")
    return named(f"{GPU_PLATFORMS[kind]}:{index}")


def _after_fork() -> None:
    global _opening
    _opening = threading.Lock()
    _gpus.cache_clear()


os.register_at_fork(after_in_child=_after_fork)
_find_libraries_in_wheels()
