#include "primitives/sift.h"

static const char SIFT[] = "primitives/sift.hip";

/* Tuned on an H200. A wave that keeps many keys is slow, which only many rows can hide. */
enum {
    MOST_RANKED = 64, /* keys that a wave puts in order itself */
    MOST_OF_ANY_ROW = 128,
    MOST_OF_MANY_ROWS = 512,
    MANY_ROWS_KEYS = 1 << 18, /* at most, in each */
    LEAST_SLICE_KEYS = 1024,
    LEAST_SHRINKAGE = 8, /* of a row that is sliced */
    LEAST_CANDIDATES = 64,
    BLOCK_BYTES = 48 << 10
};

bool hl_suits_sifting(const hl_call *call, const hl_selection_args *a) {
    const bool has_many_rows =
        a->rows >= call->device->info.processors && a->from.length <= MANY_ROWS_KEYS;
    return !a->rank && a->k <= (has_many_rows ? MOST_OF_MANY_ROWS : MOST_OF_ANY_ROW) &&
           a->k <= a->from.length / (a->k <= MOST_RANKED ? 2 : 5);
}

/* There are enough slices to fill the device once. The first bound is tightest if about three lanes
 * in four count towards it. */
int64_t hl_plan_sift(const hl_call *call, hl_selection_args *a) {
    const hl_device *device = call->device;
    const int64_t length = a->from.length, lanes = hl_wave_lanes(call);
    const int64_t waves = (int64_t)device->info.processors * HL_TUNED(&device->chip, sift_waves),
                  least = hl_max(LEAST_SLICE_KEYS, LEAST_SHRINKAGE * (int64_t)a->k);
    a->slices = (hl_u32)hl_max(hl_min(waves / a->rows, length / least),
                               hl_divide_up(length, HL_SLICE_KEYS));
    a->slice_keys = a->from.length / a->slices;
    const int64_t busy_lanes = hl_min(lanes, hl_divide_up(a->slice_keys, HL_PACK_KEYS));
    a->depth = (hl_u32)hl_divide_up(a->k, hl_divide_up(3 * busy_lanes, 4));
    a->deep_lanes = (hl_u32)hl_divide_up(a->k, a->depth);
    a->capacity = (hl_u32)(hl_round_up(hl_max(2 * (int64_t)a->k, LEAST_CANDIDATES), 8) +
                           lanes * HL_PACK_KEYS);
    return a->slices == 1 && a->k <= MOST_RANKED ? 0 : (int64_t)a->slices * a->k;
}

void hl_sift(hl_call *call, const hl_selection_args *a) {
    const int bytes = (int)HL_SIFT_BYTES(a->capacity, hl_max(a->key_bytes, 4));
    const int waves = (int)hl_min(hl_waves_in(call, HL_SIFT_BLOCK), BLOCK_BYTES / bytes);
    const int64_t blocks = hl_min(hl_divide_up(a->rows * a->slices, waves),
                                  hl_blocks_for(call, a->rows * a->from.length));
    hl_launch(call, hl_builtin(call, SIFT, a->key_bytes == 8 ? "sift64" : "sift32"), blocks,
              waves * hl_wave_lanes(call), waves * bytes, a);
}
