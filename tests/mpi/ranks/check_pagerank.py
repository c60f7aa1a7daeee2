"""PageRank against power iteration in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pieces import LAYOUTS, assert_same_bits

import hiplet as hl
from hiplet import mpi, reference

N, M = 900, 12_000
RNG = np.random.default_rng(0)
SRC, DST = RNG.integers(0, N - 100, M), RNG.zipf(1.3, M) % N
WEIGHTS = RNG.lognormal(0, 5, M) * (RNG.random(M) < 0.9)


def build(world, *columns, layout=LAYOUTS[0], **choices):
    own = layout(world, len(columns[0]))
    return mpi.Graph(world, *(np.asarray(column)[own] for column in columns), **choices)


def assert_within_bound(world, result, expected, tol):
    ranks = np.asarray(result.ranks)
    assert np.abs(ranks - expected).sum() <= result.error_bound + 1e-13 <= tol + 1e-13
    assert_same_bits(mpi.gather(world, ranks), np.tile(ranks, world.size))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("weights", [(), (WEIGHTS,)], ids=["plain", "weighted"])
def test_the_bound_holds_and_arcs_are_shared_out(world, transport, layout, weights):
    graph = build(world, SRC, DST, *weights, num_vertices=N, layout=layout)
    assert graph.num_edges == (np.count_nonzero(WEIGHTS) if weights else M)
    assert graph.own_edges <= 1.2 * graph.num_edges / world.size
    expected = reference.pagerank(SRC, DST, N, *weights)
    assert_within_bound(world, mpi.pagerank(graph, tol=1e-11), expected, 1e-11)
    single = mpi.pagerank(graph, dtype=np.float32)
    assert single.ranks.dtype == np.float32
    assert_within_bound(world, single, expected, 1e-5)


def test_the_bound_of_plain_sweeps_follows_from_the_last_change(world):
    result = mpi.pagerank(build(world, SRC, DST, num_vertices=N), iterations=9)
    before, last = (reference.pagerank(SRC, DST, N, sweeps=sweeps) for sweeps in (8, 9))
    proven = np.abs(last - before).sum() * 0.85 / 0.15
    assert proven < result.error_bound < proven + 1e-12
    assert [label for label, _ in result.top(5)] == np.argsort(-last)[:5].tolist()


def test_extrapolation_saves_sweeps(world):
    src, dst = np.r_[:199, 1:200], np.r_[1:200, :199]
    graph, expected = build(world, src, dst), reference.pagerank(src, dst, 200, damping=0.95)
    result = mpi.pagerank(graph, 0.95)
    assert_within_bound(world, result, expected, 1e-6)
    assert mpi.pagerank(graph, 0.95, iterations=2 * result.stats["iterations"]).error_bound > 1e-6


def test_an_earlier_result_is_matched_by_label(world):
    earlier = mpi.pagerank(build(world, np.r_[SRC, -5], np.r_[DST, -5]), tol=1e-10)
    graph = build(world, SRC, DST)
    warm, cold = mpi.pagerank(graph, initial=earlier), mpi.pagerank(graph)
    assert warm.stats["iterations"] == 1
    assert np.abs(warm.ranks - cold.ranks).sum() <= 2e-6


def test_a_sweep_s_bytes(world):
    graph = build(world, SRC, DST, num_vertices=N)
    before = world.bytes_received
    mpi.pagerank(graph, iterations=3)
    received = mpi.gather(world, [world.bytes_received - before]).sum()
    assert received == 3 * 8 * (N - 1 + world.size) * (world.size - 1)


def test_a_hub_is_shared_among_the_ranks(world):
    src, dst = np.arange(N), np.full(N, 7)
    graph = build(world, src, dst)
    assert graph.own_edges <= -(-N // world.size)
    assert_within_bound(world, mpi.pagerank(graph), reference.pagerank(src, dst, N), 1e-6)


def test_weights_at_the_ends_of_float64(world):
    graph = build(world, [0, 0, 0, 1, 1], [1, 2, 2, 0, 2], [1.7e308] * 3 + [5e-324, 15e-324])
    expected = reference.pagerank([0, 0, 1, 1], [1, 2, 0, 2], 3, [1, 2, 1, 3])
    assert_within_bound(world, mpi.pagerank(graph, tol=1e-12), expected, 1e-12)


def test_labels_distributions_and_a_warm_start(world):
    seen, numbers = np.unique(np.r_[SRC, DST], return_inverse=True)
    n, label = len(seen), lambda vertices: vertices * 10**15 - 2**58
    graph = build(world, label(SRC), label(DST))
    assert_array_equal(graph.ids, label(seen))
    restart, escape = np.zeros(n), np.arange(n)
    restart[[3, n - 1]] = 1, 4
    given = {"personalization": {graph.ids[3]: 1, graph.ids[-1]: 4}, "dangling": escape}
    expected = reference.pagerank(numbers[:M], numbers[M:], n, None, 0.6, restart, escape)
    assert_within_bound(world, mpi.pagerank(graph, 0.6, **given), expected, 1e-6)
    assert mpi.pagerank(graph, 0.6, initial=expected, **given).stats["iterations"] == 1
    with pytest.raises(ValueError, match="no vertex labelled 5"):
        mpi.pagerank(graph, personalization={5: 1})


def test_undirected_with_repeats_and_loops_dropped(world):
    src, dst = SRC % 6, DST % 2 * 3  # so few arcs that their repeats span ranks
    first = {}
    for s, d, weight in zip(src, dst, WEIGHTS, strict=True):
        if s != d and weight:
            first.setdefault((s, d), weight)
            first.setdefault((d, s), weight)
    graph = build(world, src, dst, WEIGHTS, directed=False, repeats="first", self_loops="drop")
    assert graph.num_edges == len(first)
    expected = reference.pagerank(*np.transpose(list(first)), 6, list(first.values()))
    assert_within_bound(world, mpi.pagerank(graph), expected, 1e-6)
    assert build(world, [4] * 9, [4] * 9, directed=False, repeats="first").num_edges == 1


@pytest.mark.parametrize(
    ("src", "dst", "settings", "expected"),
    [
        ([0], [1], {"personalization": [0, 1]}, [0, 1]),
        ([0, 1, 2, 1], [1, 2, 0, 1], {}, [0.265920, 0.480056, 0.254024]),
        ([0, 0, 0], [1, 1, 2], {}, [0.259740, 0.406926, 0.333333]),
        ([0], [2], {}, [0.350877, 0.649123]),
        ([], [], {}, []),
    ],
)
def test_known_answers_with_ranks_to_spare(world, src, dst, settings, expected):
    own = world.share(len(src))
    weights = [1.0] * len(src[own]) or None
    for graph in (mpi.Graph(world, src[own], dst[own], given) for given in (None, weights)):
        assert_allclose(mpi.pagerank(graph, **settings).ranks, expected, atol=1.5e-6)


def test_no_edges(world):
    assert_allclose(mpi.pagerank(mpi.Graph(world, [], [], num_vertices=4)).ranks, [0.25] * 4)


def test_fixed_sweeps_and_running_out(world):
    own = world.share(M)
    ends = (hl.asarray(end[own], np.int32, device=world.device) for end in (SRC, DST))
    graph, expected = (
        mpi.Graph(world, *ends, num_vertices=N),
        reference.pagerank(SRC, DST, N, sweeps=2),
    )
    fixed = mpi.pagerank(graph, iterations=2).ranks
    assert isinstance(fixed, hl.Array)
    assert_allclose(fixed, expected, rtol=1e-12)
    with pytest.raises(hl.ConvergenceError, match="after 2 iterations") as raised, world.together():
        mpi.pagerank(graph, max_iterations=2, out=np.empty(N))
    assert_same_bits(raised.value.result.ranks, fixed)


def test_bad_input_on_one_rank(world):
    last, good = (
        world.size - 1,
        {"src": [0, 1], "dst": [1, 2], "weights": [1, 1], "num_vertices": 3},
    )
    for error, message, change in [
        (ValueError, "edge 1 has the target 3", {"dst": [1, 3]}),
        (ValueError, "edge 0 has the source -1", {"src": np.array([-1, 1], np.int32)}),
        (ValueError, "edge 1 has nan", {"weights": [1, np.nan]}),
        (ValueError, "edge 0 has -2", {"weights": np.array([-2, 1], np.float32)}),
        (ValueError, "2 elements, not 1", {"dst": [1]}),
        (ValueError, "repeats", {"repeats": "last"}),
        (TypeError, "a vertex", {"src": ["a", "b"]}),
    ]:
        with pytest.raises(error, match=f"rank {last}: .*{message}"):
            mpi.Graph(world, **good | (change if world.rank == last else {}))
    if world.size > 1:
        with pytest.raises(ValueError, match="rank 1: weights are missing"):
            mpi.Graph(world, [0], [1], None if world.rank else [2])
    graph = mpi.Graph(world, **good)
    for message, change in [
        ("damping", {"damping": 1}),
        ("tol", {"tol": 1e-30}),
        ("personalization", {"personalization": [0, 0, 0]}),
        ("out must have shape", {"out": np.empty(2)}),
    ]:
        with pytest.raises(ValueError, match=f"rank {last}: .*{message}"):
            mpi.pagerank(graph, **change if world.rank == last else {})


def test_float32_converges_on_a_path(world):
    src, dst, own = np.array([0, 1, 1, 2]), np.array([1, 0, 2, 1]), world.share(4)
    result = mpi.pagerank(mpi.Graph(world, src[own], dst[own]), 0.95, dtype=np.float32)
    expected = reference.pagerank(src, dst, 3, damping=0.95)
    assert result.ranks.dtype == np.float32
    assert np.abs(result.ranks - expected).sum() <= result.error_bound <= 1e-5
