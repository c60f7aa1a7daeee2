"""Sorting and searching, against CUB, CuPy, PyTorch and NumPy."""

import functools
import math
import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import hiplet as hl

from .harness import Contest, case, family, native_peer, require

N = 2**28
CUB = "CUB DeviceRadixSort"


def generator(seed: int = 0) -> Any:
    import cupy

    return cupy.random.RandomState(seed)


def uniform(n: int) -> Any:
    return generator().randint(0, 2**32, 2 * n, np.uint32).view(np.uint64)


def normal(n: int, seed: int = 0) -> Any:
    """As int64."""
    return (generator(seed).standard_normal(n) * 2.0**59).astype(np.int64)


def unsigned(keys: Any) -> Any:
    return keys.view(np.uint64) ^ np.uint64(2**63)


def zipf(n: int) -> Any:
    """Exponent 1.2: an eighth of the keys are equal, and the tail reaches across int64."""
    return ((1 - generator().random_sample(n)) ** -5).clip(max=2.0**62).astype(np.int64)


def nested_clusters(n: int) -> Any:
    """Sixteen clusters, each of sixteen 4,096 times narrower, four deep, with noise at the end."""
    return uniform(n) & np.uint64(0xF00F_00F0_0F00_FFFF)


def outliers(n: int) -> Any:
    keys = uniform(n)
    return keys >> (np.uint64(32) * (keys % np.uint64(10_000) != 0))


def same(ours: Any, theirs: Any) -> None:
    import cupy

    require(cupy.array_equal(cupy.from_dlpack(ours), theirs), "the arrays differ")


def against_cub(keys: Any, device: hl.Device) -> Contest:
    import cupy

    cub, theirs = native_peer("sort", f"sort_{keys.dtype}", device), cupy.empty_like(keys)
    scratch = cupy.empty(cub(keys, theirs, len(keys), 0, 0), np.uint8)
    given, out = hl.asarray(keys), hl.empty(keys.shape, keys.dtype, device=device)

    def peer() -> Any:
        cub(keys, theirs, len(keys), scratch, len(scratch))
        return theirs

    return Contest(lambda: hl.sort(given, out=out), peer, same)


def sorting(name: str, work: str, goal: float, make: Callable[[], Any]) -> None:
    case(name, work, CUB, goal)(lambda device: against_cub(make(), device))


sorting("sort.u64.uniform", "2^28 keys", 2.6, lambda: uniform(N))
sorting("sort.u64.normal", "2^28 keys, fitting included", 2.6, lambda: unsigned(normal(N)))
sorting(
    "sort.f64.lognormal", "2^28 keys, fitting included", 2.6, lambda: generator().lognormal(0, 2, N)
)


@case(
    "sort.u64.worst",
    "2^28 keys; the worst of Zipf, 16 values, nested clusters, outliers, sorted, reversed",
    CUB,
    1.5,
)
def worst(device: hl.Device) -> Iterator[tuple[str, Contest]]:
    def ascending() -> Any:
        keys = unsigned(normal(N))
        keys.sort()
        return keys

    makers = {
        "Zipf": lambda: zipf(N).view(np.uint64),
        "16 values": lambda: uniform(16)[uniform(N) >> np.uint64(60)],
        "nested clusters": lambda: nested_clusters(N),
        "outliers": lambda: outliers(N),
        "sorted": ascending,
        "reversed": lambda: ascending()[::-1].copy(),
    }
    for name, make in makers.items():
        yield name, against_cub(make(), device)


sorting("sort.u64.medium", "2^24 normal keys", 1.7, lambda: unsigned(normal(2**24)))
sorting("sort.u64.small", "2^21 normal keys", 1.1, lambda: unsigned(normal(2**21)))
sorting("sort.f32", "2^28 normal keys", 1.1, lambda: generator().standard_normal(N, np.float32))


def against_argsort(keys: Any) -> Contest:
    return Contest(lambda: hl.argsort(keys), keys.argsort, same)


@case("sort.argsort", "2^28 normal int64 keys, stable", "cupy.argsort", 2.1)
def argsort(device: hl.Device) -> Contest:
    return against_argsort(normal(N))


@case("sort.argsort.repeats", "2^28 Zipf int64 keys, stable", "cupy.argsort", 1.6)
def argsort_repeats(device: hl.Device) -> Contest:
    return against_argsort(zipf(N))


@case("sort.sizes", "the worst of 10^3 to 10^7 keys, float32 and int64", "cupy.sort", 1)
def sizes(device: hl.Device) -> Iterator[tuple[str, Contest]]:
    import cupy

    for n in (10**power for power in range(3, 8)):
        for keys in generator().standard_normal(n, np.float32), normal(n):
            ours, peer = (
                functools.partial(hl.sort, hl.asarray(keys)),
                functools.partial(cupy.sort, keys),
            )
            yield f"{n} {keys.dtype}", Contest(ours, peer, same)


