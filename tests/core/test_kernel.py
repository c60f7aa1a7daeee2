import contextlib
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from processes import run

import hiplet as hl

SAXPY = """
#include <hip/hip_runtime.h>
__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}
"""


@pytest.fixture(scope="module")
def saxpy(device):
    return hl.Kernel(SAXPY, "saxpy", device=device)


def test_updates_in_place_without_contraction(saxpy):
    x, y = np.random.default_rng(0).random((2, 1000), np.float32)
    expected = np.float32(0.3) * x + y
    saxpy(1000, 1000, 0.3, x, y)
    assert_array_equal(y, expected)


def test_strided_swapped_and_device_arrays(saxpy, device):
    x = np.arange(20, dtype=">f4")[::-2]
    whole = np.ones(30, ">f4")
    saxpy(10, 10, 2, x, whole[::3])
    assert_array_equal(whole.reshape(10, 3), np.c_[2 * x + 1, np.ones((10, 2))])
    y = hl.zeros(10, np.float32, device=device)
    saxpy(10, 10, 2, x, y)
    assert_array_equal(y, 2 * x)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((1, 1.0), TypeError, "takes 4 arguments, not 2"),
        ((1.5, 1.0, "x", "y"), TypeError, "argument 1 of saxpy must be of an integer type"),
        ((2**31, 1.0, "x", "y"), ValueError, "must fit in int32"),
        ((1, "x", "x", "y"), TypeError, "argument 2 of saxpy must be a float32 scalar"),
        ((1, 1.0, np.ones(1), "y"), TypeError, "argument 3 of saxpy must be float32, not float64"),
        ((1, 1.0, 3.0, "y"), TypeError, "must be an array"),
        ((1, 1.0, "x", np.broadcast_to(np.float32(1), 1)), ValueError, "read-only"),
    ],
)
def test_wrong_arguments(saxpy, arguments, error, words):
    with pytest.raises(error, match=words):
        saxpy(1, *[np.ones(1, np.float32) if isinstance(a, str) else a for a in arguments])


def test_wrong_launch_shapes(saxpy):
    arguments = 1, 1.0, np.ones(1, np.float32), np.ones(1, np.float32)
    with pytest.raises(ValueError, match="1 to 1024 threads"):
        saxpy.launch(1, (64, 64), *arguments)
    with pytest.raises(ValueError, match="axis 1"):
        saxpy.launch((1, 70000), 1, *arguments)
    with pytest.raises(ValueError, match="shared_bytes"):
        saxpy.launch(1, 1, *arguments, shared_bytes=1 << 20)
    with pytest.raises(ValueError, match="blocks, not"):
        saxpy(2**62, *arguments)
    saxpy(0, *arguments)
    assert arguments[3] == 1


