"""Flow in a box whose lid slides, by lattice Boltzmann, until it is steady.

The Reynolds number is 100. The velocity up the middle is checked against Table I of Ghia, Ghia and
Shin (1982), as Oceananigans' verification case quotes it. In 3-D the box is three times as long as
it is wide, so that the flow halfway between its end walls is nearly the 2-D one.
"""

import argparse
import itertools
import sys
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from hiplet.stencil import Reduce, Stencil

HEIGHTS = [0.1016, 0.1719, 0.2813, 0.4531, 0.5, 0.6172, 0.7344, 0.8516, 0.9531]
GHIA = [-0.06434, -0.10150, -0.15662, -0.21090, -0.20581, -0.13641, 0.00332, 0.23151, 0.68717]
LID, REYNOLDS = 0.1, 100

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=48, help="cells along a side")
parser.add_argument("--dimensions", type=int, choices=[2, 3], default=2)
parser.add_argument("--output", default="lid_driven_cavity.png")
parser.add_argument("--device")
args = parser.parse_args()

# D2Q9 or D3Q19. Axis 0 points up, the lid moves along axis 1, and -1 - q is the opposite of q.
n, ndim = args.size, args.dimensions
velocities = [c for c in itertools.product((-1, 0, 1), repeat=ndim) if sum(map(abs, c)) < 3]
by_length = (4 / 9, 1 / 9, 1 / 36) if ndim == 2 else (1 / 3, 1 / 18, 1 / 36)
weights = [by_length[sum(map(abs, c))] for c in velocities]


def dot(signs: Any, values: Any) -> Any:
    return sum(sign * value for sign, value in zip(signs, values, strict=True) if sign)


def stream_and_collide(f: Any, omega: Any, pos: Any, shape: Any) -> Any:
    here, came = f[(0,) * ndim], []
    for q, c in enumerate(velocities):
        # What would come through a wall is what went towards it, with a push if that is the lid.
        arriving = f[tuple(-d for d in c)][q]
        for axis in reversed(np.flatnonzero(c)):
            at_wall = pos[axis] == (0 if c[axis] > 0 else shape[axis] - 1)
            push = 6 * weights[q] * c[1] * LID if axis == 0 and c[0] < 0 else 0
            arriving = np.where(at_wall, here[-1 - q] + push, arriving)
        came.append(arriving)
    density = sum(came)
    u = [dot(signs, came) / density for signs in zip(*velocities, strict=True)]
    still, after = 1 - 1.5 * sum(one * one for one in u), []
    for c, weight, one in zip(velocities, weights, came, strict=True):
        equilibrium = weight * density * (still + dot(c, u) * (3 + 4.5 * dot(c, u)))
        after.append(one + omega * (equilibrium - one))
    return {"f": after, "change": abs(after[0] - here[0])}


fields = {"f": (np.float32, len(weights)), "change": np.float32}
flow = Stencil(stream_and_collide, fields, {"omega": np.float32}, scratch="change")
at_rest = np.multiply.outer(weights, np.ones((n, n, 3 * n)[:ndim])).astype(np.float32)
steady = Reduce("change", "max", every=100, stop_below=1e-5 / n)
omega = 1 / (0.5 + 3 * LID * n / REYNOLDS)
f = flow.run(at_rest, 400 * n, {"omega": omega}, reductions=steady, device=args.device)

f = f[..., 3 * n // 2] if ndim == 3 else f
up, along = np.tensordot(np.transpose(velocities)[:2], f, 1) / f.sum(axis=0) / LID
places = (np.arange(n) + 0.5) / n
middle = (along[:, (n - 1) // 2] + along[:, n // 2]) / 2
profile = np.interp(HEIGHTS, places, middle)
error = abs(profile - GHIA).max()
print(f"after {steady.steps} steps, within {error:.2%} of the lid's speed of Ghia et al.")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4.4), layout="constrained")
left.streamplot(places, places, along, up, color=np.hypot(along, up) ** 0.5, density=1.3)
left.set(title=f"D{ndim}Q{len(weights)}, Re = {REYNOLDS}", xlim=(0, 1), ylim=(0, 1), aspect=1)
right.plot(middle, places, label="lattice Boltzmann")
right.plot(GHIA, HEIGHTS, "o", label="Ghia et al.")
right.set(xlabel="velocity / the lid's", ylabel="height")
right.legend()
figure.savefig(args.output)
if not error < 0.02:
    sys.exit("that is too far off")
