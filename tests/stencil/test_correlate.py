"""`correlate` against SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import hiplet as hl

F32 = np.float32


def noise(shape, dtype=F32, seed=0):
    return np.random.default_rng(seed).random(shape).astype(dtype)


@pytest.mark.parametrize(
    ("shape", "mode", "dtype"),
    [
        ((3, 3), "reflect", F32),
        ((2, 4), "mirror", float),
        ((9, 9), "constant", float),
        ((5,), "wrap", np.int32),
    ],
    ids=str,
)
def test_correlate(device, shape, mode, dtype):
    weights = noise(shape, float, 5) / np.prod(shape) * 2
    u = expected = (noise((23, 37)[: len(shape)]) * 100).astype(dtype)
    for _ in range(2):
        expected = ndimage.correlate(expected, weights, mode=mode, cval=3)
    assert_allclose(
        hl.stencil.correlate(u, weights, 2, mode, 3, device=device),
        expected,
        rtol=1e-5 if dtype == F32 else 1e-13,
    )


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "u8"])
def test_correlate_wraps_integers_on_every_device(device, dtype):
    u = np.array([0, 9, 250, 3, 3], dtype)
    expected = ndimage.correlate(u.astype(np.int64), [200, 0, -300]).astype(dtype)
    assert_array_equal(hl.stencil.correlate(u, [200, 0, -300], device=device), expected)


@pytest.mark.parametrize(
    ("size", "shape"), [((41, 41), (40, 50)), ((9, 7, 8), (12, 9, 40))], ids=str
)
def test_many_weights_with_zeros_that_leave_a_cell_out(real_device, size, shape):
    weights, u = noise(size, float, 1) * (noise(size, seed=2) < 0.9), noise(shape, float)
    u.flat[0] = np.inf
    expected = ndimage.correlate(u, weights, mode="mirror")
    assert np.isfinite(expected).any()
    assert_allclose(hl.stencil.correlate(u, weights, mode="mirror", device=real_device), expected)


def test_other_weights_of_one_shape_compile_nothing(real_device, tmp_path, monkeypatch):
    u = noise((30, 40))
    hl.stencil.correlate(u, noise((11, 11)) + 1, device=real_device)
    monkeypatch.setenv("HIPLET_CACHE_DIR", str(tmp_path))
    weights = noise((11, 11), seed=1) + 1
    result = hl.stencil.correlate(u, weights, device=real_device)
    assert_allclose(result, ndimage.correlate(u, weights), rtol=1e-5)
    assert not list(tmp_path.iterdir())


def test_scipys_arguments(real_device):
    u, weights = noise((9, 12), float), noise((2, 3), float, 1)
    settings = {"mode": "grid-constant", "cval": 2, "origin": (-1, 1)}
    output = np.empty_like(u)
    assert hl.stencil.correlate(u, weights, output=output, device=real_device, **settings) is output
    assert_allclose(output, ndimage.correlate(u, weights, **settings))
    with pytest.raises(ValueError, match="origin must be from -1 to 0"):
        hl.stencil.correlate(u, weights, origin=1)


@pytest.mark.parametrize("dtype", [np.float64, np.int16])
def test_an_output_of_another_dtype(real_device, dtype):
    u, weights = (noise((9, 12)) * 255).astype(np.uint8), [[1, -2.25], [3, 0]]
    expected = ndimage.correlate(u, weights, output=dtype)
    for output in (dtype, np.empty(u.shape, dtype)):
        result = hl.stencil.correlate(u, weights, output=output, device=real_device)
        assert_array_equal(result, expected, strict=True)


def test_bools_are_truncated_as_scipy_does(real_device):
    u = np.array([0, 1, 1, 0, 0], bool)
    for weights in ([0.4] * 3, [0.6] * 3):
        result = hl.stencil.correlate(u, weights, device=real_device)
        assert_array_equal(result, ndimage.correlate(u, weights))


@pytest.mark.parametrize("side", [3, 19])
def test_a_mean_of_integers_is_truncated_as_scipys_is(real_device, side):
    image, weights = (256 * noise((40, 50))).astype(np.uint8), np.full((side, side), 1 / side**2)
    image[:20] = 41
    ours = hl.stencil.correlate(image, weights, mode="constant", cval=7.0, device=real_device)
    assert_array_equal(ours, ndimage.correlate(image, weights, mode="constant", cval=7.0))
    with pytest.raises(ValueError, match="uint8 can't have a cval of nan"):
        hl.stencil.correlate(image, weights, mode="constant", cval=np.nan)
