"""A 2-D wave that leaves through a perfectly matched layer, against the wave in open space.

A batch of two grids runs with and without the layer. Whatever the layer reflects shows as a
difference from the analytic trace. A cell is 1 long and the wave has speed 1.
"""

import argparse
import sys
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from hiplet.stencil import Probe, Region, Source, Stencil

DT, WIDTH, FREQUENCY = 0.2, 20, 0.04

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=160, help="cells along a side, with the layer")
parser.add_argument("--output", default="wave_pml.png")
parser.add_argument("--device")
args = parser.parse_args()


def along(w: Any, axis: int, distance: int) -> Any:
    return w[distance, 0] if axis == 0 else w[0, distance]


def slope(w: Any, axis: int) -> Any:
    near, far = (along(w, axis, d) - along(w, axis, -d) for d in (1, 2))
    return 2 / 3 * near - 1 / 12 * far


def curvature(w: Any, axis: int) -> Any:
    near, far = (along(w, axis, d) + along(w, axis, -d) for d in (1, 2))
    return 4 / 3 * near - 1 / 12 * far - 2.5 * w[0, 0]


# In the layer each derivative gains a fading memory of itself: psi for the first, and zeta for the
# second. What those add to the new wave is taken from the old, so that the main rule is the usual.
def remember(u: Any, psi_y: Any, psi_x: Any, fade_y: Any, fade_x: Any) -> Any:
    return {
        "psi_y": fade_y[0, 0] * (psi_y[0, 0] + slope(u, 0)) - slope(u, 0),
        "psi_x": fade_x[0, 0] * (psi_x[0, 0] + slope(u, 1)) - slope(u, 1),
    }


def absorb(u: Any, before: Any, **layer: Any) -> Any:
    after = {"before": before[0, 0]}
    for axis, letter in enumerate("yx"):
        psi, zeta, fade = (layer[f"{name}_{letter}"] for name in ("psi", "zeta", "fade"))
        stretched = curvature(u, axis) + slope(psi, axis)
        after[f"zeta_{letter}"] = fade[0, 0] * (zeta[0, 0] + stretched) - stretched
        after["before"] -= DT**2 * (slope(psi, axis) + after[f"zeta_{letter}"])
    return after


def leapfrog(u: Any, before: Any) -> Any:
    laplacian = curvature(u, 0) + curvature(u, 1)
    return {"u": 2 * u[0, 0] - before[0, 0] + DT**2 * laplacian, "before": u[0, 0]}


def ricker(time: Any) -> Any:
    phase = (np.pi * (FREQUENCY * time - 1.5)) ** 2
    return (1 - 2 * phase) * np.exp(-phase)


n, edge = args.size, WIDTH + 2
depth = np.maximum(abs(np.arange(n) - (n - 1) / 2) - (n / 2 - WIDTH), 0) / WIDTH
damping = 1.5 * np.log(1e5) / WIDTH * depth**2
fades = np.float32([np.exp(-damping * DT), np.ones(n)])
names = ["u", "before", "psi_y", "psi_x", "zeta_y", "zeta_x"]
cells = {name: np.zeros((2, n, n), np.float32) for name in names}
cells |= {"fade_y": fades[:, :, None], "fade_x": fades[:, None, :]}
sides = np.s_[:edge], np.s_[-edge:], np.s_[edge:-edge, :edge], np.s_[edge:-edge, -edge:]
rules = [Region(remember, *sides), Region(absorb, *sides), leapfrog]
wave = Stencil(rules, dict.fromkeys(cells, np.float32), device=args.device)

steps = int(1.6 * n / DT)
time = np.arange(steps + 1) * DT
start, end = np.array([0.4 * n + 0.3, 0.45 * n + 0.6]), np.array([WIDTH + 8.5, 0.6 * n + 0.25])
shots = Source([(0, *start), (1, *start)], DT**2 * ricker(time[:-1]), "u", interpolate="sinc")
probe = Probe([(0, *end), (1, *end)], "u", interpolate="sinc")
frames = wave.frames(cells, steps, steps // 2, sources=shots, probes=probe, batch=True)
halfway, *_ = [frame["u"] for _, frame in frames]

# The wavelet convolved with Green's function, after the substitution delay = distance * cosh(s).
s = (np.arange(1000) + 0.5) * 0.005
delays = np.linalg.norm(end - start) * np.cosh(s)
analytic = ricker(time[1:, None] - delays).sum(axis=1) * 0.005 / (2 * np.pi)
errors = abs(probe.trace - analytic[:, None]) / abs(analytic).max()
reflected, without = errors[time[1:] > delays[0] + 2.6 / FREQUENCY].max(axis=0)
print(f"the trace is within {errors[:, 0].max():.2%} of the analytic one")
print(f"the layer reflects {reflected:.3%} of the pulse, and a bare edge {without:.0%}")

figure, axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")
for one, field, title in zip(axes, halfway, ["with the layer", "without"], strict=False):
    one.imshow(field, cmap="RdBu", vmin=-abs(halfway).max(), vmax=abs(halfway).max())
    one.set_title(title)
axes[2].plot(time[1:], probe.trace[:, 1], "0.8", label="without")
axes[2].plot(time[1:], probe.trace[:, 0], label="with the layer")
axes[2].plot(time[1:], analytic, "k:", label="analytic")
axes[2].set_xlabel("time")
axes[2].legend()
figure.savefig(args.output)
if not (errors[:, 0].max() < 0.01 and reflected < 0.002):
    sys.exit("that is too far off")
