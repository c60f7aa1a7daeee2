"""PageRank, against power iteration on cuSPARSE and SciPy, and against torch_geometric."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import hiplet as hl
from hiplet.graph import Graph, pagerank

from .harness import Contest, case, require

DAMPING, TOLERANCE = 0.85, 1e-5
CUSPARSE = "cuSPARSE power iteration through CuPy"
Edges = tuple[Any, Any, int]


def rmat(scale: int, xp: Any, symmetric: bool = False) -> Edges:
    """Graph500's, with 16 edges a vertex before repeats are dropped. Ids and edges are shuffled."""
    rng, n = xp.random.RandomState(1), 2**scale
    src, dst = xp.zeros((2, 16 * n), np.int32)
    for _ in range(scale):
        quadrant = rng.random_sample(16 * n)
        src = 2 * src + (quadrant >= 0.76)
        dst = 2 * dst + (((quadrant >= 0.57) & (quadrant < 0.76)) | (quadrant >= 0.95))
    ids = rng.permutation(n).astype(np.int64)
    src, dst = ids[src], ids[dst]
    keys = xp.sort(xp.concatenate([src * n + dst, dst * n + src]) if symmetric else src * n + dst)
    keys = xp.concatenate(
        [keys[:1], keys[1:][keys[1:] != keys[:-1]]]
    )  # NumPy's unique takes minutes
    keys = keys[rng.permutation(len(keys))]
    return (keys // n).astype(np.int32), (keys % n).astype(np.int32), n


def uniform(xp: Any) -> Edges:
    n = 2**24
    return (
        xp.arange(16 * n, dtype=np.int32) // 16,
        xp.random.RandomState(1).randint(0, n, 16 * n, np.int32),
        n,
    )


def lattice(xp: Any) -> Edges:
    cells = xp.arange(4096**2, dtype=np.int32).reshape(4096, 4096)
    src = xp.concatenate([cells[:-1].ravel(), cells[:, :-1].ravel()])
    dst = xp.concatenate([cells[1:].ravel(), cells[:, 1:].ravel()])
    kept = xp.random.RandomState(1).random_sample(len(src)) >= 0.3
    return (
        xp.concatenate([src[kept], dst[kept]]),
        xp.concatenate([dst[kept], src[kept]]),
        cells.size,
    )


def web(xp: Any) -> Edges:
    """Hosts of 1,024 pages, whose first pages get more than their share of the links."""
    rng, n, host = xp.random.RandomState(1), 2**23, 1024
    src = xp.arange(16 * n, dtype=np.int32) // 16
    elsewhere = rng.randint(0, n // host, len(src), np.int32)
    hosts = xp.where(rng.random_sample(len(src)) < 0.97, src // host, elsewhere)
    return src, hosts * host + (host * rng.random_sample(len(src)) ** 2).astype(np.int32), n


class PowerIteration:
    """Stops on the same L1 bound as hiplet. All but the product is fused into two kernels."""

    def __init__(
        self,
        src: Any,
        dst: Any,
        n: int,
        weights: Any = None,
        damping: float = DAMPING,
        tol: float = TOLERANCE,
        dtype: type = np.float32,
    ) -> None:
        import cupy
        from cupyx.scipy import sparse

        self.damping, self.tol, self.real = damping, tol, dtype
        leaving = cupy.bincount(src, weights, minlength=n).astype(dtype)
        # Sorting packed keys is many times faster than coo_matrix.tocsr.
        keys = cupy.ElementwiseKernel(
            "int32 src, int32 dst", "uint64 key", "key = (unsigned long long)dst << 32 | src;"
        )(src, dst)
        if weights is not None:
            weights = weights[keys.argsort()]
        keys.sort()
        sources = keys.astype(np.int32)
        offsets = keys.searchsorted(cupy.arange(n + 1, dtype=np.uint64) << 32).astype(np.int32)
        entries = (damping / leaving)[sources]
        if weights is not None:
            entries *= weights
        self.matrix = sparse.csr_matrix((entries, sources, offsets), (n, n))
        self.matrix.has_canonical_format = True  # the product adds repeated arcs up by itself
        self.dangling = cupy.flatnonzero(leaving == 0).astype(np.int32)
        self.update = cupy.ElementwiseKernel(
            "T old, T restart, T lost",
            "T rank, T change",
            f"rank += (T({1 - damping}) + T({damping}) * lost) * restart;"
            "change = fabs(rank - old);",
        )

    def __call__(self, restart: Any = None) -> Any:
        import cupy

        n = self.matrix.shape[0]
        ranks = cupy.full(n, 1 / n, self.real) if restart is None else restart
        restart, change = self.real(1 / n) if restart is None else restart, cupy.empty_like(ranks)
        while True:
            ranks, _ = self.update(
                ranks, restart, ranks[self.dangling].sum(), self.matrix @ ranks, change
            )
            if float(change.sum()) * self.damping / (1 - self.damping) <= self.tol:
                return ranks


def close(ours: Any, theirs: Any, tol: float = TOLERANCE) -> None:
    distance = np.abs(np.asarray(ours.ranks) - hl.asarray(theirs).numpy()).sum(dtype=np.float64)
    require(ours.error_bound <= tol and distance <= 2 * tol, f"the ranks are {distance} apart")


def solving(
    name: str,
    work: str,
    goal: float,
    make: Callable[[Any], Edges],
    weighted: bool = False,
    method: str = "auto",
    damping: float = DAMPING,
    tol: float = TOLERANCE,
    dtype: type = np.float32,
) -> None:
    @case(name, work, CUSPARSE, goal)
    def setup(device: hl.Device) -> Contest:
        import cupy

        src, dst, n = make(cupy)
        weights = None
        if weighted:
            weights = (0.1 + cupy.random.RandomState(2).random_sample(len(src))).astype(dtype)
        graph = Graph.from_edges(src, dst, weights, n)
        return Contest(
            lambda: pagerank(graph, damping, tol, method, dtype=dtype),
            PowerIteration(src, dst, n, weights, damping, tol, dtype),
            functools.partial(close, tol=tol),
        )


solving(
    "pagerank.rmat22",
    "R-MAT 22, ids shuffled, float32, L1 bound 1e-5, both graphs built untimed",
    2.7,
    lambda xp: rmat(22, xp),
)
solving("pagerank.rmat24", "R-MAT 24, likewise", 2.7, lambda xp: rmat(24, xp))
solving("pagerank.uniform", "2^24 vertices, 16 random edges each, likewise", 2, uniform)
solving("pagerank.road", "4096² lattice with 30% of its edges removed, likewise", 4, lattice)
solving(
    "pagerank.web", "2^23 vertices in hosts of 1024, 16 links each, 97% inside the host", 2.7, web
)
solving(
    "pagerank.weighted",
    "R-MAT 22 with random weights, float32",
    2.1,
    lambda xp: rmat(22, xp),
    weighted=True,
)
solving(
    "pagerank.damping",
    "the lattice at damping 0.99, float64, L1 bound 1e-6",
    6,
    lattice,
    damping=0.99,
    tol=1e-6,
    dtype=np.float64,
)
solving("pagerank.push", "all of R-MAT 22 by push", 0.4, lambda xp: rmat(22, xp), method="push")


@case(
    "pagerank.from_edges",
    "R-MAT 22 from unsorted edges on the device to ranks",
    "CuPy, sorting the edges to CSR, then the same iteration",
    1.5,
)
def from_edges(device: hl.Device) -> Contest:
    import cupy

    src, dst, n = rmat(22, cupy)
    return Contest(
        lambda: pagerank(Graph.from_edges(src, dst, num_vertices=n), dtype=np.float32),
        lambda: PowerIteration(src, dst, n)(),
        close,
    )


@case("pagerank.local", "the lattice, personalised on one vertex, by push", CUSPARSE, 27)
def local(device: hl.Device) -> Contest:
    import cupy

    src, dst, n = lattice(cupy)
    graph, iterate = Graph.from_edges(src, dst, num_vertices=n), PowerIteration(src, dst, n)
    vertex, restart = int(src[len(src) // 8]), cupy.zeros(n, np.float32)
    restart[vertex] = 1
    return Contest(
        lambda: pagerank(graph, method="push", personalization={vertex: 1}, dtype=np.float32),
        lambda: iterate(restart),
        close,
    )


@case(
    "pagerank.crossover",
    "push on the GPU alone; the case where handing over does best",
    "hiplet with a crossover to the CPU",
    None,
)
def crossover(device: hl.Device) -> Iterator[tuple[str, Contest]]:
    import cupy

    for scale in (10, 14, 18):
        src, dst, n = rmat(scale, cupy)
        graph = Graph.from_edges(src, dst, num_vertices=n)
        push = functools.partial(pagerank, graph, method="push", personalization={int(src[0]): 1})
        for below in (100, 1000, 10000):
            yield (
                f"R-MAT {scale}, below {below}",
                Contest(
                    functools.partial(push, crossover=0),
                    functools.partial(push, crossover=below),
                    lambda ours, theirs: close(ours, theirs.ranks),
                ),
            )


@case(
    "pagerank.batch",
    "1024 sources, symmetric R-MAT 18, push threshold 1e-5, the best 32 of each, "
    "graph built untimed",
    "torch_geometric get_ppr on 16 CPU cores, making its CSR each call",
    20,
)
def batch(device: hl.Device) -> Contest:
    import cupy
    import numba
    import torch
    from torch_geometric.utils import get_ppr

    src, dst, n = rmat(18, cupy, symmetric=True)
    graph, edges = (
        Graph.from_edges(src, dst, num_vertices=n),
        np.stack([src.get(), dst.get()]).astype(np.int64),
    )
    edges, degrees = edges.take(np.lexsort(edges[::-1]), axis=1), np.bincount(edges[0], minlength=n)
    sources = np.random.default_rng(1).choice(np.flatnonzero(degrees), 1024, replace=False)

    def peer() -> Any:
        numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)
        return get_ppr(torch.as_tensor(edges), 1 - DAMPING, 1e-5, torch.as_tensor(sources), n)

    def check(ours: Any, theirs: Any) -> None:
        """Each side is below the truth by at most the threshold times the degree."""
        scores = dict(zip(map(tuple, theirs[0].T.tolist()), theirs[1].tolist(), strict=True))
        for source, vertices, values in zip(sources, ours.vertices, ours.scores, strict=True):
            expected = np.array([scores.get((source, vertex), 0) for vertex in vertices])
            require(
                values[0] > 0
                and (abs(values - expected) <= 1e-5 * degrees[vertices] / (1 - DAMPING)).all(),
                "the scores differ",
            )

    return Contest(lambda: hl.graph.pagerank_batch(graph, sources, 32, DAMPING, 1e-5), peer, check)


@case("pagerank.cpu", "R-MAT 20, L1 bound 1e-5", "SciPy power iteration", 2, on_gpu=False)
def on_cpu(device: hl.Device) -> Contest:
    from scipy import sparse

    src, dst, n = rmat(20, np)
    graph, degrees = (
        Graph.from_edges(src, dst, num_vertices=n, device=device),
        np.bincount(src, minlength=n),
    )
    matrix = sparse.csr_array(((DAMPING / degrees[src]).astype(np.float32), (dst, src)), (n, n))
    dangling = np.flatnonzero(degrees == 0)

    def peer() -> Any:
        ranks = np.full(n, 1 / n, np.float32)
        while True:
            before, ranks = ranks, matrix @ ranks
            ranks += (1 - DAMPING + DAMPING * before[dangling].sum()) / n
            if np.abs(ranks - before).sum() * DAMPING / (1 - DAMPING) <= TOLERANCE:
                return ranks

    return Contest(lambda: pagerank(graph, dtype=np.float32), peer, close)
