"""What lanes do together: exchanges, atomics, and calls that diverge."""

import numpy as np
import pytest
from bare_hip import WAVE, Module, code_of, needs_interpreter
from numpy.testing import assert_array_equal

pytestmark = needs_interpreter


@pytest.fixture(scope="module")
def module():
    return Module(code_of("lanes.hip"))


def test_exchanges_with_some_lanes_inactive(module):
    x = np.random.default_rng(0).integers(100, 1000, WAVE, np.uint32)
    out = np.zeros((8, WAVE), np.uint32)
    module.run("exchange", 1, WAVE, x, out)

    active = [lane for lane in range(WAVE) if lane % 3 != 1]
    value = {lane: x[lane] for lane in active}.get
    for lane in active:
        assert list(out[:, lane]) == [
            value(x[lane] % WAVE, 0),
            value((lane - 3) % WAVE, 0),
            x[5],
            sum(x[lower] % 2 for lower in active if lower < lane),
            value(lane - 1, 7) if lane % 16 else 7,
            value(lane + 2, 0) if lane % 16 < 14 else 0,
            value(lane ^ 3, 0) if lane < 16 and lane % 8 < 4 else 7,
            x[2] if lane else 0,
        ]
    assert not out[:, 1::3].any()


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64", "float32", "float64"])
def test_atomics_in_each_address_space(module, dtype):
    x = np.random.default_rng(0).integers(-1000, 1000, 200).astype(dtype)
    out = np.zeros((3, 6), dtype)
    module.run(f"atomics_{dtype}", 1, len(x), x, out, 1)
    total = x.sum(dtype=dtype)
    assert_array_equal(out[:, :4], [[total, x.min(initial=0), x.max(initial=0), total]] * 3)
    assert_array_equal(out[:, 4] + out[:, 5], total, "each value is exchanged out once, or is left")


def test_recursion_on_the_stack(module):
    n = np.arange(100, dtype=np.int32) % 10
    module.run("recurse", 1, len(n), n)
    assert list(n) == [0, 1, 1, 2, 3, 5, 8, 13, 21, 34] * 10
