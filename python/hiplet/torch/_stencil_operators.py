"""A stencil's run as operators: one that only runs, one that records too, and one that pulls."""

import ast
import itertools
import weakref
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._array import Array
from ..stencil import PerBatch, Probe, Pull, Source, Stencil
from ..stencil._arguments import field_named, passed_fields
from ._tensors import device_of, like, on_current_stream, plain

# An operator takes only tensors, numbers and text. So a stencil is passed by its id, and a recorded
# run by a tensor that holds its number. It lives for as long as that tensor's memory does.
stencils: weakref.WeakValueDictionary[int, Stencil] = weakref.WeakValueDictionary()
_pulls: dict[int, tuple[Stencil, Pull]] = {}
_numbers = itertools.count()


class Form(NamedTuple):
    """What is constant in a compiled graph. An operator gets it as the text of a tuple."""

    boundary: Any
    batch: bool
    per_batch: list[bool]
    """For each parameter."""
    sources: list[tuple[str | None, str | None]]
    """The field and the interpolation of each, as for the probes."""
    probes: list[tuple[str | None, str | None]]
    wanted: list[bool]
    """For each input."""


def written(stencil: Stencil) -> list[str]:
    return [name for name in passed_fields(stencil) if name not in stencil.read_only]


def _stencil(key: int) -> Stencil:
    if key not in stencils:
        raise ValueError("this graph's Stencil no longer exists, or is another process's")
    return stencils[key]


def _fill(tensor: Tensor, array: Any) -> None:
    tensor.copy_(torch.from_dlpack(array if isinstance(array, Array) else np.asarray(array)))


def _run_shapes(
    key: int, form: str, inputs: list[Tensor], places: list[Tensor], steps: int, *_rest: Any
) -> list[Tensor]:
    stencil, about = _stencil(key), Form(*ast.literal_eval(form))
    cells = dict(zip(passed_fields(stencil), inputs, strict=False))
    results = [like(cells[name]) for name in written(stencil)]
    for (field, _), points in zip(about.probes, places[len(about.sources) :], strict=True):
        dtype = getattr(torch, stencil.fields[field_named(stencil, field)].base.name)
        results.append(inputs[0].new_empty((steps, len(points)), dtype=dtype))
    return results


def _perform(
    key: int,
    form: str,
    inputs: list[Tensor],
    places: list[Tensor],
    steps: int,
    halo_values: list[Tensor],
    first_step: int,
    seed: int,
    memory_limit: int | None,
) -> tuple[list[Tensor], Pull | None]:
    stencil, about = _stencil(key), Form(*ast.literal_eval(form))
    results = _run_shapes(key, form, inputs, places, steps)
    given, points = map(plain, inputs), iter(places)
    cells = {name: next(given) for name in passed_fields(stencil)}
    params = {
        name: PerBatch(next(given)) if is_per_batch else next(given)
        for name, is_per_batch in zip(stencil.params, about.per_batch, strict=True)
    }
    sources = [Source(next(points), next(given), *one) for one in about.sources]
    probes = [Probe(next(points), field, None, how) for field, how in about.probes]
    halos = {name: one.tolist() for name, one in zip(stencil.fields, halo_values, strict=False)}
    arguments = cells, steps, params, about.boundary, halos or 0
    settings: dict[str, Any] = {
        "first_step": first_step,
        "seed": seed % 2**64,
        "sources": sources,
        "probes": probes,
        "out": dict(zip(written(stencil), results, strict=False)),
        "memory_limit": memory_limit,
        "device": device_of(inputs[0]),
        "batch": about.batch,
    }
    pull = None
    with on_current_stream(inputs[0]):
        if any(about.wanted):
            variables: list[str | Source] = [*cells, *params, *sources]
            wrt = itertools.compress(variables, about.wanted)
            pull = stencil.vjp(*arguments, wrt=wrt, **settings)[1]
        else:
            stencil.run(*arguments, **settings)
        for trace, probe in zip(results[len(settings["out"]) :], probes, strict=True):
            _fill(trace, probe.trace)
    return results, pull


def _run(*arguments: Any) -> list[Tensor]:
    return _perform(*arguments)[0]


def _record_shapes(*arguments: Any) -> list[Tensor]:
    return [*_run_shapes(*arguments), torch.empty((), dtype=torch.int64, device="cpu")]


def _record(key: int, *arguments: Any) -> list[Tensor]:
    results, pull = _perform(key, *arguments)
    assert pull
    _pulls[number := next(_numbers)] = _stencil(key), pull
    handle = torch.tensor(number, device="cpu")
    weakref.finalize(handle.untyped_storage(), _pulls.pop, number)
    return [*results, handle]


def _pull_shapes(_handle: Tensor, _seeds: Any, models: list[Tensor]) -> list[Tensor]:
    return [like(one) for one in models]


def _pull(handle: Tensor, seeds: list[Tensor | None], models: list[Tensor]) -> list[Tensor]:
    """`seeds` are the results' gradients, and each of `models` is like a wanted input."""
    if int(handle) not in _pulls:
        raise RuntimeError(
            "a recorded run was dropped before its backward pass: "
            "a saved-tensor hook must keep CPU tensors as they are"
        )
    (stencil, pull), results = _pulls[int(handle)], _pull_shapes(handle, seeds, models)
    given = [None if one is None else plain(one) for one in seeds]
    cells = dict(zip(written(stencil), given, strict=False))
    with on_current_stream(next((one for one in seeds if one is not None), handle)):
        gradient = pull(cells, given[len(cells) :])
        sources = [one for one in gradient.sources if one is not None]
        found = [*gradient.cells.values(), *gradient.params.values(), *sources]
        for result, array in zip(results, found, strict=True):
            _fill(result, array)
    return results


def _save_handle(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    """The inputs themselves are not saved, and so may change before the backward pass."""
    _, form, tensors, places, _, halo_values, *_ = inputs
    ctx.wanted = Form(*ast.literal_eval(form)).wanted
    wanted = itertools.compress(tensors, ctx.wanted)
    ctx.models = [(one.shape, one.dtype, one.device) for one in wanted]
    ctx.rest = [None] * len(places), None, [None] * len(halo_values), None, None, None
    ctx.save_for_backward(output[-1])
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, seeds: list[Tensor | None]) -> tuple[Any, ...]:
    models = [torch.empty((), dtype=t, device=on).expand(shape) for shape, t, on in ctx.models]
    found = iter(torch.ops.hiplet.pull(ctx.saved_tensors[0], seeds[:-1], models))
    return None, None, [next(found) if is_wanted else None for is_wanted in ctx.wanted], *ctx.rest


# `inputs` are the cells, the parameters and the sources' values, in the stencil's order. `places`
# are the sources' cells and the probes'. With no halo values, all are zero. The results are the
# fields that changed, the traces, and if the run is recorded, its handle.
_RUN = (
    "(SymInt key, str form, Tensor[] inputs, Tensor[] places, SymInt steps, Tensor[] halo_values, "
    "SymInt first_step, SymInt seed, SymInt? memory_limit) -> Tensor[]"
)
_PULL = "(Tensor handle, Tensor?[] seeds, Tensor[] models) -> Tensor[]"

for _name, _kernel, _shapes, _schema in [
    ("hiplet::run", _run, _run_shapes, _RUN),
    ("hiplet::record", _record, _record_shapes, _RUN),
    ("hiplet::pull", _pull, _pull_shapes, _PULL),
]:
    torch.library.custom_op(_name, _kernel, mutates_args=(), schema=_schema).register_fake(_shapes)
torch.library.register_autograd("hiplet::record", _backward, setup_context=_save_handle)
