"""hiplet.Array's views, gathers and bfloat16, against NumPy."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal

import hiplet as hl

CUBE = np.arange(120).reshape(4, 5, 6)
KEYS = hnp.basic_indices(CUBE.shape, allow_newaxis=True, max_dims=5)


@given(key=KEYS, data=st.data())
def test_a_view_of_a_view_is_numpys(device, key, data):
    array, expected = hl.asarray(CUBE, device=device), CUBE.copy()
    inner = data.draw(hnp.basic_indices(np.shape(CUBE[key]), allow_newaxis=True, max_dims=5))
    view = array[key][inner]
    assert_array_equal(view.numpy(), np.asarray(CUBE[key])[inner], strict=True)

    hl.copyto(view, np.full(view.shape, -1))
    expected[np.isin(CUBE, np.asarray(CUBE[key])[inner])] = -1
    assert_array_equal(array.numpy(), expected)


@settings(max_examples=300)
@given(key=KEYS, data=st.data())
def test_reshape_copies_just_when_numpys_does(key, data):
    part, shape = np.asarray(CUBE[key]), []
    while len(shape) < 3 and data.draw(st.booleans()):
        left = part.size // max(np.prod(shape, dtype=int), 1)
        shape.append(data.draw(st.sampled_from([n for n in range(1, 121) if left % n == 0])))
    shape.insert(data.draw(st.integers(0, len(shape))), -1)
    array = hl.asarray(CUBE, device="cpu")
    shaped, expected = array[key].reshape(*shape), part.reshape(shape)
    assert_array_equal(shaped.numpy(), expected, strict=True)
    if part.ndim:
        is_view = np.shares_memory(np.from_dlpack(shaped, copy=False), np.from_dlpack(array))
        assert is_view == np.shares_memory(expected, CUBE)


def test_rows_and_elements(real_device):
    array = hl.asarray(CUBE, device=real_device)
    assert [row[0, -1].item() for row in array] == CUBE[:, 0, -1].tolist()
    assert (7 in array, 700 in array) == (True, False)
    assert_array_equal(array[:, ::2].reshape((2, -1)).numpy(), CUBE[:, ::2].reshape(2, -1))


def test_a_view_keeps_its_memory_and_crosses_dlpack(real_device):
    device = hl.Device(real_device)
    view = hl.asarray(CUBE, device=device)[1:, ::2, 3]
    hl.zeros(CUBE.shape, CUBE.dtype, device=device)
    assert_array_equal(np.from_dlpack(view, device="cpu"), CUBE[1:, ::2, 3])
    capsules = [view.__dlpack__(max_version=version) for version in (None, (1, 0))]
    del view
    assert device.memory()[0] > 0
    del capsules
    assert device.memory()[0] == 0


@pytest.mark.parametrize("index_type", ["i1", "u1", "i2", "i4", "u4", "i8", "u8"])
@pytest.mark.parametrize(
    "rows", [np.s_[:], np.s_[::-1], np.s_[:, 1, 2], np.s_[:, ::2], np.s_[:, :0]]
)
def test_a_gather_is_numpys(device, rows, index_type):
    indices = np.array([[3, 0, 0], [1, -4, -1]]) % (4 if "u" in index_type else [[9], [-9]])
    indices = np.clip(indices, -4, 3).astype(index_type)
    array = hl.asarray(CUBE, device=device)[rows]
    for key in indices, hl.asarray(indices, device=device):
        assert_array_equal(array[key].numpy(), CUBE[rows][indices], strict=True)


@pytest.mark.parametrize("dtype", ["u1", "f2", "c16", "S3"])
@pytest.mark.parametrize(
    "key", [[], [2, 2], np.array(1), np.s_[[3, -1], 1:, -2], np.s_[[0], ..., None]]
)
def test_other_gathers(real_device, key, dtype):
    values = CUBE.astype(dtype)
    assert_array_equal(
        hl.asarray(values, device=real_device)[key].numpy(), values[key], strict=True
    )


@pytest.mark.parametrize(
    ("index", "dtype"), [(4, "i1"), (-5, "i1"), (-(2**63), "i8"), (2**64 - 1, "u8")]
)
def test_an_index_on_the_device_is_checked(device, index, dtype):
    indices = hl.asarray([0, 3, index, index], dtype, device=device)
    for array in hl.asarray(CUBE, device=device), hl.empty((4, 0), device=device):
        with pytest.raises(
            IndexError, match="element 2 of the indices is outside axis 0, of length 4"
        ):
            array[indices]


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (lambda a: a[4], IndexError, "index 4 is outside axis 0"),
        (lambda a: a[..., 0, ...], IndexError, "one ellipsis"),
        (lambda a: a[0, 0, 0, 0], IndexError, "too many indices"),
        (lambda a: a[::0], ValueError, "step cannot be zero"),
        (lambda a: a[1.0], IndexError, "must hold integers"),
        (lambda a: a[True], IndexError, "must hold integers, not bool"),
        (lambda a: a[np.ones(4, bool)], IndexError, "must hold integers, not bool"),
        (lambda a: a[:, [0]], IndexError, "first axis alone"),
        (lambda a: a[[-5]], IndexError, "index -5 is outside"),
        (lambda a: a[(None,) * 6], ValueError, "at most 8 dimensions"),
        (lambda a: a[0, 0, 0][[0]], IndexError, "too many indices"),
        (lambda a: a.reshape(7, -1), ValueError, "cannot reshape"),
        (lambda a: a.item(), ValueError, "not one element"),
    ],
)
def test_refusals(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt(hl.asarray(CUBE))


def test_bfloat16(device):
    values = np.linspace(-3, 3, 12, dtype=np.float32).astype(ml_dtypes.bfloat16)
    array = hl.asarray(values.astype(np.float32), "bfloat16", device=device)
    assert array.dtype == hl.zeros(1, "bfloat16", device=device).dtype == ml_dtypes.bfloat16
    assert_array_equal(array[::-1][[0, 5]].numpy(), values[::-1][[0, 5]], strict=True)
    assert_array_equal(hl.asarray(array, np.float32).numpy(), values.astype(np.float32))
    with pytest.raises(TypeError, match="must be float16, not bfloat16"):
        hl.copyto(hl.empty(12, np.float16, device=device), array)
