"""A graph's rows, and the random walks and neighbour samples that are drawn from them."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .._array import Operand, Output, empty, is_on_device, operand
from .._convert import to_numpy
from .._device import Device
from .._native import check, create, ffi, integer, lib, options
from .._view import Shape
from ..random import Generator, default_rng
from ._adjacency import Adjacency
from ._arguments import MOST_VERTICES, edge_column

MOST_STEPS = 2**30

Allocate = Callable[[Shape, Any], Any]


class CSR(NamedTuple):
    """Vertex v's arcs are `offsets[v]:offsets[v + 1]`, in ascending order of their other `ends`."""

    offsets: Any
    ends: Any
    weights: Any | None


class Subgraph(NamedTuple):
    """A sample, as PyTorch Geometric has it.

    `nodes` are places in the graph's `ids`, the seeds first. `edge_index` has sources above
    targets, as places in `nodes`. `edge_ids` are places in `to_csr(transpose=True)`.
    """

    nodes: Any
    edge_index: Any
    edge_ids: Any
    num_sampled_nodes: list[int]
    num_sampled_edges: list[int]


@contextlib.contextmanager
def c_rows(rows: CSR, device: Device) -> Iterator[Any]:
    """Gives a `hiplet_csr`, whose views last as long as the block."""
    operands = [operand(array, device) for array in rows if array is not None]
    yield ffi.new("hiplet_csr *", [one.view for one in operands])


def vertex_column(vertices: Any, name: str, device: Device) -> Operand:
    if not is_on_device(vertices):
        vertices = to_numpy(vertices, name)
        if vertices.size and vertices.dtype.kind not in "iuO":
            hint = "numpy.flatnonzero" if vertices.dtype == bool else "vertices_of"
            raise TypeError(
                f"{name} must be integers, not {vertices.dtype}: {hint} gives places in ids"
            )
    return edge_column(vertices, np.int64, name, device)


def checked_fanouts(fanouts: Iterable[int]) -> list[int]:
    if not isinstance(fanouts, Iterable):
        raise TypeError(f"fanouts must have a number for each hop, as in [{fanouts}]")
    return [integer(one, "a fan-out", -1, MOST_VERTICES) for one in fanouts]


class Sampling:
    """The methods that a graph on a device and a graph on disk share."""

    device: Device
    num_vertices: int
    num_edges: int
    weighted: bool
    _from_device: bool
    _symmetric: bool
    _adjacencies: dict[int, Adjacency]

    def _rows(self, direction: int, allocate: Allocate) -> CSR:
        raise NotImplementedError

    def _prepare(self, direction: int) -> Adjacency:
        with c_rows(self._rows(direction, self._on_device), self.device) as rows:
            made = create("adjacency", lib.hiplet_adjacency_create, self.device._context, rows)
        return Adjacency(made)

    def _adjacency(self, direction: int) -> Adjacency:
        if self._symmetric:
            direction = lib.HIPLET_OUT_ARCS
        if direction not in self._adjacencies:
            self._adjacencies.setdefault(direction, self._prepare(direction))
        return self._adjacencies[direction]

    def _on_device(self, shape: Shape, dtype: Any) -> Any:
        return empty(shape, dtype, device=self.device)

    def _is_uniform(self, weighted: bool | None) -> bool:
        if weighted and not self.weighted:
            raise ValueError("weighted=True needs a graph with weights")
        return weighted is not None and not weighted

    def to_csr(self, transpose: bool = False) -> CSR:
        """The arcs out of each vertex, or with `transpose` into it, with their given weights."""
        direction = lib.HIPLET_IN_ARCS if transpose else lib.HIPLET_OUT_ARCS
        return self._rows(direction, self._on_device if self._from_device else np.empty)

    def random_walks(
        self,
        starts: Any,
        steps: int,
        rng: Generator | np.random.Generator | int | None = None,
        p: float = 1,
        q: float = 1,
        *,
        restart: float = 0,
        weighted: bool | None = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
    ) -> Any:
        """A row of `steps + 1` places in `ids` for each start, with -1 after a dead end.

        `p` and `q` are node2vec's, and `restart` is the chance that a step goes back to the start.
        Any weights are followed unless `weighted` is False. `dtype` is int64 or int32.
        """
        given = vertex_column(starts, "starts", self.device)
        steps, rng = integer(steps, "steps", most=MOST_STEPS), default_rng(rng)
        settings = options("walk", p=p, q=q, restart=restart, uniform=self._is_uniform(weighted))
        walks = Output(out, self.device)
        if dtype is None:
            dtype = walks.given.dtype if walks.given else np.int64
        if np.dtype(dtype) not in (np.int32, np.int64):
            raise TypeError(f"walks are int32 or int64, not {np.dtype(dtype)}")
        view = walks.view((given.size, steps + 1), np.dtype(dtype), self.device, given)
        rows = self._adjacency(lib.HIPLET_OUT_ARCS)
        with rng._next_launch() as launch, rows.files(given.size) as files:
            walk = given.view, steps, launch, settings, view
            check(lib.hiplet_random_walks(rows.handle, files, *walk))
        return walks.result()

    def sample_neighbors(
        self,
        seeds: Any,
        fanouts: Iterable[int],
        rng: Generator | np.random.Generator | int | None = None,
        replace: bool = False,
        *,
        weighted: bool | None = None,
    ) -> Subgraph:
        """Hop h draws `fanouts[h]` arcs, or all for -1, into each node that the last hop added.

        `seeds` are places in `ids`. Any weights are followed unless `weighted` is False.
        """
        allocate = self._on_device if is_on_device(seeds) else np.empty
        return self._sample(seeds, fanouts, default_rng(rng), replace, weighted, allocate)

    def _sample(
        self,
        seeds: Any,
        fanouts: Iterable[int],
        rng: Generator,
        replace: bool,
        weighted: bool | None,
        allocate: Allocate,
    ) -> Subgraph:
        given, hops = vertex_column(seeds, "seeds", self.device), checked_fanouts(fanouts)
        settings = options("neighbor", replace=bool(replace), uniform=self._is_uniform(weighted))
        threads = given.size
        for fanout in hops:
            threads = min(threads * max(fanout, 1) if fanout >= 0 else self.num_edges, MOST_STEPS)
        rows = self._adjacency(lib.HIPLET_IN_ARCS)
        with rng._next_launch() as launch:
            with rows.files(threads) as files:
                sample = given.view, hops, len(hops), launch, settings
                found = create("subgraph", lib.hiplet_sample_neighbors, rows.handle, files, *sample)
            counts = ffi.new("int64_t[]", len(hops) + 1), ffi.new("int64_t[]", len(hops))
            check(lib.hiplet_subgraph_counts(found, *counts))
            nodes, edges = map(list, counts)
            shapes = (sum(nodes),), (2, sum(edges)), (sum(edges),)
            arrays = [allocate(shape, np.int64) for shape in shapes]
            operands = [operand(array, self.device) for array in arrays]
            check(lib.hiplet_subgraph_write(found, *(one.view for one in operands)))
        return Subgraph(arrays[0], arrays[1], arrays[2], nodes, edges)
