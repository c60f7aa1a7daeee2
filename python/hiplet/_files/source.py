"""A file's bytes and lines. It is read once from start to end, so it may be a pipe."""

import bz2
import collections
import gzip
import io
import itertools
import lzma
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import CancelledError
from .._native import hiplet_py_progress
from .refusal import Refusal

COMPRESSIONS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_BLOCK = 64 << 10  # small enough that its lines and scratch arrays stay in cache


class Source:
    """`name` is in lower case, and has lost its `.gz` or the like."""

    def __init__(self, file: Any, path: str) -> None:
        self._file, self._size = file, os.fstat(file.fileno()).st_size
        self.name = PurePath(path.lower())
        self.stream: io.BufferedReader = file
        if decompress := COMPRESSIONS.get(self.name.suffix):
            self.name = self.name.with_suffix("")
            self.stream = io.BufferedReader(decompress(file), _BLOCK)

    def peek(self) -> bytes:
        return self.stream.peek()

    def as_text(self, encoding: str) -> io.TextIOWrapper:
        try:
            # It is kept here because it would close the file as soon as it was dropped.
            self._text = io.TextIOWrapper(self.stream, encoding)
        except LookupError:
            raise ValueError(f"there is no text encoding named {encoding!r}") from None
        return self._text

    def report_progress(self) -> None:
        if self._size and hiplet_py_progress(None, self._file.tell() / self._size):
            raise CancelledError("the progress listener stopped the reading")

    def rest(self) -> NDArray[np.uint8]:
        """Memory grows with the bytes that are there, whatever a header has claimed."""
        data = bytearray()
        while block := self.stream.read(_BLOCK):
            data += block
            self.report_progress()
        return np.frombuffer(data, np.uint8)


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[Source]:
    """A refusal in the block gets the file's name."""
    name = os.fsdecode(path)
    with open(name, "rb", buffering=_BLOCK) as file:
        try:
            try:
                source = Source(file, name)
                yield source
            except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
                if getattr(error, "errno", None):
                    raise
                raise Refusal(f"it can't be decompressed: {error}") from None
        except Refusal as refusal:
            refusal.path = name
            raise


class Lines:
    """An iterator of lines without their ends. `number` is that of the last one taken."""

    def __init__(self, source: Source, encoding: str) -> None:
        self._text = source.as_text(encoding)
        self._source = source
        self._held: collections.deque[str] = collections.deque()
        self.number = 0

    def _read_block(self) -> list[str]:
        try:
            text = self._text.read(_BLOCK) + self._text.readline()
        except UnicodeError as error:
            cause = f"it is not {self._text.encoding} text: {getattr(error, 'reason', error)}"
            raise Refusal(cause, encoding=...) from None
        if "\0" in text:
            line = self.number + len(self._held) + text.count("\n", 0, text.index("\0")) + 1
            raise Refusal("a null byte is no part of a text file", line, encoding=...)
        self._source.report_progress()
        # Files that have been joined have byte-order marks in the middle too.
        lines = text.replace("\ufeff", "").removesuffix("\n").split("\n") if text else []
        self._held.extend(lines)
        return lines

    def block(self) -> list[str]:
        """The next few thousand lines, without taking them. Empty at the end."""
        return list(self._held) or self._read_block()

    def ahead(self) -> Iterator[tuple[int, str]]:
        """The lines to come, with their numbers, without taking them."""
        later = itertools.chain.from_iterable(iter(self._read_block, []))
        return enumerate(itertools.chain(list(self._held), later), self.number + 1)

    def skip_block(self) -> None:
        self.number += len(self._held)
        self._held.clear()

    def skip_to(self, number: int) -> None:
        """Takes the lines up to and including that one."""
        while self.number < number and next(self, None) is not None:
            pass

    def __iter__(self) -> "Lines":
        return self

    def __next__(self) -> str:
        if not self._held and not self._read_block():
            raise StopIteration
        self.number += 1
        return self._held.popleft()
