"""Stencils on slabs of the first axis, with halos deep enough for a batch of steps."""

import bisect
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from .._array import Operand, Output, copy_operand, empty, operand
from .._indexing import Layout
from .._native import integer, lib
from ..stencil import Grid, PerBatch, Probe, Reduce, Source, Stencil
from ..stencil.for_mpi import (
    Boundary,
    Seed,
    boundary_modes,
    by_field,
    by_param,
    cells_of,
    describe,
    field_named,
    for_each_field,
    listed,
    passed_fields,
    seed_from,
)
from ._rows import check_pieces, rows
from ._transport import Exchange, gather
from ._world import World

# A halo is stepped twice, here and by its owner. By default it is about this share of a slab.
_HALO_SHARE = 1 / 32


@dataclass
class _Slabs:
    """Who owns which planes, and the box of them, halos included, that each rank steps."""

    starts: list[int]
    wraps: list[bool]
    below: int
    above: int

    def box(self, rank: int) -> range:
        first, last, length = self.starts[rank], self.starts[rank + 1], self.starts[-1]
        if last - first in (0, length):
            return range(first, last)
        low, high = first - self.below, last + self.above
        return range(
            low if self.wraps[0] else max(low, 0), high if self.wraps[1] else min(high, length)
        )

    def halo(self, rank: int) -> Iterator[tuple[int, int, int, int]]:
        """Runs of planes: their owner, their place in its box and in `rank`'s, and their number.

        A halo that is deeper than the next slab goes on into others, and perhaps round the grid.
        """
        box = self.box(rank)
        for at, end in (box.start, self.starts[rank]), (self.starts[rank + 1], box.stop):
            while at < end:
                plane = at % self.starts[-1]
                owner = bisect.bisect_right(self.starts, plane) - 1
                count = min(end - at, self.starts[owner + 1] - plane)
                yield owner, plane - self.box(owner).start, at - box.start, count
                at += count

    def exchange(self, world: World, boxes: list[Operand]) -> Exchange:
        sends, receives = [], []
        for rank in range(world.size):
            for owner, there, here, count in self.halo(rank):
                if owner == world.rank:
                    sends += [(rank, rows(box, there, there + count)) for box in boxes]
                if rank == world.rank:
                    receives += [(owner, rows(box, here, here + count)) for box in boxes]
        return Exchange(world, sends, receives)


def _steps_in_a_batch(world: World, info: Any, starts: list[int], steps: int) -> int:
    """An even number of launches, which leaves the cells in the buffer that they began in."""
    reach, thickest = info.below[0] + info.above[0], max(b - a for a, b in pairwise(starts))
    if not reach or thickest == starts[-1]:
        return steps
    unit: int = 2 * max(world._allgather(info.fused_steps))
    return unit * max(int(thickest * _HALO_SHARE / reach / unit), 1)


def _join_trace(world: World, stencil: Stencil, probe: Probe, starts: list[int]) -> Any:
    """Takes each column of the trace from the rank that owns its cell."""
    axis = stencil.fields[field_named(stencil, probe.field)].ndim
    planes, trace = cells_of(probe)[:, axis], np.empty_like(probe.trace)
    owners = np.searchsorted(starts, planes, side="right") - 1
    trace.T[np.argsort(owners, kind="stable")] = gather(world, probe.trace.T[owners == world.rank])
    return trace


def _planes_first(stencil: Stencil, name: str, field: Operand) -> Operand:
    """Swaps a vector's components with the grid's first axis, or back."""
    if not stencil.fields[name].shape or len(field.shape) < 2:
        return field
    shape, strides = field.shape, field.layout.strides
    return field.laid_out(
        Layout((shape[1], shape[0], *shape[2:]), (strides[1], strides[0], *strides[2:]))
    )


def _check_slabs(
    world: World, stencil: Stencil, given: Mapping[str, Any]
) -> tuple[dict[str, Operand], list[int], int]:
    """Our slabs with their planes first, where each rank's start, and the grid's number of axes.

    A read-only field that lacks the first axis has no slabs: every rank has the whole of it.
    """
    slabs: dict[str, Operand] = {}
    first, starts, ndim = "", [0], 0
    for name in sorted(passed_fields(stencil), key=stencil.read_only.__contains__):
        field, vector = operand(given[name], world.device), stencil.fields[name].ndim
        lacks_planes = name in stencil.read_only and field.size and len(field.shape) - vector < ndim
        if name in stencil.read_only and any(world._allgather(bool(lacks_planes))):
            world._require_same("run_stencil", **{f"the broadcast field {name}": given[name]})
            continue
        slabs[name], own_starts = check_pieces(world, _planes_first(stencil, name, field), name)
        if not first:
            first, starts, ndim = name, own_starts, len(slabs[name].shape) - vector
        shape, model = (_grid_shape(stencil, one, slabs[one]) for one in (name, first))
        fits = len(shape) == len(model) and all(
            n == m or (n == 1 and axis > 0 and name in stencil.read_only)
            for axis, (n, m) in enumerate(zip(shape, model, strict=True))
        )
        if not fits:
            raise ValueError(f"{name} has shape {shape}, but {first} has {model}")
    return slabs, starts, ndim


def _grid_shape(stencil: Stencil, name: str, slab: Operand) -> tuple[int, ...]:
    return (slab.shape[0], *slab.shape[1 + stencil.fields[name].ndim :])


def _refuse_unsupported(
    params: Mapping[str, Any], probes: list[Probe], batch: bool, reductions: Any
) -> None:
    if batch or any(isinstance(one, PerBatch) for one in params.values()):
        raise ValueError("run_stencil can't divide a batch: give each rank its own grids to run")
    if reductions or any(isinstance(one, Reduce) for one in params.values()):
        raise ValueError("run_stencil can't do reductions: reduce the slabs between runs")
    if any(one.interpolate for one in probes):
        raise ValueError("run_stencil can't interpolate a probe: probe the cells around it")


