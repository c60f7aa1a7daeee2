"""Reading users' files: what the graph, key and grid readers share."""

from .arrays import is_npy, read_npy, read_raw
from .layout import Dialect
from .refusal import Refusal
from .source import Lines, Source, opened
from .table import Column, Table

__all__ = [
    "Column",
    "Dialect",
    "Lines",
    "Refusal",
    "Source",
    "Table",
    "is_npy",
    "opened",
    "read_npy",
    "read_raw",
]
