"""What a case is, and how it is timed."""

import ctypes
import functools
import hashlib
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hiplet as hl

HERE = Path(__file__).parent
CPU_CORES = 2
LEAST_RUNS, MOST_RUNS, ENOUGH_SECONDS = 5, 101, 0.1


@dataclass
class Contest:
    """Both sides return their answers, and `check` raises if those disagree.

    `before` runs, untimed, ahead of every run of either side.
    """

    ours: Callable[[], Any]
    peer: Callable[[], Any]
    check: Callable[[Any, Any], None]
    before: Callable[[], object] = lambda: None


Setup = Callable[[hl.Device], Contest | Iterator[tuple[str, Contest]]]


@dataclass
class Case:
    """A setup that yields several named contests is judged by the one that goes worst."""

    name: str
    work: str
    peer: str
    goal: float | None
    on_gpu: bool
    setup: Setup


CASES: list[Case] = []


def case(
    name: str, work: str, peer: str, goal: float | None, on_gpu: bool = True
) -> Callable[[Setup], Setup]:
    def register(setup: Setup) -> Setup:
        CASES.append(Case(name, work, peer, goal, on_gpu, setup))
        return setup

    return register


def require(condition: Any, what: str) -> None:
    if not condition:
        raise AssertionError(f"wrong answer: {what}")


def median_seconds(
    run: Callable[[], Any], before: Callable[[], object], wait: Callable[[], object]
) -> float:
    times: list[float] = []
    while len(times) < LEAST_RUNS or (len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS):
        before()
        wait()
        began = time.perf_counter()
        run()
        wait()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def contests(one: Case, device: hl.Device) -> Iterator[tuple[str, Contest]]:
    made = one.setup(device)
    yield from [("", made)] if isinstance(made, Contest) else made


def measure(one: Case, device: hl.Device, wait: Callable[[], object]) -> dict[str, Any]:
    rows = []
    for name, contest in contests(one, device):
        contest.before()
        wait()
        answers = contest.ours(), contest.peer()  # also compiles both
        wait()
        contest.check(*answers)
        del answers
        ours, peer = (
            median_seconds(run, contest.before, wait) for run in (contest.ours, contest.peer)
        )
        rows.append({"input": name, "seconds": ours, "peer_seconds": peer})
    worst = min(rows, key=lambda row: row["peer_seconds"] / row["seconds"])
    return {
        "case": one.name,
        "seconds": worst["seconds"],
        "peer_seconds": worst["peer_seconds"],
        "work": one.work,
        "peer": one.peer,
        "goal": one.goal,
    } | ({"inputs": rows} if len(rows) > 1 else {})


@contextmanager
def few_cores() -> Iterator[hl.Device]:
    """The threads that either side starts from here on inherit the restriction."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:CPU_CORES])
    try:
        yield hl.Device("cpu", threads=CPU_CORES)
    finally:
        os.sched_setaffinity(0, allowed)


@functools.cache
def build_peer(name: str, target: str) -> Path:
    source = HERE / "peers" / f"{name}.cu"
    digest = hashlib.sha256(source.read_bytes() + target.encode()).hexdigest()[:16]
    library = HERE.parent / "build" / "peers" / f"{name}-{digest}.so"
    if not library.exists():
        library.parent.mkdir(parents=True, exist_ok=True)
        flags = ["-O3", "-std=c++17", f"-arch={target}", "-shared", "-Xcompiler=-fPIC", "-lcurand"]
        subprocess.run(["nvcc", *flags, source, "-o", library], check=True)
    return library


def native_peer(name: str, function: str, device: hl.Device) -> Callable[..., int]:
    """A function in peers/NAME.cu. Every argument is 64 bits: an int, a path or an array."""
    call = getattr(ctypes.CDLL(str(build_peer(name, device.target))), function)
    call.restype = ctypes.c_int64

    def word(value: Any) -> ctypes.c_int64 | bytes:
        if isinstance(value, Path):
            return bytes(value)
        if hasattr(value, "__cuda_array_interface__"):
            return ctypes.c_int64(value.data.ptr)
        return ctypes.c_int64(value if isinstance(value, int) else value.ctypes.data)

    return lambda *arguments: call(*map(word, arguments))
