/* What a persistent block needs round its tile. The kernel's side is in halo.hpp. */
#ifndef HL_STENCIL_HALO_H
#define HL_STENCIL_HALO_H

#include "stencil/model.h"

/* Of one component. It is as deep on both sides, so a block hears from all who read its cells. */
typedef struct hl_halo {
    int depth[3], has_corners[3];
    int rim[3];           /* how far inside a tile the others' halos reach */
    int cells, exchanges; /* in a step */
} hl_halo;

hl_halo hl_halo_of(const hl_job *, const int size[3], int component);

/* Whether a sub-step, or the points that follow it, may change a component. */
bool hl_may_change(const hl_job *, int stage, int component);

bool hl_has_only_constant_faces(const hl_job *, const hl_halo *, int component);

/* The most threads of any block that have cells in their tile's rim. */
int hl_senders(const hl_job *, const hl_plan *, const hl_halo *);

/* What a tile of `size` stores to L2 in one exchange, of cells that have `words` each. */
double hl_sectors_sent(const hl_halo *, const int size[3], int words);

#endif
