/* What the files of this part share. */
#ifndef HL_RANDOM_RANDOM_H
#define HL_RANDOM_RANDOM_H

#include <hiplet/random.h>

#include "core/driver.h"
#include "random/fill_args.h"

/* Refuses a generator that is malformed, or has fewer than `values` bulk values left. */
hiplet_status hl_check_generator(const hiplet_generator *, uint64_t values);

/* Checks the parameters against the distribution and the output, and puts them in `fill`. */
hiplet_status hl_take_parameters(hl_call *, hiplet_distribution, const hiplet_random_parameter *,
                                 const hiplet_view *out, hl_fill_args *fill);

/* The table reaches ten standard deviations each way, which leaves out less than 2^-64. */
enum { HL_LARGEST_TABLED_MEAN = 2000 };

/* Returns the value of the first column. */
int64_t hl_poisson_table(double mean, hl_u64 table[HL_ALIAS_COLUMNS]);

#endif
