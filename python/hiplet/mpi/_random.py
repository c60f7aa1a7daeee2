"""Random numbers that don't depend on how many ranks draw them."""

import math
from collections.abc import Callable
from typing import Any

from .._view import ShapeLike, as_shape
from ..random import Generator
from ._world import World

# These don't give one value for each place of the stream.
_NOT_BY_VALUE = (
    *("bytes", "choice", "permutation", "permuted", "shuffle"),
    *("dirichlet", "multinomial", "multivariate_hypergeometric", "multivariate_normal"),
)


def draw(world: World, method: Callable[..., Any], size: ShapeLike, **parameters: Any) -> Any:
    """This rank's piece, of shape `size`, of what a generator's `method` gives one process.

    `draw(world, rng.normal, n, scale=2)` needs `rng` in the same state on every rank, and leaves it
    so: past all the pieces. `parameters` are the method's, and those that are arrays are this
    piece's.
    """
    with world.together():
        generator = getattr(method, "__self__", None)
        if not isinstance(generator, Generator) or method.__name__ in _NOT_BY_VALUE:
            raise TypeError(f"method must be a distribution, such as rng.normal, not {method!r}")
        shape = as_shape(size, "size")
        world._require_same(f"draw {method.__name__}", **{"the generator": generator.state})
        counts = world._allgather(math.prod(shape))
        ahead = Generator.from_state(generator.state, device=world.device)
        ahead.skip(sum(counts[: world.rank]))
        piece = getattr(ahead, method.__name__)(size=shape, **parameters)
    generator.skip(sum(counts))
    return piece
