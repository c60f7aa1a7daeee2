"""PageRank against known answers, NumPy and NetworkX."""

import json

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hiplet as hl
from hiplet import reference
from hiplet.graph import Graph, pagerank, pagerank_batch


@pytest.fixture(params=["pull", "push"])
def method(request):
    return request.param


def skewed(n=3000, m=30_000, seed=0):
    """Has hubs both ways, dangling vertices and repeats."""
    rng = np.random.default_rng(seed)
    src, dst = rng.integers(0, n * 3 // 4, m), rng.zipf(1.3, m) % n
    src[: m // 8] = 5
    return src, dst, n


def assert_within_bound(result, expected, tol):
    assert np.abs(result.ranks - expected).sum() <= result.error_bound + 1e-13
    assert result.error_bound <= tol


@pytest.mark.parametrize(
    ("edges", "settings", "expected"),
    [
        ([(0, 1)], {"personalization": [0, 1]}, [0, 1]),
        ([(0, 1), (1, 2), (2, 0), (1, 1)], {}, [0.265920, 0.480056, 0.254024]),
        ([(0, 1), (0, 1), (0, 2)], {}, [0.259740, 0.406926, 0.333333]),
        ([(0, 2)], {}, [0.350877, 0.649123]),
    ],
)
def test_known_answers(device, method, edges, settings, expected):
    graph = Graph.from_edges(*np.transpose(edges), device=device)
    assert_allclose(pagerank(graph, method=method, **settings).ranks, expected, atol=1.5e-6)


def test_the_tolerance_does_not_grow_with_the_vertices(device, method):
    graph = Graph.from_edges([0, 1], [1, 2], num_vertices=2000, device=device)
    assert pagerank(graph, method=method).ranks[2] == pytest.approx(0.00128469, abs=1e-6)


@pytest.mark.parametrize(("dtype", "tol"), [(np.float64, 1e-6), (np.float32, 1e-5)])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_bound_holds_on_a_skewed_graph(device, method, dtype, tol, weighted):
    src, dst, n = skewed()
    weights = np.random.default_rng(1).lognormal(0, 3, len(src)) if weighted else None
    result = pagerank(
        Graph.from_edges(src, dst, weights, n, device=device), method=method, dtype=dtype
    )
    assert result.ranks.dtype == dtype
    assert_within_bound(result, reference.pagerank(src, dst, n, weights), tol)


@given(st.data())
def test_any_small_graph_and_options(device, data):
    n = data.draw(st.integers(1, 12))
    vertex, mass = st.integers(0, n - 1), st.sampled_from([0, 1e-3, 1, 7.5])
    edges = data.draw(st.lists(st.tuples(vertex, vertex, mass), max_size=30))
    spread = st.none() | st.lists(mass, min_size=n, max_size=n).filter(any)
    settings = {
        "damping": data.draw(st.sampled_from([0, 0.3, 0.6])),
        "personalization": data.draw(spread),
        "dangling": data.draw(spread),
    }
    src, dst, weights = ([edge[i] for edge in edges] for i in range(3))
    graph, method = (
        Graph.from_edges(src, dst, weights, n, device=device),
        data.draw(st.sampled_from(["pull", "push"])),
    )
    expected = reference.pagerank(src, dst, n, weights, **settings)
    most = data.draw(st.sampled_from([None, 10**6]))  # too many to leave to one launch
    result = pagerank(graph, tol=1e-9, method=method, max_iterations=most, **settings)
    assert_within_bound(result, expected, 1e-9)


@pytest.mark.parametrize(("n", "m"), [(2048, 2**15), (2049, 2**15), (2048, 2**15 + 1)])
@pytest.mark.parametrize(("dtype", "tol"), [(np.float64, 1e-6), (np.float32, 1e-5)])
@pytest.mark.parametrize("weighted", [False, True])
def test_either_side_of_what_one_block_solves(device, n, m, dtype, tol, weighted):
    rng = np.random.default_rng(0)
    src, dst = rng.integers(0, n - 100, m), (n * rng.random(m) ** 1.5).astype(int)
    weights = rng.lognormal(0, 3, m) if weighted else None
    result = pagerank(Graph.from_edges(src, dst, weights, n, device=device), dtype=dtype)
    assert_within_bound(result, reference.pagerank(src, dst, n, weights), tol)
    if device != "cpu":
        assert (result.stats["rounds"][0]["blocks"] == 1) == ((n, m) == (2048, 2**15))


@pytest.mark.parametrize("n", [31, 65, 512, 513, 1024, 1025])
def test_one_block_sweeps_rows_of_every_length_exactly(device, n):
    rng = np.random.default_rng(n)
    dst = np.repeat(rng.permutation(n), np.arange(n) % 31)
    src = rng.integers(0, n - n // 8, len(dst))
    settings = {"personalization": rng.random(n), "dangling": rng.random(n)}
    graph = Graph.from_edges(src, dst, None, n, device=device)
    result = pagerank(graph, iterations=5, initial=np.ones(n), **settings)
    expected = reference.pagerank(src, dst, n, sweeps=5, **settings)
    assert_allclose(result.ranks, expected, rtol=1e-12)


def test_float32_sums_stay_accurate_at_a_hub(real_device, method):
    n = 1_000_000
    graph = Graph.from_edges(np.arange(1, n), np.zeros(n - 1, int), device=real_device)
    leaf = 1 / (n + 0.85 * (n - 1))
    expected = np.r_[1 - (n - 1) * leaf, np.full(n - 1, leaf)]
    assert_within_bound(pagerank(graph, method=method, dtype=np.float32), expected, 1e-5)


def test_sources_too_far_apart_to_share_a_word_with_their_rows(real_device):
    n = 3 * 2**19
    src, dst = np.arange(n), np.random.default_rng(0).integers(0, n, n)
    graph = Graph.from_edges(src, dst, None, n, device=real_device)
    expected = reference.pagerank(src, dst, n, sweeps=2)
    assert_allclose(pagerank(graph, iterations=2).ranks, expected, rtol=1e-12)
    arcs = graph.__getstate__()
    assert_array_equal(dst[arcs["sources"]], arcs["targets"])


@pytest.mark.parametrize("weighted", [False, True])
def test_push_gives_the_same_bits_on_every_device_and_crossover(device, weighted):
    src, dst, n = skewed(400, 3000)
    weights = np.random.default_rng(1).random(len(src)) if weighted else None

    def solve(where, **more):
        return pagerank(Graph.from_edges(src, dst, weights, n, device=where), method="push", **more)

    expected = solve("cpu")
    for crossover in (0, 250, 10**6):
        result = solve(device, crossover=crossover)
        assert_array_equal(result.ranks, expected.ranks)
        assert result.stats["rounds"][-1]["worklist"] == expected.stats["rounds"][-1]["worklist"]
    assert result.stats["gpu_iterations"] < result.stats["iterations"]


@pytest.mark.parametrize("weights", [None, np.float32, np.float64])
@pytest.mark.parametrize("dangling", [False, True])
def test_dense_rounds_of_push_give_the_bits_of_sparse_ones(device, weights, dangling):
    """The mass goes round: down a chain, through two wide layers with a hub, and back. Copies of
    the graph that it never reaches keep every round sparse, and `tol` keeps the threshold."""
    rng, n, m = np.random.default_rng(0), 200, 4000
    src = np.r_[:3, np.full(96, 3), rng.integers(4, 100, m), 100:190]
    dst = np.r_[1:100, np.full(2100, 100), rng.integers(100, n, m - 2100), np.zeros(90, int)]
    given = weights and rng.random(len(src)).astype(weights)

    def solve(copies, where):
        shifts = n * np.arange(copies)[:, None]
        arcs = (src + shifts).ravel(), (dst + shifts).ravel(), weights and np.tile(given, copies)
        settings = {"personalization": {0: 1}, "dangling": {0: 1, 1: 2} if dangling else None}
        graph = Graph.from_edges(*arcs, n * copies, device=where)
        with pytest.raises(hl.ConvergenceError) as caught:
            pagerank(graph, 0.6, 1e-5 * copies, "push", max_iterations=14, **settings)
        return caught.value.result

    dense, sparse = solve(1, device), solve(8, "cpu")
    assert_array_equal(dense.ranks, sparse.ranks[:n])
    sizes = [[one["worklist"] for one in result.stats["rounds"]] for result in (dense, sparse)]
    assert sizes[0] == sizes[1]
    assert sizes[0][:6] == [1, 1, 1, 1, 96, 100]


@pytest.mark.parametrize(
    ("scale", "dtype", "bytes_an_arc"),
    [(1, np.float32, 8), (1, np.float64, 12), (1e-300, np.float64, 20), (1e307, np.float64, 20)],
)
def test_weights_take_the_room_that_they_need(device, method, scale, dtype, bytes_an_arc):
    rng, n, m = np.random.default_rng(0), 100, 40_000
    src, dst, weights = *rng.integers(0, n, (2, m)), (rng.random(m) + 0.1).astype(dtype)
    given = np.where(src % 2, weights, weights * scale)
    graph = Graph.from_edges(src, dst, given, n, device=device)
    assert bytes_an_arc <= graph.nbytes / m < bytes_an_arc * 1.2
    assert_array_equal(np.sort(graph.__getstate__()["weights"]), np.sort(given))
    result = pagerank(graph, 0.3, 1e-4, method, dtype=np.float32)
    assert_within_bound(result, reference.pagerank(src, dst, n, weights, 0.3), 1e-4)


def test_a_graph_with_locality_is_swept_exactly(device):
    """The first strip has hubs, and enough arcs to be cut into pieces."""
    rng, n = np.random.default_rng(0), 30_000
    src = rng.integers(0, n, 6 * n)
    dst = src // 64 * 64 + (rng.integers(0, 64, len(src)) * rng.random(len(src))).astype(int)
    dst[:70_000] = rng.geometric(0.4, 70_000)
    graph = Graph.from_edges(src, dst % n, None, n, device=device)
    expected = reference.pagerank(src, dst % n, n, sweeps=2)
    assert_allclose(pagerank(graph, iterations=2).ranks, expected, rtol=1e-12)


def test_auto_pushes_while_the_work_stays_local(real_device):
    n = 20_000
    ring = Graph.from_edges(np.arange(n), np.roll(np.arange(n), 1), device=real_device)
    assert pagerank(ring, personalization={7: 1}).stats["method"] == "push"
    assert pagerank(ring).stats["method"] == "pull"

    src, dst = np.random.default_rng(0).integers(0, n, (2, 8 * n))
    result = pagerank(
        Graph.from_edges(src, dst, None, n, device=real_device), personalization={int(src[0]): 1}
    )
    assert {one["method"] for one in result.stats["rounds"]} == {"push", "pull"}
    assert_within_bound(
        result, reference.pagerank(src, dst, n, personalization=np.arange(n) == src[0]), 1e-6
    )


@pytest.mark.parametrize("sweeps", [0, 1, 2, 7])
def test_a_fixed_number_of_sweeps(device, sweeps):
    src, dst, n = skewed(200, 900)
    result = pagerank(Graph.from_edges(src, dst, None, n, device=device), iterations=sweeps)
    assert_allclose(result.ranks, reference.pagerank(src, dst, n, sweeps=sweeps), rtol=1e-12)
    assert result.stats["iterations"] == sweeps


def test_a_warm_start_saves_sweeps(real_device):
    graph = Graph.from_edges(*skewed()[:2], device=real_device)
    cold = pagerank(graph, tol=1e-9)
    warm = pagerank(graph, initial=cold.ranks)
    assert warm.stats["iterations"] == 1
    assert_allclose(warm.ranks, cold.ranks, atol=1e-9)


@pytest.mark.parametrize("label", [lambda v: 7 * v - 900, lambda v: v.astype(str)])
def test_an_earlier_result_is_matched_by_label(real_device, label):
    src, dst, _ = skewed(500, 4000)
    # Two pairs of vertices, which sort first and last, leave the others' proportions as they are.
    gone, come = np.array([[0, 1], [1, 0]]), np.array([[998, 999], [999, 998]])
    before, after = (
        Graph.from_edges(*label(np.c_[np.array([src, dst]) + 2, pair]), device=real_device)
        for pair in (gone, come)
    )
    earlier = pagerank(before, tol=1e-10, dtype=np.float64)
    start = pagerank(after, initial=earlier, iterations=0).ranks
    old = dict(zip(before.ids.tolist(), earlier.ranks, strict=True))
    expected = np.array([old.get(one, earlier.ranks.min()) for one in after.ids.tolist()])
    assert_allclose(start, expected / expected.sum(), rtol=1e-12)

    warm, cold = pagerank(after, initial=earlier), pagerank(after)
    assert np.abs(warm.ranks - cold.ranks).sum() <= 2e-6
    assert pagerank(before, initial=earlier).stats["iterations"] == 1


@pytest.mark.parametrize("edges", [([], []), (["x"], ["y"]), ([8], [9]), ([1], [9])])
def test_an_earlier_result_with_no_rank_in_common_is_no_warm_start(edges):
    other = Graph.from_edges(*edges)
    earlier = pagerank(other, personalization=[0, 1] if other.num_vertices else None)
    graph = Graph.from_edges([0, 1], [1, 2])
    assert_array_equal(pagerank(graph, initial=earlier).ranks, pagerank(graph).ranks)


def test_failing_to_converge_keeps_the_partial_result(real_device, method):
    src, dst, n = skewed()
    with pytest.raises(hl.ConvergenceError, match="after 3 iterations") as caught:
        pagerank(
            Graph.from_edges(src, dst, None, n, device=real_device), method=method, max_iterations=3
        )
    assert_within_bound(caught.value.result, reference.pagerank(src, dst, n), 2.1)


def test_push_reaches_the_least_tolerance_that_it_accepts():
    graph = Graph.from_edges(*np.random.default_rng(0).integers(0, 3000, (2, 30_000)))
    with pytest.raises(ValueError, match=r"below the 1\.2e-11"):
        pagerank(graph, tol=4e-12, method="push")
    assert pagerank(graph, tol=1.25e-11, method="push").error_bound <= 1.25e-11


def test_a_series_goes_by_label():
    class Series(list):
        """Like pandas's, a sequence of values that has labels but is no Mapping."""

        def items(self):
            return zip("ba", self, strict=True)

    result = pagerank(Graph.from_edges(["a"], ["b"]), personalization=Series([1, 0]))
    assert_allclose(result.ranks, [0, 1], atol=1e-6)


def test_stats_and_top(real_device):
    graph = Graph.from_edges(["b", "c", "007"], ["a", "a", "c"], device=real_device)
    result = pagerank(graph, personalization={"b": 1, "007": 1, "c": 1})
    assert [label for label, _ in result.top(9)] == ["a", "c", "007", "b"]
    stats = json.loads(json.dumps(result.stats))
    assert list(stats["seconds"]) == ["load", "preprocessing", "pagerank", "normalize", "total"]
    assert [one["worklist"] for one in stats["rounds"]] == [4] * stats["iterations"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"damping": 1}, "damping.* not 1"),
        ({"damping": np.nan}, "damping"),
        ({"tol": 1e-18}, "rounding"),
        ({"tol": 1e-8, "dtype": np.float32}, "float32 rounding"),
        ({"tol": 0}, "tol"),
        ({"method": "jump"}, "jump"),
        ({"personalization": [0, 0]}, "all zero"),
        ({"personalization": [1, -2]}, "-2"),
        ({"personalization": [1]}, "personalization"),
        ({"dangling": {5: 1}}, "labelled 5"),
        ({"method": "push", "iterations": 2}, "pull"),
    ],
)
def test_bad_settings_are_named(real_device, settings, message):
    with pytest.raises(ValueError, match=message):
        pagerank(Graph.from_edges([0], [1], device=real_device), **settings)


