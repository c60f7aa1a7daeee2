"""The files that commands write."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from .._errors import UnavailableError
from .._files import columnar, output
from .._files.source import COMPRESSIONS, compressed
from ..graph._folder import is_saved
from ._report import working

STANDARD_OUTPUT = "-"
_VALUES_AT_ONCE = 1 << 16

# The suffixes that suit each kind of result. The first is for a name that claims no format.
RAW = (".bin", ".raw")
GRIDS = (".txt", ".csv", ".tsv", ".npy", *RAW)
COLUMNS = (*GRIDS, *columnar.SUFFIXES)
RANKS = (".csv", ".tsv", ".json", *columnar.SUFFIXES)
_CLAIMS = {*COLUMNS[1:], *RANKS} | {
    *(".npz", ".zip", ".tar", ".tgz", ".7z", ".br", ".zstd", ".h5", ".hdf5", ".nc", ".mat", ".mtx"),
    *(".pkl", ".pickle", ".pt", ".safetensors", ".orc", ".avro", ".arrows", ".db", ".sqlite"),
    *(".jsonl", ".ndjson", ".xml", ".html", ".yaml", ".xls", ".xlsx", ".ods"),
    *(".png", ".jpg", ".svg", ".pdf", ".tif", ".tiff"),
}


def is_standard_output(path: str | None) -> bool:
    return path == STANDARD_OUTPUT or (path is not None and output.descriptor_of(path) == 1)


def is_stream(path: str) -> bool:
    return path == STANDARD_OUTPUT or output.is_stream(path)


def _files_in(path: str) -> Iterable[Path]:
    """Shards, or a saved graph's arrays. A folder that has neither is refused when it is read."""
    if is_saved(path):
        return Path(path).iterdir()
    return map(Path, columnar.shards(path))


def check(outputs: Iterable[str | None], inputs: Iterable[str | None] = ()) -> None:
    """Before the work: that each output can be written, and would overwrite nothing needed."""
    files = (one for path in inputs if path for one in (Path(path), *_files_in(path)))
    taken = {os.path.realpath(path): "an input" for path in files}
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


def format_of(path: str, suitable: tuple[str, ...]) -> str:
    if (found := suffix(path)) in _CLAIMS and found not in suitable:
        raise ValueError(f"can't write this as {found}: end {path} in one of {' '.join(suitable)}")
    return found if found in suitable else suitable[0]


@contextmanager
def created(path: str) -> Iterator[BinaryIO]:
    """Its suffix may ask for compression."""
    with ExitStack() as stack:
        if path == STANDARD_OUTPUT:
            stack.callback((file := sys.stdout.buffer).flush)
        else:
            file = stack.enter_context(output.created(path))
        if (last := Path(path.lower()).suffix) in COMPRESSIONS:
            file = stack.enter_context(closing(compressed(file, last, "w")))
        yield file


@contextmanager
def created_text(path: str) -> Iterator[io.TextIOWrapper]:
    with created(path) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        try:
            yield text
        finally:
            text.detach()


def write_tables(path: str, tables: Iterable[Any]) -> None:
    """Writes Arrow tables or batches of one schema end to end, as a Parquet or an Arrow file."""
    import pyarrow as pa
    import pyarrow.parquet

    is_parquet = columnar.SUFFIXES[suffix(path)] == "parquet"
    with created(path) as file, ExitStack() as stack:
        for number, table in enumerate(tables):
            if number == 0:
                start = pyarrow.parquet.ParquetWriter if is_parquet else pa.ipc.new_file
                writer = stack.enter_context(start(file, table.schema))
            writer.write(table)


def write_array(
    path: str,
    pieces: Iterable[NDArray[Any]],
    shape: tuple[int, ...],
    suitable: tuple[str, ...] = COLUMNS,
    *,
    name: str = "value",
    in_utc: bool = False,
) -> None:
    """Writes `pieces`, which are runs of whole rows. In Parquet or Arrow they are column `name`."""
    form = format_of(path, suitable if len(shape) == 1 else GRIDS)
    shares_terminal = is_standard_output(path) and sys.stdout.isatty()
    with working("writing", in_pieces=True, quiet=shares_terminal) as work:

        def counted() -> Iterator[NDArray[Any]]:
            rows = 0
            for piece in pieces:
                yield piece
                work.advance((rows := rows + len(piece)) / max(shape[0], 1))

        if form in columnar.SUFFIXES:
            write_tables(path, (_as_table(piece, name, in_utc) for piece in counted()))
            return
        with created(path) as file:
            for number, piece in enumerate(counted()):
                if form == ".npy" and number == 0:
                    header = {"descr": piece.dtype.str, "fortran_order": False, "shape": shape}
                    np.lib.format.write_array_header_1_0(file, header)
                if form in (".npy", *RAW):
                    file.write(piece.tobytes())
                else:
                    file.write(_as_text(piece, {".csv": ",", ".tsv": "\t"}.get(form, " "), in_utc))


def _as_table(piece: NDArray[Any], name: str, in_utc: bool) -> Any:
    import pyarrow as pa

    column = pa.array(piece.astype(piece.dtype.newbyteorder("=")))
    return pa.table(
        {name: column.cast(pa.timestamp(column.type.unit, "UTC")) if in_utc else column}
    )


def _as_text(piece: NDArray[Any], delimiter: str, in_utc: bool) -> bytes:
    """With the fewest digits that read back as the same value."""
    if not piece.size:
        return b""
    if in_utc:
        cells = np.datetime_as_string(piece, timezone="UTC")
    else:
        cells = (piece.view(np.uint8) if piece.dtype == bool else piece).astype(str)
    if piece.ndim == 1:
        return ("\n".join(cells.tolist()) + "\n").encode()
    rows = cells.reshape(-1, piece.shape[-1]).tolist()
    return ("\n".join(map(delimiter.join, rows)) + "\n").encode()


def save(path: str, array: NDArray[Any], *, name: str = "value", in_utc: bool = False) -> None:
    if np.ma.is_masked(array) and suffix(path) not in columnar.SUFFIXES:
        raise ValueError("the result has nulls, which only .parquet and .arrow can hold")
    step = max(_VALUES_AT_ONCE * len(array) // max(array.size, 1), 1)
    pieces = (array[at : at + step] for at in range(0, max(len(array), 1), step))
    write_array(path, pieces, array.shape, name=name, in_utc=in_utc)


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