def run_stencil(
    world: World,
    stencil: Stencil,
    cells: Any,
    steps: int = 1,
    params: Mapping[str, Any] | None = None,
    boundary: Boundary = "constant",
    halo_value: Any = 0,
    *,
    first_step: int = 0,
    seed: Seed = 0,
    sources: Source | Iterable[Source] = (),
    probes: Probe | Iterable[Probe] = (),
    out: Any = None,
    exchange_every: int | None = None,
    most_fused: int | None = None,
    batch: bool = False,
    reductions: Reduce | Iterable[Reduce] = (),
) -> Any:
    """This rank's slab of what `stencil.run` gives for the whole grid, bit for bit.

    `cells` and `out` are this rank's planes of the first axis, however many. All else is the same
    on every rank: sources and probes name cells of the whole grid, and each rank gets every trace.
    Halos are exchanged once in `exchange_every` steps, and are as deep as those reach. Batches,
    reductions and interpolated probes are refused.
    """
    with world.together():
        if not isinstance(stencil, Stencil):
            raise TypeError(f"stencil must be a Stencil, not {type(stencil).__name__}")
        steps, params = integer(steps, "steps"), by_param(stencil.params, params)
        sources, probes = listed(sources, Source), listed(probes, Probe)
        _refuse_unsupported(params, probes, batch, reductions)
        every = None if exchange_every is None else integer(exchange_every, "exchange_every", 1)
        settings = {
            "boundary": boundary,
            "halo_value": halo_value,
            "first_step": first_step,
            "seed": seed_from(seed),
        }
        world._require_same(
            "run_stencil",
            stencil=[stencil.rules, stencil.helpers, stencil.radius, stencil.fma],
            regions=stencil._regions,
            scratch=sorted(stencil.scratch),
            variables=[*stencil.fields.items(), *stencil.params.items()],
            read_only=sorted(stencil.read_only),
            steps=steps,
            params=params,
            sources=[vars(source) for source in sources],
            probes=[(probe.cells, probe.field) for probe in probes],
            exchange_every=every,
            **settings,
        )
        given = by_field(stencil, cells, "cells", required=True)
        wanted = {} if out is None else by_field(stencil, out, "out", required=False)
        own, starts, ndim = _check_slabs(world, stencil, given)
        outputs = {}
        for name in given:
            if name in wanted and name not in own:
                raise ValueError(f"{name} is broadcast, and so can have no `out`")
            if name in wanted or name not in stencil.read_only:
                grid = name not in wanted and isinstance(given[name], Grid)
                outputs[name] = Output(
                    given[name].make_similar() if grid else wanted.get(name), world.device
                )
                slab = _planes_first(stencil, name, own[name])
                outputs[name].view(slab.shape, slab.dtype, world.device, *own.values())

        planes = starts[world.rank + 1] - starts[world.rank]
        modes = for_each_field(stencil, boundary, "constant")
        faces = [boundary_modes(one, ndim)[0] for one in modes.values()]
        info = describe(stencil, world.device, boundary, ndim)
        depth = max(min(every or _steps_in_a_batch(world, info, starts, steps), steps), 1)
        wraps = [any(face[side] == lib.HIPLET_WRAP for face in faces) for side in range(2)]
        slabs = _Slabs(starts, wraps, depth * info.below[0], depth * info.above[0])
        box = slabs.box(world.rank)
        skipped, state, inside = starts[world.rank] - box.start, dict(given), {}
        boxes: dict[str, list[Operand]] = {}  # for each component
        for name, slab in own.items():
            vector = stencil.fields[name].ndim
            shape = *slab.shape[1 : 1 + vector], len(box), *slab.shape[1 + vector :]
            whole = state[name] = empty(shape, slab.dtype, device=world.device)
            parts = [whole[q] for q in range(shape[0])] if vector else [whole]
            boxes[name] = [operand(part) for part in parts]
            by_plane = _planes_first(stencil, name, operand(whole))
            inside[name] = rows(by_plane, skipped, skipped + planes)
            copy_operand(slab, inside[name])

        recording = [
            Probe(
                one.cells,
                one.field,
                np.empty(
                    (0, len(cells_of(one))), stencil.fields[field_named(stencil, one.field)].base
                ),
            )
            for one in probes
        ]
        batches = stencil.frames(
            state,
            steps,
            depth,
            params,
            sources=sources,
            probes=recording,
            out={name: one for name, one in state.items() if name not in stencil.read_only},
            most_fused=most_fused,
            device=world.device,
            _slab=(box.start, starts[-1]),
            **settings,
        )
        # A field that no rule assigns needs its halo only once.
        assigned = [name for f, name in enumerate(stencil.fields) if info.all_assigned >> f & 1]
        refresh = slabs.exchange(world, [b for name in assigned for b in boxes.get(name, ())])
        everything = [b for parts in boxes.values() for b in parts]
        for done in range(0, steps, depth):
            (refresh if done else slabs.exchange(world, everything)).run()
            next(batches)
        traces = [_join_trace(world, stencil, probe, starts) for probe in recording]

        world._sync_errors()  # `out` may be the input, which a failure must leave as it was
        for name, output in outputs.items():
            assert output.given
            copy_operand(inside[name], _planes_first(stencil, name, output.given))
        results = {
            name: outputs[name].result() if name in outputs else given[name]
            for name in passed_fields(stencil)
        }
    for probe, trace in zip(probes, traces, strict=True):
        probe.trace = trace
    return results if isinstance(cells, Mapping) else results.popitem()[1]
