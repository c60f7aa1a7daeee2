"""What `hiplet.mpi` needs of this package beyond its public names. It may change with it."""

from ._arguments import (
    Boundary,
    boundary_modes,
    by_field,
    by_param,
    field_named,
    for_each_field,
    passed_fields,
)
from ._points import cells_of, listed
from ._stencil import Seed, describe, seed_from

__all__ = [
    "Boundary",
    "Seed",
    "boundary_modes",
    "by_field",
    "by_param",
    "cells_of",
    "describe",
    "field_named",
    "for_each_field",
    "listed",
    "passed_fields",
    "seed_from",
]
