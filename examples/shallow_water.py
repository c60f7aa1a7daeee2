"""Two dams break, a straight one and a round one, and the first is checked against the exact flow.

Each step is as long as the fastest wave in its grid allows: a reduction finds that wave's speed and
feeds it to the next step. A cell is 1 long and gravity is 1.
"""

import argparse
import sys
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from hiplet.stencil import PerBatch, Reduce, Stencil

COURANT, DEEP, SHALLOW = 0.45, 1.0, 0.2

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=400, help="cells along a side")
parser.add_argument("--output", default="shallow_water.png")
parser.add_argument("--device")
args = parser.parse_args()


def wave_speed(state: Any, axis: int) -> Any:
    return abs(state[1 + axis] / state[0]) + np.sqrt(state[0])


def flux(state: Any, axis: int) -> Any:
    """Of the depth, and of the momentum along each axis."""
    carried = list(state * (state[1 + axis] / state[0]))
    carried[1 + axis] += state[0] ** 2 / 2
    return np.stack(carried)


def rusanov(low: Any, high: Any, axis: int) -> Any:
    speed = np.maximum(wave_speed(low, axis), wave_speed(high, axis))
    return (flux(low, axis) + flux(high, axis) - speed * (high - low)) / 2


def advance(h: Any, hv: Any, hu: Any, fastest: Any) -> Any:
    def at(i: int, j: int) -> Any:
        return np.stack([h[i, j], hv[i, j], hu[i, j]])

    outflow = rusanov(at(0, 0), at(1, 0), 0) - rusanov(at(-1, 0), at(0, 0), 0)
    outflow += rusanov(at(0, 0), at(0, 1), 1) - rusanov(at(0, -1), at(0, 0), 1)
    new = at(0, 0) - COURANT / fastest * outflow
    speed = np.maximum(wave_speed(new, 0), wave_speed(new, 1))
    return {"h": new[0], "hv": new[1], "hu": new[2], "speed": speed}


def exact_depth(ratio: Any) -> Any:
    """At x / t = ratio: a rarefaction, a plateau, and a bore that moves at the same velocity."""
    h = np.linspace(SHALLOW, DEEP, 10_000)
    behind_fan = 2 * (DEEP**0.5 - h**0.5)
    behind_bore = (h - SHALLOW) * np.sqrt((1 / h + 1 / SHALLOW) / 2)
    plateau = np.interp(0, behind_bore - behind_fan, h)
    bore = plateau * 2 * (DEEP**0.5 - plateau**0.5) / (plateau - SHALLOW)
    return np.where(ratio < bore, np.clip((2 * DEEP**0.5 - ratio) ** 2 / 9, plateau, DEEP), SHALLOW)


n = args.size
x = np.arange(n) - (n - 1) / 2
behind = np.stack([np.broadcast_to(x < 0, (n, n)), np.hypot(x[:, None], x - n / 5) < n / 7])
start = np.where(behind, DEEP, SHALLOW).astype(np.float32)
cells = {"h": start, "hv": np.zeros_like(start), "hu": np.zeros_like(start)}
walls = {"h": "reflect", "hv": ["odd", "reflect"], "hu": ["reflect", "odd"]}

fields = dict.fromkeys([*cells, "speed"], np.float32)
water = Stencil(advance, fields, {"fastest": np.float32}, scratch="speed", device=args.device)
fastest = Reduce("speed", "max", initial=PerBatch([DEEP**0.5] * 2))
depth = water.run(cells, n, {"fastest": fastest}, walls, batch=True)["h"]

lengths = COURANT / np.vstack([fastest.initial.values, fastest.trace[:-1]])
exact = exact_depth(x / lengths[:, 0].sum())
error = abs(depth[0] - exact).mean() / (DEEP - SHALLOW)
print(f"at time {lengths[:, 0].sum():.1f} the depth is off by {error:.2%} of the dam, on average")

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
left.plot(x, depth[0, 0], label="computed")
left.plot(x, exact, "k:", label="exact")
left.set(title="the straight dam", xlabel="x", ylabel="depth")
left.legend()
middle.imshow(depth[1], cmap="Blues")
middle.set_title("the round dam, beside a wall")
right.plot(lengths, label=["straight", "round"])
right.set(xlabel="step", ylabel="its length")
right.legend()
figure.savefig(args.output)
if not error < 4 / n:
    sys.exit("that is too far off")
