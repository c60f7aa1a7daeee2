"""Sorts and top-k as operators."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._device import named
from .._native import check, ffi, lib, options
from ._tensors import like, on_current_stream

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
    with on_current_stream(keys):
        check(function(device._context, _view(keys), *settings, *map(_view, outputs)))


def _sort_shape(keys: Tensor, dim: int, descending: bool) -> Tensor:
    _check_keys(keys, dim)
    return like(keys)


def _sort(keys: Tensor, dim: int, descending: bool) -> Tensor:
    values = _sort_shape(keys, dim, descending)
    _call(lib.hiplet_sort_along, keys, (dim, _DIRECTIONS[descending]), values, None)
    return values


def _argsort_shape(keys: Tensor, dim: int, descending: bool) -> Tensor:
    _check_keys(keys, dim)
    return like(keys, torch.int64)


def _argsort(keys: Tensor, dim: int, descending: bool) -> Tensor:
    indices = _argsort_shape(keys, dim, descending)
    _call(lib.hiplet_sort_along, keys, (dim, _DIRECTIONS[descending]), None, indices)
    return indices


def _sort_with_indices_shapes(keys: Tensor, dim: int, descending: bool) -> tuple[Tensor, Tensor]:
    return _sort_shape(keys, dim, descending), like(keys, torch.int64)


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
