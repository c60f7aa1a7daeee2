// Random walks. A step's random words depend only on its walker, its number and its trial, so the
// work can be dealt out in any way.
#include "primitives/order.hpp"
#include "sampling/rows.hpp"
#include "sampling/walks_args.h"

using namespace hiplet;

// Of a trial's four words, two draw an arc and one tests it. The first trial's last one restarts.
struct Trials {
    const hiplet_generator_handle &generator;
    i64 walker, step;

    HIPLET_FN Words operator[](i64 trial) const {
        return words_of(generator, join(u32(walker), u32(trial)), step);
    }
};

HIPLET_FN u64 bits_of(Words words) { return join(words.at[0], words.at[1]); }

// A step of node2vec, by rejection (Yang and others, KnightKing, 2019): an arc is drawn by weight,
// and kept if a random height lies under its bias.
template <class Rows> struct BiasedStep {
    static constexpr i64 least_trials = 32;

    Rows &rows;
    const hl_row &row;
    const Intervals<Rows> &arcs;
    const hl_bias bias;
    u32 previous;
    const hl_row &previous_row;

    HIPLET_FN double bias_of(u32 end) const {
        return end == previous                                             ? bias.back
               : bias.near == bias.far || has_end(rows, previous_row, end) ? bias.near
                                                                           : bias.far;
    }

    // After as many trials as the row has arcs, one pass over it is the cheaper way.
    HIPLET_FN i64 arc(const Trials &trials, Words first_trial) const {
        const double sure = lesser(bias.near, bias.far), ceiling = greater(bias.near, bias.far);

        // What the arcs back have above the ceiling is spread over the whole row, so that a small
        // p doesn't raise the ceiling for every arc.
        i64 back = 0;
        double excess = 0;
        if (bias.back > ceiling) {
            const auto [first, last] = both<u64>([&](u32 i) HL_INLINE {
                const i64 bound = lower_bound(rows, row, previous + i);
                if (!i) back = bound;
                return arcs.start(bound);
            });
            excess = (bias.back - ceiling) * (double(last - first) / double(arcs.total));
        }

        const i64 limit = greater(row.degree, least_trials);
        for (i64 trial = 0; trial < limit; trial++) {
            const Words words = trial ? trials[trial] : first_trial;
            const double height = words.at[2] * 0x1p-32 * (ceiling + excess);
            if (height >= ceiling) return back;
            const i64 drawn = arcs.draw(bits_of(words));
            const u32 end = rows.end(row, drawn);
            if ((end != previous && height < sure) || height < bias_of(end)) return drawn;
        }
        return by_reservoir(trials, limit);
    }

    HIPLET_FN i64 by_reservoir(const Trials &trials, i64 first_trial) const {
        i64 chosen = 0;
        u64 start = 0;
        double sum = 0;
        for (i64 arc = 0; arc < row.degree; arc++) {
            const u64 next = arcs.start(arc + 1);
            const double weight = double(next - start) * bias_of(rows.end(row, arc));
            start = next;
            sum += weight;
            if (double(bits_of(trials[first_trial + arc]) >> 11) * 0x1p-53 * sum < weight)
                chosen = arc;
        }
        return chosen;
    }
};

// A step comes in two halves, so that a CPU can prefetch for other walkers in between.
template <bool Biased, class Rows> struct Walker : hl_walker {
    hl_row row, previous_row;
    i64 arc; // -1: there is none to follow

    HIPLET_FN void resume(const hl_walk_args &a, i64 walker) {
        static_cast<hl_walker &>(*this) = a.walkers[walker];
        if (Biased) previous_row = previous < 0 ? hl_row{} : a.previous_rows[walker];
    }

    HIPLET_FN void suspend(const hl_walk_args &a, i64 walker) const {
        a.walkers[walker] = *this;
        if (Biased) a.previous_rows[walker] = previous_row;
    }

    HIPLET_FN void choose(const hl_walk_args &a, Rows &rows, const Trials &trials) {
        arc = -1;
        if (at < 0) return;
        row = rows.row(at);
        const Words words = trials[0];
        if (!row.degree || words.at[3] < a.restart) {
            at = row.degree ? start : -1;
            previous = -1;
            return;
        }
        const Intervals<Rows> arcs(rows, row, a.weighted);
        if constexpr (Biased) {
            const hl_bias bias = previous < 0 ? hl_bias{1, 1, 1} : a.bias;
            arc = BiasedStep<Rows>{rows, row, arcs, bias, u32(previous), previous_row}.arc(trials,
                                                                                           words);
            previous_row = row;
        } else {
            arc = arcs.draw(bits_of(words));
        }
        if (serial) rows.prefetch(row, arc);
    }

    HIPLET_FN void move(Rows &rows) {
        if (arc < 0) return;
        previous = at;
        at = i32(rows.follow(row, arc));
        if (serial) rows.prefetch(at);
    }
};

