import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sampled import assert_fits, skewed, skewed_edges

import hiplet as hl
from hiplet import reference
from hiplet.graph import Graph

# Directed, with a triangle, a self-loop, a repeated arc and a dead end at 5.
ARCS = [(0, 1, 2), (0, 2, 1), (0, 3, 1), (1, 0, 1), (1, 0, 2), (1, 2, 3), (1, 4, 1), (1, 1, 1)]
ARCS += [(2, 0, 1), (2, 3, 0.5), (2, 5, 0.25), (3, 0, 1), (4, 1, 1), (4, 2, 5)]


def small(device):
    return Graph.from_edges(*zip(*ARCS, strict=True), device=device)


def chances_of_paths(steps, p=1, q=1, restart=0, weighted=True):
    """From vertex 0, by the definition."""
    arcs, states = {(u, v) for u, v, _ in ARCS}, [((0,), None, 1.0)]
    for _ in range(steps):
        following = []
        for path, previous, chance in states:
            ways = [(v, w if weighted else 1) for u, v, w in ARCS if u == path[-1]]
            if not ways:
                following.append(((*path, -1), None, chance))
                continue
            if previous is not None:
                ways = [
                    (v, w / (p if v == previous else 1 if (previous, v) in arcs else q))
                    for v, w in ways
                ]
            share = chance * (1 - restart) / sum(w for _, w in ways)
            following += [((*path, v), path[-1], share * w) for v, w in ways]
            following.append(((*path, 0), None, chance * restart))
        states = following
    chances = {}
    for path, _, chance in states:
        chances[path] = chances.get(path, 0) + chance
    return chances


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"restart": 0.3},
        {"p": 0.25, "q": 4},
        {"p": 4, "q": 0.25},
        {"p": 0.05},
        {"p": 0.1, "q": 0.5, "restart": 0.2},
        {"p": 1e6, "q": 2e6},
        {"q": 1e-6},
    ],
    ids=str,
)
def test_goodness_of_fit(real_device, options, weighted):
    walks = small(real_device).random_walks([0] * 100_000, 4, 1, weighted=weighted, **options)
    assert_fits(walks, chances_of_paths(4, weighted=weighted, **options))


def test_a_walk_is_what_the_manual_says_of_its_stream(device):
    src, dst, _ = skewed_edges()
    rng = hl.random.Generator(9)
    graph = skewed(device, weighted=False)
    graph.random_walks([0], 1, rng)
    walks = graph.random_walks(np.arange(70), 35, rng, restart=0.125)
    for start, walk in enumerate(walks.tolist()):
        words = reference.philox(9, 4 * 35, start, 4 * (16 << 57 | 1 << 30)).reshape(-1, 4)
        expected = [start]
        for low, high, _, coin in words.tolist():
            row = sorted(dst[src == expected[-1]])
            place = (high << 32 | low) * len(row) >> 64
            expected.append(-1 if not row else start if coin < 2**29 else row[place])
        assert walk == expected
    assert (walks[:, -1] == -1).any()


def test_dead_ends(device):
    path = Graph.from_edges([0, 1], [1, 2], num_vertices=4, device=device)
    expected = [[0, 1, 2, -1, -1], [2, -1, -1, -1, -1], [3, -1, -1, -1, -1]]
    assert path.random_walks([0, 2, 3], 4, 0).tolist() == expected
    assert path.random_walks([0, 2, 3], 4, 0, p=2, q=3).tolist() == expected
    assert path.random_walks([0, 2], 2, 0, restart=1).tolist() == [[0, 0, 0], [2, -1, -1]]


def test_nothing_to_walk(device):
    assert small(device).random_walks([], 5, 0).shape == (0, 6)
    assert small(device).random_walks([3, 1], 0, 0).tolist() == [[3], [1]]
    bare = Graph.from_edges([], [], num_vertices=2, device=device)
    assert bare.random_walks([1], 1, 0).tolist() == [[1, -1]]
    assert Graph.from_edges([], [], device=device).random_walks([], 1, 0).shape == (0, 2)


