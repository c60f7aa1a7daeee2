"""Whole calls from NumPy to NumPy, copies included, against CuPy doing the same."""

from typing import Any

import numpy as np

import hiplet as hl

from .cdf import host_normal
from .graph import PowerIteration, close, rmat
from .harness import Contest, case, native_peer, require
from .random import moments
from .stencil import F32, jacobi


@case("host.sort", "2^26 normal int64 keys, NumPy to NumPy", "cupy.sort", None)
def sort(device: hl.Device) -> Contest:
    import cupy

    keys = host_normal(2**26)
    return Contest(
        lambda: hl.sort(keys, device=device),
        lambda: cupy.sort(cupy.asarray(keys)).get(),
        np.testing.assert_array_equal,
    )


@case(
    "host.stencil",
    "5-point float32, 8192², 240 steps, NumPy to NumPy",
    "hand-written kernel, one step a launch",
    None,
)
def stencil(device: hl.Device) -> Contest:
    import cupy

    u, rule = np.random.default_rng(0).random((8192, 8192), F32), jacobi(F32)
    by_hand = native_peer("stencil", "jacobi", device)

    def peer() -> Any:
        even = cupy.asarray(u)
        by_hand(even, cupy.empty_like(even), even, *u.shape, 240)
        return even.get()

    return Contest(
        lambda: rule.run(u, 240, boundary="nearest", device=device),
        peer,
        np.testing.assert_array_equal,
    )


@case(
    "host.streamed",
    "5-point float32, 16384², 240 steps, in 768 MiB of device memory, to an existing array",
    "hiplet with no limit, in 2 GiB",
    None,
)
def streamed(device: hl.Device) -> Contest:
    u, rule = np.random.default_rng(0).random((16384, 16384), F32), jacobi(F32)
    ours, theirs = np.empty_like(u), np.empty_like(u)
    return Contest(
        lambda: rule.run(u, 240, out=ours, memory_limit=768 << 20, device=device),
        lambda: rule.run(u, 240, out=theirs, device=device),
        lambda *grids: require(np.array_equal(*grids), "the grids differ"),
    )


@case(
    "host.pagerank",
    "R-MAT 22 from edges, NumPy to NumPy",
    "CuPy, sorting the edges to CSR, and power iteration",
    None,
)
def pagerank(device: hl.Device) -> Contest:
    import cupy

    *edges, n = rmat(22, cupy)
    src, dst = (column.get() for column in edges)
    return Contest(
        lambda: hl.graph.pagerank(
            hl.graph.Graph.from_edges(src, dst, None, n, device=device), dtype=F32
        ),
        lambda: PowerIteration(cupy.asarray(src), cupy.asarray(dst), n)().get(),
        close,
    )


@case("host.random", "2^26 float64 normals, into NumPy", "CuPy Generator", None)
def random(device: hl.Device) -> Contest:
    import cupy

    ours, theirs = hl.random.Generator(1, device=device), cupy.random.default_rng(1)
    return Contest(
        lambda: ours.normal(size=2**26), lambda: theirs.standard_normal(2**26).get(), moments(0, 1)
    )
