// A segment's learned CDF, as a bucket for each digit: the number of splitters not above it.
#ifndef HL_PRIMITIVES_CLASSIFIER_HPP
#define HL_PRIMITIVES_CLASSIFIER_HPP

#include "primitives/block_items.hpp"

namespace hiplet {

// Even cells from the least splitter to the greatest. Digits beyond those go to the outer cells.
HIPLET_FN hl_cell_map cell_map_for(u64 least, u64 most, int cells) {
    const u32 shift = greater(bit_width(most - least) - 16, 0), top = u32((most - least) >> shift);
    return {least, shift, top, (u32(cells) << 20) / (top + 1)};
}

template <class Digit> HIPLET_FN u32 cell_of(Digit digit, const hl_cell_map &map) {
    const Digit base = Digit(map.base), above = Digit(greater(digit, base) - base) >> map.shift;
    return u32(lesser(above, Digit(map.top))) * map.scale >> 20;
}

// Calls visit(slot, bucket). On a GPU each thread has one, even past the fan, so that none
// branches.
template <class Visit> HIPLET_FN void each_bucket(const hl_tile &tile, Visit visit) {
    static_assert(serial || sort_threads == HL_MAX_FAN);
    if constexpr (serial)
        for (int i = 0; i < tile.fan; i++) visit(i, i);
    else
        visit(0, int(threadIdx.x));
}

// A table over the cells leaves, as a rule, one splitter to compare with.
template <class Digit> struct alignas(16) Classifier {
    Digit splitters[HL_MAX_FAN];
    u32 cells[HL_CELLS_PER_BUCKET * HL_MAX_FAN]; // the splitters before the cell, and through it

    // Calls meanwhile() while its loads are in flight.
    template <class Work>
    HIPLET_FN void fetch(const hl_sort_args &a, const hl_tile &tile, Work meanwhile) {
        using Cells = Pack<u32, HL_CELLS_PER_BUCKET>;
        each_bucket(tile, [&](int, int i) {
            const u32 bucket = tile.first_bucket + lesser(i, tile.fan - 1);
            const Digit splitter = Digit(a.splitters[bucket]);
            const Cells own = reinterpret_cast<const Cells *>(a.cells)[bucket];
            meanwhile();
            splitters[i] = splitter;
            reinterpret_cast<Cells *>(cells)[i] = own;
        });
    }

    // With no branch on the comparisons, half of which a CPU would mispredict. Floats of both signs
    // put most of their splitters in a few cells.
    HIPLET_FN u32 bisect(u32 first, u32 count, Digit digit) const {
        for (; count > 1; count -= count / 2)
            first += count / 2 * (digit >= splitters[first + count / 2 - 1]);
        return first + (digit >= splitters[first]);
    }

    HIPLET_FN u32 bucket_of(const hl_cell_map &map, Digit digit) const {
        const u32 cell = cells[cell_of(digit, map)], first = cell & 0xffff, last = cell >> 16;
        if (serial)
            return last - first > 1 ? bisect(first, last - first, digit)
                                    : first + ((first < last) & (digit >= splitters[first]));
        if (last - first > 1)
            return first_where(first, last, [&](u32 i) { return digit < splitters[i]; });
        return first < last && digit >= splitters[first] ? last : first;
    }

    // Gives the buckets of digit(0) ... digit(Count - 1). They are bisected for in step and with no
    // branch, so that their reads are in flight together.
    template <int Count, class DigitAt>
    HIPLET_FN void classify(const hl_cell_map &map, DigitAt digit, u32 *buckets) const {
        if (Count == 1) {
            *buckets = bucket_of(map, digit(0));
            return;
        }
        u32 lasts[Count];
        HIPLET_UNROLL
        for (int k = 0; k < Count; k++) {
            const u32 cell = cells[cell_of(digit(k), map)];
            buckets[k] = cell & 0xffff, lasts[k] = cell >> 16;
        }
        u32 open;
        do {
            open = 0;
            HIPLET_UNROLL
            for (int k = 0; k < Count; k++) {
                const bool is_open = buckets[k] < lasts[k];
                const u32 middle = (buckets[k] + lasts[k]) / 2;
                const bool is_above = is_open & (digit(k) >= splitters[is_open ? middle : 0]);
                buckets[k] = is_above ? middle + 1 : buckets[k];
                lasts[k] = is_above ? lasts[k] : middle;
                open |= buckets[k] ^ lasts[k];
            }
        } while (open);
    }
};

} // namespace hiplet

#endif
