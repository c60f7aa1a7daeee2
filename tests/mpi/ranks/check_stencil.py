"""Stencils against one process, bit for bit. ../test_stencil.py checks that against NumPy."""

import numpy as np
import pytest
from pieces import LAYOUTS, assert_same_bits, even, ragged

import hiplet as hl
from hiplet import mpi
from hiplet.stencil import Grid, Probe, Source, Stencil

MODES = ["constant", "nearest", "wrap", "reflect", "mirror"]
MIXED = [("wrap", "mirror"), ("reflect", "constant"), ("nearest", "wrap")]

# Integers, so that a wrong cell is never rounded away. Each rule reaches further one way.
READS = {1: "u(-1) + 3 * u(2)", 2: "u(-2,0) + 3 * u(1,1)", 3: "u(-1,0,1) + 3 * u(2,-1,0)"}
RULES = {
    ndim: Stencil(
        f"next.u = {reads} + 5 * u + pos[0] * shape[0] + step + rng.bits();",
        {"u": np.uint32},
        radius=2,
    )
    for ndim, reads in READS.items()
}

# Two steps a launch and even numbers of them need one kernel for each rule and boundary.
PAIRS = {"most_fused": 2, "seed": 3, "first_step": 4, "halo_value": 9}


def noise(shape, dtype=np.uint32, seed=0):
    return (np.random.default_rng(seed).random(shape) * 100).astype(dtype)


def compare(world, shape, boundary, layout, steps, every):
    u, rule, own = noise(shape), RULES[len(shape)], layout(world, shape[0])
    slab = mpi.run_stencil(
        world, rule, u[own], steps, None, boundary, exchange_every=every, **PAIRS
    )
    assert_same_bits(slab, rule.run(u, steps, None, boundary, device=world.device, **PAIRS)[own])


@pytest.mark.parametrize("faces", [*MODES, MIXED[0], MIXED[2], ("constant", "wrap")], ids=str)
def test_boundaries(world, faces):
    boundary = [faces, "wrap"]
    for layout in LAYOUTS:
        compare(world, (61, 140), boundary, layout, 10, 4)
    compare(world, (61, 140), boundary, even, 10, None)
    compare(world, (61, 140), boundary, even, 0, None)
    for planes in (0, 1, 2, 3, 5):  # halos go through several slabs, and round the grid
        compare(world, (planes, 7), boundary, even, 14, 6)


@pytest.mark.parametrize("shape", [(1201,), (13, 9, 34)], ids=str)
def test_one_and_three_dimensions(world, transport, shape):
    for layout in (even, ragged):
        compare(world, shape, MIXED[: len(shape)], layout, 6, 2)


WAVE = Stencil(
    [
        "next.h = h(0,0) + gain * (e(1,0) - e(0,1));",
        "if (open(-1,0)) next.e = e(0,0) + c * (h(0,0) - h(-1,-1)) + idle(1,0);",
    ],
    {"e": np.float32, "h": float, "open": bool, "idle": np.int8},
    {"c": np.float32, "gain": float},
    read_only="open",
)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("every", [None, 1, 5])
def test_sub_steps_fields_sources_and_probes(world, transport, layout, every):
    shape, steps = (40, 50), 13
    state = {name: noise(shape, dtype, i) for i, (name, dtype) in enumerate(WAVE.fields.items())}
    state["open"] = noise(shape) < 80
    cells = np.array([(39, 49), (0, 0), (20, 5), (19, 5), (20, 5), (1, 7), (10, 0), (38, 1)])
    settings = {
        "params": {"c": 0.1, "gain": np.linspace(0.1, 0.2, steps)},
        "boundary": ["wrap", "reflect"],
        "halo_value": {"e": 1},
        "sources": [
            Source(cells, noise((steps, len(cells)), np.float32), "e"),
            Source(cells[:3], np.arange(steps), "h"),
        ],
    }
    alone, shared = ([Probe(cells, "e"), Probe(cells[2], "h")] for _ in range(2))
    expected = WAVE.run(state, steps, probes=alone, device=world.device, **settings)
    own = layout(world, shape[0])
    slabs = {name: field[own] for name, field in state.items()}
    result = mpi.run_stencil(
        world, WAVE, slabs, steps, probes=shared, exchange_every=every, **settings
    )
    for name in state:
        assert_same_bits(result[name], expected[name][own])
    for ours, theirs in zip(shared, alone, strict=True):
        assert_same_bits(ours.trace, theirs.trace)
    assert result["open"] is slabs["open"]


