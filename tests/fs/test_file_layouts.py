"""Rows of any byte order, files with headers, and searches that round nothing."""

import bisect
import json

import numpy as np
import pyarrow as pa
import pytest

import hiplet as hl
from hiplet.fs import FileArray


def test_big_endian_records_and_text(device, tmp_path):
    np.save(tmp_path / "records.npy", records := np.array([((1, 2),)], [("a", ">i4", (2,))]))
    assert FileArray(tmp_path / "records.npy", device=device).take(0)["a"].tolist() == [1, 2]
    assert hl.asarray(records, device=device).numpy().view(np.int32).tolist() == [1, 2]
    np.save(tmp_path / "text.npy", np.array(["abc", "é"], ">U3"))
    text = FileArray(tmp_path / "text.npy", device=device)
    assert text.take(1) == "é"
    assert text.take(hl.asarray([1, 0], device=device)).numpy().tolist() == ["é", "abc"]
    np.arange(4, dtype=">i4").tofile(tmp_path / "pairs")
    assert FileArray(tmp_path / "pairs", (">i4", (2,)), device=device).take(1).tolist() == [2, 3]


def test_a_header_is_never_read_as_rows(tmp_path):
    header = json.dumps({"x": {"dtype": "I64", "shape": [2], "data_offsets": [0, 16]}}).ljust(64)
    rows, path = np.array([7, 8]).tobytes(), tmp_path / "table"
    path.write_bytes((64).to_bytes(8, "little") + header.encode() + rows)
    for offset in (0, 8):
        with pytest.raises(ValueError, match="safetensors format, whose header is no row"):
            FileArray(path, np.int64, offset=offset)
    assert FileArray(path, np.int64, offset=72).take([0, 1]).tolist() == [7, 8]
    for users_block in (0, 512):
        path.write_bytes(bytes(users_block) + b"\x89HDF\r\n\x1a\n" + bytes(96) + rows)
        with pytest.raises(ValueError, match="HDF5"):
            FileArray(path, np.int64)


@pytest.mark.parametrize(
    ("side", "search"), [("left", bisect.bisect_left), ("right", bisect.bisect_right)]
)
def test_searches_round_no_integer_and_put_nulls_last(device, tmp_path, side, search):
    np.save(tmp_path / "floats.npy", keys := [-(2.0**60), 0.0, 2.0**60])
    floats = FileArray(tmp_path / "floats.npy", device=device)
    asked = [key + step for key in (-(2**60), 0, 2**60) for step in (-1, 0, 1)]
    for queries in (asked, hl.asarray(asked, device=device)):
        places = np.asarray(floats.searchsorted(queries, side))
        assert places.tolist() == [search(keys, one) for one in asked]
    np.save(tmp_path / "ints.npy", [-5, 0, 5])
    for table in (floats, FileArray(tmp_path / "ints.npy", device=device)):
        assert table.searchsorted(pa.array([None, 1]), side).tolist() == [3, 2]
        with pytest.raises(TypeError, match="indices must have no null"):
            table.take(pa.array([None, 1]))
