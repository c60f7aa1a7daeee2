"""Random walks, neighbour samples and the loader, against samplers in CUDA, PyTorch and Numba."""

import collections
import os
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import hiplet as hl
from hiplet.fs import FileArray
from hiplet.graph import Graph

from .graph import rmat
from .harness import CPU_CORES, Contest, case, native_peer, require

SCALE, CPU_SCALE = 24, 20
STEPS, SEEDS, FANOUTS = 80, 1024, (15, 10, 5)
BATCHES, FEATURES = 32, 128


def on_host(array: Any) -> Any:
    return hl.asarray(array).numpy()


class Rows:
    """A symmetric R-MAT graph as hiplet's, and as rows that the peers make for themselves."""

    def __init__(self, scale: int, xp: Any, device: hl.Device) -> None:
        src, dst, self.n = rmat(scale, xp, symmetric=True)
        self.graph = Graph.from_edges(src, dst, num_vertices=self.n, device=device)
        keys = xp.sort(src.astype(np.int64) * self.n + dst)
        self.offsets = keys.searchsorted(xp.arange(self.n + 1) * self.n)
        self.ends = (keys % self.n).astype(np.int32)
        self.keys, self.degrees = on_host(keys), np.diff(on_host(self.offsets))
        self._rng = np.random.default_rng(1)

    def some(self, count: int, replace: bool = False) -> Any:
        """Vertices that have arcs, as about half of them do."""
        return self._rng.choice(np.flatnonzero(self.degrees), count, replace)

    def require_arcs(self, src: Any, dst: Any) -> None:
        wanted = np.sort(src * self.n + dst, axis=None)
        found = self.keys.take(self.keys.searchsorted(wanted), mode="clip")
        require((found == wanted).all(), "the graph has no such arc")

    def check_walks(self, *sides: Any) -> None:
        ours, theirs = (on_host(walks)[: 2**14] for walks in sides)
        for walks in ours, theirs:
            self.require_arcs(walks[:, :-1], walks[:, 1:])
        means = [np.log(self.degrees[walks]).mean() for walks in (ours, theirs)]
        require(np.isclose(*means, rtol=0.01), "the walks reach different degrees")

    def check_samples(self, *sides: Any) -> None:
        ours, theirs = ([on_host(array) for array in side[:2]] for side in sides)
        for nodes, edges in ours, theirs:
            self.require_arcs(*nodes[edges])
            require(len(np.unique(nodes)) == len(nodes), "a vertex is two nodes")
            require(np.unique(edges, axis=1).size == edges.size, "an arc is drawn twice")
            drawn, wanted = np.bincount(edges[1]), self.degrees[nodes[:SEEDS]].clip(0, FANOUTS[0])
            require((drawn[:SEEDS] == wanted).all(), "a seed has the wrong number of arcs")
        for one, other in zip(ours, theirs, strict=True):
            require(np.isclose(one.size, other.size, rtol=0.05), "the samples differ in size")


@case(
    "graph.walks",
    "2^22 walks of 80 steps on symmetric R-MAT 24",
    "a plain CSR kernel with cuRAND",
    1.1,
)
def walks(device: hl.Device) -> Contest:
    import cupy

    rows, walk = Rows(SCALE, cupy, device), native_peer("sampling", "walk", device)
    starts = cupy.asarray(rows.some(2**22, replace=True))
    ours, theirs = (cupy.empty((len(starts), STEPS + 1), np.int64) for _ in range(2))

    def peer() -> Any:
        require(not walk(rows.offsets, rows.ends, starts, len(starts), STEPS, theirs), "no launch")
        return theirs

    return Contest(
        lambda: rows.graph.random_walks(starts, STEPS, 1, out=ours), peer, rows.check_walks
    )


def sample_in_torch(offsets: Any, ends: Any, seeds: Any, places: Any) -> tuple[Any, Any]:
    """Floyd's algorithm for all nodes at once. `places` is all -1, before and after."""
    import torch

    def count(*bounds: int) -> Any:
        return torch.arange(*bounds, device=seeds.device)

    nodes, edges, known = [seeds], [], len(seeds)
    places[seeds] = count(known)
    for fanout in FANOUTS:
        first = offsets[nodes[-1]]
        degrees = offsets[nodes[-1] + 1] - first
        lasts = (degrees - fanout).clamp(min=0) + count(fanout)[:, None]
        arcs = torch.randint(2**62, lasts.shape, device=seeds.device) % (lasts + 1)
        for k in range(1, fanout):
            torch.where((arcs[:k] == arcs[k]).any(0), lasts[k], arcs[k], out=arcs[k])
        draws, parents = (lasts < degrees).nonzero(as_tuple=True)
        sources = ends[(arcs + first)[draws, parents]]
        targets = parents + (known - len(first))
        nodes.append(sources[places[sources] < 0].unique().long())
        places[nodes[-1]] = count(known, known + len(nodes[-1]))
        known += len(nodes[-1])
        edges.append(torch.stack([places[sources], targets]))
    found = torch.cat(nodes)
    places[found] = -1
    return found, torch.cat(edges, dim=1)


