"""What a call costs in a loop, where its kernel is too small to matter."""

from collections.abc import Callable
from typing import Any

import numpy as np

import hiplet as hl

from .harness import Contest, case, require

CALLS, SIZE, BLOCK = 200, 65536, 256
SOURCE = """
extern "C" __global__ void add(float *x, float a, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] += a;
}"""


def launches(device: hl.Device, x: Any) -> Callable[[], Any]:
    add = hl.Kernel(SOURCE, "add", device=device)

    def run() -> Any:
        for _ in range(CALLS):
            add(SIZE, x, 1.0, SIZE)
        return x

    return run


def queued(stream: Any, calls: Callable[[], Any]) -> Callable[[], Any]:
    def run() -> Any:
        with hl.queued(stream):
            return calls()

    return run


def all_added(*arrays: Any) -> None:
    require(all((hl.asarray(x).numpy() == CALLS).all() for x in arrays), "a launch is missing")


def tensors(device: hl.Device) -> tuple[Any, Any, Any]:
    """One for each side, and PyTorch's current stream."""
    import torch

    place = torch.device("cuda", int(device.name.split(":")[1]))
    return *torch.zeros(2, SIZE, device=place), torch.cuda.current_stream(place)


@case("call.kernel", "200 queued launches on an hl.Array of 65536", "cupy.RawKernel", 0.9)
def kernel(device: hl.Device) -> Contest:
    import cupy

    add, y = cupy.RawKernel(SOURCE, "add"), cupy.zeros(SIZE, np.float32)
    grid, block, arguments = (SIZE // BLOCK,), (BLOCK,), (y, np.float32(1), np.int32(SIZE))

    def peer() -> Any:
        for _ in range(CALLS):
            add(grid, block, arguments)
        return y

    x = hl.zeros(SIZE, np.float32, device=device)
    return Contest(queued(cupy.cuda.get_current_stream(), launches(device, x)), peer, all_added)


@case("call.kernel.torch", "the same on a tensor", "Tensor.add_", 0.9)
def kernel_on_tensor(device: hl.Device) -> Contest:
    x, y, stream = tensors(device)

    def peer() -> Any:
        for _ in range(CALLS):
            y.add_(1.0)
        return y

    return Contest(queued(stream, launches(device, x)), peer, all_added)


@case("call.random.torch", "200 queued fills of that tensor with normals", "Tensor.normal_", 0.7)
def random(device: hl.Device) -> Contest:
    (x, y, stream), rng = tensors(device), hl.random.Generator(1)

    def ours() -> Any:
        for _ in range(CALLS):
            rng.normal(out=x)
        return x

    def peer() -> Any:
        for _ in range(CALLS):
            y.normal_()
        return y

    def check(*samples: Any) -> None:
        for one in samples:
            require(abs(one.mean()) < 0.02 and abs(one.std() - 1) < 0.02, "these are not normals")

    return Contest(queued(stream, ours), peer, check)


@case(
    "call.waiting.torch",
    "200 launches on that tensor, each waited for",
    "Tensor.add_ and synchronize",
    0.8,
)
def waiting(device: hl.Device) -> Contest:
    x, y, stream = tensors(device)

    def peer() -> Any:
        for _ in range(CALLS):
            y.add_(1.0)
            stream.synchronize()
        return y

    return Contest(launches(device, x), peer, all_added)
