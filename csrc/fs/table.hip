// Walking, taking and searching in a file array.
#include <hiplet/device/file_array.h>

#include "fs/table_args.h"
#include "primitives/order.hpp"

using namespace hiplet;

// A row of at most 8 bytes, widened to 64 bits.
HIPLET_FN u64 widen(const hl_table_args &a, u64 word) {
    const int bytes = int(a.table.row_bytes), spare = 64 - 8 * bytes;
    if (a.swapped) {
        u64 reversed = 0;
        for (int i = 0; i < bytes; i++) reversed = reversed << 8 | (word >> 8 * i & 0xff);
        word = reversed;
    }
    if (a.code == HL_REAL) return spare ? bit_cast<u64>(double(bit_cast<float>(u32(word)))) : word;
    return a.code == HL_SIGNED ? u64(i64(word << spare) >> spare) : word;
}

HIPLET_FN u64 number_at(const hl_table_args &a, i64 row) {
    u64 word = 0;
    if (ports::is_at_hand(a.table)) {
        const char *at = ports::address_of(a.table, row);
        const i64 bytes = a.table.row_bytes;
        return widen(a, bytes == 8   ? *reinterpret_cast<const u64 *>(at)
                        : bytes == 4 ? *reinterpret_cast<const u32 *>(at)
                        : bytes == 2 ? *reinterpret_cast<const u16 *>(at)
                                     : u8(*at));
    }
    if constexpr (!serial) ports::read_part(a.table, row, 0, a.table.row_bytes, &word);
    return widen(a, word);
}

HIPLET_FN bool is_row(const hl_table_args &a, i64 at) { return u64(at) < u64(a.table.rows); }

HIPLET_FN void trace(const hl_table_args &a, i64 walker, i64 step, i64 at) {
    if (a.path_length) static_cast<i64 *>(a.out)[walker * a.path_length + a.first_step + step] = at;
}

HIPLET_FN void arrive(const hl_table_args &a, i64 walker, i64 at) {
    a.positions[walker] = at;
    trace(a, walker, a.steps, at);
    if (!is_row(a, at)) atomicMin(a.first_lost, u64(walker));
}

// A core interleaves walkers, so that their cache misses overlap as a GPU's threads' do.
HL_KERNEL(walk, hl_table_args, HL_TABLE_BLOCK, 1) {
    constexpr int interleaved = serial ? 64 : 1;
    for (i64 group : grid_range(divide_up(a.count, interleaved))) {
        const i64 first = group * interleaved;
        const int count = serial ? int(lesser(a.count - first, interleaved)) : 1;
        i64 at[interleaved];
        for (int k = 0; k < count; k++) at[k] = a.positions[first + k];
        for (i64 step = 0; step < a.steps; step++)
            for (int k = 0; k < count; k++) {
                trace(a, first + k, step, at[k]);
                if (is_row(a, at[k])) at[k] = i64(number_at(a, at[k]));
                if (serial) native::prefetch(ports::address_of(a.table, at[k]));
            }
        for (int k = 0; k < count; k++) arrive(a, first + k, at[k]);
    }
}

// With no cache in between, a wave keeps its port for the whole walk.
HL_KERNEL(walk_by_port, hl_table_args, HL_TABLE_BLOCK, 1) {
    const Range<i64> own = grid_range(a.count);
    for (i64 walker = own.first; walker - lane() < own.last; walker += own.step) {
        const Lanes lanes = Lanes::all().where(walker < own.last);
        if (walker >= own.last) continue;
        auto port = ports::Port::await(a.table.system, lanes);
        i64 at = a.positions[walker];
        for (i64 step = 0; step < a.steps && !port.failed; step++) {
            trace(a, walker, step, at);
            const u64 word =
                port.peek(is_row(a, at) ? at * a.table.row_bytes : 0, int(a.table.row_bytes));
            if (is_row(a, at)) at = i64(widen(a, word));
        }
        port.release();
        arrive(a, walker, at);
    }
}

// Each lane runs on through the cache until it misses, and then the wave asks for all its misses at
// once. Lanes that asked as they came would drift apart, and take a port each.
HL_KERNEL(walk_by_cache, hl_table_args, HL_TABLE_BLOCK, 1) {
    const int bytes = int(lesser(u64(a.table.row_bytes), sizeof(u64)));
    u64 hits = 0, misses = 0;
    const Range<i64> own = grid_range(a.count);
    for (i64 walker = own.first; walker - lane() < own.last; walker += own.step) {
        const bool walks = walker < own.last;
        i64 at = walks ? a.positions[walker] : -1, step = 0;
        const auto goes_on = [&] { return step < a.steps && is_row(a, at); };
        const auto follow = [&](u64 word) {
            trace(a, walker, step++, at);
            at = i64(widen(a, word));
        };
        for (Lanes missed = Lanes::all(); missed.mask;) {
            for (u64 word = 0; goes_on() && ports::Line(a.table, at).read(&word, 0, bytes); hits++)
                follow(word);
            missed = Lanes::all().where(goes_on());
            if (!goes_on()) continue;
            const ports::Line line(a.table, at);
            auto port = ports::Port::await(a.table.system, missed);
            const u64 word = port.peek(at * bytes, bytes);
            port.release();
            if (line.try_lock()) {
                for (int i = 0; i < bytes; i++) line.data[i] = char(word >> 8 * i);
                line.unlock(!port.failed);
            }
            misses++;
            follow(word);
            if (port.failed) step = a.steps;
        }
        if (walks) arrive(a, walker, at);
    }
    grid_sum(&a.table.state->hits, hits);
    grid_sum(&a.table.state->misses, misses);
}

