/* The levels of a marching block, each of which is one sub-step of one step: how far they reach,
 * and what they keep in shared memory. levels.hpp has the kernel's side. */
#ifndef HL_STENCIL_LEVELS_H
#define HL_STENCIL_LEVELS_H

#include "stencil/block.h"

const hl_stage *hl_stage_at(const hl_job *, int level);

/* Planes whose neighbours the first level must have seen before its results count. */
int hl_remembered_planes(const hl_job *);

/* How far all the levels reach, less the first if it has a frame. As Levels::reach has it. */
int hl_reach_of_levels(const hl_job *, const hl_plan *, int axis, bool above, bool spares_first);

/* Of a tile along one axis, those that are left when the levels have spoilt its rim. */
int64_t hl_kept_cells(const hl_job *, const hl_plan *, const hl_layout *, int axis);

/* Turns of the loop that produce nothing. */
int hl_idle_planes(const hl_job *, const hl_plan *);

/* The component that `c` follows from level to level, or -1. */
int hl_leader_of(const hl_job *, int c);
bool hl_is_leader(const hl_job *, int c);

/* A later level gets each plane when the farthest reach of its rule needs it. This is how many
 * turns a component with a shorter reach then waits in shared memory: see March::delay. */
int hl_delay_of(const hl_job *, int stage, int c);

hl_layout hl_lay_out_levels(const hl_job *, const hl_plan *);

void hl_write_levels(FILE *, const hl_job *, const hl_plan *, const hl_layout *);

#endif
