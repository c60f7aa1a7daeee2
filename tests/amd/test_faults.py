"""The interpreter catches the mistakes that are planted in planted.hip."""

import numpy as np
import pytest
from bare_hip import WAVE, HipError, Module, code_of, needs_interpreter
from numpy.testing import assert_array_equal

import hiplet as hl

pytestmark = needs_interpreter


@pytest.fixture(scope="module")
def planted():
    return Module(code_of("planted.hip"))


def zeros(count):
    return np.zeros(count, np.int32)


@pytest.mark.parametrize("shift", [1, -1])
@pytest.mark.parametrize(
    ("kernel", "place"),
    [
        ("write_global", "allocation"),
        ("read_global", "allocation"),
        ("write_lds", "block's 256 of LDS"),
        ("write_scratch", "of scratch"),
    ],
)
def test_an_overrun(planted, kernel, place, shift):
    planted.run(kernel, 1, 64, zeros(64), 0)
    with pytest.raises(HipError, match=rf"^{kernel}: 4 bytes at .* are outside .*{place}"):
        planted.run(kernel, 1, 64, zeros(64), shift)


def test_an_overrun_reaches_hiplets_caller():
    source = "__global__ void fill(int *x) { x[threadIdx.x] = 1; }"
    fill = hl.Kernel(source, "fill", device="rocm:0")
    with pytest.raises(hl.Error, match=r"fill.*are outside .*allocation.*, in `global_store"):
        fill(1024, zeros(1000 // 8), block=1024)


def test_a_missing_barrier(planted):
    words = np.arange(8 * 256, dtype=np.int32).reshape(8, 256)
    right, wrong = words.copy(), words.copy()
    planted.run("reverse", 8, 256, right, 1)
    planted.run("reverse", 8, 256, wrong, 0)
    assert_array_equal(right, words[:, ::-1])
    assert (wrong != right).any(axis=1).all()


def test_a_lock_that_hangs_in_lockstep(planted):
    count = zeros(1)
    planted.run("lock_in_lockstep", 8, 256, zeros(1), count, WAVE)
    assert count[0] == 8 * 256 // WAVE
    with pytest.raises(HipError, match=r"^lock_in_lockstep: the launch has hung"):
        planted.run("lock_in_lockstep", 1, 2, zeros(1), count, 1)


def test_a_wait_for_a_block_that_has_not_started(planted):
    planted.run("wait_for_all_blocks", 4, 1, zeros(1))
    with pytest.raises(HipError, match="the launch has hung"):
        planted.run("wait_for_all_blocks", 5, 1, zeros(1))


@pytest.mark.parametrize(("blocks", "waves"), [(1, 16), (101, 1)])
def test_waves_and_blocks_run_in_another_order_each_time(planted, blocks, waves):
    orders = [zeros(blocks * waves) for _ in range(2)]
    for order in orders:
        planted.run("note_order", blocks, waves * WAVE, zeros(1), order)
        assert sorted(order) == list(range(blocks * waves)) != list(order)
    assert list(orders[0]) != list(orders[1])


def test_what_is_undefined_holds_rubbish(planted):
    words = np.zeros(4, np.uint32)
    planted.run("read_undefined", 1, 1, words)
    rubbish = 0xA5A5A5A5
    assert list(words) == [rubbish, rubbish, rubbish, rubbish if WAVE == 32 else 0]


def test_an_approximation_is_an_ulp_out(planted):
    x = np.arange(2, 258, dtype=np.float32)
    roots = x.copy()
    planted.run("bare_root", 1, len(x), roots)
    ulps = abs(roots.view(np.int32) - np.sqrt(x).view(np.int32))
    assert_array_equal(ulps, np.sqrt(x) % 1 != 0)


@pytest.mark.parametrize(
    ("kernel", "named"), [("unknown_opcode", "v_cubeid_f32"), ("unknown_encoding", "0xffffffff")]
)
def test_an_unknown_instruction_is_named(planted, kernel, named):
    with pytest.raises(HipError, match=f"^{kernel}: unknown instruction {named}"):
        planted.run(kernel, 1, 1, zeros(1))


def test_a_failed_assertion(planted, capfd):
    words = np.ones(256, np.int32)
    planted.run("check_positive", 1, 256, words)
    words[200] = 0
    with pytest.raises(HipError, match=r"^check_positive: the kernel trapped"):
        planted.run("check_positive", 1, 256, words)
    assert "assertion `words[threadIdx.x] > 0' failed" in capfd.readouterr().err


def test_printf(planted, capfd):
    planted.run("print", 1, 1024, np.int32(np.arange(1024) % 20 == 0))
    expected = [f"a lane with a long name {lane:03}: 0.50%" for lane in range(0, 1024, 20)]
    assert sorted(capfd.readouterr().out.splitlines()) == sorted(expected)
