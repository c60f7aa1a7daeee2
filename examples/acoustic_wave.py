"""A sound pulse in two layers of rock, in 3-D, heard along a line of receivers.

The direct wave is checked against the analytic one. A cell is 1 long and a step lasts 1.
"""

import argparse
import sys

import matplotlib.pyplot as plt
import numpy as np

import hiplet as hl

# Eighth-order in space, so it reaches four cells each way.
RULE = """
#define RING(r) (p(-r,0,0) + p(r,0,0) + p(0,-r,0) + p(0,r,0) + p(0,0,-r) + p(0,0,r))
const float laplacian = -205.f / 24 * p(0,0,0) + 8.f / 5 * RING(1) - 1.f / 5 * RING(2)
                      + 8.f / 315 * RING(3) - 1.f / 560 * RING(4);
next.p = 2 * p(0,0,0) - before(0,0,0) + speed(0,0,0) * speed(0,0,0) * laplacian;
next.before = p(0,0,0);
"""
SLOW, FAST = 0.25, 0.4
PERIOD = 40

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=128, help="cells along a side: 64 or more")
parser.add_argument("--output", default="acoustic_wave.png")
parser.add_argument("--device")
args = parser.parse_args()


def ricker(time: np.ndarray) -> np.ndarray:
    phase = (np.pi * (time / PERIOD - 1)) ** 2
    return (1 - 2 * phase) * np.exp(-phase)


n, middle = args.size, args.size // 2
depth, floor = n * 7 // 16, n * 11 // 16
steps = round(depth / SLOW) + PERIOD // 2  # until the pulse nears the top
speed = np.full((n, n, n), SLOW, np.float32)
speed[floor:] = FAST

wave = hl.stencil.Stencil(
    RULE,
    fields=dict.fromkeys(["p", "before", "speed"], np.float32),
    radius=4,
    read_only="speed",
    device=args.device,
)
shot = hl.stencil.Source([depth, middle, middle], ricker(np.arange(steps)), field="p")
receivers = hl.stencil.Probe([[depth, middle, x] for x in range(n)], field="p")
still = {"p": np.zeros_like(speed), "before": np.zeros_like(speed), "speed": speed}
p = wave.run(still, steps, sources=shot, probes=receivers)["p"]

# Row k of a trace is the state after step k. The echo from the floor comes later than this.
distance = n // 8
time = np.arange(round(distance / SLOW) + 2 * PERIOD) + 1
direct = ricker(time - distance / SLOW) / (4 * np.pi * SLOW**2 * distance)
error = np.abs(receivers.trace[: len(time), middle + distance] - direct).max() / direct.max()
print(f"{distance} cells from the source, the pulse is within {error:.1%} of the analytic one")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 5), layout="constrained")
colours = {"cmap": "RdBu", "vmin": -direct.max() / 3, "vmax": direct.max() / 3}
left.imshow(p[:, middle], **colours)
left.axhline(floor - 0.5, color="black", linewidth=0.5)
left.set(title=f"pressure after {steps} steps", xlabel="x", ylabel="depth")
right.imshow(receivers.trace, aspect="auto", **colours)
right.set(title="at the receivers", xlabel="x", ylabel="step")
figure.savefig(args.output)
if not error < 0.05:
    sys.exit("that is too far off")
