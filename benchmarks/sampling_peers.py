"""Samplers in Numba, on CSR rows in host memory or in mapped files."""

from typing import Any

import numba
import numpy as np


@numba.njit(inline="always")
def below(state: Any, bound: int) -> tuple[Any, int]:
    """SplitMix64, which is several times as fast as Numba's own generator."""
    state += np.uint64(0x9E3779B97F4A7C15)
    bits = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state, np.int64((bits >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32))


@numba.njit(parallel=True)
def walk(offsets: Any, ends: Any, starts: Any, steps: int) -> Any:
    """A thread interleaves its walkers, so that their cache misses overlap."""
    walks, together = np.empty((len(starts), steps + 1), np.int64), 64
    for group in numba.prange(-(-len(starts) // together)):
        some, state = walks[group * together : (group + 1) * together], np.uint64(group << 32)
        some[:, 0] = starts[group * together : (group + 1) * together]
        for step in range(steps):
            for row in range(len(some)):
                at = some[row, step]
                degree = offsets[at + 1] - offsets[at] if at >= 0 else 0
                state, arc = below(state, degree)
                some[row, step + 1] = ends[offsets[at] + arc] if degree else -1
    return walks


@numba.njit(nogil=True)
def sample(offsets: Any, ends: Any, seeds: Any, fanouts: Any, places: Any) -> tuple[Any, Any]:
    """Floyd's algorithm for each node. `places` is -1 for every vertex, before and after."""
    most = len(seeds) * np.cumprod(fanouts).sum()
    nodes, edges = np.empty(len(seeds) + most, np.int64), np.empty((2, most), np.int64)
    nodes[: len(seeds)], places[seeds] = seeds, np.arange(len(seeds))
    done, known, count, state = 0, len(seeds), 0, np.uint64(seeds[0] << 32)
    for fanout in fanouts:
        hop = count
        for node in range(done, known):
            first, row = offsets[nodes[node]], count
            degree = offsets[nodes[node] + 1] - first
            for last in range(max(degree - fanout, 0), degree):
                arc = last
                if degree > fanout:
                    state, arc = below(state, last + 1)
                    for earlier in range(row, count):
                        arc = last if edges[0, earlier] == first + arc else arc
                edges[0, count], edges[1, count] = first + arc, node
                count += 1
        done = known
        for edge in range(hop, count):  # a loop of its own, so that the cache misses overlap
            edges[0, edge] = ends[edges[0, edge]]
        for edge in range(hop, count):
            vertex = edges[0, edge]
            if places[vertex] < 0:
                nodes[known], places[vertex] = vertex, known
                known += 1
            edges[0, edge] = places[vertex]
    places[nodes[:known]] = -1
    return nodes[:known], edges[:, :count]
