import numpy as np
import pytest

from hiplet._files.dialect import Dialect
from hiplet._files.grid import read_grid

CELLS = np.array([[1.5, -2, 3], [4, 5, 6.25]])


@pytest.fixture
def read(tmp_path):
    def from_contents(contents, name="grid.txt", dtype=None, shape=None, **dialect):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_grid(tmp_path / name, dtype and np.dtype(dtype), shape, Dialect(**dialect))

    return from_contents


@pytest.mark.parametrize(
    ("contents", "options"),
    [
        ("1.5 -2 3\n4 5 6.25\n", {}),
        ("Plate 3,,,\r\n\r\n1.5,-2,3,\r\n4,5,6.25,\r\n,,,\r\n", {}),
        ("a;b;c\n1,5;-2;3\n4;5;6,25\n", {"decimal": ","}),
        (",0,1,2\n0,1.5,-2,3\n1,4,5,6.25\n", {}),
        ("0,1,2\n1.5,-2,3\n4,5,6.25\n", {"header": True}),
        ("1.5\n-2\n3\n4\n5\n6.25\n", {"shape": (2, 3)}),
        (CELLS.tobytes(), {"name": "grid.bin", "dtype": "f8", "shape": (2, 3)}),
    ],
)
def test_grids_as_people_save_them(read, contents, options):
    np.testing.assert_array_equal(read(contents, **options), CELLS, strict=True)


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        (",2,3\n4,5,6\n7,8,9\n", {}, "line 1: column 0 is empty"),
        ("1 2 3\n4 5\n7 8 9\n", {}, "line 2: .* 3 fields, not 2"),
        ("0,1,2\n1.5,-2,3\n", {}, "line 1: it may number the columns"),
        ("1 2 3\n4 5 6\n", {"shape": (3, 2)}, "don't make a grid"),
        ("1 2\n3 300\n", {"dtype": "uint8"}, "line 2: '300' is not from 0 to 255"),
        ("a,b,c\n", {"header": True}, "no cells"),
    ],
)
def test_damaged_or_ambiguous_grids(read, contents, options, message):
    with pytest.raises(ValueError, match=message):
        read(contents, **options)
