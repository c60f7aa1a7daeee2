"""Graphs on a device or on disk: PageRank with a bound on its error, walks and sampling."""

from ._graph import Graph
from ._pagerank import PageRank, TopRanks, pagerank, pagerank_batch
from ._read import FORMATS, read
from ._sampling import CSR, Subgraph
from ._stored import StoredGraph

__all__ = [
    "CSR",
    "FORMATS",
    "Graph",
    "PageRank",
    "StoredGraph",
    "Subgraph",
    "TopRanks",
    "pagerank",
    "pagerank_batch",
    "read",
]
