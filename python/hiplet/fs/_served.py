"""What file systems and file arrays have in common."""

import os
import threading
from types import TracebackType
from typing import Any, NamedTuple

from .._device import Device, DeviceLike, choose
from .._fork import reset_after_fork
from .._kernel import Handle, Launch
from .._native import check, ffi, lib


class Stats(NamedTuple):
    """The requests and bytes that the host has served, and how the device's cache has fared."""

    requests: int
    bytes: int
    hits: int
    misses: int

    @property
    def hit_rate(self) -> float:
        return self.hits / max(self.hits + self.misses, 1)


def absolute(path: str | os.PathLike[str]) -> str:
    if "\0" in os.fspath(path):
        raise ValueError("the path contains a null character")
    return os.path.join(os.getcwd(), path)


class Served(Handle):
    """An object that host threads serve during a launch. It opens on each device it is used on."""

    _kind: str

    def __init__(self, device: DeviceLike) -> None:
        self._named = device and choose(device)
        self._opened: dict[Device, Any] = {}
        self._lock = threading.RLock()
        reset_after_fork(self)

    def _after_fork(self) -> None:
        if self._lock.acquire(blocking=False):
            self._lock.release()
            return
        # Another thread was in a call. Its server threads are gone, so closing what it had open
        # would wait for ever: abandon that, and open again when next used.
        for opened in self._opened.values():
            ffi.gc(opened, None)
        self._opened, self._lock = {}, threading.RLock()

    @property
    def device(self) -> Device | None:
        """The device that was named, if any."""
        return self._named or None

    def _open(self, device: Device) -> Any:
        raise NotImplementedError

    def _on(self, device: Device) -> Any:
        if device not in self._opened:
            self._opened[device] = self._open(device)
        return self._opened[device]

    def _function(self, name: str) -> Any:
        return getattr(lib, f"hiplet_{self._kind}_{name}")

    @property
    def stats(self) -> Stats:
        totals, one = [0] * len(Stats._fields), ffi.new("hiplet_fs_stats *")
        for opened in self._opened.values():
            check(self._function("stats")(opened, one, ffi.sizeof(one[0])))
            totals = [
                total + getattr(one, field)
                for total, field in zip(totals, Stats._fields, strict=True)
            ]
        return Stats(*totals)

    def _check_served(self, status: int) -> None:
        check(status)

    def _serve(self, launch: Launch) -> Any:
        if self in launch.handles:
            return launch.handles[self]
        launch.enter_context(self._lock)
        opened, handle = self._on(launch.device), ffi.new(f"hiplet_{self._kind}_handle *")
        check(
            self._function("begin")(
                opened, min(launch.blocks * launch.block_threads, 2**31), handle
            )
        )

        def end(
            _kind: type | None, error: BaseException | None, _trace: TracebackType | None
        ) -> None:
            status = self._function("end")(opened)
            if error is None:
                self._check_served(status)

        launch.push(end)
        launch.handles[self] = handle
        return handle
