"""The same workloads across MPI ranks. MPI moves the data, and the C library computes.

Every rank makes each call, with its own piece of the data: the whole is the pieces end to end, in
the order of the ranks. This package needs mpi4py, which the `mpi` extra installs.
"""

from ._graph import Graph
from ._pagerank import pagerank
from ._random import draw
from ._sort import sort, sort_pairs
from ._stencil import run_stencil
from ._transport import gather
from ._world import World

__all__ = ["Graph", "World", "draw", "gather", "pagerank", "run_stencil", "sort", "sort_pairs"]