def test_an_empty_graph(device, method):
    assert pagerank(Graph.from_edges([], [], device=device), method=method).top() == []


@pytest.mark.parametrize("weighted", [False, True])
def test_a_batch_is_within_its_threshold(device, weighted):
    src, dst, n = skewed(300, 1500)
    weights = np.random.default_rng(1).random(len(src)) if weighted else None
    graph, sources = Graph.from_edges(src, dst, weights, n, device=device), [5, 299, 17, 5]
    best = pagerank_batch(graph, sources, k=6, threshold=1e-8)
    for source, vertices, scores in zip(sources, best.vertices, best.scores, strict=True):
        expected = reference.pagerank(src, dst, n, weights, personalization=np.arange(n) == source)
        assert_allclose(scores, np.sort(expected)[::-1][:6], atol=1e-8 * (len(src) + n))
        assert_allclose(
            scores[vertices >= 0], expected[vertices[vertices >= 0]], atol=1e-8 * (len(src) + n)
        )
    assert best.vertices[1].tolist() == [299] + [-1] * 5


def test_a_source_is_pushed_however_many_arcs_it_has(device):
    star = Graph.from_edges(["hub"] * 300, [f"leaf{i}" for i in range(300)], device=device)
    best = pagerank_batch(star, ["hub"], k=2, threshold=0.01)
    assert best.vertices.tolist() == [[0, -1]]
    assert_allclose(best.scores, [[0.15, 0]])
    with pytest.raises(TypeError, match="list of labels"):
        pagerank_batch(star, "hub")


