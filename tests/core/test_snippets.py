"""One table of snippets, through every compiler and on every device."""

import numpy as np
import pytest
from compilers import require_compiler
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from snippets import ACCEPTED, REFUSED, THREADS

import hiplet as hl


@pytest.fixture(params=["gfx90a", "gfx1030", "sm_75", "sm_90"])
def target(request):
    return require_compiler(request.param)


def failing_line(source, device):
    line, finished = np.zeros(1, np.int32), np.zeros(THREADS, np.int32)
    kernel = hl.Kernel(source, "check", device=device)
    kernel.launch(1, THREADS, 1, np.zeros(256), line, finished, shared_bytes=4 * THREADS)
    assert finished.all()
    return source.splitlines()[line[0] - 1].strip() if line[0] else None


@pytest.mark.parametrize("name", ACCEPTED)
def test_values(device, name):
    assert failing_line(ACCEPTED[name].source, device) is None


def test_a_wrong_value_is_reported(device):
    wrong = "EXPECT(t != 77 * one);"
    assert failing_line(ACCEPTED["vectors"]._replace(checks=wrong).source, device) == wrong


@pytest.mark.parametrize("name", ACCEPTED)
def test_compiles_with_no_gpu(target, name, tmp_path):
    hl.Kernel(ACCEPTED[name].source, "check", lazy=True).compile(target, tmp_path / "code")
    assert b"_Z5checkiPvPiS0_" in (tmp_path / "code").read_bytes()


@pytest.mark.parametrize("name", REFUSED)
@pytest.mark.parametrize("target", ["gfx90a", "sm_90", "sim32", "sim64"], indirect=True)
def test_refused(target, name):
    with pytest.raises(hl.CompileError):
        hl.Kernel(REFUSED[name].source, "check", lazy=True).compile(target)


@pytest.mark.parametrize("name", ["std::max", "<vector>", "rand"])
def test_the_cpu_keeps_the_hosts_library(name):
    assert failing_line(REFUSED[name].source, "cpu") is None


@pytest.mark.parametrize("target", ["gfx90a", "sm_90", "sim32", "sim64"], indirect=True)
def test_a_rule_has_the_same_dialect(target):
    def compile_rule(rule):
        helpers = "typedef long int64_t; float smooth(float x) { return __expf(x) * sinpif(x); }"
        hl.stencil.Stencil(rule, {"u": np.float32}, helpers=helpers).compile(target, 1)

    compile_rule("assert(u(0) != 3); next.u = max(smooth(u(1)), 0) + FLT_EPSILON;")
    with pytest.raises(hl.CompileError, match="max"):
        compile_rule("next.u = std::max(u(0), u(1));")


def test_mixed_extremes_in_a_rule(device):
    cells = np.array([2**60 + 1, -(2**60) - 1, 0])
    clamp = hl.stencil.Stencil("next.u = min(u(0), 5);", {"u": np.int64})
    assert_array_equal(clamp.run(cells, 1, device=device), np.minimum(cells, 5))


TAILS = np.geomspace(1e-30, 0.5, 32)
FUNCTIONS = {
    "sinpi": (lambda x: special.sindg(180 * x), np.arange(-32, 32) / 8 + 1024),
    "cospi": (lambda x: special.cosdg(180 * x), np.arange(-32, 32) / 16),
    "rcbrt": (lambda x: 1 / np.cbrt(x), np.linspace(-100, 101, 64)),
    "erfinv": (special.erfinv, np.r_[np.linspace(-1, 1, 32), TAILS]),
    "erfcinv": (special.erfcinv, np.r_[np.linspace(0, 2, 32), TAILS]),
    "erfcx": (special.erfcx, np.r_[np.linspace(-5, 30, 32), 1 / TAILS]),
    "normcdf": (special.ndtr, np.linspace(-5, 8, 64)),
    "normcdfinv": (special.ndtri, np.r_[np.linspace(0, 1, 32), TAILS]),
    "cyl_bessel_i0": (special.i0, np.linspace(-60, 60, 64)),
    "cyl_bessel_i1": (special.i1, np.linspace(-60, 60, 64)),
}
OF_SEVERAL = {
    "rhypot{f}(x, 2)": lambda x: 1 / np.hypot(x, 2),
    "norm3d{f}(x, 2, 3)": lambda x: np.sqrt(x * x + 13),
    "rnorm4d{f}(x, 2, 3, 4)": lambda x: 1 / np.sqrt(x * x + 29),
    "norm{f}(2, pair)": lambda x: np.sqrt(x * x + 1),
    "powi{f}(x, 3)": lambda x: x**3,
    "(sincospi{f}(x, pair, pair + 1), pair[0] + 2 * pair[1] + 4)": (
        lambda x: np.sin(np.pi * x) + 2 * np.cos(np.pi * x) + 4
    ),
}


