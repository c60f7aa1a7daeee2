/* Keeps the longest rows of an adjacency in files on the device. */
#include "sampling/hubs_args.h"
#include "sampling/reading.h"

static const char HUBS[] = "sampling/hubs.hip";
static const hl_row_kernel count_classes = {HUBS, .in_files = "count_classes"};
static const hl_row_kernel choose_hubs = {HUBS, .in_files = "choose_hubs"};
static const hl_row_kernel copy_hubs = {HUBS, .in_files = "copy_hubs"};

enum { SLOTS_PER_HUB = 2, COUNTERS = 2 };

/* From the highest class down, gives places to as many rows as fit. Returns how many in all. */
static int64_t share_out(int64_t budget, const hl_degree_census *classes, hl_u64 *places,
                         hl_i64 *words) {
    int64_t hubs = 0;
    for (int c = HL_DEGREE_CLASSES - 1; c > 0; c--) {
        int64_t rows = (int64_t)classes[c].rows, taken = (int64_t)classes[c].words;
        if (taken + rows * SLOTS_PER_HUB > budget) {
            rows = budget / ((int64_t)classes[c].most_words + SLOTS_PER_HUB);
            taken = rows * (int64_t)classes[c].most_words;
        }
        places[c] = (hl_u64)rows;
        hubs += rows;
        *words += taken;
        budget -= taken + rows * SLOTS_PER_HUB;
    }
    return hubs;
}

static void drop_hubs(hiplet_adjacency *self) {
    hl_pool_give(self->context, &self->memory, NULL);
    self->on_device.hubs = (hl_hubs){0};
    self->hubs = 0;
}

static hiplet_status hold_hubs(hl_call *call, hiplet_adjacency *self,
                               const hiplet_file_array_handle *files) {
    /* A table's value has 32 bits for a hub's place. */
    const int64_t budget = hl_min(self->hub_bytes / (int64_t)sizeof(hl_u64), INT32_MAX) - COUNTERS;
    if (budget <= 0) return HIPLET_OK;
    hl_degree_census classes[HL_DEGREE_CLASSES];
    hl_u64 places[HL_DEGREE_CLASSES] = {0};
    uint64_t fault = HL_NO_FAULT;
    hl_hub_args a = {hl_adjacency_with(self, files, hl_fault_word(call)),
                     hl_zeroed(call, hl_degree_census, HL_DEGREE_CLASSES)};
    const hl_adjacency *g = &a.adjacency;
    hl_launch_over_rows(call, &count_classes, g, g->vertices, &a);
    hl_download(call, classes, a.classes, sizeof classes);
    hl_download(call, &fault, g->fault, sizeof fault);
    HL_TRY(hl_report_row_fault(call, self, fault, (hl_column){0}, NULL));

    const int64_t hubs = share_out(budget, classes, places, &a.words);
    if (!hubs) return HIPLET_OK;
    const int64_t slots = SLOTS_PER_HUB * hubs;
    hl_u64 *memory = hl_hold(call, &self->memory, hl_u64, COUNTERS + slots + a.words);
    HL_TRY(call->status);
    a.hubs = (hl_hubs){{memory + COUNTERS, slots}, memory + COUNTERS + slots, memory};
    a.words_taken = memory + 1;
    a.places_left = hl_upload(call, places, sizeof places);
    hl_fill(call, memory, 0, COUNTERS * sizeof *memory);
    hl_fill(call, a.hubs.table.slots, UINT8_MAX, slots * (int64_t)sizeof *memory);
    hl_launch_over_rows(call, &choose_hubs, g, g->vertices, &a);
    hl_launch_over_rows(call, &copy_hubs, g, slots * call->device->info.wave_size, &a);
    self->on_device.hubs = a.hubs;
    self->hubs = hubs;
    return hl_wait(call);
}

hiplet_status hiplet_adjacency_hold_hubs(hiplet_adjacency *adjacency,
                                         const hiplet_file_array_handle *files) {
    HL_TRY(hl_check_files(adjacency, files));
    HL_CHECK(adjacency->folder, "an adjacency in memory holds all of its rows already");
    hl_call call;
    HL_TRY(hl_begin(adjacency->context, &call));
    drop_hubs(adjacency);
    if (hl_note(&call, hold_hubs(&call, adjacency, files))) {
        hl_wait(&call);
        drop_hubs(adjacency);
    }
    return hl_end(&call, HIPLET_OK);
}
