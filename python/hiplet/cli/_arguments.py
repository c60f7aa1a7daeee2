"""Arguments that several commands take."""

import argparse
import re
from typing import Any

import numpy as np

from .._files.dialect import Dialect
from ..cdf import _read
from ._report import working

_FACTORS = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_FACTORS |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}


def count(text: str) -> int:
    parts = re.fullmatch(r"(\d+)(\D*)", text)
    if not parts or parts[2] not in _FACTORS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a count, such as 500, 20k or 4Gi")
    return int(parts[1]) * _FACTORS[parts[2]]


def positive(text: str) -> int:
    if not (number := count(text)):
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def counts(text: str) -> tuple[int, ...]:
    return tuple(positive(part.strip()) for part in text.split(","))


def number(text: str) -> int | float:
    try:
        return int(text) if re.fullmatch(r"[-+]?\d+", text) else float(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a number") from None


def dtype(text: str) -> np.dtype[Any]:
    try:
        if (found := np.dtype(text)).kind in "biuf" and found.itemsize <= 8:
            return found
    except (TypeError, SyntaxError):
        pass
    raise ValueError(f"{text!r} is not a numeric type, such as float32 or uint64")


def column(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def by_name(settings: list[str], default: str | None = None) -> dict[str, str]:
    """Of arguments like `NAME=VALUE`. One with no name is the `default`'s."""
    named: dict[str, str] = {}
    for setting in settings:
        parts = re.fullmatch(r"(\w+(?::\w+)?)=(.*)", setting)
        name, value = parts.groups() if parts else (default, setting)
        if name is None:
            raise ValueError(f"{setting!r} needs a name, as in NAME={setting}")
        if name in named:
            raise ValueError(f"{name} is given twice")
        named[name] = value
    return named


def add_dialect(parser: argparse.ArgumentParser) -> None:
    text = parser.add_argument_group("text files")
    text.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns"
    )
    text.add_argument(
        "--delimiter",
        type=lambda given: given.replace(r"\t", "\t"),
        metavar="CHAR",
        help=r"between fields: such as ',', '\t', or ' ' for any blanks",
    )
    text.add_argument("--decimal", default=".", metavar="CHAR", help="the decimal mark: . or ,")
    text.add_argument("--comments", metavar="CHARS", help="that start a comment (default: #%%)")
    text.add_argument("--skip", type=count, default=0, metavar="N", help="lines to pass over")
    text.add_argument("--encoding", default="utf-8", help="such as utf-16 or cp1252")


def dialect(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in vars(Dialect())}


def add_key_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="text, CSV, Parquet, Arrow, .npy, raw or SOSD")
    parser.add_argument("--format", choices=_read.FORMATS, help="(default: from the file)")
    parser.add_argument("--column", type=column, help="a name, or a number from 0")
    parser.add_argument("--dtype", type=dtype, help="of the keys; a raw file needs it")
    add_dialect(parser)


def read_key_file(arguments: argparse.Namespace, mapped: bool = False) -> _read.Keys:
    chosen = arguments.format, arguments.column, arguments.dtype
    with working("reading"):
        return _read.load(arguments.file, *chosen, Dialect(**dialect(arguments)), mapped)
