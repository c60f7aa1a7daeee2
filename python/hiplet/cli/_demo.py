"""Run all five parts on the best device, and check each against NumPy."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import cdf, fs, graph, random, reference, stencil
from .._device import Device, choose
from ._report import Report, duration, table, working

_SEED = 2024


class Case(NamedTuple):
    work: str
    compute: Callable[[], Any]
    expected: Any
    tolerance: float = 0
    """Of the L1 distance. Without one, every element must be equal."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has only the options that every command has."""


def _random(device: Device, n: int, _folder: Path) -> Case:
    return Case(
        f"{n:,} Philox words",
        lambda: random.Generator(_SEED).bits(n, device=device),
        reference.philox(_SEED, n),
    )


def _fs(device: Device, n: int, folder: Path) -> Case:
    offsets, starts, steps = np.random.default_rng(_SEED).permutation(n), np.arange(n // 256), 100
    offsets.tofile(folder / "table")
    file = fs.FileArray(folder / "table", device=device)
    return Case(
        f"{len(starts):,} walkers, {steps} steps through a file",
        lambda: file.walk(starts, steps),
        reference.walk(offsets, starts, steps),
    )


def _graph(device: Device, n: int, _folder: Path) -> Case:
    vertices = n // 16
    src, dst = (np.random.default_rng(_SEED).random((2, n)) ** 3 * vertices).astype(np.int64)
    built = graph.Graph.from_edges(src, dst, num_vertices=vertices, device=device)
    return Case(
        f"PageRank of {n:,} arcs",
        lambda: graph.pagerank(built, tol=1e-6).ranks,
        reference.pagerank(src, dst, vertices),
        tolerance=1e-6,
    )


def _cdf(device: Device, n: int, _folder: Path) -> Case:
    keys = np.random.default_rng(_SEED).lognormal(size=n)
    return Case(f"sort {n:,} float64 keys", lambda: cdf.sort(keys, device=device), np.sort(keys))


def _stencil(device: Device, n: int, _folder: Path) -> Case:
    side, steps = round(n**0.5), 24
    cells = np.random.default_rng(_SEED).random((side, side), np.float32)
    jacobi = stencil.Stencil(
        "next.u = 0.25f * (u(-1,0) + u(1,0) + u(0,-1) + u(0,1));", {"u": np.float32}, device=device
    )
    return Case(
        f"{steps} Jacobi steps on {side} x {side} cells",
        lambda: jacobi.run(cells, steps),
        reference.step(lambda u: 0.25 * (u(-1, 0) + u(1, 0) + u(0, -1) + u(0, 1)), cells, steps),
    )


_PARTS = {"random": _random, "fs": _fs, "graph": _graph, "cdf": _cdf, "stencil": _stencil}


def _verdict(case: Case, result: Any) -> tuple[bool, str]:
    if case.tolerance:
        distance = np.abs(result - case.expected).sum()
        return bool(distance <= case.tolerance), f"L1 error {distance:.1e}"
    wrong = np.count_nonzero(result != case.expected)
    return not wrong, f"{wrong:,} values differ" if wrong else "identical"


def run(arguments: argparse.Namespace) -> Report:
    device = choose(arguments.device)
    n = 2**14 if device.name.startswith("sim") else 2**20
    parts: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as folder:
        for part, prepare in _PARTS.items():
            with working(f"{part}: preparing and compiling"):
                case = prepare(device, n, Path(folder))
                case.compute()
            with working(part) as work:
                result = case.compute()
            ok, check = _verdict(case, result)
            parts.append(
                {"part": part, "work": case.work, "seconds": work.seconds, "ok": ok, "check": check}
            )

    rows = [
        (p["part"], p["work"], duration(p["seconds"]), "ok" if p["ok"] else "MISMATCH", p["check"])
        for p in parts
    ]
    wrong = [one["part"] for one in parts if not one["ok"]]
    return Report(
        {"device": device.name, "ok": not wrong, "parts": parts},
        f"On {device.name} ({device.description}). Times include copies, but no compiling.\n\n"
        + table(("part", "work", "time", "result", "against NumPy"), rows, "time"),
        f"NumPy disagrees on {', '.join(wrong)}" if wrong else "",
    )
