"""Files and host calls inside kernels."""

import errno
import gc

import numpy as np
import pytest
from file_kernels import (
    CLOSE,
    CURRENT,
    END,
    FLUSH,
    OPEN,
    READ,
    SEEK,
    SIZE,
    START,
    WRITE,
    call,
    kernel,
    script,
)
from numpy.testing import assert_array_equal

import hiplet as hl
from hiplet.fs import FileSystem


@pytest.mark.parametrize("mode", ["r", "rb", "w", "a", "r+", "w+b", "ab+"])
def test_modes_act_as_pythons_do(device, tmp_path, mode):
    for name in ("ours", "theirs"):
        (tmp_path / name).write_bytes(b"0123456789")
    system = FileSystem(tmp_path, writable=True, raise_errors=False)
    steps = (WRITE, 2, 3, START), (READ, 4, 1, START), (SIZE,), (CLOSE,)
    outcomes, moved = script(device, system, "ours", mode, *steps, data=b"ab")
    with open(tmp_path / "theirs", mode.replace("b", "") + "b", buffering=0) as file:
        file.seek(3)
        written = file.write(b"ab") if file.writable() else -errno.EBADF
        file.seek(1)
        got = file.read(4) if file.readable() else b""
        assert outcomes == [
            written,
            len(got) if file.readable() else -errno.EBADF,
            file.seek(0, 2),
            0,
        ]
    assert moved[2:] == got.ljust(4, b"\0")
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()


def test_positions(device, tmp_path):
    (tmp_path / "f").write_bytes(b"0123456789")
    steps = [
        (READ, 2),
        (READ, 1, 3, CURRENT),
        (SEEK, 0, 0),
        (READ, 4, -2, END),
        (READ, 1),
        (SEEK, 0, -1, START),
        (CLOSE,),
        (READ, 1),
    ]
    outcomes, moved = script(device, FileSystem(tmp_path), "f", "r", *steps)
    assert outcomes == [2, 1, 6, 2, 0, -errno.EINVAL, 0, -errno.EBADF]
    assert moved == b"01589\0\0\0\0"


def test_a_long_transfer_at_byte_5_gib(device, tmp_path):
    data, system = np.random.default_rng(0).bytes(100_001), FileSystem(tmp_path, writable=True)
    outcomes, _ = script(
        device, system, "f", "w", (WRITE, len(data), 5 * 2**30, START), (FLUSH,), data=data
    )
    assert outcomes == [len(data), 0]
    with open(tmp_path / "f", "rb") as file:
        file.seek(5 * 2**30)
        assert file.read() == data
    assert script(device, system, "f", "r", (READ, len(data), 5 * 2**30, START)) == (
        [len(data)],
        data,
    )


def test_far_more_threads_and_files_than_ports_and_descriptors(device, tmp_path):
    threads, files = 100_001 if device.startswith(("cuda", "rocm")) else 3001, 301
    sums, i = np.zeros(threads, np.int32), np.arange(threads)
    kernel("crowd", device)(
        threads, FileSystem(tmp_path, writable=True), threads, files, sums, block=80
    )
    assert_array_equal(sums, np.where(i % 5, i * (i % 7 + 1), 0))
    assert np.fromfile(tmp_path / "006", np.int32)[:8].tolist() == [6] * 7 + [307]


def test_block_transfers(device, tmp_path):
    values, piece = np.random.default_rng(0).integers(0, 2**16, 200_000, np.uint16), 70_001
    values.tofile(tmp_path / "from")
    system, moved = FileSystem(tmp_path, writable=True), np.zeros(4, np.int64)
    kernel("copy", device).launch(4, 128, system, np.empty(4 * piece, np.uint16), piece, moved)
    assert moved.tolist() == [piece, piece, len(values) - 2 * piece, 0]
    assert_array_equal(np.fromfile(tmp_path / "to", np.uint16), values)
    assert system.stats.bytes == 2 * values.nbytes
    kernel("reverse", device).launch(1, 128, system)
    assert_array_equal(np.fromfile(tmp_path / "to", np.uint16), values[1000::-1])


def test_no_way_out_of_the_root(device, tmp_path):
    root = tmp_path / "root"
    (root / "inner").mkdir(parents=True)
    (tmp_path / "outside").write_text("kept")
    (root / "link").symlink_to(tmp_path / "outside")
    (root / "folder_link").symlink_to(tmp_path)
    system = FileSystem(root, writable=True)
    for path in (
        "../outside",
        "inner/../../outside",
        tmp_path / "outside",
        "link",
        "folder_link/outside",
    ):
        with pytest.raises(PermissionError, match=str(path)):
            script(device, system, path, "w", (OPEN,))
    assert (tmp_path / "outside").read_text() == "kept"
    assert script(device, system, "./inner//new", "w", (OPEN,))[0] == [0]


@pytest.mark.parametrize(
    ("path", "mode", "error"),
    [
        ("missing", "r", errno.ENOENT),
        ("new", "w", errno.EROFS),
        (".", "r", errno.EISDIR),
        ("f", "x", errno.EINVAL),
        ("n" * 600, "r", errno.ENAMETOOLONG),
    ],
    ids=["missing", "read-only", "folder", "mode", "long"],
)
def test_failures_reach_the_kernel_and_the_caller(device, tmp_path, path, mode, error):
    assert (
        script(device, FileSystem(tmp_path, raise_errors=False), path, mode, (OPEN,), (READ, 1))[0]
        == [-error] * 2
    )
    with pytest.raises(OSError, match="could not open") as caught:
        script(device, FileSystem(tmp_path), path, mode, (OPEN,))
    assert caught.value.errno == error
    assert not list(tmp_path.iterdir())


def test_host_calls(device, tmp_path):
    system = FileSystem(tmp_path)
    system.register(print)
    assert_array_equal(
        call(device, system, system.register(np.sqrt, np.int64, float), 150),
        np.sqrt(np.arange(150)),
    )


def test_functions_that_no_kernel_could_call_are_refused(tmp_path):
    system = FileSystem(tmp_path)
    with pytest.raises(TypeError, match="callable"):
        system.register(3)
    with pytest.raises(TypeError, match="Python objects"):
        system.register(print, result=object)
    with pytest.raises(ValueError, match="1 to 512 bytes, not 800"):
        system.register(print, (float, 100))


def test_an_exception_reaches_the_kernel_and_the_caller(device, tmp_path):
    system, outcomes = FileSystem(tmp_path), hl.zeros(3, np.int64, device=device)
    with pytest.raises(ZeroDivisionError):
        call(
            device,
            system,
            system.register(lambda i: 1 / int(i - 1), np.int64, float),
            3,
            outcomes=outcomes,
        )
    assert outcomes.numpy().tolist() == [8, -errno.EIO, 8]
    with pytest.raises(hl.Error, match="host function 9"):
        call(device, system, 9, 1)


def test_a_callback_may_free_device_arrays_but_not_compute(device, tmp_path):
    system, arrays = FileSystem(tmp_path), [hl.zeros(1 << 20, device=device) for _ in range(3)]

    def free(_):
        arrays.clear()
        gc.collect()
        return 1.5

    assert call(device, system, system.register(free, np.int64, float), 1) == [1.5]
    with pytest.raises(ValueError, match="can't make hiplet calls"):
        call(device, system, system.register(lambda _: hl.sort([2, 1], device=device)), 1)
