"""hiplet's sorts and stencils as PyTorch operators: tensors in and out, on the current stream.

They trace through `torch.compile(fullgraph=True)`, and are `torch.ops.hiplet.*` underneath.
"""

import ast
import contextlib
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from . import cdf
from ._queued import queued
from .stencil import Stencil
from .stencil._arguments import Boundary, by_field, check_names

__all__ = ["argsort", "run", "sort"]


def _on_current_stream(tensor: Tensor) -> contextlib.AbstractContextManager[None]:
    if not tensor.is_cuda:
        return contextlib.nullcontext()
    return queued(torch.cuda.current_stream(tensor.device))


def _device_of(tensor: Tensor) -> str | None:
    """A tensor on a GPU chooses that by itself. One on the host must stay there."""
    return None if tensor.is_cuda else "cpu"


def _plain(tensor: Tensor) -> Tensor:
    return tensor.detach() if tensor.requires_grad else tensor


def _like(tensor: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    return torch.empty_like(tensor, dtype=dtype, memory_format=torch.contiguous_format)


# ---- Sorting ----


def _check_keys(keys: Tensor) -> None:
    if keys.ndim != 1:
        raise ValueError(f"keys must have one dimension, not shape {tuple(keys.shape)}")
    if keys.is_complex():
        raise TypeError(f"keys must be real numbers, not {keys.dtype}")


def _widened(keys: Tensor) -> Tensor:
    """hiplet would take narrow keys through the host."""
    if keys.element_size() >= 4:
        return _plain(keys)
    return _plain(keys).to(torch.float32 if keys.is_floating_point() else torch.int32)


def _argsort_shape(keys: Tensor, descending: bool) -> Tensor:
    _check_keys(keys)
    return _like(keys, torch.int64)


def _argsort(keys: Tensor, descending: bool) -> Tensor:
    order = _argsort_shape(keys, descending)
    with _on_current_stream(keys):
        cdf.argsort(_widened(keys), descending=descending, out=order, device=_device_of(keys))
    return order


def _sort_shape(keys: Tensor, descending: bool) -> Tensor:
    _check_keys(keys)
    return _like(keys)


def _sort(keys: Tensor, descending: bool) -> Tensor:
    if keys.element_size() < 4:  # by their bits, which keeps every NaN as it is
        bits = _plain(keys).view(torch.int16 if keys.element_size() == 2 else torch.int8)
        return bits[_argsort(keys, descending)].view(keys.dtype)
    ordered = _sort_shape(keys, descending)
    with _on_current_stream(keys):
        cdf.sort(_plain(keys), descending=descending, out=ordered, device=_device_of(keys))
    return ordered


def _save_keys(ctx: Any, inputs: tuple[Tensor, bool], output: Tensor) -> None:
    ctx.save_for_backward(inputs[0])
    ctx.descending = inputs[1]


def _sort_backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
    order = argsort(ctx.saved_tensors[0], descending=ctx.descending)
    return torch.zeros_like(gradient).scatter(0, order, gradient), None


# A sort waits for the device, so torch.compile must leave it out of CUDA graphs.
_WAITS = {"mutates_args": (), "tags": (torch.Tag.cudagraph_unsafe,)}
torch.library.custom_op("hiplet::argsort", _argsort, **_WAITS).register_fake(_argsort_shape)
torch.library.custom_op("hiplet::sort", _sort, **_WAITS).register_fake(_sort_shape)
torch.library.register_autograd("hiplet::sort", _sort_backward, setup_context=_save_keys)


def sort(keys: Tensor, *, descending: bool = False) -> Tensor:
    """As `hiplet.sort`: the keys in order, with NaN last. It has a gradient."""
    return torch.ops.hiplet.sort(keys, descending)


def argsort(keys: Tensor, *, descending: bool = False) -> Tensor:
    """As `hiplet.argsort`: the int64 indices of the stable sort."""
    return torch.ops.hiplet.argsort(keys, descending)


# ---- Stencils ----

# An operator takes only tensors, numbers and text, so a stencil is passed by its id.
_stencils: weakref.WeakValueDictionary[int, Stencil] = weakref.WeakValueDictionary()


def _written(stencil: Stencil) -> list[str]:
    return [name for name in stencil.fields if name not in stencil.read_only]


def _run_shapes(key: int, cells: list[Tensor], *_settings: Any) -> list[Tensor]:
    if key not in _stencils:
        raise ValueError("this graph's Stencil no longer exists, or is another process's")
    fields = dict(zip(_stencils[key].fields, cells, strict=True))
    return [_like(fields[name]) for name in _written(_stencils[key])]


def _run(
    key: int,
    cells: list[Tensor],
    steps: int,
    params: list[Tensor],
    boundary: str,
    halo_values: list[Tensor],
    first_step: int,
    seed: int,
) -> list[Tensor]:
    """The lists are in the stencil's order. With no halo values, all are zero."""
    results, stencil = _run_shapes(key, cells), _stencils[key]
    with _on_current_stream(cells[0]):
        stencil.run(
            dict(zip(stencil.fields, map(_plain, cells), strict=True)),
            steps,
            dict(zip(stencil.params, map(_plain, params), strict=True)),
            ast.literal_eval(boundary),
            {n: one.tolist() for n, one in zip(stencil.fields, halo_values, strict=False)} or 0,
            first_step=first_step,
            seed=seed % 2**64,
            out=dict(zip(_written(stencil), results, strict=True)),
            device=_device_of(cells[0]),
        )
    return results


torch.library.custom_op("hiplet::run", _run, mutates_args=()).register_fake(_run_shapes)


def _register_with_torch(stencil: Stencil, boundary: Boundary) -> str:
    """What a compiled graph does once, as it is traced. Returns the boundary as text."""
    _stencils[id(stencil)] = stencil
    return repr(boundary)


# The tracer of PyTorch 2.11 hands such a function an object only as a method's `self`.
Stencil._register_with_torch = torch.compiler.assume_constant_result(_register_with_torch)  # type: ignore[attr-defined]


def _as_tensor(value: Any) -> Tensor:
    """A number then stays an input of a compiled graph, and keeps all its digits."""
    if isinstance(value, Tensor):
        return value
    if isinstance(value, float | int):
        return torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
    return torch.as_tensor(np.asarray(value))


def run(
    stencil: Stencil,
    cells: Tensor | Mapping[str, Tensor],
    steps: int = 1,
    params: Mapping[str, Any] | None = None,
    boundary: Boundary = "constant",
    halo_value: Any = None,
    *,
    first_step: int = 0,
    seed: int = 0,
) -> Any:
    """As `Stencil.run`: the cells after `steps` steps, as a new tensor or a dict of them."""
    given, params = by_field(stencil, cells, "cells", required=True), params or {}
    check_names(params, stencil.params, "parameter", required=True)
    if halo_value is not None and not isinstance(halo_value, Mapping):
        halo_value = dict.fromkeys(stencil.fields, halo_value)
    check_names(halo_value or (), stencil.fields, "field", required=False)
    if not 0 <= seed < 2**64:
        raise ValueError(f"seed must be from 0 to 2^64 - 1, not {seed}")
    results = torch.ops.hiplet.run(
        id(stencil),
        [given[name] for name in stencil.fields],
        steps,
        [_as_tensor(params[name]) for name in stencil.params],
        stencil._register_with_torch(boundary),  # type: ignore[attr-defined]
        [_as_tensor(halo_value.get(name, 0)) for name in stencil.fields] if halo_value else [],
        first_step,
        seed if seed < 2**63 else seed - 2**64,
    )
    after = {**given, **dict(zip(_written(stencil), results, strict=True))}
    return after if isinstance(cells, Mapping) else after.popitem()[1]
