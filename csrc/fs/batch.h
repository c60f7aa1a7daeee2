/* Answering a wave's requests, as one batch. */
#ifndef HL_FS_BATCH_H
#define HL_FS_BATCH_H

#include "fs/fs.h"
#include "fs/writes.h"

enum { HL_LINE_BYTES = 64, HL_MOST_WAITING_WRITES = 1024 };

/* What the threads that serve a launch have in common. */
typedef struct hl_session {
    hl_service service;
    hl_files *files;      /* or null */
    atomic_bool stopping; /* after which nothing more is answered */

    _Alignas(HL_LINE_BYTES) pthread_mutex_t lock;
    hiplet_status failure;
    int failure_errno;
    char message[HL_LEAST_SLOT_BYTES + 128];
} hl_session;

/* Keeps the first failure, for the message "a kernel could not DOING WHAT". */
void hl_session_fail(hl_session *, hiplet_status, int number, const char *doing, const char *what);

/* What one thread has done, for others to read. */
typedef struct hl_meter {
    _Atomic double busy_since;   /* the start of the request in hand, or 0 */
    _Atomic double busy_seconds; /* before that */
    _Atomic int64_t requests, bytes;
} hl_meter;

/* One thread's own. */
typedef struct hl_responder {
    hl_session *session;
    hl_meter *meter;
    double finished; /* when it last was busy */
    bool cold;
    int write_count;
    hl_write writes[HL_MOST_WAITING_WRITES];
    _Alignas(HL_LINE_BYTES) char buffer[HL_RUN_BYTES];
} hl_responder;

/* Answers the requests in `words`, a copy of the port's. But short writes wait for those of other
 * ports, until hl_finish_writes. */
void hl_answer_batch(hl_responder *, hl_port *, hl_u32 sequence, const uint64_t *words, int count);
void hl_finish_writes(hl_responder *);

#endif
