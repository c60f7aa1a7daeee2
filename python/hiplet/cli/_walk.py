"""Write random walks on a graph, or follow i = table[i] through a file from inside a kernel."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._device import Device, choose
from .._files import columnar
from .._files.source import COMPRESSIONS, opened
from ..cdf import read_keys
from ..fs import FileArray
from ..random import Generator
from . import _arguments, _graph_walks, _output
from ._arguments import count, positive
from ._report import Report, duration, table, working

_ROWS_AT_ONCE = 1 << 22
_WALKERS, _STEPS, _WALKERS_SHOWN = 100, 1000, 10
_FOR_TABLES = ("generate", "cycle", "dtype", "offset")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a graph's file or folder, or a .npy or raw table of rows"
    )
    starts = parser.add_mutually_exclusive_group()
    starts.add_argument(
        "--walkers", type=positive, metavar="N", help=f"at random (default in a table: {_WALKERS})"
    )
    starts.add_argument(
        "--starts", metavar="FILE", help="labels or rows to start from: text or .npy"
    )
    parser.add_argument(
        "--steps",
        type=count,
        metavar="N",
        help=f"(default: {_graph_walks.STEPS} on a graph, {_STEPS} in a table)",
    )
    parser.add_argument("--seed", type=int, default=0, help="(default: 0)")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="write walks, or a table's ends: text, .npy or .bin"
    )
    parser.add_argument(
        "--cache-bytes", type=count, default=0, metavar="BYTES", help="on the device (default: 0)"
    )
    tables = parser.add_argument_group("tables")
    tables.add_argument("--paths", action="store_true", help="write whole paths, not ends")
    tables.add_argument("--dtype", type=_arguments.dtype, help="of a raw file (default: int64)")
    tables.add_argument("--offset", type=count, default=0, metavar="BYTES", help="of a raw table")
    tables.add_argument("--generate", type=positive, metavar="ROWS", help="first create FILE")
    tables.add_argument(
        "--cycle", action="store_true", help="generate one cycle through all rows, not random rows"
    )
    _graph_walks.add_arguments(parser)


def _holds_graph(arguments: argparse.Namespace) -> bool:
    """Any row number in int64 has a zero byte, which text has not."""
    for_table = [name for name in _FOR_TABLES if getattr(arguments, name) not in (None, 0)]
    for_graph = _graph_walks.options_given(arguments)
    if for_table and for_graph:
        other = for_graph[0].replace("_", "-")
        raise ValueError(f"--{for_table[0]} is for a table, and --{other} for a graph")
    if for_table or _output.suffix(arguments.file) in (".npy", *_output.RAW) or for_graph:
        return bool(for_graph)
    if not os.path.isfile(arguments.file):
        return os.path.exists(arguments.file)  # a folder or a pipe
    with opened(arguments.file) as source:
        is_text = b"\0" not in source.start and source.start.strip(b"\xff") != b""
        return is_text or columnar.format_of(source) is not None


def _random_rows(rng: Generator, rows: int) -> Iterator[NDArray[Any]]:
    for done in range(0, rows, _ROWS_AT_ONCE):
        yield rng.integers(rows, size=min(_ROWS_AT_ONCE, rows - done))


def _cycle(rng: Generator, rows: int) -> Iterator[NDArray[Any]]:
    order, following = rng.permutation(rows), np.empty(rows, np.int64)
    following[order[:-1]], following[order[-1]] = order[1:], order[0]
    yield from np.array_split(following, -(-rows // _ROWS_AT_ONCE))


def _generate(arguments: argparse.Namespace, rng: Generator) -> None:
    path, rows, dtype = arguments.file, arguments.generate, arguments.dtype or np.dtype(np.int64)
    if os.path.lexists(path) or path == _output.STANDARD_OUTPUT:
        raise ValueError(f"{path} exists, and --generate overwrites nothing")
    if arguments.offset:
        raise ValueError("a generated table has no --offset")
    if dtype.kind not in "iu" or dtype.itemsize < 4 or rows - 1 > np.iinfo(dtype).max:
        raise ValueError(f"a table of {rows} rows can't be of {dtype}")
    _output.check([path])
    pieces = (one.astype(dtype) for one in (_cycle if arguments.cycle else _random_rows)(rng, rows))
    _output.write_array(path, pieces, (rows,), (*_output.RAW, ".npy"))


def _starts(arguments: argparse.Namespace, rows: int, rng: Generator) -> NDArray[np.int64]:
    if arguments.starts:
        return read_keys(arguments.starts)
    if not rows:
        raise ValueError(f"{arguments.file} has no rows")
    return rng.integers(rows, size=arguments.walkers or _WALKERS)  # type: ignore[no-any-return]


def _opened(arguments: argparse.Namespace, device: Device) -> FileArray:
    layout = arguments.file, arguments.dtype, None, arguments.offset
    return FileArray(*layout, arguments.cache_bytes, device=device)


def run(arguments: argparse.Namespace) -> Report | None:
    if _holds_graph(arguments):
        return _graph_walks.run(arguments)
    if arguments.cycle and not arguments.generate:
        raise ValueError("--cycle needs --generate ROWS")
    if arguments.paths and not arguments.output:
        raise ValueError("--paths needs -o FILE")
    if Path(arguments.file.lower()).suffix in COMPRESSIONS:
        raise ValueError(f"{arguments.file}: a walk jumps about, so its file can't be compressed")
    _output.check([arguments.output], [arguments.file, arguments.starts])
    _output.format_of(arguments.output or "", _output.GRIDS if arguments.paths else _output.COLUMNS)
    device = choose(arguments.device)
    for_table, for_starts = Generator(arguments.seed, device=arguments.device).spawn(2)
    if arguments.generate:
        _generate(arguments, for_table)

    file = _opened(arguments, device)
    starts = _starts(arguments, len(file), for_starts)
    steps = _STEPS if arguments.steps is None else arguments.steps
    with working("compiling"):
        file.walk(starts[:1], 0)
    with working("walking") as work:
        result = file.walk(starts, steps, paths=arguments.paths)
    if arguments.output:
        _output.save(arguments.output, result, name="end")
    if _output.is_standard_output(arguments.output):
        return None

    ends, stats = result[:, -1] if arguments.paths else result, file.stats
    facts = {"device": device.name, "rows": len(file), "steps": steps, "seconds": work.seconds}
    facts |= stats._asdict() | {"hit_rate": stats.hit_rate}
    facts |= {"starts": starts.tolist(), "ends": ends.tolist()} if arguments.json else {}
    served = (
        f"The host served {stats.requests:,} requests and {stats.bytes:,} bytes; "
        f"the cache's hit rate was {stats.hit_rate:.1%}\n"
    )
    shown = zip(range(_WALKERS_SHOWN), starts, ends, strict=False)
    return Report(
        facts,
        f"{len(starts):,} walkers took {steps:,} steps through {len(file):,} rows on {device.name} "
        f"in {duration(work.seconds)}: {len(starts) * steps / work.seconds:,.0f} reads a second\n"
        f"{served if stats.requests else ''}\n"
        + table(("walker", "start", "end"), shown, "walker,start,end"),
    )
