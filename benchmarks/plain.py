"""The plain kernel: what a practised CUDA programmer writes for a stencil in ten minutes.

One cell a thread and one sub-step a launch, on padded and aligned arrays whose shape the compiler
knows. A field that is read only in its own cell is updated in place, one that follows another
swaps buffers with it, and all the launches are replayed from one CUDA graph. The threads near a
face also write the ghost cells that stand for theirs. It gets the fastest of a few block shapes.
"""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from .stencil_problems import Offsets, Problem, followers, read_around, swap_buffers

PAD_MODES = {"nearest": "edge", "wrap": "wrap", "reflect": "symmetric", "mirror": "reflect"}
_BLOCKS = {
    1: [(256, 1, 1), (512, 1, 1)],
    2: [(32, 8, 1), (128, 2, 1), (64, 8, 1), (256, 1, 1)],
    3: [(32, 8, 1), (32, 4, 2), (64, 4, 1), (128, 2, 1), (32, 4, 4)],
}

# Ghosts `first` to `last` - 1 along an axis of n cells stand for cell i, which is less than R from
# the low face, or else from the high one.
_IMAGES = {
    "nearest": ("-R, i == 0 ? 0 : -R", "n, i == n - 1 ? n + R : n"),
    "wrap": ("n + i, n + i + 1", "i - n, i - n + 1"),
    "reflect": ("-1 - i, -i", "2 * n - 1 - i, 2 * n - i"),
    "mirror": ("-i, i ? 1 - i : -i", "2 * n - 2 - i, i < n - 1 ? 2 * n - 1 - i : 0"),
}

_GHOSTS = """
__device__ int2 images(int i, int n) {{
    if (n > 1 && i < R + {mirror}) return make_int2({low});
    if (n > 1 && i >= n - R - {mirror}) return make_int2({high});
    return make_int2(0, 0);
}}
__device__ void fill_ghosts(T *cells, int z, int y, int x, T value) {{
    const int2 zs = images(z, NZ), ys = images(y, NY), xs = images(x, NX);
    if (zs.x >= zs.y && ys.x >= ys.y && xs.x >= xs.y) return;
    for (int k = zs.x - 1; k < max(zs.y, zs.x); k++)
        for (int j = ys.x - 1; j < max(ys.y, ys.x); j++)
            for (int i = xs.x - 1; i < max(xs.y, xs.x); i++)
                cells[(k < zs.x ? z : k) * SZ + (j < ys.x ? y : j) * SY + (i < xs.x ? x : i)] =
                    value;
}}
"""

_KERNEL = """
extern "C" __global__ void sub_step{number}({parameters}) {{
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y,
              z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x >= NX || y >= NY || z >= NZ) return;
    const int at = z * SZ + y * SY + x;
    {body}
}}
"""


