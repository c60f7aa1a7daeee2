"""See python/fast. `launch` and `fill` return a status, or None if they have declined."""

from typing import Any

from ._array import Route
from ._dlpack import Producer
from ._kernel import Kernel, Shortcut
from ._view import Shape

def launch(
    kernel: Kernel,
    shortcut: Shortcut,
    grid: Shape,
    block: Shape,
    shared_bytes: int,
    arguments: tuple[Any, ...],
    /,
) -> int | None: ...
def fill(
    route: Route,
    generator_address: int,
    distribution: int,
    parameters: dict[str, tuple[Any, Any]],
    dtype: tuple[int, int, int] | None,
    out: Any,
    /,
) -> int | None: ...
def borrow(producer: Producer | None, source: Any, /) -> tuple[bytearray, Any, bool, int] | None:
    """The bytes of a view, its capsule, whether it may be written, and the producer's stream."""
