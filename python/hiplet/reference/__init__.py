"""Plain NumPy twins of hiplet's workloads, to check them against. They share no code with it."""

from .fs import walk
from .graph import pagerank
from .random import philox
from .rules import Stencil
from .stencil import Neighbours, step

__all__ = ["Neighbours", "Stencil", "pagerank", "philox", "step", "walk"]
