/* PageRank over a graph in parts, one half of a sweep at a time. */
#include "graph/iterates.h"
#include "graph/part.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const char SWEEPER[] = "graph/sweeper.hip";

/* A limb of a vertex's total has room for the weight of this many arcs. */
static const int64_t MAX_ARCS = (INT64_C(1) << (64 - HL_LIMB_BITS)) - 1;

struct hiplet_sweeper {
    hiplet_context *context;
    hl_block *memory;
    hl_solve solve;
    hl_sweeper_args a;
    int64_t own_flows, due;
    double rounding;
};

/* A sweep is off by the additions of a run and the few operations on either side of them; by what
 * the totals lose below their last limb; and by a truncation for each run, and for each vertex in
 * the other fixed-point sums. */
static double rounding_floor(const hl_solve *solve, const hiplet_graph_part *part) {
    const double arcs = (double)part->all_arcs;
    const double truncations = arcs / 16 + 4 * (double)(part->arcs.vertices + part->parts);
    return hl_sweeps_floor(solve, (HL_RUN_ARCS + 32) * DBL_EPSILON / 2 +
                                      ldexp(arcs, -HL_LIMBS * HL_LIMB_BITS) +
                                      truncations / HL_UNIT);
}

static hiplet_status check_part(const hiplet_context *context, const hiplet_graph_part *part) {
    HL_REQUIRE(part);
    HL_TRY(hl_check_arc_views(context, &part->arcs));
    HL_TRY(hl_check_operand(context, part->totals, "totals", HL_DTYPE(UINT, 64),
                            hl_total_words(&part->arcs)));
    HL_CHECK(part->all_arcs >= hl_count(part->arcs.keys) && part->all_arcs <= MAX_ARCS,
             "all_arcs must be from this part's %" PRId64 " to 2^38 - 1, not %" PRId64,
             hl_count(part->arcs.keys), part->all_arcs);
    HL_CHECK(part->part >= 0 && part->part < part->parts, "there is no part %d of %d", part->part,
             part->parts);
    HL_REQUIRE(part->bounds);
    const int64_t last = hl_max(part->arcs.vertices - 1, 0), *bounds = part->bounds;
    for (int p = 0; p <= part->parts; p++)
        HL_CHECK((p ? bounds[p] >= bounds[p - 1] : !bounds[p]) &&
                     (p < part->parts || bounds[p] == last),
                 "the bounds must rise from 0 to %" PRId64 ", but number %d is %" PRId64, last, p,
                 bounds[p]);
    return HIPLET_OK;
}

static void *keep(hl_call *call, hiplet_sweeper *sweeper, const void *scratch, int64_t bytes) {
    void *kept = scratch ? hl_hold(call, &sweeper->memory, char, bytes) : NULL;
    if (kept) hl_transfer(call, kept, scratch, bytes, HL_ON_DEVICE);
    return kept;
}

static void *borrow(hl_call *call, hiplet_sweeper *sweeper, const hiplet_view *view) {
    if (hl_count(view) && hl_usable_in_place(call, view)) return hl_data(view);
    void *copy = hl_hold(call, &sweeper->memory, char, hl_bytes_of(view));
    hl_read_view(call, view, copy, false);
    return copy;
}

static hiplet_status start(hl_call *call, hiplet_sweeper *sweeper, const hiplet_graph_part *part) {
    hl_solve *solve = &sweeper->solve;
    hl_sweeper_args *a = &sweeper->a;
    const hiplet_arcs *arcs = &part->arcs;
    const int64_t n = arcs->vertices, *own = part->bounds + part->part,
                  bound_bytes = (part->parts + 1) * (int64_t)sizeof *own,
                  vector_bytes = n * (int64_t)sizeof(double);
    solve->clock = hl_seconds();
    solve->call = call;
    sweeper->own_flows = own[1] - own[0] + 1;
    *a = (hl_sweeper_args){
        {borrow(call, sweeper, arcs->keys),
         arcs->weights ? borrow(call, sweeper, arcs->weights) : NULL, hl_count(arcs->keys), n},
        keep(call, sweeper, hl_upload(call, part->bounds, bound_bytes), bound_bytes),
        part->part,
        part->parts,
        solve->single,
        hl_input(call, part->totals),
        hl_scratch(call, hl_u32, n),
        hl_hold(call, &sweeper->memory, double, n)};
    hl_iterates_state state;
    a->iterates = hl_hold_iterates(solve, &sweeper->memory, n,
                                   hl_stopping_of(solve, sweeper->rounding, INT64_MAX), &state);
    a->iterates.out_weights = a->out_weights;
    sweeper->due = state.due;
    HL_TRY(hl_check_arcs(call, &a->arcs, own[0], own[1]));
    if (!n) return HIPLET_OK;
    hl_launch_over(call, SWEEPER, "prepare_vertices", n, a);

    /* A distribution needs nothing of a graph but its numbering, which here is the user's. */
    hl_solve given = {call, &(hiplet_graph){.on_device = {n, .new_of_old = a->numbers}},
                      solve->options};
    HL_TRY(hl_take_distributions(&given, NULL));
    given.restart = keep(call, sweeper, given.restart, vector_bytes);
    given.dangling_to = keep(call, sweeper, given.dangling_to, vector_bytes);
    a->surfer = hl_surfer_of(&given, n);
    hl_launch_over(call, SWEEPER, "start", n, a);
    solve->result.error_bound = state.pull.bound;
    return hl_time_phase(solve, &solve->result.prepare_seconds);
}

