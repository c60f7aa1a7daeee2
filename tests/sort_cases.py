"""Keys that are hard to sort, and the results that NumPy gives for them."""

import ml_dtypes
import numpy as np
from numpy.testing import assert_array_equal

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
KEY_TYPES = ["?", "i1", "u2", "f2", BFLOAT16, "i4", "f4", "u8", "f8", "M8[s]"]


def any_keys(rng, shape, dtype):
    """Half have any bits at all. The rest repeat, and include both zeros, NaNs and the extremes."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.3
    word, top = np.dtype(f"u{dtype.itemsize}"), 2 ** (8 * dtype.itemsize - 1)
    special = np.array([0, 1, top - 1, top, top + 1, 2 * top - 1], word)
    bits = rng.integers(0, 2 * top, shape, word)
    return np.where(rng.random(shape) < 0.5, bits, rng.choice(special, shape)).view(dtype)


def comparable(keys):
    """NumPy has no order for bfloat16, and on some processors its sort of float16 goes wrong."""
    return keys.astype(np.float32) if keys.dtype in (BFLOAT16, np.float16) else keys


def stable_order(keys, descending=False, axis=-1):
    keys = comparable(keys)
    if not descending:
        return np.argsort(keys, axis, kind="stable")
    ranks = np.unique(keys, return_inverse=True)[1].reshape(keys.shape)
    return np.argsort(np.where(keys != keys, 1, -ranks), axis, kind="stable")


def bits_of(keys):
    return keys.astype(keys.dtype.newbyteorder("=")).view(f"u{keys.itemsize}")


def assert_same_bits(ours, theirs):
    assert ours.dtype == theirs.dtype
    assert_array_equal(bits_of(ours), bits_of(theirs), strict=True)
