/* A kernel's report of a rule that read what it should not have. */
#ifndef HL_STENCIL_READS_H
#define HL_STENCIL_READS_H

#include "stencil/job.h"

/* These come before a job's launches, and after them. */
void hl_expect_bad_reads(hl_job *);
hiplet_status hl_check_reads(const hl_job *);

#endif
