"""Batches for a graph neural network, which a thread fetches ahead of their use."""

import collections
import contextlib
import dataclasses
import functools
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .._device import Device
from .._native import integer
from .._view import Shape
from ..fs import FileArray
from ..graph import Graph
from ..graph._sampling import checked_fanouts, vertex_column
from ..random import Generator, default_rng


@dataclasses.dataclass
class Batch:
    """A sampled subgraph, under PyTorch Geometric's names. The seeds are its first nodes.

    `n_id` holds places in the graph's `ids`, `e_id` in its `to_csr(transpose=True)`, and `input_id`
    among the loader's seeds.
    """

    x: Tensor | None
    y: Tensor | None
    edge_index: Tensor
    n_id: Tensor
    e_id: Tensor
    input_id: Tensor
    num_sampled_nodes: list[int]
    num_sampled_edges: list[int]

    @property
    def batch_size(self) -> int:
        """The number of seeds."""
        return self.num_sampled_nodes[0]

    def _tensors(self) -> dict[str, Tensor]:
        return {name: one for name, one in vars(self).items() if isinstance(one, Tensor)}

    def to(self, device: Any, non_blocking: bool = False) -> "Batch":
        """The same batch, with its tensors on a PyTorch device."""
        moved = {
            name: tensor.to(device=device, non_blocking=non_blocking)
            for name, tensor in self._tensors().items()
        }
        return dataclasses.replace(self, **moved)


def _place_of(device: Device) -> torch.device:
    """PyTorch calls AMD's GPUs "cuda" too. A build for the CPU can only have host tensors."""
    if device.is_gpu and torch.cuda.is_available():
        return torch.device("cuda", int(device.name.partition(":")[2]))
    return torch.device("cpu")


@functools.cache
def _side_stream(place: torch.device) -> Any:
    """PyTorch keeps freed memory by stream, so all epochs share one."""
    return torch.cuda.Stream(place)


def _torch_dtype(dtype: np.dtype[Any]) -> torch.dtype:
    """Of the types that ml_dtypes adds, only bfloat16 passes between hiplet and PyTorch."""
    found = getattr(torch, dtype.name, None)
    if not isinstance(found, torch.dtype) or (dtype.isbuiltin == 2 and found != torch.bfloat16):
        raise TypeError(
            f"hiplet can't fill tensors of {dtype}: open the file as integers, and view those"
        )
    return found


def _checked_table(table: FileArray | None, name: str, graph: Graph) -> FileArray | None:
    if table is None:
        return None
    if not isinstance(table, FileArray):
        hint = "index what is in memory with each batch's n_id"
        if isinstance(table, str | os.PathLike | np.memmap):
            hint = "open the file with hiplet.fs.FileArray"
        raise TypeError(f"{name} must be a FileArray, not {type(table).__name__}: {hint}")
    if len(table) != graph.num_vertices:
        raise ValueError(
            f"{name} has {len(table)} rows, but the graph has {graph.num_vertices} vertices"
        )
    _torch_dtype(table.dtype)
    return table


def _checked_seeds(seeds: Any, graph: Graph) -> NDArray[np.int64]:
    if seeds is None:
        return np.arange(graph.num_vertices)
    places = vertex_column(seeds, "seeds", graph.device).numpy()
    if places.dtype.kind not in "iu":
        raise TypeError(f"seeds must be integers, not {places.dtype}")
    if places.ndim != 1:
        raise ValueError(f"seeds must have one dimension, not shape {places.shape}")
    if (wrong := np.flatnonzero((places < 0) | (places >= graph.num_vertices))).size:
        raise ValueError(
            f"seeds[{wrong[0]}] is {places[wrong[0]]}, "
            f"but the graph has {graph.num_vertices} vertices"
        )
    return places.astype(np.int64)


