// Reading an adjacency's rows, and drawing arcs from them. Kernels are templates over one of the
// two readers, and so give the same results from memory and from files.
#ifndef HL_SAMPLING_ROWS_HPP
#define HL_SAMPLING_ROWS_HPP

#include <hiplet/device/file_array.h>
#include <hiplet/device/philox.h>

#include "sampling/vertex_table.hpp"

// On AMD, a lambda that reads a file out of line would need hostcalls: see HIPLET_PORT_FN.
#define HL_INLINE __attribute__((always_inline))

namespace hiplet {

HIPLET_FN void report(const hl_adjacency &adjacency, i64 index, int kind) {
    const u64 fault = u64(index) * HL_ROW_FAULTS + kind;
    if (fault < load_fresh(adjacency.fault)) atomicMin(adjacency.fault, fault);
}

template <class T> struct Bounds { T first, last; };

// find(0) and find(1), from one copy of its code: on AMD, each read of a file is inlined.
template <class T, class Find> HIPLET_FN Bounds<T> both(Find find) {
    Bounds<T> found = {};
    HIPLET_ROLLED
    for (int i = 0; i < 2; i++) found = {found.last, find(i)};
    return found;
}

// These rows were checked when the adjacency was made.
struct RowsInMemory {
    const hl_adjacency &adjacency;

    HIPLET_FN hl_row row(u32 vertex) const {
        const i64 first = adjacency.offsets[vertex];
        return {first, adjacency.offsets[vertex + 1] - first};
    }
    HIPLET_FN u32 end(const hl_row &row, i64 arc) const { return adjacency.ends[row.first + arc]; }
    HIPLET_FN u64 cumulative(const hl_row &row, i64 arc) const {
        return adjacency.cumulative[row.first + arc];
    }

    HIPLET_FN Bounds<u64> totals(const hl_row &row) const {
        return {cumulative(row, 0), cumulative(row, row.degree)};
    }

    // An arc is seldom drawn twice, so it leaves the caches to the offsets, which often are.
    HIPLET_FN u32 follow(const hl_row &row, i64 arc) const {
        return load_once(adjacency.ends + row.first + arc);
    }

    HIPLET_FN void regroup(Lanes) const {}

    HIPLET_FN void prefetch(u32 vertex) const { native::prefetch(adjacency.offsets + vertex); }
    HIPLET_FN void prefetch(const hl_row &row, i64 arc) const {
        native::prefetch(adjacency.ends + row.first + arc);
    }
};

// A file can hold anything. What would lead out of bounds is reported, and replaced.
class RowsInFiles {
  public:
    const hl_adjacency &adjacency;

    HIPLET_FN explicit RowsInFiles(const hl_adjacency &adjacency) : adjacency(adjacency) {}
    HIPLET_FN ~RowsInFiles() {
        if (hub_reads_) atomicAdd(adjacency.hubs.reads, hub_reads_);
        if (bypasses_) atomicAdd(&adjacency.files[HL_ENDS].state->misses, bypasses_);
    }

    HIPLET_FN hl_row row(u32 vertex) {
        const hl_hubs &hubs = adjacency.hubs;
        const u32 place = hubs.words ? VertexTable{hubs.table}.find(vertex) : VertexTable::absent;
        if (place != VertexTable::absent) {
            const u64 *const hub = hubs.words + place;
            hub_reads_ += 2;
            return {i64(hub[0]), i64(hub[1]), hub};
        }
        const auto [first, last] =
            both<u64>([&](u32 i) HL_INLINE { return file<u64>(HL_OFFSETS)[vertex + i]; });
        if (first <= last && last <= u64(adjacency.arcs)) return {i64(first), i64(last - first)};
        report(adjacency, vertex, HL_OFFSETS);
        return {};
    }

    HIPLET_FN u32 end(const hl_row &row, i64 arc) { return end_in(file<u32>(HL_ENDS), row, arc); }

    HIPLET_FN u64 cumulative(const hl_row &row, i64 arc) {
        return row.hub ? from_hub(row.hub + 2 + arc) : file<u64>(HL_CUMULATIVE)[row.first + arc];
    }

    HIPLET_FN Bounds<u64> totals(const hl_row &row) {
        return both<u64>([&](int i) HL_INLINE { return cumulative(row, i * row.degree); });
    }

    // An arc is seldom drawn twice, so it is not worth a cache line's lock and fences.
    HIPLET_FN u32 follow(const hl_row &row, i64 arc) {
        FileArray<u32> ends = file<u32>(HL_ENDS);
        bypasses_ += !row.hub && ends.handle.line_count;
        ends.handle.line_count = 0;
        return end_in(ends, row, arc);
    }

    // Lanes that came to a file apart would take a port each.
    HIPLET_FN void regroup(Lanes lanes) const { lanes.sync(); }

