"""From text labels, in a file or a data frame, to a graph."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import hiplet as hl
from hiplet.graph import Graph, pagerank

from .harness import Contest, case, require

EDGES, LABELS = 3_000_000, 300_000


def edge_table(edges: int = EDGES, labels: int = LABELS) -> Any:
    import pyarrow as pa

    rng = np.random.default_rng(0)
    names = pa.array([f"user_{number:x}" for number in rng.integers(0, 2**40, labels)])
    return pa.table(
        {end: names.take(rng.integers(0, labels, edges)) for end in ("source", "target")}
    )


def same_ranks(ours: Graph, theirs: tuple[Graph, Any]) -> None:
    graph, labels = theirs[0], np.asarray(theirs[1], object)
    order = np.argsort(labels)
    require(ours.num_edges == EDGES and (ours.ids == labels[order]).all(), "the labels differ")
    distance = np.abs(pagerank(ours).ranks - pagerank(graph).ranks[order]).sum()
    require(distance <= 2e-6, "the ranks differ")


@case(
    "read.labels",
    "a CSV of 3 M edges with text labels, from the file to a graph",
    "pyarrow read_csv and dictionary_encode, then from_edges on the codes",
    0.7,
    on_gpu=False,
)
def labels(device: hl.Device) -> Iterator[tuple[str, Contest]]:
    import pyarrow as pa
    import pyarrow.csv

    with tempfile.TemporaryDirectory() as folder:
        for name, quoting in (("plain", "none"), ("quoted", "all_valid")):
            path = Path(folder, f"{name}.csv")
            pyarrow.csv.write_csv(
                edge_table(), path, pyarrow.csv.WriteOptions(quoting_style=quoting)
            )

            def peer(path: Path = path) -> tuple[Graph, Any]:
                source, target = pyarrow.csv.read_csv(path).columns
                ends = pa.chunked_array(source.chunks + target.chunks).dictionary_encode()
                ends = ends.combine_chunks()
                codes, names = ends.indices.to_numpy(), ends.dictionary
                return Graph.from_edges(
                    codes[:EDGES], codes[EDGES:], None, len(names), device=device
                ), names

            yield (
                name,
                Contest(lambda path=path: hl.graph.read(path, device=device), peer, same_ranks),
            )


@case(
    "read.frame",
    "from_frame on 3 M edges of pandas strings",
    "pd.factorize, then from_edges on the codes",
    0.9,
    on_gpu=False,
)
def frame(device: hl.Device) -> Iterator[tuple[str, Contest]]:
    import pandas as pd

    for dtype in ("string[pyarrow]", "object"):
        table = edge_table().to_pandas().astype(dtype)

        def peer(table: Any = table) -> tuple[Graph, Any]:
            codes, names = pd.factorize(pd.concat([table["source"], table["target"]]))
            return Graph.from_edges(
                codes[:EDGES], codes[EDGES:], None, len(names), device=device
            ), names

        def ours(table: Any = table) -> Graph:
            return Graph.from_frame(table, "source", "target", device=device)

        yield dtype, Contest(ours, peer, same_ranks)
