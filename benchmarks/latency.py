"""Times an import, each part's first call in a new process, and its later calls on small arrays.

A first call is timed on a large input too, which may need more kernels compiled. With `--families`,
it times the first result of each stencil of the GPU's families instead.
"""

import argparse
import itertools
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

from . import harness
from .harness import FAMILY_SIZE, draws_for, median_seconds
from .stencil_problems import Problem, draw_flat, draw_small, draw_solid

SMALL, LARGE = 2**10, 2**20
IMPORT = (
    "import numpy, time; t = time.perf_counter(); import hiplet; print(time.perf_counter() - t)"
)
FAMILIES = {"2d": draw_flat, "3d": draw_solid, "small": draw_small}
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


def member_of(family: str, number: int) -> Problem:
    return FAMILIES[family](draws_for(f"stencil.family.{family}", number))


def first_result(problem: Problem, name: str) -> float:
    """From the rule's text to the last step, with the cells already on the device."""
    ones = np.ones(problem.shape, problem.dtype)
    cells = {field: hl.asarray(ones, device=name) for field in problem.fields}
    began = time.perf_counter()
    problem.stencil().run(cells, problem.steps, boundary=problem.boundary, device=name)
    return time.perf_counter() - began


def in_new_process(*arguments: str, **environment: str) -> Any:
    command = [sys.executable, *arguments]
    return json.loads(subprocess.check_output(command, env=os.environ | environment))


def in_child(name: str, part: str, number: int, folder: str) -> Any:
    """`folder` holds all the kernels that the child finds compiled."""
    options = "--device", name, "--seed", str(harness.family_seed)
    child = "-m", "benchmarks.latency", *options, "--child", part, str(number), folder
    return in_new_process(*child, HIPLET_CACHE_DIR=folder, CUDA_CACHE_DISABLE="1")


def cold_and_warm(part: str, name: str, size: int) -> list[list[float]]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "table.npy"), np.arange(size))
        return [in_child(name, part, size, folder) for _ in range(2)]


def print_parts(name: str) -> None:
    print(f"import: {statistics.median(in_new_process('-c', IMPORT) for _ in range(3)):.3f} s")
    print(f"{'part':9} elements  driver, s  first, cold cache, s  warm cache, s  later calls, µs")
    for part in PARTS:
        for size in (SMALL,) if part in ("random", "kernel") else (SMALL, LARGE):
            (_, cold, _), (driver, warm, later) = cold_and_warm(part, name, size)
            times = f"{driver:10.2f} {cold:21.2f} {warm:14.3f} {1e6 * later:16.0f}"
            print(f"{part:9} {size:8} {times}", flush=True)


def print_families(name: str) -> None:
    print("family  first, cold cache, s")
    for family, number in itertools.product(FAMILIES, range(FAMILY_SIZE)):
        with tempfile.TemporaryDirectory() as folder:
            seconds = in_child(name, family, number, folder)
        print(f"{family:6} {seconds:21.2f}  {member_of(family, number)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.latency", description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--families", action="store_true", help="time the families' stencils")
    parser.add_argument("--seed", type=int, default=harness.family_seed, help="draws the families")
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    harness.family_seed = options.seed
    if options.child:
        part, number, folder = options.child
        if part in FAMILIES:
            print(first_result(member_of(part, int(number)), options.device))
        else:
            print(first_and_later(part, options.device, int(number), Path(folder)))
    elif options.families:
        print_families(options.device)
    else:
        print_parts(options.device)


if __name__ == "__main__":
    main()
