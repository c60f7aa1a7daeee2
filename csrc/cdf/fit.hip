// Fits a model: the extremes and a sample, then knots at the sorted sample's quantiles.
#include "cdf/model.hpp"

using namespace hiplet;

// Of keys that are widened to 64 bits.
template <class T> HIPLET_FN u64 ordinal_of(T key) {
    constexpr int code = T(0.5) != 0 ? HL_REAL : T(-1) < 0 ? HL_SIGNED : HL_UNSIGNED;
    return ordinal<true>(bit_cast<u64>(key), hl_order_of(code, 64, false, false));
}

// A knot holds an integer key as its ordinal, and a real one as its bits.
HIPLET_FN u64 knot_key(u64 ordinal, int code) {
    return code == HL_REAL ? key_of(ordinal, hl_order_of(HL_REAL, 64, false, false)) : ordinal;
}

HL_KERNEL(sample_keys, hl_fit_args, HL_BLOCK, 1) {
    u64 least = ~0ull, most = 0, nans = 0;
    with_kind(a.keys, [&](auto read) {
        for (i64 i : grid_range(a.keys.count)) {
            const auto key = read(i);
            const bool finite = key - key == 0;
            least = lesser(least, finite ? ordinal_of(key) : least);
            most = greater(most, finite ? ordinal_of(key) : most);
            nans += key != key;
        }
    });
    least = block_reduce(least, Least());
    most = block_reduce(most, Greatest());
    if (nans) atomicAdd(&a.extremes->nans, nans);
    if (threadIdx.x == 0) atomicMin(&a.extremes->least, least), atomicMax(&a.extremes->most, most);

    // One from each of `samples` even stretches, the same on every device.
    const i64 stretch = a.keys.count / a.samples, spare = a.keys.count % a.samples;
    HIPLET_ROLLED
    for (i64 i : grid_range(a.samples)) {
        const i64 first = i * stretch + i * spare / a.samples;
        const i64 last = (i + 1) * stretch + (i + 1) * spare / a.samples;
        const i64 at = first + i64(scramble(i) % u64(last - first));
        with_kind(a.keys, [&](auto read) { a.sample[i] = ordinal_of(read(at)); });
    }
}

HL_KERNEL(place_knots, hl_fit_args, HL_BLOCK, 1) {
    // With no finite key, any single point will do.
    const bool any = a.extremes->least <= a.extremes->most;
    const u64 least = any ? a.extremes->least : ordinal_of(0.0),
              most = any ? a.extremes->most : least;
    const i64 pieces = a.knot_count - 1;
    for (i64 i : grid_range(a.knot_count)) {
        const i64 rank = a.ranks ? a.ranks[i] : (i * (a.samples - 1) + pieces / 2) / pieces;
        const double probability =
            a.ranks ? double(rank) / double(a.samples - 1) : double(i) / double(pieces);
        const u64 knot = i == 0        ? least
                         : i == pieces ? most
                                       : lesser(greater(a.sample[rank], least), most);
        a.knots[i] = {knot_key(knot, a.keys.code), probability, 0};
    }
}

template <class Key> HIPLET_FN void connect(const hl_fit_args &a) {
    constexpr double largest = 0x1.fffffffffffffp1023;
    const auto key = [&](i64 i) { return bit_cast<Key>(a.knots[i].key); };
    const auto ratio = [&](double rise, double run) {
        return run > 0 ? lesser(rise / run, largest) : 0;
    };
    const int last = a.knot_count - 1;
    Model model = {*a.model};
    model.handle.least = a.knots[0].key;
    model.handle.greatest = a.knots[last].key;
    model.handle.cell_scale = ratio(model.handle.cell_count, keys::distance(key(0), key(last)));

    // Rounded down until a piece can't end above the next one's start.
    for (int i : block_range(last)) {
        const double run = keys::distance(key(i), key(i + 1));
        const double from = a.knots[i].probability, to = a.knots[i + 1].probability;
        double slope = ratio(to - from, run);
        while (fma(run, slope, from) > to) slope = bit_cast<double>(bit_cast<u64>(slope) - 1);
        a.knots[i].slope = slope;
    }
    for (int cell : block_range(model.handle.cell_count + 1))
        a.cells[cell] =
            first_where(0, a.knot_count, [&](int i) { return model.cell_of(key(i)) >= cell; });
    __syncthreads();
    if (threadIdx.x == 0) *a.model = model.handle;
}

// One block: the slopes, the cells and the rest of the handle.
HL_KERNEL(connect_knots, hl_fit_args, HL_BLOCK, 1) {
    a.keys.code == keys::reals ? connect<double>(a) : connect<u64>(a);
}