class Layout:
    """A grid inside its ghost cells, with each row beginning at a multiple of 128 bytes."""

    def __init__(self, shape: tuple[int, ...], radius: int, dtype: Any) -> None:
        line = 128 // np.dtype(dtype).itemsize
        pitch = -(-(line + shape[-1] + radius) // line) * line
        self.padded = (*(n + 2 * radius for n in shape[:-1]), pitch)
        self.strides = [math.prod(self.padded[axis + 1 :]) for axis in range(len(shape))]
        corner = (*[radius] * (len(shape) - 1), line)
        self.first = sum(c * s for c, s in zip(corner, self.strides, strict=True))
        self.inside = tuple(slice(c, c + n) for c, n in zip(corner, shape, strict=True))
        self.with_ghosts = tuple(
            slice(one.start - radius, one.stop + radius) for one in self.inside
        )


def _source(problem: Problem, layout: Layout) -> str:
    nz, ny, nx = (1, 1, *problem.shape)[-3:]
    sz, sy, _ = (0, 0, *layout.strides)[-3:]
    real = "float" if problem.dtype is np.float32 else "double"
    text = f"typedef {real} T;\nconstexpr int R = {problem.radius}, SZ = {sz}, SY = {sy};\n"
    text += f"constexpr int NZ = {nz}, NY = {ny}, NX = {nx};\n"
    with_ghosts: set[str] = set()
    if problem.boundary != "constant":
        low, high = _IMAGES[problem.boundary]
        text += _GHOSTS.format(low=low, high=high, mirror=int(problem.boundary == "mirror"))
        with_ghosts = set().union(*map(read_around, problem.sub_steps))

    def read(name: str, offsets: Offsets) -> str:
        return f"{name}[at + {sum(d * s for d, s in zip(offsets, layout.strides, strict=True))}]"

    for number, sub_step in enumerate(problem.sub_steps):
        written = [name for name in sub_step if name not in followers(sub_step)]
        lines = [f"const T new_{n} = {problem.spelt(sub_step[n], read)};" for n in written]
        lines += [f"to_{name}[at] = new_{name};" for name in written]
        lines += [f"fill_ghosts(to_{n}, z, y, x, new_{n});" for n in written if n in with_ghosts]
        parameters = [f"const T *__restrict__ {name}" for name in problem.fields]
        parameters += [f"T *__restrict__ to_{name}" for name in written]
        text += _KERNEL.format(
            number=number, parameters=", ".join(parameters), body="\n".join(lines)
        )
    return text


def fastest_graph(record: Callable[[Any, int], None], blocks: list[Any], steps: int) -> Any:
    """record(block, steps) makes the launches. Each block shape is tried on a few steps."""
    import cupy

    def graph_of(block: Any, count: int) -> Any:
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            record(block, count)
            return stream.end_capture()

    def seconds(block: Any) -> float:
        graph, times = graph_of(block, max(steps // 24, 2)), []
        for _ in range(3):
            cupy.cuda.Device().synchronize()
            began = time.perf_counter()
            graph.launch()
            cupy.cuda.Device().synchronize()
            times.append(time.perf_counter() - began)
        return min(times)

    return graph_of(min(blocks, key=seconds), steps)


class PlainKernel:
    """`restart` pads the cells, and calling it takes the steps."""

    def __init__(self, problem: Problem, cells: dict[str, Any]) -> None:
        import cupy

        self._problem, self._cells = problem, cells
        self._layout = Layout(problem.shape, problem.radius, problem.dtype)
        module = cupy.RawModule(code=_source(problem, self._layout), options=("--std=c++17",))
        self._kernels = [module.get_function(f"sub_step{i}") for i in range(len(problem.sub_steps))]
        self._first = {name: cupy.zeros(self._layout.padded, problem.dtype) for name in cells}
        self._second = {name: self._first[name].copy() for name in problem.assigned}
        self._graph = fastest_graph(self._record, _BLOCKS[len(problem.shape)], problem.steps)

    def _record(self, block: tuple[int, int, int], steps: int) -> None:
        problem, now, spare = self._problem, dict(self._first), dict(self._second)
        lengths = (*reversed(problem.shape), 1, 1)
        grid = tuple(-(-length // threads) for length, threads in zip(lengths, block, strict=False))
        for _ in range(steps):
            for kernel, sub_step in zip(self._kernels, problem.sub_steps, strict=True):
                arrays = swap_buffers(problem, sub_step, now, spare)
                start = self._layout.first * np.dtype(problem.dtype).itemsize
                kernel(grid, block, tuple(np.uint64(one.data.ptr + start) for one in arrays))
        self._results = {name: now[name][self._layout.inside] for name in problem.assigned}

    def restart(self) -> None:
        import cupy

        mode = PAD_MODES.get(self._problem.boundary, "constant")
        for name, cells in self._cells.items():
            self._first[name][self._layout.with_ghosts] = cupy.pad(
                cells, self._problem.radius, mode
            )

    def __call__(self) -> dict[str, Any]:
        self._graph.launch()
        return self._results
