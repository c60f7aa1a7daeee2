"""The one conversion of users' host data to NumPy: lists, masked arrays, columns and frames.

It rounds no value, drops no null and keeps the order of categories. Values that no one dtype holds
exactly come out as Python objects, for the caller to convert as it was asked to, or to refuse.
"""

import datetime
import itertools
import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

_SCALARS = frozenset({bool, int, float, complex})
_INTEGERS = (int, np.integer, np.bool_)
_TIMES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)
_NULLS = {"f": np.nan, "c": np.nan, "m": "NaT", "M": "NaT", "O": None}


class Converted(NamedTuple):
    values: NDArray[Any]
    """Unspecified where `missing`."""
    missing: NDArray[np.bool_] | None = None
    """None unless there is a null."""
    categories: NDArray[Any] | None = None
    """Of an ordered categorical, from least to greatest."""
    codes: NDArray[Any] | None = None
    """Each value's place in `categories`, or for text that is to be sorted among its own values."""

    def numpy(self) -> NDArray[Any]:
        """Nulls are NaN, NaT or None if the dtype has such a value, and are otherwise masked."""
        if self.missing is None:
            return self.values
        if self.values.dtype.kind not in _NULLS:
            return np.ma.MaskedArray(self.values, self.missing)
        filled = self.values.copy()
        filled[self.missing] = _NULLS[filled.dtype.kind]
        return filled


def convert(source: Any) -> Converted:
    if isinstance(source, np.ma.MaskedArray):
        mask = np.ma.getmaskarray(source)
        return Converted(source.data, _any(mask != np.zeros((), mask.dtype)))
    if isinstance(source, list | tuple):
        return _from_list(source)
    if hasattr(source, "iloc") and source.ndim == 2:
        return _from_pandas_frame(source)
    if is_column(source):
        column = to_arrow(source)
        return _from_list(list(source)) if column is None else _from_arrow(column)
    if hasattr(source, "__dlpack__") and not hasattr(source, "__array__"):
        return Converted(np.from_dlpack(source))
    refuse_lazy(source)
    array = np.asarray(source)
    return _from_objects(array) if array.dtype.kind == "O" else Converted(array)


def to_numpy(source: Any, name: str) -> NDArray[Any]:
    """For an argument in which a null has no meaning."""
    kind = type(source)
    if kind in _SCALARS or (kind is np.ndarray and source.dtype.kind != "O"):
        return np.asarray(source)
    converted = convert(source)
    if converted.missing is not None:
        refuse_nulls(converted.missing, name)
    return converted.values


def refuse_nulls(missing: NDArray[np.bool_], name: str) -> NoReturn:
    if not missing.ndim:
        raise TypeError(f"{name} must be a value, not None or a null")
    first = ", ".join(map(str, np.unravel_index(missing.argmax(), missing.shape)))
    raise TypeError(
        f"{name} must have no null or masked values, but has {missing.sum()}, "
        f"the first at index {first}: fill or drop them first"
    )


def refuse_objects(objects: NDArray[Any], name: str) -> NoReturn:
    """Says why `convert` found no dtype for them."""
    if all(isinstance(one, (*_INTEGERS, float, np.floating)) for one in objects.flat):
        integers = [int(one) for one in objects.flat if isinstance(one, _INTEGERS)]
        widest = max(integers, key=abs, default=0)
        raise TypeError(
            f"no dtype holds all of {name} exactly, as float64 would round {widest}: "
            "pass integers and floats apart or as a structured array, or convert them to float"
        )
    kinds = ", ".join(sorted({type(one).__name__ for one in objects.flat}))
    raise TypeError(
        f"{name} must not have dtype object, here of {kinds}: "
        "pass numbers or times of one type, "
        "or for text ordered categories or the codes that numpy.unique gives"
    )


def refuse_lazy(table: Any) -> None:
    if hasattr(type(table), "collect"):
        raise TypeError(f"a {type(table).__name__} holds no data yet: call its collect() first")
    if hasattr(type(table), "over") and hasattr(type(table), "alias"):
        raise TypeError("an expression holds no data: pass the column itself, as in frame[name]")
    if hasattr(type(table), "agg") and not hasattr(type(table), "__array__"):
        raise TypeError(f"a {type(table).__name__} holds no data yet: call its agg() first")


def is_column(source: Any) -> bool:
    """Whether it is a column that NumPy's own conversion may alter."""
    dtype = getattr(source, "dtype", None)
    return not isinstance(dtype, np.dtype) and (
        hasattr(source, "__arrow_c_stream__")
        or hasattr(source, "__arrow_c_array__")
        or hasattr(dtype, "na_value")  # pandas' Index and arrays have neither protocol
    )


