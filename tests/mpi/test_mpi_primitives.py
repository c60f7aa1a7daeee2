"""What the C library offers hiplet.mpi, in one process, and so on the simulated GPUs too."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hiplet import reference
from hiplet._array import operand
from hiplet._device import named
from hiplet._native import check, create, ffi, lib, options
from hiplet._view import c_dtype
from hiplet.stencil import Stencil

RNG = np.random.default_rng(0)


def call(function, *arguments):
    """Passes arrays as views, and a device's name as its context."""

    def converted(one):
        if isinstance(one, np.ndarray):
            return operand(one).view
        return named(one)._context if isinstance(one, str) else ffi.NULL if one is None else one

    check(function(*map(converted, arguments)))


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize(
    ("buckets", "dtype"), [(1, "u4"), (2, "f4"), (7, "i4"), (64, "f8"), (300, "i8")]
)
def test_partition(device, buckets, dtype, descending):
    keys = RNG.integers(-20, 20, 3001).astype(dtype)
    values = RNG.integers(0, 256, (len(keys), 3), np.uint8)
    order = np.argsort(-keys.astype(float) if descending else keys, kind="stable")
    cuts = np.sort(RNG.integers(0, len(keys), buckets - 1))
    out, counts = np.empty_like(values), ffi.new("int64_t[]", buckets)
    settings = options("sort", descending=descending)
    call(
        lib.hiplet_partition,
        device,
        keys,
        values,
        keys[order[cuts]],
        order[cuts],
        settings,
        out,
        counts,
    )
    expected = [np.sort(bucket) for bucket in np.split(order, cuts)]
    assert list(counts) == [len(bucket) for bucket in expected]
    assert_array_equal(out, values[np.concatenate(expected)])


def test_distinct_in_place(device):
    keys = np.sort(np.r_[RNG.integers(-900, 900, 2500), -0.0, np.nan, -np.nan])
    places, count = np.arange(len(keys)), ffi.new("int64_t *")
    call(lib.hiplet_distinct, device, keys, places, places, count)
    first = np.unique(keys, return_index=True)[1]
    assert count[0] == len(first)
    assert_array_equal(places, np.r_[first, np.setdiff1d(np.arange(len(keys)), first)])


def test_what_a_partition_refuses():
    keys, counts = np.arange(5), ffi.new("int64_t[2]")
    good = {
        "values": keys,
        "splitters": keys[:1],
        "ties": keys[:1],
        "options": None,
        "out": keys.copy(),
        "counts": counts,
    }
    for error, message, change in [
        (TypeError, "splitters must be int64", {"splitters": np.ones(1)}),
        (ValueError, "ties must have 1 elements", {"ties": keys}),
        (ValueError, "5 keys, but values", {"values": keys[1:]}),
        (ValueError, "out must have 5", {"out": np.arange(4)}),
        (ValueError, "counts is null", {"counts": None}),
        (ValueError, "more than 65536", dict.fromkeys(["splitters", "ties"], np.arange(65536))),
    ]:
        with pytest.raises(error, match=message):
            call(lib.hiplet_partition, "cpu", keys, *(good | change).values())


