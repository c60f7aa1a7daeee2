#include "primitives/selection.h"
#include "primitives/sample_sort.h"
#include "primitives/scan.h"
#include "primitives/sift.h"

#include <math.h>

static const char SELECTION[] = "primitives/selection.hip";

/* A sample's rank is trusted to so many standard deviations, which fails once in 10^8 rows. A
 * simulator trusts it too far, so that tests see rows repaired. */
static const double SIGMAS = 6, SIMULATED_SIGMAS = 1;

enum {
    KEYS_PER_SAMPLE = 32,
    LEAST_SAMPLES = 256,
    MOST_SAMPLES = 2048,
    LEAST_SHRINKAGE = 3,  /* of a round that goes by a sample */
    SAMPLED_ABOVE = 4096, /* keys in a row */
    SORTED_UP_TO = 72,    /* keys in a row, which are sorted as quickly as selected from */
    TINY_UP_TO = 32,      /* keys in a row, which are all compared with each other */
    LONE_WAVE_KEYS = 1024 /* what a wave selects from while most of the device is idle */
};

/* Rows go in batches, since short ones are sorted, and their order can outweigh narrow keys. */
enum { BATCH_KEYS = 1 << 28 };

/* For a kernel whose waves loop over `count` items of about `keys` keys. */
static void launch_waves(hl_call *call, const char *name, int64_t count, int64_t keys,
                         const hl_selection_args *a) {
    const int64_t blocks =
        hl_min(hl_divide_up(count, hl_waves_in(call, HL_BLOCK)), hl_blocks_for(call, count * keys));
    hl_launch(call, hl_builtin(call, SELECTION, name), blocks, HL_BLOCK, 0, a);
}

static void take_shortlists(hl_call *call, hl_selection_args *a, int64_t length) {
    a->to = (hl_shortlists){hl_scratch_bytes(call, a->rows * length * a->key_bytes),
                            a->indices ? hl_scratch(call, hl_u32, a->rows * length) : NULL,
                            a->rank ? hl_scratch(call, hl_u32, a->rows) : NULL, (hl_u32)length};
}

/* Sets the sample's size and margin, and returns the room that a shortlist will need. The samples
 * before a rank are binomial. After the first round the host knows only a bound on that rank. */
static int64_t plan_sample(const hl_call *call, hl_selection_args *a) {
    const double sigmas =
        hl_is_host(call->context) && !call->device->serial ? SIMULATED_SIGMAS : SIGMAS;
    a->samples =
        (hl_u32)hl_min(hl_max(a->from.length / KEYS_PER_SAMPLE, LEAST_SAMPLES), MOST_SAMPLES);
    const double share = (double)a->samples / a->from.length;
    double variance = fmin(share * ((double)a->rank + a->k), a->samples / 4.0);
    if (!a->from.ranks) variance = fmin(variance, share * (a->from.length - a->rank));
    a->margin = (hl_u32)ceil(sigmas * (sqrt(variance) + 1));
    const double between = share * a->k + a->margin + fmin(a->margin, share * a->rank);
    return (int64_t)((between + sigmas * (sqrt(between) + 2)) / share) + 2 * HL_PACK_KEYS;
}

static void shortlist_by_sample(hl_call *call, hl_selection_args *a, int64_t room) {
    const int64_t lanes = hl_wave_lanes(call), stretch = lanes * HL_MARKED_KEYS;
    take_shortlists(call, a, room);
    const hl_block *mark = call->scratch;
    a->stretches = (hl_u32)hl_divide_up(a->from.length + HL_PACK_KEYS - 1, stretch);
    const int64_t stretches = a->rows * a->stretches, tallies = (a->rank ? 2 : 1) * stretches;
    a->seed = hl_fresh_seed();
    a->cuts = hl_scratch(call, hl_cut, 2 * a->rows);
    a->marks = hl_scratch(call, hl_u32, stretches * lanes);
    a->tallies = hl_scratch(call, hl_u64, tallies + 1);
    if (call->status) return;
    launch_waves(call, "learn_cuts", 2 * a->rows, a->samples, a);
    launch_waves(call, "mark", stretches, stretch, a);
    hl_scan(call, a->tallies, tallies, a->tallies + tallies);
    launch_waves(call, "collect", stretches, stretch, a);
    launch_waves(call, "select_exactly", a->rows, a->from.length, a);
    hl_release_scratch(call, mark);
    a->tallies = NULL;
}

