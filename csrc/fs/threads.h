/* Threads that linger after their work. Starting a server's threads anew takes longer than most
 * calls in a training loop do. */
#ifndef HL_FS_THREADS_H
#define HL_FS_THREADS_H

#include <time.h>

#include "core/status.h"

typedef struct hl_thread hl_thread;

/* Null if the system refuses. Afterwards, the thread waits `lingering_seconds` for other work. One
 * that doesn't linger is a new one. */
hl_thread *hl_thread_start(void (*work)(void *), void *argument, double lingering_seconds);

/* Whether the work has returned, or does within `seconds`. */
bool hl_thread_has_finished(hl_thread *, double seconds);

/* Ends the caller's use of it. One that is still at work is left to finish. */
void hl_thread_release(hl_thread *);

/* For pthread_cond_timedwait. */
struct timespec hl_from_now(double seconds);

#endif
