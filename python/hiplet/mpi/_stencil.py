"""Stencils on slabs of the first axis, with halos deep enough for a batch of steps."""

import bisect
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from .._array import Operand, Output, copy_operand, empty, operand
from .._native import integer, lib
from ..stencil import Grid, Probe, Source, Stencil
from ..stencil._arguments import Boundary, boundary_modes, by_field, field_of
from ..stencil._points import cells_of, listed
from ..stencil._stencil import describe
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


def _join_trace(world: World, probe: Probe, starts: list[int]) -> Any:
    """Takes each column of the trace from the rank that owns its cell."""
    planes, trace = cells_of(probe)[:, 0], np.empty_like(probe.trace)
    owners = np.searchsorted(starts, planes, side="right") - 1
    trace.T[np.argsort(owners, kind="stable")] = gather(world, probe.trace.T[owners == world.rank])
    return trace


def _check_slabs(
    world: World, stencil: Stencil, given: Mapping[str, Any]
) -> tuple[dict[str, Operand], list[int]]:
    slabs: dict[str, Operand] = {}
    for name in stencil.fields:
        slabs[name], starts = check_pieces(world, operand(given[name], world.device), name)
        first = next(iter(slabs))
        if slabs[name].shape != slabs[first].shape:
            raise ValueError(
                f"{name} has shape {slabs[name].shape}, but {first} has {slabs[first].shape}"
            )
    return slabs, starts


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
    seed: int = 0,
    sources: Source | Iterable[Source] = (),
    probes: Probe | Iterable[Probe] = (),
    out: Any = None,
    exchange_every: int | None = None,
    most_fused: int | None = None,
) -> Any:
    """This rank's slab of what `stencil.run` gives for the whole grid, bit for bit.

    `cells` and `out` are this rank's planes of the first axis, however many. All else is the same
    on every rank: sources and probes name cells of the whole grid, and each rank gets every trace.
    Halos are exchanged once in `exchange_every` steps, and are as deep as those reach.
    """
    with world.together():
        if not isinstance(stencil, Stencil):
            raise TypeError(f"stencil must be a Stencil, not {type(stencil).__name__}")
        steps, sources, probes = integer(steps, "steps"), listed(sources), listed(probes)
        every = None if exchange_every is None else integer(exchange_every, "exchange_every", 1)
        settings = {
            "boundary": boundary,
            "halo_value": halo_value,
            "first_step": first_step,
            "seed": seed,
        }
        world._require_same(
            "run_stencil",
            stencil=[stencil.rules, stencil.helpers, stencil.radius, stencil.fma],
            variables=[*stencil.fields.items(), *stencil.params.items()],
            read_only=sorted(stencil.read_only),
            steps=steps,
            params=params or {},
            sources=[vars(source) for source in sources],
            probes=[(probe.cells, probe.field) for probe in probes],
            exchange_every=every,
            **settings,
        )
        given = by_field(stencil, cells, "cells", required=True)
        wanted = {} if out is None else by_field(stencil, out, "out", required=False)
        own, starts = _check_slabs(world, stencil, given)
        outputs = {}
        for name, slab in own.items():
            if name in wanted or name not in stencil.read_only:
                grid = name not in wanted and isinstance(given[name], Grid)
                outputs[name] = Output(
                    given[name].make_similar() if grid else wanted.get(name), world.device
                )
                outputs[name].view(slab.shape, slab.dtype, world.device, *own.values())

        planes, *plane_shape = next(iter(own.values())).shape
        faces = boundary_modes(boundary, 1 + len(plane_shape))
        info = describe(stencil, world.device, boundary, 1 + len(plane_shape))
        batch = max(min(every or _steps_in_a_batch(world, info, starts, steps), steps), 1)
        wraps = [face == lib.HIPLET_WRAP for face in faces[0]]
        slabs = _Slabs(starts, wraps, batch * info.below[0], batch * info.above[0])
        box = slabs.box(world.rank)
        state = {
            name: empty((len(box), *plane_shape), slab.dtype, device=world.device)
            for name, slab in own.items()
        }
        boxes, skipped = [operand(one) for one in state.values()], starts[world.rank] - box.start
        inside = {
            name: rows(operand(one), skipped, skipped + planes) for name, one in state.items()
        }
        for name, slab in own.items():
            copy_operand(slab, inside[name])

        recording = [
            Probe(
                one.cells,
                one.field,
                np.empty((0, len(cells_of(one))), stencil.fields[field_of(stencil, one)]),
            )
            for one in probes
        ]
        batches = stencil.frames(
            state,
            steps,
            batch,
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
        refresh = slabs.exchange(world, [b for f, b in enumerate(boxes) if info.assigned >> f & 1])
        for done in range(0, steps, batch):
            (refresh if done else slabs.exchange(world, boxes)).run()
            next(batches)
        traces = [_join_trace(world, probe, starts) for probe in recording]

        world._sync_errors()  # `out` may be the input, which a failure must leave as it was
        for name, output in outputs.items():
            assert output.given
            copy_operand(inside[name], output.given)
        results = {name: outputs[name].result() if name in outputs else given[name] for name in own}
    for probe, trace in zip(probes, traces, strict=True):
        probe.trace = trace
    return results if isinstance(cells, Mapping) else results.popitem()[1]
