"""Runs that don't wait, and runs in a graph."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hiplet as hl
from hiplet.stencil import Probe, Source, Stencil

RAMP = np.arange(300.0).reshape(6, 50)


def test_a_warm_run_neither_waits_nor_minds_being_captured(stream, gpu):
    stencil = Stencil("next.u = u(0,1) + k * step;", {"u": float}, {"k": float})
    source, probe = Source([(2, 3)], np.arange(70.0)), Probe([(2, 2)])
    settings = {
        "params": {"k": np.ones(70)},
        "boundary": "wrap",
        "sources": source,
        "probes": probe,
    }
    once = stencil.run(RAMP, 70, device="cpu", **settings)
    twice, trace = stencil.run(once, 70, device="cpu", **settings), probe.trace

    cells = hl.asarray(RAMP, device=gpu)
    with hl.queued(stream.handle):
        stencil.run(cells, 70, **settings)
    with stream.blocked(), hl.queued(stream.handle):
        result = stencil.run(cells, 70, **settings)
    assert_array_equal(result, once)

    with stream.captured() as graph:
        stencil.run(cells, 70, out=cells, **settings)
    assert_array_equal(cells, RAMP)
    graph.replay()
    graph.replay()
    assert_array_equal(cells, twice)
    assert_array_equal(probe.trace, trace)


def test_a_bad_read_is_raised_at_the_next_wait(gpu):
    stencil = Stencil("next.u = u(0, far);", {"u": float}, {"far": int})
    cells = hl.asarray(RAMP, device=gpu)
    with hl.queued(None):
        stencil.run(cells, 1, {"far": 2})
    with pytest.raises(ValueError, match=r"stencil.*beyond its radius of 1"):
        cells.device.synchronize()


def test_a_graph_never_repeats_a_rules_random_numbers(stream, gpu):
    stencil, cells = Stencil("next.u = rng.normal();", {"u": float}), hl.asarray(RAMP, device=gpu)
    with stream.captured(), pytest.raises(ValueError, match="every replay would draw the same"):
        stencil.run(cells, seed=1, out=cells)
