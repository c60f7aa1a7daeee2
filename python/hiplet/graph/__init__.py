"""Graphs on a device, and PageRank with a bound on its error."""

from ._graph import Graph
from ._pagerank import PageRank, TopRanks, pagerank, pagerank_batch
from ._read import FORMATS, read

__all__ = ["FORMATS", "Graph", "PageRank", "TopRanks", "pagerank", "pagerank_batch", "read"]
