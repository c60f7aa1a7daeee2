"""Moving dense arrays of any size between ranks."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

from .._array import Operand, copy_operand, operand
from .._native import ffi
from ._rows import check_pieces, result_like, rows
from ._world import World

# Before MPI 4, counts and displacements are C ints.
MESSAGE_BYTES = 1 << 30

Transfer = tuple[int, Operand]
"""A rank, and rows that go to it or come from it."""


def _buffer(world: World, array: Operand) -> Operand:
    """Memory that MPI can address: the array's own, or room for a copy on the host."""
    return operand(np.empty(array.shape, array.dtype)) if world._staged and array.device else array


def _stage(source: Operand, target: Operand) -> None:
    if source is not target:
        copy_operand(source, target)


def _await_device(world: World) -> None:
    """MPI knows nothing of streams, so memory that it is handed must have no work queued on it."""
    if world.device.is_gpu and not world._staged:
        world.device.synchronize()


def _messages(array: Operand) -> list[Any]:
    """Buffers over an array's bytes. Making them reads nothing, so they may be a GPU's."""
    start = ffi.cast("char *", array.view.data) + array.view.byte_offset
    return [
        ffi.buffer(start + first, min(array.nbytes - first, MESSAGE_BYTES))
        for first in range(0, array.nbytes, MESSAGE_BYTES)
    ]


class Exchange:
    """Transfers that can be run again and again. Two ranks list those between them in one order."""

    def __init__(
        self, world: World, sends: Sequence[Transfer], receives: Sequence[Transfer]
    ) -> None:
        self._world = world
        own = ([array for rank, array in side if rank == world.rank] for side in (sends, receives))
        self._copies = list(zip(*own, strict=True))
        self._sends, self._receives = (
            [(rank, array, _buffer(world, array)) for rank, array in side if rank != world.rank]
            for side in (sends, receives)
        )

    def run(self) -> None:
        world = self._world
        for source, target in self._copies:
            copy_operand(source, target)
        for _, array, buffer in self._sends:
            _stage(array, buffer)
        _await_device(world)
        world._sync_errors()
        sides = (world._comm.Irecv, self._receives), (world._comm.Isend, self._sends)
        MPI.Request.Waitall(
            [
                post([message, MPI.BYTE], rank)
                for post, side in sides
                for rank, _, buffer in side
                for message in _messages(buffer)
            ]
        )
        for _, array, buffer in self._receives:
            _stage(buffer, array)
            world.bytes_received += array.nbytes


class AllGather:
    """Completes `whole` on every rank, each of which has filled its `own` rows of it."""

    def __init__(self, world: World, whole: Operand, starts: Sequence[int]) -> None:
        self._world, self._whole, self._buffer = world, whole, _buffer(world, whole)
        span = starts[world.rank], starts[world.rank + 1]
        self.own = rows(whole, *span)
        self._own_buffer = self.own if self._buffer is whole else rows(self._buffer, *span)
        self._starts = np.array(starts) * math.prod(whole.shape[1:]) * whole.dtype.itemsize

    def run(self) -> None:
        world = self._world
        if world.size == 1:
            return
        _stage(self.own, self._own_buffer)
        _await_device(world)
        world._sync_errors()
        for number, message in enumerate(_messages(self._buffer)):
            starts = np.clip(self._starts - number * MESSAGE_BYTES, 0, len(message))
            layout = np.diff(starts).tolist(), starts[:-1].tolist()
            world._comm.Allgatherv(MPI.IN_PLACE, [message, layout, MPI.BYTE])
        _stage(self._buffer, self._whole)
        world.bytes_received += self._whole.nbytes - self.own.nbytes


def combine(world: World, values: NDArray[Any], operation: MPI.Op) -> None:
    """Replaces each rank's `values`, which have one dimension, with the reduction of all."""
    world._sync_errors()
    step = MESSAGE_BYTES // values.itemsize
    for first in range(0, len(values), step):
        world._comm.Allreduce(MPI.IN_PLACE, values[first : first + step], operation)
    world.bytes_received += values.nbytes * (world.size > 1)


def by_rank(array: Operand, starts: Sequence[int]) -> Iterable[Transfer]:
    return enumerate(rows(array, *span) for span in pairwise(starts))


def gather(world: World, piece: Any) -> Any:
    """Every rank's piece, end to end along the first axis, on every rank."""
    with world.together():
        world._require_same("gather")
        own, starts = check_pieces(world, operand(piece, world.device), "the piece")
        whole = result_like(world, own, starts[-1])
        all_gather = AllGather(world, operand(whole), starts)
        copy_operand(own, all_gather.own)
        all_gather.run()
    return whole
