"""Ways to divide an array among the ranks. Every rank can work out every piece."""

import numpy as np
from numpy.testing import assert_array_equal


def even(world, length):
    return world.share(length)


def ragged(world, length):
    """The first rank has one row, and from three ranks up the second has none."""
    cuts = {1: [], 2: [1], 3: [1, 1], 4: [1, 1, length - 2]}[world.size]
    return slice(*[0, *cuts, length][world.rank : world.rank + 2])


def all_on_last(world, length):
    return slice(0, length if world.rank == world.size - 1 else 0)


LAYOUTS = [even, ragged, all_on_last]


def assert_same_bits(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert_array_equal(actual, expected, strict=True)
    assert actual.tobytes() == expected.tobytes()
