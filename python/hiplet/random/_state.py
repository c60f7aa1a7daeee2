"""Seeds, and the checks of stored states."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._native import integer

LARGEST = 2**64 - 1

Seed: TypeAlias = "int | Sequence[int] | np.random.SeedSequence | None"


def as_seed(seed: Seed) -> int:
    """An integer is Philox's key itself. A sequence of them goes through a `SeedSequence`."""
    if seed is None:
        return secrets.randbits(64)
    if isinstance(seed, list | tuple | range) or (isinstance(seed, np.ndarray) and seed.ndim):
        seed = np.random.SeedSequence(seed)
    if hasattr(seed, "generate_state"):
        return int(seed.generate_state(1, np.uint64)[0])
    return integer(seed, "seed", most=LARGEST)


def widened(seed: Any) -> Any:
    """NumPy's own entry points take an integer of any size."""
    return [seed] if isinstance(seed, int) and seed > LARGEST else seed


def check_state(state: Mapping[str, Any], kind: str, fields: tuple[str, ...]) -> None:
    if not isinstance(state, Mapping) or state.get("kind") != kind:
        raise ValueError(f"this is not the state of a {kind}")
    if state.get("version") != 1:
        raise ValueError(f"this state has version {state.get('version')}, and this release knows 1")
    for field in fields:
        if field not in state:
            raise ValueError(f"this state lacks {field!r}")