    // Only for a CPU, which reads the files' own pages.
    HIPLET_FN void prefetch(u32 vertex) const {
        native::prefetch(ports::address_of(adjacency.files[HL_OFFSETS], vertex));
    }
    HIPLET_FN void prefetch(const hl_row &row, i64 arc) const {
        native::prefetch(ports::address_of(adjacency.files[HL_ENDS], row.first + arc));
    }

    // A compiler that knows the row's size drops the paths for longer ones, which are most of it.
    template <class T> HIPLET_FN FileArray<T> file(int array) const {
        FileArray<T> one = {adjacency.files[array]};
        one.handle.row_bytes = sizeof(T);
        return one;
    }

  private:
    u64 hub_reads_ = 0, bypasses_ = 0;

    template <class T> HIPLET_FN T from_hub(const T *at) {
        hub_reads_++;
        return *at;
    }

    HIPLET_FN u32 end_in(const FileArray<u32> &ends, const hl_row &row, i64 arc) {
        const i64 skipped = hl_words_before_ends(row.degree, adjacency.weighted);
        const u32 vertex = row.hub
                               ? from_hub(reinterpret_cast<const u32 *>(row.hub + skipped) + arc)
                               : ends[row.first + arc];
        if (vertex < adjacency.vertices) return vertex;
        report(adjacency, row.first + arc, HL_ENDS);
        return 0;
    }
};

// The first arc whose end is not below `vertex`, or the degree.
template <class Rows> HIPLET_FN i64 lower_bound(Rows &rows, const hl_row &row, u32 vertex) {
    return first_where(i64(0), row.degree,
                       [&](i64 arc) HL_INLINE { return rows.end(row, arc) >= vertex; });
}

template <class Rows> HIPLET_FN bool has_end(Rows &rows, const hl_row &row, u32 vertex) {
    for (i64 first = 0, last = row.degree; first < last;) {
        const i64 middle = first + (last - first) / 2;
        const u32 end = rows.end(row, middle);
        if (end == vertex) return true;
        if (end < vertex)
            first = middle + 1;
        else
            last = middle;
    }
    return false;
}

struct Interval {
    i64 arc;
    u64 start, end;
};

// A row's arcs as intervals that tile 0 .. total - 1, each as long as its weight, or else as 1.
template <class Rows> class Intervals {
  public:
    u64 total;

    HIPLET_FN Intervals(Rows &rows, const hl_row &row, bool weighted)
        : total(u64(row.degree)), rows_(rows), row_(row), weighted_(weighted) {
        if (!weighted) return;
        const auto [first, last] = rows.totals(row);
        base_ = first;
        total = last - first;
        if (total < u64(row.degree) || total >> HL_WEIGHT_BITS)
            report(rows.adjacency, row.first, HL_CUMULATIVE);
    }

    HIPLET_FN u64 start(i64 arc) const {
        return weighted_ ? rows_.cumulative(row_, arc) - base_ : u64(arc);
    }

    // By interpolation, which takes about four reads at any degree unless the weights are wild. In
    // case they are, every other probe after the first few is a bisection.
    HIPLET_FN Interval at(u64 point) const {
        if (!weighted_) return {i64(point), point, point + 1};
        Interval found = {0, 0, total};
        for (i64 count = row_.degree, probes = 0; count > 1; probes++) {
            const float share = probes < sure_interpolations || probes % 2
                                    ? float(point - found.start) / float(found.end - found.start)
                                    : 0.5f;
            // NOLINTNEXTLINE(bugprone-incorrect-roundings): any guess will do
            const i64 guess = i64((share < 1 ? share : 1) * float(count) + 0.5f),
                      skipped = greater(lesser(guess, count - 1), 1);
            if (const u64 middle = start(found.arc + skipped); middle > point) {
                found.end = middle;
                count = skipped;
            } else {
                found = {found.arc + skipped, middle, found.end};
                count -= skipped;
            }
        }
        return found;
    }

    // Each arc's chance is right to within 2^-64, so no draw has to be rejected.
    HIPLET_FN i64 draw(u64 bits) const { return at(__umul64hi(bits, total)).arc; }

  private:
    static constexpr int sure_interpolations = 5;

    Rows &rows_;
    const hl_row &row_;
    bool weighted_;
    u64 base_ = 0;
};

// A block of the stream that hiplet::Generator::stream gives for `item`.
HIPLET_FN Words words_of(const hiplet_generator_handle &generator, u64 item, i64 block) {
    return philox(generator.seed, item, domain::kernel | u64(generator.launch) << 30 | u32(block));
}

HIPLET_FN u64 join(u32 low, u32 high) { return u64(high) << 32 | low; }

} // namespace hiplet

#endif
