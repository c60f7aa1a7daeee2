"""What `hiplet walk` does with a graph: random walks, written as sentences for word2vec."""

import argparse
import contextlib
import re
import sys
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from ..cdf import read_keys
from ..graph import Graph
from ..graph._folder import is_saved
from ..random import Generator
from . import _graph_file, _output
from ._arguments import positive
from ._report import Report, duration, working

STEPS, ROUNDS = 80, 10

# Each batch is a launch of the generator, so a change to this would change a seed's walks.
_VERTICES_AT_ONCE = 1 << 22
_WALKS_SHOWN, _WORDS_SHOWN = 10, 12
_FORMATS = (".txt", ".npy", *_output.RAW)
_ESCAPED = re.compile(r"[\s%\x00-\x1f]")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    walking = parser.add_argument_group("walks on a graph")
    walking.add_argument(
        "--rounds",
        type=positive,
        metavar="N",
        help=f"walks from each start (default: {ROUNDS} from every vertex, or else 1)",
    )
    walking.add_argument("--p", type=float, default=1.0, help="node2vec's return parameter")
    walking.add_argument("--q", type=float, default=1.0, help="node2vec's in-out parameter")
    walking.add_argument(
        "--restart", type=float, default=0.0, metavar="CHANCE", help="of going back to the start"
    )
    _graph_file.add_arguments(parser)


def options_given(arguments: argparse.Namespace) -> list[str]:
    """Those of `add_arguments` that don't have their defaults."""
    add_arguments(parser := argparse.ArgumentParser())
    defaults = vars(parser.parse_args([]))
    return [name for name, value in defaults.items() if getattr(arguments, name) != value]


def _opened(arguments: argparse.Namespace) -> Graph:
    if not is_saved(arguments.file):
        if arguments.cache_bytes:
            raise ValueError("--cache-bytes is for a saved graph, and this one is read whole")
        return _graph_file.read(arguments)
    for name in options_given(arguments):
        if name not in ("rounds", "p", "q", "restart", "weighted"):
            flag = "undirected" if name == "directed" and not arguments.directed else name
            raise ValueError(f"a saved graph has no use for --{flag.replace('_', '-')}")
    return Graph.open(arguments.file, arguments.cache_bytes, device=arguments.device)


def _listed(path: str, graph: Graph) -> NDArray[np.int64]:
    """Text labels are one to a line."""
    if not graph.num_vertices or not isinstance(graph.ids[0], str | bytes):
        return graph.vertices_of(read_keys(path).tolist())
    with open(path, encoding="utf-8-sig") as file:
        labels = list(filter(None, map(str.strip, file)))
    return graph.vertices_of(labels if isinstance(graph.ids[0], str) else map(str.encode, labels))


def _starts(arguments: argparse.Namespace, graph: Graph, rng: Generator) -> NDArray[Any]:
    if arguments.starts:
        if not len(listed := _listed(arguments.starts, graph)):
            raise ValueError(f"{arguments.starts} has no labels")
        return listed
    if not graph.num_vertices:
        raise ValueError(f"{arguments.file} has no vertices")
    if arguments.walkers:
        return rng.integers(graph.num_vertices, size=arguments.walkers)  # type: ignore[no-any-return]
    return np.arange(graph.num_vertices)


def _word(label: object) -> str:
    """word2vec splits at blanks, so those are escaped as in a URL."""
    if isinstance(label, bytes):
        return quote(label) or "%"
    return _ESCAPED.sub(lambda found: quote(found[0]), str(label)) or "%"


class _Sentences:
    """Turns walks into lines of labels, each of which stops at any dead end."""

    def __init__(self, labels: NDArray[Any]) -> None:
        import pyarrow as pa

        if labels.dtype.kind == "i":
            self._words = pa.array(labels).cast(pa.large_string())
        else:
            self._words = pa.array(list(map(_word, labels.tolist())), pa.large_string())

    def __call__(self, walks: NDArray[Any]) -> bytes:
        import pyarrow as pa
        import pyarrow.compute as pc

        def joined(items: Any, bounds: Any, separator: str) -> Any:
            groups = pa.LargeListArray.from_arrays(bounds, items)
            return pc.binary_join(groups, pa.scalar(separator, pa.large_string()))

        taken = walks >= 0
        bounds = np.append(0, taken.sum(axis=1).cumsum())
        lines = joined(self._words.take(walks[taken]), bounds, " ")
        return bytes(joined(lines, [0, len(lines)], "\n")[0].as_buffer()) + b"\n"


