"""Runs a stencil's Python rules by calling them on whole NumPy arrays, one sub-step at a time."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .random import philox


class _Cells(np.ndarray[Any, Any]):
    """A number in each cell. As with a NumPy scalar, `a += b` makes a new one."""

    def __array_function__(self, *arguments: Any) -> Any:
        result = super().__array_function__(*arguments)
        return result.view(_Cells) if isinstance(result, np.ndarray) else result


for _name in "add sub mul truediv floordiv mod pow lshift rshift and xor or".split():  # noqa: SIM905
    setattr(_Cells, f"__i{_name}__", lambda a, b, name=_name: getattr(a, f"__{name}__")(b))


def _image(at: int, length: int, mode: str) -> tuple[int, bool]:
    """The cell that stands for one past a face, and whether it is negated."""
    if mode == "wrap":
        return at % length, False
    if mode == "mirror" and length > 1:
        at %= 2 * length - 2
        return min(at, 2 * length - 2 - at), False
    if mode in ("reflect", "odd"):
        at %= 2 * length
        return min(at, 2 * length - 1 - at), mode == "odd" and at >= length
    if mode not in ("constant", "nearest", "mirror"):
        raise ValueError(f"unknown boundary {mode!r}")
    return min(max(at, 0), length - 1), False


def _by_face(given: Any, name: str, default: Any, ndim: int) -> list[Any]:
    given = given.get(name, default) if isinstance(given, Mapping) else given
    axes = given if isinstance(given, list | tuple) else [given] * ndim
    return [one if isinstance(one, list | tuple) else (one, one) for one in axes]


class _Field:
    """`u[-1, 0]` is every cell's neighbour. A vector's components are the first axis."""

    def __init__(self, cells: NDArray[Any], modes: list[Any], halo_values: list[Any]) -> None:
        self._cells, self._modes, self._halo_values = cells, modes, halo_values
        self.dtype = cells.dtype

    def __getitem__(self, index: Any) -> NDArray[Any]:
        offsets = index if isinstance(index, tuple) else (index,)
        if len(offsets) != len(self._modes):
            raise ValueError(f"{len(offsets)} offsets, for a grid of {len(self._modes)} axes")
        cells, negated = self._cells, np.zeros(self._cells.shape, bool)
        for axis, offset in enumerate(offsets):
            place = axis - len(offsets)
            length, before, cells = cells.shape[place], cells, np.roll(cells, -offset, place)
            for i in range(length):
                if 0 <= i + offset < length:
                    continue
                side = int(offset > 0)
                plane: Any = (..., i, *[slice(None)] * (-1 - place))
                image, is_odd = _image(i + offset, length, mode := self._modes[axis][side])
                is_constant = mode == "constant"
                cells[plane] = (
                    self._halo_values[axis][side] if is_constant else before.take(image, place)
                )
                negated[plane] ^= is_odd
        return (np.where(negated, -cells, cells) if negated.any() else cells).view(_Cells)


class _Random:
    """Each cell's stream in one sub-step, for the draws that take a fixed number of words."""

    def __init__(self, shape: tuple[int, ...], seed: int, step: int, sub_step: int) -> None:
        self._shape, self._seed = shape, seed
        self._offset = 4 * ((10 << 57) + (step << 20) + (sub_step << 16))

    def bits(self) -> Any:
        cells = range(int(np.prod(self._shape)))
        words = np.array([philox(self._seed, 1, cell, self._offset) for cell in cells])
        self._offset += 1
        return words.reshape(self._shape).view(_Cells)

    def random(self, *, dtype: DTypeLike = np.float64) -> Any:
        if np.dtype(dtype) == np.float32:
            return (self.bits() >> 8).astype(np.float32) * 2.0**-24
        low, high = self.bits().astype(np.uint64), self.bits().astype(np.uint64)
        return ((low | high << 32) >> 11) * 2.0**-53

    def uniform(self, low: Any = 0.0, high: Any = 1.0) -> Any:
        return low + (high - low) * self.random()

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the reference's rng has bits, random and uniform, but no {name}")


