"""A file's bytes and lines. It is read once from start to end, so it may be a pipe."""

import io
import lzma
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._threads import report_progress
from .refusal import Refusal

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd", ".lz4": "lz4"}
_SIGNATURES = {np.lib.format.MAGIC_PREFIX: ".npy", b"PAR1\x15": "Parquet", b"ARROW1\0\0": "Arrow"}
_FIRST_BLOCK, _LARGEST_BLOCK = 64 << 10, 2 << 20


def compressed(file: Any, suffix: str, mode: str) -> Any:
    if suffix == ".xz":  # the one that Arrow lacks
        return lzma.LZMAFile(file, mode)
    import pyarrow as pa

    stream = pa.CompressedInputStream if mode == "r" else pa.CompressedOutputStream
    return stream(pa.PythonFile(file, mode), COMPRESSIONS[suffix])


class Source:
    """`name` is in lower case, and has lost its `.gz` or the like."""

    def __init__(self, file: Any, path: str | os.PathLike[str]) -> None:
        self._file, self._size = file, os.fstat(file.fileno()).st_size
        self.path, self.name = path, PurePath(os.fsdecode(path).lower())
        self.stream: io.BufferedReader = file
        if self.name.suffix in COMPRESSIONS:
            self.stream = io.BufferedReader(compressed(file, self.name.suffix, "r"), _FIRST_BLOCK)
            self.name = self.name.with_suffix("")
        self.is_seekable = self.stream is file and file.seekable()
        self.maps = False  # whether `rest` may leave the bytes in the file
        self.text: io.TextIOWrapper | None = None
        self.start = self.stream.peek()

    @property
    def signed_format(self) -> str | None:
        """The binary format that its first bytes name, if any."""
        return next((name for one, name in _SIGNATURES.items() if self.start.startswith(one)), None)

    def report_progress(self) -> None:
        report_progress(self._file.tell() / self._size if self._size else 0)

    def rest(self, most: int = 2**63) -> NDArray[np.uint8]:
        """Memory grows with the bytes that are there, up to the `most` that a header allows."""
        if self.maps and self.is_seekable and 0 < self._size - self._file.tell() <= most:
            return np.memmap(self._file, np.uint8, "r", self._file.tell())
        data = bytearray()
        while block := self.stream.read(_FIRST_BLOCK):
            data += block
            if len(data) > most:
                raise Refusal(f"its header promises {most} bytes, but more follow")
            self.report_progress()
        return np.frombuffer(data, np.uint8)


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[Source]:
    """A refusal in the block gets the file's name."""
    name = os.fsdecode(path)
    with open(name, "rb", buffering=_FIRST_BLOCK) as file:
        try:
            try:
                yield Source(file, path)
            except (EOFError, OSError, lzma.LZMAError) as error:
                if getattr(error, "errno", None):
                    raise
                raise Refusal(f"it can't be decompressed: {error}") from None
        except Refusal as refusal:
            refusal.path = refusal.path or name
            raise


class Lines:
    """An iterator of lines without their ends. `number` is that of the last one taken."""

    def __init__(self, source: Source, encoding: str) -> None:
        if format := source.signed_format:
            raise Refusal(f"it is in the {format} format, and text is expected here")
        try:
            # The source keeps it, because it would close the file as soon as it was dropped.
            self._file = source.text = io.TextIOWrapper(source.stream, encoding)
        except LookupError:
            raise ValueError(f"there is no text encoding named {encoding!r}") from None
        self._source, self._size = source, _FIRST_BLOCK
        self._text, self._at, self.number = "", 0, 0
        self._edit: Callable[[str], str] = str

    def edit(self, change: Callable[[str], str]) -> None:
        """Has the text to come pass through a function that keeps its line breaks."""
        self._text, self._at, self._edit = change(self._text[self._at :]), 0, change

    def _read(self) -> bool:
        """Adds whole lines to those held."""
        pieces = [self._text[self._at :]]
        try:
            while piece := (self._file.readline if pieces[1:] else self._file.read)(self._size):
                pieces.append(piece)
                self._source.report_progress()
                if "\0" in piece:
                    line = self.number + "".join(pieces).partition("\0")[0].count("\n") + 1
                    raise Refusal("a null byte is no part of a text file", line, encoding=...)
                if piece.endswith("\n"):
                    break
        except UnicodeError as error:
            cause = f"it is not {self._file.encoding} text: {getattr(error, 'reason', error)}"
            raise Refusal(cause, encoding=...) from None
        if len(pieces) == 1:
            return False
        # Files that have been joined have byte-order marks in the middle too.
        fresh = "".join(pieces[1:]).replace("\ufeff", "") + ("" if piece else "\n")
        self._text = pieces[0] + self._edit(fresh)
        self._at, self._size = 0, min(2 * self._size, _LARGEST_BLOCK)
        return True

    def block(self) -> str:
        """Many lines with their ends, without taking them. Empty at the end of the file."""
        return self._text[self._at :] if self._at < len(self._text) or self._read() else ""

    def skip_block(self, count: int) -> None:
        self._at, self.number = len(self._text), self.number + count

    def ahead(self) -> Iterator[tuple[int, str]]:
        """The lines to come, with their numbers, without taking them."""
        number, seen = self.number, 0
        while self._at + seen < len(self._text) or self._read():
            line = self._text[self._at + seen : self._text.index("\n", self._at + seen)]
            number, seen = number + 1, seen + len(line) + 1
            yield number, line

    def skip_to(self, number: int) -> None:
        """Takes the lines up to and including that one."""
        while self.number < number and next(self, None) is not None:
            pass

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        self.number, line = next(self.ahead())
        self._at += len(line) + 1
        return line
