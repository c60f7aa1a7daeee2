"""From labels to vertices. Arrow numbers text, in memory that is in proportion to its length."""

import functools
import itertools
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from .._array import is_on_device, operand
from .._convert import is_column, refuse_nulls, to_arrow, to_numpy
from .._threads import in_threads


def as_text(labels: Any, name: str) -> Any:
    """A chunked array of text, perhaps as a dictionary; or None if the labels are not text."""
    if is_on_device(labels):
        return None
    if is_column(labels):
        column = to_arrow(labels)
        return None if column is None else _from_column(column, name)
    if not isinstance(labels, list | tuple):
        if getattr(getattr(labels, "dtype", None), "kind", None) not in tuple("OSTU"):
            return None
        if np.ma.is_masked(labels):
            refuse_nulls(labels.mask, name)
        labels = np.asarray(labels).tolist()
    kinds = set(map(type, labels))
    kind = next(
        (text for text in (str, bytes) if any(issubclass(one, text) for one in kinds)), None
    )
    if kind is None:
        return None
    if not all(issubclass(one, kind) for one in kinds):
        at, label = next(pair for pair in enumerate(labels) if not isinstance(pair[1], kind))
        raise TypeError(
            f"the labels must all be integers or all text, but one is {label}, "
            f"at index {at} of {name}"
        )
    import pyarrow as pa

    return pa.chunked_array([labels], pa.large_string() if kind is str else pa.large_binary())


def _from_column(column: Any, name: str) -> Any:
    import pyarrow as pa

    is_encoded = pa.types.is_dictionary(column.type)
    kind = column.type.value_type if is_encoded else column.type
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        kind = pa.large_string()
    elif kind in (pa.binary(), pa.large_binary(), pa.binary_view()):
        kind = pa.large_binary()
    else:
        return None
    column = column.cast(pa.dictionary(pa.int32(), kind) if is_encoded else kind)
    if is_encoded and any(chunk.dictionary.null_count for chunk in column.chunks):
        column = column.cast(kind)
    if column.null_count:
        refuse_nulls(column.is_null().to_numpy(), name)
    return column


def _encode(column: Any) -> tuple[Any, NDArray[Any]]:
    """The labels that appear, and each one's place among them."""
    import pyarrow as pa

    if not pa.types.is_dictionary(column.type):
        encoded = column.dictionary_encode()
        places = pa.chunked_array([chunk.indices for chunk in encoded.chunks], pa.int32())
        labels = encoded.chunks[-1].dictionary if encoded.chunks else pa.array([], column.type)
        return labels, places.to_numpy()
    encoded = column.combine_chunks()
    places, appears = encoded.indices.to_numpy(), np.zeros(len(encoded.dictionary), bool)
    appears[places] = True
    return encoded.dictionary.filter(appears), (np.cumsum(appears, dtype=np.int32) - 1)[places]


def _merge(parts: Sequence[Any]) -> tuple[Any, list[NDArray[Any]]]:
    """All the labels in ascending order, and the places there of each part's."""
    import pyarrow as pa
    import pyarrow.compute as pc

    labels, places = _encode(pa.chunked_array(parts))
    order = pc.sort_indices(labels).to_numpy()
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return labels.take(order), np.split(ranks[places], np.cumsum([*map(len, parts)])[:-1])


def number(*columns: Any) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """The labels in columns from `as_text`, ascending, and each column as places among them."""
    encoded = in_threads(*(functools.partial(_encode, column) for column in columns))
    ((labels, ranks),) = in_threads(lambda: _merge([part for part, _ in encoded]), fraction=0.8)
    takes = (
        functools.partial(np.take, rank, places)
        for rank, (_, places) in zip(ranks, encoded, strict=True)
    )
    return labels.to_numpy(zero_copy_only=False), in_threads(*takes, fraction=0.9)


def _refuse_label(label: object) -> NoReturn:
    raise ValueError(f"the graph has no vertex labelled {label!r}")


def refuse_null_labels(labels: Any) -> None:
    """A null is one more label that no vertex has."""
    if is_column(labels) and (column := to_arrow(labels)) is not None and column.null_count:
        _refuse_label(None)


def _as_int64(labels: Any) -> NDArray[np.int64]:
    if is_on_device(labels):
        labels = operand(labels).numpy()
    if hasattr(labels, "dtype") or is_column(labels):
        array = to_numpy(labels, "labels")
        if array.ndim == 1 and array.dtype.kind in "iu" and np.can_cast(array.dtype, np.int64):
            return array.astype(np.int64)
        if array.dtype.kind == "b":
            raise ValueError("labels must not be a mask: numpy.flatnonzero gives its places")
        labels = array.tolist()
    items = [int(one) if isinstance(one, np.integer) else one for one in labels]
    for one in items:
        if not isinstance(one, int) or not -(2**63) <= one < 2**63:
            _refuse_label(one)
    return np.array(items, np.int64)


def integer_places(labels: Any, count: int, ids: NDArray[Any] | None = None) -> NDArray[np.int64]:
    """Among the ascending `ids`, or without them among 0 to `count` - 1."""
    wanted = _as_int64(labels)
    places = wanted if ids is None else np.searchsorted(ids, wanted)
    found = (places >= 0) & (places < count)
    if ids is not None:
        found[found] = ids[places[found]] == wanted[found]
    if not found.all():
        _refuse_label(int(wanted[found.argmin()]))
    return places


def named_places(labels: Any, numbers: Mapping[Hashable, int]) -> NDArray[np.int64]:
    """A column of text has each of its labels looked up only once."""
    if is_column(labels) and (text := as_text(labels, "labels")) is not None:
        distinct, codes = _encode(text)
        return named_places(distinct.to_pylist(), numbers).take(codes)
    is_plain = isinstance(labels, np.ndarray) and labels.dtype.kind not in "mM"
    items = labels.tolist() if is_plain else list(labels)
    places = np.fromiter(map(numbers.get, items, itertools.repeat(-1)), np.int64, len(items))
    if (places < 0).any():
        _refuse_label(items[places.argmin()])
    return places
