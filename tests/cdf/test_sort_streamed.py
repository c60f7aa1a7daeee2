"""Sorts of more keys than the device may hold."""

import errno
import json
import resource
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sort_cases import any_keys, assert_same_bits

import hiplet as hl

LIMIT = 2**20


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8", "M8[s]"])
@pytest.mark.parametrize("descending", [False, True])
def test_repeats_stay_within_the_limit(real_device, dtype, descending):
    keys = any_keys(np.random.default_rng(1), 3 * LIMIT // np.dtype(dtype).itemsize + 1, dtype)
    small = hl.Device(real_device, memory_limit=LIMIT)
    ordered = hl.sort(keys, descending=descending, memory_limit=LIMIT, device=small)
    assert_same_bits(ordered, hl.sort(keys, descending=descending, device=real_device))


@pytest.mark.parametrize("step", [1, -1, 7919])
def test_runs_that_lodge_in_the_output(real_device, step):
    """Keys that are in order, either way, have the most evicted."""
    keys = np.arange(n := 100_003) * step % n
    assert_array_equal(hl.sort(keys, memory_limit=LIMIT, device=real_device), np.arange(n))


@pytest.mark.parametrize("n", [0, 100, 30_000])
def test_a_memmap_in_place(real_device, tmp_path, n):
    keys, folder = np.random.default_rng(2).random(n + 1), tmp_path / "spill"
    folder.mkdir()
    keys.tofile(tmp_path / "keys")
    mapped = np.memmap(tmp_path / "keys", keys.dtype)[:0:-1]
    hl.sort(mapped, out=mapped, memory_limit=LIMIT, temp_dir=folder, device=real_device)
    assert_array_equal(np.fromfile(tmp_path / "keys")[:0:-1], np.sort(keys[1:]))
    assert not list(folder.iterdir())


def test_two_maps_of_one_file(tmp_path):
    np.arange(100_000)[::-1].tofile(tmp_path / "keys")
    keys, out = (np.memmap(tmp_path / "keys", np.int64) for _ in range(2))
    assert_array_equal(hl.sort(keys, out=out, memory_limit=LIMIT, device="cpu"), np.arange(100_000))


def test_a_full_disk_loses_no_key(tmp_path):
    keys = np.random.default_rng(3).random(100_000)
    ours, limits = keys.copy(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(OSError, match="temporary file of 800000 bytes") as caught:
            hl.sort(ours, out=ours, memory_limit=LIMIT, temp_dir=tmp_path, device="cpu")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert caught.value.errno == errno.EFBIG
    assert_array_equal(ours, keys)
    assert not list(tmp_path.iterdir())


def test_cancelling_loses_no_key():
    keys = np.random.default_rng(4).random(1_000_000)
    ours = keys.copy()
    with hl.progress(lambda _: False), pytest.raises(hl.CancelledError):
        hl.sort(ours, out=ours, memory_limit=LIMIT, device=hl.Device("sim32", threads=1))
    assert_array_equal(ours, keys)


@pytest.mark.parametrize("name", ["keys.npy", "keys.bin"])
def test_the_command(tmp_path, name):
    keys, path = np.random.default_rng(5).integers(0, 999, 100_000), tmp_path / name
    np.save(path, keys) if name.endswith("npy") else keys.tofile(path)
    flags = ["--dtype", "int64", "--memory-limit", "1Mi", "--device", "cpu", "--json"]
    command = [sys.executable, "-m", "hiplet", "sort", path, "-o", tmp_path / "out.npy", *flags]
    assert json.loads(subprocess.check_output([*command, "--temp-dir", tmp_path]))["keys"] == len(
        keys
    )
    assert_array_equal(np.load(tmp_path / "out.npy"), np.sort(keys))
    assert {one.name for one in tmp_path.iterdir()} == {name, "out.npy"}


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--memory-limit", "1Mi", "--indices"], "can't be used with --indices"),
        (["--memory-limit", "1Mi", "--temp-dir", "/no/such/folder"], "/no/such/folder"),
        (["--temp-dir", "."], "no use without --memory-limit"),
    ],
)
def test_the_commands_refusals(tmp_path, flags, words):
    np.save(path := tmp_path / "keys.npy", np.ones(9))
    done = subprocess.run(
        [sys.executable, "-m", "hiplet", "sort", path, *flags], capture_output=True, text=True
    )
    assert done.returncode
    assert words in done.stderr


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"memory_limit": 1000}, ValueError, "at least 1 MiB"),
        ({"memory_limit": LIMIT, "offsets": [0]}, ValueError, "no offsets"),
        ({"memory_limit": LIMIT, "temp_dir": "/no/such/folder"}, FileNotFoundError, "/no/such"),
        ({"temp_dir": "."}, ValueError, "without memory_limit"),
    ],
)
def test_refusals(arguments, error, words):
    with pytest.raises(error, match=words):
        hl.sort(np.ones(100_000), device="cpu", **arguments)
