"""Choosing a plan by timing, and remembering it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hiplet as hl
from hiplet.stencil import Stencil

pytestmark = pytest.mark.slow
SHAPE, STEPS = (150, 300), 12


def heat(device):
    return Stencil(
        "next.u = (u(-1,0) + u(1,0) + u(0,-1) + u(0,1)) / 4;", {"u": float}, device=device
    )


def records(cache):
    return [path for path in cache.iterdir() if b" steps=" in path.read_bytes()[:200]]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HIPLET_CACHE_DIR", str(tmp_path))
    return tmp_path


def test_a_short_run_compiles_one_kernel_and_a_tuned_plan_is_remembered(real_device, cache):
    u, stencil = np.random.default_rng(0).random(SHAPE), heat(real_device)
    first = stencil.plan(SHAPE, STEPS)
    before = set(cache.iterdir())
    expected = stencil.run(u, STEPS, plan=first)
    compiled = set(cache.iterdir())
    assert_array_equal(stencil.run(u, STEPS), expected)
    assert not first.is_tuned
    assert set(cache.iterdir()) == compiled != before

    for _ in range(3):  # trials are the run's own steps
        assert_array_equal(stencil.run(u, STEPS, tune=True), expected)
    best = stencil.tune(u, STEPS)
    assert best.is_tuned
    assert heat(real_device).plan(SHAPE, STEPS) == best
    assert heat(real_device).plan((152, 300), STEPS) == best
    assert heat(real_device).plan(SHAPE, STEPS, tune=False) == first
    assert not heat(real_device).plan(SHAPE, STEPS, "wrap").is_tuned

    [record] = records(cache)
    record.write_bytes(record.read_bytes()[:-1] + b"9")
    assert heat(real_device).plan(SHAPE, STEPS) == first
    assert_array_equal(heat(real_device).run(u, STEPS), expected)


def test_a_stencil_that_keeps_running_tunes_itself(real_device, cache, monkeypatch):
    stencil, u = heat(real_device), np.random.default_rng(0).random(SHAPE)
    steps = 200_000 if real_device != "cpu" else 5000
    cells, expected = hl.asarray(u, device=real_device), stencil.run(u, steps, tune=False)
    for _ in range(2000):
        assert_array_equal(stencil.run(cells, steps), expected)
        if stencil.plan(SHAPE, steps).is_tuned:
            break
    assert len(records(cache)) == 1
    monkeypatch.setenv("HIPLET_TUNING", "0")
    assert not stencil.plan(SHAPE, steps).is_tuned


def test_the_plain_kernel_takes_only_a_first_run_while_the_best_compiles(cache, monkeypatch):
    monkeypatch.setenv("HIPLET_COMPILE_WAIT", "0")
    stencil = Stencil("next.u = gridDim.x + 0 * u(1,1);", {"u": float}, device="sim32")
    u = np.zeros(SHAPE)
    plain_blocks = stencil.run(u, STEPS, plan="plain")[0, 0]
    first, second = (stencil.run(u, STEPS)[0, 0] for _ in range(2))
    assert first == plain_blocks != second
