"""Write random bytes, or values of a distribution."""

import argparse
import inspect
import itertools
import math
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._device import Device, choose
from .._kernel import Kernel
from ..random import Generator
from ..random._derived import DerivedDistributions
from . import _arguments, _output
from ._report import Report, duration, working

_DISTRIBUTIONS = (
    *("bits", "uniform", "integers", "normal", "lognormal", "exponential"),
    *("gamma", "beta", "poisson", "binomial"),
    *(name for name in vars(DerivedDistributions) if not name.startswith("_")),
)
_VALUES_AT_ONCE = 1 << 20
_MOST_ITEMS = 1 << 24

# A thread takes one item's stream at one block of four words, so few items still fill a GPU.
_INTERLEAVE = """
#include <hiplet/device/random.h>

__global__ void interleave(hiplet::Generator rng, long long items, long long first_block,
                           long long blocks, unsigned *words) {
    const long long thread = hiplet::thread_in_grid();
    const long long item = thread % items, block = thread / items;
    if (block >= blocks) return;
    const hiplet::Stream start = rng.stream(item);
    const auto counter = start.offset() / 4 + first_block + block;
    hiplet::Stream stream(start.seed(), start.subsequence(), counter);
    for (int word = 0; word < 4; word++) words[(4 * block + word) * items + item] = stream.bits();
}
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "distribution",
        nargs="?",
        choices=_DISTRIBUTIONS,
        metavar="DISTRIBUTION",
        help=f"{', '.join(_DISTRIBUTIONS)} (default: raw bytes)",
    )
    parser.add_argument("parameters", nargs="*", metavar="NAME=VALUE", help="under NumPy's names")
    parser.add_argument("--seed", type=int, help="(default: a fresh one)")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        default=_output.STANDARD_OUTPUT,
        help="for values .npy, .bin or text (default: standard output)",
    )
    raw = parser.add_argument_group("raw bytes")
    raw.add_argument("--bytes", type=_arguments.count, metavar="N", help="(default: endless)")
    raw.add_argument(
        "--items",
        type=_arguments.positive,
        metavar="N",
        help="interleave the words of N items' streams in a kernel (default: the bulk stream)",
    )
    values = parser.add_argument_group("values")
    values.add_argument("--size", type=_arguments.counts, metavar="N[,N...]", help="their shape")
    values.add_argument("--dtype", type=_arguments.dtype, help="(default: float64 or int64)")


def _bulk(rng: Generator) -> Iterator[NDArray[np.uint32]]:
    words = np.empty(_VALUES_AT_ONCE, np.uint32)
    while True:
        yield rng.bits(out=words)


def _interleaved(rng: Generator, items: int, device: Device) -> Iterator[NDArray[np.uint32]]:
    kernel, blocks = (
        Kernel(_INTERLEAVE, "interleave", device=device),
        _VALUES_AT_ONCE // (4 * items),
    )
    blocks = max(blocks, 1)
    words = np.empty(4 * blocks * items, np.uint32)
    for first_block in itertools.count(0, blocks):
        kernel(blocks * items, rng.at(0), items, first_block, blocks, words)
        yield words


def _write_bytes(arguments: argparse.Namespace, rng: Generator, device: Device) -> dict[str, Any]:
    path, total, items = arguments.output, arguments.bytes, arguments.items
    if arguments.size or arguments.dtype:
        raise ValueError("--size and --dtype need a distribution; raw bytes take --bytes")
    if items and items > _MOST_ITEMS:
        raise ValueError(f"--items can be at most {_MOST_ITEMS}")
    if _output.suffix(path) == ".npy":
        raise ValueError("raw bytes make no .npy file: name a distribution, such as bits")
    _output.format_of(path, _output.RAW)
    if total is None and not _output.is_stream(path):
        raise ValueError(f"endless bytes would fill the disk: give {path} a length with --bytes")
    if _output.is_standard_output(path) and sys.stdout.isatty():
        raise ValueError("raw bytes are not for a terminal: pipe them, or use -o FILE")

    pieces, done = _interleaved(rng, items, device) if items else _bulk(rng), 0
    # An endless stream draws nothing, as the terminal belongs to the program that reads it.
    with _output.created(path) as file, working("writing", in_pieces=True, quiet=not total) as work:
        while done != total:
            piece = next(pieces).view(np.uint8)[: total and total - done]
            file.write(piece.data)
            done += len(piece)
            work.advance(done / total if total else 0)
    return {"bytes": total, "items": items}


def _write_values(arguments: argparse.Namespace, rng: Generator) -> dict[str, Any]:
    name, shape = arguments.distribution, arguments.size
    if shape is None or arguments.bytes is not None or arguments.items:
        raise ValueError(f"{name} needs --size, and takes neither --bytes nor --items")
    draw = getattr(rng, name)
    accepted = inspect.signature(draw).parameters
    known = list(itertools.takewhile("size".__ne__, accepted))
    given = {k: _arguments.number(v) for k, v in _arguments.by_name(arguments.parameters).items()}
    missing = [
        k for k in known if accepted[k].default is inspect.Parameter.empty and k not in given
    ]
    if missing or given.keys() - known:
        raise ValueError(f"{name} takes {' '.join(f'{k}=...' for k in known) or 'no parameters'}")
    if arguments.dtype and "dtype" not in accepted:
        raise ValueError(f"{name} takes no --dtype")

    typed = {"dtype": arguments.dtype} if arguments.dtype else {}
    step = max(_VALUES_AT_ONCE // math.prod(shape[1:]), 1)
    sizes = ((min(step, shape[0] - done), *shape[1:]) for done in range(0, shape[0], step))
    _output.write_array(arguments.output, (draw(size=n, **given, **typed) for n in sizes), shape)
    return {"distribution": name, "shape": shape}


def run(arguments: argparse.Namespace) -> Report | None:
    piped = _output.is_standard_output(arguments.output)
    if piped and arguments.json:
        raise ValueError("with --json the report is on standard output, so the data needs -o FILE")
    _output.check([arguments.output])
    device = choose(arguments.device)
    rng, began = Generator(arguments.seed, device=device), time.perf_counter()
    if arguments.distribution:
        facts = _write_values(arguments, rng)
        written = f"{math.prod(facts['shape']):,} values of {arguments.distribution}"
    else:
        facts = _write_bytes(arguments, rng, device)
        written = f"{arguments.bytes:,} bytes"
    if piped:
        return None
    seed, seconds = rng.state["seed"], time.perf_counter() - began
    return Report(
        {"device": device.name, "seed": seed, "seconds": seconds, **facts},
        f"{written} from seed {seed} on {device.name} in {duration(seconds)}",
    )
