"""The files that commands write."""

import io
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from .._errors import UnavailableError
from .._files.source import COMPRESSIONS
from ._report import working

STANDARD_OUTPUT = "-"
_VALUES_AT_ONCE = 1 << 16


def is_stream(path: str) -> bool:
    return path == STANDARD_OUTPUT or (os.path.exists(path) and not os.path.isfile(path))


def check(outputs: Iterable[str | None], inputs: Iterable[str | None] = ()) -> None:
    """Before the work: that each output can be written, and would overwrite nothing needed."""
    taken = {os.path.realpath(path): "an input" for path in inputs if path}
    for path in outputs:
        if path is None:
            continue
        real = Path(path).resolve()
        if path != STANDARD_OUTPUT and real.is_dir():
            raise ValueError(f"can't write {path}: it is a folder")
        if is_stream(path):
            continue
        if str(real) in taken:
            raise ValueError(f"won't write {path}: it is also {taken[str(real)]}")
        if not os.access(real.parent, os.W_OK) or not real.parent.is_dir():
            raise ValueError(f"can't write {path}: its folder is missing or read-only")
        if real.exists() and not os.access(real, os.W_OK):
            raise ValueError(f"can't write {path}: it is read-only")
        taken[str(real)] = "another output"


def suffix(path: str) -> str:
    """The one before any `.gz`."""
    name = Path(path.lower())
    return name.with_suffix("").suffix if name.suffix in COMPRESSIONS else name.suffix


@contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    real = Path(path).resolve()
    partial = real.with_name(f".hiplet-{secrets.token_hex(8)}")
    try:
        with open(partial, "xb") as file:
            yield file
        if real.exists():
            shutil.copymode(real, partial)
        partial.replace(real)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def created(path: str) -> Iterator[BinaryIO]:
    """A file that takes its name only once it is whole. Its suffix may ask for compression."""
    with ExitStack() as stack:
        if path == STANDARD_OUTPUT:
            file = sys.stdout.buffer
            stack.callback(file.flush)
        elif is_stream(path):
            file = stack.enter_context(open(path, "wb"))
        else:
            file = stack.enter_context(_replacing(path))
        if compress := COMPRESSIONS.get(Path(path.lower()).suffix):
            file = stack.enter_context(compress(file, "wb"))
        yield file


@contextmanager
def created_text(path: str) -> Iterator[io.TextIOWrapper]:
    with created(path) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        try:
            yield text
        finally:
            text.detach()


def write_array(
    path: str,
    pieces: Iterable[NDArray[Any]],
    shape: tuple[int, ...],
    form: str | None = None,
) -> None:
    """Writes `pieces`, which are runs of whole rows, as .npy, as raw .bin or .raw, or as text."""
    form, rows = form or suffix(path), 0
    shares_terminal = path == STANDARD_OUTPUT and sys.stdout.isatty()
    with created(path) as file, working("writing", in_pieces=True, quiet=shares_terminal) as work:
        for number, piece in enumerate(pieces):
            if form == ".npy" and number == 0:
                header = {"descr": piece.dtype.str, "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
            if form in (".npy", ".bin", ".raw"):
                file.write(piece.tobytes())
            else:
                file.write(_as_text(piece, {".csv": ",", ".tsv": "\t"}.get(form, " ")).encode())
            rows += len(piece)
            work.advance(rows / max(shape[0], 1))


def _as_text(piece: NDArray[Any], delimiter: str) -> str:
    """With the fewest digits that read back as the same value."""
    if not piece.size:
        return ""
    cells = (piece.view(np.uint8) if piece.dtype == bool else piece).astype(str)
    if piece.ndim == 1:
        return "\n".join(cells.tolist()) + "\n"
    return "\n".join(map(delimiter.join, cells.reshape(-1, piece.shape[-1]).tolist())) + "\n"


def save(path: str, array: NDArray[Any]) -> None:
    step = max(_VALUES_AT_ONCE * len(array) // max(array.size, 1), 1)
    pieces = (array[at : at + step] for at in range(0, max(len(array), 1), step))
    write_array(path, pieces, array.shape)


class Plot:
    """Made before the work, so that a missing library or a wrong suffix is found at once."""

    def __init__(self, path: str) -> None:
        try:
            from matplotlib.figure import Figure
        except ImportError:
            raise UnavailableError("--plot needs Matplotlib: pip install matplotlib") from None
        self.figure = Figure(figsize=(11, 4), layout="constrained")
        self._path, self._format = path, suffix(path)[1:]
        if self._format not in self.figure.canvas.get_supported_filetypes():
            raise ValueError(f"{path} should end in .png, .svg or .pdf")

    def save(self, title: str) -> None:
        self.figure.suptitle(title, parse_math=False)
        with created(self._path) as file:
            self.figure.savefig(file, format=self._format)
