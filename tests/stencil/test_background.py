"""Kernels that are still compiling when their stencil is dropped, or when the process exits."""

import shlex
import shutil

import pytest
from processes import run

pytestmark = pytest.mark.slow

# It compiles the plain kernel at once, and any other only once the file `gate` has been made.
COMPILER = """#!/bin/sh
for word; do
    case $word in *kernel.cpp) grep -q 'stencil::direct<hl_Plan' "$word" || is_gated=1;; esac
done
if [ "$is_gated" ]; then
    touch {gate}.reached
    timeout 60 sh -c 'until [ -e "$0" ]; do sleep 0.05; done' {gate} || exit 1
    echo compiled >>{gate}
fi
exec {real} "$@"
"""
ONE_RUN = """
import ctypes
from pathlib import Path

def once():
    heat = hl.stencil.Stencil("next.u = (u(-1,0) + u(1,0) + u(0,1)) / 3;", {"u": float})
    assert (heat.run(np.ones((150, 300)), 12, boundary="wrap", device="sim32") == 1).all()

def open_gate():
    Path(sys.argv[1]).touch()
"""
ENDINGS = {
    "python": "once(); open_gate()",
    # As a compiler's own destructors would, this handler runs before any that hiplet registered.
    "c": """
once()
libc = ctypes.CDLL(None)
libc.__cxa_atexit(libc._exit, None, None)
open_gate()
libc.exit(1)
""",
    "another cache": """
once()
while not os.path.exists(sys.argv[1] + ".reached"):
    os.sched_yield()
os.environ["HIPLET_CACHE_DIR"] += ".other"
open_gate()
""",
    "fork": """
once()
if not (child := os.fork()):
    sys.exit()
assert os.waitpid(child, 0)[1] == 0
open_gate()
""",
}


@pytest.fixture
def gate(tmp_path, monkeypatch):
    gate, compiler = tmp_path / "gate", tmp_path / "c++"
    quoted = {"gate": shlex.quote(str(gate)), "real": shlex.quote(shutil.which("c++"))}
    compiler.write_text(COMPILER.format(**quoted))
    compiler.chmod(0o755)
    monkeypatch.setenv("HIPLET_CXX", str(compiler))
    monkeypatch.setenv("HIPLET_CACHE_DIR", str(tmp_path / "cache"))
    return gate


@pytest.mark.parametrize("ending", ENDINGS)
def test_dropping_a_stencil_leaves_its_kernel_to_compile_and_exit_waits(gate, ending):
    run(ONE_RUN + ENDINGS[ending], gate, HIPLET_COMPILE_WAIT=0)
    compiled = gate.read_text()
    run(ONE_RUN + "once()", HIPLET_COMPILE_WAIT="inf")
    assert "compiled" in compiled
    assert gate.read_text() == compiled


def test_more_dropped_stencils_than_a_context_adopts(tmp_path):
    many = """
    for k in range(6):
        scale = hl.stencil.Stencil(f"next.u = u(1,1) + {k};", {"u": float}, device="sim32")
        print(scale.run(np.zeros((150, 300)), 12, boundary="wrap").mean())
    """
    printed = run(many, HIPLET_COMPILE_WAIT=0, HIPLET_CACHE_DIR=tmp_path)
    assert printed.split() == [str(12.0 * k) for k in range(6)]
