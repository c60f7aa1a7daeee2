"""Users' kernels through the GPU compilers, which need no GPU."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from compilers import require_compiler
from numpy.testing import assert_array_equal

import hiplet as hl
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

# What docs/kernels.md calls portable.
PORTABLE = """
__global__ void k(unsigned *u, float *f, double *d, unsigned long long *w, uchar3 *v) {
    extern __shared__ int dynamic[];
    __shared__ int fixed;
    __syncthreads(), __threadfence(), __threadfence_block(), __threadfence_system();
    fixed = __syncthreads_count(*u) + __syncthreads_and(*u) + __syncthreads_or(*u) + warpSize;
    *w = __ballot(*u) + __any(*u) + __all(*u) + dynamic[threadIdx.y + gridDim.z] + fixed;
    *f = __shfl(*f, 0) + __shfl_up(*f, 1) + __shfl_down(*d, 1) + __shfl_xor(*u, 1);
    atomicAdd(f, 1.f), atomicAdd(d, 1.), atomicSub(u, 1u), atomicExch(u, 1u), atomicCAS(w, 1, 2);
    atomicMin(w, 1ull), atomicMax(u, 1u), atomicAnd(u, 1u), atomicOr(u, 1u), atomicXor(u, 1u);
    atomicInc(u, 1u), atomicDec(u, 1u);
    *u = __popc(*u) + __clz(int(*u)) + __ffs(int(*u)) + __umulhi(*u, *u) + __float_as_int(__ldg(f));
    *d = min(rsqrtf(*f), erff(*f)) + max(lgamma(*d), M_PI) + uint8_t(*u) + size_t(*u);
    *v = make_uchar3(make_int2(1, 2).x, make_uint4(1, 2, 3, 4).w, make_double3(1, 2, 3).z);
}
"""


@pytest.fixture(params=["gfx90a:sramecc+:xnack-", "sm_90"])
def target(request):
    return require_compiler(request.param)


def test_a_template_that_takes_every_handle(target, tmp_path):
    compile_kernel(target, EVERY_HANDLE, "mine::all<unsigned long long, 3>", tmp_path / "code")
    code = (tmp_path / "code").read_bytes()
    assert code.startswith(b"\x7fELF")
    assert b"_ZN4mine3allIyLi3EE" in code


def test_template_arguments_that_a_demangler_spells_otherwise(target, tmp_path, monkeypatch):
    monkeypatch.setenv("HIPLET_CACHE_DIR", str(tmp_path))
    source = "template <unsigned N, class T> __global__ void k(T *x) { *x = N; }"
    hl.Module(source, kernels=["k<3, uint32_t>", "k<4,float>"], lazy=True).compile(target)
    [entry] = tmp_path.iterdir()
    assert entry.read_bytes().endswith(b"_Z1kILj3EjEvPT0_\n_Z1kILj4EfEvPT0_\n")


def test_a_c_name_and_an_error_with_the_users_line(target):
    compile_kernel(target, 'extern "C" __global__ void k(float4 *x) { x->w = 1; }', "k")
    with pytest.raises(hl.CompileError, match=r"kernel[:(]2.*oops"):
        compile_kernel(target, "__global__ void k() {\n  oops;\n}", "k")


@pytest.mark.parametrize("include", ["", "#include <stdio.h>"])
def test_printf(target, include):
    compile_kernel(target, include + '\n__global__ void k(int n) { printf("%d", n); }', "k")


def test_the_portable_functions(target):
    for each in (target, "sim64"):
        compile_kernel(each, PORTABLE, "k")


def amd_code(target, source, name, tmp_path):
    try:
        compile_kernel(target, source, name, tmp_path / "code")
    except hl.UnavailableError as error:
        pytest.skip(str(error))
    return tmp_path / "code"


def amd_instructions(target, source, tmp_path):
    code = amd_code(target, source, "k", tmp_path)
    tools = [shutil.which(f"llvm-objdump{suffix}") for suffix in ("-22", "-15", "")]
    if not any(tools):
        pytest.skip("no llvm-objdump")
    command = [next(filter(None, tools)), "-d", f"--mcpu={target}", code]
    return subprocess.check_output(command, text=True).partition("<_Z1k")[2].split("s_endpgm")[0]


def test_no_handle_needs_hostcalls_on_gfx(tmp_path):
    """They need atomics across PCIe, which many machines lack."""
    name = "mine::all<unsigned long long, 3>"
    source = EVERY_HANDLE.replace("    fs.open", "    assert(x < 9);\n    fs.open")
    assert b"hostcall" not in amd_code("gfx90a", source, name, tmp_path).read_bytes()
    printing = '__global__ void k() { printf("%d", 1); }'
    assert b"hostcall" in amd_code("gfx90a", printing, "k", tmp_path).read_bytes()


def test_fresh_loads_are_in_flight_together_on_gfx(tmp_path):
    source = """
    #include <hiplet/device/atomic.h>
    __global__ void k(const float *x, float *sum) {
        using hiplet::load_fresh;
        x += threadIdx.x;
        const float a = load_fresh(x), b = load_fresh(x + 99), c = load_fresh(x + 999);
        *sum = a + b + c;
    }"""
    code = amd_instructions("gfx90a", source, tmp_path)
    assert re.findall(r"global_load|vmcnt", code)[:3] == ["global_load"] * 3
    assert len(re.findall(r"global_load.* glc", code)) == 3


def test_active_lanes_ignore_the_upper_half_of_exec_on_gfx(tmp_path):
    source = """
    #include <hiplet/device/wave.h>
    __global__ void k(unsigned long long *x) {
        if (x[threadIdx.x]) x[0] = hiplet::Lanes::active().mask, x[1] = __ballot(1);
    }"""
    code = amd_instructions("gfx1030", source, tmp_path)
    assert "exec_lo" in code
    assert not re.search(r"\bexec(_hi)?\b", code)


def test_an_unknown_field(target):
    stencil = hl.stencil.Stencil("next.u = v(0,0);", {"u": np.float32})
    with pytest.raises(hl.CompileError, match=r"^the rule uses v, which is not a field \(u\)"):
        stencil.compile(target, 2)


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
