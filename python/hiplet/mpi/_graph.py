"""A graph whose arcs are sorted by target and shared out evenly."""

import functools
import time
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

from .. import cdf
from .._array import Operand, asarray, empty, operand
from .._native import check, ffi, integer, lib, options
from .._view import exactly
from ..graph.for_mpi import MOST_VERTICES, check_choices, edge_column
from ._rows import rows, scratch
from ._sort import partition, redistribute, sort
from ._transport import combine, gather
from ._world import World

Arcs = list[Operand]
"""Keys, which are target << 32 | source, and perhaps weights."""

_DROPPED_ARC = np.array([2**64 - 1], np.uint64)
_WORDS_IN_A_TOTAL = 3


def _distinct(world: World, keys: Operand, values: Operand) -> Operand:
    """The row of `values` for the first of each run of equal keys."""
    moved, count = scratch(world, values.shape, values.dtype), ffi.new("int64_t *")
    check(lib.hiplet_distinct(world.device._context, keys.view, values.view, moved.view, count))
    return rows(moved, 0, count[0])


def _labels(world: World, ends: Iterable[Any]) -> NDArray[np.int64]:
    """All that appear. Repeats go before each move, so that no rank is sent much more than that."""

    def unique(ascending: Any) -> NDArray[np.int64]:
        labels = operand(ascending)
        return exactly(_distinct(world, labels, labels).numpy(), np.dtype(np.int64), "a vertex")

    own = np.concatenate([unique(cdf.sort(end, device=world.device)) for end in ends])
    return unique(gather(world, unique(sort(world, own))))


def _weights(world: World, given: Any, edges: int) -> Operand | None:
    """A rank with no edges needn't know whether the graph is weighted."""
    if not any(world._allgather(given is not None)):
        return None
    if given is None and edges:
        raise ValueError("weights are missing here, and other ranks have them")
    return edge_column([] if given is None else given, np.float64, "weights", world.device)


def _pack(world: World, ends: list[Operand], weights: Operand | None, settings: Any) -> Arcs:
    count = ends[0].size * (2 if settings.undirected else 1)
    keys, arc_weights = scratch(world, count, np.uint64), weights and scratch(world, count, float)
    given, taken = (one.view if one else ffi.NULL for one in (weights, arc_weights))
    views = ends[0].view, ends[1].view, given, settings, keys.view, taken
    check(lib.hiplet_arcs_pack(world.device._context, *views))
    grouped = [
        partition(world, keys, column, _DROPPED_ARC, np.zeros(1, np.int64))
        for column in (keys, arc_weights)
        if column
    ]
    return [rows(column, 0, counts[0]) for column, counts in grouped]


def _in_order(world: World, arcs: Arcs) -> Arcs:
    keys, *weights = redistribute(world, arcs)
    if weights:
        cdf.sort_pairs(keys, weights[0], out=(keys, weights[0]))
    else:
        cdf.sort(keys, out=keys)
    return [operand(column) for column in (keys, *weights)]


def _key_at(arcs: Arcs, index: int) -> list[int]:
    """In a list that is empty if this rank has no arcs."""
    return [int(key) for key in rows(arcs[0], index, index + 1 or None).numpy()]


def _without_repeats(world: World, arcs: Arcs) -> Arcs:
    """A run of equal arcs may have begun on an earlier rank."""
    earlier = world._allgather(_key_at(arcs, -1))[: world.rank]
    first = int(_key_at(arcs, 0) in earlier)
    return [rows(_distinct(world, arcs[0], column), first) for column in arcs]


def _bounds(world: World, arcs: Arcs, vertices: int) -> list[int]:
    """Each rank's first target, or if it has none the next's. The first rank's is 0."""
    bounds = [max(vertices - 1, 0)]
    for first in reversed(world._allgather(_key_at(arcs, 0))[1:]):
        bounds.append(first[0] >> 32 if first else bounds[-1])
    return [0, *reversed(bounds)]


