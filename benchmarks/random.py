"""Random numbers, against cuRAND, CuPy and NumPy."""

from collections.abc import Callable
from typing import Any

import numpy as np

import hiplet as hl

from .harness import Contest, case, native_peer, require

N = 2**28
CURAND = "cuRAND Philox"

SUM_OF_DRAWS = """
#include <hiplet/device/random.h>

__device__ float add_four(float sum, hiplet::Stream &stream) {
    HIPLET_UNROLL
    for (int k = 0; k < 4; k++) sum += stream.uniform<float>();
    return sum;
}

__global__ void sum_many(hiplet::Generator rng, float *out, int draws) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    hiplet::Stream stream = rng.stream(i);
    float sum = 0;
    for (int k = 0; k < draws; k += 4) sum = add_four(sum, stream);
    out[i] = sum;
}

__global__ void sum_four(hiplet::Generator rng, float *out) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    hiplet::Stream stream = rng.stream(i);
    out[i] = add_four(0, stream);
}
"""


def _tail(sample: Any) -> Any:
    if isinstance(sample, np.ndarray):
        return sample[-(2**20) :]
    import cupy

    return cupy.from_dlpack(sample)[-(2**20) :].get()


def moments(mean: float, variance: float) -> Callable[[Any, Any], None]:
    def check(*samples: Any) -> None:
        for sample in samples:
            tail = _tail(sample).astype(np.float64)
            require(abs(tail.mean() - mean) < 5 * (variance / len(tail)) ** 0.5, "the mean is off")
            require(abs(tail.var() / variance - 1) < 0.02, "the variance is off")

    return check


def returning(array: Any, fill: Callable[..., object], *more: Any) -> Callable[[], Any]:
    def run() -> Any:
        fill(array, len(array), *more)
        return array

    return run


def against_curand(name: str, dtype: type, goal: float) -> None:
    bits = 8 * np.dtype(dtype).itemsize

    @case(f"random.{name}.f{bits}", "2^28 values", CURAND, goal)
    def setup(device: hl.Device) -> Contest:
        import cupy

        rng, out = hl.random.Generator(1), hl.empty(N, dtype, device=device)
        fill, check = (
            (rng.random, moments(1 / 2, 1 / 12))
            if name == "uniform"
            else (rng.normal, moments(0, 1))
        )
        peer = returning(cupy.empty(N, dtype), native_peer("random", f"{name}_float{bits}", device))
        return Contest(lambda: fill(out=out), peer, check)


against_curand("uniform", np.float32, 0.97)
against_curand("uniform", np.float64, 1.8)
against_curand("normal", np.float32, 1)
against_curand("normal", np.float64, 1.1)


@case("random.gamma", "2^28 float64 values, shape 2.5", "CuPy Generator", 1.5)
def gamma(device: hl.Device) -> Contest:
    import cupy

    rng, out = hl.random.Generator(1), hl.empty(N, device=device)
    theirs, other = cupy.random.default_rng(1), cupy.empty(N)
    return Contest(
        lambda: rng.gamma(2.5, out=out),
        lambda: theirs.standard_gamma(2.5, N, out=other),
        moments(2.5, 2.5),
    )


@case(
    "random.poisson", "2^28 int64 values, mean 30", f"{CURAND}, which writes half the bytes", 0.66
)
def poisson(device: hl.Device) -> Contest:
    import cupy

    rng, out = hl.random.Generator(1), hl.empty(N, np.int64, device=device)
    peer = returning(cupy.empty(N, np.uint32), native_peer("random", "poisson", device), 30)
    return Contest(lambda: rng.poisson(30.0, out=out), peer, moments(30, 30))


@case("random.binomial", "2^27 values, n 100, p 0.3", "CuPy Generator", 1)
def binomial(device: hl.Device) -> Contest:
    import cupy

    rng, out = hl.random.Generator(1), hl.empty(N // 2, np.int64, device=device)
    theirs = cupy.random.default_rng(1)
    return Contest(
        lambda: rng.binomial(100, 0.3, out=out),
        lambda: theirs.binomial(100, 0.3, N // 2),
        moments(30, 21),
    )


def _torch_device(device: hl.Device) -> str:
    return f"cuda:{device.name.split(':')[1]}"


@case(
    "random.choice",
    "2^27 weighted draws from 2^20, the table's building included",
    "torch.multinomial",
    2,
)
def choice(device: hl.Device) -> Contest:
    import torch

    p, places = np.random.default_rng(1).exponential(size=2**20) ** 2, np.arange(2**20)
    p /= p.sum()
    mean = p @ places
    rng, given = (
        hl.random.Generator(1),
        torch.tensor(p, dtype=torch.float32, device=_torch_device(device)),
    )
    return Contest(
        lambda: rng.choice(len(p), N // 2, p=given),
        lambda: torch.multinomial(given, N // 2, replacement=True),
        moments(mean, p @ (places - mean) ** 2),
    )


@case("random.shuffle", "2^24 rows of 64 bytes, in place", "torch.randperm and index_select", 1.3)
def shuffle(device: hl.Device) -> Contest:
    import torch

    rows, place = 2**24, _torch_device(device)
    ordered = torch.arange(16 * rows, dtype=torch.int32, device=place).reshape(rows, 16)
    rng, ours = hl.random.Generator(1), ordered.clone()

    def in_place() -> Any:
        rng.shuffle(ours)
        return ours

    def check(*tables: Any) -> None:
        for table in tables:
            require(torch.equal(table[table[:, 0].argsort()], ordered), "a row is lost or torn")
            ascents = (table[1:, 0] > table[:-1, 0]).sum().item()
            require(abs(ascents - rows / 2) < 5 * (rows / 12) ** 0.5, "the order is not random")

    return Contest(
        in_place, lambda: ordered.index_select(0, torch.randperm(rows, device=place)), check
    )


def summing(name: str, threads: int, device: hl.Device, *more: int) -> Callable[[], Any]:
    kernel, rng = hl.Kernel(SUM_OF_DRAWS, name, fma=True, device=device), hl.random.Generator(1)
    return returning(
        hl.empty(threads, np.float32, device=device), lambda out, n: kernel(n, rng, out, *more)
    )


@case("random.in_kernel", "2^20 threads, 4096 uniform draws each", "cuRAND's Philox device API", 1)
def in_kernel(device: hl.Device) -> Contest:
    import cupy

    peer = returning(
        cupy.empty(2**20, np.float32), native_peer("random", "long_kernel", device), 4096
    )
    return Contest(summing("sum_many", 2**20, device, 4096), peer, moments(4096 / 2, 4096 / 12))


@case(
    "random.short_kernel",
    "2^26 threads, 4 draws each, fresh numbers every launch",
    f"{CURAND}, initialised in the kernel from the launch number",
    1,
)
def short_kernel(device: hl.Device) -> Contest:
    import cupy

    peer = returning(cupy.empty(2**26, np.float32), native_peer("random", "short_kernel", device))
    return Contest(summing("sum_four", 2**26, device), peer, moments(4 / 2, 4 / 12))


@case("random.cpu", "2^26 float32 normals", "numpy default_rng", 3, on_gpu=False)
def on_cpu(device: hl.Device) -> Contest:
    rng, theirs, out = (
        hl.random.Generator(1, device=device),
        np.random.default_rng(1),
        np.empty((2, 2**26), np.float32),
    )
    return Contest(
        lambda: rng.normal(out=out[0]),
        lambda: theirs.standard_normal(dtype=np.float32, out=out[1]),
        moments(0, 1),
    )
