"""Sort the keys in a file."""

import argparse
import os
import tempfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._device import Device, choose
from ..cdf import argsort, sort
from . import _arguments, _output
from ._report import Report, duration, working


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _arguments.add_key_file(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        default=_output.STANDARD_OUTPUT,
        help=".npy, .parquet, .arrow, raw .bin, or text (default: text on standard output)",
    )
    parser.add_argument("--descending", action="store_true")
    parser.add_argument(
        "--indices", action="store_true", help="write each key's place in FILE, from 0, instead"
    )
    parser.add_argument(
        "--memory-limit",
        type=_arguments.positive,
        metavar="BYTES",
        help="sort in parts, by way of temporary files, in this much of the device: such as 2Gi",
    )
    parser.add_argument("--temp-dir", metavar="FOLDER", help="for those files (default: TMPDIR)")


def _on_disk(like: NDArray[Any], folder: str) -> NDArray[Any]:
    """An array in a nameless file. It takes its blocks now, so that a full disk shows now."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            os.posix_fallocate(file.fileno(), 0, like.nbytes)
            return np.memmap(file, like.dtype, "r+", shape=like.shape)
    except OSError as error:
        error.filename = folder
        raise


def _result(keys: NDArray[Any], arguments: argparse.Namespace, device: Device) -> Any:
    settings = {"descending": arguments.descending, "device": device}
    if arguments.indices:
        return argsort(keys, **settings)
    if arguments.memory_limit and len(keys):
        folder = arguments.temp_dir or tempfile.gettempdir()
        settings |= {
            "memory_limit": arguments.memory_limit,
            "temp_dir": folder,
            "out": _on_disk(keys, folder),
        }
    return sort(keys, **settings)


def run(arguments: argparse.Namespace) -> Report | None:
    piped = _output.is_standard_output(arguments.output)
    if piped and arguments.json:
        raise ValueError("with --json the report is on standard output, so the keys need -o FILE")
    if arguments.memory_limit and arguments.indices:
        raise ValueError("--memory-limit sorts only the keys, so it can't be used with --indices")
    if arguments.temp_dir and not arguments.memory_limit:
        raise ValueError("--temp-dir has no use without --memory-limit")
    _output.check([arguments.output], [arguments.file])
    _output.format_of(arguments.output, _output.COLUMNS)
    keys, in_utc = _arguments.read_key_file(arguments, mapped=bool(arguments.memory_limit))
    size = keys.nbytes * (2 if arguments.indices else 1)
    device = choose(arguments.device, host_bytes=min(size, arguments.memory_limit or size))
    with working("sorting") as work:
        result = _result(keys, arguments, device)
    if arguments.indices:
        _output.save(arguments.output, result, name="index")
    else:
        _output.save(arguments.output, result, name="key", in_utc=in_utc)
    if piped:
        return None
    return Report(
        {
            "device": device.name,
            "keys": len(keys),
            "dtype": keys.dtype.name,
            "seconds": work.seconds,
        },
        f"{len(keys):,} {keys.dtype.name} keys sorted on {device.name} in {duration(work.seconds)}",
    )
