"""Modules: several kernels, their variables, and their own headers and definitions."""

import gc

import numpy as np
import pytest
from compilers import require_compiler
from numpy.testing import assert_array_equal

import hiplet as hl

SOURCE = """
struct Affine { double scale; int shift; };
__constant__ float weights[2][2];
static __constant__ Affine affine;
__constant__ float2 point;
const __constant__ int fixed[2] = {1, 2};
namespace tally { __device__ unsigned counter, start = 10; }
__device__ unsigned *where = &tally::counter;
#define DECLARE(name) __device__ long name
DECLARE(hidden);

__global__ void weigh(float *x) { x[threadIdx.x] *= weights[threadIdx.x / 2][threadIdx.x % 2]; }
extern "C" __global__ void count() { atomicAdd(where, 1), atomicAdd(&hidden, 2); }
namespace maps {
template <class T> __global__ void apply(T *x) {
    *x = *x * affine.scale + affine.shift + tally::start + hidden + point.y + fixed[int(*x) % 2];
}}
"""
AFFINE = np.dtype([("scale", "f8"), ("shift", "i4")], align=True)


@pytest.fixture
def module(device):
    return hl.Module(SOURCE, device=device)


def first_value(source, device="cpu", **options):
    out = np.zeros(1)
    kernel = f"{source}\n__global__ void k(double *out) {{ *out = VALUE; }}"
    hl.Module(kernel, device=device, **options)["k"].launch(1, 1, out)
    return out[0]


def test_kernels_share_variables(module):
    assert isinstance(module["weigh"], hl.Kernel)
    module.set("weights", [[1, 2], [3, 4]])
    x = np.full(4, 10, np.float32)
    module["weigh"].launch(1, 4, x)
    assert_array_equal(x, [10, 20, 30, 40])
    module.set("tally::counter", 5)
    module["count"].launch(3, 64)
    assert_array_equal(module.get("tally::counter", np.uint32), np.uint32([197]), strict=True)
    assert_array_equal(module.get("weights"), np.float32([1, 2, 3, 4]), strict=True)
    assert hl.Module(SOURCE, device=module.device).get("tally::counter") == 0


def test_compiling_again_keeps_kernels_and_values(module):
    count = module["count"]
    count.launch(1, 2)
    module.set("affine", np.array((3, 100), AFFINE))
    module.set("point", np.float32([0, 1000]))
    module.set("tally::start", 20)
    for name, dtype in [("maps::apply<float>", "f4"), ("maps::apply<long>", "i8")]:
        x = np.ones(1, dtype)
        module[name].launch(1, 1, x)
        assert x == 3 + 100 + 20 + 4 + 1000 + 2
    count.launch(1, 3)
    assert (module.get("tally::counter"), module.get("hidden")) == (5, 10)
    assert module.get("affine", AFFINE)["shift"] == 100


def test_values_from_a_device_or_with_strides(module):
    module.set("weights", hl.asarray(np.float32([4, 3, 2, 1]), device=module.device))
    assert_array_equal(module.get("weights"), [4, 3, 2, 1])
    module.set("weights", np.arange(4, dtype=">f4").reshape(2, 2).T)
    assert_array_equal(module.get("weights"), [0, 2, 1, 3])


def test_a_kernel_outlives_its_module(device):
    kernel, x = hl.Module(SOURCE, device=device)["weigh"], np.ones(4, np.float32)
    gc.collect()
    kernel.launch(1, 4, x)
    assert not x.any()


def test_mistakes_leave_the_module_working(module):
    module.set("tally::counter", 1)
    with pytest.raises(ValueError, match="weights has 16 bytes, but the array has 12"):
        module.set("weights", [1, 2, 3])
    with pytest.raises(TypeError, match="integer type"):
        module.set("tally::counter", 1.5)
    with pytest.raises(TypeError, match="point must hold vectors of float32, not float64"):
        module.set("point", np.ones(1))
    with pytest.raises(TypeError, match="must be uint32, not float32"):
        module.get("tally::counter", np.float32)
    with pytest.raises(
        (ValueError, hl.CompileError), match=r"fixed is const|no way to reach fixed"
    ):
        module.set("fixed", [3, 4])
    with pytest.raises(hl.CompileError, match="no variable nothing"):
        module.get("nothing")
    with pytest.raises(hl.CompileError, match="no variable weigh"):
        module.get("weigh")
    for name in "nothing", "weights", "maps::apply":
        with pytest.raises(hl.CompileError, match=f"no kernel {name}"):
            module[name]
    with pytest.raises(ValueError, match="not the name"):
        module["count); evil("]
    other = "sim32" if module.device.name != "sim32" else "cpu"
    with pytest.raises(ValueError, match=f"count's module is on {module.device}, not {other}"):
        module["count"].launch(1, 1, device=other)
    module["count"].launch(1, 1)
    assert module.get("tally::counter") == 2


def test_one_compilation_serves_every_plain_name(tmp_path, monkeypatch):
    monkeypatch.setenv("HIPLET_CACHE_DIR", str(tmp_path))
    module = hl.Module(SOURCE, kernels=["maps::apply<int>"], device="cpu")
    module["weigh"], module["count"], module["maps::apply<int>"], module.get("tally::start")
    module.compile("cpu")
    assert len(list(tmp_path.iterdir())) == 1


def test_names_that_mislead_the_guess(device):
    source = """
    #if 0
    __global__ void left_out() {}
    #endif
    __global__ void twice(int *) {}
    __global__ void twice(float *) {}
    #define VALUE 3
    """
    assert first_value(source, device) == 3


