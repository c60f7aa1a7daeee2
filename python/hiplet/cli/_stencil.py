"""Step a rule in C over grids in files."""

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._device import choose
from .._errors import CompileError
from .._files.dialect import Dialect
from .._view import exactly
from ..cdf import read_keys
from ..stencil import Stencil
from . import _arguments, _output
from ._arguments import by_name, count, number
from ._report import Report, duration, table, working

Fields = dict[str, NDArray[Any]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "fields",
        nargs="+",
        metavar="[NAME[:DTYPE]=]FILE",
        help="a field's cells: .npy or text (default name: u)",
    )
    rules = parser.add_mutually_exclusive_group(required=True)
    rules.add_argument("--rule", action="append", help="C code; repeat it for sub-steps")
    rules.add_argument("--rule-file", action="append", metavar="FILE", help="the same from files")
    parser.add_argument("--helpers-file", metavar="FILE", help="C functions that rules may call")
    parser.add_argument("--radius", type=count, default=1, metavar="N", help="(default: 1)")
    parser.add_argument("--steps", type=count, default=1, metavar="N", help="(default: 1)")
    parser.add_argument(
        "--param",
        action="append",
        default=[],
        metavar="NAME[:DTYPE]=VALUE",
        help="a number, or @FILE with one for each step",
    )
    parser.add_argument(
        "--boundary",
        default="constant",
        metavar="MODE",
        help="constant, nearest, wrap, reflect or mirror; or by axis, as in wrap,nearest:constant",
    )
    parser.add_argument(
        "--halo-value", action="append", default=[], metavar="[NAME=]VALUE", help="(default: 0)"
    )
    parser.add_argument("--shape", type=_arguments.counts, metavar="N,N", help="of flat files")
    parser.add_argument("--dtype", type=_arguments.dtype, help="(default: a .npy's, or float64)")
    parser.add_argument("--first-step", type=count, default=0, metavar="N", help="to resume a run")
    parser.add_argument("--seed", type=int, default=0, help="of the rule's rng")
    parser.add_argument(
        "--memory-limit", type=count, metavar="BYTES", help="stream the grid through this much"
    )
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="[NAME=]FILE",
        help="write a field: .npy, .bin or text (default name: the first field's)",
    )
    parser.add_argument("--plot", metavar="FILE", help="draw the fields")
    _arguments.add_dialect(parser)


def _typed(settings: dict[str, str], default: Any) -> dict[str, tuple[Any, str]]:
    """Splits the `:DTYPE` off each name."""
    typed: dict[str, tuple[Any, str]] = {}
    for key, value in settings.items():
        name, _, dtype = key.partition(":")
        if name in typed:
            raise ValueError(f"{name} is given twice")
        typed[name] = _arguments.dtype(dtype) if dtype else default, value
    return typed


def _read_fields(files: dict[str, tuple[Any, str]], arguments: argparse.Namespace) -> Fields:
    from .._files.grid import read_grid  # it needs pyarrow

    dialect = Dialect(**_arguments.dialect(arguments))
    with working("reading"):
        return {
            name: read_grid(path, dtype, arguments.shape, dialect)
            for name, (dtype, path) in files.items()
        }


def _params(settings: list[str], fields: Fields) -> Fields:
    """They are float32 beside float32 fields, whose arithmetic a double would widen."""
    reals = {cells.itemsize for cells in fields.values() if cells.dtype.kind == "f"}
    default = np.dtype(np.float32 if reals == {4} else np.float64)
    return {
        name: exactly(read_keys(text[1:]) if text.startswith("@") else number(text), dtype, name)
        for name, (dtype, text) in _typed(by_name(settings), default).items()
    }


def _boundary(text: str) -> Any:
    axes = [axis if ":" not in axis else tuple(axis.split(":")) for axis in text.split(",")]
    return text if axes == [text] else axes


def _source(path: str) -> str:
    return Path(path).read_text("utf-8-sig", errors="replace")


