"""hiplet's sorts and stencils as PyTorch operators: tensors in and out, on the current stream.

They trace through `torch.compile(fullgraph=True)`, and are `torch.ops.hiplet.*` underneath.
"""

from ._sort import argsort, sort, topk
from ._stencil import run

__all__ = ["argsort", "run", "sort", "topk"]
