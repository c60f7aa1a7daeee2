"""Random numbers from Philox4x32-10, in bulk and inside kernels, alike on every device."""

import math
import secrets
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _fast
from ._array import Operand, Output, Route, is_on_device, operand, route_to, typed_operand
from ._convert import convert, to_numpy
from ._device import DeviceLike, choose
from ._fork import reset_after_fork
from ._kernel import Handle, Launch
from ._native import address_of, check, create, ffi, integer, lib
from ._view import Shape, ShapeLike, as_shape, c_dtype, exactly
from .cdf._keys import MOST_KEYS

__all__ = ["Generator", "LaunchHandle", "StatePool", "philox"]

Size = ShapeLike | None

_LARGEST = 2**64 - 1
_POOL_WORDS = 2**61
_REAL, _WHOLE = np.dtype(np.float64), np.dtype(np.int64)
_FIELDS = {"launch": 2**31, "seed": _LARGEST, "position": 2**61, "children": _LARGEST}


def _seed(seed: int | None) -> int:
    return secrets.randbits(64) if seed is None else integer(seed, "seed", most=_LARGEST)


def _check_state(state: Mapping[str, Any], kind: str, fields: tuple[str, ...]) -> None:
    if not isinstance(state, Mapping) or state.get("kind") != kind:
        raise ValueError(f"this is not the state of a {kind}")
    if state.get("version") != 1:
        raise ValueError(f"this state has version {state.get('version')}, and this release knows 1")
    for field in fields:
        if field not in state:
            raise ValueError(f"this state lacks {field!r}")


def _whole(value: Any, name: str) -> Any:
    """Floats that are whole, such as 1e6, count as integers, as they do in NumPy."""
    if type(value) is int or is_on_device(value):
        return value
    given = to_numpy(value, name)
    if given.dtype.kind != "f":
        return given
    if (fractions := given[~np.isfinite(given) | (given != np.floor(given))]).size:
        raise TypeError(f"{name} must be an integer, not {fractions[0]}")
    if not given.ndim:
        return int(given)
    fits = np.abs(given).max(initial=0) < 2.0**63
    return given.astype(np.int64) if fits else np.vectorize(int, [object])(given)


def _broadcast(values: Operand, shape: Shape, name: str) -> Any:
    missing = len(shape) - len(values.shape)
    if missing < 0 or any(
        n not in (1, m) for n, m in zip(values.shape, shape[missing:], strict=True)
    ):
        raise ValueError(f"{name}, of shape {values.shape}, can't be broadcast to {shape}")
    view = ffi.new("hiplet_view *", values.view[0])
    own = [stride if n > 1 else 0 for n, stride in zip(values.shape, view.strides, strict=False)]
    view.ndim, view.shape, view.strides = len(shape), shape, [0] * missing + own
    return view


class LaunchHandle(Handle):
    """The numbers of one launch. A kernel that is given it twice draws them twice."""

    _parameter_kind = lib.HIPLET_PARAMETER_GENERATOR

    def __init__(self, handle: Any) -> None:
        self._handle = handle

    def _as_argument(self, launch: Launch, element: np.dtype[Any]) -> Any:
        return self._handle


