"""Building graphs."""

import contextlib
import functools
import os
import time
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._array import is_on_device, operand
from .._convert import columns_of, to_numpy
from .._device import GPU_PLATFORMS, Device, DeviceLike, choose, devices
from .._native import check, create, ffi, integer, lib, options
from ._arguments import MOST_VERTICES, check_choices, check_options, edge_column
from ._folder import c_path, save
from ._labels import as_text, integer_places, named_places, number, refuse_null_labels
from ._sampling import CSR, Allocate, Sampling, c_rows

if TYPE_CHECKING:
    from ._stored import StoredGraph

PICKLE_VERSION = 1


def check_pickle_version(state: dict[str, Any]) -> None:
    if (version := state["version"]) != PICKLE_VERSION:
        raise ValueError(
            f"this pickle has version {version}, and this release knows {PICKLE_VERSION}"
        )


def device_if_here(name: str) -> str | None:
    is_gpu = name.partition(":")[0] in GPU_PLATFORMS.values()
    return name if not is_gpu or name in map(str, devices()) else None


def _integer_labels(labels: Any, name: str) -> Any:
    if is_on_device(labels):
        return labels
    numbers = to_numpy(labels, name)
    if numbers.dtype.kind == "f" and numbers.size:
        raise TypeError(
            f"{name} must hold integers or text, not {numbers.dtype}: "
            "drop any NaN, and convert it with astype"
        )
    return numbers