def test_a_batch_of_thousands_gives_the_same_bits_as_the_cpu_one_by_one(real_device):
    src, dst, n = skewed()
    best = pagerank_batch(
        Graph.from_edges(src, dst, None, n, device=real_device), range(n), threshold=1e-4
    )
    graph = Graph.from_edges(src, dst, None, n, device="cpu")
    for source in range(0, n, 97):
        assert_array_equal(
            best.scores[source], pagerank_batch(graph, [source], threshold=1e-4).scores[0]
        )


def test_against_networkx(real_device, method):
    theirs = nx.les_miserables_graph()
    expected = nx.pagerank(
        theirs, personalization={"Valjean": 2, "Javert": 1}, tol=1e-13, max_iter=999
    )
    result = pagerank(
        Graph.from_networkx(theirs, device=real_device),
        method=method,
        personalization={"Valjean": 2, "Javert": 1},
    )
    assert_within_bound(result, [expected[label] for label in result.graph.ids], 1e-6)


@pytest.mark.parametrize(
    ("src", "dst"), [([0, 1, 1, 2], [1, 0, 2, 1]), ([0, 1, 2, 3], [1, 2, 0, 0])]
)
@pytest.mark.parametrize(("damping", "tol"), [(0.95, 1e-5), (0.97, 1e-5), (0.85, 2e-6)])
def test_float32_converges_on_periodic_graphs(device, src, dst, damping, tol):
    result = pagerank(Graph.from_edges(src, dst, device=device), damping, tol, dtype=np.float32)
    assert result.ranks.dtype == np.float32
    assert_within_bound(result, reference.pagerank(src, dst, max(src) + 1, damping=damping), tol)


