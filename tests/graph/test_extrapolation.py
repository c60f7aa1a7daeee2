"""Extrapolation saves sweeps, seldom costs any, and leaves the bound true."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import splu

import hiplet as hl
from hiplet.graph import Graph, pagerank


def lattice(rng, n):
    cells = np.arange(int(n**0.5) ** 2).reshape(int(n**0.5), -1)
    src = np.r_[cells[:-1].ravel(), cells[:, :-1].ravel()]
    dst = np.r_[cells[1:].ravel(), cells[:, 1:].ravel()]
    kept = rng.random(len(src)) >= 0.3
    return np.r_[src[kept], dst[kept]], np.r_[dst[kept], src[kept]]


def hosts(rng, n):
    src = np.repeat(np.arange(n), 12)
    near, far = ((size * rng.random(len(src)) ** 2).astype(int) for size in (32, n))
    return src, np.where(rng.random(len(src)) < 0.97, (src // 32 * 32 + near) % n, far)


def some_each(rng, n):
    return np.repeat(np.arange(n), rng.integers(1, 5))


def citations(rng, n):
    src = some_each(rng, n)
    return src, (src * rng.random(len(src)) ** rng.uniform(0.1, 2)).astype(int)


def skipping_cycle(rng, n):
    src = some_each(rng, n)
    return np.r_[src, 0], np.r_[(src + rng.integers(1, 4, len(src))) % n, n // 2]


FAMILIES = {
    "lattice": lattice,
    "hosts": hosts,
    "citations": citations,
    "skipping cycle": skipping_cycle,
    "cycle with a tail": lambda rng, n: (np.arange(n), np.r_[1:n, rng.integers(n)]),
    "path into a loop": lambda rng, n: (np.arange(n), np.r_[1:n, n - 1]),
    "tree inwards": lambda rng, n: (np.arange(n), np.arange(n) // rng.integers(2, 5)),
    "tree outwards": lambda rng, n: (rng.integers(0, np.arange(1, n)), np.arange(1, n)),
    "star": lambda rng, n: (np.r_[1:n, np.zeros(n - 1, int)], np.r_[np.zeros(n - 1, int), 1:n]),
    "random": lambda rng, n: (src := some_each(rng, n), rng.integers(0, n, len(src))),
}


class Problem:
    """PageRank as a linear system. Stray arcs and vertices spoil a family's purity."""

    def __init__(self, family, seed, most, damping, least=10, sinks=0):
        rng = np.random.default_rng([seed, *family.encode()])
        n = int(least * (most / least) ** rng.random())
        strays = rng.integers(0, n, (2, rng.choice([0, 0, 2])))
        self.src, self.dst = np.c_[np.array(FAMILIES[family](rng, n)), strays]
        if sinks:
            linked = n + np.arange(int(sinks ** rng.random()))
            self.src = np.r_[self.src, rng.integers(0, n, len(linked))]
            self.dst = np.r_[self.dst, linked]
        reach, n = n, n + sinks + rng.choice([0, 0, 3])
        self.n = n
        self.weights = rng.lognormal(0, 2, len(self.src)) if rng.random() < 0.3 else None
        self.damping = damping
        self.restart, self.escape, self.start = (
            [np.full(n, 1 / n), 1.0 * (np.arange(n) == rng.integers(2 * reach if sinks else n))][
                int(rng.random() < 0.3)
            ]
            for _ in range(3)
        )
        strength = np.ones(len(self.src)) if self.weights is None else self.weights
        leaving = np.bincount(self.src, strength, n)
        self.dangles = leaving == 0
        self.arcs = sparse.csr_array((strength / leaving[self.src], (self.dst, self.src)), (n, n))

    def solve(self, device, tol, **more):
        graph = Graph.from_edges(self.src, self.dst, self.weights, self.n, device=device)
        given = {"dangling": self.escape, "initial": self.start}
        return pagerank(graph, self.damping, tol, "pull", self.restart, **given, **more)

    def exact(self):
        """Sherman and Morrison's formula keeps the dangling term out of the sparse system."""
        d = self.damping
        system = splu(sparse.csc_array(sparse.identity(self.n) - d * self.arcs))
        base, escaped = system.solve((1 - d) * self.restart), system.solve(d * self.escape)
        return base + escaped * base[self.dangles].sum() / (1 - escaped[self.dangles].sum())

    def plain_sweeps(self, tol):
        ranks, d = self.start, self.damping
        for sweeps in range(1, 10**6):
            moved = self.arcs @ ranks + ranks[self.dangles].sum() * self.escape
            before, ranks = ranks, d * moved + (1 - d) * self.restart
            if np.abs(ranks - before).sum() * d / (1 - d) <= tol:
                return sweeps
        raise AssertionError("power iteration always converges")


