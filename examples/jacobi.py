"""Laplace's equation on a square with one hot edge, by Jacobi's method, run until it settles.

Four such plates, each a quarter turn on, add up to one that is 1 everywhere. So the centre must
settle at 1/4.
"""

import argparse
import sys

import matplotlib.pyplot as plt
import numpy as np

import hiplet as hl

RULE = "next.u = pos[0] == 0 ? 1 : 0.25 * (u(-1,0) + u(1,0) + u(0,-1) + u(0,1));"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=127, help="cells along a side")
parser.add_argument("--output", default="jacobi.png")
parser.add_argument("--device")
args = parser.parse_args()

# Row 0 is the hot edge. The halo, which is 0, makes the other three.
n = args.size | 1
plate = np.zeros((n + 1, n))
jacobi = hl.stencil.Stencil(RULE, fields={"u": np.float64}, device=args.device)

for step, later in jacobi.frames(plate, steps=20 * n * n, every=n * n // 2 + 1):
    change, plate = np.abs(later - plate).max(), later
    print(f"step {step}: changed by {change:.1e}")
    if change < 1e-7:
        break

centre = plate[(n + 1) // 2, n // 2]
print(f"the centre is at {centre:.6f}, and should be at 0.25")

plt.colorbar(plt.imshow(plate, cmap="inferno"), label="temperature")
plt.contour(plate, np.arange(0.05, 1, 0.1), colors="white", linewidths=0.5)
plt.title(f"Jacobi's method after {step} steps")
plt.savefig(args.output)
if not abs(centre - 0.25) < 1e-6:
    sys.exit("that is too far off")
