// One step a launch, as a practised CUDA programmer would write it: a thread walks down a few
// rows, and keeps the cells above and below in registers.
#include <cstdint>

constexpr int threads = 256, rows_each = 8;

static dim3 grid_for(int64_t rows, int64_t columns) {
    return dim3((columns + threads - 1) / threads, (rows + rows_each - 1) / rows_each);
}

// Edges are replicated, which at radius 1 is also what reflecting them gives.
template <class Rule>
__global__ void five_point(const float *__restrict__ in, float *__restrict__ out, int rows, int columns, Rule rule) {
    const int x = blockIdx.x * threads + threadIdx.x, first = blockIdx.y * rows_each;
    if (x >= columns) return;
    const int west = max(x - 1, 0), east = min(x + 1, columns - 1);
    float column[rows_each + 2];
#pragma unroll
    for (int k = 0; k < rows_each + 2; k++) column[k] = in[min(max(first + k - 1, 0), rows - 1) * columns + x];
#pragma unroll
    for (int k = 0; k < rows_each; k++) {
        const int row = min(first + k, rows - 1) * columns;
        const float next = rule(row + x, column[k + 1], column[k], column[k + 2], in[row + west], in[row + east]);
        if (first + k < rows) out[row + x] = next;
    }
}

template <class Rule>
static void run(const float *start, float *odd, float *even, int64_t rows, int64_t columns, int64_t steps, Rule rule) {
    for (int step = 0; step < steps; step++)
        five_point<<<grid_for(rows, columns), threads>>>(!step ? start : step % 2 ? odd : even, step % 2 ? even : odd, rows, columns, rule);
}

struct Jacobi {
    __device__ float operator()(int, float c, float n, float s, float w, float e) const { return 0.2f * (c + n + s + w + e); }
};

struct HotSpot {
    const float *power;
    float gain, gx, gy, gz;

    __device__ float operator()(int at, float c, float n, float s, float w, float e) const {
        return c + gain * (__ldg(power + at) + (n + s - 2 * c) * gy + (w + e - 2 * c) * gx + (80 - c) * gz);
    }
};

extern "C" void jacobi(const float *start, float *odd, float *even, int64_t rows, int64_t columns, int64_t steps) {
    run(start, odd, even, rows, columns, steps, Jacobi());
}

extern "C" void hotspot(const float *start, float *odd, float *even, int64_t rows, int64_t columns, int64_t steps,
                        const float *power, const float *p) {
    run(start, odd, even, rows, columns, steps, HotSpot{power, p[0], p[1], p[2], p[3]});
}

// Yee's scheme updates in place, four cells a thread.
constexpr float courant = 0.5f;

__global__ void advance_h(const float4 *__restrict__ ez, float4 *__restrict__ hx, float4 *__restrict__ hy, int rows, int quads) {
    const int x = blockIdx.x * threads + threadIdx.x, y = blockIdx.y, at = y * quads + x;
    const float4 e = ez[at], below = y + 1 < rows ? ez[at + quads] : float4{}, a = hx[at], b = hy[at];
    const float right = x + 1 < quads ? ez[at + 1].x : 0;
    hx[at] = {a.x - courant * (e.y - e.x), a.y - courant * (e.z - e.y), a.z - courant * (e.w - e.z), a.w - courant * (right - e.w)};
    hy[at] = {b.x + courant * (below.x - e.x), b.y + courant * (below.y - e.y), b.z + courant * (below.z - e.z), b.w + courant * (below.w - e.w)};
}

__global__ void advance_e(float4 *__restrict__ ez, const float4 *__restrict__ hx, const float4 *__restrict__ hy, int quads) {
    const int x = blockIdx.x * threads + threadIdx.x, y = blockIdx.y, at = y * quads + x;
    const float4 e = ez[at], a = hx[at], b = hy[at], above = y ? hy[at - quads] : float4{};
    const float left = x ? hx[at - 1].w : 0;
    ez[at] = {e.x + courant * ((b.x - above.x) - (a.x - left)), e.y + courant * ((b.y - above.y) - (a.y - a.x)),
              e.z + courant * ((b.z - above.z) - (a.z - a.y)), e.w + courant * ((b.w - above.w) - (a.w - a.z))};
}

extern "C" void fdtd(float4 *ez, float4 *hx, float4 *hy, int64_t rows, int64_t columns, int64_t steps) {
    const dim3 grid(columns / 4 / threads, rows);
    for (int step = 0; step < steps; step++) {
        advance_h<<<grid, threads>>>(ez, hx, hy, rows, columns / 4);
        advance_e<<<grid, threads>>>(ez, hx, hy, columns / 4);
    }
}