def test_walks_carry_on_across_launches(real_device):
    """On a ring, a walk that never turns back has to remember where it came from."""
    ring = Graph.from_edges(
        np.arange(7), (np.arange(7) + 1) % 7, directed=False, device=real_device
    )
    walks = ring.random_walks(np.zeros(40, int), 9000, 3, p=1e30)
    assert_array_equal(walks, walks[:, 1:2] * np.arange(9001) % 7)
    assert set(walks[:, 1]) == {1, 6}


def test_walks_remember_the_previous_row_across_launches(real_device):
    """In a clique, every vertex is near the previous one, so q has no effect."""
    clique = Graph.from_edges(*np.nonzero(~np.eye(4, dtype=bool)), device=real_device)
    walks = clique.random_walks(np.zeros(400, int), 4096, 3, q=0.05)
    assert (walks[:, -1] == walks[:, -3]).mean() == pytest.approx(1 / 3, abs=0.08)


def test_more_walks_and_more_steps_keep_the_first(device):
    graph = skewed(device, directed=False)
    few = graph.random_walks(np.arange(3), 5, 2, q=2)
    assert_array_equal(graph.random_walks(np.arange(70), 18, 2, q=2)[:3, :6], few)


def test_arrays_in_and_out(device):
    graph, starts = small(device), np.array([0, 4, 1])
    expected = graph.random_walks(starts, 3, 7)
    assert expected.dtype == np.int64
    there = graph.random_walks(hl.asarray(starts, np.int32, device=device), 3, 7, dtype=np.int32)
    assert (type(there), there.dtype) == (hl.Array, np.int32)
    assert_array_equal(there, expected)
    out = np.zeros((4, 3), np.int32).T
    assert graph.random_walks(starts.astype(np.uint8), 3, 7, out=out) is out
    assert_array_equal(out, expected)


def test_a_generator_advances_only_if_the_call_succeeds(device):
    graph, rng = small(device), hl.random.Generator(4)
    out = np.full((2, 9), 77)
    with pytest.raises(ValueError, match=r"starts\[1\] is -1, but the graph has 6 vertices"):
        graph.random_walks(np.int32([0, -1]), 8, rng, out=out)
    assert (out == 77).all()
    first, second = (graph.random_walks([0] * 9, 8, rng) for _ in range(2))
    assert_array_equal(first, graph.random_walks([0] * 9, 8, 4))
    assert (first != second).any()


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"starts": [6]}, ValueError, r"starts\[0\] is 6"),
        ({"starts": np.uint64([2**63])}, ValueError, f"is {2**63},"),
        ({"starts": [[0]]}, ValueError, "one dimension"),
        ({"starts": [0.5]}, TypeError, "integers"),
        ({"starts": ["a"]}, TypeError, "vertices_of"),
        ({"starts": [True, False]}, TypeError, "flatnonzero"),
        ({"steps": -1}, ValueError, "steps"),
        ({"p": 0}, ValueError, "p must be"),
        ({"q": np.nan}, ValueError, "q must be"),
        ({"restart": 1.5}, ValueError, "restart must be"),
        ({"weighted": True}, ValueError, "needs a graph with weights"),
        ({"dtype": float}, TypeError, "int32 or int64"),
        ({"rng": 0.5}, TypeError, "seed"),
    ],
)
def test_wrong_arguments(changes, error, words):
    graph = Graph.from_edges([0], [5], num_vertices=6, device="cpu")
    with pytest.raises(error, match=words):
        graph.random_walks(**{"starts": [0], "steps": 2, "rng": 0} | changes)


def test_a_long_walk_can_be_cancelled():
    ring = Graph.from_edges([0, 1], [1, 0], device="cpu")
    with hl.progress(lambda _: False), pytest.raises(hl.CancelledError):
        ring.random_walks([0], 2**26, 0, dtype=np.int32)


def test_numpys_generator_seeds_each_call_anew():
    graph, rng = small("cpu"), np.random.default_rng(0)
    first, second = (graph.random_walks([0] * 50, 4, rng) for _ in range(2))
    assert_array_equal(graph.random_walks([0] * 50, 4, np.random.default_rng(0)), first)
    assert (first != second).any()
