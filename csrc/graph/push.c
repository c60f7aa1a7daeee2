#include "graph/gather.h"
#include "graph/methods.h"
#include "graph/push_args.h"

#include <float.h>
#include <math.h>

static const char PUSH[] = "graph/push.hip";

/* A worklist may grow a good deal before the host next sizes the grid. */
enum { VERTICES_PER_BLOCK = 32, FEWEST_BLOCKS = 16 };

/* An atomic addition for an arc costs about as much as gathering along this many. */
enum { DENSE_SHARE = 4 };

/* Apart from the units lost on each arc, which the kernels count: the doubles that mass passes
 * through, as a share of the 1 - d that is sure to be absorbed, and the output's own rounding. */
static double rounding(const hl_solve *solve) {
    const double kept = 1 - solve->options.damping;
    return (16 * DBL_EPSILON / kept + 4 * (double)solve->graph->on_device.vertices / HL_UNIT) /
               kept +
           (solve->single ? FLT_EPSILON : DBL_EPSILON);
}

/* Every round loses units on each arc that it follows. With no personalization that is all of them,
 * until the residuals have shrunk to the size of the loss. The headroom supplies a factor of 4. */
double hl_push_floor(const hl_solve *solve) {
    const hl_graph *g = &solve->graph->on_device;
    const double damping = solve->options.damping,
                 loss = 4 * (double)(g->arcs + g->vertices + 1) / HL_UNIT;
    const double rounds = solve->options.personalization.values ? 0 : log(loss) / log(damping);
    return rounding(solve) + loss * fmax(rounds / 4, 1 / (1 - damping));
}

static hl_worklist make_worklist(hl_call *call, const hl_push_args *a, hl_u32 *vertices,
                                 hl_u64 dense_arcs) {
    const int64_t jobs = a->graph.vertices + a->graph.arcs / HL_JOB_ARCS;
    return (hl_worklist){vertices, hl_scratch(call, hl_arc_job, jobs), dense_arcs,
                         &a->state->worklist};
}

/* Each of these two queues some rounds blind, and returns their blocks. Once the worklist calls for
 * the other kind, the rest do nothing. */
static int64_t queue_sparse_rounds(hl_call *call, const hl_push_args *a, int rounds,
                                   const hl_worklist_state *list) {
    void *take = hl_builtin(call, PUSH, "take"), *scatter = hl_builtin(call, PUSH, "scatter");
    const int64_t work = a->keeps_dangling || !list->listed ? a->graph.vertices : list->size;
    const int64_t blocks =
        hl_min(hl_is_host(call->context) ? hl_blocks_for(call, 16 * work)
                                         : work / VERTICES_PER_BLOCK + FEWEST_BLOCKS,
               hl_resident_blocks(call, scatter, HL_BLOCK, 0));
    for (int i = 0; i < rounds; i++) {
        hl_launch_overlapping(call, take, blocks, HL_BLOCK, 0, a);
        hl_launch_overlapping(call, scatter, blocks, HL_BLOCK, 0, a);
    }
    return blocks;
}

static int64_t queue_dense_rounds(hl_call *call, hl_push_args *a, int rounds) {
    static const char *const gathers[] = {"gather", "gather_narrow", "gather_wide"};
    void *gather = hl_builtin(call, PUSH, gathers[hl_weight_kind(&a->graph)]);
    if (!a->scratch.wholes) a->scratch = hl_make_gather_scratch(call, &a->graph, true);
    a->messages = (hl_u64 *)a->worklist.jobs; /* which a dense round has no use for */
    for (int i = 0; i < rounds; i++) {
        hl_launch_pass(call, PUSH, "take_all", a->graph.vertices, a);
        hl_launch_gather(call, gather, &a->graph, &a->scratch, a);
    }
    return a->graph.in.task_count;
}

static hiplet_status run_rounds(hl_solve *solve, hl_call *call, hl_push_args *a,
                                hl_push_state *state) {
    const int rounds = hl_is_host(call->context) ? 1 : HL_ROUNDS_AT_ONCE;
    HL_TRY(hl_download(call, state, a->state, sizeof *state));
    while (state->outcome == HL_RUNNING) {
        const int64_t before = state->rounds;
        const int64_t blocks = state->worklist.dense
                                   ? queue_dense_rounds(call, a, rounds)
                                   : queue_sparse_rounds(call, a, rounds, &state->worklist);
        HL_TRY(hl_download(call, state, a->state, sizeof *state));
        for (int64_t round = before; round < state->rounds; round++)
            hl_log_round(solve, state->sizes[round % HL_ROUNDS_AT_ONCE], blocks, HIPLET_PUSH);
        solve->result.error_bound = state->bound;
        HL_TRY(hl_report_bound(solve));
    }
    return HIPLET_OK;
}