class NeighborLoader:
    """Yields a `Batch` for every `batch_size` of the seeds, by `Graph.sample_neighbors`.

    `seeds` are places in the graph's `ids`, and by default all of them. `x` and `y` have a row for
    each vertex. Tensors are on the graph's device, and `prefetch` batches are made ahead of their
    use. Each epoch draws from a new child of `rng`, so leaving one early doesn't change the next.
    """

    def __init__(
        self,
        graph: Graph,
        fanouts: Iterable[int],
        seeds: Any = None,
        *,
        x: FileArray | None = None,
        y: FileArray | None = None,
        batch_size: int = 1024,
        shuffle: bool = False,
        drop_last: bool = False,
        rng: Generator | np.random.Generator | int | None = None,
        replace: bool = False,
        weighted: bool | None = None,
        prefetch: int = 2,
    ) -> None:
        if not isinstance(graph, Graph):
            raise TypeError(f"graph must be a hiplet Graph, not {type(graph).__name__}")
        graph._is_uniform(weighted)
        self._graph, self._seeds = graph, _checked_seeds(seeds, graph)
        self._fanouts, self._replace, self._weighted = checked_fanouts(fanouts), replace, weighted
        self._tables = _checked_table(x, "x", graph), _checked_table(y, "y", graph)
        self._batch_size = integer(batch_size, "batch_size", 1)
        self._shuffle, self._drop_last = shuffle, drop_last
        self._rng, self._prefetch = default_rng(rng), integer(prefetch, "prefetch")

    @property
    def device(self) -> torch.device:
        """Where the batches' tensors are."""
        return _place_of(self._graph.device)

    def __len__(self) -> int:
        whole, rest = divmod(len(self._seeds), self._batch_size)
        return whole + bool(rest and not self._drop_last)

    def __iter__(self) -> Iterator[Batch]:
        (rng,), count = self._rng.spawn(1), len(self._seeds)
        order = rng.permutation(count, device="cpu") if self._shuffle else np.arange(count)
        return self._epoch(order, rng)

    def _epoch(self, order: NDArray[np.int64], rng: Generator) -> Iterator[Batch]:
        """One thread fetches the batches in turn, which fixes the launch that each one draws."""
        fetcher = ThreadPoolExecutor(1, "hiplet-loader")
        pending: collections.deque[Future[Batch]] = collections.deque()
        try:
            for first in range(0, len(self) * self._batch_size, self._batch_size):
                chosen = order[first : first + self._batch_size]
                pending.append(fetcher.submit(self._fetch, chosen, rng))
                if len(pending) > self._prefetch:
                    yield _handed_over(pending.popleft().result())
            while pending:
                yield _handed_over(pending.popleft().result())
        finally:
            fetcher.shutdown(wait=False, cancel_futures=True)

    def _fetch(self, chosen: NDArray[np.int64], rng: Generator) -> Batch:
        """Everything here waits for its result, so the batch is ready for any stream."""
        graph, place = self._graph, self.device

        def allocate(shape: Shape, dtype: Any) -> Tensor:
            return torch.empty(shape, dtype=_torch_dtype(np.dtype(dtype)), device=place)

        def rows(table: FileArray, nodes: Tensor) -> Tensor:
            out = allocate((len(nodes), *table.shape[1:]), table.dtype)
            table.take(nodes, out=out, device=graph.device)
            return out

        # On the default stream, hiplet's calls would wait for the training step that is queued.
        on_gpu = place.type == "cuda"
        with torch.cuda.stream(_side_stream(place)) if on_gpu else contextlib.nullcontext():
            how = self._fanouts, rng, self._replace, self._weighted
            found = graph._sample(self._seeds[chosen], *how, allocate)
            x, y = (None if one is None else rows(one, found.nodes) for one in self._tables)
            places = torch.from_numpy(chosen).to(place)
        return Batch(x, y, found.edge_index, found.nodes, found.edge_ids, places, *found[3:])


def _handed_over(batch: Batch) -> Batch:
    """Keeps the side stream from reusing the batch's memory while the user's stream reads it."""
    for tensor in batch._tensors().values():
        if tensor.is_cuda:
            tensor.record_stream(torch.cuda.current_stream(tensor.device))
    return batch
