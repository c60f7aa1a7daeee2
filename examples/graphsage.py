"""Trains GraphSAGE with PyTorch Geometric, on a graph and features that stay in their files.

The graph has a planted partition: most arcs join vertices of one class. A vertex's own features are
so noisy that they give its class a third of the time. With its neighbours', over 95% are right.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
from torch_geometric.nn import GraphSAGE

import hiplet as hl
from hiplet.torch import Batch, NeighborLoader

CLASSES, FEATURES, EDGES_PER_VERTEX, SHARE_INSIDE, SIGNAL = 8, 32, 10, 0.7, 0.8
FANOUTS = [15, 10]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="for the data, which is made if this is absent")
parser.add_argument("--vertices", type=int, default=20_000, help="of a new graph")
parser.add_argument("--epochs", type=int, default=3)
parser.add_argument("--cache-bytes", type=int, default=1 << 19, help="for the graph, and for x")
parser.add_argument("--device")
args = parser.parse_args()


def plant(folder: Path, n: int, rng: hl.random.Generator) -> None:
    """Vertex v is in class v % CLASSES, and its feature of that number is raised by SIGNAL."""
    classes, src = np.arange(n) % CLASSES, np.arange(n).repeat(EDGES_PER_VERTEX)
    inside = rng.integers(n // CLASSES, size=len(src)) * CLASSES + classes[src]
    dst = np.where(rng.random(len(src)) < SHARE_INSIDE, inside, rng.integers(n, size=len(src)))
    x = rng.standard_normal((n, FEATURES), dtype=np.float32)
    x[np.arange(n), classes] += SIGNAL
    folder.mkdir(parents=True)
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", classes)
    graph = hl.graph.Graph.from_edges(src, dst, num_vertices=n, directed=False, device="cpu")
    graph.save(folder / "graph")


for_data, for_split, for_batches = hl.random.default_rng(1, device="cpu").spawn(3)
if not args.folder.exists():
    plant(args.folder, args.vertices, for_data)

graph = hl.graph.Graph.open(args.folder / "graph", args.cache_bytes, device=args.device)
x = hl.fs.FileArray(args.folder / "x.npy", cache_bytes=args.cache_bytes)
y = hl.fs.FileArray(args.folder / "y.npy", cache_bytes=8 * graph.num_vertices)
training, testing = (
    NeighborLoader(graph, FANOUTS, seeds, x=x, y=y, batch_size=256, shuffle=True, rng=for_batches)
    for seeds in np.array_split(for_split.permutation(graph.num_vertices), 2)
)

torch.manual_seed(1)
model = GraphSAGE(FEATURES, 64, len(FANOUTS), CLASSES).to(training.device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)


def scores(batch: Batch) -> torch.Tensor:
    """With the counts of each hop, a layer leaves out the nodes that no later one needs."""
    return model(
        batch.x,
        batch.edge_index,
        num_sampled_nodes_per_hop=batch.num_sampled_nodes,
        num_sampled_edges_per_hop=batch.num_sampled_edges,
    )[: batch.batch_size]


for epoch in range(args.epochs):
    for batch in training:
        loss = torch.nn.functional.cross_entropy(scores(batch), batch.y[: batch.batch_size])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch + 1}: the last batch's loss is {loss.item():.3f}")

# From a vertex's own features, the best guess is the largest of the first CLASSES.
model.eval()
outcomes = []
with torch.no_grad():
    for batch in testing:
        guesses = torch.stack([scores(batch), batch.x[: batch.batch_size, :CLASSES]]).argmax(dim=2)
        outcomes.append(guesses == batch.y[: batch.batch_size])
accuracy, alone = torch.cat(outcomes, dim=1).float().mean(dim=1).tolist()
print(f"{accuracy:.1%} of the held-out vertices are right, and {alone:.1%} without the graph")
if accuracy < 0.95:
    sys.exit("that should be at least 95%")
