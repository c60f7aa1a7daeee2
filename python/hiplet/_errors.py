"""The exceptions that have no built-in counterpart."""

from typing import Any


class Error(Exception):
    """The base of hiplet's own exceptions."""


class UnavailableError(Error):
    """A device, runtime or compiler is not on this machine."""


class CompileError(Error):
    """A kernel or a stencil rule did not compile. The message is the compiler's."""


class DeviceError(Error):
    """The GPU runtime failed, or a kernel faulted."""


class CancelledError(Error):
    """A progress callback asked for the call to stop."""


class StalledError(Error):
    """The host did not answer a kernel's request in time."""


class ConvergenceError(Error):
    """An iteration ran out of steps. `result` holds what it had reached."""

    result: Any = None
    """The partial result, if the call has one: for `pagerank`, a `PageRank` with its bound."""
