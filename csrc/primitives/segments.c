#include "primitives/segments.h"

static const char SEGMENTS[] = "primitives/segments.hip";

hiplet_status hl_classify_segments(hl_call *call, const hl_i64 *offsets, int64_t segments,
                                   int64_t keys, int64_t short_keys,
                                   hl_segments classes[HL_LENGTH_CLASSES]) {
    hl_length_class found[HL_LENGTH_CLASSES];
    hl_classify_args a = {offsets, segments, keys, short_keys,
                          hl_zeroed(call, hl_length_class, HL_LENGTH_CLASSES)};
    a.starts = hl_scratch(call, hl_u64, hl_blocks_for(call, segments + 1) * HL_LENGTH_CLASSES);
    const uint64_t fault =
        hl_find_fault(call, SEGMENTS, "measure_classes", segments + 1, &a.fault, &a);
    HL_CHECK(fault == HL_NO_FAULT,
             "offsets must go from 0 to the number of keys, %" PRId64
             ", and never fall, but offset %" PRIu64 " does not",
             keys, fault);
    HL_TRY(hl_download(call, found, a.classes, sizeof found));
    for (int c = 0; c < HL_LENGTH_CLASSES; c++) {
        if (found[c].segments) a.lists[c] = hl_scratch(call, hl_i64, (int64_t)found[c].segments);
        classes[c] = (hl_segments){(hl_i64)found[c].segments, (hl_i64)found[c].longest,
                                   (hl_i64)found[c].keys, offsets, a.lists[c]};
    }
    hl_launch_over(call, SEGMENTS, "list_classes", segments + 1, &a);
    return call->status;
}
