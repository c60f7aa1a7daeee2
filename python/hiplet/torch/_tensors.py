"""What every operator does with its tensors."""

import contextlib

import torch
from torch import Tensor

from .._queued import queued


def on_current_stream(tensor: Tensor) -> contextlib.AbstractContextManager[None]:
    if not tensor.is_cuda:
        return contextlib.nullcontext()
    return queued(torch.cuda.current_stream(tensor.device))


def device_of(tensor: Tensor) -> str | None:
    """A tensor on a GPU chooses that by itself. One on the host must stay there."""
    return None if tensor.is_cuda else "cpu"


def plain(tensor: Tensor) -> Tensor:
    return tensor.detach() if tensor.requires_grad else tensor


def like(tensor: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    return torch.empty_like(tensor, dtype=dtype, memory_format=torch.contiguous_format)
