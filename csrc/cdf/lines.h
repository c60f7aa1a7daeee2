/* The arguments that the sorting functions share: options, and an axis whose lines become rows. */
#ifndef HL_CDF_LINES_H
#define HL_CDF_LINES_H

#include "primitives/sort.h"

/* Checks the keys, and lays the caller's options over the defaults. */
hiplet_status hl_check_sort(const hiplet_context *, const hiplet_view *keys,
                            const hiplet_sort_options *given, hiplet_sort_options *);

typedef struct hl_lines {
    const hiplet_view *view;
    int axis;         /* counted from the first */
    int64_t length;   /* of a line */
    hiplet_view rows; /* the view with that axis last, so that staging makes each line a row */
} hl_lines;

/* Of a checked view. */
hiplet_status hl_lines_of(const hiplet_view *, int axis, hl_lines *);

/* Checks an output that has a line of `length` for each of these. Unless `*output` is null, it is
 * then pointed at `room`, which gets its rows. */
hiplet_status hl_output_lines(const hiplet_context *, const hl_lines *, int64_t length,
                              hiplet_dtype, const char *name, const hiplet_view **output,
                              hiplet_view *room);

#endif
