"""The `hiplet` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import contextlib
import io
import json
import os
import shlex
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from .. import __version__
from .._device import choose
from .._errors import Error
from .._files.refusal import Refusal
from . import _cdf, _compile, _demo, _info, _pagerank, _random, _sort, _stencil, _walk

__all__ = ["main"]

_COMMANDS = {
    "info": _info,
    "demo": _demo,
    "compile": _compile,
    "pagerank": _pagerank,
    "cdf": _cdf,
    "sort": _sort,
    "walk": _walk,
    "stencil": _stencil,
    "random": _random,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="hiplet",
        description="HIP kernels for AMD GPUs, NVIDIA GPUs and CPUs.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"hiplet {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        command.add_argument(
            "--device", help="such as rocm:0, cuda:0 or cpu (default: HIPLET_DEVICE, or the best)"
        )
        command.add_argument("--json", action="store_true", help="print the report as JSON")
    if not argv or argv[0] not in _COMMANDS:
        return parser.parse_args(argv)
    # Only a parser without subcommands lets options come between its positional arguments.
    chosen = argparse.Namespace(command=argv[0])
    return commands.choices[argv[0]].parse_intermixed_args(argv[1:], chosen)


def _complain(message: object, *_where: Any) -> None:
    print("hiplet:", *str(message).splitlines(), file=sys.stderr)


def _as_flag(option: str, value: Any) -> str:
    name = option.replace("_", "-")
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    value = ",".join(map(str, value)) if isinstance(value, tuple) else value
    return f"--{name}" if value is ... else f"--{name} {shlex.quote(str(value))}"


def _cause(error: Exception) -> str:
    if isinstance(error, Refusal):
        return error.explain(_as_flag)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__


def _run(arguments: argparse.Namespace) -> int:
    if arguments.device is not None:
        choose(arguments.device)  # so that a wrong name is found before a large file is read
    report = _COMMANDS[arguments.command].run(arguments)
    if report is None:
        return 0
    print(json.dumps(report.facts, allow_nan=False) if arguments.json else report.text, flush=True)
    if report.failure:
        _complain(report.failure)
    return 1 if report.failure else 0


@contextlib.contextmanager
def _exiting_on(*signals: signal.Signals) -> Iterator[None]:
    """Has them unwind the command as Ctrl-C does, so that it removes any unfinished file."""
    is_main = threading.current_thread() is threading.main_thread()
    fatal = [one for one in signals if is_main and signal.getsignal(one) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command line, by default the process's, and returns its exit status."""
    arguments = _parse(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(), _exiting_on(signal.SIGTERM, signal.SIGHUP):
        warnings.showwarning = _complain  # type: ignore[assignment]
        try:
            return _run(arguments)
        except BrokenPipeError:
            # Python flushes once more at exit, which would fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 128 + signal.SIGPIPE
        except KeyboardInterrupt:
            _complain("interrupted")
            return 128 + signal.SIGINT
        except (Error, OSError, ValueError, TypeError, OverflowError, MemoryError) as error:
            _complain(_cause(error))
            return 1
