"""Rank the vertices of a graph in a file."""

import argparse
import csv
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from .. import graph
from .._files import columnar
from . import _graph_file, _output
from ._arguments import count
from ._report import Report, duration, table, working

_SOLVING = ("damping", "tol", "method", "dtype", "iterations", "max_iterations", "crossover")

# A spreadsheet would run these as formulas, or take them for numbers and dates that it then
# writes its own way. It keeps 15 digits of an integer.
_ALTERED = re.compile(
    r"[=+\-@'\s].*|[\d.($][\d.,/:%\-+e )]*|true|false"
    r"|(jan|feb|mar|march|apr|may|jun|jul|aug|sep|sept|oct|nov|dec)[- ]?\d+",
    re.DOTALL | re.IGNORECASE,
)
_SHORT_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="edges, Parquet, adjacency, .mtx, DIMACS, ...")
    parser.add_argument("--top", type=count, default=10, metavar="K", help="vertices to print")
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="write all ranks: .csv, .tsv, .json, .parquet, .arrow",
    )
    parser.add_argument("--stats", metavar="FILE", help="write times and rounds as JSON")
    parser.add_argument("--plot", metavar="FILE", help="draw the times and rounds")

    solving = parser.add_argument_group("solving")
    solving.add_argument("--damping", type=float, default=0.85, help="(default: 0.85)")
    solving.add_argument("--tol", type=float, help="on the L1 error (default: 1e-6; float32 1e-5)")
    solving.add_argument("--method", choices=("auto", "push", "pull"), default="auto")
    solving.add_argument("--dtype", choices=("float32", "float64"), help="of the ranks")
    solving.add_argument(
        "--personalize", action="append", metavar="LABEL", help="restart here; may be repeated"
    )
    solving.add_argument("--iterations", type=count, metavar="N", help="sweep exactly N times")
    solving.add_argument("--max-iterations", type=count, metavar="N", help="fail after N")
    solving.add_argument(
        "--crossover", type=count, metavar="N", help="finish a worklist below N on the CPU"
    )

    _graph_file.add_arguments(parser)


def _spreadsheet_text(label: object) -> str:
    text = str(label)
    return f"'{text}" if _ALTERED.fullmatch(text) and not _SHORT_INTEGER.fullmatch(text) else text


def _write_ranks(path: str, result: graph.PageRank) -> None:
    form = _output.format_of(path, _output.RANKS)
    if form in columnar.SUFFIXES:
        _output.write_tables(path, result.to_arrow().to_batches(1 << 20) or [result.to_arrow()])
        return
    labels, ranks = result.graph.ids.tolist(), result.ranks.tolist()
    with _output.created_text(path) as file:
        if form == ".json":
            json.dump({"labels": labels, "ranks": ranks}, file)
            return
        rows = csv.writer(file, "excel-tab" if form == ".tsv" else "excel")
        rows.writerow(("label", "rank"))
        rows.writerows(zip(map(_spreadsheet_text, labels), ranks, strict=True))


def _draw(plot: _output.Plot, stats: dict[str, Any], title: str) -> None:
    times, worklists, blocks = plot.figure.subplots(1, 3)
    phases = {name: 1e3 * value for name, value in stats["seconds"].items() if name != "total"}
    times.bar_label(times.barh(list(phases), list(phases.values())), fmt="%.2f")
    times.set(xlabel="milliseconds", xmargin=0.25)
    times.invert_yaxis()
    rounds = np.arange(len(stats["rounds"])) + 1
    for axes, key in ((worklists, "worklist"), (blocks, "blocks")):
        axes.plot(rounds, [one[key] for one in stats["rounds"]], ".-")
        axes.set(xlabel="round", ylabel=key, ylim=(0, None))
    plot.save(title)


def _given(arguments: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names}


def _restarts(built: graph.Graph, labels: list[str] | None) -> dict[Any, float] | None:
    numbered = built.ids.dtype.kind == "i"
    typed = (int(x) if numbered and re.fullmatch(r"-?\d+", x) else x for x in labels or ())
    return dict.fromkeys(typed, 1.0) or None


def run(arguments: argparse.Namespace) -> Report | None:
    outputs = arguments.output, arguments.stats, arguments.plot
    _output.check(outputs, [arguments.file])
    _output.format_of(arguments.output or "", _output.RANKS)
    _output.format_of(arguments.stats or "", (".json",))
    plot = arguments.plot and _output.Plot(arguments.plot)
    built = _graph_file.read(arguments)
    with working("ranking"):
        restarts = _restarts(built, arguments.personalize)
        result = graph.pagerank(built, personalization=restarts, **_given(arguments, _SOLVING))

    stats, top = result.stats, result.top(arguments.top)
    if arguments.output:
        with working("writing"):
            _write_ranks(arguments.output, result)
    if arguments.stats:
        with _output.created_text(arguments.stats) as file:
            json.dump(stats, file, indent=1)
    if plot:
        _draw(plot, stats, f"{Path(arguments.file).name}: {stats['method']} on {stats['device']}")
    if any(map(_output.is_standard_output, outputs)):
        return None

    facts = {"vertices": built.num_vertices, "arcs": built.num_edges, "weighted": built.weighted}
    facts |= {name: value for name, value in stats.items() if name != "rounds"}
    rows = [
        (place, label if str(label).isprintable() else repr(label), f"{rank:.9f}")
        for place, (label, rank) in enumerate(top, 1)
    ]
    return Report(
        {**facts, "top": [{"label": label, "rank": rank} for label, rank in top]},
        f"{built.num_vertices:,} vertices and {built.num_edges:,} "
        f"{'weighted' if built.weighted else 'unweighted'} arcs, "
        f"read in {duration(stats['seconds']['load'])}\n"
        f"{stats['iterations']} iterations of {stats['method']} on {stats['device']} "
        f"in {duration(stats['seconds']['pagerank'])}; "
        f"L1 error at most {result.error_bound:.2e}\n\n"
        + table(("#", "vertex", "rank"), rows, "#,rank"),
    )
