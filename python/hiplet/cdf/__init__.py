"""What a CDF learned from a sample is good for: placing keys, sorting them and finding them."""

from ._index import Index
from ._model import Model, Occupancy
from ._read import read_keys
from ._sort import argsort, sort, sort_pairs

__all__ = ["Index", "Model", "Occupancy", "argsort", "read_keys", "sort", "sort_pairs"]
