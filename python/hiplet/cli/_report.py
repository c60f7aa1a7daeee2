"""What a command tells its user: a report at the end, and progress until then."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from .._native import progress

_REDRAW_SECONDS = 0.25
_BAR_WIDTH = 30


@dataclass
class Report:
    """`facts` for --json and `text` otherwise. A `failure` makes the exit status 1."""

    facts: dict[str, Any]
    text: str
    failure: str = ""


def table(heading: Sequence[str], rows: Iterable[Sequence[object]], right: str = "") -> str:
    """Aligned columns. Those whose headings are in the comma-separated `right` go to the right."""
    lines = [list(heading), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.rjust if name in right.split(",") else str.ljust for name in heading]
    return "\n".join(
        "  ".join(pad(cell, n) for pad, cell, n in zip(pads, line, widths, strict=True)).rstrip()
        for line in lines
    )


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.2f} ms" if seconds < 1 else f"{seconds:.2f} s"


class Work:
    """A stretch of work, `seconds` long once it has ended."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.fraction: float | None = None
        self.began = time.perf_counter()
        self.seconds = 0.0

    def advance(self, fraction: float) -> None:
        self.fraction = fraction

    def _draw(self, ended: threading.Event) -> None:
        while not ended.wait(_REDRAW_SECONDS):
            line = f"{self.label}  {time.perf_counter() - self.began:.0f} s"
            if self.fraction is not None:
                bar = "#" * round(self.fraction * _BAR_WIDTH)
                line += f"  [{bar:{_BAR_WIDTH}}] {self.fraction:.0%}"
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)


@contextmanager
def working(label: str, *, in_pieces: bool = False, quiet: bool = False) -> Iterator[Work]:
    """Times a block and, on a terminal, shows how far it is.

    The library's calls say how far, unless the block is `in_pieces` and calls `advance` itself.
    """
    work, ended = Work(label), threading.Event()
    painter = threading.Thread(target=work._draw, args=(ended,), daemon=True)
    if sys.stderr.isatty() and not quiet:
        painter.start()
    try:
        with progress(lambda fraction: None if in_pieces else work.advance(fraction)):
            yield work
    finally:
        work.seconds = time.perf_counter() - work.began
        ended.set()
        if painter.is_alive():
            painter.join()
