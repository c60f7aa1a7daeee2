"""Conway's Life on a torus, from a random soup, as an animation."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import ArtistAnimation

import hiplet as hl

RULE = """
const int around = alive(-1,-1) + alive(-1,0) + alive(-1,1) + alive(0,-1)
                 + alive(0,1) + alive(1,-1) + alive(1,0) + alive(1,1);
next.alive = around == 3 || (around == 2 && alive(0,0));
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=200, help="cells along a side")
parser.add_argument("--steps", type=int, default=360)
parser.add_argument("--every", type=int, default=6, help="steps between frames")
parser.add_argument("--output", default="life.gif")
parser.add_argument("--device")
args = parser.parse_args()

soup = hl.random.Generator(seed=1).integers(2, size=(args.size, args.size), dtype=np.uint8)
life = hl.stencil.Stencil(RULE, fields={"alive": np.uint8}, device=args.device)

figure = plt.figure(figsize=(6, 6))
axes = figure.add_axes((0, 0, 1, 1), xticks=[], yticks=[])
frames = []
for step, cells in life.frames(soup, args.steps, args.every, boundary="wrap"):
    frames.append([axes.imshow(cells, cmap="binary", vmin=0, vmax=1)])
    print(f"step {step}: {cells.sum()} alive")
ArtistAnimation(figure, frames, interval=80).save(args.output, writer="pillow")
