"""PageRank."""

import functools
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._array import Output, asarray, is_on_device, operand
from .._device import DeviceLike, choose
from .._errors import ConvergenceError
from .._native import check, ffi, integer, lib
from ._arguments import ROUNDS_LOGGED, PageRankOptions
from ._graph import PICKLE_VERSION, Graph, check_pickle_version

_METHODS = ("auto", "pull", "push")
_RESULT_BYTES = ffi.sizeof("hiplet_pagerank_result")


class PageRank:
    """`ranks[i]` belongs to `graph.ids[i]`. They are within `error_bound` of the truth, in L1."""

    def __init__(self, graph: Graph, ranks: Any, result: Any, rounds: Any) -> None:
        self.graph = graph
        self.ranks = ranks
        self.error_bound: float = result.error_bound
        self._result, self._rounds = result, rounds

    def __repr__(self) -> str:
        vertices, bound = self.graph.num_vertices, self.error_bound
        return f"<hiplet.graph.PageRank of {vertices} vertices, within {bound:.2g} in L1>"

    def top(self, k: int = 10) -> list[tuple[Any, float]]:
        """The best (label, rank) pairs. Of equal ranks, the earlier label comes first."""
        ranks = operand(self.ranks).numpy()
        k = min(integer(k, "k"), len(ranks))
        contenders = np.flatnonzero(ranks >= np.partition(ranks, -k)[-k]) if k else np.arange(0)
        best = contenders[np.argsort(-ranks[contenders], kind="stable")[:k]]
        return list(zip(self.graph.ids[best].tolist(), ranks[best].tolist(), strict=True))

    def to_arrow(self) -> Any:
        """A `pyarrow.Table` with the columns id and rank, which pandas and Polars take."""
        import pyarrow as pa

        ids = self.graph.ids
        try:
            labels = pa.array(ids.tolist() if ids.dtype.kind in "SUT" else ids)
        except (pa.ArrowException, OverflowError) as error:
            raise TypeError(f"these labels don't fit in one column: {error}") from None
        return pa.table({"id": labels, "rank": np.array(operand(self.ranks).numpy())})

    @functools.cached_property
    def stats(self) -> dict[str, Any]:
        """Seconds by phase, iterations, and the first 4,096 rounds' sizes, fit for JSON."""
        result, graph = self._result, self.graph
        seconds = {
            "load": graph.seconds["load"],
            "preprocessing": graph.seconds["build"] + result.prepare_seconds,
            "pagerank": result.iterate_seconds,
            "normalize": result.normalize_seconds,
        }
        return {
            "device": graph.device.name,
            "method": _METHODS[result.method],
            "error_bound": self.error_bound,
            "seconds": seconds | {"total": sum(seconds.values())},
            "iterations": result.iterations,
            "gpu_iterations": result.device_iterations if graph.device.name != "cpu" else 0,
            "rounds": [
                {"worklist": one.worklist, "blocks": one.blocks, "method": _METHODS[one.method]}
                for one in self._rounds[0 : min(result.iterations, ROUNDS_LOGGED)]
            ],
        }

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": PICKLE_VERSION,
            "graph": self.graph,
            "ranks": operand(self.ranks).numpy(),
            "on_device": is_on_device(self.ranks),
            "stats": self.stats,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_version(state)
        self.graph, ranks, self.__dict__["stats"] = state["graph"], state["ranks"], state["stats"]
        self.ranks = asarray(ranks, device=self.graph.device) if state["on_device"] else ranks
        self.error_bound = self.stats["error_bound"]


def warm_start(initial: Any, graph: Any) -> Any:
    """An earlier result as ranks for `graph`, matched by label. Anything else stays as it is.

    New vertices start as the lowest of the old. With nothing in common there is no warm start.
    """
    if not isinstance(initial, PageRank):
        return initial
    if initial.graph is graph:
        return initial.ranks if graph.num_vertices else None
    old, new, ranks = initial.graph.ids, graph.ids, operand(initial.ranks).numpy()
    if not len(old):
        return None
    if old.dtype.kind == new.dtype.kind == "i":
        places = np.searchsorted(old, new).clip(max=len(old) - 1)
        places[old[places] != new] = -1
    else:
        numbers = {label: i for i, label in enumerate(old.tolist())}
        places = np.array([numbers.get(label, -1) for label in new.tolist()], np.int64)
    if not ranks[places[places >= 0]].any():
        return None
    return np.where(places >= 0, ranks[places], ranks.min()).astype(np.float64)


