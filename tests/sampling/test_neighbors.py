import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sampled import assert_fits, assert_same, skewed, skewed_edges

import hiplet as hl
from hiplet.graph import Graph


def star(device, weights, weighted=True):
    """Arcs into vertex 0, the one from vertex k + 1 with `weights[k]`. Each source has another."""
    leaves = np.arange(len(weights)) + 1
    src, dst = np.r_[leaves, leaves], np.r_[0 * leaves, leaves]
    return Graph.from_edges(src, dst, np.r_[weights, leaves] if weighted else None, device=device)


def draws(graph, count, fanout, **options):
    found = graph.sample_neighbors(np.zeros(count, int), [fanout], 1, **options)
    return found.nodes[found.edge_index[0]].reshape(count, fanout) - 1


def chance_of(order, weights, replace):
    chance, left = 1.0, math.fsum(weights)
    for arc in order:
        chance *= weights[arc] / left
        left -= 0 if replace else weights[arc]
    return chance


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("degree", "fanout"), [(3, 2), (6, 4), (17, 2), (23, 3), (70, 2)])
def test_goodness_of_fit(real_device, degree, fanout, weighted, replace):
    weights = np.random.default_rng(degree).uniform(0.2, 3, degree)
    graph = star(real_device, weights)
    seen = draws(graph, 200_000, fanout, replace=replace, weighted=weighted)
    weights = weights.tolist() if weighted else [1] * degree
    orders = itertools.product(range(degree), repeat=fanout)
    orders = [one for one in orders if replace or len(set(one)) == fanout]
    assert_fits(seen, {order: chance_of(order, weights, replace) for order in orders})


@pytest.mark.parametrize(("degree", "fanout"), [(33, 32), (34, 33), (50, 40)])
def test_goodness_of_fit_of_the_ends_of_a_long_draw(real_device, degree, fanout):
    seen = draws(star(real_device, np.ones(degree), weighted=False), 20_000, fanout)
    assert np.diff(np.sort(seen)).all()
    pairs = itertools.permutations(range(degree), 2)
    assert_fits(seen[:, [0, -1]], dict.fromkeys(pairs, 1 / degree / (degree - 1)))


def test_goodness_of_fit_of_light_arcs_after_a_heavy_one(real_device):
    seen = draws(star(real_device, [1, 1e12, 3]), 20_000, 2)
    assert_fits(seen, {(1, 0): 0.25, (1, 2): 0.75})


@pytest.mark.parametrize("weighted", [False, True])
def test_nearly_all_arcs_at_a_hub(real_device, weighted):
    weights = 1e-300 * 1.02 ** np.arange(30_000)
    seen = draws(star(real_device, weights, weighted), 2, 29_990)
    assert [len(set(row)) for row in seen.tolist()] == [29_990] * 2


def relabelled(seeds, hops, arcs_into):
    """PyTorch Geometric's order, one draw at a time."""
    nodes, edges, node_counts, edge_counts, done = list(seeds), [], [len(seeds)], [], 0
    for hop in range(hops):
        frontier, done, before = range(done, len(nodes)), len(nodes), len(edges)
        for target in frontier:
            for source in arcs_into(hop, target, nodes[target]):
                if source not in nodes:
                    nodes.append(source)
                edges.append((nodes.index(source), target))
        node_counts.append(len(nodes) - done)
        edge_counts.append(len(edges) - before)
    return nodes, np.reshape(edges, (-1, 2)).T, node_counts, edge_counts


def test_all_arcs_are_a_breadth_first_search(device):
    src, dst, _ = skewed_edges()
    seeds = [5, 190, 5, 17]
    found = skewed(device).sample_neighbors(seeds, [-1] * 6, 0)
    expected = relabelled(seeds, 6, lambda _hop, _node, vertex: sorted(src[dst == vertex]))
    assert_same((*found[:2], *found[3:]), expected)
    assert found.num_sampled_edges[1] > 0 == found.num_sampled_edges[-1]


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_sample_is_a_relabelled_subgraph(device, weighted, replace):
    graph, fanouts = skewed(device, weighted), [3, -1, 2]
    offsets, sources, _ = graph.to_csr(transpose=True)
    seeds = np.random.default_rng(1).integers(200, size=12)
    found = graph.sample_neighbors(seeds, fanouts, 3, replace)

    def arcs_into(hop, node, vertex):
        arcs, row = found.edge_ids[found.edge_index[1] == node], range(*offsets[vertex:][:2])
        assert set(arcs) <= set(row)
        if replace and fanouts[hop] > 0:
            assert len(arcs) == (fanouts[hop] if row else 0)
        else:
            assert len(arcs) == len(set(arcs)) == len(row[: fanouts[hop] % 10**6])
        return sources[arcs]

    assert_same((*found[:2], *found[3:]), relabelled(seeds, 3, arcs_into))


