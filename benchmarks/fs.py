"""Reading and writing files from kernels, against the ways that a host can do it for a GPU."""

import functools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import hiplet as hl
from hiplet.fs import FileArray

from .harness import Contest, case, native_peer, require

ROWS, STEPS = 2**29, 256
PREAD = "16 CPU threads of pread, each with its own descriptor"
TORCH = "torch index_select on the CPU from a mapped file, pinned upload"

CHASE = """
extern "C" __global__ void chase(const long *table, const long *starts, long *out, int steps) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    long at = starts[i];
    for (int step = 0; step < steps; step++) at = table[at];
    out[i] = at;
}
"""

SUM_FILE = """
#include <hiplet/device/fs.h>
using namespace hiplet;

__global__ void sum_file(FileSystem fs, u64 *buffers, i64 piece, i64 pieces, u64 *total) {
    File file = fs.open("cycle", "rb");
    u64 *const buffer = buffers + blockIdx.x * piece, sum = 0;
    for (i64 i : each_block(pieces))
        for (i64 k : block_range(file.block_read(buffer, piece, 8 * i * piece, from_start)))
            sum += buffer[k];
    sum = block_reduce(sum);
    if (threadIdx.x == 0) atomicAdd(total, sum);
}
"""

FOLLOW = """
#include <hiplet/device/fs.h>
using namespace hiplet;

__global__ void follow(FileSystem fs, const i64 *starts, int steps, i64 *ends) {
    File file = fs.open("cycle", "rb");
    i64 at = starts[thread_in_grid()];
    for (int step = 0; step < steps; step++) file.read(&at, 1, 8 * at, from_start);
    ends[thread_in_grid()] = at;
    file.close();
}
"""

READ_RECORDS = """
#include <hiplet/device/fs.h>
using namespace hiplet;

__global__ void read_records(FileSystem fs, const i64 *files, const i64 *offsets, const i64 *sizes,
                             const i64 *places, i64 count, u8 *out) {
    const i64 number = files[thread_in_grid()];
    const char name[] = {char('0' + number / 10), char('0' + number % 10), 0};
    File file = fs.open(name, "rb");
    for (i64 i : grid_range(count)) file.read(out + places[i], sizes[i], offsets[i], from_start);
    file.close();
}
"""

APPEND = """
#include <hiplet/device/fs.h>
using namespace hiplet;

struct alignas(16) Record { i64 thread, round, number, square; };

__global__ void append(FileSystem fs, int rounds) {
    File file = fs.open("ours", "ab");
    const i64 thread = thread_in_grid();
    for (i64 round = 0; round < rounds; round++) {
        const i64 number = thread * rounds + round;
        const Record record = {thread, round, number, number * number};
        file.write(&record, 1);
    }
    file.close();
}
"""

_folders: list[tempfile.TemporaryDirectory[str]] = []


def new_folder() -> Path:
    _folders.append(tempfile.TemporaryDirectory(prefix="hiplet-benchmark-"))
    return Path(_folders[-1].name)


@functools.cache
def cycle(rows: int, device: str) -> Path:
    """One cycle through all the rows: random offsets would merge walkers, and flatter caches."""
    path, order = new_folder() / "cycle", hl.empty(rows, np.int64, device=device)
    hl.random.Generator(1).permutation(rows, out=order)
    xp: Any = np if device == "cpu" else __import__("cupy")
    visits, table = xp.from_dlpack(order), xp.empty(rows, np.int64)
    table[visits] = xp.roll(visits, -1)
    table.tofile(path)
    return path


def starts(walkers: int, rows: int = ROWS) -> Any:
    return np.random.default_rng(2).integers(0, rows, walkers)


def same(ours: Any, theirs: Any) -> None:
    require(
        np.array_equal(hl.asarray(ours).numpy(), hl.asarray(theirs).numpy()), "the arrays differ"
    )


def walking(table: FileArray, walkers: int, steps: int, device: hl.Device) -> Callable[[], Any]:
    first = hl.asarray(starts(walkers, len(table)), device=device)
    return lambda: table.walk(first, steps)


def on_host(
    function: str, table: Any, walkers: int, steps: int, device: hl.Device, rows: int = ROWS
) -> Callable[[], Any]:
    walk, first = native_peer("fs", function, device), starts(walkers, rows)

    def run() -> Any:
        at = first.copy()
        walk(table, at, walkers, steps)
        return at

    return run


@case(
    "fs.walk",
    "65536 walkers, one cycle through 4 GiB in the page cache, GPU cache off",
    PREAD,
    25,
)
def walk(device: hl.Device) -> Contest:
    path = cycle(ROWS, device.name)
    peer = on_host("walk_by_pread", path, 65536, STEPS, device)
    return Contest(walking(FileArray(path), 65536, STEPS, device), peer, same)