class _Corpus:
    """Batches of walks, which are made as they are needed, and so may outgrow memory."""

    def __init__(self, arguments: argparse.Namespace, graph: Graph) -> None:
        self._graph = graph
        self._for_starts, self._for_walks = Generator(arguments.seed, device=graph.device).spawn(2)
        self._starts = _starts(arguments, graph, self._for_starts)
        self._from_all = not arguments.starts and not arguments.walkers
        self._rounds = arguments.rounds or (ROUNDS if self._from_all else 1)
        self.steps = STEPS if arguments.steps is None else arguments.steps
        self.count = self._rounds * len(self._starts)
        self._options = {
            name: getattr(arguments, name) for name in ("p", "q", "restart", "weighted")
        }
        self.first = self._walk(self._starts[:0], 0)  # which checks the options, and compiles
        self.steps_taken, self.seconds = 0, 0.0

    def _walk(self, starts: NDArray[Any], rng: Generator | int) -> Any:
        return self._graph.random_walks(starts, self.steps, rng, dtype=np.int32, **self._options)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        """word2vec learns best if each round takes the vertices in a new order."""
        at_once = max(_VERTICES_AT_ONCE // (self.steps + 1), 1)
        for _ in range(self._rounds):
            starts = self._for_starts.permutation(self._starts) if self._from_all else self._starts
            for at in range(0, len(starts), at_once):
                began = time.perf_counter()
                walks = self._walk(starts[at : at + at_once], self._for_walks)
                self.seconds += time.perf_counter() - began
                self.steps_taken += int(np.count_nonzero(walks >= 0)) - len(walks)
                self.first = np.vstack([self.first, walks[: _WALKS_SHOWN - len(self.first)]])
                yield walks


def _write(path: str | None, corpus: _Corpus, graph: Graph) -> None:
    if path and _output.format_of(path, _FORMATS) != ".txt":
        _output.write_array(path, corpus, (corpus.count, corpus.steps + 1))
        return
    with contextlib.ExitStack() as stack:
        quiet = _output.is_standard_output(path) and sys.stdout.isatty()
        work, done = stack.enter_context(working("walking", in_pieces=True, quiet=quiet)), 0
        if path:
            file, sentences = stack.enter_context(_output.created(path)), _Sentences(graph.ids)
        for walks in corpus:
            if path:
                file.write(sentences(walks))
            work.advance((done := done + len(walks)) / corpus.count)


def run(arguments: argparse.Namespace) -> Report | None:
    _output.check([arguments.output], [arguments.file, arguments.starts])
    _output.format_of(arguments.output or "", _FORMATS)
    graph = _opened(arguments)
    with working("preparing"):
        corpus = _Corpus(arguments, graph)
    _write(arguments.output, corpus, graph)
    if _output.is_standard_output(arguments.output):
        return None

    facts = {"device": graph.device.name, "vertices": graph.num_vertices, "arcs": graph.num_edges}
    facts |= {"walks": corpus.count, "steps": corpus.steps, "steps_taken": corpus.steps_taken}
    shown = [graph.ids[walk[walk >= 0]].tolist() for walk in corpus.first[:, : _WORDS_SHOWN + 1]]
    lines = [
        [*map(_word, one[:_WORDS_SHOWN]), *("..." for _ in one[_WORDS_SHOWN:])] for one in shown
    ]
    return Report(
        facts | {"seconds": corpus.seconds},
        f"{corpus.count:,} walks took {corpus.steps_taken:,} steps among {graph.num_vertices:,} "
        f"vertices on {graph.device.name} in {duration(corpus.seconds)}\n\n"
        + "\n".join(map(" ".join, lines)),
    )
