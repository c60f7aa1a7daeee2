"""Times an import, each part's first call in a new process, and its later calls on small arrays."""

import argparse
import json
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

SIZE = 1024
IMPORT = (
    "import numpy, time; t = time.perf_counter(); import hiplet; print(time.perf_counter() - t)"
)
Call = Callable[[], Any]


def random(device: hl.Device, folder: Path) -> Call:
    generator, out = hl.random.Generator(1), hl.empty(SIZE, device=device)
    return lambda: generator.normal(out=out)


def kernel(device: hl.Device, folder: Path) -> Call:
    fill = hl.Kernel(
        "__global__ void fill(int *to, int x) { to[threadIdx.x] = x; }", "fill", device=device
    )
    out = hl.empty(256, np.int32, device=device)
    return lambda: fill(256, out, 7)


def fs(device: hl.Device, folder: Path) -> Call:
    table = hl.fs.FileArray(folder / "table.npy", cache_bytes=8 * SIZE)
    rows = hl.asarray(np.arange(SIZE), device=device)
    return lambda: table.take(rows)


def pagerank(device: hl.Device, folder: Path) -> Call:
    src, dst = np.random.default_rng(1).integers(0, SIZE, (2, 8 * SIZE))
    graph = hl.graph.Graph.from_edges(src, dst, device=device)
    return lambda: hl.graph.pagerank(graph)


def sort(device: hl.Device, folder: Path) -> Call:
    keys = hl.asarray(np.random.default_rng(1).normal(size=SIZE), device=device)
    return lambda: hl.sort(keys)


def cdf(device: hl.Device, folder: Path) -> Call:
    keys = hl.asarray(np.random.default_rng(1).normal(size=SIZE), device=device)
    model = hl.cdf.Model.fit(keys)
    return lambda: model.cdf(keys)


def stencil(device: hl.Device, folder: Path) -> Call:
    rule = hl.stencil.Stencil(
        "next.u = (u(-1,0) + u(1,0) + u(0,-1) + u(0,1)) / 4;", {"u": np.float32}
    )
    cells = hl.asarray(np.ones((32, 32), np.float32), device=device)
    return lambda: rule.run(cells)


PARTS = {part.__name__: part for part in (random, kernel, fs, pagerank, sort, cdf, stencil)}


def first_and_later(part: str, name: str, folder: Path) -> list[float]:
    """The driver's own start, which every GPU library pays, is timed apart."""
    began = time.perf_counter()
    device = hl.empty(1, device=name).device
    started = time.perf_counter()
    call = PARTS[part](device, folder)
    call()
    first = time.perf_counter() - started
    return [started - began, first, median_seconds(call, lambda: None, lambda: None)]


def in_new_process(*arguments: str, **environment: str) -> Any:
    command = [sys.executable, *arguments]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.latency", description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(first_and_later(options.child[0], options.device, Path(options.child[1])))
        return

    print(f"import: {statistics.median(in_new_process('-c', IMPORT) for _ in range(3)):.3f} s")
    print(f"{'part':9} driver, s  first call, cold cache, s  warm cache, s  later calls, µs")
    for part in PARTS:
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder, "table.npy"), np.arange(SIZE))
            child = [
                "-m",
                "benchmarks.latency",
                "--device",
                options.device,
                "--child",
                part,
                folder,
            ]
            (_, cold, _), (driver, warm, later) = (
                in_new_process(*child, HIPLET_CACHE_DIR=folder, CUDA_CACHE_DISABLE="1")
                for _ in range(2)
            )
        print(f"{part:9} {driver:9.2f} {cold:26.2f} {warm:14.3f} {1e6 * later:16.0f}", flush=True)


if __name__ == "__main__":
    main()
