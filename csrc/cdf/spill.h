/* Where a streamed sort keeps its sorted runs. Run r has the keys that came from chunk r of the
 * input, and the output is later written a chunk at a time, from the first.
 *
 * Fresh memory costs more to touch than to copy, so the runs lodge in the output if they can: the
 * j-th slice of each lies in its chunk j. Shuffled keys have nearly all left those slices by the
 * time that chunk is written, and the rest are evicted to the spill's own memory. */
#ifndef HL_CDF_SPILL_H
#define HL_CDF_SPILL_H

#include "core/driver.h"
#include "platform/team.h"

typedef struct hl_spill {
    int64_t runs, chunk_keys;
    hiplet_view own;    /* room for all the keys, in order, of which only what is used is touched */
    char *lodging;      /* the output */
    int64_t slice_keys; /* 0 if the runs don't lodge */
    int64_t evicted;    /* each run's first so many slices are in `own`, as is its tail */
    hl_team *team;
} hl_spill;

/* In a nameless file in `folder`, or if that is null in memory and in `out`, which is null if it
 * overlaps the keys. */
hiplet_status hl_open_spill(hl_call *, const hiplet_view *keys, int64_t chunk_keys,
                            const char *folder, const hiplet_view *out, hl_spill *);
void hl_close_spill(hl_spill *);

/* Where a run has its key `at`, and as many of those up to `end` as follow it there. */
hiplet_view hl_spilled(const hl_spill *, int64_t run, int64_t at, int64_t end);

/* Enough such views for a chunk's worth of keys, in one stretch from each run. */
int64_t hl_most_spilled_views(const hl_spill *);

/* Vacates the output's next chunk. Each run's keys before `needed[run]` are dropped. */
void hl_evict(hl_spill *, const int64_t *needed);

#endif