def assert_sound(problem, result, tol):
    assert np.abs(result.ranks - problem.exact()).sum() <= result.error_bound <= tol
    assert result.ranks.min() >= 0
    assert abs(result.ranks.sum(dtype=float) - 1) < (1e-11 if result.ranks.itemsize == 8 else tol)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("damping", [0.5, 0.85, 0.99, 0.999])
def test_the_bound_holds_against_an_exact_solve(family, damping):
    for seed in range(6):
        problem = Problem(family, seed, 300, damping)
        for dtype, tol in (float, 1e-2), (float, 1e-9), (np.float32, 3e-7 / (1 - damping) + 3e-7):
            assert_sound(problem, problem.solve("cpu", tol, dtype=dtype), tol)


def assert_sound_with_a_frontier(device, family, seed, damping, dtype, tol):
    """Most vertices are sinks, as at the edge of a crawl, and their strips leave the loop."""
    problem = Problem(family, seed, 300, damping, sinks=9000 if device == "cpu" else 2100)
    result = problem.solve(device, tol, dtype=dtype)
    assert_sound(problem, result, tol)
    assert result.stats["rounds"][0]["worklist"] < problem.n / 2
    assert result.stats["iterations"] <= 1.15 * problem.plain_sweeps(tol)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_bound_holds_with_sinks_left_out(family):
    for seed, damping in enumerate([0, 0.5, 0.85, 0.85, 0.99, 0.999]):
        for dtype, tol in (float, 1e-1), (float, 1e-9), (np.float32, 2e-6 / (1 - damping)):
            assert_sound_with_a_frontier("cpu", family, seed, damping, dtype, tol)


@pytest.mark.parametrize(("dtype", "tol"), [(np.float64, 1e-7), (np.float32, 1e-5)])
def test_every_device_leaves_sinks_out(device, dtype, tol):
    assert_sound_with_a_frontier(device, "hosts", 0, 0.85, dtype, tol)


@pytest.mark.parametrize("family", FAMILIES)
def test_it_takes_at_most_15_percent_more_sweeps(family):
    for seed in range(45):
        problem = Problem(family, seed, 2000, (0.5, 0.85, 0.85, 0.95, 0.99)[seed % 5])
        tol = (1e-4, 1e-6, 1e-9)[seed % 3]
        assert problem.solve("cpu", tol).stats["iterations"] <= 1.15 * problem.plain_sweeps(tol)


@pytest.mark.parametrize("seed", [80003, 80033])
def test_a_tree_that_has_all_but_drained_is_left_to_plain_sweeps(seed):
    problem = Problem("tree inwards", seed, 2000, 0.95, sinks=9000)
    assert problem.solve("cpu", 1e-9).stats["iterations"] <= problem.plain_sweeps(1e-9)


@pytest.mark.parametrize("family", ["lattice", "hosts"])
@pytest.mark.parametrize(("damping", "saving"), [(0.85, 1.8), (0.99, 4)])
def test_slowly_mixing_graphs_take_far_fewer_sweeps(family, damping, saving):
    problems = [Problem(family, seed, 3000, damping) for seed in range(12)]
    ours = sum(problem.solve("cpu", 1e-6).stats["iterations"] for problem in problems)
    assert ours * saving <= sum(problem.plain_sweeps(1e-6) for problem in problems)


@pytest.mark.parametrize(("dtype", "tol"), [(np.float64, 1e-7), (np.float32, 1e-5)])
@pytest.mark.parametrize("seed", range(2))
def test_every_device_extrapolates_and_repeats_its_bits(device, dtype, tol, seed):
    problem = Problem("lattice", seed, 2200, 0.85, least=2200)  # more than one block solves
    first, again = (problem.solve(device, tol, dtype=dtype) for _ in range(2))
    assert_sound(problem, first, tol)
    assert_array_equal(first.ranks, again.ranks)
    assert first.stats["iterations"] < 0.75 * problem.plain_sweeps(tol)


def test_the_cores_make_no_difference_to_the_bits():
    src, dst = lattice(np.random.default_rng(0), 100_000)
    one, three = (
        pagerank(Graph.from_edges(src, dst, device=hl.Device("cpu", threads=threads)))
        for threads in (1, 3)
    )
    assert_array_equal(one.ranks, three.ranks)
