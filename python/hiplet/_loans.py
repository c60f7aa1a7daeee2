"""Other libraries' arrays that queued calls are still using.

A library reuses a dropped array's memory in the order of its own stream, which says nothing of
work on another. So such an array is held until the context has finished the call.
"""

import os
import threading
from collections import deque
from typing import Any

from ._native import ffi, lib

# By context: how many calls it must have finished, and the capsule to hold until then.
_held: dict[Any, deque[tuple[int, Any]]] = {}
# Contexts and capsules whose calls have been made, but not yet counted.
_ended: deque[tuple[Any, Any]] = deque()
_lock = threading.Lock()


class Loan:
    """Holds a capsule for the calls that are made while this lives."""

    __slots__ = ("_capsule", "_context")

    def __init__(self, context: Any, capsule: Any) -> None:
        self._context, self._capsule = context, capsule
        release()

    def __del__(self, ended: deque[tuple[Any, Any]] = _ended) -> None:
        ended.append((self._context, self._capsule))  # no C here, as it may run inside a callback


def hold(context: Any, capsule: Any) -> None:
    """Holds a capsule for the calls that have been made."""
    _ended.append((context, capsule))
    release()


def release() -> None:
    """Lets go of whatever is known to be finished with. It doesn't wait for the device."""
    if not (_ended or _held) or not _lock.acquire(blocking=False):
        return
    try:
        uncounted: dict[Any, list[Any]] = {context: [] for context in _held}
        while _ended:
            context, capsule = _ended.popleft()
            uncounted.setdefault(context, []).append(capsule)
        for context, capsules in uncounted.items():
            _release_on(context, capsules)
    finally:
        _lock.release()


def _release_on(context: Any, uncounted: list[Any]) -> None:
    counts = ffi.new("int64_t[2]")
    if lib.hiplet_context_poll(context, counts, counts + 1):  # the next wait reports it
        _ended.extend((context, capsule) for capsule in uncounted)
        return
    queued, finished = counts
    held = _held.setdefault(context, deque())
    held.extend((queued, capsule) for capsule in uncounted)
    while held and held[0][0] <= finished:
        held.popleft()
    if not held:
        del _held[context]


def _after_fork() -> None:
    global _lock
    _lock = threading.Lock()


os.register_at_fork(after_in_child=_after_fork)
