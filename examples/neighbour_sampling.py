"""Sampling neighbours, hop by hop, from a CSR graph that stays on disk, as GNN training does.

The kernel learns from one file where to read in the other, with no return to Python in between.
"""

import argparse
import itertools
import sys
from pathlib import Path

import numpy as np

import hiplet as hl

SOURCE = """
#include <hiplet/device/file_array.h>
#include <hiplet/device/random.h>

// With replacement. A vertex with no neighbours stands in for them itself.
__global__ void sample(hiplet::FileArray<long long> offsets, hiplet::FileArray<int> targets,
                       hiplet::Generator rng, const long long *vertices, int fanout,
                       long long samples, long long *chosen) {
    const long long i = hiplet::thread_in_grid();
    if (i >= samples) return;
    const long long vertex = vertices[i / fanout];
    const long long first = offsets[vertex], end = offsets[vertex + 1];
    chosen[i] = first < end ? targets[rng.stream(i).integers(first, end)] : vertex;
}
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "folder",
    type=Path,
    help="has offsets.npy (int64) and targets.npy (int32), or is created with a random graph",
)
parser.add_argument("--vertices", type=int, default=1_000_000, help="of a random graph")
parser.add_argument("--batch", type=int, default=1024, help="vertices to start from")
parser.add_argument("--fanouts", type=int, nargs="+", default=[10, 5], help="one for each hop")
parser.add_argument("--device")
args = parser.parse_args()

rng = hl.random.Generator(seed=1)
paths = args.folder / "offsets.npy", args.folder / "targets.npy"
if not args.folder.exists():
    args.folder.mkdir()
    degrees = rng.lognormal(2, 1, args.vertices).astype(np.int64)
    np.save(paths[0], np.append(0, degrees.cumsum()))
    np.save(paths[1], rng.integers(args.vertices, size=degrees.sum(), dtype=np.int32))

offsets = hl.fs.FileArray(paths[0], cache_bytes=1 << 20)
targets = hl.fs.FileArray(paths[1])
sample = hl.Kernel(SOURCE, "sample", device=args.device)

layers = [rng.integers(len(offsets) - 1, size=args.batch)]
for fanout in args.fanouts:
    chosen = np.empty((*layers[-1].shape, fanout), np.int64)
    sample(chosen.size, offsets, targets, rng, layers[-1], fanout, chosen.size, chosen)
    layers.append(chosen)
    print(f"hop {len(layers) - 1}: {chosen.size} samples, {len(np.unique(chosen))} different")

# The same files, read by NumPy.
bounds, arcs = (np.load(path, mmap_mode="r") for path in paths)
wrong = 0
for parents, children in itertools.pairwise(layers):
    for vertex, row in zip(parents.flat, children.reshape(parents.size, -1), strict=True):
        neighbours = set(arcs[bounds[vertex] : bounds[vertex + 1]]) or {vertex}
        wrong += not neighbours.issuperset(row)
print(f"{wrong} vertices got a sample that is not their neighbour")
if wrong:
    sys.exit("that should be none")
