"""Building graphs."""

import resource

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import hiplet as hl
from hiplet import reference
from hiplet.graph import Graph, pagerank

SRC, DST = np.array([0, 0, 0, 1, 2, 2, 3]), np.array([1, 1, 2, 1, 0, 3, 2])
WEIGHTS = np.array([1.0, 5, 2, 3, 1, 4, 0])


def assert_is(graph, src, dst, weights=None):
    assert graph.num_edges == (len(src) if weights is None else np.count_nonzero(weights))
    expected = reference.pagerank(src, dst, graph.num_vertices, weights)
    assert_allclose(pagerank(graph, iterations=60).ranks, expected, atol=1e-4)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("choices", "kept"),
    [
        ({}, range(7)),
        ({"repeats": "first"}, [0, 2, 3, 4, 5, 6]),
        ({"self_loops": "drop"}, [0, 1, 2, 4, 5, 6]),
    ],
)
def test_repeats_and_self_loops(device, weighted, choices, kept):
    graph = Graph.from_edges(SRC, DST, WEIGHTS if weighted else None, device=device, **choices)
    assert_is(graph, SRC[kept], DST[kept], WEIGHTS[kept] if weighted else None)


def test_an_undirected_self_loop_is_one_arc(device):
    graph, back = Graph.from_edges(SRC, DST, WEIGHTS, directed=False, device=device), SRC != DST
    assert_is(graph, np.r_[SRC, DST[back]], np.r_[DST, SRC[back]], np.r_[WEIGHTS, WEIGHTS[back]])


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.uint32, ">i8", np.uint64])
def test_csr_and_scipy(real_device, dtype):
    offsets = np.array([0, 3, 4, 6, 7, 7], dtype)
    assert_is(
        Graph.from_csr(offsets, DST.astype(dtype), WEIGHTS, device=real_device), SRC, DST, WEIGHTS
    )
    matrix = sparse.coo_array((WEIGHTS.astype(dtype).astype(np.float32), (SRC, DST)), (5, 5))
    assert_is(Graph.from_scipy(matrix, device=real_device), SRC, DST, WEIGHTS)


def test_sparse_labels_are_kept_and_sorted(device):
    labels = np.array([-(2**63), -1, 2**53 + 1, 2**63 - 1])
    graph = Graph.from_edges(labels[SRC], labels[DST], device=device)
    assert_array_equal(graph.ids, labels)
    assert_array_equal(graph.vertices_of([2**53 + 1, -1]), [2, 1])
    assert_is(graph, SRC, DST)


def test_unsigned_labels_are_found_exactly():
    labels = np.arange(2**62, 2**62 + 4, dtype=np.uint64)
    assert_array_equal(Graph.from_edges(labels[SRC], labels[DST]).vertices_of(labels), range(4))


def test_the_first_of_undirected_repeats_is_the_same_both_ways(device):
    graph = Graph.from_edges(
        [0, 1, 0], [1, 0, 2], [2, 50, 1], directed=False, repeats="first", device=device
    )
    assert_is(graph, [0, 1, 0, 2], [1, 0, 2, 0], [2, 2, 1, 1])


def test_many_labels(device):
    src, dst = np.random.default_rng(0).integers(0, 9000, (2, 7000)) * 1001
    assert_array_equal(Graph.from_edges(src, dst, device=device).ids, np.union1d(src, dst))


@pytest.mark.parametrize("m", [100_000, 2_000_000])
def test_memory(real_device, m):
    home, n = hl.Device(real_device), 100_000
    graph = Graph.from_edges(*np.random.default_rng(0).integers(0, n, (2, m)), device=home)
    pagerank(graph, method="push", tol=0.5)
    assert home.memory()[0] == graph.nbytes
    assert 8 * m < graph.nbytes <= 12 * m + 64 * graph.num_vertices


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda **on: Graph.from_edges([0, 1], [1, 0], [1, -2], **on), ValueError, "edge 1 has -2"),
        (lambda **on: Graph.from_edges([0], [1], [np.nan], **on), ValueError, "edge 0 has nan"),
        (lambda **on: Graph.from_edges([0], [1], [np.inf], **on), ValueError, "inf"),
        (lambda **on: Graph.from_edges([0, 1], [1, 2], None, 2, **on), ValueError, "target 2"),
        (lambda **on: Graph.from_edges([-1], [1], None, 2, **on), ValueError, "source -1"),
        (lambda **on: Graph.from_edges([0, 1], [1], **on), ValueError, "targets"),
        (lambda **on: Graph.from_edges([0.5], [1], **on), TypeError, "integer"),
        (lambda **on: Graph.from_edges([0], [1], repeats="sum", **on), ValueError, "repeats"),
        (lambda **on: Graph.from_edges([0], [1], None, 2**31, **on), ValueError, "num_vertices"),
        (lambda **on: Graph.from_csr([0, 2, 1], [0], **on), ValueError, "offsets"),
        (lambda **on: Graph.from_scipy(sparse.eye_array(2, 3), **on), ValueError, "square"),
        (lambda **on: Graph.from_scipy(np.eye(2), **on), TypeError, "sparse matrix, not ndarray"),
        (lambda **on: Graph.from_networkx([1], **on), TypeError, "NetworkX graph, not list"),
        (lambda **on: Graph.from_edges(["a", "b"], ["b", None], **on), TypeError, "one is None"),
    ],
)
def test_bad_input_is_named(real_device, build, error, message):
    with pytest.raises(error, match=message):
        build(device=real_device)


@pytest.mark.slow
def test_every_step_of_a_build_can_be_stopped():
    """By this thread's user time, which neither a busy machine nor slow page faults advance."""

    def now():
        return resource.getrusage(resource.RUSAGE_THREAD).ru_utime

    edges = np.random.default_rng(0).integers(0, 1 << 20, (2, 1 << 24), np.int32)
    asked = [now()]
    with hl.progress(lambda _: asked.append(now())):
        Graph.from_edges(*edges, device=hl.Device("cpu", threads=1))
    gaps = np.diff([*asked, now()])
    assert gaps.max() < max(0.1, gaps.sum() / 10), gaps
