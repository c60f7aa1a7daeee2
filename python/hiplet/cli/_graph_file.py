"""The options for reading a graph, which `pagerank` and `walk` share."""

import argparse
import csv

from .. import graph
from . import _arguments
from ._arguments import count
from ._report import working

_READING = ("weighted", "columns", "labels", "sizes", "num_vertices", "weight_dtype", "bipartite")
_BUILDING = ("repeats", "self_loops", "device")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    switch = argparse.BooleanOptionalAction
    reading = parser.add_argument_group("the graph")
    reading.add_argument("--format", choices=graph.FORMATS, help="(default: from the file)")
    reading.add_argument("--directed", action=switch, help="(default: unless the file says not)")
    reading.add_argument("--undirected", dest="directed", action="store_false", default=None)
    reading.add_argument(
        "--bipartite", action=switch, help="whether sources and targets are two sets"
    )
    reading.add_argument("--weighted", action=switch, help="(default: as the format says)")
    reading.add_argument("--repeats", choices=("add", "first"), default="add")
    reading.add_argument("--self-loops", choices=("keep", "drop"), default="keep")
    reading.add_argument(
        "--columns",
        type=lambda text: [_arguments.column(name) for name in next(csv.reader([text]), [])],
        metavar="SOURCE,TARGET[,WEIGHT]",
        help="names, or numbers from 0",
    )
    reading.add_argument("--labels", choices=("int", "text"), help="(default: from the file)")
    reading.add_argument("--sizes", action=switch, help="whether the first line is 'n m'")
    reading.add_argument("--num-vertices", type=count, metavar="N", help="they are 0 to N - 1")
    reading.add_argument(
        "--weight-dtype", type=_arguments.dtype, metavar="DTYPE", help="of a Galois file's weights"
    )
    _arguments.add_dialect(parser)


def read(arguments: argparse.Namespace) -> graph.Graph:
    options = {name: getattr(arguments, name) for name in _READING + _BUILDING}
    options |= _arguments.dialect(arguments)
    options |= {} if arguments.directed is None else {"directed": arguments.directed}
    with working("reading"):
        return graph.read(arguments.file, arguments.format, **options)
