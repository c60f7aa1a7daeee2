"""What every format is asked, and what it answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._files.dialect import Dialect
from ..._files.refusal import Refusal
from .._arguments import MOST_VERTICES
from .._labels import number

# A count costs a few bytes to write and 64 a vertex to believe. Past this many vertices, a file
# is believed only if it has some edges to show for them.
_MODEST_VERTICES, _MOST_VERTICES_AN_EDGE = 2**24, 100


@dataclass(frozen=True)
class Request:
    dialect: Dialect
    weighted: bool | None
    columns: tuple[int | str, ...] | None
    labels: str | None
    sizes: bool | None
    num_vertices: int | None
    weight_dtype: np.dtype[Any] | None
    bipartite: bool | None
    directed: bool | None
    shards: list[Any] | None
    """Those after the first."""


@dataclass
class Edges:
    """With a `count`, vertices are numbered from 0 and `ids` may label them."""

    sources: NDArray[Any]
    targets: NDArray[Any]
    weights: NDArray[Any] | None = None
    count: int | None = None
    ids: NDArray[Any] | None = None
    symmetric: bool = False
    compressed: bool = False
    """Whether `sources` holds CSR offsets."""

    @classmethod
    def of(cls, sources: Any, targets: Any, weights: Any = None) -> "Edges":
        """Of integers, or of text in Arrow's arrays."""
        if isinstance(sources, np.ndarray):
            return cls(sources, targets, weights)
        ids, (sources, targets) = number(sources, targets)
        return cls(sources, targets, weights, len(ids), ids)

    def counted(self, count: int, first: int) -> "Edges":
        """For vertices that are labelled `first` to `first + count - 1`."""
        self.count = count
        if first:
            self.sources -= first
            self.targets -= first
            self.ids = np.arange(first, first + count)
        return self


def check_claim(vertices: int, edges: int, line: int | None, request: Request) -> None:
    """Vets the sizes in a header, before any memory is spent on them."""
    if vertices > MOST_VERTICES:
        raise Refusal(f"it claims {vertices} vertices, and the limit is {MOST_VERTICES}", line)
    if request.num_vertices not in (None, vertices):
        raise Refusal(f"it has {vertices} vertices, not {request.num_vertices}", line)
    plausible = vertices <= max(_MODEST_VERTICES, _MOST_VERTICES_AN_EDGE * edges)
    if not plausible and request.num_vertices is None:
        cause = f"it claims {vertices} vertices for only {edges} edges"
        raise Refusal(cause, line, num_vertices=vertices)


def check_count(claimed: int, found: int, line: int) -> None:
    if claimed != found:
        raise Refusal(f"it promises {claimed} entries, but {found} follow", line)


def is_weighted(request: Request, has_weights: bool) -> bool:
    """For a format that says whether it has weights."""
    if request.weighted and not has_weights:
        raise Refusal("it has no weights")
    return has_weights and request.weighted in (None, True)
