"""Full-waveform inversion: find a buried slow layer from echoes recorded at the surface.

The shots are one batch. `vjp` gives the gradient of the misfit by the speed in every cell, and
SciPy's L-BFGS follows it, first for a low tone and then for a higher. A cell is 1 long.
"""

import argparse
import sys
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import scipy.optimize

from hiplet.stencil import Probe, Source, Stencil

DT, SPONGE, SHOTS, SLOWEST, FASTEST = 0.35, 14, 8, 0.7, 1.6
FREQUENCIES = 0.035, 0.08

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--width", type=int, default=120, help="cells across the model")
parser.add_argument("--iterations", type=int, default=40, help="for each frequency")
parser.add_argument("--output", default="waveform_inversion.png")
parser.add_argument("--device")
args = parser.parse_args()


def leapfrog(u: Any, before: Any, speed: Any, fade: Any) -> Any:
    near, far = (u[-d, 0] + u[d, 0] + u[0, -d] + u[0, d] for d in (1, 2))
    laplacian = 4 / 3 * near - 1 / 12 * far - 5 * u[0, 0]
    after = 2 * u[0, 0] - before[0, 0] + (DT * speed[0, 0]) ** 2 * laplacian
    return {"u": fade[0, 0] * after, "before": fade[0, 0] * u[0, 0]}


wave = Stencil(
    leapfrog, dict.fromkeys(["u", "before", "speed", "fade"], np.float32), device=args.device
)

width, height = args.width, args.width * 2 // 5
z, x = np.indices((height, width))
background = 1 + 0.4 * z / height
middle = height * (0.5 + 0.1 * np.sin(2 * np.pi * x / width))
in_layer = (abs(z - middle) < height / 12) & (abs(x - width / 2) < 0.36 * width)
truth = background - 0.2 * in_layer

in_sponge = [np.pad(np.zeros(n), SPONGE, "linear_ramp", end_values=1) for n in truth.shape]
fade = np.exp(-0.08 * np.add.outer(in_sponge[0] ** 2, in_sponge[1] ** 2)).astype(np.float32)
still = np.zeros((SHOTS, *fade.shape), np.float32)
inside = np.s_[SPONGE:-SPONGE, SPONGE:-SPONGE]
guns = [(s, SPONGE, SPONGE + (2 * s + 1) * width // (2 * SHOTS)) for s in range(SHOTS)]
phones = Probe([(s, SPONGE, SPONGE + i) for s in range(SHOTS) for i in range(0, width, 2)], "u")
steps = int(1.5 * width / DT)


def survey(model: Any, frequency: float) -> Any:
    """Fires the shots, which leaves their traces in `phones`. The sponge's speed is known."""
    phase = (np.pi * (frequency * DT * np.arange(steps) - 1.2)) ** 2
    wavelet = Source(guns, np.float32((1 - 2 * phase) * np.exp(-phase)), "u")
    speed = np.pad(background, SPONGE, "edge").astype(np.float32)
    speed[inside] = model
    cells = {"u": still, "before": still, "speed": speed, "fade": fade}
    return wave.vjp(cells, steps, wrt="speed", sources=wavelet, probes=phones, batch=True)[1]


# Deep cells are heard faintly, so the optimiser's variables move them further.
scale = (z + 1) / height / 20


def misfit(change: Any, frequency: float, observed: Any) -> tuple[float, Any]:
    pull = survey(background + scale * change.reshape(truth.shape), frequency)
    residual = phones.trace - observed
    gradient = pull(traces=[residual]).cells["speed"][inside]
    return np.square(residual, dtype=float).sum() / 2, (scale * gradient).ravel()


change = np.zeros(truth.size)
bounds = scipy.optimize.Bounds(*(((v - background) / scale).ravel() for v in (SLOWEST, FASTEST)))
for frequency in FREQUENCIES:
    survey(truth, frequency)
    data = frequency, phones.trace
    first = misfit(change, *data)[0]
    found = scipy.optimize.minimize(
        misfit, change, data, "L-BFGS-B", True, bounds=bounds, options={"maxiter": args.iterations}
    )
    change = found.x
    print(f"at frequency {frequency}, the misfit fell from {first:.3g} to {found.fun:.3g}")

recovered = background + scale * change.reshape(truth.shape)
error = np.linalg.norm(recovered - truth) / np.linalg.norm(background - truth)
print(f"the model's error is {error:.0%} of what it was")

figure, axes = plt.subplots(3, figsize=(7, 8), layout="constrained")
models = {"true": truth, "starting": background, "recovered": recovered}
for one, (title, model) in zip(axes, models.items(), strict=True):
    picture = one.imshow(model, vmin=truth.min(), vmax=truth.max())
    one.set_title(f"{title} model")
figure.colorbar(picture, ax=axes, label="speed")
figure.savefig(args.output)
if error > 0.5:
    sys.exit("that is too far off")
