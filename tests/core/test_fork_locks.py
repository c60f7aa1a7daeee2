"""A child can use what another thread was using when its parent forked."""

from processes import run

FORK = """
import signal, threading
inside, forked = threading.Event(), threading.Event()
def wait_for_the_fork(_):
    inside.set()
    return not forked.wait()
def use():
    with hl.progress(wait_for_the_fork):
        try:
            {long_call}
        except hl.CancelledError:
            pass
{setup}
thread = threading.Thread(target=use)
thread.start()
inside.wait()
if not os.fork():
    signal.alarm(60)
    print({short_call}, flush=True)
    del thing
    os._exit(0)
status = os.wait()[1]
forked.set()
thread.join()
sys.exit(bool(status))
"""


def test_a_generator():
    code = FORK.format(
        setup="thing = hl.random.Generator(1, device='cpu')",
        long_call="while True: thing.gamma(2.0, size=1 << 24)",
        short_call="thing.integers(7, 8)",
    )
    assert run(code) == "7"


def test_a_file_array(tmp_path):
    code = FORK.format(
        setup="np.save(sys.argv[1], [1, 2, 0]); thing = hl.fs.FileArray(sys.argv[1], device='cpu')",
        long_call="thing.walk(np.zeros(64, int), 10**12)",
        short_call="thing.take([0, 2])",
    )
    assert run(code, tmp_path / "table.npy") == "[1 0]"