def _check_device(graph: Graph, device: DeviceLike) -> None:
    if not isinstance(graph, Graph):
        raise TypeError(
            f"graph must be a hiplet.graph.Graph, not {type(graph).__name__}: "
            "make one with Graph.from_frame, from_edges, from_scipy or from_networkx"
        )
    if device is not None and choose(device, graph).name != graph.device.name:
        raise ValueError(f"this graph is on {graph.device}, not {device}: build it there")


def pagerank(
    graph: Graph,
    damping: float = 0.85,
    tol: float | None = None,
    method: str = "auto",
    personalization: Any = None,
    *,
    dangling: Any = None,
    initial: Any = None,
    dtype: DTypeLike | None = None,
    iterations: int | None = None,
    max_iterations: int | None = None,
    crossover: int | None = None,
    out: Any = None,
    device: DeviceLike = None,
) -> PageRank:
    """Ranks within `tol` of the true ones in L1: by default 1e-6, or 1e-5 for float32.

    `personalization`, `dangling` and the warm start `initial` are arrays, or dicts by label.
    `initial` may be an earlier result too, even one whose graph had other vertices.
    `iterations` runs exactly that many plain sweeps instead. "push" gives the same bits everywhere,
    and finishes on the CPU once its worklist is below `crossover`. A `ConvergenceError` carries
    the partial result.
    """
    _check_device(graph, device)
    if method not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(_METHODS)}, not {method!r}")
    settings = PageRankOptions(damping, tol, iterations, max_iterations)
    settings.struct.method = _METHODS.index(method)
    if crossover is not None:
        settings.struct.crossover = integer(crossover, "crossover")
    settings.set_distributions(
        graph.vertices_of,
        graph.device,
        personalization=personalization,
        dangling=dangling,
        initial=warm_start(initial, graph),
    )

    result, rounds = ffi.new("hiplet_pagerank_result *"), settings.rounds
    target = Output(out, graph.device)
    if dtype is None:
        dtype = target.given.dtype if target.given else np.float64
    placed = graph if graph._from_device else None
    view = target.view((graph.num_vertices,), dtype, graph.device, placed, *settings.operands)
    try:
        check(lib.hiplet_pagerank(graph._graph, settings.struct, view, result, _RESULT_BYTES))
    except ConvergenceError as error:
        error.result = PageRank(graph, target.result(), result, rounds)
        raise
    return PageRank(graph, target.result(), result, rounds)


class TopRanks(NamedTuple):
    """A row for each source, best first, padded with vertex -1 and score 0."""

    vertices: NDArray[np.int64]
    """Places in `graph.ids`."""
    scores: NDArray[np.float64]


def pagerank_batch(
    graph: Graph,
    sources: Iterable[Hashable],
    k: int = 10,
    damping: float = 0.85,
    threshold: float = 1e-5,
    *,
    device: DeviceLike = None,
) -> TopRanks:
    """The top `k` of the PageRank personalised on each of the labels `sources`.

    Each is pushed until no residual reaches `threshold` times its vertex's out-degree. Scores are
    then low by at most the residual left: on an undirected graph, `threshold` times the degree.
    """
    _check_device(graph, device)
    if isinstance(sources, str):
        raise TypeError(f"sources must be a list of labels: for one, write [{sources!r}]")
    labels = operand(sources, graph.device) if is_on_device(sources) else None
    starts = operand(graph.vertices_of(labels.numpy().tolist() if labels else sources))
    shape, best, scores = (starts.size, integer(k, "k")), Output(None), Output(None)
    views = (
        best.view(shape, np.int64, graph.device, labels),
        scores.view(shape, np.float64, graph.device, labels),
    )
    check(lib.hiplet_pagerank_batch(graph._graph, starts.view, damping, threshold, *views))
    return TopRanks(best.result(), scores.result())
