/* Makes an adjacency in device memory. */
#include "sampling/adjacency.h"
#include "primitives/scan.h"

#include <stdlib.h>

static const char ADJACENCY[] = "sampling/adjacency.hip";

hiplet_status hl_check_csr(const hiplet_context *context, const hiplet_csr *rows) {
    HL_REQUIRE(context);
    HL_REQUIRE(rows);
    HL_TRY(hl_check_operand(context, rows->offsets, "offsets", HL_DTYPE(INT, 64), -1));
    HL_TRY(hl_check_operand(context, rows->ends, "ends", HL_DTYPE(INT, 32), -1));
    const int64_t offsets = hl_count(rows->offsets);
    HL_CHECK(offsets > 0 && offsets - 1 <= INT32_MAX,
             "a graph has from 1 to 2^31 offsets, not %" PRId64, offsets);
    if (!rows->weights) return HIPLET_OK;
    return hl_check_operand(context, rows->weights, "weights", HL_DTYPE(FLOAT, 64),
                            hl_count(rows->ends));
}

static hiplet_status check_rows(hl_call *call, hl_prepare_args *a) {
    static const char *const rules[HL_ROW_FAULTS] = {
        [HL_OFFSETS] = "the offsets must rise from 0 to the number of arcs, unlike offset",
        [HL_ENDS] = "an arc must end at one of the vertices, unlike arc",
        [HL_CUMULATIVE] = "a weight must be finite and above 0, unlike that of arc",
        [HL_UNSORTED_END] = "the ends in a row must ascend, unlike that of arc"};
    hl_adjacency *g = &a->adjacency;
    uint64_t fault = hl_find_fault(call, ADJACENCY, "check_offsets", g->vertices + 1, &g->fault, g);
    if (fault == HL_NO_FAULT)
        fault = hl_find_fault(call, ADJACENCY, "check_arcs", g->arcs, &g->fault, a);
    HL_CHECK(fault == HL_NO_FAULT, "%s %" PRIu64, rules[fault % HL_ROW_FAULTS],
             fault / HL_ROW_FAULTS);
    return call->status;
}

static void *held_copy(hl_call *call, hl_block **memory, const hiplet_view *view) {
    void *copy = hl_hold_bytes(call, memory, HL_DEVICE_MEMORY, hl_bytes_of(view));
    hl_read_view(call, view, copy, false);
    return copy;
}

hiplet_status hl_prepare_rows(hl_call *call, const hiplet_csr *rows, hl_block **memory,
                              hl_adjacency *prepared, const double **weights) {
    hl_prepare_args a = {
        {hl_count(rows->offsets) - 1, hl_count(rows->ends), rows->weights != NULL}};
    hl_adjacency *g = &a.adjacency;
    g->offsets = held_copy(call, memory, rows->offsets);
    g->ends = held_copy(call, memory, rows->ends);
    *weights = a.weights = g->weighted ? hl_input(call, rows->weights) : NULL;
    HL_TRY(check_rows(call, &a));
    if (g->weighted) {
        a.heaviest = hl_zeroed(call, hl_u64, g->vertices);
        g->cumulative = a.units = hl_hold(call, memory, hl_u64, g->arcs + 1);
        HL_TRY(call->status);
        hl_launch_over(call, ADJACENCY, "find_heaviest", g->arcs, &a);
        hl_launch_over(call, ADJACENCY, "quantize_weights", g->arcs, &a);
        hl_scan(call, a.units, g->arcs, a.units + g->arcs);
    }
    *prepared = *g;
    return call->status;
}

hiplet_status hiplet_adjacency_create(hiplet_context *context, const hiplet_csr *rows,
                                      hiplet_adjacency **created) {
    HL_TRY(hl_check_csr(context, rows));
    HL_CHECK(created, "adjacency is null");
    hiplet_adjacency *self = malloc(sizeof *self);
    if (!self) return HL_NO_MEMORY();
    *self = (hiplet_adjacency){hl_retain(context)};
    const double *weights;
    hl_call call;
    hiplet_status status = hl_begin(context, &call);
    if (!status)
        status =
            hl_end(&call, hl_prepare_rows(&call, rows, &self->memory, &self->on_device, &weights));
    if (status) hiplet_adjacency_destroy(self);
    *created = status ? NULL : self;
    return status;
}

void hiplet_adjacency_destroy(hiplet_adjacency *self) {
    if (!self) return;
    hl_pool_give(self->context, &self->memory, NULL);
    hiplet_context_destroy(self->context);
    for (int i = 0; i < self->file_count; i++) free((char *)self->files[i].path);
    free(self->folder);
    free(self);
}

hiplet_status hiplet_adjacency_describe(const hiplet_adjacency *adjacency,
                                        hiplet_adjacency_info *info, size_t size) {
    HL_REQUIRE(adjacency);
    HL_REQUIRE(info);
    hl_call call;
    HL_TRY(hl_begin(adjacency->context, &call));
    const hl_adjacency *g = &adjacency->on_device;
    hiplet_adjacency_info about = {g->vertices, g->arcs, .hubs = adjacency->hubs,
                                   .weighted = g->weighted, .files = adjacency->file_count};
    for (const hl_block *block = adjacency->memory; block; block = block->next)
        about.bytes += block->bytes;
    if (g->hubs.reads) hl_download(&call, &about.hub_reads, g->hubs.reads, sizeof about.hub_reads);
    hl_give_struct(info, size, &about, sizeof about);
    return hl_end(&call, HIPLET_OK);
}
