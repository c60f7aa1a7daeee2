"""A rule in C, stepped over a grid with several steps fused in each launch."""

from ._correlate import correlate
from ._grid import Grid
from ._points import Probe, Source
from ._stencil import PromotionWarning, Stencil

__all__ = ["Grid", "Probe", "PromotionWarning", "Source", "Stencil", "correlate"]
