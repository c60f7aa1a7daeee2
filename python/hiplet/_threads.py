"""Long work in other libraries, which reports progress and answers Ctrl-C as hiplet's own does."""

import threading
from collections.abc import Callable, Iterable
from typing import Any

from ._errors import CancelledError
from ._native import hiplet_py_progress

_REPORT_SECONDS = 0.05


def report_progress(fraction: float) -> None:
    if hiplet_py_progress(None, fraction):
        raise CancelledError("the progress listener stopped the call")


def in_threads(*tasks: Callable[[], Any], fraction: float = 0) -> list[Any]:
    """The results of tasks that release the GIL, and that change nothing of the caller's.

    Only the main thread sees a signal, and only between calls into a library. So it waits here,
    and if it is interrupted the tasks are left to finish unheeded.
    """
    results: list[Any] = [None] * len(tasks)

    def run(number: int) -> None:
        try:
            results[number] = tasks[number]()
        except BaseException as error:
            results[number] = error

    threads = [threading.Thread(target=run, args=[i], daemon=True) for i in range(len(tasks))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(_REPORT_SECONDS)
        while thread.is_alive():
            report_progress(fraction)
            thread.join(_REPORT_SECONDS)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return results


def pipeline(items: Iterable[tuple[Any, ...]], consume: Callable[..., None]) -> None:
    """A second thread consumes each item while this one makes the next. Errors keep their order."""
    from concurrent.futures import ThreadPoolExecutor  # it is slow to import

    with ThreadPoolExecutor(1) as worker:
        pending = worker.submit(lambda: None)
        try:
            for item in items:
                pending.result()
                pending = worker.submit(consume, *item)
        finally:
            pending.result()
