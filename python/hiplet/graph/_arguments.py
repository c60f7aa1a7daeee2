"""Users' arguments as the C library takes them, for a graph on one device or on many."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from .._array import Operand, is_on_device, operand, typed_operand
from .._convert import to_numpy
from .._device import Device, DeviceLike
from .._native import ffi, integer, options
from .._view import exactly

MOST_VERTICES = 2**31 - 1
ROUNDS_LOGGED = 4096

CHOICES = {"repeats": ("add", "first"), "self_loops": ("keep", "drop")}  # defaults first
_uncleared = ffi.new_allocator(should_clear_after_alloc=False)


def check_choices(**choices: str) -> None:
    for name, choice in choices.items():
        if choice not in CHOICES[name]:
            allowed = " or ".join(map(repr, CHOICES[name]))
            raise ValueError(f"{name} must be {allowed}, not {choice!r}")


def check_options(given: Iterable[str], weights: str) -> None:
    """Of a `Graph`, for a caller whose own parameter for the weights is named `weights`."""
    known = ("directed", *CHOICES, "device")
    for name in given:
        if name not in known:
            hint = f"write {weights}=" if "weight" in name else f"a graph takes {', '.join(known)}"
            raise TypeError(f"unexpected keyword argument {name!r}: {hint}")


def edge_column(values: Any, dtype: type, name: str, device: DeviceLike) -> Operand:
    """The C library takes 32 and 64 bits of the right kind as they are."""
    if is_on_device(values):
        return operand(values, device)
    given = to_numpy(values, name)
    is_ready = given.dtype.kind in ("f" if dtype is np.float64 else "iu") and given.itemsize in (
        4,
        8,
    )
    return operand(given if is_ready else exactly(given, np.dtype(dtype), name))


def _by_label(
    weights: Any, vertices_of: Callable[[Iterable[Hashable]], Any], name: str
) -> list[Operand]:
    """The values and their vertices. The C library's checks could name only a vertex's place."""
    if getattr(weights, "ndim", 1) != 1:
        raise TypeError(f"{name} must be one column, not a {type(weights).__name__}")
    pairs = list(weights.items())
    values = typed_operand([value for _, value in pairs], float, name)
    places, numbers = vertices_of(label for label, _ in pairs), values.numpy()
    if numbers.ndim != 1:
        raise TypeError(f"{name} must have one number for each label")
    for at in np.flatnonzero(~np.isfinite(numbers) | (numbers < 0)):
        raise ValueError(
            f"{name} must be finite and not negative, but has {numbers[at]} for {pairs[at][0]!r}"
        )
    order = np.argsort(places, kind="stable")
    for at in order[1:][np.diff(places[order]) == 0]:
        raise ValueError(f"{name} names {pairs[at][0]!r} twice: add up each label's values first")
    return [values, operand(places)]


def _by_place(weights: Any, device: Device, name: str) -> Operand:
    try:
        values = typed_operand(weights, float, name, device)
    except TypeError as error:
        hint = "give a number for each vertex, or a dict of them by label"
        raise TypeError(f"{error}; {hint}") from None
    return values if values.dtype == float else operand(values.numpy().astype(float))


class PageRankOptions:
    """A `hiplet_pagerank_options` in `struct`, and the arrays that it points to."""

    __slots__ = ("operands", "rounds", "struct")

    def __init__(
        self, damping: float, tol: float | None, iterations: int | None, max_iterations: int | None
    ) -> None:
        if tol is not None and not tol > 0:
            raise ValueError(f"tol must be above 0, not {tol}")
        self.operands: list[Operand] = []
        self.rounds = _uncleared("hiplet_round[]", ROUNDS_LOGGED)
        self.struct = struct = options("pagerank")
        struct.rounds, struct.round_capacity = self.rounds, ROUNDS_LOGGED
        struct.damping, struct.tolerance = damping, tol or 0
        if iterations is not None:
            struct.iterations = integer(iterations, "iterations")
        if max_iterations is not None:
            struct.max_iterations = integer(max_iterations, "max_iterations", least=1)

    def set_distributions(
        self, vertices_of: Callable[[Iterable[Hashable]], Any], device: Device, **given: Any
    ) -> None:
        for name, weights in given.items():
            if weights is None:
                continue
            if hasattr(weights, "items"):  # a pandas Series too, whose order need not be `ids`'
                parts = _by_label(weights, vertices_of, name)
            else:
                parts = [_by_place(weights, device, name)]
            setattr(self.struct, name, [one.view for one in parts])
            self.operands += parts