hiplet_status hiplet_sweeper_create(hiplet_context *context, const hiplet_graph_part *part,
                                    const hiplet_pagerank_options *options, hiplet_dtype dtype,
                                    hiplet_sweeper **created) {
    HL_CHECK(created, "sweeper is null");
    HL_TRY(check_part(context, part));
    hl_solve solve = {.single = dtype.bits == 32, .result.method = HIPLET_PULL};
    HL_CHECK_TYPE(hl_same_dtype(dtype, solve.single ? HL_DTYPE(FLOAT, 32) : HL_DTYPE(FLOAT, 64)),
                  "ranks must be float32 or float64, not %s", hl_dtype_name(dtype).text);
    hiplet_pagerank_defaults(&solve.options, sizeof solve.options);
    HL_TRY(hl_take_options(&solve.options, sizeof solve.options, options));
    HL_CHECK(solve.options.method != HIPLET_PUSH, "a graph in parts is solved by pull, not push");
    const double rounding = rounding_floor(&solve, part);
    HL_TRY(hl_check_solve(&solve, rounding));

    hiplet_sweeper *sweeper = malloc(sizeof *sweeper);
    if (!sweeper) return HL_NO_MEMORY();
    *sweeper = (hiplet_sweeper){hl_retain(context), .solve = solve, .rounding = rounding};
    hl_call call;
    hiplet_status status = hl_begin(context, &call);
    if (!status) status = hl_end(&call, start(&call, sweeper, part));
    if (status) hiplet_sweeper_destroy(sweeper);
    *created = status ? NULL : sweeper;
    return status;
}

void hiplet_sweeper_destroy(hiplet_sweeper *sweeper) {
    if (!sweeper) return;
    hl_pool_give(sweeper->context, &sweeper->memory, NULL);
    hiplet_context_destroy(sweeper->context);
    free(sweeper);
}

int hiplet_sweeper_done(const hiplet_sweeper *sweeper) {
    if (!sweeper || !sweeper->a.arcs.vertices) return true;
    const hiplet_pagerank_options *options = &sweeper->solve.options;
    const hiplet_pagerank_result *result = &sweeper->solve.result;
    return options->iterations >= 0 ? result->iterations >= options->iterations
                                    : result->iterations >= options->max_iterations ||
                                          result->error_bound <= options->tolerance;
}

hiplet_status hiplet_sweeper_carry(const hiplet_sweeper *sweeper, const hiplet_view *flows) {
    HL_REQUIRE(sweeper);
    HL_TRY(
        hl_check_result(sweeper->context, flows, "flows", HL_DTYPE(UINT, 64), sweeper->own_flows));
    hl_call call;
    HL_TRY(hl_begin(sweeper->context, &call));
    hl_sweeper_args a = sweeper->a;
    a.flows = hl_output(&call, flows);
    hl_fill(&call, a.flows, 0, hl_bytes_of(flows));
    hl_launch_over(&call, SWEEPER, "carry", a.arcs.count, &a);
    return hl_end(&call, HIPLET_OK);
}

static hiplet_status update(hl_call *call, hiplet_sweeper *sweeper, const hiplet_view *flows) {
    hl_solve *solve = &sweeper->solve;
    hl_sweeper_args *a = &sweeper->a;
    hl_iterates_state state;
    solve->call = call;
    a->flows = (hl_u64 *)hl_input(call, flows);
    call->committed = true; /* half an update would leave the bound untrue */
    hl_launch_over(call, SWEEPER, "update", a->arcs.vertices, a);
    if (solve->result.iterations + 1 == sweeper->due) hl_extrapolate(solve, &a->iterates);
    HL_TRY(hl_download(call, &state, a->iterates.state, sizeof state));
    if (a->arcs.vertices) solve->result.error_bound = state.pull.bound;
    sweeper->due = state.due;
    solve->result.device_iterations++;
    hl_log_round(solve, a->arcs.vertices, hl_blocks_for(call, a->arcs.count), HIPLET_PULL);
    return hl_time_phase(solve, &solve->result.iterate_seconds);
}

hiplet_status hiplet_sweeper_update(hiplet_sweeper *sweeper, const hiplet_view *flows) {
    HL_REQUIRE(sweeper);
    HL_TRY(hl_check_operand(sweeper->context, flows, "flows", HL_DTYPE(UINT, 64),
                            hl_max(sweeper->a.arcs.vertices - 1, 0) + sweeper->a.parts));
    hl_call call;
    HL_TRY(hl_begin(sweeper->context, &call));
    return hl_end(&call, update(&call, sweeper, flows));
}

hiplet_status hiplet_sweeper_ranks(const hiplet_sweeper *sweeper, const hiplet_view *ranks,
                                   hiplet_pagerank_result *result, size_t size) {
    HL_REQUIRE(sweeper);
    hl_sweeper_args a = sweeper->a;
    HL_TRY(hl_check_result(sweeper->context, ranks, "ranks",
                           a.single ? HL_DTYPE(FLOAT, 32) : HL_DTYPE(FLOAT, 64), a.arcs.vertices));
    hl_call call;
    HL_TRY(hl_begin(sweeper->context, &call));
    a.ranks = hl_output(&call, ranks);
    hl_launch_over(&call, SWEEPER, "write_ranks", a.arcs.vertices, &a);
    HL_TRY(hl_end(&call, HIPLET_OK));
    hl_give_struct(result, size, &sweeper->solve.result, sizeof sweeper->solve.result);
    return hl_check_converged(&sweeper->solve);
}
