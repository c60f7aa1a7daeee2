"""hiplet's words for NumPy's own `Generator`, and so for whatever takes one."""

import ctypes
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._native import address_of, ffi, lib
from ._generator import Generator
from ._state import Seed, widened

_open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

# After the state, NumPy's `bitgen_t` has next_uint64, next_uint32, next_double and next_raw.
_READERS = ("hiplet_read_uint64", "hiplet_read_uint32", "hiplet_read_double", "hiplet_read_uint64")


class BitGenerator(np.random.BitGenerator):
    """The words of `Generator(seed).bits()`, drawn on the host.

    Given a `Generator`, it shares that one's state. `generator` is the one that it advances.
    """

    def __init__(self, seed: "Seed | Generator" = None) -> None:
        self.generator = seed if isinstance(seed, Generator) else Generator(widened(seed))
        is_sequence = isinstance(seed, np.random.SeedSequence)
        super().__init__(seed if is_sequence else self.generator.state["seed"])  # type: ignore[arg-type]
        with self.generator._lock:
            self.generator._lock = self.lock
        self._reader = ffi.new("hiplet_word_reader *", [self.generator._state])
        fields = ffi.cast("uintptr_t *", _open_capsule(self.capsule, b"BitGenerator"))
        fields[0:5] = [
            address_of(self._reader),
            *(address_of(ffi.addressof(lib, name)) for name in _READERS),
        ]

    @property
    def state(self) -> dict[str, Any]:
        """The generator's state, and the name that NumPy looks for."""
        return {"bit_generator": type(self).__name__, **self.generator.state}

    @state.setter
    def state(self, state: Mapping[str, Any]) -> None:
        checked = Generator.from_state(state)
        with self.lock:
            self.generator._state[0] = checked._state[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.seed_seq,), self.state

    def spawn(self, n_children: int) -> list[Any]:
        """Independent bit generators, new at each call, as `Generator.spawn` gives."""
        return [type(self)(child) for child in self.generator.spawn(n_children)]
