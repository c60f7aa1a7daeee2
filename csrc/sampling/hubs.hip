// Finds the longest rows in an adjacency's files, and copies them to the device.
#include "sampling/hubs_args.h"
#include "sampling/rows.hpp"

using namespace hiplet;

HL_KERNEL(count_classes, hl_hub_args, HL_BLOCK, 1) {
    RowsInFiles rows(a.adjacency);
    for (i64 v : grid_range(a.adjacency.vertices)) {
        const i64 degree = rows.row(u32(v)).degree;
        if (!degree) continue;
        hl_degree_census &census = a.classes[hl_degree_class(degree)];
        const u64 words = hl_hub_words(degree, a.adjacency.weighted);
        atomicAdd(&census.rows, 1ull);
        atomicAdd(&census.words, words);
        if (words > load_fresh(&census.most_words)) atomicMax(&census.most_words, words);
    }
}

// Which rows of a class get its last places depends on timing, but no sample depends on that.
HL_KERNEL(choose_hubs, hl_hub_args, HL_BLOCK, 1) {
    RowsInFiles rows(a.adjacency);
    for (i64 v : grid_range(a.adjacency.vertices)) {
        const hl_row row = rows.row(u32(v));
        u64 *const places = a.places_left + hl_degree_class(row.degree);
        if (i64(load_fresh(places)) <= 0 || i64(atomicAdd(places, ~0ull)) <= 0) continue;
        const u64 words = hl_hub_words(row.degree, a.adjacency.weighted);
        const u64 place = atomicAdd(a.words_taken, words);
        if (place + words > u64(a.words)) continue; // the file has changed since the census
        a.hubs.words[place] = row.first;
        a.hubs.words[place + 1] = row.degree;
        VertexTable{a.hubs.table}.insert(u32(v), u32(place));
    }
}

// A wave for each slot of the table. Ends are checked when a hub is read.
HL_KERNEL(copy_hubs, hl_hub_args, HL_BLOCK, 1) {
    const RowsInFiles rows(a.adjacency);
    for (i64 i : grid_range(a.hubs.table.size * wave_size)) {
        const u64 entry = a.hubs.table.slots[i / wave_size];
        if (entry == VertexTable::empty) continue;
        u64 *const hub = a.hubs.words + u32(entry);
        const i64 first = i64(hub[0]), degree = i64(hub[1]);
        u32 *const ends =
            reinterpret_cast<u32 *>(hub + hl_words_before_ends(degree, a.adjacency.weighted));
        for (i64 arc = lane(); arc < degree; arc += wave_size)
            ends[arc] = rows.file<u32>(HL_ENDS)[first + arc];
        for (i64 arc = lane(); a.adjacency.weighted && arc <= degree; arc += wave_size)
            hub[2 + arc] = rows.file<u64>(HL_CUMULATIVE)[first + arc];
    }
}
