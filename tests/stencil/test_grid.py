import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hiplet.stencil import Grid, Stencil

CELLS = np.arange(70, dtype=np.int16).reshape(7, 10)


def test_tiles_with_halos(device):
    grid = Grid(CELLS, tile=(3, 4), device=device)
    copy, padded = grid.make_similar(), np.pad(CELLS, 5, constant_values=-1)
    assert grid.tile_range == copy.tile_range == (3, 3)
    for i, j in np.ndindex(grid.tile_range):
        expected = padded[3 * i : min(3 * i + 3, 7) + 10, 4 * j : min(4 * j + 4, 10) + 10]
        assert_array_equal(grid.read_tile((i, j), halo=5, halo_value=-1), expected)
        copy.write_tile((i, j), grid.read_tile((i, j)))
    assert_array_equal(copy, CELLS)


def test_cells_from_the_host(device):
    grid, expected = Grid(CELLS, device=device), CELLS.copy()
    for cells in (grid, expected):
        cells[2, -1] = 99
        cells[::-2, 1:4] = [7, 8, 9]
    assert grid[2, 9] == 99
    assert_array_equal(grid[1:, ::3], expected[1:, ::3])
    out = np.zeros((10, 7), np.int16).T
    pickle.loads(pickle.dumps(grid)).copy_to(out)
    assert_array_equal(out, expected)


def test_a_run_returns_a_grid(device):
    grid = Grid(CELLS, tile=(2, 2), device=device)
    result = Stencil("next.u = u(0,1);", {"u": np.int16}).run(grid, boundary="wrap")
    assert (type(result), result.tile) == (Grid, (2, 2))
    assert_array_equal(result, np.roll(CELLS, -1, 1))
    assert_array_equal(grid, CELLS)


def test_mistakes(device):
    grid = Grid(CELLS, tile=(3, 4), device=device)
    with pytest.raises(ValueError, match=r"tile \(3, 0\) is outside the tile range \(3, 3\)"):
        grid.read_tile((3, 0))
    with pytest.raises(
        ValueError, match=r"shape \(3, 4\) can't be copied to one of shape \(1, 2\)"
    ):
        grid.write_tile((2, 2), CELLS[:3, :4])
    with pytest.raises(ValueError, match="shape"):
        grid.copy_from(CELLS.T)
    with pytest.raises(ValueError, match="tile"):
        Grid(CELLS, tile=(0, 1), device=device)
    with pytest.raises(IndexError, match="index 7"):
        grid[7, 0]
