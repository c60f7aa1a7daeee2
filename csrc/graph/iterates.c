#include "graph/iterates.h"

static const char EXTRAPOLATE[] = "graph/extrapolate.hip";
static const char *const KERNELS[][2] = {{"fit64", "combine64"}, {"fit32", "combine32"}};

/* Slots begin on a cache line. */
enum { SLOT_ALIGNMENT = 32 };

static bool extrapolates(const hl_solve *solve) { return solve->options.iterations < 0; }

hl_stopping hl_stopping_of(const hl_solve *solve, double rounding, int64_t most_sweeps) {
    return (hl_stopping){solve->options.damping,
                         solve->options.iterations < 0 ? solve->options.tolerance : 0, rounding,
                         most_sweeps};
}

hl_iterates hl_hold_iterates(const hl_solve *solve, hl_block **memory, int64_t vertices,
                             hl_stopping stopping, hl_iterates_state *first) {
    hl_call *call = solve->call;
    const int64_t stride = hl_round_up(vertices, SLOT_ALIGNMENT);
    const hl_u32 slots = extrapolates(solve) ? HL_WINDOW + 1 : 2;
    const hl_iterates iterates = {
        hl_hold_bytes(call, memory, HL_DEVICE_MEMORY, slots * stride * (solve->single ? 4 : 8)),
        vertices,
        stride,
        slots,
        .stopping = stopping,
        .state = hl_hold(call, memory, hl_iterates_state, 1)};
    *first =
        (hl_iterates_state){{.bound = 2 + stopping.rounding, .done = stopping.most_sweeps <= 0},
                            .total = 1,
                            .due = extrapolates(solve) ? HL_WINDOW : INT64_MAX};
    hl_send(call, iterates.state, first, sizeof *first);
    return iterates;
}

void hl_expect_extrapolation(const hl_solve *solve) {
    if (extrapolates(solve)) hl_compile_ahead(solve->call, EXTRAPOLATE, KERNELS[solve->single], 2);
}

void hl_extrapolate(const hl_solve *solve, const hl_iterates *iterates) {
    for (int i = 0; i < 2; i++)
        hl_launch_pass(solve->call, EXTRAPOLATE, KERNELS[solve->single][i], iterates->vertices,
                       iterates);
}
