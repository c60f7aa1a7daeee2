"""Times an import, each part's first call in a new process, and its later calls on small arrays.

A first call is timed on a large input too, which may need more kernels compiled.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import hiplet as hl

from .harness import median_seconds

SMALL, LARGE = 2**10, 2**20
IMPORT = (
    "import numpy, time; t = time.perf_counter(); import hiplet; print(time.perf_counter() - t)"
)
Call = Callable[[], Any]


def random(device: hl.Device, size: int, folder: Path) -> Call:
    generator, out = hl.random.Generator(1), hl.empty(size, device=device)
    return lambda: generator.normal(out=out)


def kernel(device: hl.Device, size: int, folder: Path) -> Call:
    fill = hl.Kernel(
        "__global__ void fill(int *to, int x) { to[threadIdx.x] = x; }", "fill", device=device
    )
    out = hl.empty(256, np.int32, device=device)
    return lambda: fill(256, out, 7)


def fs(device: hl.Device, size: int, folder: Path) -> Call:
    table = hl.fs.FileArray(folder / "table.npy", cache_bytes=8 * SMALL)
    rows = hl.asarray(np.arange(size), device=device)
    return lambda: table.take(rows)


def pagerank(device: hl.Device, size: int, folder: Path, weights: Any = None) -> Call:
    ends = np.random.default_rng(1).integers(0, size, (2, 8 * size), np.int32)
    src, dst = (hl.asarray(end, device=device) for end in ends)
    graph = hl.graph.Graph.from_edges(src, dst, weights)
    return lambda: hl.graph.pagerank(graph)


def weighted(device: hl.Device, size: int, folder: Path) -> Call:
    weights = hl.asarray(np.random.default_rng(2).random(8 * size), device=device)
    return pagerank(device, size, folder, weights)


def sort(device: hl.Device, size: int, folder: Path) -> Call:
    keys = hl.asarray(np.random.default_rng(1).normal(size=size), device=device)
    return lambda: hl.sort(keys)


def cdf(device: hl.Device, size: int, folder: Path) -> Call:
    keys = hl.asarray(np.random.default_rng(1).normal(size=size), device=device)
    model = hl.cdf.Model.fit(keys)
    return lambda: model.cdf(keys)


def index(device: hl.Device, size: int, folder: Path) -> Call:
    keys = hl.asarray(np.sort(np.random.default_rng(1).normal(size=size)), device=device)
    built = hl.cdf.Index(keys)
    return lambda: built.searchsorted(keys)


def stencil(device: hl.Device, size: int, folder: Path) -> Call:
    rule = hl.stencil.Stencil(
        "next.u = (u(-1,0) + u(1,0) + u(0,-1) + u(0,1)) / 4;", {"u": np.float32}
    )
    cells = hl.asarray(np.ones((math.isqrt(size),) * 2, np.float32), device=device)
    return lambda: rule.run(cells, steps=1 if size == SMALL else 100)


PARTS = {
    part.__name__: part
    for part in (random, kernel, fs, pagerank, weighted, sort, cdf, index, stencil)
}


def first_and_later(part: str, name: str, size: int, folder: Path) -> list[float]:
    """The driver's own start, which every GPU library pays, is timed apart."""
    began = time.perf_counter()
    device = hl.empty(1, device=name).device
    started = time.perf_counter()
    call = PARTS[part](device, size, folder)
    call()
    first = time.perf_counter() - started
    return [started - began, first, median_seconds(call, lambda: None, lambda: None)]


def in_new_process(*arguments: str, **environment: str) -> Any:
    command = [sys.executable, *arguments]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


def cold_and_warm(part: str, name: str, size: int) -> list[list[float]]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "table.npy"), np.arange(size))
        child = "-m", "benchmarks.latency", "--device", name, "--child", part, str(size), folder
        return [
            in_new_process(*child, HIPLET_CACHE_DIR=folder, CUDA_CACHE_DISABLE="1")
            for _ in range(2)
        ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.latency", description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        part, size, folder = options.child
        print(first_and_later(part, options.device, int(size), Path(folder)))
        return

    print(f"import: {statistics.median(in_new_process('-c', IMPORT) for _ in range(3)):.3f} s")
    print(f"{'part':9} elements  driver, s  first, cold cache, s  warm cache, s  later calls, µs")
    for part in PARTS:
        for size in (SMALL,) if part in ("random", "kernel") else (SMALL, LARGE):
            (_, cold, _), (driver, warm, later) = cold_and_warm(part, options.device, size)
            times = f"{driver:10.2f} {cold:21.2f} {warm:14.3f} {1e6 * later:16.0f}"
            print(f"{part:9} {size:8} {times}", flush=True)


if __name__ == "__main__":
    main()
