"""Reads from mappings and from the cache, and writes that go out together, act as plain ones do."""

import contextlib
import errno
import gc
import os
import resource
import time
from pathlib import Path

import numpy as np
import pytest
from file_kernels import kernel, pieces, read_after_change, read_pieces
from numpy.testing import assert_array_equal

from hiplet.fs import FileSystem

CACHES = pytest.mark.parametrize("cache_bytes", [0, 2000, 1 << 20])
ASK_AGAIN = 0x9E3779B97F4A7C15


def write_random(path, size, seed=0):
    path.write_bytes(content := np.random.default_rng(seed).integers(1, 255, size, "u1").tobytes())
    return content


def settle():
    """Until the files are old enough for their times to be trusted from launch to launch."""
    time.sleep(0.05)


def mappings_of(folder):
    return Path("/proc/self/maps").read_text().count(str(folder))


@contextlib.contextmanager
def system_calls(kind):
    def so_far():
        lines = Path("/proc/self/io").read_text().splitlines()
        return int(dict(line.split(": ") for line in lines)[kind])

    if not os.path.exists("/proc/self/io"):
        pytest.skip("this system doesn't count calls")
    made, before = [], so_far()
    yield made
    made.append(so_far() - before)


@CACHES
@pytest.mark.parametrize("longest", [8, 70, 1500])
def test_reads_of_any_size_and_alignment(device, tmp_path, cache_bytes, longest):
    contents = [write_random(tmp_path / str(i), size, i) for i, size in enumerate([9001, 300, 0])]
    rng, system = np.random.default_rng(longest), FileSystem(tmp_path, cache_bytes=cache_bytes)
    files = rng.choice(3, 200, p=[0.6, 0.35, 0.05])
    offsets, sizes = (
        rng.integers(0, np.array([9100, 310, 2])[files]),
        rng.integers(0, longest + 1, 200),
    )
    assert read_pieces(device, system, files, offsets, sizes) == [
        contents[file][at : at + size] for file, at, size in zip(files, offsets, sizes, strict=True)
    ]


def test_words_that_do_not_fit_in_a_peek(device, tmp_path):
    with open(tmp_path / "0", "wb") as file:
        file.write(marker := ASK_AGAIN.to_bytes(8, "little"))
        file.seek(2**36 - 4)
        file.write(b"abcdefghijkl")
    got = read_pieces(device, FileSystem(tmp_path), 0, [0, 2**36 - 4, 2**36, 2**36 + 4] * 16, 8)
    assert got == [marker, b"abcdefgh", b"efghijkl", b"ijkl"] * 16


def test_small_reads_need_no_system_call_each(device, tmp_path):
    """The other threads go on calling while one maps the file: a few hundred times, on 16 cores."""
    content, system = write_random(tmp_path / "0", 5000), FileSystem(tmp_path)
    read_pieces(device, system, 0, [0], 8)
    for size in (8, 24):
        with system_calls("syscr") as reads:
            got = read_pieces(device, system, 0, np.arange(4096), size)
        assert got == [content[at : at + size] for at in range(4096)]
        assert reads[0] < 2048


@pytest.mark.parametrize("size", [0, 100, 8200, 11_990, 20_000])
@pytest.mark.parametrize("zeros", [0, 5, 5000], ids="{} zeros at the end".format)
def test_a_mapped_file_that_changes_length_reads_as_it_is_now(device, tmp_path, size, zeros):
    write_random(path := tmp_path / "f", 12_000 - zeros)
    os.truncate(path, 12_000)
    system = FileSystem(tmp_path)
    system.register(lambda _: os.truncate(path, size))
    starts = sorted({0, 96, 8196, 11_984, 11_996, 13_000}, key=lambda at: abs(at + 4 - size))
    spans = [(at, count) for at in starts for count in (8, 20)]
    got = read_after_change(device, system, "", spans)
    assert got == [path.read_bytes()[at : at + count] for at, count in spans]


@CACHES
@pytest.mark.parametrize("mode", ["r+", "w", "a"])
def test_a_read_sees_a_write_by_another_name(device, tmp_path, cache_bytes, mode):
    write_random(path := tmp_path / "f", 6000)
    settle()
    system = FileSystem(tmp_path, writable=True, cache_bytes=cache_bytes)
    spans = [(0, 16), (4, 8), (5996, 12)]
    got = read_after_change(device, system, mode, spans)
    assert b"\xff" * 8 in path.read_bytes()
    assert got == [path.read_bytes()[at : at + count] for at, count in spans]


@CACHES
def test_a_file_that_changes_between_launches(device, tmp_path, cache_bytes):
    system, offsets = FileSystem(tmp_path, cache_bytes=cache_bytes), np.arange(0, 900, 14)
    for seed, name in enumerate(["0", "0", "new", "0"]):  # the last is too fresh to have settled
        content = write_random(tmp_path / name, 1000, seed)
        os.replace(tmp_path / name, tmp_path / "0")
        if seed < 2:
            settle()
        assert read_pieces(device, system, 0, offsets, 9) == [content[i : i + 9] for i in offsets]


