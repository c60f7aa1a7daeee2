"""The generator: its checkpoints, its children, and its handles for kernels."""

import contextlib
import functools
import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .._array import Output
from .._device import DeviceLike, choose
from .._kernel import Handle, Launch
from .._native import check, ffi, integer, lib
from .._view import ShapeLike, as_shape
from ._basic import BasicDistributions
from ._derived import DerivedDistributions
from ._sampling import Sampling
from ._state import LARGEST, check_state, widened
from ._vectors import VectorDistributions

if TYPE_CHECKING:
    from ._bit_generator import BitGenerator

_FIELDS = {"launch": 2**31, "seed": LARGEST, "position": 2**61, "children": LARGEST}


class LaunchHandle(Handle):
    """The numbers of one launch. A kernel that is given it twice draws them twice."""

    _parameter_kind = lib.HIPLET_PARAMETER_GENERATOR

    def __init__(self, handle: Any) -> None:
        self._handle = handle

    def _as_argument(self, launch: Launch, element: np.dtype[Any]) -> Any:
        return self._handle


class Generator(Sampling, BasicDistributions, DerivedDistributions, VectorDistributions, Handle):
    """A seed and how far along it is. As a kernel's argument it is fresh at every launch.

    Methods have NumPy's names and parameters, which may be arrays. Each also takes `out` and
    `device`. A fill gives the same values in one call or in pieces.
    """

    _parameter_kind = lib.HIPLET_PARAMETER_GENERATOR

    @functools.cached_property
    def bit_generator(self) -> "BitGenerator":
        """This generator's words for `numpy.random.Generator`. The two share one state."""
        from ._bit_generator import BitGenerator

        return BitGenerator(self)

    @property
    def state(self) -> dict[str, Any]:
        """A checkpoint of plain ints, fit for JSON."""
        numbers = {field: getattr(self._state, field) for field in ("version", *_FIELDS)}
        return {"kind": "hiplet.random.Generator", **numbers}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], *, device: DeviceLike = None) -> "Generator":
        """A generator that carries on from a `state`, on any device."""
        check_state(state, "hiplet.random.Generator", tuple(_FIELDS))
        generator = cls(0, device=device)
        for field, most in _FIELDS.items():
            setattr(generator._state, field, integer(state[field], field, most=most))
        return generator

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_state, (self.state,)

    def at(self, launch: int) -> LaunchHandle:
        """The kernel argument for launch number `launch`. The generator does not advance."""
        handle = ffi.new("hiplet_generator_handle *")
        check(lib.hiplet_generator_at(self._state, integer(launch, "launch"), handle))
        return LaunchHandle(handle)

    def _as_argument(self, launch: Launch, element: np.dtype[Any]) -> Any:
        with self._next_launch() as handle:
            return handle

    @contextlib.contextmanager
    def _next_launch(self) -> Iterator[Any]:
        """Gives the next handle, and advances if the block succeeds."""
        with self._lock:
            state = ffi.new("hiplet_generator *", self._state[0])
            handle = ffi.new("hiplet_generator_handle *")
            check(lib.hiplet_generator_next(state, handle))
            yield handle
            self._state.launch = state.launch

    def skip(self, values: int) -> "Generator":
        """Moves past `values` bulk values, of any distribution, and returns itself."""
        with self._lock:
            check(lib.hiplet_generator_skip(self._state, integer(values, "values")))
        return self

    def spawn(self, n_children: int) -> list["Generator"]:
        """Independent generators: new ones at each call."""
        children = [
            Generator(0, device=self._device) for _ in range(integer(n_children, "n_children"))
        ]
        with self._lock:
            for child in children:
                check(lib.hiplet_generator_spawn(self._state, child._state))
        return children


def default_rng(seed: Any = None, *, device: DeviceLike = None) -> Generator:
    """A generator from whatever NumPy's function takes.

    One of hiplet's, or what wraps one, gives that generator itself. Any other of NumPy's generators
    gives the seed of a new one.
    """
    if isinstance(seed, Generator):
        return seed
    source = getattr(seed, "bit_generator", seed)
    if isinstance(wrapped := getattr(source, "generator", None), Generator):
        return wrapped
    if hasattr(source, "random_raw"):
        seed = source.random_raw(4)
    return Generator(widened(seed), device=device)


def philox(
    seed: int,
    size: ShapeLike,
    *,
    subsequence: int = 0,
    offset: int = 0,
    out: Any = None,
    device: DeviceLike = None,
) -> Any:
    """The uint32 words that rocRAND's and cuRAND's Philox gives from this start."""
    shape, target = as_shape(size, "size"), Output(out, device)
    home = choose(device, target, host_bytes=4 * math.prod(shape))
    start = {"seed": seed, "subsequence": subsequence, "offset": offset}
    numbers = [integer(value, name, most=LARGEST) for name, value in start.items()]
    check(lib.hiplet_random_philox(home._context, *numbers, target.view(shape, np.uint32, home)))
    return target.result()