class Graph(Sampling):
    """A directed graph on a device, ready for any number of solves. See the `from_` methods.

    They all take `directed=False` for an arc each way, `repeats="first"` to keep one of equal
    arcs instead of adding them up, `self_loops="drop"`, and `device`. `ids[i]` is vertex i's label.
    """

    def __init__(
        self,
        constructor: Any,
        first: Any,
        targets: Any,
        weights: Any,
        num_vertices: int | None,
        *,
        directed: bool = True,
        repeats: str = "add",
        self_loops: str = "keep",
        device: DeviceLike = None,
    ) -> None:
        began = time.perf_counter()
        check_choices(repeats=repeats, self_loops=self_loops)
        columns = [edge_column(one, np.int64, "a vertex", device) for one in (first, targets)]
        values = None if weights is None else edge_column(weights, np.float64, "weights", device)
        vertices = (
            None
            if num_vertices is None
            else integer(num_vertices, "num_vertices", most=MOST_VERTICES)
        )
        settings = options(
            "graph",
            vertices=vertices,
            undirected=not directed,
            drop_repeats=repeats == "first",
            drop_self_loops=self_loops == "drop",
        )
        home = choose(
            device,
            *columns,
            values,
            host_bytes=8 * (columns[1].size + (vertices or columns[0].size)),
        )
        views = columns[0].view, columns[1].view, values.view if values else ffi.NULL
        self._graph = create("graph", constructor, home._context, *views, settings)
        numbered = vertices is not None or constructor == lib.hiplet_graph_from_csr
        self._set_up(home, self._describe(), numbered=numbered, symmetric=not directed)
        self._from_device = any(column.device for column in columns)
        self.seconds["build"] = time.perf_counter() - began

    def _set_up(self, device: Device, info: Any, *, numbered: bool, symmetric: bool) -> None:
        """All that a graph has whether it is on a device or on disk."""
        self.device = device
        self.num_vertices: int = info.vertices
        self.num_edges: int = info.arcs
        self.weighted = bool(info.weighted)
        self.seconds = {"load": 0.0, "build": 0.0}
        self._numbered, self._symmetric = numbered, symmetric
        self._from_device, self._adjacencies = False, {}

    @classmethod
    def from_edges(
        cls,
        src: Any,
        dst: Any,
        weights: Any = None,
        num_vertices: int | None = None,
        **choices: Any,
    ) -> "Graph":
        """The vertices are 0 .. `num_vertices` - 1, or else the integer or text labels seen."""
        check_options(choices, "weights")
        return cls._from_columns({"src": src, "dst": dst}, weights, num_vertices, choices)

    @classmethod
    def from_frame(
        cls,
        table: Any,
        src: Hashable,
        dst: Hashable,
        weight: Hashable | None = None,
        *,
        num_vertices: int | None = None,
        **choices: Any,
    ) -> "Graph":
        """`from_edges` on the named columns of a pandas, Polars or Arrow table."""
        check_options(choices, "weight")
        names = (src, dst) if weight is None else (src, dst, weight)
        sources, targets, weights, *_ = *columns_of(table, *names), None
        if src == dst:
            raise ValueError(f"src and dst must be different columns, not both {src!r}")
        ends = {f"column {src!r}": sources, f"column {dst!r}": targets}
        if weights is not None and not is_on_device(weights):
            weights = to_numpy(weights, f"column {weight!r}")
        return cls._from_columns(ends, weights, num_vertices, choices)

    @classmethod
    def _from_columns(
        cls, ends: dict[str, Any], weights: Any, num_vertices: int | None, choices: dict[str, Any]
    ) -> "Graph":
        texts = {name: as_text(labels, name) for name, labels in ends.items()}
        numeric = [name for name, text in texts.items() if text is None]
        if len(numeric) == 2:
            src, dst = (_integer_labels(one, name) for name, one in ends.items())
            return cls(lib.hiplet_graph_from_edges, src, dst, weights, num_vertices, **choices)
        if numeric:
            raise TypeError(
                f"the labels must all be integers or all text, but {numeric[0]} alone is not text"
            )
        if num_vertices is not None:
            raise ValueError("num_vertices needs vertices that are numbered, not named")
        labels, (src, dst) = number(*texts.values())
        if all(isinstance(one, np.ndarray) for one in ends.values()):
            labels = labels.astype(np.result_type(*ends.values()))
        graph = cls(lib.hiplet_graph_from_edges, src, dst, weights, len(labels), **choices)
        return graph._named(labels)

    @classmethod
    def from_csr(cls, offsets: Any, targets: Any, weights: Any = None, **choices: Any) -> "Graph":
        """Vertex v has arcs to `targets[offsets[v]:offsets[v + 1]]`."""
        check_options(choices, "weights")
        return cls(lib.hiplet_graph_from_csr, offsets, targets, weights, None, **choices)

    @classmethod
    def from_scipy(cls, matrix: Any, weighted: bool = True, **choices: Any) -> "Graph":
        """Entry (i, j) of a square sparse matrix, SciPy's or CuPy's, is an arc from i to j."""
        check_options(choices, "weighted")
        if not hasattr(matrix, "tocoo"):
            raise TypeError(f"matrix must be a sparse matrix, not {type(matrix).__name__}")
        if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"an adjacency matrix must be square, not {matrix.shape}")
        entries = matrix.tocoo()
        return cls.from_edges(
            entries.row, entries.col, entries.data if weighted else None, matrix.shape[0], **choices
        )

    @classmethod
    def from_networkx(cls, graph: Any, weight: str | None = "weight", **choices: Any) -> "Graph":
        """Edges with no attribute `weight` weigh 1. Nodes that don't sort keep their order."""
        check_options(choices, "weight")
        if not hasattr(graph, "edges"):
            raise TypeError(f"graph must be a NetworkX graph, not {type(graph).__name__}")
        nodes = list(graph)
        with contextlib.suppress(TypeError):
            nodes = sorted(nodes)
        places = {node: i for i, node in enumerate(nodes)}
        edges = [
            (places[u], places[v], data.get(weight, 1) if weight is not None else 1)
            for u, v, data in graph.edges(data=True)
        ]
        src, dst, weights = (
            (list(column) for column in zip(*edges, strict=True)) if edges else ([], [], [])
        )
        choices.setdefault("directed", graph.is_directed())
        built = cls.from_edges(
            src, dst, weights if any(w != 1 for w in weights) else None, len(nodes), **choices
        )
        return built._named(np.fromiter(nodes, object, len(nodes)))

    @staticmethod
    def open(
        folder: str | os.PathLike[str], cache_bytes: int = 0, *, device: DeviceLike = None
    ) -> "StoredGraph":
        """A saved graph, which stays on disk and is sampled through so much device memory."""
        from ._stored import StoredGraph

        return StoredGraph(folder, cache_bytes, device=device)

    def load(self) -> "Graph":
        """The graph on the device, as this one is already."""
        if not isinstance(self, Graph):  # `Graph.load(folder)` looks like the opposite of `save`
            raise TypeError(f"load is a graph's method: write Graph.open({self!r}).load()")
        return self

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes a folder for `open`, which must be new or empty, and stays so after a failure."""
        path, out = c_path(folder), self._rows(lib.HIPLET_OUT_ARCS, np.empty)
        into = out if self._symmetric else self._rows(lib.HIPLET_IN_ARCS, np.empty)
        save(path, out, into, None if self._numbered else self.ids, self.device)

    def _rows(self, direction: int, allocate: Allocate) -> CSR:
        rows = CSR(
            allocate((self.num_vertices + 1,), np.int64),
            allocate((self.num_edges,), np.int32),
            allocate((self.num_edges,), np.float64) if self.weighted else None,
        )
        with c_rows(rows, self.device) as views:
            check(lib.hiplet_graph_csr(self._graph, direction, views))
        return rows

    def _named(self, labels: NDArray[Any]) -> "Graph":
        self.__dict__["ids"] = labels
        self._numbered = False
        return self

    def _describe(self) -> Any:
        info = ffi.new("hiplet_graph_info *")
        check(lib.hiplet_graph_describe(self._graph, info, ffi.sizeof(info[0])))
        return info

    @property
    def nbytes(self) -> int:
        """On the device. It grows at the first push, walk or sample, each for its own rows."""
        sampled = sum(one.info.bytes for one in self._adjacencies.values())
        return int(self._describe().bytes + sampled)

    @functools.cached_property
    def ids(self) -> NDArray[Any]:
        labels = operand(np.empty(self.num_vertices, np.int64))
        check(lib.hiplet_graph_labels(self._graph, labels.view))
        return labels.numpy()

    @functools.cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return {label: i for i, label in enumerate(self.ids.tolist())}

    def vertices_of(self, labels: Iterable[Hashable] | int) -> NDArray[np.int64]:
        """The place of each label in `ids`. A lone string or integer counts as a list of one."""
        if isinstance(labels, str | bytes | int | np.integer):
            labels = [labels]
        refuse_null_labels(labels)
        if self._numbered:
            return integer_places(labels, self.num_vertices)
        if self.ids.dtype.kind == "i":
            return integer_places(labels, self.num_vertices, self.ids)
        return named_places(labels, self._numbers)

    def __getstate__(self) -> dict[str, Any]:
        sources, targets = (operand(np.empty(self.num_edges, np.int32)) for _ in range(2))
        weights = operand(np.empty(self.num_edges)) if self.weighted else None
        views = sources.view, targets.view, weights.view if weights else ffi.NULL
        check(lib.hiplet_graph_arcs(self._graph, *views))
        return {
            "version": PICKLE_VERSION,
            "num_vertices": self.num_vertices,
            "ids": None if self._numbered else self.ids,
            "sources": sources.numpy(),
            "targets": targets.numpy(),
            "weights": weights and weights.numpy(),
            "device": self.device.name,
            "from_device": self._from_device,
            "seconds": self.seconds,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        """It goes to the device that it was on, or to the default one where that GPU is lacking."""
        check_pickle_version(state)
        device = device_if_here(state["device"])
        arcs = state["sources"], state["targets"], state["weights"], state["num_vertices"]
        Graph.__init__(self, lib.hiplet_graph_from_edges, *arcs, device=device)
        self._from_device, self.seconds = state["from_device"], state["seconds"]
        if state["ids"] is not None:
            self._named(state["ids"])

    def __repr__(self) -> str:
        size = f"{self.num_vertices} vertices, {self.num_edges} arcs"
        return f"<hiplet.graph.Graph: {size}, on {self.device}>"
