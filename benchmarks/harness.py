"""What a case is, and how it is timed."""

import ctypes
import functools
import hashlib
import os
import random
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
LEAST_LONG_RUNS, LONG_SECONDS = 3, 0.5  # in all


@dataclass
class Contest:
    """Both sides return their answers, and `check` raises if those disagree.

    `before` runs, untimed, ahead of every run of either side. `tune`, if given, runs once after
    hiplet has been timed, and hiplet is then timed again.
    """

    ours: Callable[[], Any]
    peer: Callable[[], Any]
    check: Callable[[Any, Any], None]
    before: Callable[[], object] = lambda: None
    tune: Callable[[], object] | None = None


Setup = Callable[[hl.Device], Contest | Iterator[tuple[str, Contest]]]
Member = Callable[[hl.Device, random.Random], tuple[str, Contest]]


@dataclass
class Case:
    """A setup that yields several named contests is judged by the one that goes worst.

    A family is judged by their geometric mean, and by the worst in a second row.
    """

    name: str
    work: str
    peer: str
    goal: float | None
    on_gpu: bool
    setup: Setup
    is_family: bool = False
    worst_goal: float | None = None


CASES: list[Case] = []
FAMILY_SIZE = 24
family_seed = 2027  # which `--seed` replaces


def case(
    name: str, work: str, peer: str, goal: float | None, on_gpu: bool = True
) -> Callable[[Setup], Setup]:
    def register(setup: Setup) -> Setup:
        CASES.append(Case(name, work, peer, goal, on_gpu, setup))
        return setup

    return register


def family(
    name: str, work: str, peer: str, goal: float, worst_goal: float | None, on_gpu: bool = True
) -> Callable[[Member], Member]:
    """Registers a function that draws one member: its name, and its contest."""

    def register(member: Member) -> Member:
        def setup(device: hl.Device) -> Iterator[tuple[str, Contest]]:
            for i in range(FAMILY_SIZE):
                yield member(device, draws_for(name, i))

        CASES.append(Case(name, work, peer, goal, on_gpu, setup, True, worst_goal))
        return member

    return register


def draws_for(name: str, number: int) -> random.Random:
    return random.Random(f"{name} {family_seed} {number}")


def require(condition: Any, what: str) -> None:
    if not condition:
        raise AssertionError(f"wrong answer: {what}")


def are_enough(times: list[float]) -> bool:
    least = LEAST_LONG_RUNS if sum(times) > LONG_SECONDS else LEAST_RUNS
    return len(times) >= MOST_RUNS or (len(times) >= least and sum(times) >= ENOUGH_SECONDS)


def wall_and_cpu_seconds(
    run: Callable[[], Any], before: Callable[[], object], wait: Callable[[], object]
) -> tuple[float, float]:
    """The median by the clock, and the mean on all threads, which some systems count in ticks."""
    times: list[float] = []
    cpu = time.get_clock_info("process_time").resolution  # a geometric mean can't take 0
    while not are_enough(times):
        before()
        wait()
        cpu_before, began = time.process_time(), time.perf_counter()
        run()
        wait()
        times.append(time.perf_counter() - began)
        cpu += time.process_time() - cpu_before
    return statistics.median(times), cpu / len(times)


def median_seconds(
    run: Callable[[], Any], before: Callable[[], object], wait: Callable[[], object]
) -> float:
    return wall_and_cpu_seconds(run, before, wait)[0]


def contests(one: Case, device: hl.Device) -> Iterator[tuple[str, Contest]]:
    made = one.setup(device)
    yield from [("", made)] if isinstance(made, Contest) else made


def time_contest(contest: Contest, wait: Callable[[], object]) -> dict[str, float]:
    contest.before()
    wait()
    began = time.perf_counter()
    ours = contest.ours()  # which also compiles
    wait()
    times = {"first_call_seconds": time.perf_counter() - began}
    theirs = contest.peer()
    wait()
    contest.check(ours, theirs)
    if contest.tune:
        times["untuned_seconds"] = median_seconds(contest.ours, contest.before, wait)
        contest.tune()
        contest.before()
        contest.check(contest.ours(), contest.peer())
    del ours, theirs
    for side, run in (("", contest.ours), ("peer_", contest.peer)):
        wall, cpu = wall_and_cpu_seconds(run, contest.before, wait)
        times |= {f"{side}seconds": wall, f"{side}cpu_seconds": cpu}
    return times


def measure(one: Case, device: hl.Device, wait: Callable[[], object]) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    for name, contest in contests(one, device):
        rows.append({"input": name} | time_contest(contest, wait))
        del contest  # before the next one takes its memory
    worst = min(rows, key=lambda row: row["peer_seconds"] / row["seconds"])
    about = {"case": one.name, "work": one.work, "peer": one.peer, "goal": one.goal}
    inputs = {"inputs": rows} if len(rows) > 1 else {}
    if not one.is_family:
        return [about | worst | inputs]
    times = [key for key in worst if key != "input"]
    means = {key: statistics.geometric_mean(row[key] for row in rows) for key in times}
    work = f"its worst case: {worst['input']}"
    last = {"case": f"{one.name}.worst", "work": work, "goal": one.worst_goal}
    return [about | means | inputs | {"seed": family_seed}, about | worst | last]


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
