"""What `hiplet.mpi` needs of this package beyond its public names. It may change with it."""

from ._arguments import MOST_VERTICES, PageRankOptions, check_choices, edge_column
from ._pagerank import warm_start

__all__ = ["MOST_VERTICES", "PageRankOptions", "check_choices", "edge_column", "warm_start"]
