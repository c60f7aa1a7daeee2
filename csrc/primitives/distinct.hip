// Selects the first row of each run of equal keys.
#include "primitives/distinct_args.h"
#include "primitives/order.hpp"
#include "primitives/rows.hpp"
#include "primitives/waves.hpp"

using namespace hiplet;

template <class Word> HIPLET_FN bool differ(const hl_distinct_args &a, Word one, Word other) {
    const auto key = encoded(one, a.order);
    return (key != encoded(other, a.order)) | (a.has_loner && key == a.loner);
}

template <class Word>
HIPLET_FN bool rows_differ(const hl_distinct_args &a, const Word *keys, i64 one, i64 other) {
    for (i64 column = 0; column < a.width; column++, keys += a.keys.count)
        if (differ(a, keys[one], keys[other])) return true;
    return false;
}

// The whole wave calls visit(i, is_real, whether i begins a run) along its stretch.
template <class Visit>
HIPLET_FN void each_key(const hl_distinct_args &a, i64 stretch, Visit visit) {
    constexpr int batch =
        serial ? 32 : 4; // loads in flight, or a core's keys for one choice of type
    const i64 begin = stretch * a.stretch, end = lesser(begin + a.stretch, a.keys.count);
    HIPLET_ROLLED
    for (i64 first = begin; first < end; first += batch * wave_size) {
        const int count = int(lesser(end - first, batch * wave_size));
        u32 begins = first + lane() == 0;
        with_word(a.keys.bits / 8, [&](auto word) {
            const auto *keys = static_cast<const decltype(word) *>(a.keys.data);
            const auto compare = [&](auto differs) {
                HIPLET_UNROLL
                for (int k = 0; k < batch; k++) {
                    const i64 i = first + lesser(k * wave_size + lane(), count - 1);
                    begins |= u32(differs(i, i - (i > 0))) << k;
                }
            };
            if (a.through)
                compare(
                    [&](i64 i, i64 j) { return rows_differ(a, keys, a.through[i], a.through[j]); });
            else
                compare([&](i64 i, i64 j) { return differ(a, keys[i], keys[j]); });
        });
        HIPLET_ROLLED
        for (int k = 0; k < batch; k++) {
            const int at = k * wave_size + lane();
            const bool is_real = at < count;
            visit(first + at, is_real, is_real && (begins >> k & 1));
        }
    }
}

HIPLET_FN void tabulate(const hl_distinct_args &a, i64 i, i64 run, bool is_first) {
    const hl_run_tables &tables = a.tables;
    if (tables.inverse) tables.inverse[tables.order[i]] = run;
    if (tables.firsts && is_first) tables.firsts[run] = tables.order[i];
    if (tables.starts && is_first) tables.starts[run] = i;
    if (tables.starts && i == 0) tables.starts[a.runs] = a.keys.count;
}

HL_KERNEL(count_distinct, hl_distinct_args, HL_BLOCK, 4) {
    for (i64 stretch : each_wave(a.stretches)) {
        u64 count = 0;
        each_key(a, stretch, [&](i64, bool, bool begins) { count += begins; });
        count = wave_reduce(count);
        if (lane() == 0) a.starts[stretch] = count;
    }
}

HL_KERNEL(write_distinct, hl_distinct_args, HL_BLOCK, 4) {
    const bool writes_all = a.rest_start >= 0 || a.tables.inverse;
    for (i64 stretch : each_wave(a.stretches)) {
        i64 before = i64(a.starts[stretch]);
        if (!writes_all && before == i64(a.starts[stretch + 1])) continue;
        each_key(a, stretch, [&](i64 i, bool is_real, bool begins) {
            const Lanes selected = Lanes::all().where(begins);
            const i64 place = before + selected.rank();
            before += selected.count();
            if (!(writes_all ? is_real : begins)) return;
            if (begins || a.rest_start >= 0)
                move_row(a.rows, i, begins ? place : a.rest_start + i - place);
            tabulate(a, i, place + begins - 1, begins);
        });
    }
}

HL_KERNEL(measure_runs, hl_distinct_args, HL_BLOCK, 1) {
    for (i64 run : grid_range(a.runs))
        a.tables.counts[run] = a.tables.starts[run + 1] - a.tables.starts[run];
}
