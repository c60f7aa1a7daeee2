"""Graphs to sample, and what is checked of every sample."""

from collections import Counter

import numpy as np
from numpy.testing import assert_array_equal
from scipy import stats

from hiplet.graph import Graph


def skewed_edges(vertices=200, edges=1500, seed=0):
    """With hubs, dead ends, self-loops and repeated arcs."""
    rng = np.random.default_rng(seed)
    ids = rng.permutation(vertices)
    src, dst = ids[(rng.random((2, edges)) ** 4 * vertices).astype(int)]
    return src, dst, rng.integers(1, 1000, edges) / 7


def skewed(device, weighted=True, vertices=200, edges=1500, **choices):
    src, dst, weights = skewed_edges(vertices, edges)
    weights = weights if weighted else None
    return Graph.from_edges(src, dst, weights, vertices, device=device, **choices)


def assert_fits(outcomes, chances):
    """A chi-squared test of rows against a dict of their chances. Rare ones are pooled."""
    seen = Counter(map(tuple, np.asarray(outcomes).tolist()))
    chances = {outcome: chance for outcome, chance in chances.items() if chance}
    assert not seen.keys() - chances.keys()
    counts = np.array([(seen[one], chance * len(outcomes)) for one, chance in chances.items()])
    rare = counts[:, 1] < 5
    if rare.any():
        counts = np.vstack([counts[~rare], counts[rare].sum(axis=0)])
    assert len(counts) > 1
    assert stats.chisquare(*counts.T).pvalue > 1e-4


def assert_same(one, other):
    for ours, theirs in zip(one, other, strict=True):
        assert_array_equal(ours, theirs)


def every_kind(graph, seed=5, count=40):
    """A result of each kind of walk and sample, by name."""
    starts = np.arange(count) * 7 % graph.num_vertices
    results = {}
    for weighted in {False, graph.weighted}:
        kind = "weighted" if weighted else "uniform"
        for name, options in {
            "walk": {},
            "restarts": {"restart": 0.2},
            "node2vec outward": {"p": 4, "q": 0.25},
            "node2vec inward": {"p": 0.25, "q": 1000},
            "node2vec by reservoir": {"p": 1e9, "q": 1e9},
        }.items():
            walks = graph.random_walks(starts, 4, seed, weighted=weighted, **options)
            results[f"{kind} {name}"] = walks
        for name, (seeds, fanouts, replace) in {
            "sample": (starts[:9], [4, 3], False),
            "sample with replacement": (starts[:9], [4, 3], True),
            "wide sample": ([np.diff(graph.to_csr(True).offsets).argmax()], [33], False),
        }.items():
            found = graph.sample_neighbors(seeds, fanouts, seed, replace, weighted=weighted)
            results[f"{kind} {name}"] = np.concatenate([np.ravel(part) for part in found])
    return results