@case("fs.walk.mmap", "the same", "16 CPU threads of interleaved mmap", None)
def walk_beside_mmap(device: hl.Device) -> Contest:
    path = cycle(ROWS, device.name)
    peer = on_host("walk_by_mmap", np.memmap(path, np.int64, "r"), 65536, STEPS, device)
    return Contest(walking(FileArray(path), 65536, STEPS, device), peer, same)


@case(
    "fs.walk.few",
    "100 walkers, 1000 steps, GPU cache off",
    "CuPy step, NumPy memmap lookup on the CPU, copy back",
    8,
)
def few(device: hl.Device) -> Contest:
    import cupy

    path = cycle(ROWS, device.name)
    table, first = np.asarray(np.memmap(path, np.int64, "r")), cupy.asarray(starts(100))

    def peer() -> Any:
        at = first.copy()
        for _ in range(1000):
            at += 0  # stands for the kernel that decides where to read next
            at.set(table[at.get()])
        return at

    return Contest(walking(FileArray(path), 100, 1000, device), peer, same)


@case(
    "fs.walk.cached",
    "2^20 walkers, 4 GiB, all in the GPU cache",
    "kernel chasing a plain device array",
    0.5,
)
def cached(device: hl.Device) -> Contest:
    import cupy

    path, chase = cycle(ROWS, device.name), cupy.RawKernel(CHASE, "chase")
    table, first = cupy.asarray(np.memmap(path, np.int64, "r")), cupy.asarray(starts(2**20))

    def peer() -> Any:
        out = cupy.empty_like(first)
        chase((len(first) // 256,), (256,), (table, first, out, np.int32(STEPS)))
        return out

    return Contest(walking(FileArray(path, cache_bytes=8 * ROWS), 2**20, STEPS, device), peer, same)


def following(walkers: int, steps: int, rows: int, device: hl.Device) -> Callable[[], Any]:
    kernel = hl.Kernel(FOLLOW, "follow", device=device)
    system = hl.fs.FileSystem(cycle(rows, device.name).parent)
    first = hl.asarray(starts(walkers, rows), device=device)
    ends = hl.empty(walkers, np.int64, device=device)

    def run() -> Any:
        kernel.launch(walkers // 128, 128, system, first, steps, ends)
        return ends

    return run


@case(
    "fs.read.walk",
    "65536 threads each open a file of 1 GiB and follow 64 offsets with File.read, GPU cache off",
    PREAD,
    8,
)
def read_walk(device: hl.Device) -> Contest:
    rows = ROWS // 4
    peer = on_host("walk_by_pread", cycle(rows, device.name), 65536, 64, device, rows)
    return Contest(following(65536, 64, rows, device), peer, same)


@case("fs.read.few", "the same for 128 threads and 1000 offsets", "FileArray.walk", 0.4)
def read_few(device: hl.Device) -> Contest:
    rows = ROWS // 4
    peer = walking(FileArray(cycle(rows, device.name)), 128, 1000, device)
    return Contest(following(128, 1000, rows, device), peer, same)


@case(
    "fs.read.records",
    "2^22 reads of 16 to 1024 bytes at random offsets of 64 files, 4 GiB in all",
    "16 CPU threads of pread into pinned memory, overlapped upload",
    2,
)
def records(device: hl.Device) -> Contest:
    import cupy

    folder, rng = new_folder(), np.random.default_rng(4)
    threads, count, file_count, file_bytes = 65536, 2**22, 64, 2**26
    for number in range(file_count):
        (folder / f"{number:02}").write_bytes(rng.bytes(file_bytes))
    sizes = rng.integers(16, 1025, count)
    files = np.tile(rng.integers(0, file_count, threads), count // threads)  # one for each thread
    plan = files, rng.integers(0, file_bytes - sizes + 1), sizes, np.cumsum(sizes) - sizes
    resident = [cupy.asarray(column) for column in plan]
    ours, theirs = (cupy.zeros(int(sizes.sum()), np.uint8) for _ in range(2))
    kernel = hl.Kernel(READ_RECORDS, "read_records", device=device)
    system, read_records = hl.fs.FileSystem(folder), native_peer("fs", "read_records", device)
    return Contest(
        lambda: kernel.launch(threads // 128, 128, system, *resident, count, ours),
        lambda: read_records(folder, file_count, *plan, count, theirs),
        lambda *_: require(ours.any() and cupy.array_equal(ours, theirs), "the records differ"),
    )


@case(
    "fs.append",
    "65536 threads append 2^22 records of 32 bytes to one file",
    "a device buffer with an atomic counter, a copy to pinned memory and one write",
    0.3,
)
def append(device: hl.Device) -> Contest:
    folder, threads, rounds = new_folder(), 65536, 64
    kernel, system = hl.Kernel(APPEND, "append", device=device), hl.fs.FileSystem(folder, True)
    by_buffer = native_peer("fs", "append_by_buffer", device)

    def check(*_: Any) -> None:
        numbers = np.arange(threads * rounds)
        expected = np.stack([*np.divmod(numbers, rounds), numbers, numbers**2], axis=1)
        for name in ("ours", "theirs"):
            stored = np.fromfile(folder / name, np.int64).reshape(-1, 4)
            require(np.array_equal(stored[stored[:, 2].argsort()], expected), f"{name} is off")

    def remove_files() -> None:
        for path in folder.iterdir():
            path.unlink()

    return Contest(
        lambda: kernel.launch(threads // 128, 128, system, rounds),
        lambda: by_buffer(folder / "theirs", threads, rounds),
        check,
        remove_files,
    )


def taking(
    device: hl.Device, draw: Callable[[int, int], Any], cache_bytes: int, warm_up: int
) -> Contest:
    import torch

    path, count, width, pieces = cycle(ROWS, device.name), 2**20, 64, 8
    table = FileArray(path, shape=(-1, width), cache_bytes=cache_bytes)
    mapped = torch.from_file(str(path), shared=True, size=ROWS, dtype=torch.int64).view(-1, width)
    pinned = torch.empty(count, width, dtype=torch.int64, pin_memory=True)
    rows, out = (
        torch.empty(count, dtype=torch.int64),
        hl.empty((count, width), np.int64, device=device),
    )
    resident, theirs = rows.cuda(), pinned.cuda()

    def fresh_rows() -> None:
        rows.numpy()[:] = draw(len(table), count)
        resident.copy_(rows)

    def peer() -> Any:
        for some, staged, to in zip(
            *(whole.chunk(pieces) for whole in (rows, pinned, theirs)), strict=True
        ):
            to.copy_(torch.index_select(mapped, 0, some, out=staged), non_blocking=True)
        return theirs

    for _ in range(warm_up):
        fresh_rows()
        table.take(resident, out=out)
    return Contest(lambda: table.take(resident, out=out), peer, same, fresh_rows)


@case(
    "fs.take", "2^20 random rows of 512 bytes from 4 GiB to the device, GPU cache off", TORCH, 1.5
)
def take(device: hl.Device) -> Contest:
    rng = np.random.default_rng(3)
    return taking(device, lambda rows, count: rng.integers(0, rows, count), 0, warm_up=0)


@case(
    "fs.take.skewed",
    "the same, fresh Zipf(1.05) rows each call, cache of 10% of the file, warmed untimed",
    TORCH,
    3,
)
def take_skewed(device: hl.Device) -> Contest:
    import cupy

    rng = cupy.random.RandomState(3)
    by_rank, cumulative = (
        rng.permutation(ROWS // 64),
        (cupy.arange(1.0, ROWS // 64 + 1) ** -1.05).cumsum(),
    )

    def draw(rows: int, count: int) -> Any:
        return by_rank[cumulative.searchsorted(rng.random_sample(count) * cumulative[-1])].get()

    return taking(device, draw, 8 * ROWS // 10, warm_up=8)


@case(
    "fs.sequential",
    "a kernel reads and sums 4 GiB",
    "16 CPU threads of pread into pinned memory, overlapped upload, sum",
    0.7,
)
def sequential(device: hl.Device) -> Contest:
    import cupy

    path, blocks, piece = cycle(ROWS, device.name), 32, 2**17
    kernel, system = hl.Kernel(SUM_FILE, "sum_file", device=device), hl.fs.FileSystem(path.parent)
    buffers, totals = (
        hl.empty(blocks * piece, np.uint64, device=device),
        cupy.zeros((2, 1), np.uint64),
    )
    sum_file = native_peer("fs", "sum_file", device)

    def check(*_: Any) -> None:
        require((totals == ROWS * (ROWS - 1) // 2).all(), "the sums are off")

    return Contest(
        lambda: kernel.launch(blocks, 256, system, buffers, piece, ROWS // piece, totals[0]),
        lambda: sum_file(path, 8 * ROWS, totals[1]),
        check,
        lambda: totals.fill(0),
    )


@case(
    "fs.walk.cold",
    "4096 walkers, 8 steps, 4 GiB dropped from the page cache",
    PREAD,
    None,
)
def cold(device: hl.Device) -> Contest:
    path = cycle(ROWS, device.name)
    file, first = os.open(path, os.O_RDONLY), hl.asarray(starts(4096), device=device)
    os.fsync(file)
    return Contest(
        lambda: FileArray(path).walk(first, 8),  # pages stay cached for as long as they are mapped
        on_host("walk_by_pread", path, 4096, 8, device),
        same,
        lambda: os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED),
    )


@case(
    "fs.walk.cpu", "65536 walkers, 1 GiB", "NumPy memmap indexing, step by step", 1.5, on_gpu=False
)
def on_cpu(device: hl.Device) -> Contest:
    path, first = cycle(ROWS // 4, "cpu"), starts(65536, ROWS // 4)
    table, mapped = FileArray(path, device=device), np.asarray(np.memmap(path, np.int64, "r"))

    def peer() -> Any:
        at = first
        for _ in range(STEPS):
            at = mapped.take(at)
        return at

    return Contest(lambda: table.walk(first, STEPS), peer, np.testing.assert_array_equal)