@pytest.mark.parametrize(
    ("c_type", "f", "dtype", "rtol"), [("float", "f", "f4", 3e-6), ("double", "", "f8", 2e-14)]
)
def test_hips_maths_against_scipy(device, c_type, f, dtype, rtol):
    cases = {f"{name}{f}(x)": case for name, case in FUNCTIONS.items()}
    cases |= {call.format(f=f): (of, np.linspace(-4, 4, 64)) for call, of in OF_SEVERAL.items()}
    branches = "".join(f"case {i}: x = {call}; break;" for i, call in enumerate(cases))
    source = f"""
    __global__ void apply({c_type} *values) {{
        {c_type} &x = values[blockIdx.x * 64 + threadIdx.x], pair[] = {{x, 1}};
        switch (blockIdx.x) {{ {branches} }}
    }}"""
    given = np.array([x for _, x in cases.values()], dtype)
    results = given.copy()
    hl.Kernel(source, "apply", device=device).launch(len(cases), 64, results)
    for (call, (reference, _)), x, result in zip(cases.items(), given, results, strict=True):
        assert_allclose(result, reference(x.astype(float)), rtol, err_msg=call)


def test_every_half_against_numpy(real_device):
    source = """
    #include <hip/hip_fp16.h>
    __global__ void convert(const half *h, const float *x, half step, float *wide, half *results) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        wide[i] = h[i];
        results[3 * i] = x[i], results[3 * i + 1] = h[i] + step, results[3 * i + 2] = h[i] * step;
    }"""
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    wide, results = np.empty(2**16, np.float32), np.empty((2**16, 3), np.float16)
    with np.errstate(all="ignore"):
        exact, step = halves.astype(np.float32), np.float16(0.3)
        ties = (exact + np.roll(exact, -1)) / 2
        expected = np.c_[ties.astype(np.float16), halves + step, halves * step]
    hl.Kernel(source, "convert", device=real_device)(2**16, halves, ties, 0.3, wide, results)
    assert_array_equal(wide, exact)
    assert_array_equal(results, expected)


def test_a_failed_assertion_fails_the_call_and_nothing_else(device, capfd):
    source = """__global__ void store(int *x, long long index) {
        if (blockIdx.x == 1 && threadIdx.x == 70) {
            assert(index < 1 && "in range");
            x[index] = 7;
        }
        if (index < 0) __trap();
        __syncthreads();
    }"""
    kernel, x = hl.Kernel(source, "store", device=device), np.zeros(1, np.int32)
    where = r'kernel:3: assert\(index < 1 && "in range"\) failed in block \(1, 0, 0\), thread \(70,'
    for _ in range(2):
        with pytest.raises(hl.DeviceError, match=where):
            kernel.launch(2, 128, x, 2**40)
    with pytest.raises(hl.DeviceError, match=r"kernel:6: __trap\(\)"):
        kernel.launch(1, 128, x, -1)
    kernel.launch(2, 128, x, 0)
    assert x == 7
    assert capfd.readouterr() == ("", "")


def test_a_failed_assertion_in_a_rule(device):
    root = hl.stencil.Stencil("assert(u(0) >= 0); next.u = u(0);", {"u": np.float32})
    with pytest.raises(hl.DeviceError, match=r"rule:1: assert\(u\(0\) >= 0\)"):
        root.run(np.float32([1, -1, 1]), 1, device=device)
