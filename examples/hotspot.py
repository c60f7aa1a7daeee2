"""HotSpot: how a chip warms up, given the power that each part of it draws.

The model is that of the Rodinia benchmark of the same name. This chip has four cores.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np

import hiplet as hl

RULE = """
const double flow = t(-1,0) + t(1,0) + t(0,-1) + t(0,1) - 4 * t(0,0);
next.t = t(0,0) + rate * (power(0,0) + sideways * flow + upward * (ambient - t(0,0)));
"""
WIDTH, THICKNESS = 0.016, 0.0005  # metres
CONDUCTIVITY, HEAT_CAPACITY = 100, 1.75e6  # W/(m K) and J/(m^3 K)
AMBIENT = 80.0

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=256, help="cells along a side")
parser.add_argument("--seconds", type=float, default=0.03, help="of the chip's time")
parser.add_argument("--output", default="hotspot.png")
parser.add_argument("--device")
args = parser.parse_args()

cell = WIDTH / args.size
y, x = np.abs(np.indices((args.size, args.size)) - (args.size - 1) / 2) / args.size
density = 0.2 + 1.0 * ((x > 0.1) & (x < 0.4) & (y > 0.15) & (y < 0.4))  # W/mm^2
density += 3.0 * ((x > 0.28) & (x < 0.36) & (y > 0.2) & (y < 0.3))
power = density * 1e6 * cell**2

capacity = 0.5 * HEAT_CAPACITY * THICKNESS * cell**2
sideways, upward = 2 * CONDUCTIVITY * THICKNESS, CONDUCTIVITY * cell**2 / THICKNESS
dt = 0.9 * capacity / (4 * sideways + upward)  # within the limit of stability
params = {"rate": dt / capacity, "sideways": sideways, "upward": upward, "ambient": AMBIENT}

hotspot = hl.stencil.Stencil(
    RULE,
    fields={"t": np.float64, "power": np.float64},
    params=dict.fromkeys(params, np.float64),
    read_only="power",
    device=args.device,
)
steps = round(args.seconds / dt)
start = {"t": np.full_like(power, AMBIENT), "power": power}
t = hotspot.run(start, steps, params, boundary="nearest")["t"]

print(f"after {steps} steps the hottest cell is at {t.max():.2f} C")
print(f"the chip draws {power.sum():.3f} W and gives off {upward * (t - AMBIENT).sum():.3f} W")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
figure.colorbar(left.imshow(density, cmap="viridis"), label="power, W/mm²")
figure.colorbar(right.imshow(t, cmap="inferno"), label="temperature, °C")
figure.savefig(args.output)
