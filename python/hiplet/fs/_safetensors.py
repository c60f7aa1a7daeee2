"""The header of a safetensors file: its length in 8 bytes, then JSON that places each tensor."""

import json
import math
import os
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from .._view import Shape

_MOST_HEADER_BYTES = 100_000_000  # the format's own limit
_MOST_VALUES = 2_000_000  # enough for 200,000 tensors; many more would take gigabytes to parse
_MOST_DIMENSIONS = 64
_NAMES_SHOWN = 8
_IN_NUMPY = {"BOOL": "?", "C64": "<c8"} | {
    f"{kind}{8 * size}": f"<{kind.lower()}{size}"
    for kind, sizes in (("I", (1, 2, 4, 8)), ("U", (1, 2, 4, 8)), ("F", (2, 4, 8)))
    for size in sizes
}
_IN_ML_DTYPES = {"BF16": "bfloat16", "F8_E4M3": "float8_e4m3fn", "F8_E5M2": "float8_e5m2"}


class _Tensor(NamedTuple):
    begin: int
    end: int
    dtype: str
    shape: Shape


def _shown(name: str) -> str:
    return repr(name if len(name) <= 100 else f"{name[:100]}...")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(named := dict(pairs)) < len(pairs):
        raise ValueError("its header has one name twice")
    return named


def _are_counts(values: Any, most: int) -> bool:
    return (
        isinstance(values, list)
        and len(values) <= most
        and all(type(one) is int and 0 <= one < 2**63 for one in values)
    )


def _tensor(name: str, entry: Any) -> _Tensor:
    match entry:
        case {"dtype": str(dtype), "shape": shape, "data_offsets": [begin, end]} if (
            _are_counts(shape, _MOST_DIMENSIONS) and _are_counts([begin, end], 2) and begin <= end
        ):
            return _Tensor(begin, end, dtype, tuple(shape))
    raise ValueError(f"{_shown(name)} lacks a valid dtype, shape or data_offsets")


def _tensors(file: BinaryIO) -> tuple[dict[str, _Tensor], int]:
    """By name, and the offset that theirs count from."""
    size, length = os.fstat(file.fileno()).st_size, int.from_bytes(file.read(8), "little")
    if length > min(size - 8, _MOST_HEADER_BYTES):
        raise ValueError(f"it has {size} bytes, and claims a header of {length}")
    if file.read(1) != b"{":
        raise ValueError("its header is not a JSON object")
    rest = file.read(max(length - 1, 0))
    if sum(map(rest.count, b",[{")) > _MOST_VALUES:
        raise ValueError(f"its header has more than {_MOST_VALUES:,} values")
    try:
        header = json.loads("{" + rest.decode(), object_pairs_hook=_without_repeats)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ValueError(f"its header is not valid JSON ({error})") from None
    tensors = {name: _tensor(name, one) for name, one in header.items() if name != "__metadata__"}
    reached = 0
    for name in sorted(tensors, key=tensors.__getitem__):
        if tensors[name].begin != reached:
            raise ValueError(f"{_shown(name)} overlaps another tensor, or follows a gap")
        reached = tensors[name].end
    if 8 + length + reached != size:
        raise ValueError(f"it has {size} bytes, but its tensors end at byte {8 + length + reached}")
    return tensors, 8 + length


def _numpy_dtype(name: str) -> np.dtype[Any] | None:
    if name in _IN_ML_DTYPES:
        import ml_dtypes

        scalar: type[np.generic] = getattr(ml_dtypes, _IN_ML_DTYPES[name])
        return np.dtype(scalar)
    return np.dtype(_IN_NUMPY[name]) if name in _IN_NUMPY else None


def tensor_layout(path: str, file: BinaryIO, key: str | None) -> tuple[np.dtype[Any], Shape, int]:
    """The dtype, shape and offset of the tensor named `key`. With none, the error lists them."""
    try:
        tensors, start = _tensors(file)
    except ValueError as error:
        raise ValueError(f"{path} is not a whole safetensors file: {error}") from None
    if key not in tensors:
        names = ", ".join(map(_shown, list(tensors)[:_NAMES_SHOWN])) or "none"
        more = f" and {len(tensors) - _NAMES_SHOWN} more" if len(tensors) > _NAMES_SHOWN else ""
        problem = (
            "is in the safetensors format, whose header is no row: name a tensor with key="
            if key is None
            else f"has no tensor {key!r}"
        )
        raise ValueError(f"{path} {problem}; it has {names}{more}")
    tensor = tensors[key]
    if (dtype := _numpy_dtype(tensor.dtype)) is None:
        raise ValueError(f"{key!r} in {path} has the unsupported dtype {_shown(tensor.dtype)}")
    if math.prod(tensor.shape) * dtype.itemsize != tensor.end - tensor.begin:
        raise ValueError(
            f"{path} is not a whole safetensors file: {key!r} has {tensor.end - tensor.begin} "
            f"bytes, which is not {tensor.dtype} of shape {tensor.shape}"
        )
    return dtype, tensor.shape, start + tensor.begin
