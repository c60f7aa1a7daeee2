"""The lowest resonance of a rectangular metal cavity, by 2-D FDTD, against the analytic one.

A pulse rings the cavity, and a probe listens. A cell is 1 long and light has speed 1.
"""

import argparse
import sys

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import CenteredNorm

import hiplet as hl

# Yee's scheme. Row 0 and column 0 are two of the walls, and the halo is the other two.
MAGNETIC = """
next.hx = hx(0,0) - dt * (ez(0,1) - ez(0,0));
next.hy = hy(0,0) + dt * (ez(1,0) - ez(0,0));
"""
ELECTRIC = """
const float curl = hy(0,0) - hy(-1,0) - hx(0,0) + hx(0,-1);
next.ez = pos[0] > 0 && pos[1] > 0 ? ez(0,0) + dt * curl : 0;
"""
DT = 0.5

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--size", type=int, default=120, help="cells along the shorter side")
parser.add_argument("--output", default="fdtd_cavity.png")
parser.add_argument("--device")
args = parser.parse_args()

a, b, steps = args.size, args.size * 3 // 2, 200 * args.size
time = np.arange(steps) * DT / (a / 6) - 4
pulse = hl.stencil.Source([a // 3, b // 5], time * np.exp(-(time**2)), field="ez")
probe = hl.stencil.Probe([a * 3 // 5, b * 7 // 10], field="ez")

fields = dict.fromkeys(["ez", "hx", "hy"], np.float32)
fdtd = hl.stencil.Stencil([MAGNETIC, ELECTRIC], fields, {"dt": np.float32}, device=args.device)
still = {name: np.zeros((a, b), dtype) for name, dtype in fields.items()}
ez = fdtd.run(still, steps, {"dt": DT}, sources=pulse, probes=probe)["ez"]

spectrum = np.abs(np.fft.rfft(probe.trace[:, 0] * np.hanning(steps), 64 * steps))
frequencies = np.fft.rfftfreq(64 * steps, DT)
peaks = (spectrum > np.roll(spectrum, 1)) & (spectrum > np.roll(spectrum, -1))
measured = frequencies[peaks & (spectrum > 0.1 * spectrum.max())][0]
modes = sorted(np.hypot(m / a, n / b) / 2 for m in range(1, 5) for n in range(1, 7))
error = abs(measured / modes[0] - 1)
print(f"the lowest resonance is at {measured:.7f}, and should be at {modes[0]:.7f} ({error:.3%})")

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 4), layout="constrained")
left.imshow(ez, cmap="RdBu", norm=CenteredNorm())
left.set_title(f"Ez after {steps} steps")
shown = frequencies < 3 * modes[0]
right.vlines(modes, 0, spectrum.max(), "0.8", label="analytic modes")
right.plot(frequencies[shown], spectrum[shown], label="at the probe")
right.set(xlabel="frequency", xlim=(0, 3 * modes[0]), yticks=[])
right.legend()
figure.savefig(args.output)
if not error < 1e-3:
    sys.exit("that is too far off")
