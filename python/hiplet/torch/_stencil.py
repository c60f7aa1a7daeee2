"""A stencil's run as an operator."""

import ast
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..stencil import PerBatch, Reduce, Stencil
from ..stencil._arguments import Boundary, by_field, check_names, passed_fields
from ._tensors import device_of, like, on_current_stream, plain

# An operator takes only tensors, numbers and text, so a stencil is passed by its id.
_stencils: weakref.WeakValueDictionary[int, Stencil] = weakref.WeakValueDictionary()


def _written(stencil: Stencil) -> list[str]:
    return [name for name in passed_fields(stencil) if name not in stencil.read_only]


def _run_shapes(key: int, cells: list[Tensor], *_settings: Any) -> list[Tensor]:
    if key not in _stencils:
        raise ValueError("this graph's Stencil no longer exists, or is another process's")
    fields = dict(zip(passed_fields(_stencils[key]), cells, strict=True))
    return [like(fields[name]) for name in _written(_stencils[key])]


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
        PerBatch(plain(one)) if is_per_batch else plain(one)
        for one, is_per_batch in zip(params, per_batch, strict=True)
    ]
    with on_current_stream(cells[0]):
        stencil.run(
            dict(zip(passed_fields(stencil), map(plain, cells), strict=True)),
            steps,
            dict(zip(stencil.params, values, strict=True)),
            ast.literal_eval(boundary),
            {n: one.tolist() for n, one in zip(stencil.fields, halo_values, strict=False)} or 0,
            first_step=first_step,
            seed=seed % 2**64,
            batch=batch,
            out=dict(zip(_written(stencil), results, strict=True)),
            device=device_of(cells[0]),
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
