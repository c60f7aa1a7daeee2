/* Random walks, as launches over rectangles of walkers and steps. */
#include "sampling/reading.h"
#include "sampling/walks_args.h"

#include <math.h>

static const char WALKS[] = "sampling/walks.hip";
static const hl_row_kernel first_order = {WALKS, "walk_in_memory", "walk_in_files"};
static const hl_row_kernel second_order = {WALKS, "node2vec_in_memory", "node2vec_in_files"};
static const hiplet_walk_options defaults = {sizeof defaults, .p = 1, .q = 1};

/* A launch's share, so that it ends within a second or so. A step that searches, or that reads
 * files, counts as SLOW_STEP plain ones. */
enum { STEPS_PER_LAUNCH = 1 << 29, COLUMNS_PER_LAUNCH = 1 << 12, SLOW_STEP = 16 };

/* A stream has 2^30 blocks. Within this range of p and q, no sum of biased weights overflows. */
enum { MOST_STEPS = 1 << 30 };
static const double LEAST_PARAMETER = 1e-100, MOST_PARAMETER = 1e100;

void hiplet_walk_defaults(hiplet_walk_options *options, size_t size) {
    hl_give_defaults(options, size, &defaults, sizeof defaults);
}

static hiplet_status take_options(hiplet_walk_options *options, const hiplet_walk_options *given) {
    *options = defaults;
    HL_TRY(hl_take_options(options, sizeof *options, given));
    HL_CHECK(options->p >= LEAST_PARAMETER && options->p <= MOST_PARAMETER,
             "p must be from 1e-100 to 1e100, not %g", options->p);
    HL_CHECK(options->q >= LEAST_PARAMETER && options->q <= MOST_PARAMETER,
             "q must be from 1e-100 to 1e100, not %g", options->q);
    HL_CHECK(options->restart >= 0 && options->restart <= 1, "restart must be from 0 to 1, not %g",
             options->restart);
    return HIPLET_OK;
}

static hiplet_status walk(hl_call *call, const hiplet_adjacency *adjacency, hl_walk_args *a,
                          const hiplet_view *walks) {
    const int64_t count = a->starts.count;
    a->walkers = hl_scratch(call, hl_walker, count);
    uint64_t fault = hl_find_fault(call, WALKS, "place_walkers", count, &a->adjacency.fault, a);
    HL_TRY(hl_report_row_fault(call, adjacency, fault, a->starts, "starts"));
    a->walks = hl_output(call, walks);

    const bool biased = a->bias.back != 1 || a->bias.far != 1;
    a->previous_rows = biased ? hl_scratch(call, hl_row, count) : NULL;
    const int64_t steps = STEPS_PER_LAUNCH / (biased || a->weighted ? SLOW_STEP : 1) /
                          (adjacency->folder ? SLOW_STEP : 1);
    const int64_t columns = hl_min(hl_round_up(steps / hl_max(count, 1) + 1, HL_WALK_TILE),
                                   hl_min(a->columns, COLUMNS_PER_LAUNCH));
    const double cells = (double)count * (double)a->columns;
    double done = 0;
    for (a->first_walker = 0; a->first_walker < count; a->first_walker = a->last_walker) {
        a->last_walker = hl_min(a->first_walker + hl_max(2 * steps / columns, 1), count);
        const int64_t walkers = a->last_walker - a->first_walker;
        for (a->first_column = 0; a->first_column < a->columns; a->first_column = a->last_column) {
            a->last_column = hl_min(a->first_column + columns, a->columns);
            hl_progress(call, done / cells);
            hl_launch_over_rows(call, biased ? &second_order : &first_order, &a->adjacency, walkers,
                                a);
            hl_download(call, &fault, a->adjacency.fault, sizeof fault);
            HL_TRY(hl_report_row_fault(call, adjacency, fault, a->starts, "starts"));
            done += (double)(walkers * (a->last_column - a->first_column));
        }
    }
    return HIPLET_OK;
}

hiplet_status hiplet_random_walks(const hiplet_adjacency *adjacency,
                                  const hiplet_file_array_handle *files, const hiplet_view *starts,
                                  int64_t steps, const hiplet_generator_handle *generator,
                                  const hiplet_walk_options *given, const hiplet_view *walks) {
    hiplet_walk_options options;
    HL_TRY(hl_check_sampling(adjacency, files, starts, "starts", generator));
    HL_TRY(take_options(&options, given));
    HL_CHECK(steps >= 0 && steps <= MOST_STEPS, "a walk has from 0 to 2^30 steps, not %" PRId64,
             steps);
    HL_TRY(hl_check_output(adjacency->context, walks, "walks"));
    const int bits = walks->dtype.bits == 32 ? 32 : 64;
    HL_TRY(hl_check_like(walks, "walks", HL_DTYPE(INT, bits), hl_count(starts) * (steps + 1)));

    hl_call call;
    HL_TRY(hl_begin(adjacency->context, &call));
    hl_walk_args a = {hl_adjacency_with(adjacency, files, NULL),
                      *generator,
                      adjacency->on_device.weighted && !options.uniform,
                      (hl_u64)ceil(options.restart * 0x1p32),
                      {1 / options.p, 1, 1 / options.q},
                      hl_column_of(&call, starts),
                      .walk_bits = bits,
                      .columns = steps + 1};
    return hl_end(&call, walk(&call, adjacency, &a, walks));
}
