// A hash table of vertices, with linear probing. A kernel either inserts or finds.
#ifndef HL_SAMPLING_VERTEX_TABLE_HPP
#define HL_SAMPLING_VERTEX_TABLE_HPP

#include "core/builtin.hpp"
#include "sampling/adjacency_args.h"

namespace hiplet {

struct VertexTable {
    static constexpr u64 empty = ~0ull;
    static constexpr u32 absent = ~0u;

    hl_vertex_table table;

    // A vertex keeps the least of its values, so the order of the threads doesn't matter.
    HIPLET_FN void insert(u32 vertex, u32 value) const {
        const u64 entry = u64(vertex) << 32 | value;
        for (i64 at = home(vertex);; at = next(at)) {
            u64 *const slot = table.slots + at;
            u64 seen = load_fresh(slot);
            if (seen == empty) seen = atomicCAS(slot, empty, entry);
            if (seen == empty) return;
            if (seen >> 32 != vertex) continue;
            if (entry < seen) atomicMin(slot, entry);
            return;
        }
    }

    HIPLET_FN u32 find(u32 vertex) const {
        for (i64 at = home(vertex);; at = next(at)) {
            const u64 seen = table.slots[at];
            if (seen == empty || seen >> 32 == vertex) return u32(seen);
        }
    }

    HIPLET_FN i64 home(u32 vertex) const { return i64(__umul64hi(scramble(vertex), table.size)); }
    HIPLET_FN i64 next(i64 at) const { return at + 1 < table.size ? at + 1 : 0; }
};

} // namespace hiplet

#endif
