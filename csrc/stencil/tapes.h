/* The host's side of tape.hpp. */
#ifndef HL_STENCIL_TAPES_H
#define HL_STENCIL_TAPES_H

#include "stencil/job.h"

/* How many tapes the job's kernels write or read. */
static inline int hl_used_tapes(const hl_job *job) {
    return job->setting->uses_tapes ? job->stencil->tape_count : 0;
}

/* Of one step of all the members. */
int64_t hl_tape_bytes(const hl_job *, int number);

/* The same for all the tapes that are used. */
int64_t hl_taped_bytes(const hl_job *);

/* Puts in the job's arguments tapes whose first row is that of `first_step`. */
void hl_load_tapes(hl_job *, char *const *tapes, int64_t first_step);

/* Writes the declaration by which a rule knows a tape. */
void hl_write_tape(FILE *, const hl_job *, int number, const char *c_type);

#endif
