"""Tables in files."""

import gzip
import os
import pickle
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import hiplet as hl
from hiplet import reference
from hiplet.fs import FileArray

INDEXING = """
#include <hiplet/device/fs.h>
__global__ void pick(hiplet::FileArray<float> table, const long long *rows, int count, float *out) {
    const auto i = hiplet::thread_in_grid();
    if (i >= count) return;
    if (i % 3) {
        table.read(rows[i], out + i * table.width());
    } else {
        for (int column = 0; column < table.width(); column++)
            out[i * table.width() + column] = table(rows[i], column);
    }
}
"""


@pytest.fixture(params=[0, 4096, 1 << 22], ids=["uncached", "small cache", "whole"])
def cache_bytes(request):
    return request.param


@pytest.fixture
def saved(tmp_path):
    def save(values, name="table.npy"):
        if name.endswith(".npy"):
            np.save(tmp_path / name, values)
        else:
            values.tofile(tmp_path / name)
        return tmp_path / name

    return save


def offsets(n, seed=0):
    return np.random.default_rng(seed).integers(0, n, n)


@pytest.mark.parametrize("dtype", [np.int64, ">i4", np.uint16])
def test_walk(device, saved, cache_bytes, dtype):
    values, starts = offsets(5000).astype(dtype), offsets(5000, 1)[:203]
    table = FileArray(saved(values), cache_bytes=cache_bytes, device=device)
    assert_array_equal(table.walk(starts, 9), reference.walk(values, starts, 9))
    paths = table.walk(starts[:6].reshape(2, 3), 2, paths=True)
    assert_array_equal(
        paths.reshape(6, 3).T, [reference.walk(values, starts[:6], k) for k in range(3)]
    )


