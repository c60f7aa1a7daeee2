"""A piecewise-linear CDF."""

import os
import zipfile
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._array import Operand, Output, operand, typed_operand
from .._device import Device, DeviceLike, choose
from .._files.output import created
from .._kernel import Handle, Launch
from .._native import check, create, ffi, integer, lib
from .._view import numpy_dtype
from ._keys import as_keys, as_numbers

_FORMAT = "hiplet_model_version"

# What reading a damaged archive can raise. A wrong offset in it makes a seek fail.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)


class Occupancy(NamedTuple):
    """What `Model.occupancy` returns."""

    taken: Any
    """For each slot, whether a key maps to it."""
    collisions: int
    """The keys whose slot another key had taken."""


def _numbers(values: Any, device: DeviceLike) -> Operand:
    keys = as_keys(values, device)
    if keys.dtype.kind in "mM":
        raise TypeError(f"a model takes numbers: view {keys.dtype} as int64")
    return as_numbers(keys)


class Model(Handle):
    """A monotone CDF that is straight between knots: 0 at the least and 1 at the greatest.

    `Model(knots, probabilities)` takes them as given, evenly spaced by default; `Model.fit`
    learns them. Integer keys are exact at all 64 bits. A kernel takes it as a `hiplet::Model`.
    """

    _parameter_kind = lib.HIPLET_PARAMETER_MODEL

    def __init__(self, knots: Any, probabilities: Any = None, *, device: DeviceLike = None) -> None:
        given = _numbers(knots, device)
        keys = operand(given.numpy().astype(f"{given.dtype.kind}8"))
        levels = (
            None if probabilities is None else typed_operand(probabilities, float, "probabilities")
        )
        home = choose(device, given)
        self._open(home, lib.hiplet_model_create, keys.view, levels.view if levels else ffi.NULL)

    @classmethod
    def fit(
        cls, keys: Any, knots: int = 1024, *, tails: bool = False, device: DeviceLike = None
    ) -> "Model":
        """Learns the keys' CDF from a sample and their true extremes, alike on every device.

        With `tails` it sorts them all, and follows both tails out to the last key.
        """
        source, model = _numbers(keys, device), cls.__new__(cls)
        method = lib.hiplet_model_fit_tails if tails else lib.hiplet_model_fit
        model._open(choose(device, source), method, source.view, integer(knots, "knots"))
        return model

    def _open(self, device: Device, constructor: Any, *arguments: Any) -> None:
        self.device = device
        self._model = create("model", constructor, device._context, *arguments)
        count, dtype = ffi.new("int64_t *"), ffi.new("hiplet_dtype *")
        check(lib.hiplet_model_describe(self._model, count, dtype))
        self.dtype = numpy_dtype(dtype)
        self.knots: NDArray[Any] = np.empty(count[0], self.dtype)
        self.probabilities: NDArray[np.float64] = np.empty(count[0])
        check(
            lib.hiplet_model_knots(
                self._model, operand(self.knots).view, operand(self.probabilities).view
            )
        )
        self.knots.flags.writeable = self.probabilities.flags.writeable = False
        self._elsewhere = {device.name: self._model}

    def _on(self, device: Device) -> Any:
        """A model is small, so it goes to wherever the data is."""
        if device.name not in self._elsewhere:
            self._elsewhere[device.name] = Model(
                self.knots, self.probabilities, device=device
            )._model
        return self._elsewhere[device.name]

    def _apply(
        self, function: Any, x: Operand, dtype: Any, out: Any, device: DeviceLike, *more: int
    ) -> Any:
        target = Output(out, device or self.device)
        home = choose(device, x, target) if device or x.device or target.device else self.device
        check(function(self._on(home), x.view, *more, target.view(x.shape, dtype, home, x)))
        return target.result_or_scalar()

    def cdf(self, x: Any, *, out: Any = None, device: DeviceLike = None) -> Any:
        """The share of keys up to each `x`, as float64."""
        return self._apply(
            lib.hiplet_model_cdf, _numbers(x, device or self.device), np.float64, out, device
        )

    def quantile(self, p: Any, *, out: Any = None, device: DeviceLike = None) -> Any:
        """The key at each share `p`, in the model's `dtype`. In a heavy tail it can be far off."""
        shares = typed_operand(p, np.float64, "p", device or self.device)
        return self._apply(lib.hiplet_model_quantile, shares, self.dtype, out, device)

    def slots(self, x: Any, n_slots: int, *, out: Any = None, device: DeviceLike = None) -> Any:
        """Each key's slot, from 0 to `n_slots - 1`, in the keys' order."""
        keys = _numbers(x, device or self.device)
        return self._apply(
            lib.hiplet_model_slots, keys, np.int64, out, device, integer(n_slots, "n_slots")
        )

    def occupancy(self, x: Any, n_slots: int, *, device: DeviceLike = None) -> Occupancy:
        """Which slots the keys take, and how many keys collide."""
        keys, taken, collisions = (
            _numbers(x, device or self.device),
            Output(None),
            ffi.new("int64_t *"),
        )
        home = choose(device, keys) if device or keys.device else self.device
        view = taken.view((integer(n_slots, "n_slots"),), np.bool_, home, keys)
        check(lib.hiplet_model_occupancy(self._on(home), keys.view, view, collisions))
        return Occupancy(taken.result(), collisions[0])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an `.npz` archive, under exactly this name, that every later release opens."""
        with created(path) as file:
            np.savez(
                file, knots=self.knots, probabilities=self.probabilities, hiplet_model_version=1
            )

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, device: DeviceLike = None) -> "Model":
        """The model that `save` wrote. A damaged file, or a later format, raises `ValueError`."""
        with open(path, "rb") as file:
            try:
                with np.lib.npyio.NpzFile(file) as archive:
                    version = archive[_FORMAT]
                    if version != 1:
                        raise ValueError(f"it has version {version}, and this release knows 1")
                    knots, probabilities = archive["knots"], archive["probabilities"]
            except _DAMAGE as error:
                raise ValueError(f"{path} is not a hiplet model: {error}") from None
        return cls(knots, probabilities, device=device)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.knots, self.probabilities)

    def _as_argument(self, launch: Launch, element: np.dtype[Any]) -> Any:
        handle = ffi.new("hiplet_model_handle *")
        check(lib.hiplet_model_get_handle(self._on(launch.device), handle))
        return handle
