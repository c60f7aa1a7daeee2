"""Rules whose text could mislead a scanner, and runs that could go quietly wrong."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hiplet as hl
from hiplet.stencil import Grid, RepeatWarning, Stencil

RAMP = np.arange(1.0, 41)
SHIFTED = np.r_[0, RAMP[:-1]]


@pytest.mark.parametrize(
    ("rule", "helpers", "expected"),
    [
        ("SET(u, u(0) + 1);", "#define SET(f, x) next.f = (x)", RAMP + 1),
        ('if (u(0) < 0) printf("a://b"); next.u = u(0) + 1;', "", RAMP + 1),
        ("next.u = T(-1);", "#define T u\nint other() { return 0; }", SHIFTED),
        ("JOIN(ne, xt).u = JOIN(u, )(-1);", "#define JOIN(a, b) a##b", SHIFTED),
        ("next.NAME = u(BACK);", "#define NAME u\n#define BACK -1", SHIFTED),
        ("auto w = u; next.u = w(-1);", "", SHIFTED),
        ("#if 0\nnext.v = u(5, 5);\n#endif\nnext.u = (u)(-1);", "", SHIFTED),
        ("double pos[3] = {1, 2, 3}; next.u = u * pos[2];", "", 3 * RAMP),
    ],
)
def test_macros_strings_and_aliases(real_device, rule, helpers, expected):
    stencil = Stencil(rule, {"u": float}, helpers=helpers)
    assert_array_equal(stencil.run(RAMP, device=real_device), expected)


def test_a_fields_name_that_is_rebound_is_no_leader(device):
    stencil = Stencil(
        "auto [u, w] = two(v(0)); next.v = u; next.u = w;",
        {"u": float, "v": float},
        helpers="struct Two { double a, b; }; Two two(double x) { return {x + 1, 2 * x}; }",
    )
    for plan in ("plain", None):
        result = stencil.run({"u": RAMP, "v": -RAMP}, 5, plan=plan, device=device)
        assert_array_equal(result["v"], 5 - RAMP)
        assert_array_equal(result["u"], 2 * (4 - RAMP))


def test_comments_and_unused_helpers_change_no_plan():
    rule, fields = "next.b = u(0,0); next.u = u(-1,0) + u(0,1) - b(0,0);", {"u": float, "b": float}
    plans = {
        Stencil(text, fields, helpers=helpers).plan((4000, 4000), 240, device="sim32")
        for text in (rule, f"// eq. #3\n{rule}")
        for helpers in ("", "double cost(double x) { return exp(x) / 3; }")
    }
    assert len(plans) == 1


@pytest.mark.parametrize(
    "rule", ["next.u = (u(0) * 2) / 2;", "int x = u(0); x += u(0); next.u = x / 2;"]
)
def test_signed_integers_wrap(device, rule):
    result = Stencil(rule, {"u": np.int32}).run(np.int32([2**30 + 5]), device=device)
    assert result.tolist() == [-1073741819]


def test_text_that_rewriting_would_break_compiles_as_written(real_device):
    stencil = Stencil(
        "T x = u(0); T *p = &x; next.u = (T)-*p;", {"u": int}, helpers="using T = long;"
    )
    assert stencil.run(np.array([3]), device=real_device).tolist() == [-3]


@pytest.mark.parametrize("is_box", [False, True])
def test_many_reads_are_gathered(device, is_box):
    cells = [(y, x) for y in range(-4, 3) for x in range(-3, 8) if (is_box and x < 1) or not y * x]
    text = " + ".join(f"{i + 1} * u({y},{x})" for i, (y, x) in enumerate(cells))
    u = np.random.default_rng(0).random((20, 45))
    result = Stencil(f"next.u = {text};", {"u": float}, radius=7).run(u, 2, device=device)
    assert_array_equal(result, hl.reference.step(lambda u: eval(text), u, 2, 7))


def test_one_line_says_what_to_write():
    with pytest.raises(ValueError, match=r"^a rule in C .*: write u\(1,0\)$"):
        Stencil("next.u = u[1,0];", {"u": float})
    with pytest.raises(ValueError, match=r"^the rule uses pos\[2\], .* last axis is number 1$"):
        Stencil("next.u = pos[2];", {"u": float}).run(np.ones((3, 3)))


def test_outputs_may_interleave_but_not_overlap():
    stencil = Stencil("next.u = u + 1; next.v = v + 2;", {"u": float, "v": float})
    cells, b = {"u": RAMP, "v": RAMP}, np.zeros((41, 2))
    with pytest.raises(ValueError, match="outputs that overlap"):
        stencil.run(cells, out={"u": b[1:, 0], "v": b[:-1, 0]})
    stencil.run(cells, out={"u": b[1:, 0], "v": b[:-1, 1]})
    assert_array_equal([b[1:, 0], b[:-1, 1]], [RAMP + 1, RAMP + 2])


def test_a_streamed_output_is_no_parameter():
    stencil, k = Stencil("next.u = u + k;", {"u": float}, {"k": float}), RAMP.copy()
    with pytest.raises(ValueError, match="u's overlaps k"):
        stencil.run(RAMP, 40, {"k": k}, out=k, memory_limit=200, device="cpu")
    assert_array_equal(stencil.run(RAMP, 40, {"k": k}, out=k, device="cpu"), RAMP + RAMP.sum())


def test_repeated_noise_is_pointed_out_and_a_generator_advances(real_device):
    walk = Stencil("next.u = u(0) + rng.normal();", {"u": float}, device=real_device)
    with pytest.warns(RepeatWarning, match="same random numbers"):
        walk.run(walk.run(np.zeros(2000)))
    again = Stencil(walk.rules, walk.fields, device=real_device)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        list(again.frames(np.zeros(2000), 3, 1))
    with pytest.warns(RepeatWarning) as seen:
        list(again.frames(np.zeros(2000), 3, 1))
    assert seen[0].filename == __file__
    u, generator = np.zeros(2000), hl.random.Generator(1)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for _ in range(100):
            u = walk.run(u, seed=generator)
    assert 9.5 < u.std() < 10.5
    twins = [walk.run(u, seed=hl.random.Generator(2)) for _ in range(2)]
    assert_array_equal(*twins)


@pytest.mark.parametrize("place", [np.copy, Grid, hl.asarray])
def test_changing_a_frame_changes_nothing(place):
    for step, frame in Stencil("next.u = u + 1;", {"u": float}).frames(place(RAMP), 6, 2):
        assert_array_equal(frame, RAMP + step)
        hl.copyto(frame, np.zeros(40))


class Declared(Stencil):
    def __init__(self, rule, accesses):
        self._accesses = accesses
        super().__init__(rule, {"u": float, "v": float}, helpers="#define AT(f, d) f(d)", radius=2)


def test_declared_accesses_are_held_to(real_device):
    cells, writes_u, reads_back = {"u": RAMP, "v": RAMP}, (0, 0, -1, True), (0, 1, -1, False, (-1,))
    result = Declared("next.u = AT(v, -1);", (writes_u, reads_back)).run(cells, device=real_device)
    assert_array_equal(result["u"], SHIFTED)
    with pytest.raises(ValueError, match=r"v at offset \(2,\), which is not among its accesses"):
        Declared("next.u = AT(v, 2);", (writes_u, reads_back)).run(cells, device=real_device)
    with pytest.raises(hl.CompileError, match=r"rule[:(]1"):
        Declared("next.v = 1;", (writes_u,)).run(cells, device=real_device)
