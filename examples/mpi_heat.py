"""Heat spreading through a plate that is divided among MPI ranks.

    mpiexec -n 4 python examples/mpi_heat.py

It prints the same figures on any number of ranks, and no rank ever holds the whole plate.
"""

import numpy as np

import hiplet as hl
from hiplet import mpi

ROWS, COLUMNS, STEPS = 600, 400, 48

world = mpi.World()
own = world.share(ROWS)

rng = hl.random.Generator(seed=1)
slab = mpi.draw(world, rng.uniform, (own.stop - own.start, COLUMNS), high=100, dtype=np.float32)

heat = hl.stencil.Stencil(
    "next.u = u(0,0) + k * (u(-1,0) + u(1,0) + u(0,-1) + u(0,1) - 4 * u(0,0));",
    fields={"u": np.float32},
    params={"k": np.float32},
)
centre = hl.stencil.Probe([ROWS // 2, COLUMNS // 2])
slab = mpi.run_stencil(world, heat, slab, STEPS, {"k": 0.2}, "reflect", probes=centre)

# Once the cells are sorted, the median is with whichever rank holds the middle index.
ordered = mpi.sort(world, slab.ravel())
lengths = mpi.gather(world, [len(ordered)])
middle = ROWS * COLUMNS // 2 - lengths[: world.rank].sum()
(median,) = mpi.gather(world, ordered[middle : middle + 1] if middle >= 0 else [])

if world.rank == 0:
    print(f"the centre went from {centre.trace[0, 0]:.5f} to {centre.trace[-1, 0]:.5f}")
    print(f"the median is {median:.5f}")
