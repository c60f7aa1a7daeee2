"""The cache of compiled kernels."""

import shlex
import shutil

import pytest
from processes import finish, run, start

ANSWER = """
out = np.zeros(1, np.int32)
hl.Kernel("__global__ void k(int *out) { *out = %s; }" % sys.argv[1], "k", device="cpu")(1, out)
print(out[0])
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HIPLET_CACHE_DIR", str(tmp_path / "not yet" / "there"))
    return tmp_path / "not yet" / "there"


@pytest.fixture
def compilations(tmp_path, monkeypatch):
    """Gives how often the compiler has been run on a kernel."""
    log, compiler = tmp_path / "log", tmp_path / "c++"
    real = shlex.quote(shutil.which("c++"))
    compiler.write_text(f'#!/bin/sh\necho "$1" >>{shlex.quote(str(log))}\nexec {real} "$@"\n')
    compiler.chmod(0o755)
    monkeypatch.setenv("HIPLET_CXX", str(compiler))
    return lambda: sum(line != "--version" for line in log.read_text().splitlines())


def test_an_entry_serves_later_processes_and_only_its_own_source(cache, compilations):
    assert [run(ANSWER, n) for n in (1, 1, 2, 1)] == ["1", "1", "2", "1"]
    assert compilations() == 2


def test_a_stencils_parameters_change_without_compiling(cache, compilations):
    scale = """
rule = hl.stencil.Stencil("next.u = k * u(0);", {"u": float}, {"k": float})
print(rule.run(np.ones(4), 2, {"k": float(sys.argv[1])}, device="cpu")[0])
"""
    assert run(scale, 2) == "4.0"
    first = compilations()
    assert run(scale, 3) == "9.0"
    assert compilations() == first > 0


def test_concurrent_processes_leave_one_whole_entry(cache, compilations):
    processes = [start(ANSWER, 7) for _ in range(4)]
    assert [finish(one) for one in processes] == ["7"] * 4
    assert len(list(cache.iterdir())) == 1
    before = compilations()
    assert run(ANSWER, 7) == "7"
    assert compilations() == before


def test_a_damaged_entry_is_compiled_again_and_mended(cache, compilations):
    run(ANSWER, 8)
    [other] = cache.iterdir()
    run(ANSWER, 7)
    [entry] = set(cache.iterdir()) - {other}
    whole = entry.read_bytes()
    flipped = whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:]
    damages = [b"", whole[:-1], flipped, b"\xff" * len(whole), other.read_bytes()]
    for damaged in damages:
        entry.write_bytes(damaged)
        assert run(ANSWER, 7) == "7"
    assert run(ANSWER, 7) == "7"
    assert compilations() == 2 + len(damages)


@pytest.mark.parametrize("home", ["/proc", None])  # not even root can write to /proc
def test_a_home_that_is_read_only_or_missing(home):
    assert run(ANSWER, 7, HOME=home, HIPLET_CACHE_DIR=None, XDG_CACHE_HOME=None) == "7"


def test_it_lives_in_the_users_cache_folder(tmp_path):
    run(ANSWER, 7, HOME=tmp_path, HIPLET_CACHE_DIR=None, XDG_CACHE_HOME=None)
    assert len(list(tmp_path.glob(".cache/hiplet/*"))) == 1