// A lane has one walker, and a core interleaves several, so that their cache misses overlap. Either
// way they fill a tile of columns, which goes out in whole lines.
template <bool Biased, class Rows> HIPLET_FN void walk(const hl_walk_args &a, Rows &&rows) {
    constexpr int interleaved = serial ? 32 : 1, group_size = interleaved * wave_size;
    HL_SHARED i32 tiles[threads_of(HL_BLOCK) * interleaved][HL_WALK_TILE + 1];
    auto *const tile = tiles + (threadIdx.x - lane());

    const i64 groups = divide_up(a.last_walker - a.first_walker, group_size);
    for (i64 i : grid_range(groups * wave_size)) {
        const i64 first = a.first_walker + i / wave_size * group_size, own = first + lane();
        const int count = int(lesser(a.last_walker - first, group_size));
        const int owned = lesser(count - lane(), interleaved);

        Walker<Biased, Rows> walkers[interleaved];
        for (int k = 0; k < owned; k++) walkers[k].resume(a, own + k);
        for (i64 left = a.first_column; left < a.last_column; left += HL_WALK_TILE) {
            const int width = int(lesser(a.last_column - left, HL_WALK_TILE));
            for (int column = 0; column < width; column++) {
                if (const i64 step = left + column - 1; step >= 0) {
                    rows.regroup(Lanes::all());
                    for (int k = 0; k < owned; k++)
                        walkers[k].choose(a, rows, {a.generator, own + k, step});
                    rows.regroup(Lanes::all());
                    for (int k = 0; k < owned; k++) walkers[k].move(rows);
                }
                for (int k = 0; k < owned; k++) tile[lane() + k][column] = walkers[k].at;
            }
            Lanes::all().sync();
            for (int cell = lane(); cell < count * HL_WALK_TILE; cell += wave_size) {
                const int k = cell / HL_WALK_TILE, column = cell % HL_WALK_TILE;
                if (column >= width) continue;
                const i64 place = (first + k) * a.columns + left + column;
                if (a.walk_bits == 64)
                    static_cast<i64 *>(a.walks)[place] = tile[k][column];
                else
                    static_cast<i32 *>(a.walks)[place] = tile[k][column];
            }
            Lanes::all().sync();
        }
        if (a.last_column < a.columns)
            for (int k = 0; k < owned; k++) walkers[k].suspend(a, own + k);
    }
}

HL_KERNEL(place_walkers, hl_walk_args, HL_BLOCK, 1) {
    for (i64 i : grid_range(a.starts.count)) {
        const i64 start = integer_at(a.starts, i);
        if (u64(start) >= u64(a.adjacency.vertices)) report(a.adjacency, i, HL_NO_SUCH_VERTEX);
        a.walkers[i] = {i32(start), -1, i32(start)};
    }
}

HL_KERNEL(walk_in_memory, hl_walk_args, HL_BLOCK, 1) { walk<false>(a, RowsInMemory{a.adjacency}); }
HL_KERNEL(walk_in_files, hl_walk_args, HL_BLOCK, 1) { walk<false>(a, RowsInFiles(a.adjacency)); }

HL_KERNEL(node2vec_in_memory, hl_walk_args, HL_BLOCK, 1) {
    walk<true>(a, RowsInMemory{a.adjacency});
}
HL_KERNEL(node2vec_in_files, hl_walk_args, HL_BLOCK, 1) { walk<true>(a, RowsInFiles(a.adjacency)); }
