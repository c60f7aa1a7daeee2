"""hiplet's sorts and stencils as PyTorch operators: tensors in and out, on the current stream.

They trace through `torch.compile(fullgraph=True)`, and are `torch.ops.hiplet.*` underneath.
"""

import ast
import contextlib
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ._device import named
from ._native import check, ffi, lib, options
from ._queued import queued
from .stencil import PerBatch, Reduce, Stencil
from .stencil._arguments import Boundary, by_field, check_names, passed_fields

__all__ = ["argsort", "run", "sort", "topk"]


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


_KEY_TYPES = {
    getattr(torch, f"{name}{bits}"): (code, bits, 1)
    for name, code, widths in [
        ("int", lib.HIPLET_INT, (8, 16, 32, 64)),
        ("uint", lib.HIPLET_UINT, (8, 16, 32, 64)),
        ("float", lib.HIPLET_FLOAT, (16, 32, 64)),
        ("bfloat", lib.HIPLET_BFLOAT, (16,)),
    ]
    for bits in widths
} | {torch.bool: (lib.HIPLET_BOOL, 8, 1)}
_PLATFORM, _GPU = ("rocm", lib.HIPLET_ROCM) if torch.version.hip else ("cuda", lib.HIPLET_CUDA)
_DIRECTIONS = options("sort"), options("sort", descending=1)


def _check_keys(keys: Tensor, dim: int) -> None:
    if keys.dtype not in _KEY_TYPES:
        raise TypeError(f"keys must be real numbers of 8 to 64 bits, not {keys.dtype}")
    if not 1 <= keys.ndim <= lib.HIPLET_MAX_DIMS:
        raise ValueError(f"keys must have 1 to {lib.HIPLET_MAX_DIMS} dimensions, not {keys.ndim}")
    if not -keys.ndim <= dim < keys.ndim:
        raise IndexError(f"dim {dim} is out of range for keys of {keys.ndim} dimensions")


def _view(tensor: Tensor | None) -> Any:
    """On the current stream a tensor needs no handshake, so this skips DLPack's."""
    if tensor is None:
        return ffi.NULL
    place = (_GPU, tensor.get_device()) if tensor.is_cuda else (lib.HIPLET_HOST, 0)
    layout = tensor.ndim, _KEY_TYPES[tensor.dtype], tensor.shape, tensor.stride()
    return ffi.new("hiplet_view *", (ffi.cast("void *", tensor.data_ptr()), place, *layout))


def _call(function: Any, keys: Tensor, settings: tuple[Any, ...], *outputs: Tensor | None) -> None:
    device = named(f"{_PLATFORM}:{keys.get_device()}" if keys.is_cuda else "cpu")
    with _on_current_stream(keys):
        check(function(device._context, _view(keys), *settings, *map(_view, outputs)))


def _sort_shape(keys: Tensor, dim: int, descending: bool) -> Tensor:
    _check_keys(keys, dim)
    return _like(keys)


def _sort(keys: Tensor, dim: int, descending: bool) -> Tensor:
    values = _sort_shape(keys, dim, descending)
    _call(lib.hiplet_sort_along, keys, (dim, _DIRECTIONS[descending]), values, None)
    return values


def _argsort_shape(keys: Tensor, dim: int, descending: bool) -> Tensor:
    _check_keys(keys, dim)
    return _like(keys, torch.int64)


def _argsort(keys: Tensor, dim: int, descending: bool) -> Tensor:
    indices = _argsort_shape(keys, dim, descending)
    _call(lib.hiplet_sort_along, keys, (dim, _DIRECTIONS[descending]), None, indices)
    return indices


def _sort_with_indices_shapes(keys: Tensor, dim: int, descending: bool) -> tuple[Tensor, Tensor]:
    return _sort_shape(keys, dim, descending), _like(keys, torch.int64)


def _sort_with_indices(keys: Tensor, dim: int, descending: bool) -> tuple[Tensor, Tensor]:
    results = _sort_with_indices_shapes(keys, dim, descending)
    _call(lib.hiplet_sort_along, keys, (dim, _DIRECTIONS[descending]), *results)
    return results


def _topk_shapes(keys: Tensor, dim: int, k: int, largest: bool) -> tuple[Tensor, Tensor]:
    _check_keys(keys, dim)
    shape = list(keys.shape)
    if not 0 <= k <= shape[dim]:
        raise ValueError(f"k must be from 0 to {shape[dim]}, not {k}")
    shape[dim] = k
    return keys.new_empty(shape), keys.new_empty(shape, dtype=torch.int64)


def _topk(keys: Tensor, dim: int, k: int, largest: bool) -> tuple[Tensor, Tensor]:
    results = _topk_shapes(keys, dim, k, largest)
    _call(lib.hiplet_topk, keys, (dim, k, _DIRECTIONS[largest]), *results)
    return results


