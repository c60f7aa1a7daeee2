"""HIP kernels for AMD GPUs, NVIDIA GPUs and CPUs, driven from NumPy."""

from pathlib import Path as _Path

from . import _native, cdf, fs, graph, random, reference, stencil
from ._array import Array, asarray, copyto, empty, zeros
from ._device import Device, devices
from ._errors import (
    CancelledError,
    CompileError,
    ConvergenceError,
    DeviceError,
    Error,
    StalledError,
    UnavailableError,
)
from ._kernel import Kernel
from ._module import Module
from ._native import progress
from ._queued import queued
from .cdf import argsort, lexsort, quantile, searchsorted, sort, sort_pairs, take, topk, unique

__version__ = _native.text(_native.lib.hiplet_version())

__all__ = [
    "Array",
    "CancelledError",
    "CompileError",
    "ConvergenceError",
    "Device",
    "DeviceError",
    "Error",
    "Kernel",
    "Module",
    "StalledError",
    "UnavailableError",
    "argsort",
    "asarray",
    "cdf",
    "copyto",
    "devices",
    "empty",
    "fs",
    "get_include",
    "graph",
    "lexsort",
    "progress",
    "quantile",
    "queued",
    "random",
    "reference",
    "searchsorted",
    "sort",
    "sort_pairs",
    "stencil",
    "take",
    "topk",
    "unique",
    "zeros",
]


def get_include() -> str:
    """The folder to give a compiler for `<hiplet/...>`. libhiplet.so is in its parent."""
    return str(_Path(__file__).with_name("include"))
