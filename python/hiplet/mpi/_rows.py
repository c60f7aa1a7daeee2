"""Runs of an array's rows, wherever it is."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._array import Operand, empty, operand
from .._native import ffi
from .._view import Shape
from ._world import World


def rows(array: Operand, first: int, last: int | None = None, step: int = 1) -> Operand:
    """`array[first:last:step]`, in the same memory."""
    if array.device is None:
        return operand(array.numpy()[first:last:step])
    chosen = range(array.shape[0])[first:last:step]
    view = ffi.new("hiplet_view *", array.view[0])
    view.data = (
        ffi.cast("char *", view.data) + chosen.start * view.strides[0] * array.dtype.itemsize
    )
    view.shape[0], view.strides[0] = len(chosen), view.strides[0] * step
    return Operand(view, (len(chosen), *array.shape[1:]), array.dtype, array.device, array)


def scratch(world: World, shape: Shape | int, dtype: DTypeLike) -> Operand:
    return operand(empty(shape, dtype, device=world.device))


def result_like(world: World, given: Operand, length: int) -> Any:
    """Room for `length` rows: NumPy's if `given` is, and else on this rank's device."""
    shape = (length, *given.shape[1:])
    if given.device is None:
        return np.empty(shape, given.dtype)
    return empty(shape, given.dtype, device=world.device)


def starts_of(lengths: Sequence[int]) -> list[int]:
    return [0, *accumulate(lengths)]


def check_pieces(world: World, piece: Operand, name: str) -> tuple[Operand, list[int]]:
    """Checks that the ranks' pieces join up. Returns ours, and where each starts and the last ends.

    A piece with no rows takes on the others' dtype and shape, so that `[]` can stand for it.
    """
    if not piece.shape:
        raise ValueError(f"{name} must have at least one dimension")
    pieces = world._allgather((piece.shape, piece.dtype))
    model = next((rank for rank, (shape, _) in enumerate(pieces) if shape[0]), 0)
    shape, dtype = pieces[model]
    if not piece.shape[0]:
        nothing = (0, *shape[1:]), dtype
        piece = scratch(world, *nothing) if piece.device else operand(np.empty(*nothing))
    if piece.dtype != dtype:
        raise TypeError(f"{name} is {piece.dtype} here, but {dtype} on rank {model}")
    if piece.shape[1:] != shape[1:]:
        raise ValueError(
            f"{name} has shape {piece.shape} here, which can't join {shape} on rank {model}"
        )
    return piece, starts_of([shape[0] for shape, _ in pieces])
