/* What the methods "tile" and "march" share: how block.hpp lays out its shared memory. */
#ifndef HL_STENCIL_BLOCK_H
#define HL_STENCIL_BLOCK_H

#include "stencil/model.h"

typedef struct hl_layout {
    int first_axis; /* that a block spans */
    bool shuffles, is_framed;
    bool stays_inside; /* the last tiles move back from the faces, so only the frame has ghosts */
    int vector;        /* cells that move to and from global memory at once */
    int pack;          /* and to and from shared memory */
    int pitch[3], slice_packs, first_pack, buffer_packs;
    int together; /* steps that exchange at one barrier, each with two buffers of its own */
    int bytes;
} hl_layout;

hl_layout hl_lay_out(const hl_job *, const hl_plan *, bool marches, int together);

/* Whether a block can step this grid at all, with a configuration of sensible sizes. */
bool hl_can_step_blocks(const hl_job *, const hl_plan *);

/* The same for block.hpp, whose threads are whole waves. */
bool hl_suits_blocks(const hl_job *, const hl_plan *);

/* Adds what one thread does to exchange its cells in a sub-step. `near_face` is the share of the
 * blocks that have ghosts to fill. */
void hl_add_exchange(const hl_job *, const hl_plan *, const hl_layout *, int stage,
                     double near_face, hl_work *);

/* The share of the blocks whose tiles stick out of a face that doesn't wrap. */
double hl_share_near_faces(const hl_job *, const hl_layout *, const hl_u32 blocks[3], double count);

/* Adds a thread's loads and stores of its own cells, `times` times, to what it does. */
void hl_add_transfers(const hl_job *, const hl_plan *, const hl_layout *, double times, hl_work *);

/* The same for its entries on the tapes, in so many steps of its own cells. */
void hl_add_tapes(const hl_job *, const hl_plan *, double steps, hl_work *);

void hl_write_layout(FILE *, const hl_job *, const hl_plan *, const hl_layout *);

#endif
