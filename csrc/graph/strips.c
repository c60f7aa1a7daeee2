#include "graph/strips.h"

static const char STRIPS[] = "graph/strips.hip";

/* A strip has at least 2^LEAST_SHIFT rows. A gather's kernel has OTHER_SHARED_BYTES of its own. */
enum { LEAST_SHIFT = 8, OTHER_SHARED_BYTES = 1024 };

/* About so many of a chunk's arcs fall to a thread. */
enum { THREAD_ARCS = 8 };

/* The longest piece is over soon enough for Ctrl-C on a core. */
enum { MOST_PIECE_ARCS = 1 << 22 };

/* Each processor gets a strip, or two tall ones. A CPU counts as one, so that a result's bits don't
 * depend on the number of cores. */
int hl_strip_shift(const hl_device *device, int64_t vertices, bool has_locality) {
    const hl_chip *chip = &device->chip;
    const int room = device->shared_bytes - (device->serial ? 0 : OTHER_SHARED_BYTES);
    const int64_t share = vertices / (device->serial ? 1 : device->info.processors),
                  tall = HL_TUNED(chip, gather_tall_strip_rows);
    const int64_t wanted = !has_locality && share >= 2 * tall
                               ? tall
                               : hl_min(share, HL_TUNED(chip, gather_strip_rows));
    const int64_t rows = hl_min(wanted, room / hl_sum_bytes(device, true));
    int shift = LEAST_SHIFT;
    while (2 << shift <= rows) shift++;
    return shift;
}

void hl_expect_strips(hl_call *call) {
    static const char *const kernels[] = {"pack_chunks", "list_wide_sources"};
    hl_compile_ahead(call, STRIPS, kernels, HL_COUNT(kernels));
}

/* Cuts the busiest strips into pieces, so that all processors end together. Returns the number of
 * tasks, and writes them if there is a list. */
static int64_t list_tasks(const hl_device *device, const hl_graph *g, const hl_i64 *offsets,
                          hl_task *list) {
    const int64_t share = (g->arcs + g->vertices) / device->info.processors /
                          HL_TUNED(&device->chip, gather_processor_pieces);
    const int64_t piece =
        hl_min(hl_max(share, HL_TUNED(&device->chip, gather_piece_degree) << g->in.shift),
               MOST_PIECE_ARCS);
    int64_t count = 0;
    for (int64_t strip = 0; strip < hl_strip_count(g); strip++) {
        const int64_t arcs = offsets[strip + 1] - offsets[strip],
                      pieces = hl_max((arcs + piece / 2) / piece, 1),
                      each = hl_divide_up(arcs, pieces);
        for (int64_t i = 0; list && i < pieces; i++) {
            const int64_t first = hl_min(i * each, arcs), last = hl_min(first + each, arcs);
            list[count + i] = (hl_task){offsets[strip] + first, (hl_u32)(last - first),
                                        (hl_u32)strip, (hl_u32)pieces};
        }
        count += pieces;
    }
    return count;
}

static hl_sink_strips find_sink_strips(const hiplet_graph *graph, const hl_task *tasks) {
    const hl_graph *g = &graph->on_device;
    for (int64_t i = 0; i < g->in.task_count; i++) {
        const int64_t row = (int64_t)tasks[i].strip << g->in.shift;
        if (row >= g->vertices - (int64_t)graph->stats.sinks)
            return (hl_sink_strips){row, i, g->arcs - tasks[i].first};
    }
    return (hl_sink_strips){0};
}

static hiplet_status make_tasks(hl_call *call, hiplet_graph *graph) {
    hl_graph *g = &graph->on_device;
    const int64_t offset_bytes = (hl_strip_count(g) + 1) * (int64_t)sizeof(hl_i64);
    hl_i64 *offsets = hl_host_scratch(call, offset_bytes);
    HL_TRY(hl_download(call, offsets, g->in.offsets, offset_bytes));
    g->in.task_count = list_tasks(call->device, g, offsets, NULL);
    const int64_t task_bytes = g->in.task_count * (int64_t)sizeof(hl_task);
    hl_task *list = hl_host_scratch(call, task_bytes);
    HL_TRY(call->status);
    list_tasks(call->device, g, offsets, list);
    graph->sink_strips = find_sink_strips(graph, list);
    g->in.tasks = hl_hold(call, &graph->memory, hl_task, g->in.task_count);
    hl_transfer(call, g->in.tasks, list, task_bytes, HL_TO_DEVICE);
    return call->status;
}

hiplet_status hl_make_strips(hl_call *call, hiplet_graph *graph, const hl_u64 *keys,
                             hl_key_format format) {
    hl_graph *g = &graph->on_device;
    hl_block **memory = &graph->memory;
    const int64_t chunks = hl_divide_up(g->arcs, HL_CHUNK_ARCS);
    const int64_t threads = g->arcs / THREAD_ARCS + 1;
    g->in.offsets = hl_hold(call, memory, hl_i64, hl_strip_count(g) + 1);
    g->in.words = hl_hold(call, memory, hl_u32, chunks * HL_CHUNK_ARCS);
    g->in.bases = hl_hold(call, memory, hl_u32, chunks);
    if (!format.low_bits) g->in.row_offsets = hl_hold(call, memory, hl_i64, g->vertices + 1);
    hl_strips_args a = {*g, keys, format, hl_zeroed(call, hl_u32, 1)};
    hl_launch_over(call, STRIPS, "pack_chunks", threads, &a);

    hl_u32 wide = 0;
    HL_TRY(hl_download(call, &wide, a.wide_chunks, sizeof wide));
    if (wide) {
        a.graph.in.wide_sources = g->in.wide_sources =
            hl_hold(call, memory, hl_u32, (int64_t)wide * HL_CHUNK_ARCS);
        hl_launch_over(call, STRIPS, "list_wide_sources", threads, &a);
    }
    return make_tasks(call, graph);
}