@pytest.mark.parametrize("k", [64, 65, 257, 400])
def test_a_long_row_of_a_batch_is_sorted(device, k):
    src, dst, n = skewed(300, 1500)
    graph = Graph.from_edges(src, dst, None, n, device=device)
    best, short = (pagerank_batch(graph, [5, 299, 17], one, threshold=1e-8) for one in (k, 30))
    assert_array_equal(best.vertices[:, :30], short.vertices)
    for source, vertices, scores in zip([5, 299, 17], *best, strict=True):
        expected = reference.pagerank(src, dst, n, personalization=np.arange(n) == source)
        assert_allclose(scores, np.r_[np.sort(expected)[::-1], np.zeros(k)][:k], atol=2e-5)
        listed = [(-score, v) for score, v in zip(scores, vertices, strict=True) if v >= 0]
        assert listed == sorted(set(listed))
        assert_allclose(scores[: len(listed)], expected[vertices[: len(listed)]], atol=2e-5)


def test_a_batch_carries_on_across_launches(real_device):
    """Both the pushing and the sorting of each source take several."""
    n = 60_000
    star = Graph.from_edges(
        np.zeros(n, int),
        np.arange(1, n + 1),
        np.arange(1, n + 1),
        directed=False,
        device=real_device,
    )
    best = pagerank_batch(star, [0, 0, 0], k=n, threshold=1e-15)
    assert_array_equal(best.vertices, np.tile(np.r_[0, n:1:-1], (3, 1)))
    leaves = 0.85 / 1.85 * np.arange(n, 1, -1) / (n * (n + 1) / 2)
    assert_allclose(best.scores, np.tile(np.r_[1 / 1.85, leaves], (3, 1)), rtol=1e-4)


def test_a_batch_can_be_stopped_within_one_source(real_device):
    cycle = Graph.from_edges([0, 1], [1, 0], device=real_device)
    reports = []
    with (
        pytest.raises(hl.CancelledError),
        hl.progress(lambda x: reports.append(x) or len(reports) < 3),
    ):
        pagerank_batch(cycle, [0], damping=1 - 1e-12)
    assert reports == [0, 0, 0]
