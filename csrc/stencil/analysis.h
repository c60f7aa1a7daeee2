/* A stencil on one kind of grid: how far its rules reach along the kernels' axes, given the faces.
 */
#ifndef HL_STENCIL_ANALYSIS_H
#define HL_STENCIL_ANALYSIS_H

#include "stencil/stencil.h"

/* All about a run that its kernels are compiled for, besides their plan. Compared as bytes. */
typedef struct hl_setting {
    uint64_t by_step, by_member, in_memory; /* a bit for each parameter that is no plain value */
    uint64_t has_points;                    /* and for each field that has sources or probes */
    uint8_t boundary[HL_FIELDS][3][2];
    uint8_t lacks[HL_FIELDS]; /* see hl_component */
    uint8_t ndim, is_batch, is_slab;
    uint8_t is_tiny;         /* some axis is no longer than the rules reach along it */
    uint8_t is_huge;         /* numbering a member's cells takes more than 32 bits */
    uint8_t has_face_values; /* some field has different halo values at different faces */
    uint8_t uses_tapes;      /* it is being recorded, or is an adjoint */
    uint8_t zeros[1];
} hl_setting;

/* For the model: what one sub-step reads of a component. */
typedef struct hl_usage {
    int reads;
    bool is_diagonal;
} hl_usage;

typedef struct hl_stage {
    hl_reach *reach; /* for each component */
    hl_usage *usage;
    int below[3], above[3]; /* the farthest of them */
    int unturned[2][3];     /* the same, below and above, where no face turns a read round */
    int reads, operations;
} hl_stage;

typedef struct hl_analysis {
    hl_stage stages[HL_STAGES];
    hl_component components[HL_COMPONENTS];
    bool changes[HL_COMPONENTS];
    int below[3], above[3]; /* of a whole step */
    bool wraps[3][2];       /* for some component that is read across that face */
    bool is_mixed[3];       /* some faces wrap, and some don't */
    bool is_dynamic;        /* see hl_rule */
    bool counts_steps;      /* the kernels need to know which step they are at */
} hl_analysis;

/* The analysis must be released after a failure too. */
hiplet_status hl_analyse(const hiplet_stencil *, const hl_setting *, hl_analysis *);
void hl_release_analysis(hl_analysis *);

/* Whether a component is read in other cells, along `first` or a later axis. */
static inline bool hl_looks_around(const hl_reach *reach, int first) {
    int sum = 0;
    for (int axis = first; axis < 3; axis++) sum += reach->below[axis] + reach->above[axis];
    return sum;
}

static inline bool hl_folds(const int boundary[2]) {
    return (boundary[0] != HL_CONSTANT && boundary[0] != HL_WRAP) ||
           (boundary[1] != HL_CONSTANT && boundary[1] != HL_WRAP);
}

#endif