def _summary(cells: NDArray[Any]) -> dict[str, Any]:
    finite = cells[np.isfinite(cells)]
    return {
        "dtype": cells.dtype.name,
        "min": finite.min().item() if finite.size else None,
        "mean": float((finite / np.float64(finite.size)).sum()) if finite.size else None,
        "max": finite.max().item() if finite.size else None,
        "not_finite": cells.size - finite.size,
    }


def _draw(plot: _output.Plot, fields: Fields, title: str) -> None:
    """Of three dimensions, the middle plane."""
    plot.figure.set_figwidth(5 * len(fields))
    for place, (name, cells) in enumerate(fields.items(), 1):
        axes = plot.figure.add_subplot(1, len(fields), place, title=name)
        if cells.ndim == 1:
            axes.plot(cells)
        else:
            plot.figure.colorbar(axes.imshow(cells[len(cells) // 2] if cells.ndim == 3 else cells))
    plot.save(title)


def _step(arguments: argparse.Namespace, fields: Fields, device: str) -> Fields:
    params, halos = _params(arguments.param, fields), by_name(arguments.halo_value, default="")
    halos = dict.fromkeys(fields, halos.pop("", "0")) | halos
    stencil = Stencil(
        arguments.rule or [_source(path) for path in arguments.rule_file],
        {name: cells.dtype for name, cells in fields.items()},
        {name: value.dtype for name, value in params.items()},
        arguments.radius,
        helpers=_source(arguments.helpers_file) if arguments.helpers_file else "",
        device=device,
    )
    try:
        return stencil.run(  # type: ignore[no-any-return]
            fields,
            arguments.steps,
            params,
            _boundary(arguments.boundary),
            {name: number(text) for name, text in halos.items()},
            first_step=arguments.first_step,
            seed=arguments.seed,
            memory_limit=arguments.memory_limit,
        )
    except CompileError as error:
        lines = str(error).splitlines()
        errors = (line for line in lines if "error" in line or line.startswith("the rule"))
        raise CompileError(next(errors, str(error))) from None


def run(arguments: argparse.Namespace) -> Report | None:
    files = _typed(by_name(arguments.fields, default="u"), arguments.dtype)
    outputs = by_name(arguments.output, default=next(iter(files)))
    if unknown := outputs.keys() - files.keys():
        raise ValueError(f"there is no field {min(unknown)} to write, only {', '.join(files)}")
    inputs = [path for _, path in files.values()] + (arguments.rule_file or [])
    inputs += [arguments.helpers_file, *(one.partition("=@")[2] for one in arguments.param)]
    _output.check([*outputs.values(), arguments.plot], inputs)
    for path in outputs.values():
        _output.format_of(path, _output.GRIDS)
    plot = arguments.plot and _output.Plot(arguments.plot)

    fields, device = _read_fields(files, arguments), choose(arguments.device).name
    with working("stepping") as work:
        fields = _step(arguments, fields, device)
    for name, path in outputs.items():
        _output.save(path, fields[name])
    if plot:
        _draw(plot, fields, f"after step {arguments.first_step + arguments.steps}")
    if any(map(_output.is_standard_output, outputs.values())):
        return None

    shape = next(iter(fields.values())).shape
    summaries = {name: _summary(cells) for name, cells in fields.items()}
    facts = {"device": device, "shape": shape, "steps": arguments.steps, "seconds": work.seconds}
    rows = [
        (name, dtype, *(f"{math.nan if x is None else x:.7g}" for x in values), not_finite)
        for name, summary in summaries.items()
        for dtype, *values, not_finite in [summary.values()]
    ]
    return Report(
        facts | {"fields": summaries},
        f"{arguments.steps:,} steps of {' x '.join(map(str, shape))} cells on {device} "
        f"in {duration(work.seconds)}, with any compiling\n\n"
        + table(
            ("field", "dtype", "min", "mean", "max", "not finite"), rows, "min,mean,max,not finite"
        ),
    )
