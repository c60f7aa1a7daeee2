"""Vectors, scratch and broadcast fields, regions and boundaries by field, against one process."""

import numpy as np
import pytest
from pieces import LAYOUTS, assert_same_bits

from hiplet import mpi
from hiplet.stencil import PerBatch, Probe, Reduce, Region, Source, Stencil


def flux(f, u, rows, columns):
    return {"flux": f[1, 0][0] * rows[-1, 0] - u[-1, 1] * columns[0, 0]}


def update(f, u, flux, k):
    return {"f": [f[0, 0][1] + k * flux[-1, 0], f[-1, 0][0]], "u": u[1, 0] + flux[0, 0]}


STENCIL = Stencil(
    [flux, update, Region(lambda u: {"u": u[-1, 0] / 2}, np.s_[:3], np.s_[-9:, 2:])],
    {"flux": "f4", "f": ("f4", 2), "u": "f4", "rows": "f4", "columns": "f4"},
    {"k": "f4"},
    scratch="flux",
)
SHAPES = {"f": (2, 23, 10), "u": (23, 10), "rows": (23, 1), "columns": (10,)}
CELLS = {name: np.random.default_rng(0).random(shape, np.float32) for name, shape in SHAPES.items()}


def slab_of(cells, own):
    return {n: one if n == "columns" else one[..., own, :] for n, one in cells.items()}


def test_a_simulation(world):
    def settings():
        return {
            "boundary": {"f": "wrap", "u": ["odd", "constant"], "flux": "nearest"},
            "halo_value": {"u": [0, (1, 2)]},
            "sources": Source([[11.3, 4.5]], np.arange(9), "u", interpolate="sinc"),
            "probes": Probe([[1, 0, 3], [0, 22, 3]], "f"),
            "first_step": 2,
            "most_fused": 1,
        }

    whole = STENCIL.run(CELLS, 4, {"k": 0.3}, device=world.device, **(alone := settings()))
    for layout in LAYOUTS:
        own, shared = layout(world, 23), settings()
        slabs = mpi.run_stencil(
            world, STENCIL, slab_of(CELLS, own), 4, {"k": 0.3}, exchange_every=2, **shared
        )
        for name, expected in slab_of(whole, own).items():
            assert_same_bits(slabs[name], expected)
        assert_same_bits(shared["probes"].trace, alone["probes"].trace)


@pytest.mark.parametrize(
    ("name", "k", "settings"),
    [
        ("a batch", 1, {"batch": True}),
        ("a batch", PerBatch([1]), {}),
        ("reductions", 1, {"reductions": Reduce("u", "max")}),
        ("reductions", Reduce("u", "max"), {}),
        ("interpolate a probe", 1, {"probes": Probe([[1.5, 1]], "u", interpolate="linear")}),
    ],
)
def test_what_is_refused(world, name, k, settings):
    with pytest.raises(ValueError, match=name):
        mpi.run_stencil(world, STENCIL, slab_of(CELLS, world.share(23)), 1, {"k": k}, **settings)
