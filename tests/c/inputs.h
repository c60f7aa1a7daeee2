/* Small inputs that the scenarios of several parts use. prepare_scenarios fills them. */
#ifndef INPUTS_H
#define INPUTS_H

#include "trial.h"

enum { N = 24, SIDE = 8, CELLS = SIDE * SIDE };

#define INT64 ((hiplet_dtype){HIPLET_INT, 64, 1})
#define FLOAT64 ((hiplet_dtype){HIPLET_FLOAT, 64, 1})
#define DTYPE(right) (mistake("a dtype of no bits") ? (hiplet_dtype){HIPLET_INT, 0, 1} : (right))

extern int64_t counting[CELLS], shuffled[N];
extern double rising[CELLS];

static inline hiplet_view integers(const int64_t *at, int64_t n) {
    return hiplet_view_of(at, HIPLET_INT, 64, n);
}
static inline hiplet_view reals(int64_t n) { return hiplet_view_of(rising, HIPLET_FLOAT, 64, n); }
static inline hiplet_view integer_room(int64_t n) { return room(HIPLET_INT, 64, n); }
static inline hiplet_view real_room(int64_t n) { return room(HIPLET_FLOAT, 64, n); }

#endif
