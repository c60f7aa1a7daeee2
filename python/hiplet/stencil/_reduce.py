"""Reductions inside a run."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_REDUCERS = ("max", "min", "sum")


@dataclass(eq=False)
class Reduce:
    """The "max", "min" or "sum" of a field, whenever the steps taken are a multiple of `every`.

    A run leaves the results in `trace`, and the number of steps that it took in `steps`. It ends
    early once a result, or in a batch every grid's, is less than `stop_below`.

    As a parameter's value, it gives each result to the steps after it. Before the first, the
    parameter is `initial`, or else the result for the cells that were passed in.
    """

    field: str | None
    kind: str
    every: int = 1
    stop_below: float | None = None
    initial: Any = None
    trace: Any = None
    steps: int | None = None


def reducer_of(reduction: Reduce) -> int:
    if reduction.kind not in _REDUCERS:
        raise ValueError(f"unknown reduction {reduction.kind!r}: they are {', '.join(_REDUCERS)}")
    return _REDUCERS.index(reduction.kind)


def result_dtype(field: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.float64 if field.kind == "f" else field if field == np.uint64 else np.int64)


def times_reduced(every: int, first_step: int, steps: int) -> int:
    return (first_step + steps) // every - first_step // every
