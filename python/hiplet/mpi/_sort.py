"""Sorting: one CDF from a global sample, one all-to-all, and a local sort."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import cdf
from .._array import Array, Operand, empty, operand
from .._native import check, ffi, lib
from ..cdf.for_mpi import as_keys, as_numbers, sort_options
from ._rows import check_pieces, rows, scratch, starts_of
from ._transport import Exchange, by_rank, gather
from ._world import World

# With this many keys of the sample for each rank, its load has a standard deviation of 2.2%.
SAMPLES_PER_RANK = 2048
MOST_LOAD = 1.2


def partition(
    world: World,
    keys: Operand,
    values: Operand,
    splitters: Any,
    ties: Any,
    settings: Any = ffi.NULL,
) -> tuple[Operand, list[int]]:
    """The rows of `values` grouped by their keys' buckets, and how many each bucket has."""
    grouped, counts = (
        scratch(world, values.shape, values.dtype),
        ffi.new("int64_t[]", len(ties) + 1),
    )
    given = as_numbers(keys), values, as_numbers(operand(splitters)), operand(ties)
    views = (one.view for one in given)
    check(lib.hiplet_partition(world.device._context, *views, settings, grouped.view, counts))
    return grouped, list(counts)


def _quantiles(
    world: World, keys: Operand, start: int, stride: int, descending: bool
) -> tuple[Any, Any]:
    """The keys that divide every `stride`th key evenly, and their indices from this rank's first.

    Equal keys are ordered by index, so the sample's CDF has no jump that a rank can't share.
    """
    sample = gather(world, rows(keys, -start % stride, None, stride).numpy())
    order = cdf.argsort(sample, descending=descending, device=world.device)
    picks = order[np.arange(1, world.size) * len(sample) // world.size] if len(sample) else order
    return sample[picks], picks * stride - start


def redistribute(world: World, columns: Sequence[Operand], descending: bool = False) -> list[Array]:
    """Sends each row to the rank that will sort it. The first column has the keys.

    Rows with equal keys arrive in their order. A sample that would overload a rank, as one in step
    with a pattern in the keys can, is replaced by a larger one before anything is sent.
    """
    keys, starts = check_pieces(world, columns[0], "keys")
    carried = [check_pieces(world, column, "values")[0] for column in columns[1:]]
    settings, mean = sort_options(keys, descending), starts[-1] / world.size
    stride = int(mean // SAMPLES_PER_RANK) | 1
    while True:
        splitters = _quantiles(world, keys, starts[world.rank], stride, descending)
        grouped, counts = partition(world, keys, keys, *splitters, settings)
        table = np.zeros((world.size, world.size), np.int64)
        table[:, : len(counts)] = world._allgather(counts)
        if stride == 1 or table.sum(axis=0).max() <= MOST_LOAD * mean:
            break
        stride = stride // 2 | 1

    send_starts, receive_starts = (
        starts_of(table[world.rank].tolist()),
        starts_of(table[:, world.rank].tolist()),
    )
    outgoing = [grouped, *(partition(world, keys, one, *splitters, settings)[0] for one in carried)]
    incoming = [
        empty((receive_starts[-1], *one.shape[1:]), one.dtype, device=world.device)
        for one in outgoing
    ]
    Exchange(
        world,
        [send for one in outgoing for send in by_rank(one, send_starts)],
        [receive for one in incoming for receive in by_rank(operand(one), receive_starts)],
    ).run()
    return incoming


def _place(given: Operand, arrived: Array) -> Any:
    """Where a sorted column goes: over what arrived, unless the user's was NumPy's."""
    return arrived if given.device else np.empty(arrived.shape, arrived.dtype)


def sort(world: World, keys: Any, *, descending: bool = False) -> Any:
    """This rank's piece of all the keys in order, as `hiplet.sort` has it.

    No piece is longer than 1.2 times the mean, or than the mean rounded up if that is more.
    """
    with world.together():
        world._require_same("sort", descending=bool(descending))
        given = as_keys(keys, world.device)
        (arrived,) = redistribute(world, [given], descending)
        return cdf.sort(
            arrived, descending=descending, out=_place(given, arrived), device=world.device
        )


def sort_pairs(
    world: World, keys: Any, values: Any, *, descending: bool = False
) -> tuple[Any, Any]:
    """As `sort`, with the rows of `values`. Equal keys keep their order, across the ranks too."""
    with world.together():
        world._require_same("sort_pairs", descending=bool(descending))
        given = as_keys(keys, world.device), as_keys(values, world.device, "values")
        own_keys, own_values = redistribute(world, given, descending)
        like = given[0] if given[0].device else given[1]
        out = _place(like, own_keys), _place(like, own_values)
        return cdf.sort_pairs(
            own_keys, own_values, descending=descending, out=out, device=world.device
        )
