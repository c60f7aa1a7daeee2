"""What release 0.2 stored opens, and carries on as it did then. Never write these files again."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hiplet as hl
from hiplet import reference

SAMPLES = Path(__file__).parents[1] / "samples" / "0.2"
KERNEL = "__global__ void triple(int *x) { x[threadIdx.x] *= 3; }"


def unpickled(name):
    return pickle.loads((SAMPLES / f"{name}.pickle").read_bytes())


def restored_bit_generator():
    words = hl.random.BitGenerator(0)
    words.state = json.loads((SAMPLES / "bit_generator.json").read_text())
    return words


@pytest.mark.parametrize(
    "load", [restored_bit_generator, lambda: unpickled("bit_generator")], ids=["state", "pickle"]
)
def test_bit_generator(load):
    """It had given five words and one child."""
    words, fresh = load(), hl.random.Generator(2**63 + 7)
    drawn = np.random.Generator(words).integers(0, 2**32, 6, dtype=np.uint32)
    assert_array_equal(drawn, reference.philox(2**63 + 7, 6, offset=5))
    assert words.spawn(1)[0].state["seed"] == fresh.spawn(2)[1].state["seed"]


def test_stencil_of_python_rules():
    """Three rules, the last in a region, over a vector, a read-only and a scratch field."""
    f, gain = np.arange(14.0).reshape(2, 7), np.arange(7.0) - 2
    found = unpickled("python_rules").run({"f": f, "gain": gain}, 2, {"w": [3, 5]}, "wrap")
    for _ in range(2):
        mixed = 3 * np.roll(f[0], 2) + 5 * np.roll(f[1], -1) * gain
        f = np.stack([mixed + np.roll(mixed, -1), f[0]])
        f[:, [0, 1, -1]] /= 2
    assert set(found) == {"f", "gain"}
    assert_array_equal(found["f"], f)


def test_a_stored_stencil_has_a_gradient():
    """It is linear in `f`, so the gradient of the sum, times `f`, is that sum."""
    cells = {"f": np.arange(14.0).reshape(2, 7), "gain": np.arange(7.0) - 2}
    after, pull = unpickled("python_rules").vjp(cells, 2, {"w": [3, 5]}, "wrap", wrt="f")
    assert np.vdot(pull({"f": np.ones((2, 7))}).cells["f"], cells["f"]) == after["f"].sum()


def test_arguments_of_a_run():
    """A PerBatch of 1 and 2, a Source and a Probe between cells, a Reduce and a Plan."""
    stored = unpickled("run_arguments")
    grow = hl.stencil.Stencil("next.u = k * u(0);", {"u": float}, {"k": float}, device="cpu")
    cells = grow.run(np.ones((2, 5)), 2, batch=True, **stored)
    assert cells.tolist() == [[1, 1, 1, 1, 1], [4, 4, 16, 8, 4]]
    assert stored["probes"].trace.tolist() == [[4], [12]]
    assert stored["reductions"].trace.tolist() == [[5, 36]]


def test_kernel():
    triple, numbers = unpickled("kernel"), np.int32([1, 2])
    assert (triple.source, triple.fma, triple.device.name) == (KERNEL, True, "cpu")
    triple.launch(1, 2, numbers)
    assert numbers.tolist() == [3, 6]


def test_view_of_bfloat16():
    view = unpickled("view")
    assert (view.dtype.name, view.numpy().tolist()) == ("bfloat16", [[2, 0], [5, 3]])


def test_file_array(tmp_path, monkeypatch):
    """The sample's path is relative, so that it can be opened anywhere."""
    monkeypatch.chdir(tmp_path)
    np.arange(9, dtype=">i2").tofile("table.bin")
    table = unpickled("file_array")
    assert (table.cache_bytes, table.timeout) == (1 << 16, 5)
    assert table.take([3, 0]).tolist() == [[7, 8], [1, 2]]


def test_a_kernel_that_has_run_pickles():
    triple, numbers = hl.Kernel(KERNEL, "triple"), np.int32([1, 2])
    triple.launch(1, 2, numbers)
    pickle.loads(pickle.dumps(triple)).launch(1, 2, numbers)
    assert numbers.tolist() == [9, 18]


def test_what_has_no_stored_form_says_what_to_store():
    for module in hl.Module(KERNEL, lazy=True), hl.Module(KERNEL)["triple"]:
        with pytest.raises(TypeError, match="store its source"):
            pickle.dumps(module)
    with pytest.raises(TypeError, match="store the weights"):
        pickle.dumps(hl.random.Weights([1, 2]))