def _save_indices(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(output[1])
    ctx.shape, ctx.dim, ctx.settings = inputs[0].shape, inputs[1], len(inputs) - 1


def _scatter_back(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    of_keys = gradient.new_zeros(ctx.shape).scatter(ctx.dim, ctx.saved_tensors[0], gradient)
    return of_keys, *[None] * ctx.settings


def _save_keys(ctx: Any, inputs: tuple[Tensor, int, bool], output: Tensor) -> None:
    ctx.save_for_backward(inputs[0])
    _, ctx.dim, ctx.descending = inputs


def _sort_backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
    order = argsort(ctx.saved_tensors[0], ctx.dim, ctx.descending)
    return torch.zeros_like(gradient).scatter(ctx.dim, order, gradient), None, None


def _define(
    kernel: Callable[..., Any], shapes: Callable[..., Any], backward: Any = None, save: Any = None
) -> None:
    """Not by `custom_op`, whose checks on each call take as long as a small sort."""
    name = f"hiplet::{kernel.__name__[1:]}"
    schema = torch.library.infer_schema(kernel, mutates_args=())
    torch.library.define(name, schema, tags=[torch.Tag.pt2_compliant_tag])
    torch.library.impl(name, ("cpu", "cuda"), kernel)
    torch.library.register_fake(name, shapes)
    if backward:
        torch.library.register_autograd(name, backward, setup_context=save)


_define(_argsort, _argsort_shape)
_define(_sort, _sort_shape, _sort_backward, _save_keys)
_define(_sort_with_indices, _sort_with_indices_shapes, _scatter_back, _save_indices)
_define(_topk, _topk_shapes, _scatter_back, _save_indices)


def sort(
    keys: Tensor, dim: int = -1, descending: bool = False, *, return_indices: bool = False
) -> Any:
    """As `hiplet.sort`: the keys in order along `dim`, with NaN last. They have a gradient.

    With `return_indices` it returns the stable sort's too, as `torch.sort` does.
    """
    operator = torch.ops.hiplet.sort_with_indices if return_indices else torch.ops.hiplet.sort
    return operator.default(keys, dim, descending)


def argsort(keys: Tensor, dim: int = -1, descending: bool = False) -> Tensor:
    """As `hiplet.argsort`: the int64 indices of the stable sort."""
    return torch.ops.hiplet.argsort.default(keys, dim, descending)


def topk(keys: Tensor, k: int, dim: int = -1, largest: bool = True) -> tuple[Tensor, Tensor]:
    """As `hiplet.topk`: the first `k` values of the stable sort, with a gradient, and indices."""
    values, indices = torch.ops.hiplet.topk.default(keys, dim, k, largest)
    return values, indices


# ---- Stencils ----

# An operator takes only tensors, numbers and text, so a stencil is passed by its id.
_stencils: weakref.WeakValueDictionary[int, Stencil] = weakref.WeakValueDictionary()


def _written(stencil: Stencil) -> list[str]:
    return [name for name in passed_fields(stencil) if name not in stencil.read_only]


def _run_shapes(key: int, cells: list[Tensor], *_settings: Any) -> list[Tensor]:
    if key not in _stencils:
        raise ValueError("this graph's Stencil no longer exists, or is another process's")
    fields = dict(zip(passed_fields(_stencils[key]), cells, strict=True))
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
    batch: bool,
    per_batch: list[bool],
) -> list[Tensor]:
    """The lists are in the stencil's order. With no halo values, all are zero."""
    results, stencil = _run_shapes(key, cells), _stencils[key]
    values = [
        PerBatch(_plain(one)) if is_per_batch else _plain(one)
        for one, is_per_batch in zip(params, per_batch, strict=True)
    ]
    with _on_current_stream(cells[0]):
        stencil.run(
            dict(zip(passed_fields(stencil), map(_plain, cells), strict=True)),
            steps,
            dict(zip(stencil.params, values, strict=True)),
            ast.literal_eval(boundary),
            {n: one.tolist() for n, one in zip(stencil.fields, halo_values, strict=False)} or 0,
            first_step=first_step,
            seed=seed % 2**64,
            batch=batch,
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


def _halo_tensor(value: Any) -> Tensor:
    """Values by face get a pair for each axis, which makes them rectangular."""
    if not isinstance(value, list | tuple) or not any(isinstance(v, list | tuple) for v in value):
        return _as_tensor(value)
    return _as_tensor([axis if isinstance(axis, list | tuple) else (axis, axis) for axis in value])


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
    batch: bool = False,
) -> Any:
    """As `Stencil.run`: the cells after `steps` steps, as a new tensor or a dict of them."""
    given, params = by_field(stencil, cells, "cells", required=True), params or {}
    check_names(params, stencil.params, "parameter", required=True)
    values = [params[name] for name in stencil.params]
    if any(isinstance(one, Reduce) for one in values):
        raise TypeError("an operator can't fill in a Reduce: for reductions, use Stencil.run")
    if halo_value is not None and not isinstance(halo_value, Mapping):
        halo_value = dict.fromkeys(stencil.fields, halo_value)
    check_names(halo_value or (), stencil.fields, "field", required=False)
    if not 0 <= seed < 2**64:
        raise ValueError(f"seed must be from 0 to 2^64 - 1, not {seed}")
    results = torch.ops.hiplet.run(
        id(stencil),
        [given[name] for name in passed_fields(stencil)],
        steps,
        [_as_tensor(one.values if isinstance(one, PerBatch) else one) for one in values],
        stencil._register_with_torch(boundary),  # type: ignore[attr-defined]
        [_halo_tensor(halo_value.get(name, 0)) for name in stencil.fields] if halo_value else [],
        first_step,
        seed if seed < 2**63 else seed - 2**64,
        batch,
        [isinstance(one, PerBatch) for one in values],
    )
    after = {**given, **dict(zip(_written(stencil), results, strict=True))}
    return after if isinstance(cells, Mapping) else after.popitem()[1]