def test_many_walkers_through_a_file_eight_times_the_cache(real_device, saved):
    values = np.random.default_rng(0).permutation(2**22)
    path, starts = saved(values, "raw"), np.arange(100_000)
    for cache_bytes in (0, values.nbytes // 8):
        table = FileArray(path, cache_bytes=cache_bytes, device=real_device)
        assert_array_equal(table.walk(starts, 20), reference.walk(values, starts, 20))


def test_paths_too_long_to_count_are_refused(device, saved):
    table = FileArray(saved(np.arange(10)), device=device)
    for starts in ([0], hl.asarray([0], device=device)):
        with pytest.raises(ValueError, match="length of a path"):
            table.walk(starts, 2**63 - 1, paths=True)


def test_more_steps_than_one_launch_takes(real_device, saved):
    table = FileArray(saved(np.roll(np.arange(1000), -1)), device=real_device)
    assert table.walk(3, 70_001) == 4


@pytest.mark.parametrize("bad", [-3, 10])
def test_a_lost_walker_is_named(device, saved, cache_bytes, bad):
    table = FileArray(
        saved(np.array([0, 2, 3, bad, 4, 5, 6, 7, 8, 9])), cache_bytes=cache_bytes, device=device
    )
    with pytest.raises(ValueError, match=f"walker 2 met the offset {bad}"):
        table.walk([0, 4, 1], 5)
    assert table.walk(1, 2) == 3


@pytest.mark.parametrize(
    ("dtype", "row"),
    [
        (np.uint8, ()),
        (np.float32, (3,)),
        (">f8", (64,)),
        (np.uint8, (7, 143)),
        ([("a", "i2"), ("b", "f8")], (2,)),
    ],
    ids=str,
)
def test_take(device, saved, cache_bytes, dtype, row):
    values = np.random.default_rng(0).integers(0, 250, (300, *row)).astype(dtype)
    table = FileArray(saved(values), cache_bytes=cache_bytes, device=device)
    for seed in range(2):
        indices = np.random.default_rng(seed).zipf(1.5, (2, 77)) % 600 - 300
        assert_array_equal(table.take(indices), values[indices])
    for bad in (300, -301):
        with pytest.raises(ValueError, match=f"index {bad} is out of range"):
            table.take([1, bad])


def test_rows_larger_than_a_port(device, saved):
    values = np.random.default_rng(0).random((3, 10_001))
    assert_array_equal(FileArray(saved(values), device=device).take([2, 0]), values[[2, 0]])


def test_the_cache_is_right_under_contention(gpu, saved):
    values = np.random.default_rng(0).integers(0, 2**62, (20_000, 64))
    table = FileArray(saved(values), cache_bytes=values.nbytes // 50, device=gpu)
    for seed in range(4):
        indices = np.random.default_rng(seed).zipf(1.1, 200_000) % len(values)
        assert_array_equal(table.take(indices), values[indices])
    assert 0.1 < table.stats.hit_rate < 1


@given(
    st.lists(st.floats(width=32), max_size=40),
    st.lists(st.floats(), min_size=1, max_size=9),
    st.sampled_from(["left", "right"]),
)
def test_searchsorted(device, tmp_path_factory, keys, queries, side):
    path, ordered = tmp_path_factory.mktemp("search") / "keys", np.sort(np.array(keys, np.float32))
    ordered.tofile(path)
    found = FileArray(path, np.float32, device=device).searchsorted(queries + keys, side)
    assert_array_equal(found, np.searchsorted(ordered.astype(float), queries + keys, side))


def test_searchsorted_is_exact_above_2_to_the_53(device, saved):
    table = FileArray(saved(2**62 + np.arange(100, dtype=np.uint64)), device=device)
    assert table.searchsorted(2**62 + 25) == 25


def test_indexing_in_a_kernel(device, saved, cache_bytes):
    values, rows = np.random.default_rng(0).random((500, 5), np.float32), offsets(500)[:333]
    table, out = FileArray(saved(values), cache_bytes=cache_bytes), np.zeros((333, 5), np.float32)
    pick = hl.Kernel(INDEXING, "pick", device=device)
    pick(333, table, rows, 333, out, block=96)
    assert_array_equal(out, values[rows])
    with pytest.raises(ValueError, match="index 500 is out of range"):
        pick(2, table, np.array([1, 500]), 2, out)
    with pytest.raises(TypeError, match="float32"):
        pick(1, FileArray(saved(rows, "other.npy")), rows, 1, out)


def test_lanes_that_drift_apart_in_the_cache_meet_at_a_barrier(device, saved):
    source = """
    #include <hiplet/device/fs.h>
    __global__ void hop(hiplet::FileArray<long long> table, long long *out) {
        long long at = threadIdx.x;
        for (int round = 0; round < 4; round++) {
            for (int tries = at % 5; tries >= 0; tries--) {
                if (at % 3) at = table[at];
                while (table[at] % 4 && at) at /= 2;
                if (at % 2) at = table[table[at] / 2];
                at = table[(at + threadIdx.x) % 500];
            }
            __syncthreads();
        }
        out[threadIdx.x] = at;
    }"""
    values, out = offsets(500), np.zeros(64, np.int64)
    table = FileArray(saved(values), cache_bytes=1000)
    hl.Kernel(source, "hop", device=device)(64, table, out, block=64)
    for thread, found in enumerate(out):
        at = thread
        for _round in range(4):
            for _try in range(at % 5 + 1):
                at = values[at] if at % 3 else at
                while values[at] % 4 and at:
                    at //= 2
                at = values[values[at] // 2] if at % 2 else at
                at = values[(at + thread) % 500]
        assert found == at


def test_lanes_of_one_wave_read_different_files(device, saved, cache_bytes, tmp_path):
    source = """
    #include <hiplet/device/fs.h>
    using namespace hiplet;
    __global__ void mix(FileArray<i64> a, FileArray<i64> b, FileSystem c, FileSystem d, i64 *out) {
        const int i = threadIdx.x;
        File file = (i % 2 ? c : d).open("table", "rb");
        file.read(out + i, 1, 8 * i, from_start);
        out[i] += (i % 3 ? a : b)[i];
    }"""
    i, out = np.arange(128), np.zeros(128, np.int64)
    tables = [FileArray(saved(k * i, f"{k}.npy"), cache_bytes=cache_bytes // 8) for k in (1, 10)]
    for k in (100, 1000):
        (tmp_path / str(k)).mkdir()
        saved(k * i, f"{k}/table")
    systems = [hl.fs.FileSystem(tmp_path / str(k)) for k in (100, 1000)]
    hl.Kernel(source, "mix", device=device)(128, *tables, *systems, out, block=128)
    assert_array_equal(out, i * (np.where(i % 2, 100, 1000) + np.where(i % 3, 1, 10)))


@pytest.mark.parametrize("share", [0, 2], ids=["uncached", "half cached"])
def test_a_gpu_full_of_threads_that_drift_apart(gpu, saved, share):
    source = """
    #include <hiplet/device/fs.h>
    __global__ void chase(hiplet::FileArray<hiplet::i64> table, hiplet::i64 *walkers) {
        auto &at = walkers[hiplet::thread_in_grid()];
        for (int step = 0; step < 10; step++) at = at % 2 ? table[at] : at / 2;
    }"""
    values, walkers = np.random.default_rng(0).permutation(2**20), np.arange(2**16)
    table = FileArray(saved(values), cache_bytes=share * 2**21)
    hl.Kernel(source, "chase", device=gpu)(len(walkers), table, walkers)
    moves = np.where(np.arange(2**20) % 2, values, np.arange(2**20) // 2)
    assert_array_equal(walkers, reference.walk(moves, np.arange(2**16), 10))


def test_vectors_at_any_offset_of_the_file(device, saved, cache_bytes):
    source = """
    #include <hiplet/device/fs.h>
    __global__ void rows(hiplet::FileArray<float4> table, float4 *out) {
        out[threadIdx.x] = table[threadIdx.x];
    }"""
    values, out = np.arange(2001, dtype=np.float32), np.zeros(32, np.float32)
    table = FileArray(saved(values, "raw"), np.float32, (-1, 4), 4, cache_bytes)
    hl.Kernel(source, "rows", device=device).launch(1, 8, table, out)
    assert_array_equal(out, values[1:33])


def test_a_sparse_file_past_4_gib(device, tmp_path):
    with open(tmp_path / "sparse", "wb") as file:
        file.seek(5 * 2**30)
        file.write(np.int64(77).tobytes())
    table = FileArray(tmp_path / "sparse", device=device)
    assert table.take(5 * 2**27) == table.walk(5 * 2**27, 1) == 77


def test_a_changed_file_is_noticed(device, saved, cache_bytes):
    path = saved(np.arange(1000), "raw")
    table = FileArray(path, cache_bytes=cache_bytes, device=device)
    assert table.take(5) == 5
    with open(path, "r+b") as file:
        file.write(np.full(10, 9).tobytes())
    assert table.take(5) == 9
    os.replace(saved(np.full(1000, 4), "new"), path)
    assert table.take(5) == 4
    os.truncate(path, 80)
    with pytest.raises(OSError, match="has 80 bytes"):
        table.take(5)


@pytest.mark.parametrize(
    "again", [np.ones((9, 2)), np.ones((5, 2), "f2"), np.ones((9, 3), "f4"), np.ones((5, 2), "i4")]
)
def test_a_file_that_is_saved_again_with_other_rows_is_refused(device, saved, again):
    table = FileArray(saved(np.zeros((5, 2), np.float32)))
    pickled, out = pickle.dumps(table), np.zeros(2, np.float32)
    saved(np.full((7, 2), 3, np.float32))
    assert table.take(4).tolist() == pickle.loads(pickled).take(4).tolist() == [3, 3]
    saved(again)
    pick = hl.Kernel(INDEXING, "pick", device=device)
    for use in (
        lambda: table.take(4),
        lambda: table.take(4, device=device),
        lambda: pick(1, table, np.array([4]), 1, out),
        lambda: pickle.loads(pickled),
    ):
        with pytest.raises(
            OSError, match=rf"had float32 .* now has {again.dtype} .* open it again"
        ):
            use()


def test_a_file_of_objects_is_refused(saved):
    with pytest.raises(ValueError, match="holds Python objects"):
        FileArray(saved(np.array([[1, "a"]], object)))


def test_stats(device, saved):
    if device == "cpu":
        pytest.skip("the CPU reads the mapping itself")
    path = saved(np.arange(10_000))
    table = FileArray(path, device=device)
    table.take(np.arange(50))
    assert table.stats == (50, 400, 0, 0)
    table = FileArray(path, cache_bytes=16_000, device=device)
    os.utime(path)
    for _ in range(200):  # until the file is old enough for its times to be trusted
        table.take(np.arange(50))
        if table.stats.hits:
            break
    assert table.stats.hits == 50
    assert table.stats.requests == table.stats.misses


def test_a_popular_row_outlasts_three_that_want_its_line(device, saved):
    if device == "cpu":
        pytest.skip("the CPU reads the mapping itself")
    table = FileArray(saved(np.arange(1000)), cache_bytes=160, device=device)  # ten lines

    def hits(row):
        before = table.stats.hits
        assert table.take([row]) == [row]
        return table.stats.hits - before

    time.sleep(0.05)  # until the file is old enough for its times to be trusted
    assert [hits(7) for _ in range(6)] == [0, 1, 1, 1, 1, 1]
    assert [hits(row) for row in (17, 27, 37, 7)] == [0, 0, 0, 1]
    assert [hits(row) for row in (17, 17, 17, 7)] == [0, 0, 1, 0]


def test_it_pickles_by_path(saved):
    values = np.arange(3000, dtype=np.int32)
    table = FileArray(saved(values, "raw"), np.int32, (-1, 2), offset=8, cache_bytes=99)
    assert len(pickle.dumps(table)) < 600
    assert_array_equal(pickle.loads(pickle.dumps(table)).take([0, -1]), [[2, 3], [2998, 2999]])


def test_bad_files_are_named(saved, tmp_path):
    with pytest.raises(FileNotFoundError):
        FileArray(tmp_path / "missing")
    with pytest.raises(ValueError, match="no whole number"):
        FileArray(saved(np.zeros(9, np.uint8), "raw"))
    with pytest.raises(ValueError, match="9 bytes, so there is no offset 16"):
        FileArray(tmp_path / "raw", offset=16)
    np.savez(tmp_path / "two.npz", np.arange(9))
    (tmp_path / "table.npy.gz").write_bytes(gzip.compress(bytes(80)))
    for name in ("two.npz", "table.npy.gz"):
        with pytest.raises(ValueError, match="compressed or an archive"):
            FileArray(tmp_path / name, np.uint8)
    assert FileArray(saved(np.zeros((3, 4))), shape=(-1, 4)).shape == (3, 4)
    with pytest.raises(ValueError, match=r"holds float64 of shape \(3, 4\)"):
        FileArray(saved(np.zeros((3, 4))), shape=(-1, 2))
    with pytest.raises(ValueError, match="Fortran"):
        FileArray(saved(np.zeros((3, 4), order="F")))
    with pytest.raises(TypeError, match="walked"):
        FileArray(saved(np.zeros(3))).walk(0, 1)
    os.truncate(path := saved(np.arange(100)), 200)
    with pytest.raises(ValueError, match="not a whole"):
        FileArray(path)
