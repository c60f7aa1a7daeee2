// Small kernels that do on the stream what a waiting call would do on the host.
#include "core/builtin.hpp"
#include "core/queued_args.h"

using namespace hiplet;

HL_KERNEL(store_parcel, hl_parcel_args, HL_BLOCK, 1) {
    for (int i : block_range<int>(a.bytes))
        static_cast<u8 *>(a.to)[i] = u8(a.words[i / 4] >> i % 4 * 8);
}

HL_KERNEL(report_failure, hl_report_args, 1, 1) {
    const bool failed = a.fault ? *a.fault != ~0ull : *a.asserted != 0;
    if (!failed || a.report->failed) return;
    a.report->fault = a.fault ? *a.fault : 0;
    a.report->note = a.note;
    __threadfence_system();
    a.report->failed = 1;
}

HL_KERNEL(count_replay, hl_replay_args, 1, 1) { ++*a.count; }
