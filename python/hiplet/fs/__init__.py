"""Files that kernels open, read and write, and tables in files that they index."""

from ._file_array import FileArray
from ._file_system import FileSystem
from ._served import Stats

__all__ = ["FileArray", "FileSystem", "Stats"]
