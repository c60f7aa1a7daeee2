"""Stored streams that any number of threads share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._array import operand, typed_operand
from .._device import DeviceLike, choose
from .._kernel import Handle, Launch
from .._native import check, create, ffi, integer, lib
from ._state import LARGEST, Seed, as_seed, check_state

_POOL_WORDS = 2**61


class StatePool(Handle):
    """Stored streams that a kernel's threads take under a lock. They outlast a launch."""

    _parameter_kind = lib.HIPLET_PARAMETER_STATE_POOL

    def __init__(self, n_states: int, seed: Seed = None, *, device: DeviceLike = None) -> None:
        self.n_states = integer(n_states, "n_states")
        self.seed = as_seed(seed)
        self.device = choose(device)
        self._open(ffi.NULL)

    def _open(self, drawn: Any) -> None:
        arguments = self.device._context, self.n_states, self.seed, drawn
        self._pool = create("state_pool", lib.hiplet_state_pool_create, *arguments)

    @property
    def state(self) -> dict[str, Any]:
        """A checkpoint. `drawn` counts the words that each state has given."""
        drawn = operand(np.empty(self.n_states, np.uint64))
        check(lib.hiplet_state_pool_save(self._pool, drawn.view))
        return {
            "kind": "hiplet.random.StatePool",
            "version": 1,
            "seed": self.seed,
            "drawn": drawn.numpy(),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any], *, device: DeviceLike = None) -> "StatePool":
        """A pool that carries on from a `state`, on any device."""
        check_state(state, "hiplet.random.StatePool", ("seed", "drawn"))
        drawn = typed_operand(state["drawn"], np.uint64, "drawn")
        if drawn.size and (most := int(drawn.numpy().max())) >= _POOL_WORDS:
            raise ValueError(f"a pool's state gives under 2^61 words, not {most}")
        pool = cls(drawn.size, integer(state["seed"], "seed", most=LARGEST), device=device)
        pool._open(drawn.view)
        return pool

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_state, (self.state,)

    def _as_argument(self, launch: Launch, element: np.dtype[Any]) -> Any:
        launch.require(self.device, "the StatePool")
        handle = ffi.new("hiplet_state_pool_handle *")
        check(lib.hiplet_state_pool_get_handle(self._pool, launch.block_threads, handle))
        return handle
