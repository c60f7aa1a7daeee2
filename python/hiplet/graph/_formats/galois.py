"""Galois's binary CSR: a header, where each row ends, the targets, then any edge data."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._files.refusal import Refusal
from ..._files.source import Source
from .edges import Edges, Request, check_claim

OPTIONS = ("weight_dtype",)

_HEADER = struct.Struct("<4Q")
_TARGETS: dict[int, np.dtype[Any]] = {1: np.dtype("<u4"), 2: np.dtype("<u8")}


def _weights(data: NDArray[np.uint8], size: int, dtype: np.dtype[Any] | None) -> NDArray[Any]:
    if not size:
        raise Refusal("it has no weights")
    if dtype is None or dtype.itemsize != size:
        likely = [f"{kind}{8 * size}" for kind in ("int", "float")] if size in (4, 8) else ...
        raise Refusal(f"its edges have {size} bytes of an unrecorded type", weight_dtype=likely)
    values = data.view(dtype)
    return values if dtype.kind == "f" else values.astype(np.float64)


def read(source: Source, request: Request) -> Edges:
    header = source.stream.read(_HEADER.size)
    if len(header) < _HEADER.size:
        raise Refusal(f"its {len(header)} bytes are too few for a Galois header")
    version, edge_bytes, n, m = _HEADER.unpack(header)
    if version not in _TARGETS:
        raise Refusal(f"it has Galois version {version}, and 1 and 2 are known")
    check_claim(n, m, None, request)

    target = _TARGETS[version]
    targets_end = 8 * n + target.itemsize * m
    data = source.rest(most=targets_end + m % 2 * target.itemsize + edge_bytes * m)
    # An odd number of targets is followed by one more as padding. In version 2, or where no data
    # follows, only some writers add it.
    padding = len(data) - targets_end - edge_bytes * m
    optional = version == 2 or not edge_bytes
    if padding != m % 2 * target.itemsize and not (optional and padding == 0):
        claim = f"{n} vertices and {m} edges with {edge_bytes} bytes of data each"
        raise Refusal(f"its header claims {claim}, but {len(data)} bytes follow")

    offsets = np.concatenate([np.zeros(1, np.uint64), data[: 8 * n].view("<u8")])
    edges = Edges(offsets, data[8 * n : targets_end].view(target), compressed=True, count=n)
    if request.weighted or (request.weighted is None and request.weight_dtype is not None):
        edges.weights = _weights(data[targets_end + padding :], edge_bytes, request.weight_dtype)
    return edges
