"""Sorting against NumPy."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pieces import LAYOUTS, assert_same_bits

import hiplet as hl
from hiplet import mpi

N = 25_000
RNG = np.random.default_rng(0)
ODD = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-40, -1.0]
KEYS = {
    "normal": RNG.normal(size=N),
    "all equal": np.full(N, 2**64 - 1, np.uint64),
    "zipf": RNG.zipf(1.5, N),
    "reversed": np.arange(N, 0, -1, dtype=np.uint32),
    "extremes": RNG.choice(np.array([-(2**31), -1, 0, 2**31 - 1], np.int32), N),
    "odd floats": RNG.choice(np.array(ODD, np.float32), N),
    "mostly NaN": np.where(RNG.random(N) < 0.9, np.nan, RNG.random(N)),
    "dates": RNG.choice(np.array(["NaT", "1969-01-01", "2030-05-05"], "M8[D]"), N),
    "narrow": RNG.integers(-128, 128, N, dtype=np.int8),
    "three": np.array([3, 1, 2]),
    "none": np.zeros(0, np.float32),
}


def stable_order(keys, descending):
    """NaN and NaT come last either way."""
    missing = keys != keys
    levels = np.unique(keys[~missing], return_inverse=True)[1]
    order = np.argsort(-levels if descending else levels, kind="stable")
    return np.r_[np.flatnonzero(~missing)[order], np.flatnonzero(missing)]


def assert_balanced(world, piece, total):
    assert len(piece) <= max(1.2 * total / world.size, math.ceil(total / world.size))


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("name", KEYS)
def test_order_balance_and_stability(world, name, descending):
    keys = KEYS[name]
    own, order = world.share(len(keys)), stable_order(keys, descending)
    piece = mpi.sort(world, keys[own], descending=descending)
    assert_balanced(world, piece, len(keys))
    assert_array_equal(mpi.gather(world, piece), keys[order], strict=True)

    pairs = mpi.sort_pairs(world, keys[own], np.arange(len(keys))[own], descending=descending)
    assert_same_bits(mpi.gather(world, pairs[0]), keys[order])
    assert_same_bits(mpi.gather(world, pairs[1]), order)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_uneven_pieces_on_the_device(world, transport, layout):
    keys, values = KEYS["zipf"][:20_000], np.arange(60_000, dtype=np.int16).reshape(-1, 3)
    own, order = layout(world, len(keys)), np.argsort(keys, kind="stable")
    given = hl.asarray(keys[own], device=world.device)
    own_keys, own_values = mpi.sort_pairs(world, given, values[own])
    assert isinstance(own_values, hl.Array)
    assert_balanced(world, own_keys, len(keys))
    assert_same_bits(mpi.gather(world, own_keys), keys[order])
    assert_same_bits(mpi.gather(world, own_values), values[order])
    assert_same_bits(given, keys[own])


def test_keys_in_step_with_the_sample(world):
    """The first sample sees only the least keys, and would send all the rest to the last rank."""
    keys = KEYS["normal"].copy()
    keys[:: int(N / world.size // mpi._sort.SAMPLES_PER_RANK) | 1] -= 100
    piece = mpi.sort(world, keys[world.share(N)])
    assert_balanced(world, piece, N)
    assert_same_bits(mpi.gather(world, piece), np.sort(keys))


def test_each_key_moves_at_most_once(world):
    keys, before = np.arange(10**5)[::-1].astype(">i4")[world.share(10**5)], world.bytes_received
    piece = mpi.sort(world, keys)
    moved = np.isin(piece, keys, invert=True).sum() * 4
    assert 0 <= world.bytes_received - before - moved <= 4 * 2300 * (world.size - 1)


def test_bad_input_on_one_rank(world):
    last, keys = world.size - 1, np.arange(5)
    for error, message, wrong in [
        (TypeError, "complex", keys * 1j),
        (TypeError, "object", [{}]),
        (ValueError, "dimension", 3),
    ]:
        with pytest.raises(error, match=f"rank {last}: .*{message}"):
            mpi.sort(world, wrong if world.rank == last else keys)
    with pytest.raises(ValueError, match=f"rank {last}: there are 5 keys, but values"):
        mpi.sort_pairs(world, keys, keys[: 4 if world.rank == last else 5])
    assert len(mpi.sort(world, keys)) == 5