def to_arrow(column: Any) -> Any:
    """A `pyarrow.ChunkedArray` in the same memory, or None if Arrow has no plain type for it."""
    import pyarrow as pa

    try:
        streams = hasattr(column, "__arrow_c_stream__")
        imported = pa.chunked_array(column) if streams else pa.array(column)
    except (pa.ArrowException, TypeError):
        return None
    if isinstance(imported.type, pa.BaseExtensionType):
        return None
    return imported if isinstance(imported, pa.ChunkedArray) else pa.chunked_array([imported])


def columns_of(table: Any, *wanted: Any) -> list[Any]:
    refuse_lazy(table)
    if not hasattr(table, "__getitem__") and hasattr(table, "__arrow_c_stream__"):
        import pyarrow as pa

        table = pa.table(table)
    # Arrow's `columns` are the data, and a dict of columns has only its keys.
    found = (getattr(table, one) for one in ("column_names", "columns") if hasattr(table, one))
    if (names := next(found, table if isinstance(table, Mapping) else None)) is None:
        raise TypeError(f"table must be a data frame, not {type(table).__name__}")
    for name in wanted:
        if not isinstance(name, Hashable) or is_column(name):
            raise TypeError(f"a column must be given by its name, not as a {type(name).__name__}")
        if (count := list(names).count(name)) != 1:
            has = f"it has {', '.join(map(repr, names))}"
            if not count and name in getattr(getattr(table, "index", None), "names", ()):
                has = "that is its index, which reset_index() makes a column"
            raise ValueError(f"the table has {count or 'no'} columns named {name!r}: {has}")
    return [table[name] for name in wanted]


def _any(missing: Any) -> NDArray[np.bool_] | None:
    return np.asarray(missing) if missing.any() else None


def _from_pandas_frame(frame: Any) -> Converted:
    """Other frames are a column of records to Arrow, but pandas would add its index to them."""
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        return convert(np.asarray(frame))
    return _stack([convert(column) for _, column in frame.items()], axis=1)


def _from_arrow(column: Any) -> Converted:
    import pyarrow as pa

    kind = column.type
    if pa.types.is_struct(kind):
        return _stack([_from_arrow(field) for field in column.flatten()], axis=1)
    missing = column.is_null().to_numpy() if column.null_count else None
    if pa.types.is_dictionary(kind):
        return _from_dictionary(column)
    if pa.types.is_fixed_size_list(kind) and missing is None:
        cells = _from_arrow(pa.chunked_array([column.combine_chunks().flatten()]))
        shape = (len(column), kind.list_size, *cells.values.shape[1:])
        missing = None if cells.missing is None else cells.missing.reshape(shape)
        return Converted(cells.values.reshape(shape), missing)
    if pa.types.is_null(kind):
        return Converted(np.zeros(len(column)), missing)
    if missing is not None and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        column = column.fill_null(pa.scalar(0).cast(kind))  # or NumPy would be given floats
    return Converted(column.to_numpy(), missing)


def _from_dictionary(column: Any) -> Converted:
    import pyarrow as pa

    kind = column.type
    if pa.types.is_string_view(kind.value_type):  # Arrow can't merge dictionaries of views
        column = column.cast(pa.dictionary(kind.index_type, pa.large_string(), kind.ordered))
    merged = column.combine_chunks()
    if not len(merged.dictionary):
        return Converted(np.zeros(len(merged)), _any(np.ones(len(merged), bool)))
    categories = _from_arrow(pa.chunked_array([merged.dictionary]))
    codes = merged.indices.fill_null(0).to_numpy()
    missing = merged.indices.is_null().to_numpy(zero_copy_only=False)
    if categories.missing is not None:
        missing |= categories.missing[codes]
    order = (categories.values, codes) if kind.ordered else ()
    return Converted(categories.values[codes], _any(missing), *order)


def holds_exactly(dtype: np.dtype[Any], part: NDArray[Any]) -> bool:
    """Whether `part` survives NumPy's promotion to `dtype`."""
    if part.dtype == dtype or dtype.kind == "O":
        return True
    if part.dtype.kind in "mM":
        try:  # a time that overflows a finer unit raises in newer NumPy, and wraps round in older
            return np.array_equal(part.astype(dtype).astype(part.dtype), part, equal_nan=True)
        except OverflowError:
            return False
    if part.dtype.kind in "iu" and dtype.kind in "fc":
        large = part[(part > 2**53) | (part < -(2**53))] if part.itemsize == 8 else part[:0]
        return all(float(one) == one for one in large.tolist())
    return dtype.kind not in "USmM" or part.dtype.kind == dtype.kind