static void *copy_to_host(hl_call *device, hl_call *host, const void *from, int64_t bytes) {
    void *copy = from ? hl_scratch_bytes(host, bytes) : NULL;
    if (copy) hl_note(host, hl_download(device, copy, from, bytes));
    return copy;
}

/* The same kernels carry on from the same state, so the bits don't depend on when. */
static hiplet_status resume_on_host(hl_solve *solve, hl_call *host, const hl_push_args *a,
                                    hl_push_state *state) {
    hl_call *call = solve->call;
    const int64_t n = a->graph.vertices, m = a->graph.arcs;
    hl_push_args there = *a;
    there.graph.out =
        (hl_csr){copy_to_host(call, host, a->graph.out.offsets, (n + 1) * 8),
                 copy_to_host(call, host, a->graph.out.ends, m * 4),
                 copy_to_host(call, host, a->graph.out.weights, m * a->graph.weight_bytes)};
    there.graph.out_weights = copy_to_host(call, host, a->graph.out_weights, n * 8);
    there.graph.out_degrees = copy_to_host(call, host, a->graph.out_degrees, n * 4);
    there.residuals = copy_to_host(call, host, a->residuals, n * 8);
    there.masses = copy_to_host(call, host, a->masses, n * 8);
    there.spread = copy_to_host(call, host, a->keeps_dangling ? a->spread : NULL, n * 8);
    there.crossover = 0;
    state->outcome = HL_RUNNING;
    state->worklist.dense = false; /* which spares copying the arcs by target */
    there.state = hl_upload(host, state, sizeof *state);
    HL_TRY(host->status);
    there.worklist = make_worklist(
        host, &there, copy_to_host(call, host, a->worklist.vertices, n * 4), UINT64_MAX);
    HL_TRY(run_rounds(solve, host, &there, state));
    hl_transfer(call, a->masses, there.masses, n * 8, HL_TO_DEVICE);
    hl_transfer(call, a->state, state, sizeof *state, HL_TO_DEVICE);
    return hl_wait(call);
}

static hiplet_status finish_on_host(hl_solve *solve, const hl_push_args *a, hl_push_state *state) {
    hiplet_context *cpu;
    hl_call host;
    hiplet_context_options options;
    hiplet_context_defaults(&options, sizeof options);
    options.threads = solve->call->device->host_threads;
    HL_TRY(hiplet_context_create("cpu", &options, &cpu));
    hiplet_status status = hl_begin(cpu, &host);
    if (!status) status = hl_end(&host, resume_on_host(solve, &host, a, state));
    hiplet_context_destroy(cpu);
    return status;
}

hiplet_status hl_push(hl_solve *solve, uint64_t budget, bool *gave_up) {
    hl_call *call = solve->call;
    const hiplet_pagerank_options *options = &solve->options;
    HL_TRY(hl_need_out_arcs(call, solve->graph));
    HL_TRY(hl_time_phase(solve, &solve->result.prepare_seconds));
    const hl_graph *g = &solve->graph->on_device;
    const int64_t n = g->vertices;

    /* Low enough that the residuals of an empty worklist are well within the tolerance. Mass that
     * reaches a dangling vertex is dropped if it would only restart, which normalising undoes. */
    const double threshold =
        fmin(options->tolerance, 1) * (1 - options->damping) * HL_UNIT / 8 / (double)(g->arcs + n);
    hl_push_args a = {*g,
                      hl_zeroed(call, hl_u64, n),
                      hl_zeroed(call, hl_u64, n),
                      {0},
                      solve->restart,
                      solve->dangling_to != NULL,
                      solve->single,
                      (hl_u64)(options->damping * 0x1p64),
                      (hl_u64)fmax(threshold, 1),
                      budget,
                      options->tolerance,
                      rounding(solve),
                      options->max_iterations,
                      call->device->serial ? 0 : options->crossover,
                      hl_zeroed(call, hl_push_state, 1),
                      solve->ranks};
    HL_TRY(call->status);
    a.worklist =
        make_worklist(call, &a, hl_scratch(call, hl_u32, n), (hl_u64)(g->arcs + n) / DENSE_SHARE);
    hl_launch_pass(call, PUSH, "seed", n, &a);
    a.spread = solve->dangling_to;

    hl_push_state state;
    HL_TRY(run_rounds(solve, call, &a, &state));
    solve->result.device_iterations = state.rounds;
    if (state.outcome == HL_CROSSED_OVER) HL_TRY(finish_on_host(solve, &a, &state));
    solve->result.error_bound = state.bound;
    solve->result.method = HIPLET_PUSH;
    HL_TRY(hl_time_phase(solve, &solve->result.iterate_seconds));
    *gave_up = budget != UINT64_MAX && state.outcome != HL_CONVERGED;
    if (*gave_up) solve->initial = a.estimate = hl_scratch(call, double, n);
    hl_launch_over(call, PUSH, "normalize_masses", n, &a);
    return call->status;
}
