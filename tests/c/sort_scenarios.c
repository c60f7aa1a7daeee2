/* Scenarios for the rest of the sort family. */
#include "trial.h"

enum { N = 12, ROWS = 2, STREAMED = 30000 };

static const int64_t KEYS[N] = {5, 3, 5, 0, 1, 4, 2, 2, 0, 5, 1, 3}, OFFSETS[] = {0, 5, 5, N};

static hiplet_view integers(const int64_t *at, int64_t n) {
    return hiplet_view_of(at, HIPLET_INT, 64, n);
}
static hiplet_view keys(void) { return integers(KEYS, N); }
static hiplet_view flat(int64_t n) { return room(HIPLET_INT, 64, n); }
static hiplet_view rows(int64_t length) { return matrix(flat(ROWS * length), ROWS); }

static const void *sort_options(hiplet_sort_options *options) {
    hiplet_sort_defaults(options, sizeof *options);
    return sized(options);
}

hiplet_status sort_lines(const objects *o) {
    hiplet_sort_options options;
    TRY(hiplet_sort_along(NEEDED(o->context), input(matrix(keys(), ROWS)), VALUE(0, 2, -3),
                          sort_options(&options), optional(rows(N / ROWS)),
                          optional(rows(N / ROWS))));
    TRY(hiplet_sort_segments(NEEDED(o->context), input(keys()),
                             input(integers(OFFSETS, VALUE(COUNT(OFFSETS), 0, 2))),
                             sort_options(&options), optional(flat(N)), optional(flat(N))));
    const hiplet_view columns[] = {*optional(keys()), *optional(keys())};
    TRY(hiplet_lexsort(NEEDED(o->context), NEEDED(columns), VALUE(2, 0, -1), VALUE(-1, 1), NULL,
                       result(flat(N))));
    TRY(hiplet_unique(NEEDED(o->context), input(keys()), sort_options(&options), true,
                      result(flat(N)), optional(flat(N)), optional(flat(N)), optional(flat(N)),
                      NEEDED(KEPT(int64_t))));
    TRY(hiplet_unique_rows(NEEDED(o->context), input(matrix(keys(), ROWS)), sort_options(&options),
                           result(flat(ROWS)), optional(flat(ROWS)), optional(flat(ROWS)),
                           NEEDED(KEPT(int64_t))));
    return HIPLET_OK;
}

hiplet_status select_keys(const objects *o) {
    hiplet_sort_options options;
    TRY(hiplet_topk(NEEDED(o->context), input(matrix(keys(), ROWS)), VALUE(1, 2), VALUE(3, -1, N),
                    sort_options(&options), optional(rows(3)), optional(rows(3))));
    const int64_t ranks[] = {VALUE(1, -1, 7), VALUE(6, N)};
    TRY(hiplet_order_statistics(NEEDED(o->context), input(keys()), VALUE(0, 1), NEEDED(ranks),
                                VALUE(2, -1, INT64_MAX), sort_options(&options), result(flat(2))));
    TRY(hiplet_take(NEEDED(o->context), input(matrix(keys(), ROWS)), input(keys()), VALUE(1, 2),
                    VALUE(HIPLET_TAKE_RAISE, -1, 3), result(rows(N))));
    TRY(hiplet_searchsorted(NEEDED(o->context), input(integers(OFFSETS, COUNT(OFFSETS))),
                            input(keys()), true, result(flat(N))));
    return HIPLET_OK;
}

/* Only the CPU is given more keys than fit, as an interpreted GPU would take long over them. */
hiplet_status sort_in_parts(const objects *o) {
    const bool is_cpu = hiplet_context_device(o->context)->location.type == HIPLET_HOST;
    const hiplet_view many = flat(is_cpu ? STREAMED : N);
    for (int64_t i = 0; i < many.shape[0]; i++) ((int64_t *)many.data)[i] = i * i % 1009;
    hiplet_sort_options options;
    TRY(hiplet_sort_streamed(NEEDED(o->context), input(many), sort_options(&options),
                             VALUE(1 << 20, -1, 1000), ".", result(many)));
    TRY(hiplet_sort_streamed(o->context, &many, NULL, 1 << 20, NULL, result(flat(many.shape[0]))));
    return HIPLET_OK;
}