def test_compile_error_has_the_users_line(device):
    source = "#include <hiplet/device/random.h>\n\n__global__ void k() {\n  oops;\n}"
    with pytest.raises(hl.CompileError, match=r"kernel[:(]4.*oops"):
        hl.Kernel(source, "k", device=device)
    with pytest.raises(hl.CompileError, match="missing"):
        hl.Kernel("__global__ void k() {}", "missing", device=device)
    with pytest.raises(ValueError, match="not the name"):
        hl.Kernel("", "k); evil(", device=device)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("__global__ void k(int *x) {\n  *x = oops;\n}", r"kernel:2.*oops.*\n +2 \|   \*x = oops;"),
        ("__global__ void k(hiplet::Generator rng) {}", "Generator"),
        ("__global__ void k() {", "ends inside a brace"),
        ("template <class T> __global__ void k(T *) {}", "with any template arguments"),
        ("__global__ int k() { return 1; }", "returns void"),
        ("__global__ void k(int &) {}", "can't take a reference"),
        ("int f(int);\n__global__ void k(int *x) { *x = f(1); }", r"undefined.*f\(int\)"),
    ],
    ids=["name", "include", "brace", "template", "result", "reference", "undefined"],
)
def test_the_host_compilers_message_is_short(source, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kernel").write_text("another file\n" * 3)
    with pytest.raises(hl.CompileError, match=words) as caught:
        hl.Kernel(source, "k", device="cpu")
    assert len(str(caught.value)) < 500
    assert "another file" not in str(caught.value)


@pytest.mark.parametrize("name", ["a", "block", "user"])
def test_a_kernel_may_have_a_name_that_its_wrapper_uses(device, name):
    out = np.zeros(1, np.int32)
    hl.Kernel(f"__global__ void {name}(int *x) {{ *x = 7; }}", name, device=device)(1, out, block=1)
    assert out == 7


def test_vectors_in_an_array_that_is_aligned_only_for_its_elements(device):
    source = """
    __global__ void bump(const float4 *from, float4 *to) {
        const float4 v = from[threadIdx.x];
        to[threadIdx.x] = make_float4(v.x + 1, v.y + 1, v.z + 1, v.w + 1);
    }"""
    kernel = hl.Kernel(source, "bump", device=device)
    for start in range(4):
        x, y = np.arange(40, dtype=np.float32), np.zeros(40, np.float32)
        kernel.launch(1, 8, x[start:][:32], y[start:][:32])
        assert_array_equal(y, np.pad(x[start:][:32] + 1, (start, 8 - start)))


@pytest.mark.parametrize("include", ["", "#include <stdio.h>"])
def test_printf(real_device, include):
    source = include + '\n__global__ void k(int n) { printf("got %d\\n", n); }'
    code = "hl.Kernel(sys.argv[1], 'k', device=sys.argv[2]).launch(1, 1, 7)"
    assert run(code, source, real_device) == "got 7"


def test_barriers_shuffles_and_both_kinds_of_shared_memory(device):
    source = """
    namespace sums {
    template <class T> __global__ void total(const T *x, T *out, int *widths) {
        extern __shared__ int mirrored[];
        __shared__ T of_wave[32];
        mirrored[threadIdx.x] = x[blockIdx.x * blockDim.x + threadIdx.x];
        __syncthreads();
        T sum = mirrored[blockDim.x - 1 - threadIdx.x] * T(threadIdx.x);
        for (int step = warpSize / 2; step; step /= 2) sum += __shfl_down(sum, step);
        if (threadIdx.x % warpSize == 0) of_wave[threadIdx.x / warpSize] = sum;
        widths[0] = __popcll(__ballot(1)), widths[1] = warpSize;
        __syncthreads();
        if (threadIdx.x < blockDim.x / warpSize) atomicAdd(out, of_wave[threadIdx.x]);
    }}"""
    x = np.arange(3 * 256, dtype=np.uint64)
    out, widths = np.zeros(1, np.uint64), np.zeros(2, np.int32)
    kernel = hl.Kernel(source, "sums::total<unsigned long long>", device=device)
    kernel.launch(3, 256, x, out, widths, shared_bytes=1024)
    assert out[0] == (x.reshape(3, 256)[:, ::-1] * np.arange(256)).sum()
    assert list(widths) == [max(32, hl.Device(device).wave_size)] * 2


def test_static_and_dynamic_shared_memory_past_48_kib_together(device):
    source = """
    __global__ void mirror(int *x) {
        __shared__ int fixed[10000];
        extern __shared__ int sized[];
        for (int i = threadIdx.x; i < 14000; i += blockDim.x)
            (i < 10000 ? fixed[i] : sized[i - 10000]) = x[i];
        __syncthreads();
        for (int i = threadIdx.x; i < 14000; i += blockDim.x)
            x[13999 - i] = i < 10000 ? fixed[i] : sized[i - 10000];
    }"""
    x = np.arange(14000, dtype=np.int32)
    hl.Kernel(source, "mirror", device=device).launch(1, 64, x, shared_bytes=16000)
    assert np.array_equal(x, np.arange(14000)[::-1])


def test_more_shared_memory_than_a_block_can_have(device):
    source = """
    extern __shared__ char sized[];
    __global__ void other(int *x) { __shared__ int big[12000]; big[*x] = 1; *x = big[x[1]]; }
    template <int N> __global__ void k(int *x) {
        extern __shared__ int words[];
        __shared__ volatile int fixed[N];
        words[0] = 1;
        if constexpr (N > 1) fixed[*x] = 2;
        *x = sized[0];
    }"""
    x = np.zeros(1, np.int32)
    with pytest.raises(ValueError, match="shared_bytes can be 0 to") as caught:
        hl.Kernel(source, "k<1>", device=device).launch(1, 1, x, shared_bytes=1 << 30)
    most = int(re.search(r"0 to (\d+)", str(caught.value))[1])
    kernel = hl.Kernel(source, "k<64>", device=device)
    with pytest.raises(ValueError, match="256 bytes of static shared memory"):
        kernel.launch(1, 1, x, shared_bytes=most)
    kernel.launch(1, 1, x, shared_bytes=most - 256)
    assert x == 1


def test_launch_bounds(device):
    source = """
    #define BOUNDS(threads) __launch_bounds__((threads), 1)
    __global__ void __launch_bounds__(32) declared(int *);
    __global__ void __launch_bounds__(32) other(int *x) { *x = 0; }
    template <int N> __global__ void BOUNDS(2 * N) k(int *x) { atomicAdd(x, 1); }"""
    kernel, x = hl.Kernel(source, "k<64>", device=device), np.zeros(1, np.int32)
    kernel.launch(1, 128, x)
    assert x == 128
    with (
        contextlib.nullcontext()
        if device == "cpu"
        else pytest.raises(ValueError, match=r"at most 128 threads a block .* not 256")
    ):
        kernel.launch(1, (16, 16), x)
    assert x == (384 if device == "cpu" else 128)


def test_a_kernel_of_many_registers_takes_the_largest_block(device):
    source = """
    __device__ int launches;
    __global__ void reverse(volatile int *rows, int *count) {
        int held[96];
        #pragma unroll
        for (int i = 0; i < 96; i++) held[i] = rows[i * blockDim.x + threadIdx.x];
        #pragma unroll
        for (int i = 0; i < 96; i++) rows[i * blockDim.x + threadIdx.x] = held[95 - i];
        if (!threadIdx.x) *count = ++launches;
    }"""
    kernel, count = hl.Kernel(source, "reverse", device=device), np.zeros(1, np.int32)
    for block in 64, 1024, 64:
        rows = np.arange(96 * block, dtype=np.int32).reshape(96, block)
        expected = rows[::-1].copy()
        kernel.launch(1, block, rows, count)
        np.testing.assert_array_equal(rows, expected)
    assert count == 3


def test_a_refused_block_leaves_a_kernels_variables(gpu):
    source = """
    __device__ int launches = 10;
    __global__ void __launch_bounds__(64) k(int *count) { *count = ++launches; }"""
    kernel, count = hl.Kernel(source, "k", device=gpu), np.zeros(1, np.int32)
    kernel.launch(1, 1, count)
    with pytest.raises(ValueError, match="at most 64 threads"), hl.queued():
        kernel.launch(1, 128, count)
    kernel.launch(1, 1, count)
    assert count == 12


@pytest.mark.parametrize(
    ("pointer", "taken", "refused"),
    [
        ("const float2", ["f4", "c8", "f4,f4", "u1", "f2"], ["f8", "c16", "i8", "i4"]),
        ("float3", ["f4"], ["f8"]),
        ("double2", ["f8", "c16"], ["f4", "c8", "i8"]),
        ("Point", ["f4", "c8"], ["f8"]),
        ("int2", ["i4", "u4", "i1", "f4"], ["i8", "f8"]),
        ("uint4", ["f8", "i8", "f2"], []),
        ("uchar4", ["u1", "u4", "i4"], []),
        ("Mixed", ["f8", "i4"], []),
        ("__half", ["f2", "u2"], ["f4"]),
        ("__half2", ["f2", "u4"], ["f4", "f8"]),
    ],
)
def test_the_arrays_that_a_pointer_to_vectors_takes(real_device, pointer, taken, refused):
    source = f"""
    struct Point {{ float x, y; }};
    struct Mixed {{ float x; int y; }};
    __global__ void k({pointer} *x, unsigned char *first) {{ *first = *(unsigned char *)x; }}"""
    kernel, raw = hl.Kernel(source, "k", device=real_device), np.full(96, 7, np.uint8)
    for dtype in taken:
        first = np.zeros(1, np.uint8)
        kernel.launch(1, 1, raw.view(dtype), first)
        assert first == 7
    for dtype in refused:
        with pytest.raises(TypeError, match=f"argument 1 of k must .* not {np.dtype(dtype)}"):
            kernel.launch(1, 1, raw.view(dtype), first)


def test_the_standard_library_is_whole_on_the_cpu():
    source = """
    #include <cmath>
    __global__ void zeta(double *x) { *x = std::riemann_zeta(*x); }"""
    x = np.array([2.0])
    hl.Kernel(source, "zeta", device="cpu").launch(1, 1, x)
    assert x[0] == pytest.approx(np.pi**2 / 6)


def test_three_dimensions_records_and_fixed_width_integers(device):
    source = """
    #include <stdint.h>
    struct Affine { int64_t scale; uint8_t shift; };
    extern "C" __global__ void number(Affine f, int64_t *out) {
        const int x = blockIdx.x * blockDim.x + threadIdx.x;
        const int y = blockIdx.y * blockDim.y + threadIdx.y;
        const int z = blockIdx.z * blockDim.z + threadIdx.z;
        out[(z * 6 + y) * 8 + x] = (z * 100 + y * 10 + x) * f.scale + f.shift;
    }"""
    affine = np.array((3, 7), np.dtype([("scale", "i8"), ("shift", "u1")], align=True))
    out = np.zeros((4, 6, 8), np.int64)
    hl.Kernel(source, "number", device=device).launch((2, 2, 2), (4, 3, 2), affine, out)
    z, y, x = np.indices(out.shape)
    assert_array_equal(out, (z * 100 + y * 10 + x) * 3 + 7)


@pytest.mark.parametrize("simulator", ["sim32", "sim64"])
def test_simulators_expose_a_missing_barrier_and_a_deadlock(simulator):
    source = """
    __global__ void relay(int *seen, int hang) {
        __shared__ int flag;
        if (hang && threadIdx.x % 2) __shfl(1, 0);
        if (threadIdx.x == 0) flag = 0;
        __syncthreads();
        if (threadIdx.x == 0) flag = 1;
        seen[blockIdx.x * blockDim.x + threadIdx.x] = flag;
    }"""
    kernel, seen = hl.Kernel(source, "relay", device=simulator), np.ones(1024, np.int32)
    kernel(1024, seen, 0)
    assert not seen.all()
    with pytest.raises(hl.DeviceError, match="deadlocked"):
        kernel(1024, seen, 1)
