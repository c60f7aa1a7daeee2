"""A number that a rule draws on the host is a constant in its graph, which is seldom meant."""

import contextlib
import inspect
import pickle
import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._warn import warn
from ..random import Generator

_GENERATORS = (np.random.Generator, np.random.RandomState, Generator)


def _generators_in_reach(rule: Callable[..., Any]) -> list[Any]:
    """Among its module's variables, its closure and its defaults."""
    if not inspect.isfunction(rule):
        return []
    reached = [*rule.__globals__.values(), *(rule.__defaults__ or ())]
    for cell in rule.__closure__ or ():
        with contextlib.suppress(ValueError):  # not yet assigned
            reached.append(cell.cell_contents)
    return [one for one in reached if type(one) in _GENERATORS]


def _state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.state if isinstance(generator, Generator) else generator.bit_generator.state


@contextlib.contextmanager
def watching_draws(rule: Callable[..., Any], title: str) -> Iterator[None]:
    """Warns if the block advances the global generators, or one that `rule` can reach."""
    generators = _generators_in_reach(rule)

    def states() -> list[bytes]:
        shared = random.getstate(), np.random.get_state(legacy=False)  # noqa: NPY002
        return [pickle.dumps(one) for one in (*shared, *map(_state_of, generators))]

    before = states()
    yield
    if states() != before:
        warn(
            f"{title} is called only once, so every cell and step gets the same draw: "
            "for noise, give it the argument `rng`, and for a constant, draw outside it"
        )
