"""Sort the keys in a file."""

import argparse

from .._device import choose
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


def run(arguments: argparse.Namespace) -> Report | None:
    piped = _output.is_standard_output(arguments.output)
    if piped and arguments.json:
        raise ValueError("with --json the report is on standard output, so the keys need -o FILE")
    _output.check([arguments.output], [arguments.file])
    _output.format_of(arguments.output, _output.COLUMNS)
    keys, in_utc = _arguments.read_key_file(arguments)
    device = choose(arguments.device, host_bytes=keys.nbytes * (2 if arguments.indices else 1))
    with working("sorting") as work:
        order = argsort if arguments.indices else sort
        result = order(keys, descending=arguments.descending, device=device)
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
