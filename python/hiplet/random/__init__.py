"""Random numbers from Philox4x32-10, in bulk and inside kernels, alike on every device."""

from typing import TYPE_CHECKING, Any

from ._generator import Generator, LaunchHandle, default_rng, philox
from ._pool import StatePool
from ._weights import Weights

if TYPE_CHECKING:
    from ._bit_generator import BitGenerator

__all__ = [
    "BitGenerator",
    "Generator",
    "LaunchHandle",
    "StatePool",
    "Weights",
    "default_rng",
    "philox",
]


def __getattr__(name: str) -> Any:
    """`BitGenerator` needs `numpy.random`, which NumPy itself loads only when asked."""
    if name != "BitGenerator":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._bit_generator import BitGenerator

    return BitGenerator
