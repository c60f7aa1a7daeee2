"""Times each workload across MPI ranks, beside one rank doing it all without MPI.

Run it as `mpiexec -n N python -m benchmarks.mpi`. The sizes are those of the whole problem, the
data starts and ends on the devices, and each answer is checked against the lone rank's.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from mpi4py import MPI

import hiplet as hl
from hiplet import mpi

RUNS, EDGES_PER_VERTEX, TOLERANCE = 5, 16, 1e-5


@dataclass
class Workload:
    """Rank 0 runs `alone`, and asks whether the `whole` of the shared answer `agrees`."""

    name: str
    work: str
    shared: Callable[[], Any]
    alone: Callable[[], Any]
    whole: Callable[[Any], Any]
    agrees: Callable[[Any, Any], bool] = np.array_equal
    facts: Callable[[Any], dict[str, Any]] = lambda answer: {}


def scattered(
    world: mpi.World, method: str, shape: tuple[int, ...], **more: Any
) -> tuple[Any, Any]:
    """Random input on the device: this rank's piece, and on rank 0 all of it."""
    own, seed = world.share(shape[0]), more.pop("seed", 1)
    draw_piece, draw_all = (
        getattr(hl.random.Generator(seed, device=world.device), method) for _ in range(2)
    )
    piece = mpi.draw(world, draw_piece, (own.stop - own.start, *shape[1:]), **more)
    whole = None if world.rank else hl.asarray(draw_all(size=shape, **more), device=world.device)
    return hl.asarray(piece, device=world.device), whole


def stencil(world: mpi.World, sizes: argparse.Namespace) -> Iterator[Workload]:
    jacobi = hl.stencil.Stencil(
        "next.u = 0.25f * (u(-1,0) + u(1,0) + u(0,-1) + u(0,1));", {"u": np.float32}
    )
    slab, grid = scattered(world, "random", (sizes.side, sizes.side), dtype=np.float32)
    yield Workload(
        "stencil",
        f"5-point float32, {sizes.side}², {sizes.steps} steps",
        lambda: mpi.run_stencil(world, jacobi, slab, sizes.steps, exchange_every=sizes.every),
        lambda: jacobi.run(grid, sizes.steps),
        lambda piece: mpi.gather(world, piece),
    )


def sort(world: mpi.World, sizes: argparse.Namespace) -> Iterator[Workload]:
    own, keys = scattered(world, "normal", (sizes.keys,))
    yield Workload(
        "sort",
        f"{sizes.keys} normal float64 keys",
        lambda: mpi.sort(world, own),
        lambda: hl.sort(keys),
        lambda piece: mpi.gather(world, piece),
        facts=lambda piece: {
            "most_load": int(mpi.gather(world, [len(piece)]).max()) * world.size / sizes.keys
        },
    )


def pagerank(world: mpi.World, sizes: argparse.Namespace) -> Iterator[Workload]:
    n, work = sizes.vertices, f"{sizes.vertices} vertices, {EDGES_PER_VERTEX} random edges each"
    own, edges = zip(
        *(
            scattered(world, "integers", (EDGES_PER_VERTEX * n,), low=n, dtype=np.int32, seed=seed)
            for seed in (1, 2)
        ),
        strict=True,
    )
    building = Workload(
        "graph",
        work,
        lambda: mpi.Graph(world, *own, num_vertices=n),
        lambda: hl.graph.Graph.from_edges(*edges, num_vertices=n),
        lambda graph: graph.num_edges,
        lambda arcs, graph: arcs == graph.num_edges,
    )
    yield building
    parts, graph = building.shared(), None if world.rank else building.alone()
    yield Workload(
        "pagerank",
        f"{work}, float32, L1 bound {TOLERANCE:g}",
        lambda: mpi.pagerank(parts, tol=TOLERANCE, dtype=np.float32),
        lambda: hl.graph.pagerank(graph, tol=TOLERANCE, dtype=np.float32),
        lambda result: result.ranks.numpy(),
        lambda ranks, result: (
            np.abs(ranks - result.ranks.numpy()).sum(dtype=float) <= 2 * TOLERANCE
        ),
        lambda result: {"sweeps": result.stats["iterations"]},
    )


def random(world: mpi.World, sizes: argparse.Namespace) -> Iterator[Workload]:
    own, values = scattered(world, "normal", (sizes.keys,))
    yield Workload(
        "random",
        f"{sizes.keys} normal float64 values",
        lambda: mpi.draw(world, hl.random.Generator(2).normal, own.shape, out=own),
        lambda: hl.random.Generator(2).normal(out=values),
        lambda piece: mpi.gather(world, piece),
    )


PARTS = {setup.__name__: setup for setup in (stencil, sort, pagerank, random)}


def timed(run: Callable[[], Any], comm: MPI.Comm) -> float:
    """Until the last of `comm`'s ranks has finished."""
    comm.Barrier()
    began = time.perf_counter()
    run()
    comm.Barrier()
    return time.perf_counter() - began


def measure(world: mpi.World, one: Workload) -> dict[str, Any]:
    before = world.bytes_received
    answer = one.shared()
    received = mpi.gather(world, [world.bytes_received - before])
    whole, facts = one.whole(answer), one.facts(answer)
    with world.together():
        if not world.rank and not one.agrees(whole, one.alone()):
            raise AssertionError(f"wrong answer: {one.name}")
    del answer, whole

    # By turns, so that a change in the machine's load falls on both.
    shared, alone = [], []
    for _ in range(RUNS):
        shared.append(timed(one.shared, MPI.COMM_WORLD))
        alone.append(0.0 if world.rank else timed(one.alone, MPI.COMM_SELF))
    return {
        "case": one.name,
        "work": one.work,
        "seconds": statistics.median(shared),
        "alone_seconds": statistics.median(alone),
        "bytes": int(received.sum()),
        "most_bytes": int(received.max()),
        **facts,
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mpi", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--side", type=int, default=4096, help="of the stencil's grid")
    parser.add_argument("--steps", type=int, default=96)
    parser.add_argument("--every", type=int, help="steps between the stencil's exchanges")
    parser.add_argument("--keys", type=int, default=2**24, help="to sort, and values to draw")
    parser.add_argument("--vertices", type=int, default=2**20)
    parser.add_argument("--device")
    parser.add_argument("--gpu-aware", action="store_true")
    parser.add_argument("--json", type=Path, metavar="FILE")
    given = parser.parse_args()

    world, cases = mpi.World(device=given.device, gpu_aware=given.gpu_aware), []
    for part in given.parts:
        for one in PARTS[part](world, given):
            cases.append(row := measure(world, one))
            if not world.rank:
                print(
                    f"{one.name:9} {row['seconds']:8.4f} s on {world.size}, "
                    f"{row['alone_seconds']:8.4f} s alone, "
                    f"{row['alone_seconds'] / row['seconds']:5.2f}x, "
                    f"{row['bytes']:14,} bytes exchanged: {one.work}",
                    flush=True,
                )
    if given.json and not world.rank:
        report = {"device": world.device.description, "ranks": world.size, "cases": cases}
        given.json.write_text(json.dumps(report, indent=1) + "\n")


if __name__ == "__main__":
    main()
