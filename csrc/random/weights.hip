// Builds an alias table from prefix sums (Hubschle-Schneider and Sanders, 2019), and draws from it.
//
// Each item has a column. A light item's share falls short of a column, and a heavy item's exceeds
// it. Lay all the deficits end to end, and beside them all the excesses. A light item is topped up
// by the heavy one in whose excess its deficit begins. That may overdraw the heavy item, whose own
// column the next one then tops up.
#include "random/fill.hpp"
#include "random/weights_args.h"

using namespace hiplet;

HL_KERNEL(copy_weights, hl_alias_args, HL_BLOCK, 1) {
    u64 greatest = 0, positive = 0;
    for (i64 i : grid_range(a.count)) {
        const double weight = a.given_bytes == 4 ? static_cast<const float *>(a.given)[i]
                                                 : static_cast<const double *>(a.given)[i];
        a.weights[i] = weight;
        if (!(weight >= 0 && weight - weight == 0)) atomicMin(a.first_fault, u64(i));
        greatest = greater(greatest, bit_cast<u64>(fabs(weight)));
        positive += weight > 0;
    }
    grid_max(&a.totals->greatest, greatest);
    grid_sum(&a.totals->positive, positive);
}

HIPLET_FN u64 integer_weight(const hl_alias_args &a, i64 i) {
    return u64(a.weights[i] / bit_cast<double>(a.totals->greatest) *
               double(1ull << HL_WEIGHT_BITS));
}

HL_KERNEL(sum_weights, hl_alias_args, HL_BLOCK, 1) {
    u64 high = 0, low = 0, heaviest = 0;
    HIPLET_ROLLED
    for (i64 i : grid_range(a.count)) {
        const u64 weight = integer_weight(a, i);
        high += weight >> HL_HALF_WEIGHT_BITS;
        low += weight % (1ull << HL_HALF_WEIGHT_BITS);
        if (weight >> HL_WEIGHT_BITS) heaviest = u64(i);
    }
    grid_sum(&a.totals->high, high);
    grid_sum(&a.totals->low, low);
    grid_max(&a.totals->heaviest, heaviest);
}

HIPLET_FN u64 capacity_of(const hl_alias_args &a) {
    return 1ull << (HL_WEIGHT_BITS - a.index_bits);
}

HL_KERNEL(share_out, hl_alias_args, HL_BLOCK, 1) {
    const u64 capacity = capacity_of(a);
    HIPLET_ROLLED
    for (i64 i : grid_range(a.count)) {
        const u64 share = u64(double(integer_weight(a, i)) * a.to_share);
        a.deficits[i] = capacity - lesser(share, capacity);
        a.excesses[i] = greater(share, capacity) - capacity;
    }
}

// The shares were rounded down, so the deficits outlast the excesses. The heaviest item has the
// rest.
HL_KERNEL(link_columns, hl_alias_args, HL_BLOCK, 1) {
    const u64 *deficits = a.deficits, *excesses = a.excesses;
    for (i64 i : grid_range(a.count)) {
        u64 begins = deficits[i], lacking = deficits[i + 1] - begins;
        if (excesses[i + 1] > excesses[i]) {
            begins = excesses[i + 1];
            const i64 next =
                first_where(i64(0), a.count, [&](i64 k) { return deficits[k] >= begins; });
            lacking = deficits[next] - begins;
        }
        const i64 donor =
            first_where(i64(0), a.count, [&](i64 k) { return excesses[k + 1] > begins; });
        const u64 threshold = (capacity_of(a) - lacking) << (64 - HL_WEIGHT_BITS + a.index_bits);
        a.entries[i] =
            !lacking ? u64(i) : threshold | (donor < a.count ? u64(donor) : a.totals->heaviest);
    }
}

HL_KERNEL(choose, hl_choice_args, HL_BLOCK, 1) {
    fill_in_pairs(a.fill,
                  [&](Stream &stream, const Parameters &) { return stream.choice({a.table}); });
}

// Efraimidis and Spirakis (2006): items that arrive after exponential times, at rates of their
// weights, come in the order of a sample without replacement. In logarithms, nothing overflows.
HL_KERNEL(race, hl_fill_args, HL_BLOCK, 1) {
    fill_in_pairs(a, [](Stream &stream, const Parameters &x) {
        constexpr double never = 1e9, normalizer = 0x1p100, log_normalizer = 69.31471805599453;
        const double weight = x.at[0].real, lateness = -stream.gumbel();
        const bool is_small = weight < 1 / normalizer;
        const double log_weight =
            exact::log(is_small ? weight * normalizer : weight) - (is_small ? log_normalizer : 0);
        return weight > 0 ? lateness - log_weight : never;
    });
}