def test_the_cache_lasts_from_launch_to_launch(device, tmp_path):
    contents = [write_random(tmp_path / str(i), 1300, i) for i in range(2)]
    settle()
    system = FileSystem(tmp_path, cache_bytes=6 * 520)
    files, offsets = np.tile([0, 1], 3), np.repeat([0, 600, 1292], 2)
    for _ in range(2):
        got = read_pieces(device, system, files, offsets, 8)
        assert got == [contents[file][at : at + 8] for file, at in zip(files, offsets, strict=True)]
    opens_and_closes = 2 * 2 * 6
    assert system.stats == (opens_and_closes + 6, 2600, 6, 6)
    with pytest.raises(ValueError, match="cache_bytes"):
        FileSystem(tmp_path, cache_bytes=-1)


def test_mappings_are_kept_only_while_they_are_used(tmp_path):
    for name in "01":
        write_random(tmp_path / name, 100)
    settle()
    system = FileSystem(tmp_path)
    for file, launches, kept in [(0, 1, 1), (1, 1, 2), (1, 8, 1)]:
        for _ in range(launches):
            read_pieces("cpu", system, file, np.arange(50), 4)
        assert mappings_of(tmp_path) == kept
    del system
    gc.collect()
    assert not mappings_of(tmp_path)


@pytest.mark.parametrize("longest", [40, 1500])
def test_writes_in_any_order_with_gaps(device, tmp_path, longest):
    rng = np.random.default_rng(longest)
    sizes, files = rng.integers(0, longest, 200), rng.integers(0, 2, 200)
    offsets, expected = np.zeros(200, int), [bytearray(), bytearray()]
    data = rng.integers(1, 256, sizes.sum(), np.uint8)
    for i in rng.permutation(200):
        expected[files[i]] += bytes(3 if i % 9 == 0 and sizes[i] else 0)
        offsets[i] = len(expected[files[i]])
        expected[files[i]] += data[sizes[:i].sum() :][: sizes[i]].tobytes()
    system = FileSystem(tmp_path, writable=True)
    assert_array_equal(pieces(device, system, "w", files, offsets, sizes, data), sizes)
    assert [(tmp_path / name).read_bytes() for name in "01"] == expected
    assert system.stats.bytes == sizes.sum()


def test_appends_stay_whole(device, tmp_path):
    sizes = np.random.default_rng(0).choice([1, 16, 33, 512], 200)
    data = np.repeat(np.arange(200, dtype=np.uint8), sizes)
    (tmp_path / "0").write_bytes(b"\xff")
    assert_array_equal(pieces(device, FileSystem(tmp_path, True), "a", 0, 0, sizes, data), sizes)
    stored = np.fromfile(tmp_path / "0", np.uint8)
    assert stored[0] == 255
    assert np.count_nonzero(np.diff(stored)) == 200
    assert_array_equal(np.sort(stored[1:]), data)


@pytest.mark.parametrize("mode", ["w", "a"])
def test_a_waves_writes_take_one_system_call(device, tmp_path, mode):
    if device == "cpu":
        pytest.skip("its waves have one lane")
    system, data = FileSystem(tmp_path, writable=True), np.ones(512 * 32, np.uint8)
    pieces(device, system, mode, 1, [0], 32, data)
    with system_calls("syscw") as writes:
        pieces(device, system, mode, 0, 32 * np.arange(512)[::-1], 32, data)
    assert (tmp_path / "0").read_bytes() == data.tobytes()
    assert writes[0] <= 128


@pytest.mark.parametrize("mode", ["w", "a"])
def test_on_a_full_disk_only_writes_that_are_in_the_file_succeed(device, tmp_path, mode):
    system, limit = FileSystem(tmp_path, writable=True, raise_errors=False), 2**31
    data, start = np.repeat(np.arange(1, 101, dtype=np.uint8), 10), limit - 405
    pieces(device, system, mode, 0, [0], 0, data)
    os.truncate(tmp_path / "0", start)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limits[1]))  # fails as a full disk does
    try:
        outcomes = pieces(device, system, mode, 0, start + 10 * np.arange(100), 10, data)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sorted(outcomes) == [-errno.EFBIG] * 60 + [10] * 40
    stored = np.fromfile(tmp_path / "0", np.uint8, 400, offset=start)
    assert_array_equal(np.sort(stored), data[np.repeat(outcomes > 0, 10)])


def test_requests_as_release_0_1_made_them(device, tmp_path):
    back = np.zeros(3 * 96, np.int32)
    kernel("as_in_0_1", device).launch(1, 96, FileSystem(tmp_path, writable=True), back)
    assert_array_equal(back, np.arange(3 * 96))
    assert_array_equal(np.fromfile(tmp_path / "f", np.int32), back)
