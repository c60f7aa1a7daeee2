"""PageRank by pull, with one all-gather a sweep."""

from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike

from .._array import Output, copyto, operand
from .._errors import ConvergenceError
from .._native import check, create, ffi, lib
from .._view import c_dtype
from ..graph import PageRank
from ..graph.for_mpi import PageRankOptions, warm_start
from ._graph import Graph
from ._rows import scratch
from ._transport import AllGather

_FLOAT32_TOLERANCE, _FLOAT32_ROUNDING = 1e-5, 2.0**-23


def _sweep(graph: Graph, sweeper: Any) -> None:
    """Neighbouring ranks both have a flow for the vertex at their common bound."""
    starts = [bound + rank for rank, bound in enumerate(graph._bounds)]
    flows = scratch(graph.world, starts[-1], np.uint64)
    all_gather = AllGather(graph.world, flows, starts)
    while not lib.hiplet_sweeper_done(sweeper):
        check(lib.hiplet_sweeper_carry(sweeper, all_gather.own.view))
        all_gather.run()
        check(lib.hiplet_sweeper_update(sweeper, flows.view))


def _finish_in_float64(
    graph: Graph, narrow: PageRank, damping: float, tol: float, given: dict[str, Any]
) -> PageRank:
    """On a periodic graph, float32's rounding can keep up an oscillation that fails the bound."""
    wide = pagerank(graph, damping, tol - _FLOAT32_ROUNDING, **given)
    copyto(narrow.ranks, operand(wide.ranks).numpy().astype(np.float32))
    wide.ranks, wide.error_bound = narrow.ranks, wide.error_bound + _FLOAT32_ROUNDING
    return wide


def pagerank(
    graph: Graph,
    damping: float = 0.85,
    tol: float | None = None,
    *,
    personalization: Any = None,
    dangling: Any = None,
    initial: Any = None,
    dtype: DTypeLike | None = None,
    iterations: int | None = None,
    max_iterations: int | None = None,
    out: Any = None,
) -> PageRank:
    """As `hiplet.graph.pagerank` by pull. Every rank gets the whole result, with the same bits.

    The arguments, but for `out`, are the same on every rank, and cover all the vertices.
    """
    if not isinstance(graph, Graph):
        raise TypeError(f"graph must be a hiplet.mpi.Graph, not {type(graph).__name__}")
    world = graph.world
    with world.together():
        settings = PageRankOptions(damping, tol, iterations, max_iterations)
        target = Output(out, graph.device)
        kind = np.dtype(dtype or (target.given.dtype if target.given else np.float64))
        initial = warm_start(initial, graph)
        given = {"personalization": personalization, "dangling": dangling, "initial": initial}
        counts = {"iterations": iterations, "max_iterations": max_iterations}
        world._require_same(
            "pagerank",
            graph=list(graph._bounds),
            damping=damping,
            tol=tol,
            dtype=kind,
            **given,
            **counts,
        )
        settings.set_distributions(graph.vertices_of, graph.device, **given)
        inputs = settings.operands + (graph._arcs if graph._from_device else [])
        view = target.view((graph.num_vertices,), kind, graph.device, *inputs)

        arguments = graph.device._context, graph._part, settings.struct, c_dtype(kind)
        sweeper = create("sweeper", lib.hiplet_sweeper_create, *arguments)
        _sweep(graph, sweeper)
        result, unconverged = ffi.new("hiplet_pagerank_result *"), None
        try:
            check(lib.hiplet_sweeper_ranks(sweeper, view, result, ffi.sizeof(result[0])))
        except ConvergenceError as error:
            unconverged = error
        ranks = PageRank(cast(Any, graph), target.result(), result, settings.rounds)
    if unconverged and kind == np.float32 and max_iterations is None:
        given["initial"] = operand(ranks.ranks).numpy()
        return _finish_in_float64(graph, ranks, damping, tol or _FLOAT32_TOLERANCE, given)
    if unconverged:
        unconverged.result = ranks
        raise world._on_all_ranks(unconverged)
    return ranks