// The wave copies the row of each lane that has one.
HIPLET_FN void copy_rows(bool has, char *to, const char *from, i64 bytes) {
    if constexpr (serial) {
        if (has) HIPLET_MEMCPY(to, from, bytes);
    } else if (bytes <= 32) {
        if (has) ports::copy_fresh(to, from, bytes);
    } else {
        const Lanes all = Lanes::all();
        ports::copy_together(all.where(has), to, from, bytes);
        __threadfence();
        all.sync();
    }
}

// What a lane has to do for place `i` of a take, if that is not past the end.
struct RowRequest {
    bool wanted;
    i64 row;
    char *to;

    HIPLET_FN RowRequest(const hl_table_args &a, i64 i) {
        const i64 index = i < a.count ? a.in[i] : 0,
                  from_start = index < 0 ? index + a.table.rows : index;
        wanted = i < a.count && !(a.fill && index < 0) &&
                 ports::check_index(a.table, from_start < 0 ? index : from_start);
        row = wanted ? from_start : 0;
        to = static_cast<char *>(a.out) + i * a.table.row_bytes;
    }

    HIPLET_FN bool from_cache(const ports::Line &line, i64 bytes) const {
        Lanes::all().sync();
        copy_rows(wanted && line.holds_row(), to, line.data, bytes);
        const bool hit = wanted && line.holds_row() && line.is_unchanged();
        if (hit) line.count_use();
        return hit;
    }

    HIPLET_FN bool from_host(const hiplet_file_array_handle &table, bool asks) const {
        const i64 bytes = table.row_bytes;
        return ports::transfer(table.system, Lanes::all(), HL_READ_TABLE, 0, row * bytes, to,
                               asks ? bytes : 0, bytes > 32) == bytes;
    }
};

// The wave fills each row whose index is negative.
HL_KERNEL(pad, hl_table_args, HL_BLOCK, 1) {
    const auto fill_row = [&](i64 i, auto unit) {
        using Unit = decltype(unit);
        const i64 width = a.table.row_bytes / i64(sizeof unit),
                  period = a.fill_bytes / i64(sizeof unit);
        for (i64 k = lane(); k < width; k += wave_size)
            static_cast<Unit *>(a.out)[i * width + k] =
                reinterpret_cast<const Unit *>(a.fill)[k < period ? k : u32(k) % u32(period)];
    };
    for (i64 i : grid_range(whole_waves(a.count)))
        for (Lanes left = Lanes::all().where(i < a.count && a.in[i] < 0); left.mask;
             left.mask &= left.mask - 1) {
            if ((a.fill_bytes | u64(a.fill) | u64(a.out)) % 4)
                fill_row(i - lane() + left.leader(), u8());
            else
                fill_row(i - lane() + left.leader(), u32());
        }
}

HL_KERNEL(take, hl_table_args, HL_TABLE_BLOCK, 1) {
    const i64 bytes = a.table.row_bytes;
    for (i64 i : grid_range(whole_waves(a.count))) {
        const RowRequest request(a, i);
        copy_rows(request.wanted, request.to, ports::address_of(a.table, request.row), bytes);
    }
}

// Copies what the cache has, and lists the rest, so that requests to the host go out full.
HL_KERNEL(take_hits, hl_table_args, HL_TABLE_BLOCK, 1) {
    u64 hits = 0;
    for (i64 i : grid_range(whole_waves(a.count))) {
        const RowRequest request(a, i);
        const bool hit = request.from_cache(ports::Line(a.table, request.row), a.table.row_bytes);
        const Lanes missed = Lanes::all().where(request.wanted && !hit);
        hits += hit;
        if (!missed.has_this_lane()) continue;
        const u64 first =
            missed.leads() ? atomicAdd(&a.table.state->listed, u64(missed.count())) : 0;
        a.misses[missed.broadcast(first) + missed.rank()] = i;
    }
    grid_sum(&a.table.state->hits, hits);
}

// A wave claims more rows when it is free, so that a slow core on the host holds up few of them.
HL_KERNEL(take_by_port, hl_table_args, HL_TABLE_BLOCK, 1) {
    const hiplet_file_array_handle &table = a.table;
    const i64 count = a.misses ? i64(table.state->listed) : a.count;
    const auto claim = [&] {
        const u64 first = lane() ? 0 : atomicAdd(&table.state->claimed, u64(wave_size));
        return i64(Lanes::all().broadcast(first)) + lane();
    };
    u64 hits = 0, misses = 0;
    for (i64 i = claim(); i - lane() < count; i = claim()) {
        const RowRequest request(a, i >= count ? a.count : a.misses ? a.misses[i] : i);
        if (!table.line_count) {
            request.from_host(table, request.wanted);
            continue;
        }
        const ports::Line line(table, request.row); // which an earlier miss may have filled
        const bool hit = request.from_cache(line, table.row_bytes);
        const bool fills = request.from_host(table, request.wanted && !hit) && line.try_evict();
        Lanes::all().sync();
        copy_rows(fills, line.data, request.to, table.row_bytes);
        if (fills) line.unlock(true);
        hits += hit;
        misses += request.wanted && !hit;
    }
    grid_sum(&table.state->hits, hits);
    grid_sum(&table.state->misses, misses);
}

HL_KERNEL(search, hl_table_args, HL_TABLE_BLOCK, 1) {
    const auto before = [&](u64 x, u64 y) {
        return a.code == HL_REAL     ? comes_before(bit_cast<double>(x), bit_cast<double>(y))
               : a.code == HL_SIGNED ? i64(x) < i64(y)
                                     : x < y;
    };
    for (i64 i : grid_range(a.count))
        static_cast<i64 *>(a.out)[i] = first_where(i64(0), a.table.rows, [&](i64 row) {
            const u64 key = number_at(a, row);
            return a.right_side ? before(a.in[i], key) : !before(key, a.in[i]);
        });
}
