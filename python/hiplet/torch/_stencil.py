"""`run`, which turns the arguments of `Stencil.run` into an operator's."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..stencil import PerBatch, Probe, Reduce, Source, Stencil
from ..stencil._arguments import Boundary, by_field, by_param, check_names, passed_fields
from ..stencil._points import listed
from ._stencil_operators import stencils, written


def _register_with_torch(stencil: Stencil, *form: Any) -> str:
    """What a compiled graph does once, as it is traced. Returns the operators' `Form` as text."""
    stencils[id(stencil)] = stencil
    return repr(form)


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
    sources: Source | Iterable[Source] = (),
    probes: Probe | Iterable[Probe] = (),
    memory_limit: int | None = None,
    batch: bool = False,
) -> Any:
    """As `Stencil.run`: the cells after `steps` steps, as a new tensor or a dict of them.

    They and each probe's `trace` have gradients with respect to the cells, the parameters and the
    sources' values, if the rules are in Python. `memory_limit` is then that of `Stencil.vjp`.
    """
    given = by_field(stencil, cells, "cells", required=True)
    params = by_param(stencil.params, params)
    check_names(params, stencil.params, "parameter", required=True)
    values = [params[name] for name in stencil.params]
    if any(isinstance(one, Reduce) for one in values):
        raise TypeError("an operator can't fill in a Reduce: for reductions, use Stencil.run")
    if halo_value is not None and not isinstance(halo_value, Mapping):
        halo_value = dict.fromkeys(stencil.fields, halo_value)
    check_names(halo_value or (), stencil.fields, "field", required=False)
    if not 0 <= seed < 2**64:
        raise ValueError(f"seed must be from 0 to 2^64 - 1, not {seed}")
    sources, probes = listed(sources, Source), listed(probes, Probe)

    inputs = [given[name] for name in passed_fields(stencil)]
    inputs += [_as_tensor(one.values if isinstance(one, PerBatch) else one) for one in values]
    inputs += [_as_tensor(one.values) for one in sources]
    points: list[Source | Probe] = [*sources, *probes]
    places = [torch.atleast_2d(_as_tensor(one.cells)) for one in points]
    halos = [_halo_tensor(halo_value.get(name, 0)) for name in stencil.fields] if halo_value else []
    has_gradients = torch.is_grad_enabled()
    if has_gradients and any(one.requires_grad for one in places + halos):
        raise TypeError("halo values and the cells of points have no gradient: detach them")
    wanted = [has_gradients and one.requires_grad for one in inputs]
    form = stencil._register_with_torch(  # type: ignore[attr-defined]
        boundary,
        batch,
        [isinstance(one, PerBatch) for one in values],
        [(one.field, one.interpolate) for one in sources],
        [(one.field, one.interpolate) for one in probes],
        wanted,
    )
    operator = torch.ops.hiplet.record if any(wanted) else torch.ops.hiplet.run
    signed_seed = seed if seed < 2**63 else seed - 2**64
    results = operator(
        id(stencil), form, inputs, places, steps, halos, first_step, signed_seed, memory_limit
    )

    changed = written(stencil)
    for probe, trace in zip(probes, results[len(changed) :], strict=False):
        probe.trace = trace
    after = {**given, **dict(zip(changed, results, strict=False))}
    return after if isinstance(cells, Mapping) else after.popitem()[1]
