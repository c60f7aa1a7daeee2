"""Sizes past 32 bits. They need a whole 80 GB GPU, so they run only with HIPLET_LARGE=1."""

import os

import numpy as np
import pytest

import hiplet as hl
from hiplet.random import Generator

pytestmark = pytest.mark.skipif(
    not os.environ.get("HIPLET_LARGE"), reason="HIPLET_LARGE is not set"
)

CHECKS = """
typedef unsigned long long u64;
#define EACH(i, n) for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += 1 << 20)

__global__ void survey(const unsigned *keys, u64 n, u64 *descents_and_digest) {
    u64 descents = 0, digest = 0;
    EACH(i, n) {
        const u64 mixed = (keys[i] + 1ull) * 0x9e3779b97f4a7c15;
        digest += (mixed ^ mixed >> 29) * mixed;
        descents += i && keys[i - 1] > keys[i];
    }
    atomicAdd(descents_and_digest, descents);
    atomicAdd(descents_and_digest + 1, digest);
}

// Each counts the rows of two keys that are wrong. Key i is a function of i, so none is kept.
__device__ unsigned char key_at(u64 i) { return (i * 0x9e3779b97f4a7c15 ^ i << 39) * i >> 56; }

__global__ void make_keys(unsigned char *keys, u64 n) { EACH(i, n) keys[i] = key_at(i); }

__global__ void check_sorted(const unsigned char *sorted, u64 rows, u64 *wrong) {
    EACH(row, rows) {
        const int one = key_at(2 * row), other = key_at(2 * row + 1);
        if (sorted[2 * row] != min(one, other) || sorted[2 * row + 1] != max(one, other))
            atomicAdd(wrong, 1ull);
    }
}

__global__ void check_order(const long long *order, u64 rows, u64 k, u64 *wrong) {
    EACH(i, rows * k) {
        const u64 row = i / k;
        if (order[i] != (i % k ^ key_at(2 * row + 1) < key_at(2 * row))) atomicAdd(wrong, 1ull);
    }
}

// Every `every`-th segment has two keys, and the rest are empty.
__global__ void make_offsets(long long *offsets, u64 n, u64 every) {
    EACH(i, n) offsets[i] = i / every * 2;
}

__global__ void spread(const int *src, const int *dst, u64 n, const double *from, double *to) {
    EACH(i, n) atomicAdd(to + dst[i], from[src[i]]);
}
"""


@pytest.fixture
def alone(gpu):
    device = hl.empty(0, device=gpu).device
    yield device
    device.trim()


def test_sorting_more_than_2_to_the_32_keys(alone):
    keys = Generator(1).bits(out=hl.empty(2**32 + 1, np.uint32, device=alone))
    survey, (before, after) = hl.Kernel(CHECKS, "survey", device=alone), np.zeros((2, 2), np.uint64)
    survey(2**20, keys, keys.size, before)
    hl.sort(keys, out=keys)
    survey(2**20, keys, keys.size, after)
    assert before[0] > 2**30
    assert after.tolist() == [0, before[1]]


def run(name, array, *arguments):
    hl.Kernel(CHECKS, name, device=array.device)(2**20, array, *arguments)


def pairs(rows, device):
    keys = hl.empty((rows, 2), np.uint8, device=device)
    run("make_keys", keys, keys.size)
    return keys


def wrong_rows(check, result, *arguments):
    wrong = np.zeros(1, np.uint64)
    run(check, result, *arguments, wrong)
    return wrong[0]


def test_sorting_more_than_2_to_the_32_rows(alone):
    keys = pairs(rows := 2**32 + 5, alone)
    assert wrong_rows("check_sorted", keys, rows) > 2**30
    assert wrong_rows("check_sorted", hl.sort(keys), rows) == 0


def test_the_order_of_more_than_2_to_the_31_rows(alone):
    keys = pairs(rows := 2**31 + 5, alone)
    assert wrong_rows("check_order", hl.topk(keys, 1, largest=False)[1], rows, 1) == 0
    alone.trim()
    assert wrong_rows("check_order", hl.argsort(keys), rows, 2) == 0


@pytest.mark.parametrize(("segments", "every"), [(2**31 + 5, 1), (2**32 + 64, 64)])
def test_sorting_billions_of_segments(alone, segments, every):
    keys = pairs(rows := segments // every, alone).reshape(-1)
    offsets = hl.empty(segments + 1, np.int64, device=alone)
    run("make_offsets", offsets, offsets.size, every)
    assert wrong_rows("check_sorted", hl.sort(keys, offsets=offsets, out=keys), rows) == 0


def test_pagerank_of_more_than_2_to_the_31_edges(alone):
    n, m, generator = 2**24, 2**31 + 2**20, Generator(1, device=alone)
    src, dst = (
        generator.integers(0, n, dtype=np.int32, out=hl.empty(m, np.int32, device=alone))
        for _ in range(2)
    )
    result = hl.graph.pagerank(hl.graph.Graph.from_edges(src, dst, num_vertices=n), tol=1e-8)
    spread, ranks = hl.Kernel(CHECKS, "spread", device=alone), np.asarray(result.ranks)
    degrees, inflow = np.zeros((2, n))
    spread(2**20, src, src, m, np.ones(n), degrees)
    spread(2**20, src, dst, m, ranks / degrees, inflow)

    # The distance to the true ranks is at most the residual over 1 - damping.
    assert degrees.sum() == m
    assert result.error_bound <= 1e-8
    assert np.abs(0.15 / n + 0.85 * inflow - ranks).sum() / 0.15 <= 1e-8


def test_walking_a_file_eight_times_the_cache(alone, tmp_path):
    rows = 2**27
    table = Generator(1, device=alone).permutation(rows)
    table.tofile(tmp_path / "table")
    array = hl.fs.FileArray(tmp_path / "table", cache_bytes=table.nbytes // 8, device=alone)
    starts = at = np.random.default_rng(1).integers(0, rows, 2**16)
    for _ in range(200):
        at = table[at]
    for _ in range(2):
        np.testing.assert_array_equal(array.walk(starts, 200), at)
    assert array.stats.hits > 0
    assert array.stats.misses > 0
