"""The back end behind `networkx.pagerank(G, backend="hiplet")`."""

from collections.abc import Hashable, Mapping
from typing import Any

import networkx as nx

from .._errors import ConvergenceError
from ._graph import Graph
from ._pagerank import pagerank

Weights = Mapping[Hashable, float] | None


class Converted:
    """NetworkX converts a graph before it says which attribute is the weight."""

    __networkx_backend__ = "hiplet"

    def __init__(self, graph: Any) -> None:
        self.graph = graph
        self.built: dict[str | None, Graph] = {}

    def is_directed(self) -> bool:
        return bool(self.graph.is_directed())

    def is_multigraph(self) -> bool:
        return bool(self.graph.is_multigraph())


class Backend:
    @staticmethod
    def convert_from_nx(graph: Any, *_arguments: Any, **_keywords: Any) -> Converted:
        return Converted(graph)

    @staticmethod
    def convert_to_nx(result: Any, *, name: str | None = None) -> Any:
        return result.graph if isinstance(result, Converted) else result

    @staticmethod
    def can_run(_name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> bool | str:
        """A reason why not lets NetworkX fall back on its own."""
        alpha = arguments[1] if len(arguments) > 1 else keywords.get("alpha", 0)
        return True if 0 <= alpha < 1 else "alpha must be at least 0 and below 1"

    @staticmethod
    def pagerank(
        G: Converted,
        alpha: float = 0.85,
        personalization: Weights = None,
        max_iter: int = 100,
        tol: float = 1e-6,
        nstart: Weights = None,
        weight: str | None = "weight",
        dangling: Weights = None,
    ) -> dict[Hashable, float]:
        """Aims for `tol` in L1, and fails only where NetworkX's own, looser rule would."""
        if not len(G.graph):
            return {}
        if personalization is not None and not any(
            personalization.get(node, 0) for node in G.graph
        ):
            raise ZeroDivisionError("the personalization is all zero")
        if max_iter < 1:
            raise nx.PowerIterationFailedConvergence(max_iter)
        if weight not in G.built:
            G.built[weight] = Graph.from_networkx(G.graph, weight)
        graph = G.built[weight]
        known: dict[str, Any] = {
            name: {node: value for node, value in given.items() if node in G.graph}
            for name, given in (
                ("personalization", personalization),
                ("dangling", dangling),
                ("initial", nstart),
            )
            if given is not None
        }
        reachable = (
            max(tol, (2e-12 + 1e-17 * graph.num_edges + 1e-17 * len(G.graph)) / (1 - alpha))
            if alpha < 1
            else tol
        )
        try:
            result = pagerank(graph, alpha, reachable, "pull", max_iterations=max_iter, **known)
        except ConvergenceError as error:
            result = error.result
            if result.error_bound * (1 - alpha) > alpha * len(G.graph) * tol:
                raise nx.PowerIterationFailedConvergence(max_iter) from None
        ranks = dict(zip(graph.ids.tolist(), result.ranks.tolist(), strict=True))
        return {node: ranks[node] for node in G.graph}
