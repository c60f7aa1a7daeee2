#include "graph/gather.h"

/* Shared memory serves a gather many times faster than L1 can, and pays for filling it if one arc
 * in HOT_SHARE comes from there. */
enum { HOT_SHARE = 8 };

/* Arcs and vertices: the fewest that are worth a block, and about those of a wave's task. */
enum { BLOCK_WORK = 4096, TASK_WORK = 256 };

/* A run has up to 2^LONGEST_RUN tasks, and a block has FEWEST_RUNS, so that all end together. */
enum { LONGEST_RUN = 6, FEWEST_RUNS = 32 };

/* Where most arcs come from all over, a gather goes in passes whose sources each fit in L2. */
static int64_t count_passes(const hl_device *device, const hl_graph_stats *stats, int64_t bytes) {
    const int64_t most = HL_TUNED(&device->chip, pull_most_passes),
                  needed = hl_divide_up(bytes, hl_pass_bytes(device));
    const bool scattered = !hl_has_locality(stats) && stats->far_arcs > stats->arcs / 2;
    return scattered && needed <= HL_TUNED(&device->chip, pull_hopeless_passes)
               ? hl_min(needed, most)
               : 1;
}

/* Where neighbouring rows read the same values, a block that takes them in runs finds those in its
 * own L1. Hubs' pieces and the longest rows are too uneven for that. */
static void deal_in_runs(const hl_graph *g, hl_gather_plan *plan) {
    const int64_t tasks = (g->vertices + g->arcs) / TASK_WORK / plan->blocks,
                  heavy = g->pieces + g->class_starts[2] - g->class_starts[1];
    hl_gather_pass *pass = &plan->pass;
    pass->single_tasks = (hl_u32)hl_divide_up(heavy, plan->blocks);
    while (pass->run_shift < LONGEST_RUN && tasks >> pass->run_shift >= 2 * FEWEST_RUNS)
        pass->run_shift++;
}

hl_gather_plan hl_plan_gather(hl_call *call, const hiplet_graph *graph, void *kernel,
                              int64_t value_bytes) {
    const hl_graph *g = &graph->on_device;
    const hl_graph_stats *stats = &graph->stats;
    hl_gather_plan plan = {kernel, g->vertices,
                           count_passes(call->device, stats, g->vertices * value_bytes),
                           .threads = HL_TUNED(&call->device->chip, pull_block_threads)};
    if (plan.passes == 1 && stats->hot_arcs >= stats->arcs / HOT_SHARE)
        plan.pass.hot = (hl_u32)hl_min(hl_hot_bytes(call->device) / value_bytes, g->vertices);
    plan.shared_bytes = (int)(plan.pass.hot * value_bytes);
    plan.blocks = hl_min(hl_resident_blocks(call, kernel, plan.threads, plan.shared_bytes),
                         hl_divide_up(g->vertices + g->arcs, BLOCK_WORK));
    if (hl_has_locality(stats)) deal_in_runs(g, &plan);
    return plan;
}

void hl_launch_gather(hl_call *call, const hl_gather_plan *plan, hl_gather_pass *pass,
                      const void *arguments) {
    *pass = plan->pass;
    for (int64_t i = 0; i < plan->passes; i++) {
        pass->first_source = (hl_u32)(plan->vertices * i / plan->passes);
        pass->last_source = (hl_u32)(plan->vertices * (i + 1) / plan->passes);
        hl_launch(call, plan->kernel, plan->blocks, plan->threads, plan->shared_bytes, arguments);
    }
}
