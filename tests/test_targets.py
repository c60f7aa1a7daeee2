"""Users' kernels through the GPU compilers, which need no GPU."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hiplet as hl
from hiplet._device import compiler
from hiplet._kernel import compile_kernel

EVERY_HANDLE = """
#include <hip/hip_runtime.h>
#include <stdint.h>
#include <hiplet/device/cdf.h>
#include <hiplet/device/fs.h>
#include <hiplet/device/random.h>
namespace mine {
template <class T, int N>
__global__ void all(hiplet::Generator rng, hiplet::StatePool pool, hiplet::FileSystem fs,
                    hiplet::FileArray<T> table, hiplet::Model model, uint8_t lane, T *out) {
    const double x = rng.stream(N).normal<float>() + pool.lock().uniform();
    fs.open("x").read(out, table[model.slot(x, __shfl(int(lane), 0))]);
}}
"""


@pytest.fixture(params=["gfx90a:sramecc+:xnack-", "sm_90"])
def target(request):
    try:
        compiler(request.param)
    except hl.UnavailableError as error:
        pytest.skip(str(error))
    return request.param


def test_a_template_that_takes_every_handle(target, tmp_path):
    compile_kernel(target, EVERY_HANDLE, "mine::all<unsigned long long, 3>", tmp_path / "code")
    code = (tmp_path / "code").read_bytes()
    assert code.startswith(b"\x7fELF")
    assert b"_ZN4mine3allIyLi3EE" in code


def test_a_c_name_and_an_error_with_the_users_line(target):
    compile_kernel(target, 'extern "C" __global__ void k(float4 *x) { x->w = 1; }', "k")
    with pytest.raises(hl.CompileError, match=r"kernel[:(]2.*oops"):
        compile_kernel(target, "__global__ void k() {\n  oops;\n}", "k")


def test_the_mending_of_amds_square_root():
    source = """
    #include <hiplet/device/exact_math.h>
    __global__ void mend(const float *x, float *root) {
        const auto i = hiplet::thread_in_grid();
        root[i] = hiplet::exact::round_root(x[i], root[i]);
    }"""
    x = np.exp2(np.random.default_rng(0).uniform(-96, 127, 3 * 4096)).astype(np.float32)
    x[:300] = np.arange(1, 301) ** 2
    near = (np.sqrt(x).view(np.int32) + np.tile(np.int32([-1, 0, 1]), 4096)).view(np.float32)
    hl.Kernel(source, "mend", device="cpu")(len(x), x, near)
    assert_array_equal(near, np.sqrt(x))
