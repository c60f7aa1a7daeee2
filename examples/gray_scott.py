"""Gray-Scott patterns over a sweep of feed and kill rates, as one batch.

Where a grid ends up uniform, it must be at one of the equations' own steady states.
"""

import argparse
import sys
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from hiplet.stencil import PerBatch, Stencil

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=96, help="cells along a side of each grid")
parser.add_argument("--steps", type=int, default=8000)
parser.add_argument("--output", default="gray_scott.png")
parser.add_argument("--device")
args = parser.parse_args()


def laplacian(w: Any) -> Any:
    return w[-1, 0] + w[1, 0] + w[0, -1] + w[0, 1] - 4 * w[0, 0]


def react(u: Any, v: Any, feed: Any, kill: Any) -> Any:
    reaction = u[0, 0] * v[0, 0] ** 2
    new_v = v[0, 0] + 0.08 * laplacian(v) + reaction - (feed + kill) * v[0, 0]
    return {
        "u": u[0, 0] + 0.16 * laplacian(u) - reaction + feed * (1 - u[0, 0]),
        "v": np.where(new_v < 1e-12, 0, new_v),  # a CPU is slow with denormal numbers
    }


n, feeds, kills = args.size, [0.046, 0.038, 0.03], np.linspace(0.053, 0.069, 9)
kill, feed = (one.ravel() for one in np.meshgrid(kills, feeds))
seeds = np.random.default_rng(0).random((len(feed), n // 8 + 1, n // 8 + 1)) < 0.2
seeds = seeds.repeat(8, axis=1).repeat(8, axis=2)[:, :n, :n].astype(np.float32)
cells = {"u": 1 - seeds / 2, "v": seeds / 4}
params = {"feed": PerBatch(feed), "kill": PerBatch(kill)}
stencil = Stencil(react, dict.fromkeys(cells, np.float32), dict.fromkeys(params, np.float32))
v = stencil.run(cells, args.steps, params, "wrap", batch=True, device=args.device)["v"]

# With no diffusion, v is 0 or a root of (feed + kill) (v^2 + feed) = feed v.
level, is_uniform = v.mean(axis=(1, 2)), np.ptp(v, axis=(1, 2)) < 1e-4
is_full = is_uniform & (level > 1e-4)
f, k = feed[is_full], kill[is_full]
error = abs(level[is_full] - (f + np.sqrt(f * f - 4 * f * (f + k) ** 2)) / (2 * (f + k)))
print(f"{np.sum(~is_uniform)} grids have patterns, and {np.sum(is_uniform & ~is_full)} died out")
print(f"{is_full.sum()} filled up, to within {error.max(initial=0):.1e} of the steady state")

figure, axes = plt.subplots(len(feeds), len(kills), figsize=(9, 3.6), layout="constrained")
for one, field in zip(axes.flat, v, strict=True):
    one.imshow(field, cmap="magma", vmin=0, vmax=0.42)
    one.set(xticks=[], yticks=[])
for one, rate in zip(axes[:, 0], feeds, strict=True):
    one.set_ylabel(f"feed {rate:.3f}")
for one, rate in zip(axes[-1], kills, strict=True):
    one.set_xlabel(f"kill {rate:.3f}")
figure.savefig(args.output)
if not (error < 1e-4).all():
    sys.exit("that is too far off")
