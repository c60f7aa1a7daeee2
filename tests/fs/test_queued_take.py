"""Takes that don't wait, on a stream that runs late."""

import gc
import os
import time

import numpy as np
import processes
import pytest
from numpy.testing import assert_array_equal

import hiplet as hl
from hiplet.fs import FileArray

VALUES = np.arange(100 * 12, dtype=np.float32).reshape(100, 12)


@pytest.fixture
def path(tmp_path):
    np.save(tmp_path / "table.npy", VALUES)
    time.sleep(0.05)  # so that its times can be trusted
    return tmp_path / "table.npy"


@pytest.fixture
def home(gpu):
    return hl.Device(gpu)


def warmed(table, home):
    """The first queued take loads code, and fills a cache that has room for everything."""
    with hl.queued():
        table.take(hl.asarray([0], device=home), fill=0)
    home.synchronize()
    return table


@pytest.mark.parametrize("cache_bytes", [0, 1000, 1 << 20])
def test_takes_from_two_tables_do_not_wait(stream, home, path, cache_bytes):
    tables = [warmed(FileArray(path, cache_bytes=cache_bytes), home) for _ in range(2)]
    batches = [np.random.default_rng(n).integers(-5, 100, n) for n in (3, 70, 0, 130, 40)]
    on_device = [hl.asarray(batch, device=home) for batch in batches]
    outs = [hl.empty((len(batch), 12), np.float32, device=home) for batch in batches]
    with stream.blocked(), hl.queued(stream):
        for i, (ids, out) in enumerate(zip(on_device, outs, strict=True)):
            tables[i % 2].take(ids, fill=-1, out=out)
    for batch, out in zip(batches, outs, strict=True):
        assert_array_equal(out.numpy(), np.where(batch[:, None] < 0, -1, VALUES[batch]))
    if cache_bytes == 1000:
        looked_up = sum(table.stats.hits + table.stats.misses for table in tables)
        assert looked_up == 2 + np.count_nonzero(np.concatenate(batches) >= 0)


def test_a_result_on_the_host_is_there_at_once(stream, home, path):
    table = FileArray(path, device=home)
    with hl.queued(stream):
        stream.delay()
        first = table.take(hl.asarray([7], device=home))
        assert_array_equal(table[[3, 4]], VALUES[3:5])
    assert_array_equal(first.numpy(), VALUES[7:8])


def test_a_bad_index_is_raised_at_the_next_wait(stream, home, path):
    table = warmed(FileArray(path), home)
    with hl.queued(stream):
        stream.delay()
        rows = [table.take(hl.asarray([index], device=home)) for index in (-101, 100, 5)]
    message = r"^a take, which was queued earlier: index -101 .* 100 rows of .*table\.npy$"
    with pytest.raises(ValueError, match=message):
        home.synchronize()
    assert_array_equal(rows[2].numpy(), VALUES[5:6])


def test_a_file_cut_short_is_raised_at_the_next_wait(stream, home, path):
    table, last = warmed(FileArray(path), home), hl.asarray([99], device=home)
    with stream.blocked(), hl.queued(stream):
        table.take(last)
        os.truncate(path, 200)
    with pytest.raises(OSError, match=r"queued earlier: .*table\.npy was cut short"):
        home.synchronize()
    home.synchronize()


def test_a_file_replaced_between_takes_is_noticed(stream, home, path):
    table, ids = FileArray(path, cache_bytes=1000), hl.asarray([1, 2], device=home)
    np.save(path.with_name("new.npy"), -VALUES)
    with hl.queued(stream):
        stream.delay()
        old = table.take(ids)
        os.replace(path.with_name("new.npy"), path)
        new = table.take(ids)
    assert_array_equal([old.numpy(), new.numpy()], [VALUES[1:3], -VALUES[1:3]])


def test_tables_and_devices_may_be_dropped_at_once(gpu, stream, home, path):
    ids, out = hl.asarray([9], device=home), hl.empty((1, 12), np.float32, device=home)
    with hl.queued(stream):
        stream.delay()
        rows = [FileArray(path).take(ids) for _ in range(10)]
        FileArray(path, device=hl.Device(gpu)).take(ids, out=out)
    gc.collect()
    assert_array_equal([one.numpy() for one in (*rows, out)], [VALUES[9:10]] * 11)
    with open("/proc/self/maps") as maps:
        assert str(path) not in maps.read()


def test_a_take_is_not_captured(stream, home, path):
    table, ids = warmed(FileArray(path), home), hl.asarray([9], device=home)
    with stream.captured() as graph, pytest.raises(ValueError, match="a take can't be captured"):
        table.take(ids)
    graph.destroy()


def test_the_process_may_exit_without_a_wait(gpu, path):
    code = """
    import ctypes
    table = hl.fs.FileArray(sys.argv[2], device=sys.argv[1])
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(table))  # so that it is never destroyed
    with hl.queued():
        print(table.take(hl.asarray(np.arange(100), device=table.device)).shape)
    """
    assert processes.run(code, gpu, path) == "(100, 12)"
