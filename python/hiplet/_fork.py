"""A forked child has only the thread that forked, so a lock that another held would never open."""

import os
import weakref
from typing import Protocol


class HasLock(Protocol):
    def _after_fork(self) -> None: ...


_owners: weakref.WeakSet[HasLock] = weakref.WeakSet()


def reset_after_fork(owner: HasLock) -> None:
    """Has every forked child call `owner._after_fork()`, for as long as `owner` lives."""
    _owners.add(owner)


def _reset_all() -> None:
    for owner in list(_owners):
        owner._after_fork()


os.register_at_fork(after_in_child=_reset_all)
