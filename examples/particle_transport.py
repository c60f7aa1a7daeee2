"""Particles fired into a rod that scatters and absorbs them, against the analytic answer.

Nobody knows beforehand how many random numbers a particle will need, so each draws its own.
"""

import argparse
import sys

import numpy as np

import hiplet as hl

SOURCE = """
#include <hiplet/device/random.h>

enum Fate : unsigned char { reflected, transmitted, absorbed };

__global__ void transport(hiplet::Generator rng, long long particles, double length, double albedo,
                          unsigned char *fates, int *collisions) {
    const long long i = hiplet::thread_in_grid();
    if (i >= particles) return;
    hiplet::Stream stream = rng.stream(i);

    int count = 0;
    double x = stream.exponential();
    for (; 0 < x && x < length; count++) {
        if (stream.uniform() >= albedo) break;
        const double direction = stream.bits() & 1 ? 1 : -1;
        x += direction * stream.exponential();
    }
    fates[i] = x <= 0 ? reflected : x >= length ? transmitted : absorbed;
    collisions[i] = count;
}
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--particles", type=int, default=4_000_000)
parser.add_argument("--length", type=float, default=5.0, help="in mean free paths")
parser.add_argument("--albedo", type=float, default=0.95, help="the chance to survive a collision")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--device")
args = parser.parse_args()
if not 0 <= args.albedo < 1:
    parser.error("the albedo must be at least 0 and below 1")

n = args.particles
fates, collisions = np.empty(n, np.uint8), np.empty(n, np.int32)
transport = hl.Kernel(SOURCE, "transport", device=args.device)
transport(n, hl.random.Generator(args.seed), n, args.length, args.albedo, fates, collisions)
print(
    f"a particle scattered {collisions.mean():.2f} times on average, and {collisions.max()} at most"
)

# In one dimension the transport equation has a closed solution.
k = np.sqrt(1 - args.albedo)
sinh, cosh = np.sinh(k * args.length), np.cosh(k * args.length)
escaped = np.array([args.albedo * sinh, 2 * k]) / ((1 + k * k) * sinh + 2 * k * cosh)
expected = np.append(escaped, 1 - escaped.sum())
shares, sigmas = np.bincount(fates, minlength=3) / n, np.sqrt(expected * (1 - expected) / n)
for row in zip(("reflected", "transmitted", "absorbed"), shares, expected, sigmas, strict=True):
    print("{:12} {:.5f}, and should be {:.5f} +- {:.5f}".format(*row))
if not (np.abs(shares - expected) <= 5 * sigmas).all():
    sys.exit("that is too far off")
