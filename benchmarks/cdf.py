"""Sorting and searching, against CUB, CuPy and NumPy."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import hiplet as hl

from .harness import Contest, case, native_peer, require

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