class Part:
    """A hiplet_graph_part, and what it points to."""

    def __init__(self, keys, weights, vertices):
        self.operands = [operand(keys), weights is not None and operand(weights)]
        views = (one.view if one else ffi.NULL for one in self.operands)
        self.struct = ffi.new("hiplet_graph_part *", [(*views, vertices)])
        self.arcs = ffi.addressof(self.struct.arcs)

    def sweeper(self, device, totals, all_arcs, part, bounds, **settings):
        own, self.totals, self.bounds = self.struct, operand(totals), ffi.new("int64_t[]", bounds)
        own.totals, own.all_arcs, own.bounds = self.totals.view, all_arcs, self.bounds
        own.part, own.parts = part, len(bounds) - 1
        arguments = own, options("pagerank", **settings), c_dtype(np.dtype(float))
        return create("sweeper", lib.hiplet_sweeper_create, named(device)._context, *arguments)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_graph_in_parts(device, weighted):
    n, m, cuts = 90, 1500, [0, 100, 101, 777, 1500]  # the hub, vertex 1, is in three parts
    src, dst = RNG.integers(0, n - 9, m), RNG.zipf(1.3, m) % n
    given = RNG.lognormal(0, 3, m) if weighted else None
    keys, weights = np.empty(m, np.uint64), np.empty(m)
    call(lib.hiplet_arcs_pack, device, src, dst, given, options("graph", vertices=n), keys, weights)
    runs = np.split(np.argsort(keys), cuts[1:-1])
    parts = [Part(keys[run], weights[run] if weighted else None, n) for run in runs]

    heaviest, totals = np.zeros((4, n)), np.empty((4, 3 * n if weighted else n), np.uint64)
    for part, own in zip(parts if weighted else [], heaviest, strict=False):
        call(lib.hiplet_arcs_heaviest, device, part.arcs, own)
    for part, own in zip(parts, totals, strict=True):
        call(lib.hiplet_arcs_tally, device, part.arcs, heaviest.max(axis=0), own)
    bounds = [0, *(dst[run[0]] for run in runs[1:]), n - 1]
    sweepers = [
        part.sweeper(device, totals.sum(axis=0), m, p, bounds, damping=0.5, tolerance=1e-9)
        for p, part in enumerate(parts)
    ]

    flows = [np.empty(last - first + 1, np.uint64) for first, last in pairwise(bounds)]
    while not lib.hiplet_sweeper_done(sweepers[0]):
        for sweeper, own in zip(sweepers, flows, strict=True):
            call(lib.hiplet_sweeper_carry, sweeper, own)
        for sweeper in sweepers:
            call(lib.hiplet_sweeper_update, sweeper, np.concatenate(flows))
    ranks, result = np.empty((4, n)), ffi.new("hiplet_pagerank_result *")
    for sweeper, own in zip(sweepers, ranks, strict=True):
        call(lib.hiplet_sweeper_ranks, sweeper, own, result, ffi.sizeof(result[0]))
    assert (ranks == ranks[0]).all()
    expected = reference.pagerank(src, dst, n, given, 0.5)
    assert np.abs(ranks[0] - expected).sum() <= result.error_bound <= 1e-9


@pytest.mark.parametrize(
    ("message", "change"),
    [
        ("unlike arc 1", {"keys": [1 << 32, 1]}),
        ("unlike arc 0", {"keys": [3, 1 << 32]}),
        ("from 0 to 0, .* unlike arc 1", {"bounds": [0, 0, 2]}),
        ("number 2 is 1", {"bounds": [0, 1, 1]}),
        ("number 1 is -1", {"bounds": [0, -1, 2]}),
        ("no part 2 of 2", {"part": 2}),
        ("all_arcs", {"all_arcs": 1}),
        ("totals must have 3", {"totals": np.zeros(9, np.uint64)}),
        ("not push", {"method": lib.HIPLET_PUSH}),
        ("below the .* rounding", {"tolerance": 1e-15}),
    ],
)
def test_what_a_sweeper_refuses(message, change):
    given = {
        "keys": [1, 1 << 32],
        "totals": np.zeros(3, np.uint64),
        "all_arcs": 2,
        "part": 0,
        "bounds": [0, 1, 2],
    } | change
    with pytest.raises(ValueError, match=message):
        Part(np.array(given.pop("keys"), np.uint64), None, 3).sweeper("cpu", **given)


SLABBED = Stencil("next.u = u(-1,0) + 3 * u(1,1) + 7 * pos[0] + shape[0];", {"u": np.uint32})
FACES = [("wrap", "mirror"), ("wrap", "wrap")]


@pytest.mark.parametrize(
    ("length", "origin", "planes"), [(50, 9, 30), (50, -7, 21), (50, 41, 9), (3, -8, 11)]
)
def test_a_slab_is_right_but_for_its_ends(device, length, origin, planes):
    u, steps = RNG.integers(0, 99, (length, 260), np.uint32), 4
    expected = u
    for _ in range(steps):
        near, rows = reference.Neighbours(expected, 1, FACES, 0), np.arange(length, dtype=np.uint32)
        expected = near(-1, 0) + 3 * near(1, 1) + 7 * rows[:, None] + np.uint32(length)
    held = np.arange(origin, origin + planes) % length
    slab = SLABBED.run(u[held], steps, boundary=FACES, device=device, _slab=(origin, length))
    sound = slice(steps, None if origin + planes == length else -steps)
    assert_array_equal(slab[sound], expected[held][sound])


@pytest.mark.parametrize("slab", [(6, 10), (11, 10), (1, 0), (0, -1)])
def test_a_slab_outside_its_grid(slab):
    with pytest.raises(ValueError, match=r"doesn't wrap|needs a grid_length|negative length"):
        SLABBED.run(np.zeros((5, 5), np.uint32), boundary=FACES, device="cpu", _slab=slab)
