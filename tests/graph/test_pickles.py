"""Graphs and their ranks as pickles. Never write the sample again."""

import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hiplet as hl
from hiplet import reference
from hiplet.graph import Graph, pagerank

SAMPLE = Path(__file__).parents[1] / "samples" / "0.2" / "pagerank.pickle"
SRC, DST, WEIGHTS = np.random.default_rng(0).integers(0, 40, (3, 200))
GRAPHS = {
    "numbered": lambda **on: Graph.from_edges(SRC, DST, None, 50, **on),
    "labelled": lambda **on: Graph.from_edges(SRC * 2**55, DST * 2**55, directed=False, **on),
    "text": lambda **on: Graph.from_edges(SRC.astype(str), DST.astype(str), repeats="first", **on),
    "weighted": lambda **on: Graph.from_edges(SRC, DST, WEIGHTS, **on),
    "extreme": lambda **on: Graph.from_edges([0, 0], [1, 2], [1e300, 1e-300], **on),
    "objects": lambda **on: Graph.from_networkx(nx.grid_2d_graph(2, 3), **on),
    "empty": lambda **on: Graph.from_edges([], [], **on),
}


@pytest.mark.parametrize("kind", GRAPHS)
def test_a_graph_comes_back_whole(device, kind):
    graph = GRAPHS[kind](device=device)
    copy = pickle.loads(pickle.dumps(graph))
    assert (repr(copy), copy.weighted) == (repr(graph), graph.weighted)
    assert_array_equal(copy.ids, graph.ids, strict=True)
    assert_array_equal(copy.vertices_of(graph.ids.tolist()), range(graph.num_vertices))
    ours, theirs = (pagerank(one, method="push").ranks for one in (copy, graph))
    assert_allclose(ours, theirs, rtol=1e-12 if graph.weighted else 0)


def test_a_result_on_a_device(device):
    result = pagerank(Graph.from_edges(hl.asarray(SRC, device=device), DST), dtype=np.float32)
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.top(), copy.stats, copy.error_bound) == (
        result.top(),
        result.stats,
        result.error_bound,
    )
    assert (
        repr(copy.ranks) == repr(pagerank(copy.graph, dtype=np.float32).ranks) == repr(result.ranks)
    )


def test_a_failure_carries_its_result_between_processes():
    with pytest.raises(hl.ConvergenceError) as raised:
        pagerank(Graph.from_edges(SRC, DST), max_iterations=1)
    assert pickle.loads(pickle.dumps(raised.value)).result.top() == raised.value.result.top()


def test_an_absent_gpu_and_a_later_version():
    state, copy = Graph.from_edges(SRC, DST).__getstate__(), Graph.__new__(Graph)
    copy.__setstate__(state | {"device": "rocm:99"})
    assert copy.num_edges == len(SRC)
    with pytest.raises(ValueError, match="version 2"):
        copy.__setstate__(state | {"version": 2})


def test_what_release_0_2_stored():
    result = pickle.loads(SAMPLE.read_bytes())
    expected = reference.pagerank([0, 0, 1, 2], [1, 2, 2, 0], 3, [3, 1, 1, 2])
    assert (result.graph.ids.tolist(), result.stats["method"]) == (["a", "b", "é"], "pull")
    for ranks in (result.ranks, pagerank(result.graph).ranks):
        assert_allclose(ranks, expected, atol=1e-6)
