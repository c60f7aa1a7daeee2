#ifndef HL_SAMPLING_HUBS_ARGS_H
#define HL_SAMPLING_HUBS_ARGS_H

#include "sampling/adjacency_args.h"

/* Rows fall into classes by degree: one for each below 16, and then eight for each doubling. */
enum { HL_CLASSES_PER_DOUBLING = 8, HL_DEGREE_CLASSES = 64 * HL_CLASSES_PER_DOUBLING };

HL_SHARED_FN int hl_degree_class(hl_i64 degree) {
    int doublings = 0;
    while (degree >> doublings >= 2 * HL_CLASSES_PER_DOUBLING) doublings++;
    return doublings * HL_CLASSES_PER_DOUBLING + (int)(degree >> doublings);
}

typedef struct hl_degree_census {
    hl_u64 rows, words, most_words; /* that they would take as hubs, and that one of them would */
} hl_degree_census;

typedef struct hl_hub_args {
    hl_adjacency adjacency;
    hl_degree_census *classes;
    hl_hubs hubs;
    hl_i64 words;
    hl_u64 *places_left; /* for the rows of each class */
    hl_u64 *words_taken;
} hl_hub_args;

#endif
