"""Tables as people keep them: in shards, safetensors and HDF5, and with padded indices."""

import json
import os
import pickle

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sources import only

import hiplet as hl
from hiplet import reference
from hiplet.fs import FileArray

CACHES = pytest.mark.parametrize("cache_bytes", [0, 512, 1 << 20])


def in_shards(folder, values, cuts):
    paths = [folder / f"{i}.npy" for i in range(len(cuts) + 1)]
    for path, part in zip(paths, np.split(values, cuts), strict=True):
        np.save(path, part)
    return paths


@CACHES
def test_shards_are_one_table(device, tmp_path, cache_bytes):
    values = np.random.default_rng(0).permutation(700)
    table = FileArray(
        in_shards(tmp_path, values, [0, 1, 513, 513, 699]), cache_bytes=cache_bytes, device=device
    )
    rows = np.array([0, 1, 512, 513, 698, 699, -700])
    assert_array_equal(table.take(rows), values[rows])
    assert_array_equal(table.walk(rows[:-1], 5), reference.walk(values, rows[:-1], 5))
    source = """
    #include <hiplet/device/fs.h>
    __global__ void pick(hiplet::FileArray<long> table, long *rows) {
        if (threadIdx.x % 2) rows[threadIdx.x] = table[rows[threadIdx.x]];
        else table.read(rows[threadIdx.x], rows + threadIdx.x);
    }"""
    only(source, "pick", device).launch(1, 6, table, picked := rows[:-1].copy())
    assert_array_equal(picked, values[rows[:-1]])


def test_more_shards_than_descriptors(tmp_path):
    values, before = np.arange(600.0), len(os.listdir("/proc/self/fd"))
    table = FileArray(paths := in_shards(tmp_path, values, np.arange(3, 600, 3)), device="cpu")
    assert len(os.listdir("/proc/self/fd")) < before + 20
    assert_array_equal(table.searchsorted(values), values)
    np.save(paths[-1], [7.0, 8.0, 9.0])
    assert pickle.loads(pickle.dumps(table))[-1] == table[-1] == 9
    os.truncate(paths[-1], 130)
    with pytest.raises(OSError, match=r"199\.npy has 130 bytes"):
        table[0]


