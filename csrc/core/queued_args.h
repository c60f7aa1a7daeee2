#ifndef HL_CORE_QUEUED_ARGS_H
#define HL_CORE_QUEUED_ARGS_H

#include <hiplet/device/types.h>

/* A launch has 4 KiB for its arguments, of which HIP keeps some for itself. */
enum { HL_PARCEL_WORDS = 896, HL_NAME_BYTES = 96, HL_DETAIL_WORDS = 8 };

typedef struct hl_parcel_args {
    void *to;
    int bytes;
    hl_u32 words[HL_PARCEL_WORDS];
} hl_parcel_args;

/* What the host needs to explain a queued call's failure. The device only passes it back. */
typedef struct hl_report_note {
    void (*explain)(void); /* an hl_explain, or null for a failed `assert` */
    hl_u64 details[HL_DETAIL_WORDS];
    char name[HL_NAME_BYTES];
} hl_report_note;

/* In the context's mailbox. It holds the first failure until the host has read it. */
typedef struct hl_report {
    hl_u32 failed;
    hl_u64 fault;
    hl_report_note note;
} hl_report;

typedef struct hl_report_args {
    hl_report *report;
    const hl_u64 *fault;    /* all ones if there is none; or else null, and */
    const hl_u32 *asserted; /* this is non-zero if there is one */
    hl_report_note note;
} hl_report_args;

typedef struct hl_replay_args {
    hl_u64 *count;
} hl_replay_args;

#endif