def _out_weights(world: World, arcs: Any) -> Operand:
    """Scales the weights of `arcs`, a hiplet_arcs, and adds up what leaves each vertex."""
    context, weighted = world.device._context, arcs.weights != ffi.NULL
    heaviest = operand(np.empty(arcs.vertices * weighted))
    totals = operand(np.empty(arcs.vertices * (_WORDS_IN_A_TOTAL if weighted else 1), np.uint64))
    if weighted:
        check(lib.hiplet_arcs_heaviest(context, arcs, heaviest.view))
        combine(world, heaviest.numpy(), MPI.MAX)
    check(lib.hiplet_arcs_tally(context, arcs, heaviest.view, totals.view))
    combine(world, totals.numpy(), MPI.SUM)
    return operand(asarray(totals.numpy(), device=world.device))


class Graph:
    """The graph of every rank's edges, with the arguments of `hiplet.graph.Graph.from_edges`.

    Labels are integers. Each rank ends with `own_edges` of the `num_edges` arcs: at most 1.2 times
    the mean, counting any repeats that it then dropped. `ids[i]` is vertex i's label.
    """

    def __init__(
        self,
        world: World,
        src: Any,
        dst: Any,
        weights: Any = None,
        num_vertices: int | None = None,
        *,
        directed: bool = True,
        repeats: str = "add",
        self_loops: str = "keep",
    ) -> None:
        began = time.perf_counter()
        self.world, self.device = world, world.device
        with world.together():
            choices = {"repeats": repeats, "self_loops": self_loops}
            check_choices(**choices)
            world._require_same("Graph", num_vertices=num_vertices, directed=directed, **choices)
            ends = [edge_column(end, np.int64, "a vertex", self.device) for end in (src, dst)]
            self._from_device = any(end.device for end in ends)
            arc_weights = _weights(world, weights, ends[0].size)
            self.weighted = arc_weights is not None
            if num_vertices is None:
                ends = self._number(
                    src if ends[0].device else ends[0].numpy(),
                    dst if ends[1].device else ends[1].numpy(),
                )
                num_vertices = len(self.ids)
            self.num_vertices = integer(num_vertices, "num_vertices", most=MOST_VERTICES)

            settings = options(
                "graph",
                vertices=self.num_vertices,
                undirected=not directed,
                drop_self_loops=self_loops == "drop",
            )
            arcs = _in_order(world, _pack(world, ends, arc_weights, settings))
            self._divide(_without_repeats(world, arcs) if repeats == "first" else arcs)
        self.seconds = {"load": 0.0, "build": time.perf_counter() - began}

    def _number(self, *ends: Any) -> list[Operand]:
        self.__dict__["ids"] = _labels(self.world, ends)
        index = cdf.Index(self.ids, device=self.device)
        return [
            operand(index.searchsorted(end, out=empty(end.shape, np.int64, device=self.device)))
            for end in ends
        ]

    def _divide(self, arcs: Arcs) -> None:
        world = self.world
        self.own_edges = arcs[0].size
        self.num_edges = sum(world._allgather(self.own_edges))
        views = arcs[0].view, arcs[1].view if self.weighted else ffi.NULL
        own = ffi.new("hiplet_arcs *", (*views, self.num_vertices))
        self._arcs, self._totals = arcs, _out_weights(world, own)
        self._bounds = ffi.new("int64_t[]", _bounds(world, arcs, self.num_vertices))
        self._part = ffi.new(
            "hiplet_graph_part *",
            (own[0], self._totals.view, self.num_edges, world.rank, world.size, self._bounds),
        )

    @functools.cached_property
    def ids(self) -> NDArray[np.int64]:
        return np.arange(self.num_vertices)

    def vertices_of(self, labels: Iterable[Hashable]) -> NDArray[np.int64]:
        """The place of each label in `ids`."""
        wanted = exactly(list(labels), np.dtype(np.int64), "a label")
        places = np.searchsorted(self.ids, wanted)
        missing = wanted[places == np.searchsorted(self.ids, wanted, side="right")]
        if missing.size:
            raise ValueError(f"the graph has no vertex labelled {missing[0]}")
        return places

    def __repr__(self) -> str:
        return (
            f"<hiplet.mpi.Graph: {self.num_vertices} vertices, "
            f"{self.own_edges} of {self.num_edges} arcs on {self.device}>"
        )