def same_tensor(ours: Any, theirs: Any) -> None:
    import torch

    require(torch.equal(torch.from_dlpack(ours), torch.from_dlpack(theirs)), "the tensors differ")


@case(
    "sort.narrow",
    "2^27 keys; the worst of sort and argsort on uint8, int16, float16, and int32 below 1000",
    "the faster of CuPy and PyTorch",
    1,
)
def narrow(device: hl.Device) -> Iterator[tuple[str, Contest]]:
    import cupy
    import torch

    makers = {
        "uint8": lambda: uniform(2**24).view(np.uint8),
        "int16": lambda: uniform(2**25).view(np.int16),
        "float16": lambda: generator().standard_normal(2**27, np.float32).astype(np.float16),
        "int32": lambda: generator().randint(0, 1000, 2**27, np.int32),
    }
    for name, make in makers.items():
        keys = make() + 0  # which leaves no -0.0 for the peers to order in their own ways
        given, tensor = hl.asarray(keys), torch.from_dlpack(keys)
        for ours, peers in [
            (hl.sort, (cupy.sort, lambda one: torch.sort(one)[0])),
            (hl.argsort, (cupy.argsort, functools.partial(torch.argsort, stable=True))),
        ]:
            for library, peer, argument in zip(
                ("CuPy", "PyTorch"), peers, (keys, tensor), strict=True
            ):
                sides = functools.partial(ours, given), functools.partial(peer, argument)
                yield f"{ours.__name__} {name}, {library}", Contest(*sides, same_tensor)


@case("sort.call.torch", "200 queued sorts of a tensor of 65536, with indices", "torch.sort", 1)
def calls(device: hl.Device) -> Contest:
    import torch

    import hiplet.torch

    keys = torch.from_dlpack(generator().standard_normal(65536, np.float32))

    def repeated(sort: Callable[..., Any], **settings: Any) -> Callable[[], Any]:
        def run() -> Any:
            for _ in range(200):
                _, indices = sort(keys, **settings)
            return indices

        return run

    return Contest(
        repeated(hiplet.torch.sort, return_indices=True),
        repeated(torch.sort, stable=True),
        same_tensor,
    )


def log_uniform(draw: random.Random, least: int, most: int) -> int:
    return round(2 ** draw.uniform(math.log2(least), math.log2(most)))


