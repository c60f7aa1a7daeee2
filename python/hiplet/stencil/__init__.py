"""A rule in Python or C, stepped over a grid with several steps fused in each launch."""

from ._arguments import PerBatch
from ._correlate import correlate
from ._definition import PromotionWarning, Region
from ._gradient.pull import Gradient, Pull, Schedule
from ._grid import Grid
from ._points import Probe, Source
from ._reduce import Reduce
from ._settings import Plan
from ._stencil import RepeatWarning, Stencil

__all__ = [
    "Gradient",
    "Grid",
    "PerBatch",
    "Plan",
    "Probe",
    "PromotionWarning",
    "Pull",
    "Reduce",
    "Region",
    "RepeatWarning",
    "Schedule",
    "Source",
    "Stencil",
    "correlate",
]