static bool suits_a_wave(const hl_call *call, const hl_selection_args *a) {
    const int64_t length = a->from.length;
    const bool fills_device = call->device->serial || a->rows >= call->device->info.processors *
                                                                     hl_waves_in(call, HL_BLOCK);
    return length > SORTED_UP_TO && a->k <= length / 2 &&
           (length <= LONE_WAVE_KEYS || fills_device);
}

static bool suits_sifting(const hl_call *call, const hl_selection_args *a) {
    return a->from.length > SORTED_UP_TO && hl_suits_sifting(call, a);
}

static void narrow_by_samples(hl_call *call, hl_selection_args *a) {
    static const char *const kernels[] = {"mark", "learn_cuts", "collect", "select_exactly",
                                          "pick"};
    while (a->from.length > SAMPLED_ABOVE && !suits_sifting(call, a) && !call->status) {
        const int64_t room = plan_sample(call, a);
        if (room > a->from.length / LEAST_SHRINKAGE) break;
        hl_compile_ahead(call, SELECTION, kernels, HL_COUNT(kernels));
        shortlist_by_sample(call, a, room);
        a->from = a->to;
    }
}

/* Returns whether the last round has given the results. */
static bool narrow_by_sifting(hl_call *call, hl_selection_args *a) {
    do {
        const int64_t length = hl_plan_sift(call, a);
        a->to = (hl_shortlists){0};
        if (length) take_shortlists(call, a, length);
        hl_sift(call, a);
        if (!length) return true;
        a->from = a->to;
    } while (a->slices > 1);
    return false;
}

static void pick_from_sorted(hl_call *call, const hl_selection_job *job, hl_selection_args *a) {
    const int64_t left = a->rows * a->from.length;
    hl_i64 *order = a->from.length > 1 ? hl_scratch(call, hl_i64, left) : NULL;
    const hl_sort_job sort = {{a->from.keys, left, job->keys.code, job->keys.bits},
                              .order = order,
                              .options = job->options,
                              .row_length = a->from.length};
    if (order) hl_note(call, hl_sort(call, &sort));
    a->order = order;
    hl_launch_over(call, SELECTION, "pick", a->rows * a->k, a);
}

static void select_in_rows(hl_call *call, const hl_selection_job *job, hl_selection_args *a) {
    if (a->from.length <= hl_min(TINY_UP_TO, hl_wave_lanes(call))) {
        hl_launch_over(call, SELECTION, "select_in_tiny_rows", a->rows * a->from.length, a);
        return;
    }
    narrow_by_samples(call, a);
    if (suits_sifting(call, a)) {
        if (narrow_by_sifting(call, a)) return;
    } else if (suits_a_wave(call, a)) {
        take_shortlists(call, a, a->k);
        launch_waves(call, "select_exactly", a->rows, a->from.length, a);
        a->from = a->to;
    }
    pick_from_sorted(call, job, a);
}

hiplet_status hl_select(hl_call *call, const hl_selection_job *job) {
    if (call->status || !job->keys.count || !job->k) return call->status;
    HL_CHECK(job->row_length <= INT32_MAX + INT64_C(1),
             "keys can be selected from rows of at most 2^31, not %" PRId64, job->row_length);
    const int64_t length = job->row_length, rows = job->keys.count / length,
                  batch = hl_max(BATCH_KEYS / length, 1);
    const int key_bytes = job->keys.bits / 8;
    for (int64_t row = 0; row < rows && !call->status; row += batch) {
        hl_selection_args a = {
            {(char *)job->keys.data + row * length * key_bytes, .length = (hl_u32)length},
            .key_order = hl_key_order_for(job->keys, job->options),
            .rows = hl_min(rows - row, batch),
            .rank = (hl_u32)job->rank,
            .k = (hl_u32)job->k,
            .key_bytes = key_bytes,
            .values = job->values ? (char *)job->values + row * job->pitch * key_bytes : NULL,
            .indices = job->indices ? job->indices + row * job->pitch : NULL,
            .pitch = job->pitch};
        const hl_block *mark = call->scratch;
        select_in_rows(call, job, &a);
        hl_release_scratch(call, mark);
    }
    return call->status;
}