def test_shards_that_do_not_agree(tmp_path):
    paths = in_shards(tmp_path, np.zeros((5, 2)), [2])
    assert FileArray(paths, shape=(5, 2)).shape == (5, 2)
    for wrong, message in [
        ({"shape": (6, 2)}, "5 rows in all, not 6"),
        ({"offset": [0]}, "2 files, but 1 offsets"),
        ({"shape": [(2, 2), (2, 2)]}, r"1\.npy says that it holds float64 of shape \(3, 2\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            FileArray(paths, **wrong)
    np.save(paths[1], np.zeros((3, 2), np.float32))
    with pytest.raises(ValueError, match=r"1\.npy holds float32"):
        FileArray(paths)
    with pytest.raises(ValueError, match="at least one file"):
        FileArray([])


@CACHES
@pytest.mark.parametrize(("dtype", "width"), [(">i4", 35), (ml_dtypes.bfloat16, 3)])
def test_negative_indices_are_padding_with_fill(device, tmp_path, cache_bytes, dtype, width):
    values = np.arange(40 * width).reshape(40, width).astype(dtype)
    np.save(tmp_path / "t.npy", values)
    table = FileArray(tmp_path / "t.npy", dtype, cache_bytes=cache_bytes, device=device)
    ids = np.random.default_rng(0).choice([-100, -1, 0, 17, 39], (2, 35))
    for fill in (0, 7, np.arange(width)):
        expected = np.where(ids[..., None] < 0, fill, values[ids.clip(0)].astype(float))
        assert_array_equal(table.take(ids, fill=fill).astype(float), expected)
    with pytest.raises(ValueError, match="index 40 is out of range"):
        table.take([-1, 40], fill=0)


def test_a_fill_must_fit(tmp_path):
    np.save(tmp_path / "t.npy", np.zeros((4, 3), np.uint8))
    table = FileArray(tmp_path / "t.npy")
    with pytest.raises(ValueError, match="fill must fit in uint8"):
        table.take([-1], fill=-1)
    with pytest.raises(ValueError, match=r"fill has shape \(2,\)"):
        table.take([-1], fill=[1, 2])


def test_indexing_is_numpys(tmp_path):
    np.save(tmp_path / "t.npy", values := np.arange(12).reshape(6, 2))
    table = FileArray(tmp_path / "t.npy", device="cpu")
    for key in (2, -1, [[0], [5]], [], np.s_[1:], np.s_[::-2], np.s_[4:2], ..., values[:, 0] > 5):
        assert_array_equal(table[key], values[key], strict=True)
    assert_array_equal(table[hl.asarray([3, 0], device="cpu")].numpy(), values[[3, 0]])
    assert_array_equal(list(table), values)
    assert_array_equal(np.asarray(table), values)
    for key in (6, [-7], (0, 1), [True, False]):
        with pytest.raises(IndexError):
            table[key]


def test_tensors_that_safetensors_saved(device, tmp_path):
    save_file = pytest.importorskip("safetensors.numpy").save_file
    values, paths = np.arange(60).reshape(10, 3, 2), [tmp_path / "a.safetensors", tmp_path / "b"]
    dtypes = {"x": ml_dtypes.bfloat16, "ids": np.int64, "é": np.float16, "odd": bool}
    for path, part in zip(paths, np.split(values, [3]), strict=True):
        save_file({key: part.astype(one) for key, one in dtypes.items()}, path, {"by": "a test"})
    for key, dtype in dtypes.items():
        table = pickle.loads(pickle.dumps(FileArray(paths, key=key, device=device)))
        assert (table.dtype, table.shape) == (dtype, values.shape)
        assert table[[9, 2, 3]].tobytes() == values[[9, 2, 3]].astype(dtype).tobytes()
    for key, message in ((None, "name a tensor with key="), ("y", "no tensor 'y'")):
        with pytest.raises(ValueError, match=f"{message}; it has .*'ids'"):
            FileArray(paths[1], key=key)


def test_a_shard_of_safetensors_that_is_saved_again(device, tmp_path):
    save_file = pytest.importorskip("safetensors.numpy").save_file
    paths, values = [tmp_path / "a", tmp_path / "b"], np.arange(4)
    for path in paths:
        save_file({"x": values}, path)
    table = FileArray(paths, key="x", device=device)
    save_file({"x": -values}, paths[1])
    assert table[[1, 5]].tolist() == [1, -1]
    for tensors, words in (
        ({"a": values, "x": values}, "open it again"),
        ({"y": values}, "no tensor"),
    ):
        save_file(tensors, paths[1])
        with pytest.raises(OSError, match=words):
            table.take(5)


def described(**changes):
    return json.dumps({"x": {"dtype": "I64", "shape": [2], "data_offsets": [0, 16]} | changes})


@pytest.mark.parametrize(
    ("header", "length", "message"),
    [
        (described(), 2**63, "claims a header of"),
        (described(), 20, "not valid JSON"),
        (described(), 0, "not valid JSON"),
        ("[1]", None, "not a JSON object"),
        ('{"x":' + "[" * 10**6, None, "not valid JSON"),
        (f"{described()[:-1]}, {described()[1:]}", None, "one name twice"),
        (f"{described()[:-1]}, {described()[1:].replace('x', 'y')}", None, "overlaps"),
        ('{"x":[' + "[]," * 10**6 + "[]]}", None, "more than 2,000,000 values"),
        (described(shape=[-2]), None, "lacks a valid"),
        (described(shape=[2**40] * 10**5), None, "lacks a valid"),
        (described(data_offsets=[0, 16.0]), None, "lacks a valid"),
        (described(shape=[2**40, 2**40]), None, "has 16 bytes, which is not I64"),
        (described(shape=[3], data_offsets=[0, 24]), None, "its tensors end at"),
        (described(dtype="F4"), None, "unsupported dtype 'F4'"),
    ],
    ids=range(14),
)
def test_a_damaged_safetensors_header(tmp_path, header, length, message):
    claimed = (len(header) if length is None else length).to_bytes(8, "little")
    (tmp_path / "t").write_bytes(claimed + header.encode() + bytes(16))
    with pytest.raises(ValueError, match=message):
        FileArray(tmp_path / "t", key="x")


def test_hdf5_datasets_by_their_offsets(tmp_path):
    h5py = pytest.importorskip("h5py")
    values, paths, places = np.arange(30.0).reshape(10, 3), [tmp_path / "a", tmp_path / "b"], []
    for path, part in zip(paths, np.split(values, [4]), strict=True):
        with h5py.File(path, "w") as file:
            packed = file.create_dataset("packed", data=part, compression="gzip").id.get_offset()
            dataset = file.create_dataset("x", data=part, dtype=">f4")
            places.append((dataset.shape, dataset.id.get_offset()))
    assert_array_equal(FileArray(paths[0], ">f4", *places[0])[:], values[:4])
    assert_array_equal(FileArray(paths, ">f4", *zip(*places, strict=True))[:], values)
    with pytest.raises(TypeError, match="chunked, compressed"):
        FileArray(paths[0], float, (4, 3), packed)
    with pytest.raises(ValueError, match="HDF5 format, and key= is for safetensors"):
        FileArray(paths[0], key="x")


def test_text_is_not_taken_for_numbers(tmp_path):
    (path := tmp_path / "x.csv").write_text("1.5,2.5\n" * 4)
    for layout in (), (np.float32, (-1, 2)):
        with pytest.raises(ValueError, match=r"x\.csv is text.* save it as \.npy"):
            FileArray(path, *layout)
    assert FileArray(path, "S8")[[3]].tolist() == [b"1.5,2.5\n"]
    assert FileArray(path, np.uint8)[[1]].tolist() == [ord(".")]
    np.int64([7, -1]).tofile(path)
    assert FileArray(path)[[0, 1]].tolist() == [7, -1]