def test_kinds_of_array(world):
    u, own = noise((30, 30)), world.share(30)
    expected = RULES[2].run(u, 4, boundary="wrap", device=world.device, **PAIRS)[own]

    def run(cells, **more):
        return mpi.run_stencil(world, RULES[2], cells, 4, boundary="wrap", **PAIRS, **more)

    assert_same_bits(run(np.asfortranarray(u, ">u4")[own]), expected)
    grid, resident = (
        Grid(u[own], (4, 4), device=world.device),
        hl.asarray(u[own], device=world.device),
    )
    result = run(grid)
    assert result.tile == (4, 4)
    assert_same_bits(result, expected)
    assert_same_bits(grid, u[own])
    assert run(resident, out=resident) is resident
    assert_same_bits(resident, expected)


def test_one_exchange_for_each_batch_and_only_of_what_changes(world, monkeypatch):
    runs, run = [], mpi._transport.Exchange.run
    monkeypatch.setattr(mpi._transport.Exchange, "run", lambda self: runs.append(run(self)))
    slabs = {name: np.zeros((20, 50), dtype) for name, dtype in WAVE.fields.items()}
    params, before = {"c": 0.1, "gain": np.ones(12)}, world.bytes_received
    mpi.run_stencil(world, WAVE, slabs, 12, params, ["wrap", "reflect"], exchange_every=4)
    halo_cells = 4 * (1 + 2) * 50 * (world.size > 1)
    assert len(runs) == 3
    assert world.bytes_received - before == halo_cells * (3 * (4 + 8) + 1 + 1)


def test_bad_input_on_one_rank(world):
    last, u = world.size - 1, noise((5, 6))
    good = {"cells": u, "steps": 2, "boundary": "wrap", "out": u.copy(), **PAIRS}
    for error, message, change in [
        (TypeError, "float64", {"cells": u / 2, "out": None}),
        (ValueError, "out must have shape", {"out": u[1:]}),
        (ValueError, "steps", {"steps": -1}),
        (ValueError, "exchange_every", {"exchange_every": 0}),
        (ValueError, "boundary", {"boundary": "warp"}),
        (ValueError, "most_fused", {"most_fused": -1}),
        (ValueError, "field 'v'", {"cells": {"v": u}}),
        (ValueError, "probe", {"probes": Probe([5 * world.size, 0])}),
    ]:
        with pytest.raises(error, match=f"rank {last}: .*{message}"):
            mpi.run_stencil(world, RULES[2], **good | (change if world.rank == last else {}))
    assert_same_bits(good["out"], u)
    with pytest.raises(ValueError, match=rf"outside the grid of shape \({5 * world.size}, 6\)"):
        mpi.run_stencil(world, RULES[2], probes=Probe([5 * world.size, 0]), **good)


def test_a_failure_in_mid_run_on_one_rank(world):
    reaching = Stencil(
        "const int far = step == 2 && pos[0] == 0; next.u = u(2 * far);", {"u": np.int32}
    )
    u = np.arange(50, dtype=np.int32)
    with pytest.raises(ValueError, match=r"rank 0: .* beyond its radius"):
        mpi.run_stencil(world, reaching, u, 5, out=u, exchange_every=1)
    assert_same_bits(u, np.arange(50, dtype=np.int32))
