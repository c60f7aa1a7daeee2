"""Finding the vendors' compilers, with small stand-ins for their libraries."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from compilers import require_compiler
from processes import run

ROOT = Path(__file__).parents[2]

# Its code is a text that names the release.
COMPILER = """
#include <string.h>
int PREFIXVersion(int *major, int *minor) { return *major = 9, *minor = 0; }
int PREFIXCreateProgram(void **program) { return *program = program, 0; }
int PREFIXGetCODESize(void *program, size_t *size) { return *size = strlen(RELEASE), 0; }
int PREFIXGetCODE(void *program, char *code) { return memcpy(code, RELEASE, strlen(RELEASE)), 0; }
int PREFIXGetLoweredName(void *program, char *name, char **symbol) { return *symbol = name, 0; }
int PREFIXGetProgramLogSize(void *program, size_t *size) { return *size = 0; }
int PREFIXGetProgramLog() { return 0; }
int PREFIXDestroyProgram() { return 0; }
int PREFIXAddNameExpression() { return 0; }
int PREFIXCompileProgram() { return 0; }
int nvrtcGetNumSupportedArchs(int *count) { return *count = 1, 0; }
int nvrtcGetSupportedArchs(int *chips) { return *chips = CHIP, 0; }
"""

COMPILE = """
for target in sys.argv[2:]:
    try:
        hl.Kernel("", "k", device="cpu", lazy=True).compile(target, sys.argv[1])
        print(open(sys.argv[1]).read())
    except hl.UnavailableError as error:
        print(error)
"""


def build(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", "-w", "-xc", "-", "-o", path]
    subprocess.run(command, input=source, text=True, check=True)


def build_compiler(path, release, chip=0):
    prefix, code = ("nvrtc", "CUBIN") if chip else ("hiprtc", "Code")
    source = COMPILER.replace("PREFIX", prefix).replace("CODE", code)
    build(path, f'#define RELEASE "{release}"\n#define CHIP {chip}\n{source}')


def compile_with(packages, tmp_path, *targets):
    path = os.pathsep.join([str(packages), *sys.path])
    settings = {"PYTHONPATH": path, "ROCM_PATH": None, "HIPLET_CACHE_DIR": tmp_path / "cache"}
    return run(COMPILE, tmp_path / "code", *targets, **settings).splitlines()


def test_two_wheels_of_rocm_are_found_and_share_no_cache_entry(tmp_path):
    for release in "first", "other":
        folder = tmp_path / release / "_rocm_sdk_core" / "lib"
        build(folder / "libamdhip64.so.7", "")
        build_compiler(folder / "libhiprtc.so.7", release)
        assert compile_with(tmp_path / release, tmp_path, "gfx90a") == [release]


def test_each_chip_gets_an_nvrtc_that_knows_it(tmp_path):
    build_compiler(tmp_path / "nvidia/cu13/lib/libnvrtc.so.13", "newer", 997)
    build_compiler(tmp_path / "nvidia/cuda_nvrtc/lib/libnvrtc.so.12", "older", 11)
    *known, unknown = compile_with(tmp_path, tmp_path, "sm_11", "sm_997a", "sm_11", "sm_500")
    assert known == ["older", "newer", "older"]
    assert unknown.startswith("no NVRTC here knows sm_500; one is for sm_11 to sm_11; one is for")


@pytest.mark.parametrize(
    "target", ["gfx9999", "gfx", "gfx90a:nonsense+", "gfx1030:xnack+", "gfx950"]
)
def test_a_chip_that_hiprtc_may_not_know(target):
    """In a process of its own, because hipRTC crashes on one."""
    require_compiler("gfx90a")
    code = """
    try:
        hl.Kernel("__global__ void k() {}", "k", device="cpu", lazy=True).compile(sys.argv[1])
        print("compiled")
    except hl.UnavailableError as error:
        print(error)
    """
    outcome = run(code, target)
    assert f"does not know {target}" in outcome or (target, outcome) == ("gfx950", "compiled")


def test_a_gpu_with_no_device_file_and_no_compiler_gives_the_reason(tmp_path):
    """As on WSL. This driver has one GPU, whose attributes are all 77."""
    sources = [(ROOT / "csrc/platform/gpu" / name).read_text() for name in ("api.h", "cuda.c")]
    names = re.findall(r"\bcu[A-Z]\w+", "".join(sources))
    bodies = dict.fromkeys(names, "() { return 0; }") | {
        "cuDriverGetVersion": "(int *version) { return *version = 13000, 0; }",
        "cuDeviceGetCount": "(int *count) { return *count = 1, 0; }",
        "cuDeviceGetAttribute": "(int *value) { return *value = 77, 0; }",
    }
    build(tmp_path / "libcuda.so.1", "".join(f"int {n}{body}\n" for n, body in bodies.items()))
    code = """
    import warnings
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        hl.devices()
    print(*[one.message for one in caught])
    """
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("LD_LIBRARY_PATH")]))
    warning = run(code, LD_LIBRARY_PATH=path)
    assert re.search("can't use this machine's cuda GPU: .*(knows sm_7777|libnvrtc)", warning)