def normal_rows(length: int, dtype: str) -> Any:
    """A tensor of as many rows as 2^27 keys fill."""
    import torch

    torch.manual_seed(length)
    shape, kind = (2**27 // length, length), getattr(torch, dtype)
    if kind.is_floating_point:
        return torch.randn(shape, dtype=kind, device="cuda")
    return (torch.randn(shape, dtype=torch.float64, device="cuda") * 2.0**59).to(kind)


@family(
    "sort.rows", "argsort of 2^27 float32 or int64 in rows of 8 to 2^20", "torch.sort", 2.5, 1.2
)
def rows(device: hl.Device, draw: random.Random) -> tuple[str, Contest]:
    import torch

    length, dtype = log_uniform(draw, 8, 2**20), draw.choice(["float32", "int64"])
    keys = normal_rows(length, dtype)
    return f"{dtype} in rows of {length}", Contest(
        lambda: hl.argsort(keys),
        lambda: torch.sort(keys)[1],
        lambda ours, _: same_tensor(ours, torch.argsort(keys, stable=True)),
    )


@family(
    "sort.topk",
    "2^27 float32 or bfloat16 in rows of 64 to 2^27, k of 1 to 2048",
    "torch.topk",
    3,
    1.3,
)
def topk(device: hl.Device, draw: random.Random) -> tuple[str, Contest]:
    import torch

    import hiplet.torch

    length, dtype = log_uniform(draw, 64, 2**27), draw.choice(["float32", "bfloat16"])
    k, keys = log_uniform(draw, 1, min(length, 2048)), normal_rows(length, dtype)

    def check(ours: Any, theirs: Any) -> None:
        """PyTorch breaks ties in no set way."""
        same_tensor(ours[0], theirs[0])
        same_tensor(keys.gather(1, ours[1]), theirs[0])

    sides = (functools.partial(one, keys, k) for one in (hiplet.torch.topk, torch.topk))
    return f"{k} of {length} {dtype}", Contest(next(sides), next(sides), check)


@case("sort.quantile", "the median of 2^27 float32", "cupy.quantile", None)
def quantile(device: hl.Device) -> Contest:
    import cupy

    keys = generator().standard_normal(2**27, np.float32)
    return Contest(
        lambda: hl.quantile(keys, 0.5),
        lambda: cupy.quantile(keys, 0.5),
        lambda ours, theirs: require(abs(ours.item() - theirs.item()) < 1e-7, "the medians differ"),
    )


def skewed_ids(n: int, count: int, seed: int = 0) -> Any:
    """Below `count`, with a density that falls as a power."""
    return (generator(seed).random_sample(n) ** 3 * count).astype(np.int64)


@case("sort.unique", "2^27 skewed int64 with 4 M values, and the inverse", "torch.unique", 1.5)
def unique(device: hl.Device) -> Contest:
    import torch

    keys = torch.from_dlpack(uniform(4_000_000).view(np.int64)[skewed_ids(2**27, 4_000_000, 1)])

    def check(ours: Any, theirs: Any) -> None:
        for pair in zip(ours, theirs, strict=True):
            same_tensor(*pair)

    return Contest(
        lambda: hl.unique(keys, return_inverse=True),
        lambda: torch.unique(keys, return_inverse=True),
        check,
    )


@case("sort.lexsort", "two int64 keys of 2^26", "cupy.lexsort", 8)
def lexsort(device: hl.Device) -> Contest:
    import cupy

    keys = cupy.stack([normal(2**26), skewed_ids(2**26, 2**24, 1)])
    return Contest(lambda: hl.lexsort(keys), lambda: cupy.lexsort(keys), same)


@case(
    "sort.streamed",
    "2^30 int64 in host memory, in 2 GiB of device memory",
    "hiplet with no limit",
    0.35,
)
def streamed(device: hl.Device) -> Contest:
    keys = hl.asarray(uniform(2**30).view(np.int64)).numpy()
    ours, theirs = np.empty_like(keys), np.empty_like(keys)
    return Contest(
        lambda: hl.sort(keys, memory_limit=2**31, out=ours, device=device),
        lambda: hl.sort(keys, out=theirs, device=device),
        lambda *results: require(np.array_equal(*results), "the arrays differ"),
    )


@case(
    "cdf.search",
    "2^26 random queries in 2^28 normal int64 keys, index built untimed",
    "cupy.searchsorted",
    3,
)
def search(device: hl.Device) -> Contest:
    keys, queries = normal(N), normal(2**26, seed=1)
    keys.sort()
    index = hl.cdf.Index(keys)
    return Contest(lambda: index.searchsorted(queries), lambda: keys.searchsorted(queries), same)


def bursty_timestamps(n: int) -> Any:
    """In nanoseconds: about a microsecond apart, with a long silence after one in 10,000."""
    gaps = generator().exponential(1000, n)
    silences = (generator(1).random_sample(n) < 1e-4) * generator(2).lognormal(23, 2, n)
    return (gaps + silences).astype(np.int64).cumsum() + 1_700_000_000 * 10**9


@case(
    "cdf.search.hard",
    "2^25 random queries in 2^27 int64; "
    "the worst of bursty timestamps, packed skewed ids, Zipf and nested clusters",
    "cupy.searchsorted",
    2.2,
)
def hard_search(device: hl.Device) -> Iterator[tuple[str, Contest]]:
    makers: dict[str, Callable[[int], Any]] = {
        "bursty timestamps": bursty_timestamps,
        "packed skewed ids": lambda n: skewed_ids(n, 2**20) << 32 | skewed_ids(n, 2**20, 1),
        "Zipf": zipf,
        "nested clusters": lambda n: nested_clusters(n).view(np.int64),
    }
    for name, make in makers.items():
        keys = make(2**27)
        keys.sort()
        queries = keys[generator(3).randint(0, len(keys), 2**25)]
        sides = (functools.partial(one.searchsorted, queries) for one in (hl.cdf.Index(keys), keys))
        yield name, Contest(next(sides), next(sides), same)


@case("cdf.eval", "2^28 float64 keys, 1024 knots", "cupy.interp", 4.3)
def evaluate(device: hl.Device) -> Contest:
    import cupy

    keys = generator().standard_normal(N)
    model = hl.cdf.Model.fit(keys, 1024)
    knots, probabilities = cupy.asarray(model.knots), cupy.asarray(model.probabilities)
    return Contest(
        lambda: model.cdf(keys),
        lambda: cupy.interp(keys, knots, probabilities),
        lambda ours, theirs: require(
            abs(cupy.from_dlpack(ours) - theirs).max() < 1e-12, "the CDFs differ"
        ),
    )


def host_normal(n: int, seed: int = 0) -> Any:
    return (np.random.default_rng(seed).standard_normal(n) * 2.0**59).astype(np.int64)


@case(
    "cdf.search.cpu",
    "2^22 random queries in 2^25 normal int64 keys, index built untimed",
    "numpy.searchsorted",
    3,
    on_gpu=False,
)
def search_on_cpu(device: hl.Device) -> Contest:
    keys, queries = np.sort(host_normal(2**25)), host_normal(2**22, seed=1)
    index = hl.cdf.Index(keys, device=device)
    return Contest(
        lambda: index.searchsorted(queries),
        lambda: keys.searchsorted(queries),
        np.testing.assert_array_equal,
    )


@case("sort.cpu", "2^25 normal int64 keys", "numpy.sort", 0.6, on_gpu=False)
def sort_on_cpu(device: hl.Device) -> Contest:
    keys = host_normal(2**25)
    return Contest(
        lambda: hl.sort(keys, device=device), lambda: np.sort(keys), np.testing.assert_array_equal
    )