def test_each_kernel_has_its_own_limits(device):
    source = """
    __global__ void roomy(int *x) { __shared__ volatile int s[9000]; s[*x] = 1; *x = s[x[1]]; }
    __global__ void __launch_bounds__(32) narrow(int *x) { *x = 1; }
    __global__ void plain(int *x) { extern __shared__ int s[]; *x = s[0] = 2; }"""
    module, x = hl.Module(source, device=device), np.zeros(2, np.int32)
    module["plain"].launch(1, 256, x, shared_bytes=48 << 10)
    assert x[0] == 2
    with pytest.raises(ValueError, match="roomy has 36000 bytes of static"):
        module["roomy"].launch(1, 1, x, shared_bytes=(200 if "cuda" in device else 48) << 10)


def test_definitions(device):
    defines = {"a": 2, "x": -0.5, "T": "unsigned char", "ON": None, "OFF": False, "SQ(v)": "v * v"}
    source = "#if ON && !OFF\n#define VALUE (T)257 + SQ(a) - x\n#endif"
    assert first_value(source, device, defines=defines) == 5.5
    assert first_value("", defines={"VALUE": -np.inf}) == -np.inf
    assert first_value("", defines={"VALUE": np.float32(0.1)}) == np.float32(0.1)


@pytest.mark.parametrize(
    ("defines", "error", "words"),
    [
        ({"two words": 1}, ValueError, "not the name of a macro"),
        ({"A=B": 1}, ValueError, "not the name of a macro"),
        ({"": 1}, ValueError, "not the name of a macro"),
        ({"A": "1\n#error"}, ValueError, "one line"),
        ({"A": "1 \\"}, ValueError, "one line"),
        ({"A": "1 /*"}, ValueError, "one line"),
        ({"A": [1]}, TypeError, "a number or code"),
        (["A=1"], TypeError, "must be a dict"),
    ],
)
def test_wrong_definitions(defines, error, words):
    with pytest.raises(error, match=words):
        hl.Module("", defines=defines, device="cpu")


def test_headers(device, tmp_path):
    first, second = tmp_path / '-o $(a) "b"\n', tmp_path / "second"
    files = {
        first / "top.h": '#pragma once\n#include "deep/one.h"\nconst int top = ONE + two();',
        first / "deep/one.h": '\ufeff#include "sibling.h"\r\n#include "top.h"\r\n#define ONE 1',
        first
        / "deep/sibling.h": "#ifndef S\n#define S\nconstexpr int two() { return 20; }\n#endif",
        second / "top.h": "#error the first folder wins",
        second / "list.def": "+ 100",
        second / "cuda_runtime.h": "#error hiplet supplies this",
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    source = """
    #include <cuda_runtime.h>
    #ifdef NEVER
    #include "top.h"
    #include "absent.h"
    #endif
    /*
    #include "list.def"
    */
    #include <top.h>
    #include "top.h" // again
    #include <deep/sibling.h>
    const int listed = 0
    #include "list.def"
    #include "list.def"
    ;
    const int line = __LINE__;
    #define VALUE top + listed + 1000 * line
    """
    assert first_value(source, device, include_dirs=[first, str(second)]) == 17221


def test_a_changed_header_is_noticed_by_new_modules_only(tmp_path):
    source = '#include "n.h"\ntemplate <class T> __global__ void k(T *x) { *x = N; }'
    modules = []
    for value in 1, 2:
        (tmp_path / "n.h").write_text(f"#define N {value}")
        modules.append(hl.Module(source, tmp_path, device="cpu"))
    x = np.zeros(2, np.int32)
    for i, module in enumerate(modules):
        module["k<int>"].launch(1, 1, x[i:])
    assert_array_equal(x, [1, 2])


def test_errors_in_and_around_headers(device, tmp_path):
    (tmp_path / "bad.h").write_text("\n\nint f() { return oops; }")
    (tmp_path / "good.h").write_text("\n" * 10)
    (tmp_path / "loop.h").write_text('#include "loop.h"')
    for source, words in [
        ('#include "bad.h"', r"bad\.h[:(]3.*oops"),
        ('#include "good.h"\ntypedef long int64_t;\nint x = oops;', r"kernel[:(]3.*oops"),
        ('#include "absent.h"', r"absent\.h"),
        ('#include "loop.h"', "includes itself"),
    ]:
        with pytest.raises(hl.CompileError, match=words):
            hl.Module(source, tmp_path, device=device)
    with pytest.raises(FileNotFoundError, match="include folder"):
        hl.Module("", tmp_path / "none", device=device)
    with pytest.raises(NotADirectoryError):
        hl.Module("", tmp_path / "bad.h", device=device)


@pytest.mark.parametrize("target", ["gfx90a", "sm_90"])
def test_compiles_for_a_target_with_no_gpu(target, tmp_path):
    require_compiler(target)
    assembly = "s_nop 0" if target == "gfx90a" else "membar.gl;"
    source = SOURCE + "__global__ void raw() { asm volatile(CODE); }"
    defines = {"CODE": f'"{assembly}"'}
    hl.Module(source, (), defines, kernels=["maps::apply<int>"], lazy=True).compile(
        target, tmp_path / "code"
    )
    code = (tmp_path / "code").read_bytes()
    assert all(name in code for name in (b"_Z3rawv", b"_ZN4maps5applyIiEE", b"affine"))
