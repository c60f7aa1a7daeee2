"""Text as keys: the host ranks the distinct strings, and the device sorts those ranks."""

import numpy as np

from .._convert import Converted


def with_codes(column: Converted) -> Converted | None:
    """A column of text with `codes` that ascend by code point; or None if it is not text."""
    values = column.values
    if values.ndim != 1 or values.dtype.kind not in "OSU":
        return None
    known = slice(None) if column.missing is None else ~column.missing
    items = values[known].tolist()
    kinds = set(map(type, items))
    is_str = all(issubclass(kind, str) for kind in kinds)
    if not is_str and not all(issubclass(kind, bytes) for kind in kinds):
        return None
    import pyarrow as pa
    import pyarrow.compute as pc

    encoded = pa.array(
        items, pa.large_string() if is_str else pa.large_binary()
    ).dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    ranks, codes = np.empty(len(order), np.int32), np.zeros(len(values), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    codes[known] = ranks[encoded.indices.to_numpy()]
    return column._replace(codes=codes)