class Stencil:
    """The twin of `hiplet.stencil.Stencil`, for rules in Python. Its types need NumPy 2."""

    def __init__(
        self,
        rule: Any,
        fields: Mapping[str, DTypeLike],
        params: Mapping[str, DTypeLike] | None = None,
        *,
        read_only: str | Iterable[str] = (),
        scratch: str | Iterable[str] = (),
    ) -> None:
        self._rules = list(rule) if isinstance(rule, list | tuple) else [rule]
        self._fields = {name: np.dtype(dtype) for name, dtype in fields.items()}
        self._params = {name: np.dtype(dtype) for name, dtype in (params or {}).items()}
        self._read_only = [read_only] if isinstance(read_only, str) else list(read_only)
        self._scratch = [scratch] if isinstance(scratch, str) else list(scratch)

    def run(
        self,
        cells: Any,
        steps: int = 1,
        params: Mapping[str, Any] | None = None,
        boundary: Any = "constant",
        halo_value: Any = 0,
        *,
        first_step: int = 0,
        seed: int = 0,
    ) -> Any:
        """One grid after `steps` steps. A field that was broadcast comes back expanded."""
        passed = [name for name in self._fields if name not in self._scratch]
        given = cells if isinstance(cells, Mapping) else {passed[0]: cells}
        shape = np.broadcast_shapes(*(given[n].shape[self._fields[n].ndim :] for n in passed))
        state = {name: self._expanded(name, given[name], shape) for name in passed}
        faces = {
            n: (
                _by_face(boundary, n, "constant", len(shape)),
                _by_face(halo_value, n, 0, len(shape)),
            )
            for n in self._fields
        }
        names: dict[str, Any] = {
            "pos": tuple(np.indices(shape, np.int64).view(_Cells)),
            "shape": tuple(map(np.int64, shape)),
        }
        for step in range(first_step, first_step + steps):
            state |= {name: self._stacked(name, 0, shape) for name in self._scratch}
            names["step"], unassigned = np.int64(step), set(self._scratch)
            for name, dtype in self._params.items():
                value = np.asarray((params or {})[name], dtype.base)
                if value.ndim > dtype.ndim:
                    value = value[step - first_step if len(value) == steps else step]
                names[name] = value.view(_Cells) if dtype.shape else value[()]
            for number, rule in enumerate(self._rules):
                names |= {name: _Field(state[name], *faces[name]) for name in self._fields}
                names |= {
                    n: _Field(state[n], faces[n][0], [(0, 0)] * len(shape)) for n in unassigned
                }
                names["rng"] = _Random(shape, seed, step, number)
                inside = np.full(shape, not hasattr(rule, "boxes"))
                for box in getattr(rule, "boxes", ()):
                    inside[tuple(slice(*bounds) for bounds in box)] = True
                for name, value in self._call(getattr(rule, "rule", rule), names).items():
                    state[name] = np.where(inside, self._stacked(name, value, shape), state[name])
                    unassigned.discard(name)
        results = {name: np.array(state[name]) for name in passed}
        return results if isinstance(cells, Mapping) else results[passed[0]]

    def _expanded(self, name: str, cells: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
        return self._stacked(name, list(cells) if self._fields[name].shape else cells, shape)

    def _stacked(self, name: str, value: Any, shape: tuple[int, ...]) -> NDArray[Any]:
        """A field's whole array, from a value or from one for each component."""
        dtype = self._fields[name]
        if dtype.shape and (isinstance(value, list | tuple) or np.shape(value) == dtype.shape):
            return np.stack([np.broadcast_to(one, shape).astype(dtype.base) for one in value])
        return np.broadcast_to(value, dtype.shape + shape).astype(dtype.base)

    def _call(self, rule: Callable[..., Any], names: dict[str, Any]) -> Mapping[str, Any]:
        wanted = inspect.signature(rule).parameters
        takes_all = any(one.kind is one.VAR_KEYWORD for one in wanted.values())
        with np.errstate(all="ignore"):  # np.where computes the branch that it throws away
            result = rule(**{n: one for n, one in names.items() if takes_all or n in wanted})
        if isinstance(result, Mapping):
            return result
        (name,) = (one for one in self._fields if one not in self._read_only + self._scratch)
        return {name: result}
