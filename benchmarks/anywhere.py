"""Cases for any GPU, AMD's included, whose peers need PyTorch and nothing else."""

from typing import Any

import numpy as np

import hiplet as hl

from .harness import Contest, case, require

SIZE = 2**26


def normals(device: hl.Device, *shape: int) -> Any:
    import torch

    tensor = torch.empty(shape, device=torch.device("cuda", int(device.name.split(":")[1])))
    return hl.random.Generator(0).normal(out=tensor)


def equal(ours: Any, theirs: Any) -> None:
    import torch

    require(torch.equal(torch.from_dlpack(ours), theirs), "the results differ")


@case("any.sort", "2^26 normal float32 keys", "torch.sort, which also makes indices", None)
def sort(device: hl.Device) -> Contest:
    keys = normals(device, SIZE)
    return Contest(lambda: hl.sort(keys), lambda: keys.sort().values, equal)


@case("any.argsort", "the same keys", "torch.argsort, stable", None)
def argsort(device: hl.Device) -> Contest:
    keys = normals(device, SIZE)
    return Contest(lambda: hl.argsort(keys), lambda: keys.argsort(stable=True), equal)


@case("any.search", "2^24 queries among those keys", "torch.searchsorted", None)
def search(device: hl.Device) -> Contest:
    import torch

    keys = normals(device, SIZE)
    queries, keys = keys[: 2**24].clone(), keys.sort().values
    index = hl.cdf.Index(keys)
    return Contest(
        lambda: index.searchsorted(queries), lambda: torch.searchsorted(keys, queries), equal
    )


@case("any.gather", "2^20 rows of 64 float32, at random from as many", "torch.index_select", None)
def gather(device: hl.Device) -> Contest:
    table = normals(device, 2**20, 64)
    rows, array = table[:, 0].argsort(), hl.asarray(table)
    return Contest(lambda: array[rows], lambda: table.index_select(0, rows), equal)


@case("any.random", "2^26 float32 normals", "Tensor.normal_", None)
def random(device: hl.Device) -> Contest:
    (ours, theirs), rng = normals(device, 2, SIZE).zero_(), hl.random.Generator(1)

    def check(*samples: Any) -> None:
        for one in samples:
            require(abs(one.mean()) < 1e-3 and abs(one.std() - 1) < 1e-3, "these are not normals")

    return Contest(lambda: rng.normal(out=ours), theirs.normal_, check)


@case("any.stencil", "5-point float32, 4096², 100 steps", "torch.compile, a step a call", None)
def stencil(device: hl.Device) -> Contest:
    import torch

    rule = "next.u = 0.25f * (u(-1,0) + u(1,0) + u(0,-1) + u(0,1));"
    jacobi, start = hl.stencil.Stencil(rule, {"u": np.float32}), normals(device, 4096, 4096)

    @torch.compile(fullgraph=True)
    def step(u: Any) -> Any:
        u = torch.nn.functional.pad(u, (1, 1, 1, 1))
        return 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])

    def peer() -> Any:
        u = start
        for _ in range(100):
            u = step(u)
        return u

    return Contest(lambda: jacobi.run(start, 100), peer, equal)