def test_it_samples_the_arcs_into_a_vertex(device):
    found = Graph.from_edges([0, 1], [1, 2], device=device).sample_neighbors([1], [5, 5], 0)
    assert_same(found, ([1, 0], [[1], [0]], [0], [1, 1, 0], [1, 0]))


def test_a_repeated_seed_draws_for_itself_each_time(device):
    graph = Graph.from_edges(np.arange(50), np.zeros(50, int), device=device)
    found = graph.sample_neighbors([0, 0], [-1], 0)
    assert found.nodes.tolist() == [0, 0, *range(1, 50)]
    assert found.edge_index.tolist() == [[0, *range(2, 51)] * 2, [0] * 50 + [1] * 50]
    first, second = graph.sample_neighbors([0, 0], [5], 0).edge_ids.reshape(2, 5)
    assert set(first) != set(second)


@pytest.mark.parametrize(
    ("seeds", "fanouts"), [([], [3, 2]), ([], []), ([1, 2], []), ([1, 2], [0, 4]), ([0], [2, -1])]
)
def test_samples_with_no_edges(device, seeds, fanouts):
    graph = Graph.from_edges([0, 1], [1, 2], device=device)
    found = graph.sample_neighbors(seeds, fanouts, 0, replace=True)
    zeros = [0] * len(fanouts)
    assert_same(found, (seeds, np.empty((2, 0)), [], [len(seeds), *zeros], zeros))
    assert found.edge_index.dtype == np.int64


def test_seeds_on_the_device_give_arrays_there(device):
    graph, seeds = skewed(device), np.int32([3, 8])
    found = graph.sample_neighbors(hl.asarray(seeds, device=device), [4, 4], 1)
    assert {type(array) for array in found[:3]} == {hl.Array}
    assert_same(found, graph.sample_neighbors(seeds, [4, 4], 1))


@pytest.mark.parametrize(
    ("seeds", "fanouts", "error", "words"),
    [
        ([0, 3], [1], ValueError, r"seeds\[1\] is 3, but the graph has 3 vertices"),
        ([-1], [], ValueError, r"seeds\[0\] is -1"),
        ([0], [-2], ValueError, "fan-out"),
        ([0], [1.5], TypeError, "fan-out"),
        ([0], 5, TypeError, r"as in \[5\]"),
        ([1, 1, 1, 1], [2**30], ValueError, "would have 4294967296 edges"),
    ],
)
def test_wrong_arguments(device, seeds, fanouts, error, words):
    graph, rng = Graph.from_edges([0, 1], [1, 2], device=device), hl.random.Generator(1)
    with pytest.raises(error, match=words):
        graph.sample_neighbors(seeds, fanouts, rng, replace=True)
    assert rng.state == hl.random.Generator(1).state


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("transpose", [False, True])
def test_csr_has_the_weights_that_were_given(device, transpose, dtype):
    src, dst, weights = skewed_edges()
    weights = (weights * 10.0 ** np.linspace(-30, 30, len(src))).astype(dtype)
    graph = Graph.from_edges(src, dst, weights, 200, device=device)
    rows, ends = (dst, src) if transpose else (src, dst)
    order = np.lexsort((ends, rows))
    expected = np.searchsorted(rows[order], np.arange(201)), ends[order], weights[order]
    assert_same(graph.to_csr(transpose), expected)


def test_csr_makes_an_equal_graph(device):
    rows = skewed(device, weighted=False).to_csr()
    assert rows.weights is None
    again = Graph.from_csr(*(hl.asarray(one, device=device) for one in rows[:2])).to_csr()
    assert type(again.ends) is hl.Array
    assert_array_equal(again.offsets, rows.offsets)
    assert_array_equal(again.ends, rows.ends)
