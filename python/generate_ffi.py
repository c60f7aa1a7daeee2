"""Writes the CFFI extension's source from the public headers: generate_ffi.py CC OUTPUT."""

import subprocess
import sys
import tempfile
from pathlib import Path

import cffi

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parent / "include"
GLUE = """
void hiplet_py_destroy_capsule(void *);
extern "Python" int hiplet_py_progress(void *, double);
extern "Python" int hiplet_py_host_call(void *, const void *, size_t, void *, size_t, size_t *);
"""


def main(compiler: str, output: str) -> None:
    includes = "".join(f"#include <hiplet/{h.name}>\n" for h in sorted(INCLUDE.glob("hiplet/*.h")))
    with tempfile.TemporaryDirectory() as stubs:
        for known_to_cffi in ("stddef.h", "stdint.h"):
            Path(stubs, known_to_cffi).touch()
        command = [compiler, "-E", "-P", "-nostdinc", f"-I{stubs}", f"-I{INCLUDE}", "-xc", "-"]
        declarations = subprocess.check_output(command, input=includes, text=True)
    ffi = cffi.FFI()
    ffi.cdef(declarations + GLUE)
    ffi.set_source("hiplet._ffi", includes + (HERE / "capsule.c").read_text())
    ffi.emit_c_code(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
