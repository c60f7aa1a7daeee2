/* What the files of this part share. */
#ifndef HL_RANDOM_RANDOM_H
#define HL_RANDOM_RANDOM_H

#include <hiplet/device/distribution_table.h>
#include <hiplet/random.h>

#include "core/driver.h"
#include "random/fill_args.h"

/* Refuses a generator that is malformed, or has fewer than `values` bulk values left. */
hiplet_status hl_check_generator(const hiplet_generator *, uint64_t values);

/* Checks the parameters against the distribution and the output, and puts them in `fill`. */
hiplet_status hl_take_parameters(hl_call *, hiplet_distribution, const hiplet_random_parameter *,
                                 const hiplet_view *out, hl_fill_args *fill);

/* Refuses an output that is not float32 or float64. */
hiplet_status hl_check_reals(const hiplet_view *);

static inline hl_u64 hl_stream_of(hiplet_distribution distribution, bool is_64_bit) {
    return 2 * (hl_u64)distribution + is_64_bit;
}

/* Gives `fill` its seed and position, and moves the generator past its count. */
hiplet_status hl_advance(hl_call *, hiplet_generator *, hl_fill_args *fill);

/* hl_end for a driver that was given a copy of the generator, which is kept only on success. */
static inline hiplet_status hl_end_draw(hl_call *call, hiplet_status status,
                                        hiplet_generator *generator,
                                        const hiplet_generator *advanced) {
    HL_TRY(hl_end(call, status));
    *generator = *advanced;
    return HIPLET_OK;
}

/* For the distributions up to HIPLET_INTEGERS. */
void hl_launch_fill(hl_call *, hiplet_distribution, const hl_fill_args *);

/* The table reaches ten standard deviations each way, which leaves out less than 2^-64. */
enum { HL_LARGEST_TABLED_MEAN = 2000 };

/* Returns the value of the first column. */
int64_t hl_poisson_table(double mean, hl_u64 table[HL_ALIAS_COLUMNS]);

#endif
