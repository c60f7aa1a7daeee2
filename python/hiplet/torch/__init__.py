"""hiplet's sorts and stencils as PyTorch operators: tensors in and out, on the current stream.

They trace through `torch.compile(fullgraph=True)`, and are `torch.ops.hiplet.*` underneath.
`NeighborLoader` feeds graph neural networks.
"""

from ._loader import Batch, NeighborLoader
from ._sort import argsort, sort, topk
from ._stencil import run

__all__ = ["Batch", "NeighborLoader", "argsort", "run", "sort", "topk"]