def _stack(parts: Sequence[Converted], axis: int) -> Converted:
    if not parts:
        return Converted(np.empty((0, 0)))
    arrays = [part.values for part in parts]
    try:
        dtype = np.result_type(*{array.dtype for array in arrays})
    except (TypeError, OverflowError):
        dtype = np.dtype(object)
    exact = all(holds_exactly(dtype, np.atleast_1d(array)) for array in arrays)
    if not exact or dtype.kind == "O":
        arrays = [_as_objects(array) for array in arrays]
    masks = [np.zeros(p.values.shape, bool) if p.missing is None else p.missing for p in parts]
    return Converted(np.stack(arrays, axis), _any(np.stack(masks, axis)))


def _as_objects(array: NDArray[Any]) -> NDArray[Any]:
    """`astype` would make integers of some times."""
    items = array.flat if array.dtype.kind in "mM" else array.ravel().tolist()
    return np.fromiter(items, object, array.size).reshape(array.shape)


def _from_list(rows: Sequence[Any]) -> Converted:
    leaves = rows
    while (types := set(map(type, leaves))) and types <= {list, tuple}:
        leaves = list(itertools.chain.from_iterable(leaves))
    if types <= {float, bool} or types == {str}:
        return Converted(np.asarray(rows))
    if any(
        hasattr(kind, "__len__") and not issubclass(kind, str | bytes | np.generic | dict | set)
        for kind in types
    ):
        return _stack([convert(row) for row in rows], axis=0)
    if types == {int} and (array := np.asarray(rows)).dtype.kind in "iu":
        return Converted(array)
    return _from_objects(np.asarray(rows, object))


def _from_objects(objects: NDArray[Any]) -> Converted:
    items = objects.ravel().tolist()
    null_types: set[type] = {type(None)}
    if pandas := sys.modules.get("pandas"):
        null_types |= {type(pandas.NA), type(pandas.NaT)}
    types = set(map(type, items))
    has_text = any(issubclass(kind, str) for kind in types)
    missing = np.zeros(len(items), bool)
    if types & null_types or (has_text and len(types) > 1):
        # Among text, pandas marks a null with NaN.
        missing[:] = [
            type(one) in null_types or (has_text and isinstance(one, float) and one != one)
            for one in items
        ]
        items = list(itertools.compress(items, ~missing))
    nulls = _any(missing.reshape(objects.shape))
    if (known := _with_one_dtype(items)) is None:
        return Converted(objects, nulls)
    values = np.zeros(len(missing), known.dtype)
    values[~missing] = known
    return Converted(values.reshape(objects.shape), nulls)


def _with_one_dtype(items: list[Any]) -> NDArray[Any] | None:
    """The scalars in a dtype that holds each exactly, if there is one."""
    types = set(map(type, items))
    if types and all(issubclass(kind, _TIMES) for kind in types):
        times = _stack([Converted(np.asarray(_as_time(one))) for one in items], axis=0).values
        return None if times.dtype.kind == "O" else times
    if len(types) == 1 and issubclass(next(iter(types)), bytes | np.generic):
        return np.asarray(items)
    if not all(issubclass(kind, (*_INTEGERS, float, complex, np.inexact)) for kind in types):
        return None
    array = np.asarray(items)
    if array.dtype.kind in "biu" or not items:
        return array
    integers = [int(one) for one in items if isinstance(one, _INTEGERS)]
    if len(integers) == len(items):  # NumPy makes floats of int64 and uint64 together
        least, most = min(integers), max(integers)
        fitting = [
            t for t in (np.int64, np.uint64) if np.iinfo(t).min <= least <= most <= np.iinfo(t).max
        ]
        return np.array(integers, fitting[0]) if fitting else None
    exact = array.dtype.kind != "O" and all(float(one) == one for one in integers)
    return array if exact else None


def _as_time(time: Any) -> Any:
    """One with a time zone becomes UTC."""
    if hasattr(time, "to_numpy"):  # pandas' have nanoseconds
        return time.to_numpy()
    if isinstance(time, datetime.timedelta | np.timedelta64):
        return np.timedelta64(time)
    if isinstance(time, datetime.datetime) and time.tzinfo is not None:
        time = time.astimezone(datetime.timezone.utc).replace(tzinfo=None)
    return np.datetime64(time)
