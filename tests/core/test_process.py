"""hiplet as a guest in a process: forks, threads, signals, long lives and exit."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from processes import run

import hiplet as hl

# An object of each part, on the device and with the file that the arguments name.
PARTS = """
device, path = hl.Device(sys.argv[1], threads=2), sys.argv[2]
ring = np.roll(np.arange(100), -1)
ring.tofile(path)
rng = hl.random.Generator(0, device=device)
table = hl.fs.FileArray(path, device=device)
graph = hl.graph.Graph.from_edges(np.arange(100), ring // 2, device=device)
shift = hl.stencil.Stencil("next.u = u(1);", {"u": np.int64}, device=device)
"""


@pytest.fixture
def run_with_parts(real_device, tmp_path):
    return lambda code: run(PARTS + code, real_device, tmp_path / "ring")


FORK = """
keys = np.arange(300_000)[::-1]
array = hl.sort(hl.asarray(keys, device=device))
hl.sort(keys, device="cpu")  # which starts threads that the child won't have
if os.fork():
    assert os.wait()[1] == 0
    print(hl.sort(keys, device=device)[1])
    sys.exit()
assert hl.sort(keys, device="cpu")[1] == 1
try:
    print(array.numpy()[2], table.walk(0, 3), flush=True)
except hl.UnavailableError as error:
    print("forked" in str(error), flush=True)
"""


def test_a_forked_child_has_the_cpu_and_is_refused_the_gpu(run_with_parts, real_device):
    child = "2 3" if real_device == "cpu" else "True"
    assert run_with_parts(FORK) == f"{child}\n1"


FORK_DURING_A_CALL = """
import contextlib, threading
inside, forked = threading.Event(), threading.Event()
def linger(_):
    inside.set()
    return not forked.wait()
def work():
    with contextlib.suppress(hl.CancelledError), hl.progress(linger):
        graph = hl.graph.Graph.from_edges([0, 1], [1, 1], device="cpu")
        hl.graph.pagerank(graph, iterations=2**60)
threading.Thread(target=work).start()
inside.wait()
if not os.fork():
    print(hl.sort([2, 1], device="cpu"), flush=True)
    os._exit(0)
forked.set()
assert os.wait()[1] == 0
"""


def test_a_fork_while_another_thread_is_in_a_call():
    assert run(FORK_DURING_A_CALL) == "[1 2]"


AT_EXIT = """
import atexit, builtins
array = hl.asarray(ring, device=device)
alive = [
    array.__dlpack__(),
    array.__dlpack__(max_version=(1, 0)),
    hl.cdf.Model.fit(array),
    hl.cdf.Index(hl.sort(array)),
    hl.random.StatePool(256, device=device),
    hl.stencil.Grid(shift.run(array)),
    hl.fs.FileSystem(".", device=device),
    hl.graph.pagerank(graph),
]
if not device.is_gpu:
    alive.append(np.from_dlpack(array))
alive.append(alive)
builtins.among_the_last_to_go = alive
atexit.register(lambda: print(table.walk(0, 5)))
"""


def test_objects_alive_at_exit(run_with_parts):
    assert run_with_parts(AT_EXIT) == "5"


CTRL_C = """
import signal, threading
calls = [
    lambda n: table.walk(ring, n)[0],
    lambda n: hl.graph.pagerank(graph, iterations=n).stats["iterations"],
    lambda n: shift.run(ring, n, boundary="wrap")[0],
]
for call in calls:
    call(1000)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        call(2**36)
    except KeyboardInterrupt:
        print(call(3), end=" ")
"""


def test_ctrl_c_stops_a_long_call_and_the_next_one_works(run_with_parts):
    assert run_with_parts(CTRL_C) == "4 3 4"


MANY_CALLS = """
import gc
def use_each_part():
    array = hl.asarray(rng.integers(0, 100, 50), device=device)
    array.__dlpack__()
    hl.cdf.Index(hl.sort(array))
    table.take(array)
    hl.graph.pagerank(graph, iterations=1)
    shift.run(ring)
    try:
        table.take([100])
    except ValueError:
        pass
def usage(rounds):
    for _ in range(rounds):
        use_each_part()
    gc.collect()
    with open("/proc/self/statm") as sizes:
        resident = int(sizes.read().split()[1]) * os.sysconf("SC_PAGESIZE")
    return np.array([resident, device.memory()[0], len(os.listdir("/proc/self/fd"))])
before = usage(200)
print(*usage(2000) - before)
"""


def test_ten_thousand_calls_do_not_grow(run_with_parts):
    resident, on_device, descriptors = map(int, run_with_parts(MANY_CALLS).split())
    assert resident < 256 << 10
    assert (on_device, descriptors) == (0, 0)


def test_threads_share_a_device_and_its_objects(real_device, tmp_path):
    ring = np.roll(np.arange(1000), -1)
    ring.tofile(tmp_path / "ring")
    rng = hl.random.Generator(0, device=real_device)
    table = hl.fs.FileArray(tmp_path / "ring", device=real_device)
    graph = hl.graph.Graph.from_edges(np.arange(1000), ring, device=real_device)
    shift = hl.stencil.Stencil("next.u = u(1);", {"u": np.int64}, device=real_device)

    def work(n):
        keys = np.random.default_rng(n).random(50_000)
        assert_array_equal(hl.sort(keys, device=real_device), np.sort(keys))
        assert table.walk(n, n) == 2 * n
        assert_array_equal(shift.run(ring, n, boundary="wrap"), np.roll(ring, -n))
        ranks = hl.graph.pagerank(graph, 0.5, personalization={n: 1}).ranks
        assert_allclose(ranks[n : n + 2], [0.5, 0.25], atol=1e-6)
        with pytest.raises(ValueError, match=f"index {1000 + n} "):
            table.take([1000 + n])
        return rng.random(100)

    with ThreadPoolExecutor(4) as threads:
        drawn = np.concatenate(list(threads.map(work, range(24))))
    assert_array_equal(np.sort(drawn), np.sort(hl.random.Generator(0).random(2400)))
