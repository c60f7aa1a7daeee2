"""What a CDF learned from a sample is good for: placing keys, sorting them and finding them."""

from ._index import Index, searchsorted
from ._lexsort import lexsort
from ._model import Model, Occupancy
from ._quantile import quantile
from ._read import read_keys
from ._sort import argsort, sort, sort_pairs
from ._take import take
from ._topk import topk
from ._unique import unique

__all__ = [
    "Index",
    "Model",
    "Occupancy",
    "argsort",
    "lexsort",
    "quantile",
    "read_keys",
    "searchsorted",
    "sort",
    "sort_pairs",
    "take",
    "topk",
    "unique",
]
