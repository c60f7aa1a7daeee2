"""The short path, which a kernel or a generator takes from its second call on, changes nothing."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hiplet as hl

SOURCE = """
#include <hiplet/device/random.h>
template <class T> __global__ void put(T *to, T value) { *to = value; }
struct Pair { int a; float b; };
__global__ void draw(hiplet::Generator rng, Pair pair, hiplet::StatePool pool, double *to) {
    to[0] = rng.stream(0).uniform(), to[1] = pair.a + pair.b, to[2] = pool.lock().uniform();
}"""
TYPES = {"f4": "float", "f8": "double", "i1": "signed char", "u2": "unsigned short", "?": "bool"}
TYPES |= {"i4": "int", "i8": "long", "u8": "unsigned long"}
NUMBERS = [0, 1, -1, True, 127, 128, -128, -129, 65535, 65536, 2**31, -(2**63), 2**63, 2**64]
NUMBERS += [2**53 + 2**29 + 1, 0.1, 2.0, 1e300, np.inf, np.nan, np.float32(0.1), np.float64(0.1)]
NUMBERS += [np.int8(-3), np.int32(70000), np.uint64(2**63), np.True_, "1", None, 1j]


@pytest.fixture(scope="module")
def module(real_device):
    return hl.Module(SOURCE, kernels=[f"put<{t}>" for t in TYPES.values()], device=real_device)


def outcome(call, result):
    try:
        with np.errstate(over="raise"):
            call()
    except Exception as error:
        return type(error), str(error)
    return np.asarray(result).tobytes()


def without_general_path(monkeypatch):
    for name in ("hiplet._kernel.Output", "hiplet.random._source.Output"):
        monkeypatch.setattr(name, None)


@pytest.mark.parametrize("dtype", TYPES)
def test_scalars_are_converted_and_refused_alike(module, dtype):
    put, to = module[f"put<{TYPES[dtype]}>"], hl.zeros(1, dtype, device=module.device)
    for number in NUMBERS:
        put._shortcut = None
        first = outcome(lambda number=number: put(1, to, number, block=1), to)
        put(1, to, 0, block=1)
        assert outcome(lambda number=number: put(1, to, number, block=1), to) == first, number


def test_bad_arrays_and_shapes_are_refused_alike(module):
    put, to = module["put<float>"], hl.zeros(1, "f4", device=module.device)
    frozen = np.zeros(1, "f4")
    frozen.flags.writeable = False
    for call in [
        lambda: put(1, frozen, 1),
        lambda: put(1, hl.zeros(1, device=module.device), 1),
        lambda: put(1, [0.0], 1),
        lambda: put(1, to),
        lambda: put.launch(1, 2048, to, 1),
        lambda: put.launch(1, 1, to, 1, shared_bytes=2**40),
    ]:
        put._shortcut = None
        first = outcome(call, to)
        put(1, to, 0, block=1)
        assert outcome(call, to) == first
        assert first[0] in (TypeError, ValueError)


def test_handles_and_structs_take_the_short_path(module, monkeypatch):
    def draws(prepare):
        rng, pool = hl.random.Generator(1), hl.random.StatePool(1, 1, device=module.device)
        to = hl.zeros((3, 3), device=module.device)
        for row in range(3):
            prepare()
            draw(1, rng, np.array((row, 0.5), "i4, f4"), pool, to[row], block=1)
        return to.numpy(), rng.state

    draw = module["draw"]
    expected = draws(lambda: setattr(draw, "_shortcut", None))
    without_general_path(monkeypatch)
    np.testing.assert_equal(draws(lambda: None), expected)


def test_a_generator_advances_once_a_launch_and_not_for_one_that_is_refused(module):
    draw, pair = module["draw"], np.array((0, 0.5), "i4, f4")
    rng, pool = hl.random.Generator(1), hl.random.StatePool(1, 1, device=module.device)
    to = hl.zeros((4, 3), device=module.device)
    for row, source in enumerate([rng, rng, rng.at(1), rng]):
        draw(1, source, pair, pool, to[row], block=1)
    with pytest.raises(TypeError, match="argument 2"):
        draw(1, rng, "pair", pool, to[0], block=1)
    first, second, again, third = to.numpy()[:, 0]
    assert rng.state["launch"] == 3
    assert first != second == again != third


def test_a_launch_still_follows_its_arguments():
    put = hl.Kernel(SOURCE, "put<int>")
    put.device = hl.Device("cpu")
    for name in ("cpu", "cpu", "sim32", "sim32", "cpu"):
        to = hl.zeros(1, "i4", device=name)
        put(1, to, 7, block=1)
        assert (to.item(), put._shortcut.route.device.name) == (7, name)


FILLS = {
    "f4": lambda rng, out: rng.uniform(-1, 2.5, out=out),
    "f8": lambda rng, out: rng.gamma(np.float64(2), out=out),
    "u4": lambda rng, out: rng.bits(out=out),
    "i8": lambda rng, out: rng.binomial(10, 0.5, out=out),
    "i2": lambda rng, out: rng.integers(-5, 5, dtype="i2", out=out),
}


@pytest.mark.parametrize("dtype", FILLS)
def test_fills_give_the_same_numbers(real_device, dtype, monkeypatch):
    fill, rng, out = FILLS[dtype], hl.random.Generator(1), hl.empty(20, dtype, device=real_device)
    expected = fill(hl.random.Generator(1), np.empty(20, dtype))
    fill(rng, out[:7])
    without_general_path(monkeypatch)
    rest = out[7:]
    assert fill(rng, rest) is rest
    assert_array_equal(out.numpy(), expected)


def test_bad_fills_are_refused_alike(real_device):
    out, words = hl.zeros(4, device=real_device), hl.zeros(4, "u8", device=real_device)
    for call in [
        lambda rng: rng.normal(0, -1, out=out),
        lambda rng: rng.normal(dtype="f4", out=out),
        lambda rng: rng.normal("0", out=out),
        lambda rng: rng.poisson(out=out),
        lambda rng: rng.integers(-1, 5, out=words),
        lambda rng: rng.normal(out=[0.0]),
    ]:
        cold, warm = hl.random.Generator(1), hl.random.Generator(1)
        warm.normal(out=out)
        first, second = (outcome(lambda rng=rng, call=call: call(rng), out) for rng in (cold, warm))
        assert first == second
        assert first[0] in (TypeError, ValueError)
        assert warm.state["position"] == 4
