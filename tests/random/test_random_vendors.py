"""Raw streams against rocRAND's and cuRAND's own code, which runs on the host."""

import ctypes
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from processes import run

import hiplet as hl

# name: (a header, the variable and the folders that may hold it, the flag that picks it)
VENDORS = {
    "rocRAND": (
        "rocrand/rocrand_philox4x32_10.h",
        ("ROCM_PATH", "/opt/rocm", "/usr"),
        "-D__HIP_PLATFORM_AMD__",
    ),
    "cuRAND": ("curand_kernel.h", ("CUDA_HOME", "/usr/local/cuda", "/usr"), "-DWITH_CURAND"),
}

HAND_OVER = """
#include <hiplet/device/random.h>
using namespace hiplet;

__global__ void hand_over(Generator rng, StatePool pool, u64 *starts, u32 *words) {
    auto borrowed = pool.lock();
    Stream own = rng.stream(~thread_in_grid());
    Stream &stream = threadIdx.x % 2 ? own : borrowed;
    for (u32 i = 0; i < threadIdx.x / 2; i++) stream.bits();
    starts += 3 * threadIdx.x;
    starts[0] = stream.seed(), starts[1] = stream.subsequence(), starts[2] = stream.offset();
    for (int i = 0; i < 9; i++) words[9 * threadIdx.x + i] = stream.bits();
}
"""


@pytest.fixture(scope="module", params=VENDORS)
def vendor(request, tmp_path_factory):
    """Gives the vendor's words for a seed, a subsequence, an offset and a count."""
    header, (variable, *homes), flag = VENDORS[request.param]
    folders = [Path(home, "include") for home in (os.environ.get(variable), *homes) if home]
    found = [folder for folder in folders if (folder / header).exists()]
    if not found:
        pytest.skip(f"needs {request.param}'s headers")
    library = tmp_path_factory.mktemp("vendor") / "philox.so"
    source = Path(__file__).with_name("vendor_philox.cpp")
    command = ["c++", "-std=c++17", "-shared", "-fPIC", flag, f"-I{found[0]}", source]
    subprocess.run([*command, "-o", library], check=True)
    draw = ctypes.CDLL(library).draw
    draw.argtypes, draw.restype = [*[ctypes.c_uint64] * 4, ctypes.c_void_p], None

    def words(seed, subsequence, offset, count):
        out = np.empty(count, np.uint32)
        draw(seed, subsequence, offset, count, out.ctypes.data)
        return out

    return words


@given(st.integers(0, 2**64 - 1), st.integers(0, 2**64 - 1), st.integers(0, 2**64 - 100))
@example(2**64 - 1, 2**64 - 1, 2**64 - 100)
@example(1, 2**32, 2**34 - 7)  # the counter's low word carries
def test_raw_streams(device, vendor, seed, subsequence, offset):
    words = hl.random.philox(seed, 99, subsequence=subsequence, offset=offset, device=device)
    assert_array_equal(words, vendor(seed, subsequence, offset, 99))


def test_bulk_bits_are_subsequence_0(device, vendor):
    assert_array_equal(hl.random.Generator(7, device=device).skip(5).bits(99), vendor(7, 0, 5, 99))


def test_the_vendor_carries_on_from_a_kernels_stream(device, vendor):
    starts, words = np.zeros((16, 3), np.uint64), np.zeros((16, 9), np.uint32)
    handles = hl.random.Generator(3).at(2**31 - 1), hl.random.StatePool(16, 4, device=device)
    hl.Kernel(HAND_OVER, "hand_over", device=device).launch(1, 16, *handles, starts, words)
    assert_array_equal(words, [vendor(*start, 9) for start in starts.tolist()])


def test_the_built_in_engine_too(device, vendor):
    """Where rocRAND is installed, the other tests get its engine."""
    code = """
    from hiplet._device import compiler
    assert compiler("sim32")[1] == "built-in"
    out = np.zeros(4, np.uint32)
    kernel = hl.Kernel(sys.argv[1], "block", device=sys.argv[2])
    kernel.launch(1, 1, 2**64 - 3, 2**63 + 5, 2**40, out)
    print(*out)
    """
    source = """
    #include <hiplet/device/philox.h>
    using namespace hiplet;
    __global__ void block(u64 seed, u64 subsequence, u64 number, Words *out) {
        *out = philox(seed, subsequence, number);
    }"""
    words = run(code, source, device, HIPLET_ROCRAND=0).split()
    assert list(map(int, words)) == vendor(2**64 - 3, 2**63 + 5, 2**42, 4).tolist()