class Generator(Handle):
    """A seed and how far along it is. As a kernel's argument it is fresh at every launch.

    Methods have NumPy's names and parameters, which may be arrays. Each also takes `out` and
    `device`. A fill gives the same values in one call or in pieces.
    """

    _parameter_kind = lib.HIPLET_PARAMETER_GENERATOR

    def __init__(self, seed: int | None = None, *, device: DeviceLike = None) -> None:
        self._state = ffi.new("hiplet_generator *", lib.hiplet_generator_from_seed(_seed(seed)))
        self._address = address_of(self._state)
        self._device = device and choose(device)
        self._shortcut: tuple[DeviceLike, Route] | None = (
            None  # the last fill's `device`, and route
        )
        self._lock = threading.Lock()
        reset_after_fork(self)

    def _after_fork(self) -> None:
        self._lock = threading.Lock()

    @property
    def state(self) -> dict[str, Any]:
        """A checkpoint of plain ints, fit for JSON."""
        numbers = {field: getattr(self._state, field) for field in ("version", *_FIELDS)}
        return {"kind": "hiplet.random.Generator", **numbers}

    @classmethod
    def from_state(cls, state: Mapping[str, Any], *, device: DeviceLike = None) -> "Generator":
        _check_state(state, "hiplet.random.Generator", tuple(_FIELDS))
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
        handle = ffi.new("hiplet_generator_handle *")
        with self._lock:
            check(lib.hiplet_generator_next(self._state, handle))
        return handle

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

    def _fill(
        self,
        distribution: int,
        size: Size,
        dtype: DTypeLike | None,
        out: Any,
        device: DeviceLike,
        **parameters: tuple[Any, np.dtype[Any]],
    ) -> Any:
        device, shortcut = device or self._device, self._shortcut
        if size is None and out is not None and shortcut is not None and shortcut[0] == device:
            wanted = None if dtype is None else c_dtype(np.dtype(dtype))
            with self._lock:
                status = _fast.fill(
                    shortcut[1], self._address, distribution, parameters, wanted, out
                )
            if status is not None:
                check(status)
                return out

        target = Output(out, device)
        packed = ffi.new("hiplet_random_parameter[2]")
        arrays = {}
        for slot, (name, (value, kind)) in zip(packed, parameters.items(), strict=False):
            if type(value) is float and kind is _REAL:
                slot.real = value
            elif is_on_device(value) or (value := to_numpy(value, name)).ndim:
                arrays[name] = slot, typed_operand(value, kind, name, device)
            elif kind is _REAL:
                slot.real = float(exactly(value, kind, name))
            else:
                slot.integer = int(exactly(value, kind, name).astype(np.int64))
        inputs = [values for _, values in arrays.values()]

        if size is not None:
            shape = as_shape(size, "size")
        else:
            shape = (
                target.given.shape
                if target.given
                else np.broadcast_shapes(*(x.shape for x in inputs))
            )
        if dtype is None:
            dtype = target.given.dtype if target.given else _REAL
        dtype = np.dtype(dtype).newbyteorder("=")
        home = choose(device, target, *inputs, host_bytes=8 * math.prod(shape))
        view = target.view(shape, dtype, home, *inputs)
        views = [_broadcast(values, shape, name) for name, (_, values) in arrays.items()]
        for (slot, _), broadcast in zip(arrays.values(), views, strict=True):
            slot.array = broadcast
        with self._lock:
            check(lib.hiplet_random_fill(home._context, self._state, distribution, packed, view))
        if out is not None and (
            shortcut is None or (shortcut[0], shortcut[1].device) != (device, home)
        ):
            self._shortcut = device, route_to(home, device)
        return target.result_or_scalar() if size is None and out is None else target.result()

    def bits(self, size: Size = None, *, out: Any = None, device: DeviceLike = None) -> Any:
        """Raw uint32 words."""
        return self._fill(lib.HIPLET_BITS, size, np.uint32, out, device)

    def random(
        self,
        size: Size = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        *,
        device: DeviceLike = None,
    ) -> Any:
        """Uniform in [0, 1). `dtype` is float32 or float64: by default `out`'s, or float64."""
        return self._fill(
            lib.HIPLET_UNIFORM, size, dtype, out, device, low=(0.0, _REAL), high=(1.0, _REAL)
        )

    def uniform(
        self,
        low: Any = 0.0,
        high: Any = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        """Uniform in [low, high)."""
        return self._fill(
            lib.HIPLET_UNIFORM, size, dtype, out, device, low=(low, _REAL), high=(high, _REAL)
        )

    def normal(
        self,
        loc: Any = 0.0,
        scale: Any = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        return self._fill(
            lib.HIPLET_NORMAL, size, dtype, out, device, loc=(loc, _REAL), scale=(scale, _REAL)
        )

    def standard_normal(
        self,
        size: Size = None,
        dtype: DTypeLike | None = None,
        out: Any = None,
        *,
        device: DeviceLike = None,
    ) -> Any:
        return self.normal(0.0, 1.0, size, dtype=dtype, out=out, device=device)

    def lognormal(
        self,
        mean: Any = 0.0,
        sigma: Any = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        return self._fill(
            lib.HIPLET_LOGNORMAL, size, dtype, out, device, mean=(mean, _REAL), sigma=(sigma, _REAL)
        )

    def exponential(
        self,
        scale: Any = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        return self._fill(lib.HIPLET_EXPONENTIAL, size, dtype, out, device, scale=(scale, _REAL))

    def gamma(
        self,
        shape: Any,
        scale: Any = 1.0,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        return self._fill(
            lib.HIPLET_GAMMA, size, dtype, out, device, shape=(shape, _REAL), scale=(scale, _REAL)
        )

    def beta(
        self,
        a: Any,
        b: Any,
        size: Size = None,
        *,
        dtype: DTypeLike | None = None,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        return self._fill(lib.HIPLET_BETA, size, dtype, out, device, a=(a, _REAL), b=(b, _REAL))

    def poisson(
        self, lam: Any = 1.0, size: Size = None, *, out: Any = None, device: DeviceLike = None
    ) -> Any:
        return self._fill(lib.HIPLET_POISSON, size, _WHOLE, out, device, lam=(lam, _REAL))

    def binomial(
        self, n: Any, p: Any, size: Size = None, *, out: Any = None, device: DeviceLike = None
    ) -> Any:
        return self._fill(
            lib.HIPLET_BINOMIAL, size, _WHOLE, out, device, n=(_whole(n, "n"), _WHOLE), p=(p, _REAL)
        )

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Size = None,
        dtype: DTypeLike | None = None,
        endpoint: bool = False,
        *,
        out: Any = None,
        device: DeviceLike = None,
    ) -> Any:
        """Unbiased in [low, high), or [0, low) with no `high`; `endpoint` includes the top.

        `dtype` is by default `out`'s, or int64.
        """
        if high is None:
            low, high = 0, low
        low, high = _whole(low, "low"), _whole(high, "high")
        if dtype is None:
            given = Output(out, device or self._device).given
            dtype = given.dtype if given else _WHOLE
        kind = np.dtype(np.uint64) if np.dtype(dtype).name == "uint64" else _WHOLE
        if not endpoint and isinstance(high, int):
            high -= 1
        elif not endpoint:
            top = exactly(operand(high).numpy() if is_on_device(high) else high, kind, "high")
            if (top == np.iinfo(kind).min).any():
                raise ValueError(f"the range is empty: high is {np.iinfo(kind).min}")
            high = top - kind.type(1)
        return self._fill(
            lib.HIPLET_INTEGERS, size, dtype, out, device, low=(low, kind), high=(high, kind)
        )

    def permutation(self, x: Any, *, out: Any = None, device: DeviceLike = None) -> Any:
        """0 .. x - 1 in random order, or a NumPy array's rows."""
        if (rows := x if isinstance(x, np.ndarray) else convert(x).numpy()).ndim:
            return np.take(rows, self.permutation(len(rows), device=device), axis=0, out=out)
        count, target = integer(x, "x", most=MOST_KEYS), Output(out, device)
        home = choose(device or self._device, target, host_bytes=8 * count)
        view = target.view((count,), _WHOLE, home)
        with self._lock:
            check(lib.hiplet_random_permutation(home._context, self._state, view))
        return target.result()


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
    numbers = [integer(value, name, most=_LARGEST) for name, value in start.items()]
    check(lib.hiplet_random_philox(home._context, *numbers, target.view(shape, np.uint32, home)))
    return target.result()


class StatePool(Handle):
    """Stored streams that a kernel's threads take under a lock. They outlast a launch."""

    _parameter_kind = lib.HIPLET_PARAMETER_STATE_POOL

    def __init__(
        self, n_states: int, seed: int | None = None, *, device: DeviceLike = None
    ) -> None:
        self.n_states = integer(n_states, "n_states")
        self.seed = _seed(seed)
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
        _check_state(state, "hiplet.random.StatePool", ("seed", "drawn"))
        drawn = typed_operand(state["drawn"], np.uint64, "drawn")
        if drawn.size and (most := int(drawn.numpy().max())) >= _POOL_WORDS:
            raise ValueError(f"a pool's state gives under 2^61 words, not {most}")
        pool = cls(drawn.size, integer(state["seed"], "seed", most=_LARGEST), device=device)
        pool._open(drawn.view)
        return pool

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_state, (self.state,)

    def _as_argument(self, launch: Launch, element: np.dtype[Any]) -> Any:
        launch.require(self.device, "the StatePool")
        handle = ffi.new("hiplet_state_pool_handle *")
        check(lib.hiplet_state_pool_get_handle(self._pool, launch.block_threads, handle))
        return handle