@case(
    "graph.sample",
    "1024 seeds, fan-outs 15, 10 and 5, no replacement, relabelled, on the same graph",
    "the same in PyTorch operations",
    4,
)
def sample(device: hl.Device) -> Contest:
    import cupy
    import torch

    rows = Rows(SCALE, cupy, device)
    offsets, ends = map(torch.from_dlpack, (rows.offsets, rows.ends))
    seeds = torch.as_tensor(rows.some(SEEDS), device=offsets.device)
    places, rng = torch.full_like(offsets, -1), hl.random.Generator(1)
    return Contest(
        lambda: rows.graph.sample_neighbors(seeds, FANOUTS, rng),
        lambda: sample_in_torch(offsets, ends, seeds, places),
        rows.check_samples,
    )


class HostLoader:
    """Each core makes whole batches, and uploads them on a stream of its own."""

    def __init__(self, folder: Path) -> None:
        import torch

        self._offsets, self._ends, x = (
            np.asarray(np.load(folder / name, mmap_mode="r+"))
            for name in ("offsets.npy", "ends.npy", "x.npy")
        )
        self._x, self._own = torch.from_numpy(x), threading.local()
        self._workers = ThreadPoolExecutor(len(os.sched_getaffinity(0)), initializer=self._start)

    def _start(self) -> None:
        import torch

        torch.set_num_threads(1)
        self._own.places = np.full(len(self._offsets), -1, np.int32)
        self._own.stream = torch.cuda.Stream()

    def _fetch(self, seeds: Any) -> list[Any]:
        import torch

        from . import sampling_peers

        found = sampling_peers.sample(
            self._offsets, self._ends, seeds, np.array(FANOUTS), self._own.places
        )
        nodes, edges = map(torch.from_numpy, found)
        x = torch.empty((len(nodes), FEATURES), pin_memory=True)
        torch.index_select(self._x, 0, nodes, out=x)
        with torch.cuda.stream(self._own.stream):
            batch = [one.pin_memory().cuda(non_blocking=True) for one in (nodes, edges, x)]
        self._own.stream.synchronize()
        return batch

    def __call__(self, seeds: Any) -> Iterator[Any]:
        return self._workers.map(self._fetch, seeds.reshape(-1, SEEDS))


@case(
    "graph.loader",
    "32 such batches of fresh seeds with 512-byte features, graph and features in files in the "
    "page cache, GPU caches of a tenth of each",
    "Numba on 16 CPU cores over mapped files, a batch to a core, index_select, pinned upload",
    2,
)
def loader(device: hl.Device) -> Iterator[tuple[str, Contest]]:
    import cupy
    import torch

    from hiplet.torch import NeighborLoader

    rows, threads = Rows(SCALE, cupy, device), torch.get_num_threads()
    with tempfile.TemporaryDirectory(prefix="hiplet-benchmark-") as name:
        folder, seeds = Path(name), np.empty(BATCHES * SEEDS, np.int64)
        rows.graph.save(folder / "graph")
        np.save(folder / "offsets.npy", on_host(rows.offsets))
        np.save(folder / "ends.npy", on_host(rows.ends))
        features = hl.random.Generator(1).random((rows.n, FEATURES), np.float32)
        np.save(folder / "x.npy", features)
        graph_bytes = rows.offsets.nbytes + rows.ends.nbytes
        graph = Graph.open(folder / "graph", graph_bytes // 10, device=device)
        x, peer = FileArray(folder / "x.npy", cache_bytes=features.nbytes // 10), HostLoader(folder)

        def ours() -> Any:
            batch = collections.deque(NeighborLoader(graph, FANOUTS, seeds, x=x, rng=1), 1).pop()
            return batch.n_id, batch.edge_index, batch.x

        def check(*sides: Any) -> None:
            rows.check_samples(*sides)
            for nodes, _, taken in sides:
                require((on_host(taken) == features[on_host(nodes)]).all(), "the features differ")

        def draw_seeds() -> None:
            seeds[:] = rows.some(len(seeds))

        yield "", Contest(ours, lambda: collections.deque(peer(seeds), 1).pop(), check, draw_seeds)
    torch.set_num_threads(threads)


@case(
    "graph.walks.cpu",
    "2^17 walks of 80 steps on symmetric R-MAT 20",
    "Numba parallel loop, interleaving its walkers",
    None,
    on_gpu=False,
)
def walks_on_cpu(device: hl.Device) -> Contest:
    import numba

    from . import sampling_peers

    numba.set_num_threads(min(CPU_CORES, numba.config.NUMBA_NUM_THREADS))
    rows = Rows(CPU_SCALE, np, device)
    starts = rows.some(2**17, replace=True)
    return Contest(
        lambda: rows.graph.random_walks(starts, STEPS, 1),
        lambda: sampling_peers.walk(rows.offsets, rows.ends, starts, STEPS),
        rows.check_walks,
    )


@case(
    "graph.sample.cpu",
    "1024 seeds, fan-outs 15, 10 and 5, on the same graph",
    "Numba on one core, with a table of all vertices",
    None,
    on_gpu=False,
)
def sample_on_cpu(device: hl.Device) -> Contest:
    from . import sampling_peers

    rows = Rows(CPU_SCALE, np, device)
    seeds, places = rows.some(SEEDS), np.full(rows.n, -1, np.int32)
    return Contest(
        lambda: rows.graph.sample_neighbors(seeds, FANOUTS, 1),
        lambda: sampling_peers.sample(rows.offsets, rows.ends, seeds, np.array(FANOUTS), places),
        rows.check_samples,
    )
