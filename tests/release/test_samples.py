"""What release 0.1 stored opens, and carries on as it did then. Never write these files again."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hiplet as hl
from hiplet import reference

SAMPLES = Path(__file__).parents[1] / "samples" / "0.1"
POOL_OFFSET = 48 << 57


def unpickled(name):
    return pickle.loads((SAMPLES / f"{name}.pickle").read_bytes())


def state(name):
    return json.loads((SAMPLES / f"{name}.json").read_text())


@pytest.mark.parametrize(
    "load",
    [lambda: hl.random.Generator.from_state(state("generator")), lambda: unpickled("generator")],
    ids=["state", "pickle"],
)
def test_generator(load):
    rng = load()
    assert rng.state == state("generator")
    assert_array_equal(rng.bits(6), reference.philox(2**63 + 5, 6, offset=10))
    assert rng.spawn(1)[0].state["seed"] == 8513806667466685967


@pytest.mark.parametrize(
    "load",
    [lambda: hl.random.StatePool.from_state(state("pool")), lambda: unpickled("pool")],
    ids=["state", "pickle"],
)
def test_pool(load):
    source = """
    #include <hiplet/device/random.h>
    __global__ void draw(hiplet::StatePool pool, unsigned *out) {
        out[threadIdx.x] = pool.lock().bits();
    }"""
    pool, words = load(), np.zeros(3, np.uint32)
    hl.Kernel(source, "draw", device=pool.device)(3, pool, words, block=3)
    assert list(pool.state["drawn"]) == [1, 6, 2**40 + 1]
    for number, drawn in enumerate([0, 5, 2**40]):
        assert words[number] == reference.philox(9, 1, number, POOL_OFFSET + drawn)[0]


@pytest.mark.parametrize(
    "load",
    [lambda: hl.cdf.Model.load(SAMPLES / "model.npz"), lambda: unpickled("model")],
    ids=["file", "pickle"],
)
def test_model(load):
    model = load()
    assert list(model.knots) == [-8, 0, 2**62 + 1]
    assert list(model.cdf([-4, 0, 2**62 + 1])) == [0.125, 0.25, 1]


def test_array_grid_and_stencil():
    array, grid, stencil = unpickled("stencil")
    assert (array.device.name, grid.tile) == ("cpu", (2,))
    for cells in array, grid:
        assert list(stencil.run(cells, params={"k": 10}).numpy()) == [10, 20, 30, 0]
