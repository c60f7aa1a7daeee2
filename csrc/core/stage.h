/* Views as dense device memory, in place where they are that already. */
#ifndef HL_CORE_STAGE_H
#define HL_CORE_STAGE_H

#include "core/call.h"
#include "core/view.h"

bool hl_usable_in_place(const hl_call *, const hiplet_view *);
const void *hl_input(hl_call *, const hiplet_view *);

/* Staged if it overlaps an input, so inputs come first. */
void *hl_output(hl_call *, const hiplet_view *);

/* For a driver that copes with its output being exactly `input`, as hl_input gave it. */
void *hl_output_over(hl_call *, const hiplet_view *, const void *input);

void *hl_in_and_out(hl_call *, const hiplet_view *);

/* An input, and perhaps an output too, at an address that is a multiple of `alignment`. */
void *hl_aligned(hl_call *, const hiplet_view *, int alignment, bool output);

/* Between a view in any place and layout, and dense device memory that it doesn't overlap.
 * `aside`: see hl_platform.copy. */
void hl_read_view(hl_call *, const hiplet_view *from, void *to, bool aside);
void hl_write_view(hl_call *, const void *from, const hiplet_view *to, bool aside);

/* Views in host memory, which stand end to end for some dense device memory. */
typedef struct hl_views {
    hiplet_view *first;
    int64_t count;
} hl_views;

/* Writes such memory to `out`, fills it anew from `in`, and waits. A GPU copies both ways at once,
 * unless a view is strided. */
void hl_swap_views(hl_call *, void *memory, hl_views out, hl_views in);

/* Keeps a view's memory for as long as the graph that the call is being captured in, if any. The
 * functions above see to this, so it is only for a view that a driver uses in some other way. */
void hl_pin_view(hl_call *, const hiplet_view *);

/* Copies the staged outputs to their views. */
void hl_write_back(hl_call *);

#endif
